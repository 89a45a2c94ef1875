"""Finds the skills that a source offers."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from skilld.catalog import MOST_SKILL_FILE_BYTES, SKILL_FILE, is_plain
from skilld.catalog.frontmatter import OverLimitError, read_frontmatter
from skilld.catalog.lockformat import Origin
from skilld.library.sources.tree import LeavesSourceError, NodeKind, SourceTree, join, lies_in
from skilld.problems import SkilldError
from skilld.system.files import read_file
from skilld.system.paths import LOCK_FILE
from skilld.text import one_line

_MOST_DEPTH = 8
_MOST_FOLDERS = 25_000
_TEST_FOLDERS = frozenset(
    ("test", "tests", "__tests__", "fixtures", "__fixtures__", "test-fixtures", "testdata")
)


class Offer(NamedTuple):
    """A skill that a source has, or a part of the source whose skills are not known yet."""

    name: str  # its folder's name, until `describe` has read its SKILL.md
    folder: str  # its folder's name in the source
    origin: Origin
    description: str = ""
    plugin: str = ""  # the plugin that it belongs to
    tags: tuple[str, ...] = ()
    withheld: str = ""  # why `--all` leaves it out, if it does
    unfetched: bool = False  # it is a plugin in another repository
    listed: tuple[str, ...] = ()  # the paths of such a plugin's skills, if its marketplace names them
    fault: SkilldError | None = None  # why it cannot be installed

    @property
    def is_skill(self) -> bool:
        return not (self.unfetched or self.fault)

    def is_called(self, name: str) -> bool:
        return name.casefold() in (self.name.casefold(), self.folder.casefold())


def identify(skill: str, folder: str) -> tuple[str, str]:
    """Return a fetched skill's name, and its folder's name in the managed root.

    `skill` is its local path, and `folder` is its folder's name in the source.
    """
    try:
        front = read_frontmatter(read_file(f"{skill}/{SKILL_FILE}", MOST_SKILL_FILE_BYTES))
    except (OverLimitError, OSError) as failure:
        fault = failure if isinstance(failure, OverLimitError) else f"it has no {SKILL_FILE} that can be read"
        raise SkilldError(
            "bad-skill", folder, f"{folder} cannot be installed: {fault}.", "Tell its author."
        ) from failure
    name = one_line(front.text("name")) or folder
    for place in (name, folder):
        if is_plain(place) and place.casefold() not in (LOCK_FILE, "node_modules", SKILL_FILE.casefold()):
            return name, place
    rule = "A skill's folder has only letters, digits and ._+- in its name, and no . or - at its start."
    raise SkilldError("bad-name", name, f"{name} has no name that a folder can take.", rule)


def is_skill_folder(tree: SourceTree, folder: str) -> bool:
    """Tell whether a folder has a SKILL.md of its own."""
    node = tree.children(folder).get(SKILL_FILE)
    if node is None or node.kind is not NodeKind.LINK:
        return node is not None and node.kind is NodeKind.FILE
    try:
        target = tree.resolve(join(folder, SKILL_FILE))
    except LeavesSourceError:
        return False
    # Repositories mirror their skills and commands for each agent, as in `.gemini`, with a link as the file.
    looks_like_mirror = os.path.basename(target.path) == SKILL_FILE or "/." in f"/{folder}"
    is_mirror = looks_like_mirror and not lies_in(target.path, folder)
    return target.node is not None and target.node.kind is NodeKind.FILE and not is_mirror


def walk_to_skills(tree: SourceTree, top: str) -> Iterator[tuple[str, NodeKind]]:
    """Yield each skill's folder at or below `top`, and each submodule and link that lies outside the skills.

    It looks in dot-folders too, such as `skills/.curated`. It does not follow links.
    """
    waiting = deque([(top, 0)])
    for _ in range(_MOST_FOLDERS):
        if not waiting:
            return
        folder, depth = waiting.popleft()
        try:
            children = tree.children(folder)
        except PermissionError:
            continue
        if is_skill_folder(tree, folder):
            yield folder, NodeKind.FOLDER
        if (SKILL_FILE in children and depth) or depth >= _MOST_DEPTH:
            continue
        for name, node in children.items():
            if node.kind is NodeKind.FOLDER and name not in (".git", "node_modules"):
                waiting.append((join(folder, name), depth + 1))
            elif node.kind in (NodeKind.SUBMODULE, NodeKind.LINK):
                yield join(folder, name), node.kind


def skill_folders(tree: SourceTree, top: str) -> list[str]:
    """Return each skill's folder at or below `top`, with the shallow and visible ones first."""
    folders = (path for path, kind in walk_to_skills(tree, top) if kind is NodeKind.FOLDER)
    return sorted(folders, key=lambda path: ("/." in f"/{path}"[len(top) :], path.count("/"), path))


def offer_at(origin: Origin, path: str, top: str, top_name: str, plugin: str = "") -> Offer:
    """Return the offer for the skill at `path`, which a search of `top` has found.

    `top_name` is the folder name for a skill at the very top of the source.
    """
    name = os.path.basename(path) or top_name
    categories = path[len(top) :].strip("/").split("/")[:-1]
    # Below `skills`, a folder called `test` is a category of skills about testing.
    if "skills" in categories[:1] and _TEST_FOLDERS.intersection(categories) <= {"test", "tests"}:
        categories = []
    withheld = "" if _TEST_FOLDERS.isdisjoint(categories) else "test data"
    return Offer(name=name, folder=name, origin=origin._replace(path=path), plugin=plugin, withheld=withheld)


def describe(tree: SourceTree, offers: Sequence[Offer]) -> list[Offer]:
    """Return the offers with what the SKILL.md of each says. Those files are downloaded in one request."""
    files = {
        offer.origin.path: node
        for offer in offers
        if offer.is_skill and (node := tree.find(join(offer.origin.path, SKILL_FILE)))
    }
    texts = (file.read(MOST_SKILL_FILE_BYTES) for file in tree.open_files([*files.values()]))
    text_by_path = dict(zip(files, texts, strict=True))
    return [_described(each, text_by_path[each.origin.path]) if each.is_skill else each for each in offers]


def _described(offer: Offer, data: bytes) -> Offer:
    try:
        front = read_frontmatter(data)
    except OverLimitError:
        return offer  # it is refused, with the reason, if it is taken
    # Frontmatter that is not valid YAML has the whole mapping as one text.
    is_internal = front.inner_text(
        "metadata", "internal"
    ).lower() == "true" or "internal: true" in front.text("metadata")
    return offer._replace(
        name=one_line(front.text("name")) or offer.folder,
        description=front.text("description"),
        withheld="marked internal" if is_internal else offer.withheld,
    )
