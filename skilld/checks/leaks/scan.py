"""Scans folders, staged files or single files for leaks. In a folder it reads only what has changed."""

import hashlib
import io
import os
import re
import stat
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import IO, Annotated, NamedTuple

from skilld.base.codec import Mark, Rule
from skilld.base.files import COARSEST_TICK_NS, stamp
from skilld.base.git.commands import Blob, git, read_blobs, try_git
from skilld.base.hanging import RemoteMounts
from skilld.base.paths import nearest_of, path_and_parents, real_path, tilde, within
from skilld.base.problems import InputError, SkilldError, error, reason
from skilld.base.statefile import StateFile
from skilld.base.text import matches_shell_pattern
from skilld.checks.leaks.findings import Finding, Hit
from skilld.checks.leaks.host_details import find_host_details
from skilld.checks.leaks.masking import mask
from skilld.checks.leaks.patterns import Patterns
from skilld.checks.leaks.scanner import RULES, Scanner, to_finding
from skilld.checks.model import Progress
from skilld.skills.tree import SPECIAL_FILE, open_as_shared, read_tree

_GITLINK = "160000"  # the mode of a submodule


def files_in(top: str, unreadable: Callable[[str, str], None]) -> Iterator[str]:
    """Yield each file below `top` that git does not ignore. `unreadable` gets what fails, and why.

    A symlink counts as a file and is not followed, as its text is what gets shared.
    """
    if not os.path.isdir(top):
        yield top
    elif (names := _names_from_git(top)) is None:
        yield from _outside_git(top, unreadable)
    else:
        for name in names:
            path = f"{top}/{name}".rstrip("/")
            if os.path.islink(path) or not os.path.isdir(path):
                yield path
            elif path != f"{top}/.":  # a repository of its own
                yield from files_in(path, unreadable)


