"""Reads a remote repository with as little transfer as it allows: refs, then folders, then single files."""

import io
import os
import stat
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import IO

from skilld.git.commands import Blob, git, read_blobs, try_git
from skilld.library.sources import repository
from skilld.library.sources.repository import FETCH, SAFE_SETTINGS, fetch_failure
from skilld.library.sources.tree import Node, NodeKind, SourceTree
from skilld.library.sources.unpack import SourceGuard
from skilld.problems import SkilldError
from skilld.system.addresses import without_credentials

_WITHOUT_FILES = "--filter=blob:none"  # a server that has no filters ignores it, and sends the files too
_MOST_SEARCHED_COMMITS = 2000
_MOST_LINK_BYTES = 4096


class Remote:
    """One remote repository, and the bare repository in `store` that holds what has been fetched of it."""

    def __init__(self, store: str, url: str, timeout: float) -> None:
        self._store = store
        self._url = url
        self._timeout = timeout
        self._lock = threading.RLock()  # two plugins that are fetched side by side may share a repository
        self._refs: Mapping[str, str] | SkilldError | None = None
        self._trees: dict[str | None, GitTree | SkilldError] = {}  # by a ref or a commit
        self._missing: set[str] = set()  # the ids of the files that the fetched commits name and lack
        self._sizes: dict[str, int] = {}

    def refs(self) -> Mapping[str, str]:
        """Return the commit of each ref by its full name. This transfers no pack."""
        with self._lock:
            if self._refs is None:
                self._refs = self._list_refs()
        if isinstance(self._refs, SkilldError):
            raise self._refs
        return self._refs

    def _list_refs(self) -> Mapping[str, str] | SkilldError:
        repository.refuse_unsafe(self._url, None)
        result = try_git(self._store, *SAFE_SETTINGS, "ls-remote", "--", self._url, timeout=self._timeout)
        if result.code != 0:
            return fetch_failure(self._url, "the refs", result.failure_text)
        rows = (line.partition("\t") for line in result.stdout.splitlines())
        # An annotated tag has a second line, with `^{}`, which names its commit.
        return {name.removesuffix("^{}"): commit for commit, _, name in rows}

    def commit_of(self, ref: str | None) -> str | None:
        """Return the commit that a branch or a tag names now, or None if there is no such ref."""
        refs, name = self.refs(), ref or "HEAD"
        full_names = (f"{prefix}{name}" for prefix in ("", "refs/", "refs/tags/", "refs/heads/"))
        return next((refs[each] for each in full_names if each in refs), None)

    def tree(self, ref: str | None) -> "GitTree":
        """Fetch the folders of a ref or a commit, unless that has been tried. Raise if it fails."""
        with self._lock:
            if ref not in self._trees:
                try:
                    tree = self._fetch_tree(ref)
                    self._trees[ref] = self._trees[tree.commit] = tree
                except SkilldError as failure:
                    self._trees[ref] = failure
        if isinstance(result := self._trees[ref], SkilldError):
            raise result
        return result

    def _fetch_tree(self, ref: str | None) -> "GitTree":
        self._create_store()
        commit = repository.fetch_ref(self._store, self._url, ref, self._timeout, _WITHOUT_FILES)
        objects = git(self._store, "rev-list", "--objects", "--no-walk", "--missing=print", commit)
        self._missing.update(line[1:] for line in objects.split("\n") if line.startswith("?"))
        return GitTree(self, commit, git(self._store, "ls-tree", "-r", "-t", "-z", commit))

    def _create_store(self) -> None:
        if not os.listdir(self._store):
            repository.create_store(self._store, self._url)

    def find_commit(self, ref: str | None, path: str, folder_ids: Sequence[str]) -> str | None:
        """Return the newest commit of a ref in which the folder at this path has one of these ids."""
        with self._lock:
            head = self.tree(ref).commit
            options = (_WITHOUT_FILES, "--no-tags", *repository.whole_history(self._store))
            try_git(self._store, *FETCH, *options, "origin", ref or "HEAD", timeout=self._timeout)
            search = ("rev-list", f"-{_MOST_SEARCHED_COMMITS}", head, "--", path or ".")
            commits = git(self._store, "--literal-pathspecs", *search).split()
            questions = os.fsencode("".join(f"{commit}:{path}\n" for commit in commits))
            ids = git(self._store, "cat-file", "--batch-check=%(objectname)", stdin=questions).split("\n")
        return next((commit for commit, each in zip(commits, ids, strict=False) if each in folder_ids), None)

    def fetch_files(self, ids: Iterable[str]) -> None:
        """Download those of these files that are not here yet, in one request."""
        with self._lock:
            wanted = set(ids) - self._sizes.keys()
            if missing := wanted & self._missing:
                self._download(missing)
                self._missing -= missing
            if wanted:
                questions = "".join(f"{each}\n" for each in wanted).encode()
                rows = git(self._store, *SAFE_SETTINGS, "cat-file", "--batch-check", stdin=questions)
                for row in rows.splitlines():
                    object_id, *_, size = row.split()
                    if not size.isdecimal():
                        raise fetch_failure(self._url, "the files", f"it did not send {object_id}")
                    self._sizes[object_id] = int(size)

    def _download(self, ids: Iterable[str]) -> None:
        # Without `noop`, git would tell the server that it has the commit, and so all of its files.
        command = ("-c", "fetch.negotiationAlgorithm=noop", *FETCH, "--no-tags", _WITHOUT_FILES)
        stdin = "".join(f"{each}\n" for each in ids).encode()
        result = try_git(self._store, *command, "--stdin", "origin", stdin=stdin, timeout=self._timeout)
        if result.code and "unadvertised object" in result.stderr:
            self._download_everything()
        elif result.code != 0:
            raise fetch_failure(self._url, "the files", result.failure_text)

    def _download_everything(self) -> None:
        """Fetch all files of the fetched refs, from a server that has filters but gives no single file."""
        whole = f"{self._store}/whole"
        os.makedirs(whole, exist_ok=True)
        repository.create_store(whole, self._url)
        by_commit = {
            tree.commit: ref for ref, tree in reversed(self._trees.items()) if isinstance(tree, GitTree)
        }
        for ref in by_commit.values():
            repository.fetch_ref(whole, self._url, ref, self._timeout)
        with open(f"{self._store}/objects/info/alternates", "w") as alternates:
            alternates.write("../whole/objects\n")
        self._missing.clear()

    def read_files(self, ids: Sequence[str]) -> Iterator[bytes]:
        """Yield the content of each file, in order. Raise if one is too large to be installed."""
        self.fetch_files(ids)
        SourceGuard(without_credentials(self._url)).count(
            0, max(map(self._sizes.__getitem__, ids), default=0)
        )
        return read_blobs(self._store, [Blob("", self._sizes[each], each) for each in ids])


