"""Stores a survey's verdict with a mark of all that it rests on. `base/verdict.py` reads that."""

import os
import time
from collections.abc import Iterable, Iterator

from skilld.base import verdict, vitals
from skilld.base.files import COARSEST_TICK_NS, walk
from skilld.base.noting import Reads, noting_reads
from skilld.base.own_folders import default_config
from skilld.base.paths import RealPathCache, path_and_parents, within_any
from skilld.base.trees import join
from skilld.daemon.periodic import schedules
from skilld.daemon.watch_list import WatchList, make_watch_list
from skilld.links.inputs import ENVIRONMENT_CHANGED
from skilld.links.liveness import patience
from skilld.links.passes import is_interrupted
from skilld.links.store import Store
from skilld.links.survey import Survey
from skilld.reports.causes import short_line
from skilld.skills import COPY_MARKER, SKILL_FILE
from skilld.status import Status, build_status
from skilld.terminal.arguments import OFFERED_NAMES


def store_verdict(store: Store) -> None:
    """Store the verdict, unless something is under way or has only just changed."""
    store = Store(store.places)  # one that has read no file yet
    disk_is_behind_ns = store.last_pass_ns() - store.last_pass_on_disk_ns()
    settled_ns = time.time_ns() - disk_is_behind_ns - COARSEST_TICK_NS
    mounts, is_full = vitals.remote_mount_points(), vitals.is_disk_full(store.places.data)
    with noting_reads() as reads:
        status = build_status(store)
        survey = status.survey
        # A command that is under way can be killed, and then only its lock tells.
        if survey is None or status.daemon.hung or not survey.is_settled or is_interrupted(survey.inputs):
            return
        answers = _answers(status, survey, store, reads)
        watch_list = make_watch_list(store, survey, {k: v for k, v in schedules(survey, store).items() if v})
    reads.contents.update(_paths_read(survey, store, watch_list))
    # These are real already, which saves resolving thousands of paths.
    skill_files = [f"{folder}/{SKILL_FILE}" for folder in watch_list.skills | watch_list.categories]
    paths = _real_paths(reads, skill_files)
    if any(within_any(path, survey.mounts.points) for path in paths):
        return
    marks = [(path, paths[path], verdict.mark_of(path, paths[path])) for path in sorted(paths)]
    still_absent = {path for path in reads.absent if not os.path.lexists(path)}
    if all(_is_settled(path, paths[path], settled_ns) for path in paths.keys() - still_absent):
        is_true = reads.is_complete and is_full == vitals.is_disk_full(store.places.data)
        stored: verdict.Verdict = {
            "mounts": mounts,
            "marks": marks,
            "daemon_lock": store.daemon_lock,
            "running": status.daemon.running,
            "answers": answers if is_true else None,
        }
        verdict.write_cached(f"{store.places.cache}/{verdict.VERDICT_FILE}", stored)


def _answers(status: Status, survey: Survey, store: Store, reads: Reads) -> "verdict.Answers | None":
    """Return the answers for a process that has the recorded environment, which this one need not have."""
    inputs, record = survey.inputs, status.daemon.record
    # A connected checkout is read in many more ways, and a missing config is a problem only in some places.
    if inputs.recorded.connections or not (inputs.config.text or inputs.places.config == default_config()):
        return None
    if inputs.fallback_reasons:  # the config may lack only a variable that another process has
        return None
    # A loss that git or the time has explained may come back, until a pass has forgotten the skill.
    if store.losses.load_or_empty() or store.readings.load_or_empty().keys() - survey.readings.keys():
        return None
    status = status._replace(
        problems=tuple(each for each in status.problems if each.code != ENVIRONMENT_CHANGED)
    )
    line, names = short_line(status), {kind: sorted(each(survey)) for kind, each in OFFERED_NAMES.items()}
    here = {name: os.environ.get(name, "") for name in sorted(reads.variables)}
    return {
        "process": verdict.process_facts(store.places.config, inputs.places.data),
        "variables": {**here, **inputs.environment.variables, **inputs.config.variables},
        "daemon": (record.pid, patience(record)) if status.daemon.running else None,
        "line": line,
        "exit_code": status.exit_code,
        "names": names,
    }


def _paths_read(survey: Survey, store: Store, watch_list: WatchList) -> Iterator[str]:
    """Yield all that the daemon watches, and what else a pass and `status` read without noting it."""
    places = survey.inputs.places
    yield from (*watch_list.targets, *watch_list.categories, *watch_list.last_entries, *watch_list.copied)
    yield from (store.places.state, places.data, places.history, places.pending)
    yield from (folder for folder, _, _ in walk(places.generated))
    for real, names in survey.foreign.items():
        yield from (f"{real}/{name}{rest}" for name in names for rest in ("", f"/{SKILL_FILE}"))
    for real, listing in survey.listings.items():
        for name in listing.markers:
            source = survey.layout.links[real].get(name)
            content = survey.copies.contents.get(source.path) if source else None
            entries = (*content.folders, *content.files) if content else ("",)
            yield from (join(f"{real}/{name}", entry) for entry in (*entries, COPY_MARKER))


def _real_paths(reads: Reads, real_files: Iterable[str]) -> dict[str, bool]:
    """Return each real path to mark, and whether its content matters. That includes the way to each."""
    contents, entries, cache = set(real_files), set[str](), RealPathCache()
    for noted, found in (reads.contents, contents), (reads.entries, entries):
        for path in (each for each in noted if each and "\0" not in each):
            reads.is_complete &= path.startswith("/")  # another rests on the working folder
            real, via_links = cache.of(os.path.join(os.sep, path))
            found.add(real)
            entries.update(via_links)
    folders = {os.path.dirname(path) for path in contents} | entries
    steps = {step for folder in folders for step in path_and_parents(folder)}
    # The stamp of a folder changes with each of its entries.
    unseen = (step for step in steps if os.path.dirname(step) not in contents)
    return dict.fromkeys(unseen, False) | dict.fromkeys(contents, True)


def _is_settled(path: str, with_content: bool, settled_ns: int) -> bool:
    """Tell whether the path was as it is now a whole tick of the clock before the survey began.

    An entry that comes, goes or is replaced changes both its own time and its folder's.
    """
    try:
        if os.lstat(path).st_ctime_ns < settled_ns:
            return True
    except OSError:
        return _is_settled(os.path.dirname(path), True, settled_ns)
    return not with_content and _is_settled(os.path.dirname(path), True, settled_ns)
