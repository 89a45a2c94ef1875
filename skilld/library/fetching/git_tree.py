"""Reads a remote repository with as little transfer as it allows: refs, then folders, then single files.

There is no checkout, so no filter, hook or submodule ever runs.
"""

import glob
import io
import os
import re
import stat
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import IO, NamedTuple

from skilld.base import trees
from skilld.base.addresses import without_credentials
from skilld.base.git.commands import SAFE_SETTINGS, Blob, git, read_blobs, try_fetch, try_git
from skilld.base.problems import SkilldError
from skilld.base.processes import Finished
from skilld.library.fetching.tree import Node, NodeKind, UpstreamGuard, UpstreamTree
from skilld.skills import SKILL_FILE

_WITHOUT_FILES = "--filter=blob:none"  # a server that has no filters ignores it, and sends the files too
# Every fetch names a depth, which a dumb server refuses at once. With a filter alone, git would hang on it.
_WHOLE_HISTORY = "--depth=2147483647"
_NO_UPKEEP = "--no-auto-gc"  # the store is thrown away
_OLDEST_GIT = (2, 29)  # the first that has `fetch --stdin` and SHA-256
_MOST_SEARCHED_COMMITS = 2000
_MOST_LINK_BYTES = 4096


class FolderVersion(NamedTuple):
    """A folder as one commit has it."""

    commit: str
    path: str
    id: str  # git's id of its content


