"""Says what each agent, and each agent's model, gets of each skill, and runs a check."""

import os
from collections.abc import Iterable

from skilld.agents import registry, title
from skilld.agents.quirks import Trait
from skilld.base.lines import Group
from skilld.base.paths import real_path, tilde
from skilld.base.requests import RunCheck
from skilld.base.text import printable
from skilld.checks.context.results import Measurement, Shown, last_measurements
from skilld.checks.discovery.matrix import Cell, Visibility, expected_refusal, matrix
from skilld.checks.discovery.traits import examine
from skilld.checks.running import all_checks, default_options, run_check
from skilld.config.check_results import CheckStatus
from skilld.links.store import Store
from skilld.links.survey import Survey
from skilld.page.choices import Result
from skilld.page.problems import is_for_the_page, not_for_the_page
from skilld.page.skills import effective_source, id_of, survey_to_show
from skilld.skills import Found, Source
from skilld.web.server import Fields

CellJson = dict[str, object]


def models(survey: Survey, store: Store) -> list[dict[str, object]]:
    """Sum up what each agent's model got at the last `check context`."""
    fields = ("at", "model", "counts", "tokens", "failure", "out_of_date", "advice")
    return [
        {"agent": title(agent), **{field: getattr(measurement, field) for field in fields}}
        for agent, measurement in last_measurements(survey, store).items()
    ]


def agent_matrix(store: Store, _: Fields) -> dict[str, object]:
    """Return a row for each source that is effective or disabled, and one for each found skill."""
    survey = survey_to_show(store)
    entries = survey.with_plugins().sources.entries
    listed = (entry.source for entry in entries if not entry.shadowed_by or entry.source.root.plugin)
    sources = sorted(listed, key=lambda source: source.name.casefold())
    cells = _source_cells(survey, store, sources)
    return {
        "agents": list(map(title, survey.inputs.agents)),
        "rows": [_row(source, cells[source.path]) for source in sources],
        "found": [_row(found, _found_cells(survey, found)) for found in survey.found],
    }


def _row(skill: Source | Found, cells: list[CellJson]) -> dict[str, object]:
    return {"id": id_of(skill.path), "name": skill.name, "cells": cells}


def cells_of_skill(survey: Survey, store: Store, skill: Source | Found) -> list[CellJson]:
    """Return a cell for each agent, or none for a source that is shadowed or disabled."""
    if isinstance(skill, Found):
        return _found_cells(survey, skill)
    if effective_source(survey, skill.name) != skill and not skill.root.plugin:
        return []
    cells, measurements = _source_cells(survey, store, [skill])[skill.path], last_measurements(survey, store)
    return [
        {**cell, "advice": _advice(measurements.get(agent), skill.path)}
        for agent, cell in zip(survey.inputs.agents, cells, strict=True)
    ]


def _advice(measurement: Measurement | None, path: str) -> list[str]:
    """Say why the model got less of this skill, where the cause lies with the agent or its whole list."""
    if measurement is None or path not in measurement.skills:
        return []
    skill = measurement.skills[path]
    return [] if skill.reason or skill.shown is Shown.FULL else list(measurement.advice)


def _source_cells(survey: Survey, store: Store, sources: list[Source]) -> dict[str, list[CellJson]]:
    measurements, cells = last_measurements(survey, store), matrix(survey, store, sources)

    def described(source: Source, agent: str, cell: Cell) -> CellJson:
        return {
            "agent": title(agent),
            "agent_name": agent,
            "is_disabled": agent in survey.placements.of(source).disabled_for,
            "state": cell.state,
            "reason": cell.reason,
            "path": tilde(cell.path) if cell.path else None,
            **_shown(measurements.get(agent), source.path),
        }

    return {each.path: [described(each, *item) for item in cells[each.path].items()] for each in sources}


def _shown(measurement: Measurement | None, path: str) -> CellJson:
    if measurement is None or path not in measurement.skills:
        return {"shown": None}
    skill = measurement.skills[path]
    return {"shown": skill.shown, "shown_reason": skill.reason, "shown_out_of_date": measurement.out_of_date}


def _found_cells(survey: Survey, found: Found) -> list[CellJson]:
    folder = survey.routes.folders[real_path(os.path.dirname(found.path))]
    is_link, traits = os.path.islink(found.path), list(examine(found.path).traits)
    if is_link and os.path.islink(folder.path):
        traits.append(Trait.IN_LINKED_FOLDER)

    def cell(agent: str) -> CellJson:
        if agent not in folder.readers:
            return {"state": "elsewhere", "reason": "it lies only in another agent's folder", "path": None}
        ignored = (
            "it is a link, which this agent ignores" if is_link and registry()[agent].ignores_links else None
        )
        refusal = ignored or expected_refusal(agent, traits)
        return {
            "state": Visibility.REFUSED if refusal else "found",
            "reason": refusal or "it lies in a folder that this agent reads",
            "path": tilde(found.path),
        }

    return [{"agent": title(agent), "shown": None, **cell(agent)} for agent in survey.inputs.agents]


_MOST_LINES = 500


def check(store: Store, fields: Fields) -> dict[str, object]:
    """Run one check, for one `agent` or for all, and return its result and the report that it would print."""
    request = fields.request()
    if not (isinstance(request, RunCheck) and is_for_the_page(request)):
        raise not_for_the_page(request)
    name = request.name
    options = default_options(all_checks()[name], verbose=request.verbose)
    if request.agent:
        options.agents = [request.agent]
    report = run_check(store, all_checks()[name], options, progress=iter)
    warnings = [f"{problem.message} {problem.remedy}" for problem in report.problems]
    lines = plain_lines(report.groups)
    summary = {
        # A report without an error may still list warnings.
        CheckStatus.OK: f"The {name} check {'found no error' if lines else 'passed'}: {report.summary}.",
        CheckStatus.FAILED: f"The {name} check failed: {report.summary}.",
    }.get(report.status, f"The {name} check proved nothing: {report.summary}.")
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"... and more. See it all:  {RunCheck(name, verbose=True)}"]
    return {**Result(summary, warnings)._asdict(), "status": report.status, "report": lines}


def plain_lines(groups: Iterable[Group]) -> list[str]:
    """Return the lines of a report without their styles."""
    lines = (line for group in groups for item in group.items for line in item.lines)
    return [printable("".join(each if isinstance(each, str) else each[0] for each in line)) for line in lines]
