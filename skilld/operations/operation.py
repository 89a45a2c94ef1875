"""Defines what a command is given, the operation that it proposes, its keyed changes and its preview."""

import hashlib
import json
import os
import stat
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from skilld.base.addresses import without_credentials
from skilld.base.codec import encode
from skilld.base.paths import LOCK_FILE, Places, real_entry, real_path
from skilld.base.problems import Remedy, SkilldError, attempt
from skilld.base.text import Mask
from skilld.checks.excerpts import mask_for
from skilld.checks.leaks.findings import Finding
from skilld.config import Config, Root
from skilld.config.machine import Machine
from skilld.config.policy import Policy
from skilld.journal.keys import KeyedChange, KeyedFile, changes_between, document_of, with_changes
from skilld.journal.steps import ANYTHING, Provenance, Step
from skilld.links.survey import Inputs, Library
from skilld.operations.project import Project
from skilld.operations.selecting import Selected, Selection
from skilld.operations.sharing import SharedFolders
from skilld.skills import Entry, Source
from skilld.skills.lock_file import Entries, LockFileEntry, Origin, read_lock_file
from skilld.skills.losses import Loss
from skilld.skills.sources import Sources
from skilld.skills.tree import digest_at, digest_of, identity, read_tree

if TYPE_CHECKING:  # a change of choices saves these slow imports
    from skilld.checks.capabilities.model import Capability
    from skilld.checks.lint.rules import Note

T = TypeVar("T")
_LONGEST_NAMES = 70  # characters, in a command as the journal shows it


class LibraryContext(NamedTuple):
    """The library as it is now, and a scratch folder that lasts until the command ends."""

    library: Library
    scratch: str
    shared: SharedFolders
    verbose: bool = False  # whether a proposal lists every file of a new skill
    chosen_root: Root | None = None  # for a new skill, in place of the managed root
    # With these, the survey has only that project's skills, whose folder is its managed root.
    project: Project | None = None
    own_library: Library | None = None

    @property
    def places(self) -> Places:
        return self.library.inputs.places

    @property
    def config(self) -> Config:
        return self.library.inputs.config

    @property
    def policy(self) -> Policy:
        return self.library.inputs.policy

    @property
    def sources(self) -> Sources:
        return self.library.sources

    @property
    def mask(self) -> Mask:
        return mask_for(self.config)

    @property
    def managed(self) -> Root:
        return self.config.roots[0]

    @property
    def destination(self) -> Root:
        """The root that a new skill goes to."""
        return self.chosen_root or self.managed

    def in_destination(self, name: str) -> str:
        """Return the path of this entry in the destination's real folder."""
        return f"{real_path(self.destination.path)}/{name}"

    @property
    def lock_file(self) -> str:
        return real_path(f"{self.managed.path}/{LOCK_FILE}")

    def installed(self) -> Entries:
        """Return the lock file's skills, by folder. Raise if the file is not valid.

        A project's include those of another tool.
        """
        if failure := self.library.origins.failure:
            raise SkilldError(failure.code, failure.subject, failure.message, failure.remedy)
        return self.library.origins.lock_file_entries

    def called(self, name: str) -> list[Entry]:
        """Return the sources' entries with this name. Raise if there is none."""
        if entries := self.sources.called(name):
            return entries
        raise self.library.unknown_skill_error(name)

    def real_place(self, source: Source) -> str:
        """Return the source's own entry in its root. The entry may be a symlink, but its parent is real."""
        return source.real if source.path == source.root.path else real_entry(source.path)

    def new_folder(self, name: str = "") -> str:
        """Create a scratch folder and return it. With a name, return that path inside it, not yet created."""
        folder = tempfile.mkdtemp(dir=self.scratch)
        return f"{folder}/{name}" if name else folder

    def new_file(self, content: bytes, mode: int = 0o644) -> str:
        """Write a scratch file, and return its path."""
        path = self.new_folder("file")
        with open(path, "xb") as file:
            file.write(content)
        os.chmod(path, mode)
        return path


class Variant(NamedTuple):
    """One of several different skills with one name."""

    paths: tuple[str, ...]  # the copies that have exactly this content
    changed: float  # when its newest file was modified
    diff: tuple[str, ...]  # against the first variant


class DifferingCopies(NamedTuple):
    """The variants of one skill, among which the user must choose."""

    name: str
    copies: tuple[Variant, ...]