class Remote:
    """One remote repository, and the repository in `store` that holds what has been fetched of it.

    The store is not bare, as `safe.bareRepository` may forbid git to work in a bare one.
    """

    def __init__(self, store: str, url: str, timeout: float) -> None:
        self._store = store
        self._url = url
        self._timeout = timeout
        self._lock = threading.RLock()  # two plugins that are fetched side by side may share a repository
        self._refs: Mapping[str, str] | None = None  # the commit of each ref, by its full name
        self._trees: dict[str | None, GitTree | SkilldError] = {}  # by a ref or a commit
        self._missing: set[str] = set()  # the ids of the files that the fetched commits name and lack
        self._sizes: dict[str, int] = {}
        self._history: set[str] = set()  # the commits that are here with all of their ancestors
        self._is_dumb = False  # the server only hands out files, so every fetch brings a whole history

    def commit_of(self, ref: str | None) -> str | None:
        """Return the commit that a branch or a tag names now, if there is one. This transfers no pack."""
        refs = self._all_refs()
        full_names = (f"{prefix}{ref or 'HEAD'}" for prefix in ("", "refs/", "refs/tags/", "refs/heads/"))
        return next((refs[each] for each in full_names if each in refs), None)

    def _all_refs(self) -> Mapping[str, str]:
        with self._lock:
            if self._refs is None:
                _refuse_unsafe(self._url, None)
                _require_git()
                result = try_git(
                    self._store, *SAFE_SETTINGS, "ls-remote", "--", self._url, timeout=self._timeout
                )
                if result.code != 0:
                    raise fetch_failure(self._url, "the refs", result.failure_text)
                rows = (line.partition("\t") for line in result.stdout.splitlines())
                # An annotated tag has a second line, with `^{}`, which names its commit.
                self._refs = {name.removesuffix("^{}"): commit for commit, _, name in rows}
            return self._refs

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
        _refuse_unsafe(self._url, ref)
        if not os.listdir(self._store):
            self._create_store(self._store)
        commit = ref if ref and ref in self._history else self._fetch_ref(self._store, ref, _WITHOUT_FILES)
        self._note_missing(commit)
        return GitTree(self, commit, git(self._store, "ls-tree", "-r", "-t", "-z", commit))

    def _create_store(self, store: str) -> None:
        """Make an empty repository with this remote's kind of ids, and with this remote as `origin`."""
        ids = "sha256" if any(len(commit) == 64 for commit in self._all_refs().values()) else "sha1"
        git(store, "init", "--quiet", "--template=", f"--object-format={ids}")
        git(store, "config", "--", "remote.origin.url", self._url)

    def _fetch(self, store: str, refs: Sequence[str], *options: str) -> Finished:
        """Fetch from `origin`. The options say how much to fetch, which a dumb server cannot be told."""
        arguments = (_NO_UPKEEP, "--no-tags", *(() if self._is_dumb else options), "origin", *refs)
        result = try_fetch(store, *arguments, timeout=self._timeout)
        if result.code and "does not support shallow" in result.stderr and not self._is_dumb:
            self._is_dumb = True
            trees.erase(f"{store}/.git")  # git has noted the filter there, and would use it again
            self._create_store(store)
            return self._fetch(store, refs)
        return result

    def _fetch_ref(self, store: str, ref: str | None, *options: str) -> str:
        """Fetch the one commit of a ref into the store, with these further options, and return its id."""
        depth = _WHOLE_HISTORY if self._history else "--depth=1"  # which would cut off what is known
        result, wanted = self._fetch(store, [ref or "HEAD"], *options, depth), "FETCH_HEAD"
        # Not every server gives a single commit by its id, and none by the start of it.
        if result.code and ref and looks_like_commit(ref):
            refs = ("+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*")
            result, wanted = self._fetch(store, refs, *options, _WHOLE_HISTORY), ref
        if result.code == 0:
            result = try_git(store, *SAFE_SETTINGS, "rev-parse", "--verify", f"{wanted}^{{commit}}")
        if result.code != 0:
            raise fetch_failure(self._url, ref or "the default branch", result.failure_text)
        return result.stdout.strip()

    def versions(self, ref: str | None, paths: Sequence[str]) -> list[FolderVersion]:
        """Return each content that a skill has had in a ref's history, the newest first. No file is fetched.

        The skill lay at one of these paths, or in a folder of the same name that holds no skill any more.
        """
        with self._lock:
            head = self.tree(ref)
            if head.commit not in self._history:
                self._fetch(self._store, [ref or "HEAD"], _WITHOUT_FILES, _WHOLE_HISTORY)
                self._history.update(git(self._store, "rev-list", head.commit).split())
            former = [each for each in self._places(head, paths) if SKILL_FILE not in head.children(each)]
            search = ("--literal-pathspecs", "rev-list", f"-{_MOST_SEARCHED_COMMITS}", head.commit, "--")
            places = [
                (commit, path)
                for path in dict.fromkeys((*reversed(paths), *former))
                for commit in git(self._store, *search, path or ".").split()
            ]
            questions = os.fsencode("".join(f"{commit}:{path}\n" for commit, path in places))
            rows = git(self._store, "cat-file", "--batch-check", stdin=questions).split("\n")
        found: dict[str, FolderVersion] = {}
        for (commit, path), row in zip(places, rows, strict=False):
            if folder := re.fullmatch(r"(\w+) tree \d+", row):
                found.setdefault(folder[1], FolderVersion(commit, path, folder[1]))
        return list(found.values())

    def _places(self, head: "GitTree", paths: Sequence[str]) -> list[str]:
        """Return each folder that has ever had a SKILL.md, if it is the top or is called as one of these."""
        names = (glob.escape(os.path.basename(path)) or "*" for path in paths)
        files = ("--", SKILL_FILE, *(f":(glob)**/{name}/{SKILL_FILE}" for name in names))
        commits = git(self._store, "rev-list", f"-{_MOST_SEARCHED_COMMITS}", head.commit, *files).encode()
        options = ("--stdin", "--root", "-r", "-z", "--name-only", "--no-commit-id", "--no-renames")
        changed = git(self._store, "diff-tree", *options, *files, stdin=commits).split("\0")[:-1]
        return [os.path.dirname(file) for file in changed if "\n" not in file]

    def files_of(self, version: FolderVersion) -> dict[str, str]:
        """Return the id of each file and link in a version, by its path. `read_files` can fetch them."""
        with self._lock:
            self._note_missing(version.id)
            rows = git(self._store, "ls-tree", "-r", "-z", version.id).split("\0")[:-1]
        return {row.partition("\t")[2]: row.split()[2] for row in rows if row.split()[1] == "blob"}

    def _note_missing(self, object_id: str) -> None:
        objects = git(self._store, "rev-list", "--objects", "--no-walk", "--missing=print", object_id)
        self._missing.update(line[1:] for line in objects.split("\n") if line.startswith("?"))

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
        settings = ("-c", "fetch.negotiationAlgorithm=noop")
        arguments = (_NO_UPKEEP, "--no-tags", _WITHOUT_FILES, "--stdin", "origin")
        stdin = "".join(f"{each}\n" for each in ids).encode()
        result = try_fetch(self._store, *arguments, settings=settings, stdin=stdin, timeout=self._timeout)
        if result.code and "unadvertised object" in result.stderr:
            self._download_everything()
        elif result.code != 0:
            raise fetch_failure(self._url, "the files", result.failure_text)

    def _download_everything(self) -> None:
        """Fetch all files of the fetched refs, from a server that has filters but gives no single file."""
        whole = f"{self._store}/whole"
        os.makedirs(whole, exist_ok=True)
        self._create_store(whole)
        by_commit = {
            tree.commit: ref for ref, tree in reversed(self._trees.items()) if isinstance(tree, GitTree)
        }
        for ref in by_commit.values():
            self._fetch_ref(whole, ref)
        with open(f"{self._store}/.git/objects/info/alternates", "w") as alternates:
            alternates.write("../../whole/.git/objects\n")
        self._missing.clear()

    def read_files(self, ids: Sequence[str]) -> Iterator[bytes]:
        """Yield the content of each file, in order. Raise if one is too large to be installed."""
        self.fetch_files(ids)
        UpstreamGuard(without_credentials(self._url)).count(
            0, max(map(self._sizes.__getitem__, ids), default=0)
        )
        return read_blobs(self._store, [Blob("", self._sizes[each], each) for each in ids])


