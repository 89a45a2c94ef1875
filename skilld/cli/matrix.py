"""Prints the table that says, for each skill and each agent, whether the agent has the skill."""

from skilld.checks.discovery.matrix import Cell, Visibility, matrix
from skilld.cli import output
from skilld.engine.store import Store
from skilld.lines import Piece, Style
from skilld.reconcile.survey import Survey

_STYLES = {Visibility.PROVEN: Style.GOOD, Visibility.LINKED: Style.WARN, Visibility.FILTERED: Style.DIM}


def styled(cell: Cell) -> Piece:
    return cell.state, _STYLES.get(cell.state, Style.BAD)


def cell_json(cell: Cell) -> dict[str, object]:
    return {**cell._asdict(), "switch": cell.switch._asdict() if cell.switch else None}


def matrix_json(survey: Survey, store: Store) -> dict[str, object]:
    cells = matrix(survey, store, survey.catalog.effective)
    rows = [
        {
            "name": source.name,
            "agents": {agent: cell_json(cell) for agent, cell in cells[source.path].items()},
        }
        for source in survey.catalog.effective
    ]
    return {"agents": list(survey.inputs.agents), "matrix": rows}


def print_matrix(survey: Survey, store: Store) -> None:
    sources = sorted(survey.catalog.effective, key=lambda source: source.name.casefold())
    cells = matrix(survey, store, sources)
    rows = [(source.name, *map(styled, cells[source.path].values())) for source in sources]
    output.columns([("NAME", *survey.inputs.agents), *rows])
    output.line()
    output.line("proven: the agent said that it loads the skill.")
    output.line("linked: the agent was not asked yet. To ask it:  skilld check")
    output.line("For the cause of any cell:  skilld why NAME")
