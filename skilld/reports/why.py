"""`why`: gathers all that is known about one skill, to show why an agent does or does not have it."""

import argparse
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress

from skilld.agents import registry, title
from skilld.base.clock import ago, iso
from skilld.base.lines import Piece, Style
from skilld.base.paths import absolute, tilde, within
from skilld.base.problems import SkilldError, problems_json, undismissed
from skilld.base.requests import Command, Enable, exactly
from skilld.base.text import join_words
from skilld.checks.context.results import last_measurements
from skilld.checks.discovery.matrix import matrix
from skilld.checks.discovery.targets import ProbeTarget, add_agent_flag, chosen_agents
from skilld.checks.lint.library import lint
from skilld.checks.lint.rules import misnamed_files, note_groups
from skilld.checks.running import last_results
from skilld.config.check_results import CheckResult
from skilld.config.event_reading import LogReader, Query, dated
from skilld.library.project_copies import agents_getting
from skilld.library.versions import gone_skill_error
from skilld.links.needs import Relations
from skilld.links.placement import EVERYWHERE, Disabled, InPlugin, Where
from skilld.links.store import Store
from skilld.links.survey import Survey
from skilld.operations.project import OWN_FOLDERS, Project, project_top
from skilld.operations.selecting import Selected
from skilld.reports.matrix import cell_json, shown_json, styled
from skilld.skills import Entry, Source, State
from skilld.skills.dismissals import NOT_LOADED, concerns
from skilld.slim.conversations import SkillUse, uses_of
from skilld.status import link_states
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, add_json, add_selectors, open_store, survey_any_config
from skilld.terminal.several import report_each
from skilld.terminal.skills import entry_json, found_json

_RECENT_EVENTS = 8


class Explanation:
    """What is known of the skill that has a name, or a folder of that name, for some agents or for all."""

    def __init__(
        self,
        survey: Survey,
        store: Store,
        typed: str,
        agents: Collection[str] | None,
        uses: Mapping[str, SkillUse],
    ) -> None:
        def is_asked_for(readers: Collection[str]) -> bool:
            return agents is None or any(agent in agents for agent in readers)

        entries = survey.sources.called(typed) or [
            entry for entry in survey.sources.entries if _is_folder_called(entry.source.path, typed)
        ]
        winner = next((entry.source for entry in entries if entry.state is State.EFFECTIVE), None)
        main = winner or (entries[0].source if entries else None)
        self.name = name = main.name if main else typed
        self.plugin = survey.plugins.of(main) if main else None
        self.needs = survey.plugins.needs(main) if main else []
        self.is_shared = bool(self.plugin and self.plugin.name in survey.inputs.policy.shared_plugins)
        loaded = main if self.plugin else winner
        self.path = loaded.path if loaded else None  # of the source that agents get
        self.placement = survey.placements.of(main) if main else EVERYWHERE
        self.sources = {entry: _reason(entry, entries, survey) for entry in entries}
        self.relations = survey.needs.checked().relations(main) if main else Relations()
        self.found = survey.found_called(typed)
        self.in_project = _in_current_project(survey, name)

        last = last_results(survey, store)
        misses = [each for each in last.problems if each.code == NOT_LOADED]
        lost = {loss.path for loss in survey.lost_called(typed)}
        self.problems = [
            each
            for each in (*survey.problems, *misses)
            if concerns(each, typed, survey.sources)
            or concerns(each, name, survey.sources)
            or each.subject in lost
        ]
        # A folder of that name that is no skill is the likeliest reason to ask.
        categories = (each for scan in survey.scans for each in scan.categories)
        no_skills = (each for each in categories if _is_folder_called(each, typed))
        notes = [*misnamed_files(no_skills), *lint(survey, [winner] if winner else [])]
        if not (entries or self.found or self.problems or notes or self.in_project):
            unknown = survey.unknown_skill_error(typed)
            is_nowhere = unknown.problem.code == "unknown-skill"
            raise (gone_skill_error(store, survey, typed) if is_nowhere else None) or unknown

        self.headline = self._headline(winner, bool(lost))
        self.notes = [note for note in notes if not note.agents or is_asked_for(note.agents)]
        self.links = [link for link in link_states(survey, name) if is_asked_for(link.folder.readers)]
        cells = matrix(survey, store, [loaded])[loaded.path] if loaded else {}
        self.cells = {agent: cell for agent, cell in cells.items() if is_asked_for([agent])}
        results = {result.key: result for result in last.results}
        self.probes = {agent: results.get(ProbeTarget(agent).key) for agent in cells}
        self.measurements = last_measurements(survey, store)
        self.last_use = max((at for entry in entries for at in uses[entry.source.path].times), default=None)
        self.sets = survey.selectable.sets_by_skill().get(name.casefold(), [])
        self.remarks = list(_set_remarks(survey, self.sets))
        if self.needs:
            self.remarks.append(f"It needs {join_words(self.needs)}, which only the plugin's own agent has.")
        with LogReader(store.places.events) as log:
            self.events = log.history(Query(skill=name), _RECENT_EVENTS)

    def _headline(self, winner: Source | None, is_lost: bool) -> str:
        if winner and self.placement.off:
            return f"it is off on this machine: {self.placement.off}."
        if winner and self.placement.where is Where.ON_DEMAND:
            return f"it is {self.placement.where_text}. To list it:  {Enable(exactly(self.name))}"
        if winner:
            return f"the agents get it from {tilde(winner.path)}."
        if self.plugin and isinstance(self.placement.reason, InPlugin):
            share = "" if self.is_shared else f" To share it:  {Enable((self.plugin.root.name,))}"
            return f"{self.placement.reason}.{share}"
        if self.sources and all(entry.state in (State.DISABLED, State.PLUGIN) for entry in self.sources):
            return "it is disabled, so skilld links it nowhere."
        if self.sources:
            return "none of its folders can be used, so skilld links none."
        if is_lost:
            return "it is lost."
        if self.found:
            return "it is not in your library, so skilld leaves it alone."
        if self.in_project:
            return "it belongs to this project, and agents get it only here."
        return "its folder is not a usable skill."


