"""Takes one skill out of a source, and names what it needs and will not have."""

import errno
import os
import re
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from skilld.base import trees
from skilld.base.files import read_file
from skilld.base.paths import RealPathCache, real_path, within
from skilld.base.problems import reason
from skilld.base.text import decode, some_of
from skilld.library.fetching.tree import (
    ArchiveTree,
    FolderTree,
    LeavesUpstreamError,
    Node,
    NodeKind,
    UpstreamGuard,
    UpstreamTree,
    is_left_out,
    join,
    lies_in,
)
from skilld.skills.private_files import behind_lines, private_files, topmost
from skilld.skills.tree import read_tree

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_PLUGIN_VARIABLE = re.compile(rb"\$\{?(CLAUDE_PLUGIN_(?:ROOT|DATA))\b")
_MOST_SEARCHED_BYTES = 1 << 20


class SkillFiles(NamedTuple):
    """What a skill's folder will hold. Listing it downloads none of its files."""

    nodes: Mapping[str, Node]  # by their paths in the skill
    lacks: tuple[str, ...]  # a sentence for each thing that cannot come along


def list_skill(tree: UpstreamTree, folder: str, label: str) -> SkillFiles:
    """List a skill's entries. A link to another part of the source is replaced by what it leads to.

    Raise if a link leads out of the upstream. `label` names the skill in that message.
    """
    lister = _SkillLister(tree, UpstreamGuard(label))
    lister.add_folder(folder, "", (folder,))
    return SkillFiles(lister.nodes, tuple(lister.lacks))


class _SkillLister:
    """Collects a skill's entries.

    In each method, `path` is a path in the upstream, and `name` is the path that it gets in the skill.
    `entered` has the skill's own folder, and each folder that a link has led into on the way.
    """

    def __init__(self, tree: UpstreamTree, guard: UpstreamGuard) -> None:
        self._tree = tree
        self._guard = guard
        self.nodes: dict[str, Node] = {}
        self.lacks: list[str] = []

    def add_folder(self, path: str, name: str, entered: tuple[str, ...]) -> None:
        for child, node in sorted(self._tree.children(path).items()):
            if not is_left_out(child):
                self._add(join(path, child), node, join(name, child), entered)

    def _add(self, path: str, node: Node, name: str, entered: tuple[str, ...]) -> None:
        self._guard.checked_path(name)
        if node.kind is NodeKind.SPECIAL:
            raise self._guard.refusal(f"{name} is a special file")
        if node.kind is NodeKind.SUBMODULE:
            self.lacks.append(f"{name} is a submodule, and is not installed.")
        elif node.kind is NodeKind.LINK:
            self._add_link(path, self._tree.link_text(node), name, entered)
        else:
            self.nodes[name] = node
            if node.kind is NodeKind.FOLDER:
                self.add_folder(path, name, entered)

    def _add_link(self, path: str, text: str, name: str, entered: tuple[str, ...]) -> None:
        try:
            target = self._tree.resolve(path)
        except LeavesUpstreamError:
            raise self._guard.refusal(f"the link {name} leaves its source") from None
        if all(lies_in(step, entered[-1]) for step in target.steps):
            self.nodes[name] = Node(NodeKind.LINK, 0, text)
        elif target.node is None:
            self.lacks.append(f"{name} is a link to {text}, which its source lacks.")
        elif any(lies_in(each, target.path) for each in (*entered, path)):
            self.lacks.append(
                f"{name} is a link to a folder that holds the link itself, and is not installed."
            )
        else:
            self._add(target.path, target.node, name, (*entered, target.path))


def remove_private_files(tree: UpstreamTree, folder: str, files: SkillFiles, written: str) -> list[str]:
    """Take what must stay behind out of the written copy of a skill. Return the line that names it."""
    if isinstance(tree, FolderTree):  # only the originals can show what their git ignores
        top = real_path(tree.path(folder))
        real_folder = RealPathCache().real
        originals = {name: node.key for name, node in files.nodes.items() if node.kind is NodeKind.FILE}
        paths = {
            name: f"{real_folder(os.path.dirname(key))}/{os.path.basename(key)}"
            for name, key in originals.items()
        }
        behind = {
            *read_tree(written).left_out,
            *read_tree(top).leaving().left_out,
            *private_files(top, paths),
        }
    elif isinstance(tree, ArchiveTree):
        behind = set(read_tree(written).leaving().left_out)
    else:  # git has committed all that it holds
        return []
    names = topmost(behind.intersection(files.nodes))
    for name in names:
        trees.erase(f"{written}/{name}")
    return behind_lines(names)


