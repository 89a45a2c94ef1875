"""Prints the table that says, for each skill and each agent, whether the agent has the skill."""

from skilld.base.lines import Piece, Style
from skilld.base.requests import Command
from skilld.base.text import join_words
from skilld.checks.context.results import Measurement, Shown, last_measurements
from skilld.checks.discovery.matrix import Cell, Visibility, matrix
from skilld.links.store import Store
from skilld.links.survey import Survey
from skilld.skills import Source, State
from skilld.terminal import output

_STYLES = {
    Visibility.PLUGIN: Style.GOOD,
    Visibility.PROVEN: Style.GOOD,
    Visibility.LINKED: Style.WARN,
    Visibility.FILTERED: Style.DIM,
    Visibility.ON_DEMAND: Style.GOOD,
}


def styled(cell: Cell) -> Piece:
    return cell.state, _STYLES.get(cell.state, Style.BAD)


def cell_json(cell: Cell) -> dict[str, object]:
    return {**cell._asdict(), "switch": cell.switch._asdict() if cell.switch else None}


def shown_json(measurement: Measurement | None, path: str | None) -> dict[str, object]:
    """Return what the model got of the source at this path, at the last `check context`."""
    if measurement is None or path is None or path not in measurement.skills:
        return {"shown": None, "shown_out_of_date": False}
    return {"shown": measurement.skills[path].shown, "shown_out_of_date": measurement.out_of_date}


def matrix_json(survey: Survey, store: Store) -> dict[str, object]:
    cells, measurements = matrix(survey, store, _rows(survey)), last_measurements(survey, store)
    rows = [
        {
            "name": source.name,
            "agents": {
                agent: {**cell_json(cell), **shown_json(measurements.get(agent), source.path)}
                for agent, cell in cells[source.path].items()
            },
        }
        for source in _rows(survey)
    ]
    return {"agents": list(survey.inputs.agents), "matrix": rows}


def _rows(survey: Survey) -> list[Source]:
    """A plugin's own agent loads its skill, even if that is disabled or shadowed for the others."""
    return [each for each, state, _ in survey.sources.entries if state is State.EFFECTIVE or each.root.plugin]


def print_matrix(survey: Survey, store: Store) -> None:
    sources = sorted(_rows(survey), key=lambda source: source.name.casefold())
    cells, measurements = matrix(survey, store, sources), last_measurements(survey, store)
    rows = [
        (
            source.name,
            *(
                _with_shown(cell, measurements.get(agent), source.path)
                for agent, cell in cells[source.path].items()
            ),
        )
        for source in sources
    ]
    output.columns([("NAME", *survey.inputs.agents), *rows])
    output.line()
    output.line("proven: the agent said that it loads the skill.")
    output.line(f"linked: the agent was not asked yet. To ask it:  {Command('check')}")
    if any(source.root.plugin for source in sources):
        output.line("plugin: the agent has the skill from a plugin of its own.")
    if measurements:
        output.line("(full), (cut), (name), (absent): what its model got at the last `skilld check context`.")
    if stale := [agent for agent, measurement in measurements.items() if measurement.out_of_date]:
        output.line(f"That is out of date for {join_words(stale)}.")
    output.line(f"For the cause of any cell:  {Command('why NAME')}")


def _with_shown(cell: Cell, measurement: Measurement | None, path: str) -> Piece:
    if measurement is None or path not in measurement.skills:
        return styled(cell)
    shown = measurement.skills[path].shown
    is_worse = cell.state is Visibility.PROVEN and shown is not Shown.FULL
    return f"{cell.state} ({shown})", Style.WARN if is_worse else _STYLES.get(cell.state, Style.BAD)
