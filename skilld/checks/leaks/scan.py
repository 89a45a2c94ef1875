"""Scans folders, staged files or single files for leaks. In a folder it reads only what has changed."""

import hashlib
import os
import re
import stat
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Annotated, NamedTuple

from skilld.base import processes
from skilld.base.codec import Mark
from skilld.base.files import COARSEST_TICK_NS, stamp
from skilld.base.git.commands import git, try_git, worktrees
from skilld.base.hanging import RemoteMounts
from skilld.base.paths import nearest_of, path_and_parents, real_path, tilde, within
from skilld.base.problems import InputError, SkilldError, error, reason
from skilld.base.statefile import StateFile
from skilld.base.text import did_you_mean, matches_shell_pattern
from skilld.checks.leaks.findings import UNREAD_RULE, Finding
from skilld.checks.leaks.host_details import find_host_details
from skilld.checks.leaks.masking import mask
from skilld.checks.leaks.patterns import Patterns
from skilld.checks.leaks.scanner import RULES, Scanner
from skilld.checks.model import Progress
from skilld.links.survey import Inputs
from skilld.skills.tree import SPECIAL_FILE, open_as_shared, read_tree

_GITLINK = "160000"  # the mode of a submodule
_CACHE_LIFE = 30 * 86400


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


def _staged_files(top: str) -> Iterator[tuple[str, str]]:
    """Yield the name and the object id of each file that is added or changed in git's index.

    A renamed file counts as new, as it may have come from a place that is not shared.
    """
    flags = ("--cached", "--raw", "-z", "--no-abbrev", "--no-renames", "--no-relative", "--diff-filter=du")
    output = git(top, "diff", *flags, in_hook=True)
    # Each file is ":OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS", a NUL, its name and another NUL.
    for info, name in re.findall(r"([^\0]+)\0([^\0]+)\0", output):
        _, new_mode, _, new_id, _ = info.split()
        if new_mode != _GITLINK:
            yield name, new_id


@contextmanager
def _staged_content(top: str, object_id: str) -> Iterator[IO[bytes]]:
    """Yield what git has stored, in a temporary file, as it may be of any size."""
    argv = ("git", "-C", top, "cat-file", "blob", object_id)
    with tempfile.TemporaryFile() as content:
        with processes.started(argv, subprocess.DEVNULL, content, content) as process:
            if process.wait() != 0:
                message = f"git cannot read the staged object {object_id} in {tilde(top)}."
                raise SkilldError("git-failed", top, message, "Check the checkout with `git fsck`.")
        yield content


class _CachedFile(NamedTuple):
    stamp: tuple[int, ...]
    findings: tuple[Annotated[Finding, Mark.ROW], ...] | None  # None for a binary file without any


class _Cache(NamedTuple):
    """The findings from the last scan of one folder. The fields are the keys of its file."""

    digest: str = ""  # of the scanner's settings
    files: Mapping[str, Annotated[_CachedFile, Mark.ROW]] = {}  # by path


