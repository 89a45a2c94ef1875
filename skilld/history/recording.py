"""Opens the history under its lock, records the roots in it, and reports what goes wrong with it."""

import os
import re
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress

from skilld.base import locks
from skilld.base.files import write_file
from skilld.base.paths import path_and_parents, tilde, within_any
from skilld.base.problems import Problem, Remedy, RemedyStep, Severity, SkilldError, reason, warning
from skilld.base.requests import Disable, Dismiss, Restore, ShowHistory, exactly
from skilld.base.text import join_words, some_of
from skilld.checks.capabilities.model import GRAVE_FACTS
from skilld.config.events import Event
from skilld.history.database import DamagedHistoryError, History, open_database, unavailable
from skilld.history.health import (
    GAINS,
    HISTORY,
    GainsByPath,
    HistoryNotes,
    history_problems,
    is_empty,
    loss_marker,
    notes_file,
    read_notes,
    still_recorded,
)
from skilld.history.model import SETTLE, UPGRADE, SkillVersion, UnagreedGain
from skilld.history.recorder import Recorder, RecordingOptions, seconds_until_settled
from skilld.history.versions import has_later_edits
from skilld.links.inputs import Accept, load_inputs
from skilld.links.store import Store
from skilld.links.survey import Library
from skilld.links.surveying import read_library
from skilld.skills import SKILL_FILE
from skilld.skills.dismissals import CAPABILITY_GAINED
from skilld.skills.readings import Reader

_LOCK_TIMEOUT = 60.0
_MAINTENANCE_PERIOD = 86400.0  # seconds, for a machine on which no daemon asks for it
_LIBRARY_LIFE_NS = 60 * 10**9
_EVERYTHING = RecordingOptions()


class HistorySetAsideError(SkilldError):
    """The history was damaged, and a new one has taken its place."""


@contextmanager
def open_history(store: Store, library: Library) -> Iterator[History]:
    """Yield the history, with its lock held. If it turns out to be damaged, set it aside and raise.

    The lock is not the one that a pass takes, so no link waits for the history.
    """
    with locks.hold(store.history_lock, _LOCK_TIMEOUT), _open_locked(store, library, create=False) as history:
        yield history


@contextmanager
def _open_locked(store: Store, library: Library, create: bool) -> Iterator[History]:
    path = library.inputs.places.history
    try:
        with open_database(path, create) as history:
            if read_notes(store).is_ahead_of(path, history.next_id() - 1):
                _mark_as_lost(store, path)
            yield history
    except DamagedHistoryError as damage:
        from skilld.history.upkeep import set_aside

        aside = set_aside(path)
        _save_notes(store, read_notes(store)._replace(last_id=0))  # one warning is enough
        message = f"The history was damaged ({damage}), and is set aside as {tilde(aside)}."
        remedy = "Every version that could still be read is in a new one. Run the command again."
        raise HistorySetAsideError("history-damaged", aside, message, remedy) from damage


def _mark_as_lost(store: Store, path: str) -> None:
    try:
        write_file(loss_marker(path), b"")
    except OSError as failure:
        raise unavailable(path, reason(failure)) from failure
    _save_notes(store, read_notes(store)._replace(last_id=0))


def _save_notes(store: Store, notes: HistoryNotes) -> None:
    with suppress(SkilldError):  # the pass reports a state folder that cannot be written
        notes_file(store).save(notes)


class LockedHistory:
    """Records the roots, for a caller that keeps everyone else from recording meanwhile."""

    def __init__(self, store: Store, lock_failure: SkilldError | None) -> None:
        self._store = store
        self._lock_failure = lock_failure

    def record(
        self,
        library: Library,
        options: RecordingOptions = _EVERYTHING,
        maintain: bool = False,
        has_pass_lock: bool = False,
    ) -> tuple[Problem, ...]:
        """Record what has changed in the roots, and return the problems that this shows. It raises for none.

        With `maintain`, the file is checked and thinned out even if nothing has changed.
        """
        failures: list[Problem] = []
        try:
            gained = self._record(library, options, maintain)
        except SkilldError as failure:
            failures.append(failure.problem._replace(severity=Severity.WARNING))
            gained = self._open_gain_warnings(library)
        by_owner = {HISTORY: history_problems(self._store, library, failures), GAINS: gained}
        with suppress(SkilldError):  # on a full disk, `status` finds the cause by itself
            for owner, problems in by_owner.items():
                if {each._replace(drift=False) for each in problems} != set(self._store.problems.of(owner)):
                    with nullcontext() if has_pass_lock else self._store.lock():
                        self._store.problems.report(owner, library.with_dismissals(problems))
        return library.with_dismissals((*by_owner[HISTORY], *gained))

    def _record(self, library: Library, options: RecordingOptions, maintain: bool) -> Sequence[Problem]:
        """Record the roots, and return the warnings about gains."""
        if not _has_work(library):
            return ()
        if self._lock_failure:
            raise self._lock_failure
        try:
            return _record_once(self._store, library, options, maintain)
        except HistorySetAsideError:
            return _record_once(self._store, library, options._replace(only=None, cause=None), maintain)

    def _open_gain_warnings(self, library: Library) -> Sequence[Problem]:
        with suppress(SkilldError):
            return still_recorded(library, self._store.problems.of(GAINS))
        return ()