def _set_remarks(survey: Survey, sets: Sequence[str]) -> Iterator[str]:
    machine = survey.inputs.machine
    if sets and not any(map(machine.uses_set, sets)):
        known = [each for each in machine.sets or () if each in survey.inputs.policy.sets]
        yield f"To switch its set on:  {Command('set use', (*known, sets[0]))}"
    elif sets:
        yield f"It is in the set{'s' if len(sets) > 1 else ''} {join_words(sets)}."
    for project, linked in machine.project_sets.items():
        if common := [each for each in sets if each in linked]:
            yield f"{tilde(project)} has the set {common[0]}, and so gets it unless it has its own."


def _in_current_project(survey: Survey, name: str) -> dict[str, list[str]]:
    """Return the current project's own skills of this name, each with the agents that load it."""
    readers: dict[str, list[str]] = {}
    with suppress(SkilldError, OSError):  # the current folder may be no project, or be gone
        project = Project(project_top(absolute(".")))
        sources = [each for scan in project.scan(survey.mounts, everywhere=True) for each in scan.sources]
        called = (each for each in sources if each.is_called(name) or _is_folder_called(each.path, name))
        own = [each for each in called if within(each.real, project.top)]
        others = [
            each for each in survey.inputs.agents if registry()[each].project and each not in OWN_FOLDERS
        ]
        for source, agents in agents_getting(project, survey, own).items():
            readers[source.path] = agents + (others if project.skill_folders([source]) else [])
    return readers


def _is_folder_called(path: str, name: str) -> bool:
    return os.path.basename(path).casefold() == name.casefold()


def _reason(entry: Entry, rivals: Sequence[Entry], survey: Survey) -> str:
    """Say why a source is effective, shadowed or disabled."""
    source, winner = entry.source, entry.shadowed_by
    reason = survey.placements.of(source).reason
    if isinstance(reason, Disabled):
        one = reason.only_this_source
        undo = Enable(exactly(source.name), source.root.name if one else None)
        return f"{reason}. Undo:  {undo}"
    if isinstance(reason, InPlugin):
        return reason.where
    if winner is None:
        return "the first source that is not disabled" if len(rivals) > 1 else "the only source"
    if winner in survey.holds.sources:
        return f"{winner.label} cannot be read just now, and keeps the name"
    return str(reason)


def _configure_why(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="+")
    add_agent_flag(parser)
    add_json(parser)


def _run_why(arguments: argparse.Namespace) -> int:
    survey = survey_any_config(arguments).with_plugins()
    store, agents = open_store(arguments), chosen_agents(arguments, survey.inputs)
    uses, _ = uses_of(survey.inputs, (entry.source for entry in survey.sources.entries))

    def report(skill: Selected) -> dict[str, object]:
        explanation = Explanation(survey, store, skill.name, agents, uses)
        if not arguments.json:
            _print(explanation)
        return _as_json(explanation)

    return report_each(arguments, survey, report)