def _names_from_git(top: str) -> list[str] | None:
    """Return the names in the folder that git does not ignore, or None if git cannot say."""
    # If an outer repository ignores the whole folder, it is shared some other way, so git's list is no guide.
    if try_git(top, "check-ignore", "-q", ".").code != 1:
        return None
    listed = try_git(top, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    if listed.code != 0 or listed.stderr:
        return None
    return sorted(set(listed.stdout.split("\0")) - {""})


def _outside_git(top: str, unreadable: Callable[[str, str], None]) -> Iterator[str]:
    """Yield the files of a folder that git has no list of. For a checkout inside it, ask git again."""
    try:
        tree = read_tree(real_path(top))
    except OSError as failure:
        unreadable(top, reason(failure))
        return
    checkouts = sorted(name.removesuffix("/.git") for name in tree.left_out if name.endswith("/.git"))
    tree = tree.without(checkouts)
    checkouts = [name for name in checkouts if name in tree.left_out]  # only the outermost
    others = [name for name in tree.left_out if name not in checkouts]
    tree = tree._replace(left_out=others).all_but([".git"])
    for name, cause in sorted(tree.not_kept.items()):
        if cause != SPECIAL_FILE:
            unreadable(f"{top}/{name}", cause)
    yield from (f"{top}/{name}" for name in tree.files)
    for name in checkouts:
        yield from files_in(f"{top}/{name}", unreadable)


def staged_files(top: str) -> list[Blob]:
    """Return the files that are added or changed in git's index.

    A renamed file counts as new, as it may have come from a place that is not shared.
    """
    flags = ("--cached", "--raw", "-z", "--no-abbrev", "--no-renames", "--no-relative", "--diff-filter=du")
    output = git(top, "diff", *flags, in_hook=True)
    object_ids = {}
    # Each file is ":OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS", a NUL, its name and another NUL.
    for info, name in re.findall(r"([^\0]+)\0([^\0]+)\0", output):
        _, new_mode, _, new_id, _ = info.split()
        if new_mode != _GITLINK:
            object_ids[name] = new_id
    request = "".join(f"{object_id}\n" for object_id in object_ids.values()).encode()
    sizes = git(top, "cat-file", "--batch-check=%(objectsize)", in_hook=True, stdin=request).split()
    return [Blob(name, int(size), object_ids[name]) for name, size in zip(object_ids, sizes, strict=True)]


MOST_STAGED_BYTES = 100 << 20  # a staged file is read whole
_TOO_LARGE = f"it is larger than {MOST_STAGED_BYTES >> 20} MiB"
_CACHE_LIFE = 30 * 86400


_CachedHit = Annotated[Hit, Mark.ROW, Rule(lambda hit: hit.rule in RULES, "a hit of a known rule")]


class _CachedFile(NamedTuple):
    stamp: tuple[int, ...]
    hits: tuple[_CachedHit, ...] | None  # None for a file that is not text


class _Cache(NamedTuple):
    """The hits from the last scan of one folder. The fields are the keys of its file."""

    digest: str = ""  # of the scanner's settings
    files: Mapping[str, Annotated[_CachedFile, Mark.ROW]] = {}  # by path


class Scan:
    """One run of the leak check. Its methods scan, and its fields gather the results."""

    def __init__(
        self,
        patterns: Patterns,
        ignored_rules: Collection[str],
        ignored_paths: Collection[str],
        private: Collection[str],
    ) -> None:
        """Start with no results. `private` has the real paths of the roots that are not shared."""
        self.patterns = patterns
        self._ignored_rules = ignored_rules
        self._ignored_paths = ignored_paths
        self._mounts = RemoteMounts()
        self.left_out: set[str] = set()  # the private roots that were met
        self._private = private
        self._patterns_file = patterns.path and real_path(patterns.path)
        self.findings: list[Finding] = []
        self.not_scanned: list[tuple[str, str]] = []  # each with the reason
        self.files = 0  # how many text files it has results for
        self.read = 0  # how many files it read, and did not take from the cache

    def _masked_path(self, top: str, path: str) -> str:
        """Return the path with `***` for a secret, or a private pattern's match, below `top`."""
        return top + mask(path[len(top) :], self.patterns)

    def _is_left_out(self, top: str, real: str, path: str, named: str = "") -> bool:
        return real + path[len(top) :] == self._patterns_file or self.is_spared(top, real, path, named)

    def is_spared(self, top: str, real: str, path: str, named: str = "") -> bool:
        """Tell whether the path is in a root that is not shared, or is one of the ignored paths.

        `real` is the real path of `top`, and `named` is the path that the user asked to scan.
        """
        below = path[len(top) :]
        # A private root is left out, unless the user asked to scan that root or a path in it.
        for step in path_and_parents(below):
            if real + step in self._private and not within(named, top + step):
                self.left_out.add(top + step)
                return True
        return self.is_ignored(top, path)

    def is_ignored(self, top: str, path: str) -> bool:
        """Tell whether this path below `top` is one of the ignored paths."""
        # As in .gitignore, a pattern may name any folder on the way, from any level down.
        return any(
            matches_shell_pattern(step, pattern if pattern.startswith("/") else f"*/{pattern}")
            for pattern in self._ignored_paths
            for step in path_and_parents(path if pattern.startswith("/") else path[len(top) :])
        )

    def _add_hits(self, top: str, path: str, hits: Iterable[Hit] | None) -> None:
        """Count a text file, and add its hits to the findings. `hits` is None for any other file."""
        if hits is not None:
            self.files += 1
            self.findings += (to_finding(hit, self._masked_path(top, path)) for hit in hits)

    def scanner(self, folder: str, marks_secrets: bool = False) -> Scanner:
        """Return a scanner that knows the user as git does in this folder."""
        return Scanner(find_host_details(folder), self.patterns, self._ignored_rules, marks_secrets)

    def folder(self, start: str, cache_folder: str, progress: Progress, top: str | None = None) -> None:
        """Scan the folder or file `start`, and read only what has changed since its last scan.

        `top` holds `start`. Ignored paths and masking apply only to the part of a path below it.
        """
        top = top or start
        real = real_path(top)
        scanner = self.scanner(start if os.path.isdir(start) else os.path.dirname(start))
        name = hashlib.sha256(os.fsencode(start)).hexdigest()[:16]
        file = StateFile(f"{cache_folder}/{name}.json", _Cache, empty=_Cache())
        cached = _load_cache(file, scanner.digest)
        settled_before = time.time_ns() - COARSEST_TICK_NS
        kept = {}

        def unreadable(path: str, cause: str) -> None:
            self.not_scanned.append((self._masked_path(top, path), cause))

        paths = [
            path for path in files_in(start, unreadable) if not self._is_left_out(top, real, path, start)
        ]
        for path in progress(paths):
            try:
                status = os.stat(path) if path == start else os.lstat(path)
                if path in cached and cached[path].stamp == stamp(status):
                    hits = cached[path].hits
                else:
                    hits = self._read(top, path, status, scanner)
            except (FileNotFoundError, NotADirectoryError):
                continue  # git still lists a file that was deleted
            except OSError as failure:
                self.not_scanned.append((self._masked_path(top, path), reason(failure)))
                continue
            self._add_hits(top, path, hits)
            if stat.S_ISLNK(status.st_mode) and self._leads_outside(path, real):
                self.not_scanned.append(
                    (self._masked_path(top, path), "it is a symlink to something outside")
                )
            # Do not cache a fresh file, whose next edit could leave the same stamp, nor a private name.
            if status.st_ctime_ns < settled_before and self._masked_path(top, path) == path:
                kept[path] = _CachedFile(stamp(status), hits)
        if self.patterns.complete and os.path.isdir(start):
            with suppress(SkilldError):
                file.save(_Cache(scanner.digest, kept))
            _remove_old_caches(cache_folder)

    def _leads_outside(self, link: str, real_top: str) -> bool:
        if self._mounts.hung_on_way_to(link):
            return True
        return os.path.exists(link) and not within(real_path(link), real_top)

    def _read(self, top: str, path: str, status: os.stat_result, scanner: Scanner) -> tuple[Hit, ...] | None:
        """Scan a file's content or a link's text. Return None if it is not text, and has no hit."""
        self.read += 1
        with open_as_shared(path, status) as file:
            hits = scanner.scan(file, tilde(self._masked_path(top, path)))
        return None if hits is None else tuple(hits)

    def single(self, scanner: Scanner, top: str, path: str, content: IO[bytes]) -> list[Finding]:
        """Return the findings in the content for a path below `top`. Raise if a pattern times out."""
        shown = self._masked_path(top, path)
        hits = scanner.scan(content, tilde(shown))
        if not self.patterns.complete:
            problem = self.patterns.problems[-1]
            raise InputError(problem.code, problem.subject, problem.message, problem.remedy)
        return [to_finding(hit, shown) for hit in hits or ()]

    def staged(self, top: str, shared: Collection[str]) -> None:
        """Scan the staged files in the `shared` folders, or all staged files if `shared` is empty."""
        if not shared:
            shared, self._private = [top], ()
        scanner = self.scanner(top)
        files = []
        for file in staged_files(top):
            path = f"{top}/{file.name}"
            if path == self._patterns_file:
                message = f"{file.name} is the private patterns file, and it is staged."
                self.patterns.problems.append(
                    error("patterns-staged", path, message, "Unstage it, and have git ignore it.")
                )
            part = nearest_of(path, shared)
            if part is None or self._is_left_out(part, part, path):
                continue
            if file.size > MOST_STAGED_BYTES:
                self.not_scanned.append((self._masked_path(top, path), _TOO_LARGE))
            else:
                files.append(file)
        for file, data in zip(files, read_blobs(top, files, in_hook=True), strict=True):
            self.read += 1
            self._add_hits(
                top, f"{top}/{file.name}", scanner.scan(io.BytesIO(data), mask(file.name, self.patterns))
            )


def _load_cache(file: StateFile[_Cache], digest: str) -> Mapping[str, _CachedFile]:
    """Return the cached files, or none if the cache cannot be read or was made with other settings."""
    with suppress(SkilldError):
        cache = file.load()
        if cache.digest == digest:
            return cache.files
    return {}


def _remove_old_caches(folder: str) -> None:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.stat().st_mtime < time.time() - _CACHE_LIFE:
                os.unlink(entry.path)