class GitTree(SourceTree):
    """One commit of a remote repository. `listing` is what `git ls-tree -r -t -z` prints for it."""

    def __init__(self, remote: Remote, commit: str, listing: str) -> None:
        self.commit = commit
        self._remote = remote
        self._folders: dict[str, dict[str, Node]] = {}
        self._link_texts: dict[str, str] = {}
        for row in filter(None, listing.split("\0")):
            info, _, path = row.partition("\t")
            mode, _, object_id = info.split()
            folder, _, name = path.rpartition("/")
            self._folders.setdefault(folder, {})[name] = _node(int(mode, 8), object_id)

    def children(self, folder: str) -> Mapping[str, Node]:
        return self._folders.get(folder, {})

    def link_text(self, link: Node) -> str:
        if not self._link_texts:  # links are small, so all of them are fetched at once
            nodes = (node for folder in self._folders.values() for node in folder.values())
            ids = [node.key for node in nodes if node.kind is NodeKind.LINK]
            texts = (os.fsdecode(text[:_MOST_LINK_BYTES]) for text in self._remote.read_files(ids))
            self._link_texts = dict(zip(ids, texts, strict=True))
        return self._link_texts[link.key]

    def prefetch(self, files: Iterable[Node]) -> None:
        self._remote.fetch_files(node.key for node in files if node.kind is NodeKind.FILE)

    def open_files(self, files: Sequence[Node]) -> Iterator[IO[bytes]]:
        return map(io.BytesIO, self._remote.read_files([node.key for node in files]))


def _node(mode: int, object_id: str) -> Node:
    kinds = {stat.S_IFREG: NodeKind.FILE, stat.S_IFLNK: NodeKind.LINK, stat.S_IFDIR: NodeKind.FOLDER}
    kind = kinds.get(stat.S_IFMT(mode), NodeKind.SUBMODULE)
    return Node(kind) if kind is NodeKind.FOLDER else Node(kind, mode, object_id)