def _has_work(library: Library) -> bool:
    is_started = os.path.lexists(library.inputs.places.history)
    return library.inputs.config.history.enabled and bool(is_started or library.recorded_sources)


def _record_once(
    store: Store, library: Library, options: RecordingOptions, maintain: bool
) -> Sequence[Problem]:
    path, clock = library.inputs.places.history, store.read_clock()
    with _open_locked(store, library, create=True) as history:
        notes = read_notes(store)
        maintain = maintain or abs(clock.now - notes.checked) > _MAINTENANCE_PERIOD
        if maintain:
            from skilld.history.upkeep import check_and_repair

            if check_and_repair(history):
                store.log.append([Event("state.rebuilt", {"path": path}, "warning")])
        recorder = Recorder(history, library, options)
        settings, has_changed = library.inputs.config.history, recorder.run()
        if maintain or (has_changed and (options.thins or history.size() > settings.max_size)):
            from skilld.history.upkeep import thin_out  # a recording that finds no change saves this import

            lost = {loss.path for loss in library.open_losses}
            thin_out(history, settings, clock, lost)
        waiting = _bring_back_gains(history, library, notes.gains)
        gaining = history.latest_with_gains()
        gains = {**waiting, **{each.path: each.gains for each in gaining}}
        checked = clock.now if maintain else notes.checked
        sources = {source.path for source in library.recorded_sources}
        linked = {
            path: reals
            for path, reals in {**notes.linked, **recorder.linked}.items()
            if reals and path in sources
        }
        _save_notes(store, HistoryNotes(path, history.next_id() - 1, checked, gains, linked))
        warnings = list(gain_warnings(history, [history.versions_of(each.skill) for each in gaining]))
    if waiting:
        warnings += (each for each in store.problems.of(GAINS) if within_any(each.subject, waiting))
    return still_recorded(library, warnings)


def _bring_back_gains(history: History, library: Library, noted: GainsByPath) -> GainsByPath:
    """Give each skill back the gains of its lost versions. Return those of skills without a version."""
    latest = {version.path: version for version in history.latest()} if noted else {}
    for path in noted.keys() & latest.keys():
        known = {gain.identity for gain in latest[path].gains}
        if not latest[path].gone and (
            missing := [each for each in noted[path] if each.identity not in known]
        ):
            from skilld.history.gains import take_over_gains  # its patterns are slow to compile

            take_over_gains(history, latest[path], missing)
            history.commit()
    return {
        path: noted[path]
        for path in noted.keys() - latest.keys()
        if path in library.readings or within_any(path, library.holds.paths)
    }


@contextmanager
def lock_history(store: Store, is_needed: bool) -> Iterator[LockedHistory]:
    """Take the history's lock, if it is needed. If that fails, each recording reports it as a problem.

    A caller may take the lock of a pass while it has this one, but never the other way round.
    """
    with ExitStack() as stack:
        failure = None
        try:
            if is_needed:
                stack.enter_context(locks.hold(store.history_lock, _LOCK_TIMEOUT))
        except SkilldError as caught:
            failure = caught
        yield LockedHistory(store, failure)


def record_history(store: Store, library: Library) -> tuple[Problem, ...]:
    """Record what has changed in the roots, and return the problems that this shows."""
    with lock_history(store, _has_work(library)) as history:
        return history.record(library)


