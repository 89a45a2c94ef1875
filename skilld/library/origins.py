"""Finds where a skill that is being adopted came from: a git clone, or another installer's records."""

import hashlib
import os
import stat
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from skilld.base.addresses import without_credentials
from skilld.base.git.commands import git_output
from skilld.base.paths import tilde
from skilld.base.problems import Problem, SkilldError, error
from skilld.library.fetching.address import parse_address
from skilld.library.fetching.extracting import write_skill
from skilld.library.fetching.git_tree import Remote
from skilld.library.fetching.site import SITE
from skilld.operations.operation import LibraryContext
from skilld.skills import FETCHED_MARK, SKILL_FILE, Source
from skilld.skills.installers import (
    OPENSKILLS_FILE,
    InstallerRecords,
    home_lock_files,
    project_lock_file,
    record_of_gh,
)
from skilld.skills.line_ends import CRLF, LF, MOST_TEXT_BYTES, converted
from skilld.skills.lock_file import LockFileEntry, Origin
from skilld.skills.tree import NOISE, read_tree

ORIGIN_RECORDS = (".git", OPENSKILLS_FILE)  # not adopted, once the lock file has the origin
_INSTALLER_MARKS = (*ORIGIN_RECORDS, ".claude-plugin", ".codex-plugin", ".clawhub", ".clawdhub", FETCHED_MARK)
_CLONE_TIMEOUT = 60.0


def adopted_origin(
    context: LibraryContext, name: str, folder: str, paths: Sequence[str]
) -> LockFileEntry | None:
    """Return the lock file's entry for the skill in `folder`, if its origin is known.

    `paths` are the places where agents see it or a copy of it.
    """
    if context.library.origins.failure:
        return None
    with suppress(SkilldError, OSError):
        if os.path.lexists(f"{folder}/.git"):
            return _from_clone(context, folder)
        for record in _records(name, folder, paths):
            if entry := _from_record(record, folder):
                return entry
    return None


def project_origin(top: str, source: Source) -> LockFileEntry | None:
    """Return the entry for a project's skill that the npm package `skills` has installed."""
    names = (source.name, os.path.basename(source.path))
    record = next(InstallerRecords().listed(names, [project_lock_file(top)]), None)
    with suppress(SkilldError, OSError):
        return _from_record(record, source.real) if record else None
    return None


def npm_lock_file_problem(top: str) -> Problem | None:
    """Return a problem if the project has a lock file of the npm package `skills` that cannot be read."""
    path = project_lock_file(top)
    if not os.path.lexists(path) or isinstance(InstallerRecords().read(path).get("skills"), dict):
        return None
    message = f"{tilde(path)} is not valid, so the origins in it are not known."
    return error("lock-invalid", path, message, "Fix it, or restore it from git.")


def is_another_installers(name: str, folder: str) -> bool:
    """Tell whether a folder has the marks of git, a plugin or another installer, or is in one's records."""
    if any(os.path.lexists(f"{folder}/{mark}") for mark in _INSTALLER_MARKS):
        return True
    return InstallerRecords().is_skillshares(folder) or any(_records(name, folder, [folder]))


def _from_clone(context: LibraryContext, folder: str) -> LockFileEntry | None:
    """Return the last commit that the clone shares with its remote. Whatever differs from it is an edit."""

    def ask(*arguments: str) -> str:
        return git_output(folder, "--git-dir=.git", *arguments) or ""

    branch = ask("symbolic-ref", "--short", "HEAD")
    tracked_remote = ask("config", f"branch.{branch}.remote")
    if tracked_remote in ("", "."):  # it tracks nothing, or a local branch
        remote, ref = "origin", None
    else:
        remote, ref = tracked_remote, ask("config", f"branch.{branch}.merge").removeprefix("refs/heads/")
    if not (url := ask("config", f"remote.{remote}.url")):
        return None
    names = filter(None, (ref, "HEAD", branch))
    commit = next(
        filter(None, (ask("merge-base", "HEAD", f"refs/remotes/{remote}/{name}") for name in names)), None
    )
    if ask("symbolic-ref", f"refs/remotes/{remote}/HEAD") == f"refs/remotes/{remote}/{ref}":
        ref = None  # the default branch
    origin = Origin(kind="git", source=without_credentials(url), ref=ref or None, commit=commit)
    if commit is None:
        return unverified(origin, folder, ask("rev-parse", "HEAD^{tree}"))
    tree = Remote(context.new_folder(), folder, _CLONE_TIMEOUT).tree(commit)
    write_skill(tree, "", installed := context.new_folder("skill"), str(origin))
    return LockFileEntry.of(origin, installed)