def _print(explanation: Explanation) -> None:
    output.line((explanation.name, Style.BOLD), ": ", explanation.headline)
    if explanation.sources:
        last = explanation.last_use
        output.line(f"  It was last used {ago(last)}." if last else "  No use of it is on record.")
    for line in explanation.remarks:
        output.line("  ", line)
    for path, agents in explanation.in_project.items():
        readers = join_words(map(title, agents)) or "no agent"
        output.line(f"  This project has its own at {tilde(path)}, for {readers}.")
    rows = [
        (entry.source.label, tilde(entry.source.path), f"{entry.state}: {why}")
        for entry, why in explanation.sources.items()
    ]
    rows += (("found", tilde(each.path), "in no root") for each in explanation.found)
    if len(rows) > 1 or not explanation.path or explanation.placement != EVERYWHERE:
        output.section("Sources", rows)  # otherwise the first line has said all
    if explanation.placement.filter:
        output.line(f"  The config says that it is {explanation.placement.filter}.")
    output.section("Links", [(tilde(link.path), link.state_text) for link in explanation.links])
    output.section("References", explanation.relations.rows())
    _print_agents(explanation)
    if any(not note.dismissed for note in explanation.notes):
        output.heading("Lint")
        output.groups(note_groups(explanation.notes, indent="  "), see_all=None)
    if undismissed(explanation.problems):
        output.heading("Problems")
        output.problems(explanation.problems)
    dismissed = {note.rule for note in explanation.notes if note.dismissed}
    if dismissed := dismissed | {problem.code for problem in explanation.problems if problem.dismissed}:
        output.heading("Dismissed")
        output.line("  ", join_words(sorted(dismissed)))
    if explanation.events:
        log = Command("log --since 1000d", options=(("--skill", explanation.name),))
        output.heading(f"Recent events (see all:  {log})")
        for record in explanation.events:
            output.line("  ", dated(record))


def _print_agents(explanation: Explanation) -> None:
    rows: list[tuple[Piece, Piece, Piece]] = []
    for agent, cell in explanation.cells.items():
        result, switch = explanation.probes[agent], cell.switch
        probe = f"asked {ago(result.at)}: {result.summary}" if result else "never asked"
        probe += ", out of date" if result and result.out_of_date else ""
        own = f"; set to {switch.state} in {tilde(switch.file)}" if switch and switch.state != "off" else ""
        rows.append((title(agent), styled(cell), f"{cell.reason}{own} ({probe})"))
        measurement = explanation.measurements.get(agent)
        if measurement and (words := measurement.describe_skill(explanation.path)):
            rows.append(("", "", words))
    output.section("Agents", rows)


def _probe_json(result: CheckResult | None) -> dict[str, object] | None:
    return result and {"status": result.status, "at": iso(result.at), "out_of_date": result.out_of_date}


def _as_json(explanation: Explanation) -> dict[str, object]:
    return {
        "name": explanation.name,
        "summary": explanation.headline,
        "sources": [{**entry_json(entry), "reason": why} for entry, why in explanation.sources.items()],
        "found": found_json(explanation.found),
        "filter": str(explanation.placement.filter or "") or None,
        "disabled_for": explanation.placement.disabled_for,
        "sets": explanation.sets,
        "needs": explanation.needs,
        "last_used": iso(explanation.last_use) if explanation.last_use else None,
        "project": list(explanation.in_project),
        "links": [
            {"path": path, "state": state, "mode": folder.mode} for folder, path, state in explanation.links
        ],
        "agents": {
            agent: {
                **cell_json(cell),
                **shown_json(explanation.measurements.get(agent), explanation.path),
                "probe": _probe_json(explanation.probes[agent]),
            }
            for agent, cell in explanation.cells.items()
        },
        **explanation.relations.to_json(),
        "lint": [note.to_json() for note in explanation.notes],
        "problems": problems_json(explanation.problems),
        "events": explanation.events,
    }


WHY_COMMAND = Subcommand(
    description="Show all that is known of a skill, to see why an agent has or lacks it. It starts no agent.",
    example="skilld why deploy --agent codex",
    configure=_configure_why,
    run=_run_why,
)