class Operation(NamedTuple):
    """One change: file steps and keyed changes, with everything that the user sees before agreeing to it.

    Proposing it changes nothing. `committing.commit` makes all of it or none, as one entry in the
    journal, and `undoing.inverse` proposes the operation that takes that entry back.
    """

    command: str = ""  # as the journal shows it; a part for `combine` needs none
    steps: tuple[Step, ...] = ()
    lines: tuple[str, ...] = ()  # what it will do, or why there is nothing to do
    changes: tuple[KeyedChange, ...] = ()  # to the policy and to this machine's state
    diff: tuple[str, ...] = ()
    notes: tuple["Note", ...] = ()
    findings: tuple[Finding, ...] = ()
    clashes: tuple[str, ...] = ()  # a sentence for each way in which a skill's new name is taken already
    warnings: tuple[str, ...] = ()  # what the user may not expect of it
    skipped: tuple[tuple[str, Remedy], ...] = ()  # a name, and why
    failures: tuple[SkilldError, ...] = ()  # those behind the skipped
    differing_copies: tuple[DifferingCopies, ...] = ()
    names: tuple[str, ...] = ()  # the skills that it changes
    # Changes to the lock file: a skill's folder with its new entry, or with None to remove the entry.
    lock_file_entries: tuple[tuple[str, LockFileEntry | None], ...] = ()
    # The scratch folders that hold installed skills as their sources have them. Later merges start there.
    bases: tuple[str, ...] = ()
    undoes: str | None = None  # the id of the journal entry that it takes back
    losses: tuple[Loss, ...] = ()  # those that an undo opens again
    project_lock_file: str | None = None  # set if the entries are for a project, and not for the managed root
    adopts: bool = False  # it takes skills into a root, from wherever somebody put them
    is_unasked: bool = False  # nobody has seen it, so nobody has agreed to what its skills can do
    renamed: tuple[tuple[Source, Source], ...] = ()  # a source as it is, and as it will be
    hidden: tuple[str, ...] = ()  # the new paths that belong to this machine, and that git must not see
    mends_inputs: bool = False  # it replaces a policy or a lock file that cannot be read
    gains: tuple[tuple[str, "Capability"], ...] = ()  # a skill's name, and what it will be able to do anew

    @property
    def edited_places(self) -> list[str]:
        """The places that get new content or lose theirs, as opposed to getting back what they once had."""
        steps = (step for step in self.steps if step.provenance is not Provenance.RETURNING)
        return [step.place for step in steps if step.new or os.path.lexists(step.place)]

    @property
    def drafts(self) -> dict[str, str]:
        """What each place gets, for those that get anything."""
        return {step.place: step.new for step in self.steps if step.new}

    @property
    def changes_something(self) -> bool:
        return bool(self.steps or self.changes or self.lock_file_entries or self.undoes)


def journal_command(command: str, names: Sequence[str]) -> str:
    """Return a command as the journal shows it: with the names that fit, and a count of the others."""
    lengths = accumulate(len(name) + 1 for name in names)
    fitting = max(1, sum(length <= _LONGEST_NAMES for length in lengths))
    more = [f"and {len(names) - fitting:,} more"] if len(names) > fitting else []
    return " ".join([command, *names[:fitting], *more])


def combine(command: str, parts: Sequence[Operation]) -> Operation:
    """Join the proposals for several skills into one, which gets this command's name."""
    lists = (field for field, default in Operation._field_defaults.items() if default == ())
    joined: dict[str, Any] = {
        field: tuple(each for part in parts for each in getattr(part, field)) for field in lists
    }
    return Operation(command, adopts=any(part.adopts for part in parts), **joined)


def skipped_part(name: str, reason: str | Remedy) -> Operation:
    """Return a part for `combine` that only says why one skill is skipped."""
    return Operation(skipped=((name, Remedy(reason)),))


def failed_part(name: str, failure: SkilldError) -> Operation:
    """Return a part for `combine` that skips one skill, with the cause and the remedy of this failure."""
    return skipped_part(name, Remedy(failure.problem.message, failure.problem.remedy))._replace(
        failures=(failure,)
    )


def or_skipped(name: str, job: Callable[[], T]) -> T | Operation:
    """Return the job's result, or the part that skips this skill if it fails."""
    result = attempt(job)
    return failed_part(name, result) if isinstance(result, SkilldError) else result


def batch(verb: str, parts: Sequence[Operation]) -> Operation:
    """Join the parts of a command, one for each skill. A failure that stands alone is raised."""
    if len(parts) == 1 and parts[0].failures:
        raise parts[0].failures[0]
    whole = combine("", parts)
    return whole._replace(command=journal_command(verb, [folder for folder, _ in whole.lock_file_entries]))


def text_part(*lines: str) -> Operation:
    """Return a part for `combine` that only adds these lines."""
    return Operation(lines=lines)


def choice_changes(inputs: Inputs, chosen: Policy | Machine) -> tuple[KeyedChange, ...]:
    """Return the changes that lead from the inputs to this policy, or to this state of the machine."""
    if isinstance(chosen, Policy):
        return tuple(
            changes_between(KeyedFile.POLICY, document_of(inputs.stored_policy), document_of(chosen))
        )
    return tuple(changes_between(KeyedFile.MACHINE, document_of(inputs.machine), document_of(chosen)))


