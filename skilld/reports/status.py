"""`skilld status`: says whether all is well. With -v it also prints the checks, roots and targets."""

import argparse
import time
from collections.abc import Iterator
from contextlib import suppress

from skilld.agents import title
from skilld.base.clock import ago, iso, span
from skilld.base.lines import Piece, Style
from skilld.base.paths import tilde, within_any
from skilld.base.problems import any_error, problems_json, undismissed
from skilld.base.requests import Adopt, Command, ControlService, Resolve, RunCheck
from skilld.base.text import join_words, plural, quote, some_of
from skilld.checks.discovery.targets import NAME as DISCOVERY
from skilld.config.check_results import CheckStatus, overall
from skilld.config.event_reading import LogReader, Query, dated
from skilld.config.events import Record
from skilld.links.placement import Where
from skilld.links.store import Store
from skilld.links.survey import Survey
from skilld.reports.causes import faults_of, one_for_each_cause, short_line
from skilld.skills import State
from skilld.status import (
    CheckState,
    RootStatus,
    Status,
    TargetStatus,
    build_status,
    root_statuses,
    target_statuses,
)
from skilld.terminal import output, terms
from skilld.terminal.arguments import Subcommand, add_json, open_store, see_all
from skilld.terminal.skills import found_json, plugin_json, print_found, print_plugins
from skilld.workspace.describe import connection_rows, connections_json

_MOST_SHOWN = 5
_MOST_REMARKS = 4
_START = ControlService("install")