def write_skill(tree: UpstreamTree, folder: str, top: str, label: str) -> SkillFiles:
    """Write the skill in this folder of the source to the new folder `top`, and return its listing.

    Raise if a part of it is unsafe or too much. `label` names the skill in that message.
    """
    files, guard = list_skill(tree, folder, label), UpstreamGuard(label)
    contents = tree.open_files([node for node in files.nodes.values() if node.kind is NodeKind.FILE])
    links = {name: node.key for name, node in files.nodes.items() if node.kind is NodeKind.LINK}
    os.mkdir(top := real_path(top))
    # Symlinks are made last, so that nothing is ever written through one.
    for name, node in sorted(files.nodes.items(), key=lambda each: each[0] in links):
        place = f"{top}/{name}"
        if node.kind is NodeKind.FOLDER:
            with _writing(guard, name):
                os.makedirs(place, exist_ok=True)
        elif node.kind is NodeKind.FILE:
            content = next(contents)
            with _writing(guard, name), open(place, "xb") as file:
                guard.copy_counted(content, file)
            os.chmod(place, node.mode & 0o777 & ~stat.S_IWOTH | stat.S_IRUSR)
        elif "\0" in node.key:
            raise guard.refusal(f"it has {name} with no valid destination")
        else:
            with _writing(guard, name):
                os.symlink(node.key, place)
    for name, text in links.items():
        # The folder will get another name, so a link may not even pass through its parent.
        first_step = os.path.normpath(os.path.join(os.path.dirname(name), text)).partition("/")[0]
        if first_step in ("", "..") or not within(real_path(f"{top}/{name}"), top):
            raise guard.refusal(f"the link {name} leaves its folder")
    return files


@contextmanager
def _writing(guard: UpstreamGuard, name: str) -> Iterator[None]:
    """Turn an OSError that the upstream's own names cause into a refusal of the upstream."""
    try:
        yield
    except OSError as failure:
        if failure.errno in (errno.EEXIST, errno.ENOTDIR, errno.EISDIR):
            raise guard.refusal(f"{name} clashes with another of its names on this disk") from failure
        if failure.errno in (errno.ENAMETOOLONG, errno.ENOENT, errno.EILSEQ):
            raise guard.refusal(f"{name[:200]} cannot be written: {reason(failure)}") from failure
        raise


def unmet_needs(folder: str) -> Iterator[str]:
    """Yield a sentence for each thing that the files of a written skill need, and that they will not get."""
    pointers = []
    users: dict[str, list[str]] = {}
    for name in read_tree(folder).hashed().files:
        if os.path.islink(path := f"{folder}/{name}"):
            continue
        data = read_file(path, _MOST_SEARCHED_BYTES)
        if data.startswith(_LFS_POINTER):
            pointers.append(name)
        for variable in sorted(set(_PLUGIN_VARIABLE.findall(data))):
            users.setdefault(variable.decode(), []).append(name)
    if pointers:
        yield f"Git LFS content is not fetched, so there is only a pointer in {some_of(pointers)}."
    for variable, names in users.items():
        yield f"${{{variable}}} is used in {some_of(names)}, and is set only for a plugin of Claude Code."


def submodule_url(tree: UpstreamTree, path: str) -> str | None:
    """Return the address that `.gitmodules` gives for the submodule at this path."""
    for section in decode(tree.read(".gitmodules", _MOST_SEARCHED_BYTES) or b"").split("[submodule"):
        values = dict(re.findall(r'^\s*(path|url)\s*=\s*"?(.*?)"?\s*$', section, re.MULTILINE))
        if values.get("path") == path:
            return values.get("url")
    return None