_ID_LENGTH = 16  # hexadecimal digits, too many for a source to find other content with the same id

PreviewStep = Mapping[str, object]


class Preview(NamedTuple):
    """The fields are the keys of `plan` in a command's JSON."""

    id: str  # a hash of the steps, which name no scratch path and no time
    steps: Sequence[PreviewStep]
    diff: str = ""
    gains: Sequence[Mapping[str, object]] = ()


def preview_of_steps(steps: Sequence[PreviewStep]) -> Preview:
    return Preview(hashlib.sha256(json.dumps(steps, sort_keys=True).encode()).hexdigest()[:_ID_LENGTH], steps)


def preview_of(operation: Operation, more_steps: Sequence[PreviewStep] = ()) -> Preview:
    """Return the operation's preview. That reads every file which it would put in place."""
    return preview_of_steps([*_steps(operation), *more_steps])._replace(
        diff="".join(f"{line}\n" for line in operation.diff),
        gains=[{"skill": name, **gain.to_json()} for name, gain in operation.gains],
    )


def _steps(operation: Operation) -> Iterator[PreviewStep]:
    if operation.undoes:
        yield {"action": "undo", "id": operation.undoes}
    yield from map(_file_step, sorted(operation.steps, key=lambda step: step.place))
    for folder, entry in sorted(dict(operation.lock_file_entries).items()):
        row = {"key": ("skills", folder), "new": _lock_file_row(entry)}
        yield {"action": "set", "file": operation.project_lock_file or KeyedFile.IN_LOCK_FILE, **row}
    yield from ({"action": "set", **each._asdict()} for each in operation.changes if each.file.holds_choices)


def _file_step(step: Step) -> PreviewStep:
    old = step.expected
    if old == ANYTHING:
        old = _digest(step.place) if os.path.lexists(step.place) else None
    new = step.new and _digest(step.new, step.without)
    action = "remove" if new is None else "replace" if old else "create"
    return {"action": action, "path": step.place, "old": old, "new": new}


def _digest(path: str, without: Collection[str] = ()) -> str:
    """Return a hash of all that a copy would hold, but for `.git`, which git rewrites when it only reads."""
    tree = read_tree(path).all_but([".git"]).without(without)
    return digest_of({name: identity(tree.path(name), status) for name, status in tree.files.items()})


def propose_for_each(
    command: str, selection: Selection, propose: Callable[[Selected], Operation]
) -> Operation:
    """Return one proposal for all the selected skills. One that fails is skipped, unless named alone."""
    if selection.is_one_name:
        return propose(selection.skills[0])
    parts = []
    taken: set[str] = set()
    for skill in selection.skills:
        part = or_skipped(skill.name, partial(propose, skill))
        if taken.isdisjoint(places := {step.place.casefold() for step in part.steps}):
            taken |= places
        else:
            part = skipped_part(skill.name, Remedy("Another skill needs its place too.", "Name it alone."))
        parts.append(part)
    proposal = combine("", [*parts, *(failed_part(*each) for each in selection.failures)])
    return proposal._replace(command=journal_command(command, proposal.names))


_KNOWN_KEYS = (*LockFileEntry._fields, *Origin._fields)


def _lock_file_row(entry: LockFileEntry | None) -> dict[str, object] | None:
    return encode(entry.with_source(without_credentials)) if entry else None


def lock_file_changes(path: str, listed: Iterable[tuple[str, LockFileEntry | None]]) -> Iterator[KeyedChange]:
    """Yield the changes that give these folders these entries, or for None no entry.

    The caller holds the lock, so that commands which run side by side keep each other's entries.
    """
    rows = read_lock_file(path)[0]["skills"]
    for folder, entry in dict(listed).items():
        old, row = rows.get(folder), _lock_file_row(entry)
        unknown = {key: each for key, each in (old or {}).items() if key not in _KNOWN_KEYS}
        if (new := row and {**unknown, **row}) != old:
            yield KeyedChange(KeyedFile.IN_LOCK_FILE, ("skills", folder), old, new)


def lock_file_steps(path: str, changes: Iterable[KeyedChange], draft: str) -> list[Step]:
    """Write the changed lock file to `draft`, and return the step for it, or none if nothing changes.

    It takes a step, as a lock file may be shared, and so must pass the leak gate.
    """
    digest = digest_at(path) if os.path.isfile(path) else None
    content, _ = read_lock_file(path)
    if (changed := with_changes(content, changes)) == content:
        return []
    with open(draft, "w", encoding="utf-8") as file:
        file.write(json.dumps(changed, indent=2, sort_keys=True) + "\n")
    os.chmod(draft, stat.S_IMODE(os.stat(path).st_mode) if digest else 0o644)
    return [Step(path, expected=digest, new=draft, provenance=Provenance.OTHER)]
