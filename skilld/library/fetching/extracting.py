"""Takes one skill out of a source, and names what it needs and will not have."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from skilld.base import trees
from skilld.base.files import read_file
from skilld.base.paths import RealPathCache, real_path
from skilld.base.text import decode, some_of
from skilld.library.fetching.archives import ArchiveTree
from skilld.library.fetching.tree import (
    FolderTree,
    LeavesUpstreamError,
    Node,
    NodeKind,
    UpstreamTree,
    join,
    lies_in,
)
from skilld.library.fetching.unpack import Unpacker, UpstreamGuard, is_left_out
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


def write_skill(tree: UpstreamTree, files: SkillFiles, out: Unpacker) -> str:
    """Write the listed entries, and return the skill's folder."""
    regular = {name: node for name, node in files.nodes.items() if node.kind is NodeKind.FILE}
    for name, node in files.nodes.items():
        if node.kind is NodeKind.FOLDER:
            out.folder(name)
        elif node.kind is NodeKind.LINK:
            out.link(name, node.key)
    for (name, node), content in zip(regular.items(), tree.open_files([*regular.values()]), strict=True):
        out.file(name, node.mode, content)
    return out.finish()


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
