"""`skilld history`."""

import argparse
import os
import sys
from collections.abc import Iterator, Sequence

from skilld.base.clock import iso
from skilld.base.lines import Piece, Style
from skilld.base.paths import tilde
from skilld.base.problems import InputError, Remedy
from skilld.base.requests import Command, Restore, exactly
from skilld.base.text import join_words, plural
from skilld.config.event_reading import local_time
from skilld.daemon.serving import SERVE, echo_events, serve
from skilld.history.recording import DaemonRecorder, open_history
from skilld.library.versions import VersionReport, read_diff, read_history, select_recorded
from skilld.links.inputs import Accept
from skilld.links.survey import Survey
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, add_selectors, open_store, survey_now, version_id
from skilld.terminal.asking import confirm
from skilld.terminal.proposals import add_yes_and_json, print_diff, stdout_unless_json

_MOST_SHOWN = 40
_MOST_NAMED = 3
_NEWEST = object()


def _configure_history(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="*")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--diff",
        metavar="VERSION",
        nargs="?",
        type=version_id,
        const=_NEWEST,
        help="show what this version changed (default: the newest)",
    )
    mode.add_argument(
        "--forget", action="store_true", help="erase every version of the skill, as after a secret got in"
    )
    parser.add_argument("--for-daemon", help=argparse.SUPPRESS)
    add_yes_and_json(parser)


def _run_history(arguments: argparse.Namespace) -> int:
    if arguments.for_daemon:
        store = open_store(arguments)
        echo_events(store)
        if arguments.for_daemon == SERVE:
            serve(DaemonRecorder(store).record)
        else:
            DaemonRecorder(store).record(maintain=arguments.for_daemon == "timer")
        return 0
    survey = survey_now(arguments, Accept.LAST_GOOD)
    with open_history(open_store(arguments), survey) as history:
        selection = select_recorded(history, survey, arguments.name)
    names = [each.label for each in selection.skills]
    if arguments.forget:
        _forget(arguments, survey, names)
    elif arguments.diff is not None:
        _show_diff(arguments, survey, names)
    else:
        _list(arguments, survey, names)
    output.problems([failure.problem for _, failure in selection.failures], sys.stderr)
    return int(bool(selection.failures))


def _list(arguments: argparse.Namespace, survey: Survey, names: list[str]) -> None:
    most = None if arguments.json or arguments.verbose else _MOST_SHOWN
    report = read_history(open_store(arguments), survey, names, most)
    if arguments.json:
        output.json({"versions": [_as_json(each) for each in report.versions]})
        return
    if not report.versions:
        is_on = survey.inputs.config.history.enabled
        output.line(
            "Nothing is recorded yet. The daemon and `skilld sync` do that."
            if is_on
            else "The history is off."
        )
        return
    # A skill's root is named only where it tells rows apart.
    with_root = len({each.version.root for each in report.versions}) > 1
    rows = [row for each in report.versions for row in _rows(each, with_root)]
    rows.sort(key=lambda row: -row[0])
    output.table(("VERSION", "WHEN", "SKILL", "CAUSE", "WHAT CHANGED"), [cells for _, cells in rows])
    if hidden := report.total - len(report.versions):
        output.line(f"... and {hidden:,} older. To see them all, add -v.")
    if len(names) == 1:
        _print_not_kept(report.versions[0])
        output.line()
        output.line(f"See one:  {Command('history', exactly(*names), options=(('--diff', 'VERSION'),))}")
        output.line(f"Bring one back:  {Restore(exactly(*names, 'VERSION'))}")


def _rows(report: VersionReport, with_root: bool) -> Iterator[tuple[float, Sequence[Piece]]]:
    """Yield the row of a version, and one for its end if the skill was then gone, each with its time."""
    version = report.version
    label = f"{version.root}/{version.name}" if with_root else version.name
    if version.gone and version.ended:
        yield version.ended, ("", local_time(iso(version.ended)), label, "", ("gone", Style.WARN))
    cause = version.cause or ""
    cause = cause if len(cause) <= 32 else f"{cause[:29]}..."
    yield version.at, (str(version.id), local_time(iso(version.at)), label, cause, _summary(report))