def _records(name: str, folder: str, paths: Sequence[str]) -> list[dict[str, Any]]:
    """Return what other installers have recorded about a skill that agents see at these paths."""
    projects = (os.path.normpath(f"{path}/../../..") for path in paths)  # above .agents/skills/NAME
    lock_files = (*map(project_lock_file, projects), *home_lock_files())
    records = list(InstallerRecords().about(folder, (name, *map(os.path.basename, paths)), lock_files))
    if noted := record_of_gh(folder):
        # That is about this copy, unless an author published it, and another installer fetched that.
        repository = "/".join(noted["sourceUrl"].split("/")[3:])
        same = [record for record in records if record.get("source") == repository]
        # A project's copy has a note of its own, but shares the user's lock file.
        own = [each for each in same if noted["skillFolderHash"] in ("", each.get("skillFolderHash"))]
        if same or not records:
            return [{**noted, **own[0]} if own else noted]
    return records


def _from_record(record: dict[str, Any], folder: str) -> LockFileEntry | None:
    """Return the entry for a record. No such record has the commit, so the entry has ids to find it by."""

    def text(*keys: str) -> str:
        return next((record[key] for key in keys if isinstance(record.get(key), str) and record[key]), "")

    if text("sourceType") == "well-known":
        site = parse_address(text("sourceBaseUrl", "sourceUrl")).origin.source.partition("/.well-known/")[0]
        return unverified(Origin(SITE, without_credentials(site), os.path.basename(folder)), folder, "")
    source = text("sourceUrl", "repoUrl", "localPath", "source")
    if not source or text("sourceType") not in ("github", "gitlab", "git", "local"):
        return None
    address = parse_address(source)
    if text("sourceType") != "local" and address.origin.kind == "folder":
        address = parse_address(source, ref="HEAD")  # a repository on this machine
    path = text("skillPath", "subpath").removesuffix(SKILL_FILE).removeprefix("./").strip("/")
    origin = address.origin._replace(
        source=without_credentials(address.origin.source), path=path or address.origin.path
    )
    if origin.kind == "git":
        origin = origin._replace(
            ref=text("pinnedRef", "ref") or (None if origin.ref == "HEAD" else origin.ref)
        )
    return unverified(origin, folder, text("skillFolderHash"))._replace(pinned=bool(text("pinnedRef")))


def unverified(origin: Origin, folder: str, recorded_id: str) -> LockFileEntry:
    """Return the entry for a folder that may have been edited since it came from its origin."""
    files = read_tree(folder).all_but((*NOISE, *ORIGIN_RECORDS)).files
    # git may have converted its line ends since.
    ids = (folder_id(folder, files), recorded_id, *(folder_id(folder, files, end) for end in (LF, CRLF)))
    entry = LockFileEntry.of(origin, folder, without=ORIGIN_RECORDS)
    return entry._replace(folder_ids=tuple(dict.fromkeys(filter(None, ids))))


def folder_id(top: str, files: Mapping[str, os.stat_result], end: bytes = b"") -> str:
    """Return the tree id of a folder that has these files and links, which are given by relative paths.

    With `end`, it is the id that the folder would have with that end on each line.
    """
    # By folder, and then by the key that git sorts by.
    rows: dict[str, dict[bytes, bytes]] = defaultdict(dict)
    for path, status in files.items():
        folder, name = os.path.split(path)
        rows[folder][os.fsencode(name)] = _file_row(f"{top}/{path}", status, end)
    while deepest := max(rows, key=len, default=""):
        folder, name = os.path.split(deepest)
        rows[folder][os.fsencode(f"{name}/")] = _row("40000", name, _tree_id(rows.pop(deepest)))
    return _tree_id(rows[""]).hex()


def _file_row(path: str, status: os.stat_result, end: bytes) -> bytes:
    name = os.path.basename(path)
    if stat.S_ISLNK(status.st_mode):
        text = os.fsencode(os.readlink(path))
        return _row("120000", name, _hasher("blob", len(text), text).digest())
    with open(path, "rb") as file:
        if end and status.st_size <= MOST_TEXT_BYTES:
            text = converted(file.read(), end)
            blob_id = _hasher("blob", len(text), text).digest()
        else:
            blob_id = hashlib.file_digest(file, lambda: _hasher("blob", status.st_size)).digest()
    return _row("100755" if status.st_mode & stat.S_IXUSR else "100644", name, blob_id)


def _row(mode: str, name: str, object_id: bytes) -> bytes:
    return os.fsencode(f"{mode} {name}\0") + object_id


def _tree_id(rows: Mapping[bytes, bytes]) -> bytes:
    listing = b"".join(row for _, row in sorted(rows.items()))
    return _hasher("tree", len(listing), listing).digest()


def _hasher(kind: str, size: int, content: bytes = b"") -> "hashlib._Hash":
    return hashlib.sha1(f"{kind} {size}\0".encode() + content, usedforsecurity=False)
