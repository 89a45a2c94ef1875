"""Answers the request of the Sets view."""

from skilld.actions.sets import agent_loads, list_sets
from skilld.agents import title
from skilld.engine.store import Store
from skilld.system.paths import tilde
from skilld.web.library.skills import survey_to_show
from skilld.web.server import Fields


def sets(store: Store, _: Fields) -> dict[str, object]:
    survey = survey_to_show(store)
    return {
        "sets": [
            {**each._asdict(), "projects": list(map(tilde, each.projects))} for each in list_sets(survey)
        ],
        "loads": [{**each._asdict(), "agent": title(each.agent)} for each in agent_loads(survey)],
    }
