"""`skilld show`."""

import argparse
from functools import partial

from skilld.base.files import read_file
from skilld.base.lines import Piece, Style
from skilld.base.paths import tilde
from skilld.base.text import decode, join_words, one_line
from skilld.checks.capabilities.model import NOT_READ, Capability, capability_lines
from skilld.checks.capabilities.reading import capabilities_of, list_files
from skilld.checks.excerpts import mask_for
from skilld.links.needs import Relations
from skilld.links.survey import Survey
from skilld.operations.selecting import Selected
from skilld.skills import SKILL_FILE, State
from skilld.skills.sources import effective_or_first
from skilld.status import link_states
from skilld.terminal import output
from skilld.terminal.arguments import (
    Subcommand,
    add_json,
    add_selectors,
    add_verbose,
    open_store,
    survey_any_config,
)
from skilld.terminal.several import report_each
from skilld.terminal.skills import entry_json, found_json, origin_json, origin_text, state_of

_MOST_BYTES = 1 << 20


def _configure_show(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="+")
    parser.add_argument("--diff", action="store_true", help="only your edits, against what was installed")
    add_verbose(parser)
    add_json(parser)


def _run_show(arguments: argparse.Namespace) -> int:
    survey = survey_any_config(arguments).with_plugins()
    return report_each(
        arguments, survey, partial(_show_edits if arguments.diff else _show, arguments, survey)
    )


def _show_edits(arguments: argparse.Namespace, survey: Survey, selected: Selected) -> dict[str, object]:
    # These are slow to import.
    from skilld.library.proposing import open_context
    from skilld.library.terminal import Onlooker
    from skilld.library.updating import edits_diff
    from skilld.terminal.proposals import print_diff

    if not (entries := survey.sources.called(selected.name)):
        raise survey.unknown_skill_error(selected.name)
    source = selected.source or effective_or_first(entries)
    with open_context(open_store(arguments), Onlooker(arguments)) as context:
        diff = edits_diff(context.fetcher, source)
    if not arguments.json:
        print_diff(diff or [f"{source.label} is as it was installed."])
    return {"name": source.name, "diff": "".join(f"{line}\n" for line in diff)}


def _show(arguments: argparse.Namespace, survey: Survey, selected: Selected) -> dict[str, object]:
    """Print one skill, or with --json return its object."""
    name = selected.name
    entries, found = survey.sources.called(name), survey.found_called(name)
    if not entries and not found:
        raise survey.unknown_skill_error(name)
    main = min(
        entries,
        key=lambda each: (each.source != selected.source, each.state is not State.EFFECTIVE),
        default=None,
    )
    skill = main.source if main else found[0]
    content = decode(read_file(f"{skill.path}/{SKILL_FILE}", _MOST_BYTES))
    links = list(link_states(survey, name))
    files, unreadable = list_files(skill.path)
    capabilities = capabilities_of(files, mask_for(survey.inputs.config))
    needs = survey.plugins.needs(main.source) if main else []
    relations = survey.needs.checked().relations(main.source) if main else Relations()
    if arguments.json:
        return {
            **(entry_json(main) if main else {**found_json(found)[0], "state": "found"}),
            **(origin_json(survey, main) if main else {"plugin": None, "origin": None, "modified": None}),
            "sources": [{**entry_json(entry), **origin_json(survey, entry)} for entry in entries],
            "found": found_json(found),
            "links": [
                {"path": path, "state": state, "mode": folder.mode, "agents": sorted(folder.readers)}
                for folder, path, state in links
            ],
            **relations.to_json(),
            "capabilities": [each.to_json() for each in capabilities],
            "needs": needs,
            "not_read": unreadable,
            "content": content,
        }
    rows: list[tuple[Piece, ...]] = [("name", skill.name, "", "")]
    rows += (("source", tilde(e.source.path), f"root {e.source.root.name}", state_of(e)) for e in entries)
    rows += (("found", tilde(each.path), "not in your library", "") for each in found)
    rows += (
        (
            link.folder.mode,
            tilde(link.path),
            link.folder.reader_titles if link.folder.readers else "",
            link.state_text,
        )
        for link in links
    )
    output.columns(rows)
    if main and (origin := origin_text(survey, main, short=False)):
        output.line("origin  ", origin)
    if main and (place := survey.placements.of(main.source).where_text):
        output.line("where   ", place)
    if main and (only := survey.placements.of(main.source).agents_text):
        output.line("filter  ", only)
    if needs:
        output.line("needs   ", join_words(needs))
    for relation, other, where in relations.rows():
        output.line(f"{relation:7} {other} ({where})")
    for flaw in main.source.warnings if main else ():
        output.line(("warning ", Style.WARN), one_line(flaw))
    _print_capabilities(capabilities, unreadable, arguments.verbose)
    output.line()
    for text in content.splitlines():
        output.line(text.expandtabs(4))
    return {}


def _print_capabilities(capabilities: list[Capability], unreadable: list[str], verbose: bool) -> None:
    output.line()
    output.line("Capabilities:" if capabilities else "Capabilities: none found. Read it all the same.")
    output.lines(capability_lines(capabilities, verbose))
    for name in unreadable:
        output.line(("  not read", Style.WARN), f" {name}: {NOT_READ}")


SHOW_COMMAND = Subcommand(
    description="Show a skill: its sources, its links, what it can do, and the text of its SKILL.md.",
    example="skilld show deploy\nskilld show pdf --diff",
    configure=_configure_show,
    run=_run_show,
)