def _configure_status(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--short", action="store_true", help="print nothing when all is well, else one line")
    parser.add_argument("--report", action="store_true", help="print what a bug report needs, masked")
    parser.add_argument("-v", "--verbose", action="store_true", help="also show the checks and every folder")
    parser.add_argument("--for-daemon", action="store_true", help=argparse.SUPPRESS)
    add_json(parser)


def _run_status(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    if arguments.for_daemon:
        from skilld.reports.verdict import store_verdict  # it imports parts of the daemon

        store_verdict(store)
        return 0
    status = build_status(store)
    if arguments.report:
        from skilld.reports.bug_report import print_report  # the leak rules are slow to import

        print_report(status, store, arguments.json)
        return 0
    if arguments.json:
        output.json(_as_json(status, _recent_drift(store)[-_MOST_SHOWN:]))
    elif arguments.short:
        if line := short_line(status):
            output.line(line)
    elif arguments.verbose:
        _print_in_full(status, _recent_drift(store))
    else:
        _print_briefly(status, see_all(arguments))
    return status.exit_code


def _recent_drift(store: Store) -> list[Record]:
    """Return the week's last drift events. One more than is shown tells that there are earlier ones."""
    with suppress(OSError), LogReader(store.places.events) as log:
        return log.history(
            Query(since=time.time() - 7 * 86400, drift=True), _MOST_SHOWN + 1, within_bytes=1 << 20
        )
    return []  # the log cannot be read, which a pass reports


def _as_json(status: Status, drift: list[Record]) -> dict[str, object]:
    record, survey = status.daemon.record, status.survey
    return {
        "daemon": {
            "running": status.daemon.running,
            "pid": record.pid or None,
            "last_pass": iso(status.last_pass) if status.last_pass else None,
            "version": record.release or None,
            "hung": status.daemon.hung is not None,
            "watch": record.watch or None,
            "polled": record.polled,
        },
        "pending": status.pending,
        "problems": problems_json(status.problems),
        "checks": {name: _check_json(state) for name, state in status.checks.items()},
        "agents": list(survey.inputs.agents) if survey else None,
        "roots": [_root_json(each) for each in root_statuses(survey)] if survey else None,
        "targets": [_target_json(each) for each in target_statuses(survey)] if survey else None,
        "found": found_json(survey.found) if survey else None,
        "plugins": [plugin_json(survey, each) for each in survey.plugins.installed] if survey else None,
        "sets": _sets_in_use(survey) if survey else None,
        "host": survey.inputs.config.host or None if survey else None,
        "suggesting": survey.inputs.machine.suggesting if survey else None,
        "workspaces": connections_json(survey) if survey else None,
        "drift": drift,
    }


def _check_json(state: CheckState) -> dict[str, object]:
    results = state.results
    return {
        "status": overall(result.status for result in results),
        "out_of_date": any(result.out_of_date for result in results),
        "at": iso(max(result.at for result in results)) if results else None,
        "agents": [
            {
                "agent": result.agent,
                "target": result.target or None,
                "status": result.status,
                "at": iso(result.at),
                "summary": result.summary,
                "out_of_date": result.out_of_date,
            }
            for result in results
            if result.agent
        ],
    }


def _check_rows(name: str, state: CheckState) -> list[tuple[Piece, Piece]]:
    rows: list[tuple[Piece, Piece]] = []
    for result in state.results:
        text = result.describe()
        rows.append(
            ("" if rows else name, (text, Style.BAD) if result.status is CheckStatus.FAILED else text)
        )
    return rows or [(name, state.without_result or "unknown")]


def _root_json(status: RootStatus) -> dict[str, object]:
    counts = {
        state.value: status.counts[state] if status.available else None
        for state in State
        if state is not State.PLUGIN
    }
    return {**status.root._asdict(), "available": status.available, "behind": status.behind(), **counts}


def _target_json(status: TargetStatus) -> dict[str, object]:
    counts = {key: value for key, value in status._asdict().items() if key != "folder"}
    folder = status.folder
    return {"path": folder.path, "mode": folder.mode, "agents": sorted(folder.readers), **counts}


def _print_headline(status: Status, if_well: str = "") -> None:
    if faults := faults_of(status):
        is_error = any_error(status.problems) or not status.daemon.running
        output.line((f"Needs attention: {faults}.", Style.BAD if is_error else Style.WARN))
    else:
        output.line(("All is well.", Style.GOOD), " ", if_well)


def _print_briefly(status: Status, see_all: str | None) -> None:
    """Print the verdict, the problems with the gravest first, and a few remarks."""
    reach = _reach(status.survey) if status.survey else ""
    _print_headline(status, reach)
    if not status.daemon.running:
        output.line(f"The daemon is not running, so nothing keeps the links right. Start it:  {_START}")
    output.problems(one_for_each_cause(status.problems, status.survey), see_all=see_all)
    if status.pending:
        output.line(f"To see what is pending:  {Command('sync -n')}")
    started = status.daemon.record.started
    if reach and faults_of(status) and not (any_error(status.problems) or status.pending):
        output.line(reach)
    facts = [
        f"Daemon running for {span(time.time() - started)}." if status.daemon.running and started else "",
        _confirmation(status),
    ]
    old_failures = () if any_error(status.problems) else _old_failures(status)
    remarks = [*old_failures, *_remarks(status), *_dismissed(status)]
    if len(remarks) > _MOST_REMARKS:
        remarks[_MOST_REMARKS - 1 :] = ["For more, add -v."]
    output.lines(filter(None, [" ".join(filter(None, facts)), *remarks]))


def _reach(survey: Survey) -> str:
    """Say how many skills the agents get, and which agents those are."""
    places = [survey.placements.of(source) for source in survey.sources.effective]
    places = [each for each in places if each.where is not Where.NOWHERE]
    agents = [name for name in survey.inputs.agents if any(each.allows(name) for each in places)]
    if not agents:
        return "No agent gets a skill from your library yet."
    reach = "reaches" if len(places) == 1 else "reach"
    on_demand = sum(each.where is Where.ON_DEMAND for each in places)
    how = f", {on_demand:,} of them on demand" if on_demand else ""
    return f"{plural(len(places), 'skill')} {reach} {some_of(list(map(title, agents)), 5)}{how}."


def _confirmation(status: Status) -> str:
    """Say which agents have answered that they load their skills as those are now."""
    results = status.checks[DISCOVERY].results
    good = [each for each in results if each.status is CheckStatus.OK and not each.out_of_date]
    doubtful = {each.agent for each in results if each not in good}
    if not (agents := sorted({each.agent for each in good} - doubtful)):
        return ""
    is_all = status.survey and 1 < len(agents) == len(status.survey.inputs.agents)
    who = "The agents" if is_all else join_words(map(title, agents))
    return f"{who} confirmed the skills {ago(min(each.at for each in good))}."


def _old_failures(status: Status) -> Iterator[str]:
    for name, state in status.checks.items():
        if old := {each.agent: None for each in state.results if each.status is CheckStatus.UNKNOWN}:
            who = f" for {join_words(map(title, old))}" if all(old) else ""
            yield f"The last {name} check failed{who}, and is out of date. Run it again:  {RunCheck(name)}"


def _remarks(status: Status) -> Iterator[str]:
    """Yield what is no problem, but what the user may want to act on."""
    if survey := status.survey:
        copies = survey.leftover_copies()
        if names := sorted({each.name for each in survey.adoptable() if each not in copies}):
            yield f"Not in your library: {some_of(names)}. To take such skills in:  {Adopt(all=True)}"
        if names := sorted({each.name for each in copies}):
            yield f"An agent has its own copy of {some_of(names)}. To keep only one:  {Resolve(all=True)}"
        for root in root_statuses(survey):
            if behind := _behind(root):
                yield f"{tilde(root.root.path)} is {behind}"


def _dismissed(status: Status) -> Iterator[str]:
    if count := sum(problem.cases for problem in status.problems if problem.dismissed):
        yield f"Not shown: {plural(count, 'dismissed problem')}. See:  {Command('dismiss --list')}"


def _print_in_full(status: Status, drift: list[Record]) -> None:
    _print_headline(status)
    output.lines(_old_failures(status))
    output.line()
    rows: list[tuple[Piece, Piece]] = [("daemon", _daemon(status))]
    rows += (("watch", (note, Style.WARN)) for note in status.daemon.record.polled)
    rows.append(
        ("last pass", f"{ago(status.last_pass) if status.last_pass else 'never'} (a pass is {terms.PASS})")
    )
    rows += (row for name, state in status.checks.items() for row in _check_rows(name, state))
    rows += _machine_rows(status.survey) if status.survey else ()
    output.columns(rows)
    if status.survey:
        _print_folders(status.survey)
        print_plugins(status.survey)
        print_found(status.survey)
    if drift:
        output.heading("Recent drift", terms.DRIFT)
        if len(drift) > _MOST_SHOWN:
            output.line(f"  ... and earlier ones. See them all:  {Command('log --drift --since 7d')}")
        still_open = {problem.key for problem in undismissed(status.problems)}
        for record in drift[-_MOST_SHOWN:]:
            key = str(record.get("code")), str(record.get("subject"))
            is_settled = record.get("event") == "problem.opened" and key not in still_open
            output.line("  ", dated(record), (" (settled since)" if is_settled else "", Style.GOOD))
    if undismissed(status.problems):
        output.heading("Problems")
        output.problems(status.problems)
    for line in _dismissed(status):
        output.line()
        output.line(line)


def _sets_in_use(survey: Survey) -> list[str]:
    return [name for name in sorted(survey.inputs.policy.sets) if survey.inputs.machine.uses_set(name)]


def _machine_rows(survey: Survey) -> list[tuple[Piece, Piece]]:
    """Return the rows for this machine's name, its sets and its prompt hooks, if it uses those."""
    inputs = survey.inputs
    rows: list[tuple[Piece, Piece]] = [("host", inputs.config.host)] if inputs.config.host else []
    if inputs.policy.sets:
        in_use = _sets_in_use(survey)
        off = [name for name in sorted(inputs.policy.sets) if name not in in_use]
        rows.append(
            ("sets", f"in use: {', '.join(in_use) or 'none'}" + (f"; {len(off):,} off" if off else ""))
        )
        rows += (
            ("", f"in {tilde(path)}: {', '.join(sets)}") for path, sets in inputs.machine.project_sets.items()
        )
    if inputs.machine.suggesting:
        rows.append(("suggest", f"on in {join_words(map(title, inputs.machine.suggesting))}"))
    if on_demand := survey.placements.on_demand(survey.sources.effective):
        rows.append(("on demand", plural(len(on_demand), "skill")))
    return rows


def _daemon(status: Status) -> Piece:
    record = status.daemon.record
    if not status.daemon.running:
        return f"not running. Start it:  {_START}", Style.BAD
    if status.daemon.hung:
        return f"hung, pid {record.pid}", Style.BAD
    if not record.started:
        return f"running, pid {record.pid}"
    how = "polling" if record.watch == "poll" else "watching"
    return (
        f"running, pid {record.pid}, version {record.release}, up {span(time.time() - record.started)}, {how}"
    )


def _print_folders(survey: Survey) -> None:
    roots = [(each.root.name, tilde(each.root.path), _root_counts(each)) for each in root_statuses(survey)]
    output.section("Roots", roots, terms.ROOTS)
    targets = [
        (tilde(each.folder.path), ", ".join(sorted(each.folder.readers)), _target_counts(survey, each))
        for each in target_statuses(survey)
    ]
    output.section("Targets", targets, terms.TARGETS)
    output.section("Workspaces", connection_rows(survey), terms.WORKSPACES)


def _root_counts(status: RootStatus) -> Piece:
    if not status.available:
        return "unavailable", Style.BAD
    counts = (
        ", ".join(f"{status.counts[state]:,} {state}" for state in State if status.counts[state]) or "empty"
    )
    return (f"{counts}; {behind}", Style.WARN) if (behind := _behind(status)) else counts


def _behind(status: RootStatus) -> str:
    pull = f"git -C {quote(tilde(status.root.path))} pull"
    count = status.behind()
    return f"{plural(count, 'commit')} behind what git last fetched:  {pull}" if count else ""


def _target_counts(survey: Survey, status: TargetStatus) -> Piece:
    if within_any(status.folder.real, survey.contribution.absent):
        return "its project is not on this machine"
    text = f"{status.linked:,} of {status.wanted:,} {'copied' if status.folder.copies else 'linked'}"
    text += f", {status.resident:,} of its own" if status.resident else ""
    text += f", {status.pending:,} pending" if status.pending else ""
    return text if status.linked == status.wanted and not status.pending else (text, Style.WARN)


STATUS_COMMAND = Subcommand(
    description="""Show whether everything is right. It reads the disk and writes nothing.
It exits 0 when all is well, 1 on an error, 2 on a bad config, and 3 when the daemon is not running.""",
    example="""skilld status
PS1='$(skilld status --short)'"$PS1"   # a word in the prompt when something is wrong""",
    configure=_configure_status,
    run=_run_status,
)
