"""Reads the lock file, which has the origin of each installed skill, and compares the managed root with it.

A folder that differs from the lock file's hash was either edited, or installed from an earlier entry. To tell
which, each machine remembers the entry that each of its folders was installed from.
"""

import json
import os
import re
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from skilld.base import codec, migrations
from skilld.base.addresses import without_credentials
from skilld.base.codec import Mark, Rule, Text
from skilld.base.files import read_file
from skilld.base.git import conflicts
from skilld.base.paths import LOCK_FILE, tilde, within_any
from skilld.base.problems import MERGE_BY_KEY, Problem, Remedy, SkilldError, reason
from skilld.base.statefile import READ_ERRORS, VERSION, parse_versioned
from skilld.base.text import ENCODING_REMEDY, decode, encoding_fault
from skilld.skills import SKILL_FILE, Source, is_plain
from skilld.skills.scan import RootScan

if TYPE_CHECKING:  # most surveys save importing hashlib and shutil
    from skilld.skills.tree import SkillTree

BUNDLED = "bundled"  # the kind and the source of the skills that come with skilld

LIBRARY = "library"  # the kind of a skill on its way from the user's library into a project
_MOST_GUESSES = 8  # of the one private file that the user has added to a skill


class Origin(NamedTuple):
    """Where a skill comes from. The fields are keys of the lock file."""

    kind: Text  # git, folder, archive, site, supermarket, bundled or library
    source: Text
    path: Text = ""  # the skill's folder in the source, its name on a site, or its id in a Supermarket
    ref: Text | None = None
    commit: Text | None = None
    # Stands for the part of an archive's query that may be a credential. Each machine must be told that part.
    query_id: Annotated[Text, Mark.SPARSE] = ""
    # The name that the user has given it. Each version gets that as it is fetched, and so the hash has it.
    installed_as: Annotated[Annotated[str, Rule(is_plain, "a plain name")], Mark.SPARSE] = ""

    @property
    def short(self) -> str:
        """The source alone, and for one on GitHub only OWNER/REPO."""
        source, github = without_credentials(self.source), "https://github.com/"
        return source.removeprefix(github).removesuffix(".git") if source.startswith(github) else source

    def to_json(self) -> dict[str, object]:
        """Return it for a report. A lock file may have been written with a credential in it."""
        row: dict[str, object] = codec.encode(self._replace(source=without_credentials(self.source)))
        return row

    @property
    def is_remote(self) -> bool:
        return self.kind != LIBRARY and re.match(r"(?!file:)[^/~]+:", self.source) is not None

    def __str__(self) -> str:
        place = without_credentials(self.source) + (f" ({self.path})" if self.path else "")
        place = f"the library's {place}" if self.kind == LIBRARY else place
        return place + (f" at {self.commit[:12]}" if self.commit else "")


class LockFileEntry(NamedTuple):
    """One skill's entry in the lock file: its origin, and the digest of its folder when it was installed."""

    origin: Annotated[Origin, Mark.INLINE]
    hash: str
    pinned: Annotated[bool, Mark.SPARSE] = False  # `update` leaves it alone
    # Only for an adopted skill whose hash may include edits: git's ids of its folder, to find its commit by.
    folder_ids: Annotated[tuple[str, ...], Mark.SPARSE] = ()
    # Only for a skill that had CRLF: a digest of it with LF, which holds whatever git has converted.
    lf_hash: Annotated[str, Mark.SPARSE] = ""

    @classmethod
    def of(cls, origin: Origin, folder: str, without: Collection[str] = ()) -> "LockFileEntry":
        """Return the entry for the skill that is in this folder, without these of its entries."""
        from skilld.skills.line_ends import converted_identities
        from skilld.skills.tree import digest_of, read_tree

        tree = read_tree(folder).hashed().without(without)
        entry = cls(origin, digest_of(tree.identities()))
        with_lf = digest_of(converted_identities(tree))
        return entry if with_lf == entry.hash else entry._replace(lf_hash=entry._bound(with_lf))

    def _bound(self, digest: str) -> str:
        """Tie a digest to `hash`, so that it matches nothing if a writer changes only that."""
        from skilld.skills.tree import digest_of

        return digest_of({self.hash: digest})

    def describes(self, tree: "SkillTree") -> bool:
        """Tell whether these are the files that were installed, whatever their line ends are now."""
        from skilld.skills.line_ends import converted_identities, earlier_forms
        from skilld.skills.tree import digest_of

        if digest_of(tree.identities()) == self.hash:
            return True
        if self.lf_hash and self._bound(digest_of(converted_identities(tree))) == self.lf_hash:
            return True
        return self.hash in map(digest_of, earlier_forms(tree))  # an old entry has no `lf_hash`

    def with_source(self, respell: Callable[[str], str]) -> "LockFileEntry":
        return self._replace(origin=self.origin._replace(source=respell(self.origin.source)))

    def to_text(self) -> str:
        return json.dumps(codec.encode(self))

    @classmethod
    def from_text(cls, text: str) -> "LockFileEntry":
        """Read an entry that `to_text` has written."""
        return codec.decode(LockFileEntry, json.loads(text))


InstalledFolder = Annotated[str, Rule(lambda name: is_plain(name) and name != LOCK_FILE, "a plain name")]