class Scan:
    """One run of the leak check. Its methods scan, and its fields gather the results."""

    def __init__(self, inputs: Inputs, patterns_file: str | None = None, marks_secrets: bool = False) -> None:
        """Start with no results. Raise if the config's settings or the patterns file are not valid."""
        self._settings = inputs.config.leaks
        for rule in self._settings.ignore_rules:
            if rule not in RULES:
                message = f'{tilde(inputs.places.config)}: `ignore_rules` in [leaks] cannot have "{rule}".'
                remedy = did_you_mean(rule, RULES, f"The rules are {', '.join(RULES)}.")
                raise InputError("config-invalid", inputs.places.config, message, remedy)
        self.patterns = Patterns(patterns_file or self._settings.patterns_file)
        self._patterns_file = self.patterns.path and real_path(self.patterns.path)
        self._marks_secrets = marks_secrets
        self._scanners: dict[str, Scanner] = {}
        self._cache_folder = f"{inputs.places.cache}/leaks"
        self._mounts = RemoteMounts()
        self._shared = set(map(self._mounts.real, inputs.config.shared))
        self._private = {self._mounts.real(root.path) for root in inputs.config.roots} - self._shared
        self.tops: list[str] = []  # the files and folders that it was asked to scan
        self.left_out: set[str] = set()  # the private roots that were met
        self.findings: list[Finding] = []
        self.not_scanned: list[tuple[str, str]] = []  # each with the reason
        self.problems = self.patterns.problems  # about the check itself
        self.files = 0  # how many text files and archives it has results for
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
            for pattern in self._settings.ignore_paths
            for step in path_and_parents(path if pattern.startswith("/") else path[len(top) :])
        )

    def _add(self, findings: Iterable[Finding] | None) -> None:
        """Count a file, and keep its findings. They are None for a binary file without any."""
        self.files += findings is not None
        for each in findings or ():
            if each.rule == UNREAD_RULE:
                self.not_scanned.append((each.path, each.message))
            else:
                self.findings.append(each)

    def _scanner(self, path: str) -> Scanner:
        """Return a scanner that knows the user as git does at this path."""
        if path not in self._scanners:
            details = find_host_details(next(filter(os.path.isdir, path_and_parents(path)), "/"))
            ignored = self._settings.ignore_rules
            self._scanners[path] = Scanner(details, self.patterns, ignored, self._marks_secrets)
        return self._scanners[path]

    def folder(self, start: str, top: str, progress: Progress) -> None:
        """Scan the folder or file `start`, and read only what has changed since its last scan.

        `top` holds `start`. Ignored paths and masking apply only to the part of a path below it.
        """
        self.tops.append(start)
        real, scanner, is_folder = real_path(top), self._scanner(start), os.path.isdir(start)
        cache_name = hashlib.sha256(os.fsencode(start)).hexdigest()[:16]
        cache_file = StateFile(f"{self._cache_folder}/{cache_name}.json", _Cache, empty=_Cache())
        cache = cache_file.load_or_empty()
        cached = cache.files if cache.digest == scanner.digest else {}
        settled_before = time.time_ns() - COARSEST_TICK_NS
        kept = {}

        def unreadable(path: str, cause: str) -> None:
            self.not_scanned.append((self._masked_path(top, path), cause))

        paths = [
            path for path in files_in(start, unreadable) if not self._is_left_out(top, real, path, start)
        ]
        for path in progress(paths):
            shown = self._masked_path(top, path)
            try:
                status = os.stat(path) if path == start else os.lstat(path)
                if shown == path and path in cached and cached[path].stamp == stamp(status):
                    findings = cached[path].findings
                else:
                    self.read += 1
                    with open_as_shared(path, status) as file:
                        findings = scanner.scan(file, shown, _below(start if is_folder else top, path))
            except (FileNotFoundError, NotADirectoryError):
                continue  # git still lists a file that was deleted
            except OSError as failure:
                unreadable(path, reason(failure))
                continue
            self._add(findings)
            if stat.S_ISLNK(status.st_mode) and self._leads_outside(path, real):
                unreadable(path, "it is a symlink to something outside")
            # Do not cache a fresh file, whose next edit could leave the same stamp, nor a private name.
            if status.st_ctime_ns < settled_before and shown == path:
                kept[path] = _CachedFile(stamp(status), findings)
        if self.patterns.complete and is_folder:
            with suppress(SkilldError):
                cache_file.save(_Cache(scanner.digest, kept))
            _remove_old_caches(self._cache_folder)

    def _leads_outside(self, link: str, real_top: str) -> bool:
        if self._mounts.hung_on_way_to(link):
            return True
        return os.path.exists(link) and not within(real_path(link), real_top)

    def single(self, top: str, path: str, content: IO[bytes], named_from: str) -> Sequence[Finding]:
        """Return the findings in the content for a path below `top`. Raise if a pattern times out.

        Of its name, the part below the folder `named_from` is scanned.
        """
        name = _below(max(top, named_from, key=len), path)
        findings = self._scanner(top).scan(content, self._masked_path(top, path), name)
        if not self.patterns.complete:
            problem = self.problems[-1]
            raise InputError(problem.code, problem.subject, problem.message, problem.remedy)
        return findings or ()

    def again(self, top: str, path: str) -> Sequence[Finding]:
        """Return the findings in a file that is shared already."""
        with open_as_shared(path) as file:
            return self.single(top, path, file, named_from=top)

    def staged(self, top: str) -> None:
        """Scan the staged files in the checkout's shared folders, or all of them if it has no such folder."""
        self.tops.append(top)
        # The checkout may be a worktree of the one in the config.
        trees = worktrees(top)
        shared = {top + path[len(tree) :] for tree in trees for path in self._shared if within(path, tree)}
        if not shared:
            shared, self._private = {top}, set()
        for name, object_id in _staged_files(top):
            path = f"{top}/{name}"
            if path == self._patterns_file:
                message = f"{name} is the private patterns file, and it is staged."
                self.problems.append(
                    error("patterns-staged", path, message, "Unstage it, and have git ignore it.")
                )
            part = nearest_of(path, shared)
            if part is None or self._is_left_out(part, part, path):
                continue
            self.read += 1
            with _staged_content(top, object_id) as content:
                self._add(self._scanner(top).scan(content, self._masked_path(top, path), _below(part, path)))


def _below(folder: str, path: str) -> str:
    return path[len(folder) + 1 :]


def _remove_old_caches(folder: str) -> None:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.stat().st_mtime < time.time() - _CACHE_LIFE:
                os.unlink(entry.path)
