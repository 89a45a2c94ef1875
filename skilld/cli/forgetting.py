"""`history --forget`: erases the versions of a skill, and finds the other copies that skilld has of them."""

import glob
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

from skilld import journal
from skilld.base import trees
from skilld.base.files import read_file, walk
from skilld.base.paths import LOCK_FILE, within_any
from skilld.base.problems import reason
from skilld.history.folders import MOST_FILE_BYTES, hash_file
from skilld.history.health import damaged_files, read_notes
from skilld.history.model import EntryKind, SkillVersion
from skilld.history.recording import open_history, record_history
from skilld.history.versions import still_called
from skilld.library.versions import RecordedSkills
from skilld.links.passes import locked_inputs, run_pass
from skilld.links.plan import Options
from skilld.links.store import Store
from skilld.links.survey import Survey
from skilld.operations.committing import note_final_change
from skilld.page.editing import read_drafts
from skilld.skills import SKILL_FILE
from skilld.skills.tree import identities_at
from skilld.slim.documents import SlimFolders
from skilld.suggest.indexing import discard

_SHORTEST_TELLING_LINE = 8  # bytes; shorter lines are in many files
_HAS_MORE = "it has files that are nowhere else"


class Traces(NamedTuple):
    """What the copies of the forgotten versions are recognised by."""

    folders: set[str]  # the real paths where the skills are or were, and what their links lead to
    names: set[str]  # of those folders, and of the skills
    skill_files: set[str]  # the hash of each version's SKILL.md
    files: set[str]  # the hash of each file of each version
    live_files: set[str]  # the hash of each file that the skills have now
    lines: set[bytes]  # those that the skills no longer have
    descriptions: set[str]  # those that no skill has now


class KeptCopy(NamedTuple):
    """A file or a folder of skilld's that may hold what is forgotten."""

    path: str
    remark: str  # what is lost by erasing it, or why it stays
    is_erased: bool = False


class ForgetPlan(NamedTuple):
    versions: Sequence[SkillVersion]
    present: Sequence[str]  # the paths of the skills that exist, and so are recorded anew
    traces: Traces
    erased: Sequence[KeptCopy]


class Forgotten(NamedTuple):
    shared_with: Sequence[str]  # the other skills that have one of the files
    staying: Sequence[KeptCopy]


class _Holds(Enum):
    """What a copy of a skill holds."""

    LIVE_FILES = auto()  # only what the skill still has
    FORGOTTEN_FILES = auto()
    MORE = auto()  # something that is in no version, such as a `.git`


def plan_forget(store: Store, survey: Survey, names: Sequence[str]) -> ForgetPlan:
    with open_history(store, survey) as history:
        recorded = RecordedSkills(history, survey)
        called = (each for name in names for each in still_called(recorded.called(name), name))
        skills = list({each[-1].skill: each for each in called}.values())
        versions = [version for each in skills for version in each]
        contents = [history.contents(version) for version in versions]
        files = {e.content: e for each in contents for e in each.values() if e.kind is EntryKind.FILE}
        present = [each[-1].path for each in skills if each[-1].path in survey.readings]
        linked = [real for path in present for real in read_notes(store).linked.get(path, ())]
        live = {
            digest: path
            for top in (*present, *linked)
            for path, digest in _hashes(survey.mounts.real(top)).items()
        }
        lines = _lines(history.read(files[digest]) for digest in files.keys() - live.keys())
    traces = Traces(
        folders={*linked, *(survey.mounts.real(version.path) for version in versions)},
        names={name for version in versions for name in (version.name, os.path.basename(version.path))},
        skill_files={each[SKILL_FILE].content for each in contents if SKILL_FILE in each},
        files=set(files),
        live_files=set(live),
        lines=lines - _lines(map(_read, live.values())),
        descriptions={each.description for each in versions if each.description}
        - {each.description for each in survey.readings.values()},
    )
    erased = [each for each in _copies_of_folders(survey, traces) if each.is_erased]
    return ForgetPlan(versions, present, traces, erased)


