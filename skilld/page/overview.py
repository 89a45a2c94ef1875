"""Answers what every view needs: the library's state, whether that may have changed, and the events."""

from skilld import journal
from skilld.agents import registry, title
from skilld.base.files import stamp_of
from skilld.base.paths import tilde
from skilld.base.problems import SkilldError
from skilld.choices.dismissing import without_mark
from skilld.config.event_reading import LogReader, Query, dated, details
from skilld.links.liveness import liveness
from skilld.links.store import Store
from skilld.operations.undoing import read_journal
from skilld.page.agents import models
from skilld.page.editing import read_drafts
from skilld.page.problems import problem_rows
from skilld.page.skills import cards
from skilld.status import Status, build_status
from skilld.web.server import Fields

_MOST_EVENTS = 100
_MOST_COMMANDS = 20


def pulse(store: Store, _: Fields) -> dict[str, object]:
    """Return a value that changes when the state may have. It is cheap, so the page asks every second."""
    daemon, places = liveness(store), store.places
    files = places.events, places.config, places.policy, store.machine.path, places.history
    return {"pulse": str([daemon.running, bool(daemon.hung), *map(stamp_of, files)])}


def state(store: Store, _: Fields) -> dict[str, object]:
    status = build_status(store)
    survey = status.survey
    common = {
        "daemon": status.daemon.running,
        "pending": status.pending,
        "blocked": survey.plan.blocked_count if survey else 0,
        "checks": _checks(status),
        "problems": problem_rows(survey, status.problems),
        "drafts": {key: draft.get("name", "") for key, draft in read_drafts(store).items()},
    }
    if survey is None:  # there has never been a good config, which one of the problems says
        lists = ("roots", "catalogs", "agents", "models", "sets", "dismissed", "skills")
        return {**common, **{key: [] for key in lists}, "next_undo": None}
    inputs = survey.inputs
    return {
        **common,
        "roots": list(dict.fromkeys(root.name for root in (*inputs.config.roots, *survey.plugins.roots))),
        "catalogs": [catalog.name for catalog in inputs.config.catalogs],
        "agents": [
            {
                "name": name,
                "title": title(name),
                "suggests": name in inputs.machine.suggesting if registry()[name].hook else None,
            }
            for name in inputs.agents
        ],
        "models": models(survey, store),
        "sets": sorted(inputs.policy.sets),
        "dismissed": [
            {**each.to_json(), "skill": each.name and without_mark(each.name)}
            for each in sorted(inputs.policy.dismissed)
        ],
        "skills": cards(survey),
        "next_undo": _undo(store),
    }


def _undo(store: Store) -> dict[str, object] | None:
    """Name the operation that Undo takes back, and say whether nothing came after it."""
    try:
        entry, later = journal.next_to_undo(store.places.trash)
    except SkilldError:
        return {"label": "unknown", "is_last": True}  # the button stays, and tells why when it is pressed
    return {"label": entry.command, "is_last": not later} if entry else None


def _checks(status: Status) -> list[dict[str, object]]:
    return [
        {
            "name": name,
            "without_result": check.without_result,
            "results": [
                {
                    "agent": title(result.agent) if result.agent else None,
                    "target": tilde(result.target),
                    **{key: getattr(result, key) for key in ("status", "summary", "at", "out_of_date")},
                }
                for result in check.results
            ],
        }
        for name, check in status.checks.items()
    ]


def events(store: Store, _: Fields) -> dict[str, object]:
    """Return the last events, oldest first, and the last operations, newest first."""
    with LogReader(store.places.events) as log:
        records = log.history(Query(), _MOST_EVENTS)
    try:
        entries = read_journal(store).entries[:_MOST_COMMANDS]
    except SkilldError:  # the config is bad, which the overview reports
        entries = []
    return {
        "events": [
            {
                "text": dated(each),
                "level": each.get("level"),
                "at": each["timestamp"],
                "event": each["event"],
                "detail": details(each),
                "drift": each.get("drift") is True,
            }
            for each in records
        ],
        "commands": [
            {"command": entry.command, "at": entry.at, "state": phase}
            for entry, phase in entries
            if not entry.undoes
        ],
    }