class GitTree(UpstreamTree):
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


def _require_git() -> None:
    """Raise if git is missing or too old, which would otherwise look like a fault of the source."""
    result, oldest = try_git("/", "version"), ".".join(map(str, _OLDEST_GIT))
    version = re.search(r"(\d+)\.(\d+)\S*", result.stdout)
    if version is None or (int(version[1]), int(version[2])) < _OLDEST_GIT:
        cause = f"this is git {version[0]}" if version else result.failure_text
        message = f"A git source needs git {oldest} or later, but {cause}."
        raise SkilldError("git-failed", "git", message, "Install a newer git, or install from an archive.")


def looks_like_commit(ref: str | None) -> bool:
    return bool(ref and re.fullmatch("[0-9a-f]{7,64}", ref))


def fetch_failure(url: str, what: str, cause: str) -> SkilldError:
    shown = without_credentials(url)
    cause = cause.partition(" fatal: Could not read from remote repository")[0].rstrip(".")  # general advice
    message = f"git could not fetch {what} of {shown}: {without_credentials(cause)}."
    remedy = "Check the network, the URL and the ref. A private one needs a credential helper or ssh agent."
    return SkilldError("fetch-failed", shown, message, remedy)


def _refuse_unsafe(url: str, ref: str | None) -> None:
    """Raise unless git will take these as a URL and a ref, and not as an option, a helper or a refspec."""
    is_safe_url = not (re.match(r"-|\w+::|\w+://-", url) or "\0" in url)
    if not (is_safe_url and re.fullmatch(r"(?![-+])[\w./@+-]+(?<!\.)", ref or "HEAD")):
        shown = without_credentials(url)
        message = f"{shown}{f' at {ref}' if ref else ''} is not a git URL and ref."
        raise SkilldError("bad-source", shown, message, "Check its spelling.")