def forget(store: Store, survey: Survey, plan: ForgetPlan) -> Forgotten:
    """Remove every version of the plan's skills, and the copies that it names.

    A skill that exists is then recorded as it is now, so that it is not left without protection.
    """
    skills = {version.skill for version in plan.versions}
    note_final_change(store, "history --forget")
    with open_history(store, survey) as history:
        versions = [version for version in history.versions() if version.skill in skills]
        contents = [history.contents(version) for version in versions]
        history.remove(versions)
        history.drop_unused_bases()
        history.commit()
        sharing = history.versions_with(entry for each in contents for entry in each.values())
    with locked_inputs(store) as inputs:  # the last pass's copy of a description may hold the secret too
        outcome = run_pass(inputs, store, Options(prune=False))
        copies = list(_copies_of_folders(survey, plan.traces))
        staying = [left for each in copies for left in _erase_if_planned(each, plan, inputs.places.trash)]
    record_history(store, outcome.survey)
    discard(
        inputs.places.skill_index
    )  # it keeps old words in its free pages, and is made anew when it is needed
    staying += _copies_of_text(store, survey, plan.traces)
    staying += (KeptCopy(path, "it is a damaged history") for path in damaged_files(inputs.places.history))
    return Forgotten(sorted({version.name for version in sharing}), staying)


def _erase_if_planned(copy: KeptCopy, plan: ForgetPlan, trash: str) -> Iterator[KeptCopy]:
    """Erase a copy that the user has agreed to, and yield it if it stays."""
    if copy not in plan.erased:
        yield copy._replace(remark="it is new since you agreed") if copy.is_erased else copy
        return
    try:
        if os.path.dirname(copy.path) == trash:
            journal.remove(trash, os.path.basename(copy.path))
        else:
            trees.erase(copy.path)
    except OSError as failure:
        yield KeptCopy(os.fsdecode(failure.filename or copy.path), f"it cannot be erased ({reason(failure)})")


def _copies_of_folders(survey: Survey, traces: Traces) -> Iterator[KeptCopy]:
    """Yield the copies in the trash, in the work folders of a command that is stuck, and in the backups."""
    places = survey.inputs.places
    entries = {entry.id: entry for entry in journal.entries(places.trash)}
    yield from dict.fromkeys(
        copy for entry in entries.values() for copy in _in_entry(places.trash, entry, entries, traces)
    )
    unfiled = [each for each in _below(places.trash, "*") if os.path.basename(each) not in entries]
    if pending := journal.read_entry(places.pending):
        unfiled += {f"{os.path.dirname(move.place)}/.skilld-work-{pending.id}" for move in pending.moves}
    for path in (path for folder in unfiled for path in _below(folder, "[0-9]*")):
        if _is_copy(path, traces):
            yield KeptCopy(path, "its command is unfinished or cannot be read")
    for path in _below(SlimFolders(places).plans, "*/backup/[0-9]*"):
        holds = _holds([path], traces) if _is_copy(path, traces) else _Holds.LIVE_FILES
        if holds is _Holds.MORE:
            yield KeptCopy(path, _HAS_MORE)
        elif holds is _Holds.FORGOTTEN_FILES:
            yield KeptCopy(path, "a plan's backup of the skill", is_erased=True)


def _in_entry(
    trash: str, entry: journal.JournalEntry, entries: dict[str, journal.JournalEntry], traces: Traces
) -> Iterator[KeptCopy]:
    """Yield the entry if it can go as a whole, or else each of its copies that holds something forgotten."""
    # Without its undo, an undone command would count as done. So the two go together.
    group = [entry, *filter(None, [entries.get(entry.undoes or "")])]
    own = {each.id: _own_copies(trash, each, traces) for each in group}
    telling = [
        path
        for paths in own[entry.id].values()
        for path in paths
        if _holds([path], traces) is not _Holds.LIVE_FILES
    ]
    if not telling:
        return
    if any(
        number not in own[each.id] and not move.place.endswith(f"/{LOCK_FILE}")
        for each in group
        for number, move in enumerate(each.moves)
    ):
        remark = f"`{entry.command}` changed other skills too, and cannot be undone without it"
        yield from (KeptCopy(path, remark) for path in telling)
    elif (
        _holds((path for each in own.values() for paths in each.values() for path in paths), traces)
        is _Holds.MORE
    ):
        yield from (KeptCopy(path, _HAS_MORE) for path in telling)
    else:
        for each in group:
            yield KeptCopy(f"{trash}/{each.id}", f"the undo of `{each.command}`", is_erased=True)


