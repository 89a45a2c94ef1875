"""Holds the content of an archive, and refuses all of it if any member is unsafe or too much."""

import os
from collections.abc import Mapping
from typing import IO

from skilld.library.sources.tree import FOLDER, LeavesSourceError, Node, NodeKind, SourceTree, join
from skilld.library.sources.unpack import SourceGuard


class ArchiveTree(SourceGuard, SourceTree):
    """Takes an archive's members one by one. Files are stored in `scratch` under numbers, not their names."""

    def __init__(self, scratch: str, label: str) -> None:
        super().__init__(label)
        self._scratch = scratch
        self._folders: dict[str, dict[str, Node]] = {"": {}}
        self._links: list[str] = []
        self._stored_files = 0

    def children(self, folder: str) -> Mapping[str, Node]:
        return self._folders.get(folder, {})

    def link_text(self, link: Node) -> str:
        return link.key

    def folder(self, name: str) -> None:
        if path := self.checked_path(name):
            self._add(path, FOLDER)

    def file(self, name: str, mode: int, content: IO[bytes]) -> None:
        path = self.checked_path(name)
        self._stored_files += 1
        stored = f"{self._scratch}/{self._stored_files}"
        with open(stored, "xb") as file:  # one that is left out is read too, so that it counts
            self.copy_counted(content, file)
        if path is not None:
            self._add(path, Node(NodeKind.FILE, mode, stored))

    def link(self, name: str, text: str) -> None:
        if (path := self.checked_path(name)) is not None:
            if "\0" in text or not text:
                raise self.refusal(f"it has {name} with no valid destination")
            self._add(path, Node(NodeKind.LINK, 0, text))
            self._links.append(path)

    def hard_link(self, name: str, earlier: str) -> None:
        """Take a hard link as a copy of the earlier file that it names."""
        folder, file_name = os.path.split(self.checked_path(earlier) or "")
        node = self.children(folder).get(file_name)
        if node is None or node.kind is not NodeKind.FILE:
            raise self.refusal(f"the link {name} leaves its folder")
        with open(node.key, "rb") as content:
            self.file(name, node.mode, content)

    def _add(self, path: str, node: Node) -> None:
        """Add an entry, and the folders above it."""
        folder = ""
        parts = path.split("/")
        for depth, part in enumerate(parts, 1):
            wanted = node if depth == len(parts) else FOLDER
            present = self._folders[folder].get(part)
            if not part or (present and not present == wanted == FOLDER):
                raise self.refusal(f"it has {path} twice, or a path through a link or a file")
            self._folders[folder][part] = wanted
            folder = join(folder, part)
            if wanted == FOLDER:
                self._folders.setdefault(folder, {})

    def finish(self) -> None:
        """Raise if a link leads out of the archive."""
        for path in self._links:
            try:
                self.resolve(path)
            except LeavesSourceError:
                raise self.refusal(f"the link {path} leaves its folder") from None