class DaemonRecorder:
    """Records for the daemon. It keeps the library while edits leave each skill described as it was."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._library: Library | None = None
        self._notes: HistoryNotes | None = None  # as its last recording left them

    def record(self, changed: Collection[str] | None = None, maintain: bool = False) -> bool:
        """Record the skills in which these real paths lie, or all skills, after a moment for them to settle.

        Return whether the daemon must look again: the history has a problem, is new or has other links.
        """
        store, may_wait = self._store, True
        while True:
            with lock_history(store, load_inputs(store, Accept.LAST_GOOD).config.history.enabled) as history:
                # A command that had the lock may have changed the roots and the lock file.
                library = self._library = self._current_library(changed)
                linked, was_empty = read_notes(store).linked, is_empty(library.inputs.places.history)
                only = None if changed is None or was_empty else _sources_with(changed, library, linked)
                options = RecordingOptions(only, settle=SETTLE, thins=only is None)
                if not (wait := may_wait and seconds_until_settled(library, options)):
                    problems = history.record(library, options, maintain)
                    has_fault = any(problem.code != CAPABILITY_GAINED for problem in problems)
                    if has_fault and only is not None:  # it may have lost the last versions of other skills
                        history.record(self._current_library(None), RecordingOptions(settle=SETTLE))
                    self._notes = read_notes(store)
                    return has_fault or was_empty or self._notes.linked != linked
            time.sleep(wait + 0.01)
            may_wait = False

    def _current_library(self, changed: Collection[str] | None) -> Library:
        store, last = self._store, self._library
        inputs, notes = load_inputs(store, Accept.LAST_GOOD), read_notes(store)
        if (
            changed
            and last
            and 0 < time.time_ns() - last.began_ns < _LIBRARY_LIFE_NS
            and (inputs.config, inputs.policy, notes) == (last.inputs.config, last.inputs.policy, self._notes)
            and store.installed.load_or_empty() == last.origins.installed
            and not is_empty(inputs.places.history)
            and all(_is_described(path, last) for path in _sources_with(changed, last, notes.linked))
        ):
            return last
        return read_library(inputs, store)


def _is_described(path: str, library: Library) -> bool:
    """Tell whether the skill still has the name and the description that the library knows."""
    with suppress(OSError, KeyError):
        old = library.readings[path]
        new = Reader(library.readings, 0).read(path, os.stat(f"{path}/{SKILL_FILE}"), old.root)
        return new is not None and (new.name, new.description) == (old.name, old.description)
    return False


def _sources_with(paths: Collection[str], library: Library, linked: Mapping[str, Sequence[str]]) -> set[str]:
    """Return the path of each source that holds one of these real paths, itself or behind a link."""
    touched = {step for path in paths for step in path_and_parents(path)}
    holders = {source.path for source in library.recorded_sources if source.real in touched}
    return holders | {path for path, reals in linked.items() if not touched.isdisjoint(reals)}


def gain_warnings(history: History, skills: Sequence[Sequence[SkillVersion]]) -> Iterator[Problem]:
    """Yield a warning for each change that gained something which the skill's last version still has."""
    names = Counter(versions[-1].name.casefold() for versions in skills)
    for versions in skills:
        last = versions[-1]
        name = last.name if names[last.name.casefold()] == 1 else f"{last.root}/{last.name}"
        by_mark: dict[str, list[UnagreedGain]] = {}
        for gain in versions[-1].gains:
            by_mark.setdefault(gain.mark, []).append(gain)
        for mark, gains in by_mark.items():
            subject = f"{last.path}/{SKILL_FILE}#{mark}"
            yield warning(
                CAPABILITY_GAINED,
                subject,
                _message(versions, gains),
                _remedy(history, name, versions, gains[0]),
                drift=True,
            )


def _message(versions: Sequence[SkillVersion], gains: Sequence[UnagreedGain]) -> str:
    """Say what was gained and where. The skill's own words stay out, as they may hold a secret."""
    last, first = versions[-1], gains[0]
    facts = []
    for kind in dict.fromkeys(gain.kind for gain in gains):
        places = [f"{gain.path}:{gain.line}" for gain in gains if gain.kind is kind]
        facts.append(f"{GRAVE_FACTS[kind]} ({kind}, at {some_of(list(dict.fromkeys(places)))})")
    cause = next((each.cause for each in versions if each.id == first.version), None)
    # A command of skilld's stays whole. git's reflog goes on with arguments, which may hold an address.
    of_git = re.match(r"git [\w-]+", cause or "")
    by_cause = f" by {of_git[0] if of_git else cause}" if cause else ""
    change = f"came{by_cause}, and" if first.earlier is None else f"was changed{by_cause}, and now"
    return f"{last.root}/{last.name} {change} {join_words(facts)}."


def _remedy(history: History, name: str, versions: Sequence[SkillVersion], gain: UnagreedGain) -> Remedy:
    """Name the commands, with a version's number only if the history still has that version."""
    ids = {version.id for version in versions}
    names = exactly(name)
    show = ShowHistory(names, diff=gain.version if gain.version in ids else None)
    look, dismiss = RemedyStep("See", show, button="See the change"), Dismiss(CAPABILITY_GAINED, names)
    is_upgraded = any(each.cause == UPGRADE and each.id >= gain.version for each in versions)
    if gain.earlier in ids and not is_upgraded:
        has_more = has_later_edits(history, versions, gain.version)
        back = "Take it back, with the later edits" if has_more else "Take it back"
        return Remedy(look, back, Restore(names, gain.earlier), "Accept it", dismiss)
    disable = Disable(exactly(versions[-1].name), versions[-1].root if is_upgraded else None)
    return Remedy(look, "Switch it off if you like", disable, "Then close this warning", dismiss)