def _own_copies(trash: str, entry: journal.JournalEntry, traces: Traces) -> dict[int, list[str]]:
    """Return what the trash has of each move that concerns the skills, by the move's number."""
    own = {}
    for number, move in enumerate(entry.moves):
        paths = [*_below(f"{trash}/{entry.id}", str(number)), *_below(f"{trash}/{entry.id}", f"{number}.*")]
        is_own_place = within_any(move.place, traces.folders) or os.path.basename(move.place) in traces.names
        if is_own_place or any(_is_copy(path, traces) for path in paths):
            own[number] = paths
    return own


def _copies_of_text(store: Store, survey: Survey, traces: Traces) -> Iterator[KeptCopy]:
    """Yield the drafts that have a forgotten line, and the other files that have a forgotten description."""
    places = survey.inputs.places
    for path in _below(f"{places.data}/drafts", "*/*"):
        if _lines([_read(path)]) & traces.lines:
            yield KeptCopy(path, "it is a draft of yours")
    texts = (text for draft in read_drafts(store).values() for text in draft.values())
    drafts = store.path("page-drafts.json")
    if _lines(text.encode(errors="replace") for text in texts) & traces.lines:
        yield KeptCopy(drafts, "it has a draft of yours, which `skilld ui` can discard")
    spellings = {
        spelling.encode(errors="replace")
        for text in traces.descriptions
        for spelling in (text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1])
    }
    tops = (places.state, places.log, places.cache, places.generated, f"{places.data}/slim")
    paths = {f"{folder}/{name}" for top in tops for folder, _, names in walk(top) for name in names}
    for path in sorted(paths - {drafts}) if spellings else ():
        content = b"" if "/backup/" in path.removeprefix(places.data) else _read(path)
        if any(spelling in content for spelling in spellings):
            yield KeptCopy(path, "it quotes an earlier description")


def _is_copy(path: str, traces: Traces) -> bool:
    """Tell whether this is a SKILL.md with the bytes or the name of a version, or a real folder with one."""
    text = b"" if os.path.islink(path) else _read(f"{path}/{SKILL_FILE}") or _read(path)
    is_named = any(f"\nname: {name}\n".encode(errors="replace") in text for name in traces.names)
    return bool(text) and (is_named or hash_file(text) in traces.skill_files)


def _holds(paths: Iterable[str], traces: Traces) -> _Holds:
    files: set[str] = set()
    for path in paths:
        if any(".git" in (*folders, *names) for _, folders, names in walk(path)) and not os.path.islink(path):
            return _Holds.MORE
        files.update(_hashes(path).values())
    if files <= traces.live_files:
        return _Holds.LIVE_FILES
    return _Holds.FORGOTTEN_FILES if files <= traces.live_files | traces.files else _Holds.MORE


def _hashes(top: str) -> dict[str, str]:
    """Return the hash of each file by its path. If some cannot be read, nothing else has the same hashes."""
    try:
        described = {name: identity.partition(" ") for name, identity in identities_at(top).items()}
    except OSError:
        return {top: top}
    return {trees.join(top, name): digest for name, (kind, _, digest) in described.items() if kind != "link"}


def _lines(files: Iterable[bytes]) -> set[bytes]:
    lines = (line.strip() for data in files if b"\0" not in data for line in data.splitlines())
    return {line for line in lines if len(line) >= _SHORTEST_TELLING_LINE}


def _below(folder: str, pattern: str) -> list[str]:
    return sorted(glob.glob(f"{glob.escape(folder)}/{pattern}"))


def _read(path: str) -> bytes:
    with suppress(OSError):
        return read_file(path, MOST_FILE_BYTES)
    return b""