def _summary(report: VersionReport) -> str:
    """Say in a few words how a version differs from the one before it."""
    version, previous = report.version, report.previous
    parts = [] if report.whole else ["half saved or half deleted"]
    if previous is None:
        return "; ".join([*parts, f"first recorded, {plural(len(report.changes.added), 'file')}"])
    if previous.name != version.name:
        parts.append(f"renamed from {previous.name}")
    if previous.path != version.path:
        parts.append(f"moved from {tilde(previous.path)}")
    elif previous.gone:
        parts.append("back again")
    for verb, names in report.changes._asdict().items():
        if names:
            named = ", ".join(names) if len(names) <= _MOST_NAMED else plural(len(names), "file")
            parts.append(f"{verb} {named}")
    return "; ".join(parts) or "the same files"


def _print_not_kept(report: VersionReport) -> None:
    for name, cause in report.not_kept.items():
        output.line(("not kept", Style.WARN), f" {name}: {cause}")


def _as_json(report: VersionReport) -> dict[str, object]:
    version = report.version
    return {
        "id": str(version.id),
        "name": version.name,
        "root": version.root,
        "path": version.path,
        "at": iso(version.at),
        "cause": version.cause,
        "gone_at": iso(version.ended) if version.gone and version.ended else None,
        "whole": report.whole,
        **report.changes._asdict(),
        "not_kept": [{"path": name, "reason": cause} for name, cause in report.not_kept.items()],
    }


def _show_diff(arguments: argparse.Namespace, survey: Survey, names: list[str]) -> None:
    wanted = None if arguments.diff is _NEWEST else arguments.diff
    report, diff = read_diff(open_store(arguments), survey, names, wanted)
    version = report.version
    if arguments.json:
        output.json({"versions": [_as_json(report)], "diff": diff})
        return
    with output.paged():
        title = f"Version {version.id} of {version.root}/{version.name}, {local_time(iso(version.at))}"
        output.line(
            (title, Style.BOLD), f" ({version.cause})" if version.cause else "", f": {_summary(report)}"
        )
        _print_not_kept(report)
        print_diff(diff)


def _forget(arguments: argparse.Namespace, survey: Survey, names: list[str]) -> None:
    if not names:
        remedy = Remedy("Name it", Command("history NAME --forget"))
        raise InputError(
            "usage", "history", "--forget erases the versions of the skills that you name.", remedy
        )
    from skilld.cli.forgetting import forget, plan_forget  # the daemon's recorder saves these imports
    from skilld.operations.operation import preview_of_steps

    store = open_store(arguments)
    plan = plan_forget(store, survey, names)
    preview = preview_of_steps(
        [
            *({"action": "erase", "path": each.path, "version": each.id} for each in plan.versions),
            *({"action": "erase", "path": each.path} for each in plan.erased),
        ]
    )
    with stdout_unless_json(arguments):
        labels = join_words(sorted({f"{version.root}/{version.name}" for version in plan.versions}))
        output.line(f"Erase {plural(len(plan.versions), 'version')} of {labels}. This cannot be undone.")
        for copy in plan.erased:
            output.line(f"  Erase {tilde(copy.path)} too, which is {copy.remark}.")
        for path in plan.present:
            output.line(f"  {tilde(path)} is then recorded as it is now, so take any secret out of it first.")
        confirm(arguments, lambda: preview)
        sharing, staying = forget(store, survey_now(arguments, Accept.LAST_GOOD), plan)
        output.line("Erased, except for the following." if sharing or staying else "Erased.")
        if sharing:
            output.line(f"Files that are also in versions of {join_words(sharing)} stay with those.")
        for copy in staying:
            output.line(f"{tilde(copy.path)} may still hold a copy. It stays, as {copy.remark}.")
        if staying:
            output.line("Look at each, and remove it yourself.")
    if arguments.json:
        erased = [each.path for each in plan.erased if not os.path.lexists(each.path)]
        copies = [each.path for each in staying]
        content = {
            "forgotten": len(plan.versions),
            "shared_with": sharing,
            "erased": erased,
            "copies": copies,
        }
        output.json({**content, "plan": preview._asdict()})


HISTORY_COMMAND = Subcommand(
    description="""List the recorded versions of a skill, or of all skills, newest first.
It follows a skill that was moved or renamed, and knows those that are gone. `restore` brings one back.""",
    example="""skilld history notes
skilld history notes --diff 12""",
    configure=_configure_history,
    run=_run_history,
)