def read_lock_file(path: str) -> tuple[dict[str, Any], dict[str, LockFileEntry]]:
    """Return the file's whole content, and its skills by folder. A missing file has no skills."""
    text = ""
    try:
        data = read_file(path) if os.path.lexists(path) else b""
        if cause := encoding_fault(data):
            raise SkilldError("lock-invalid", path, f"{tilde(path)}: {cause}.", ENCODING_REMEDY)
        text = decode(data)
        content = parse_versioned(text, path) if text else {"version": VERSION, "skills": {}}
        upgraded = migrations.upgraded(LOCK_FILE, content)
        return content, codec.decode_under("skills", dict[InstalledFolder, LockFileEntry], upgraded)
    except READ_ERRORS as failure:
        if line := conflicts.conflict_line(text):
            message, remedy = f"{tilde(path)} has a merge conflict at line {line}.", MERGE_BY_KEY
        else:
            fault = reason(failure) if isinstance(failure, OSError) else failure
            message = f"{tilde(path)} is not a valid lock file ({fault})."
            remedy = Remedy("Fix it, or restore it from your history.")
        raise SkilldError("lock-invalid", path, message, remedy) from failure


Entries = Mapping[InstalledFolder, LockFileEntry]


class Origins(NamedTuple):
    """The lock file, and how the managed root stands to it. Each skill is given by its key in that file."""

    lock_file_entries: Entries = {}
    installed: Entries = {}  # what each folder on this machine was installed from
    sources: Mapping[str, Source] = {}
    missing: tuple[str, ...] = ()  # in the lock file, and not here
    behind: tuple[str, ...] = ()  # here, but installed from another version than the lock file has
    dropped: tuple[str, ...] = ()  # installed here, and no longer in the lock file
    failure: Problem | None = None  # why the lock file cannot be read

    def installed_for(self, source: Source) -> LockFileEntry | None:
        """Return the entry that this source was installed from, if it was."""
        folders = (os.path.basename(source.path), source.name)
        return next((self.installed[each] for each in folders if self.sources.get(each) == source), None)

    def installed_by_path(self) -> dict[str, LockFileEntry]:
        return {source.path: self.installed[folder] for folder, source in self.sources.items()}


def compare_with_lock_file(managed: RootScan, held: Collection[str], last_installed: Entries) -> Origins:
    """Read the managed root's lock file. Only a folder whose entry has changed is hashed."""
    path = f"{managed.root.path}/{LOCK_FILE}"
    if managed.failure or not os.path.lexists(path):
        return Origins(installed=last_installed)
    try:
        _, listed = read_lock_file(path)
    except SkilldError as failure:
        return Origins(installed=last_installed, failure=failure.problem)
    # The user may have moved a skill into a category, or renamed its folder.
    by_folder = {source.name: source for source in managed.sources}
    by_folder |= {
        os.path.basename(each.path): each for each in sorted(managed.sources, key=_depth, reverse=True)
    }
    sources = {folder: by_folder[folder] for folder in {**listed, **last_installed} if folder in by_folder}
    # A skill that is away, as during a save, is still what it was when it comes back.
    installed = {
        folder: entry for folder, entry in last_installed.items() if folder in listed or folder in sources
    }
    behind = []
    for folder in sorted(listed.keys() & sources.keys()):
        entry = listed[folder]
        # A machine that remembers nothing takes the lock file at its word. On any other, a folder that it
        # does not remember was there before its entry.
        unknown = LockFileEntry(entry.origin._replace(commit=None), hash="")
        last = installed.get(folder, unknown if last_installed else entry)
        if last.hash == entry.hash or _has_arrived(sources[folder], entry, last, path):
            installed[folder] = entry
        else:
            installed[folder] = last
            if entry.origin.kind != BUNDLED:  # each release of skilld has its own
                behind.append(folder)
    absent = sorted(listed.keys() - sources.keys())
    return Origins(
        lock_file_entries=listed,
        installed=installed,
        sources=sources,
        missing=tuple(each for each in absent if not within_any(f"{managed.root.path}/{each}", held)),
        behind=tuple(behind),
        dropped=tuple(sorted(sources.keys() - listed.keys())),
    )


def _has_arrived(source: Source, entry: LockFileEntry, last: LockFileEntry, lock_file: str) -> bool:
    """Tell whether a folder has come to a new entry's version together with that entry, as by a git pull."""
    if is_modified(source.real, entry) is False:
        return True
    from skilld.base.git.commands import is_tracked  # it imports subprocess, which is slow

    # If git has both, it has brought the new version with the other machine's edits.
    return (
        bool(is_modified(source.real, last))
        and is_tracked(f"{source.real}/{SKILL_FILE}")
        and is_tracked(lock_file)
    )


def _depth(source: Source) -> int:
    return source.path.count("/")


def is_modified(folder: str, entry: LockFileEntry) -> bool | None:
    """Tell whether a skill differs from this entry, or return None if it cannot be read.

    Line ends are no difference, and neither is a file that belongs to this machine, such as its `.env`.
    """
    from skilld.skills.private_files import is_environment_file, topmost
    from skilld.skills.tree import read_tree

    try:
        content = read_tree(folder)
        if entry.describes(tree := content.hashed()):
            return False
        environment = set(filter(is_environment_file, tree.files))
        private = topmost(environment.union(tree.statuses.keys() & set(content.leaving().left_out)))
        # git may ignore a file that was installed, so only the hash can tell which were added.
        guesses = {frozenset(each) for each in (private, environment, *zip(private[:_MOST_GUESSES])) if each}
        return not any(entry.describes(tree.without(added)) for added in guesses)
    except OSError:
        return None


def has_edits(source: Source, entry: LockFileEntry) -> bool | None:
    """Tell whether a skill differs from its origin. The hash of an adopted one may include earlier edits."""
    modified = is_modified(source.real, entry)
    return None if entry.folder_ids and not modified else modified


def is_only_installed(source: Source, entry: LockFileEntry) -> bool:
    """Tell whether a skill holds nothing of the user's: no edit, and no file of this machine."""
    from skilld.skills.tree import read_tree

    try:
        return not entry.folder_ids and entry.describes(read_tree(source.real).hashed())
    except OSError:
        return False
