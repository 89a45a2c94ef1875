"""Gives each skill the id by which the page knows it, finds a skill by that id, and describes its card."""

import os
import sqlite3

from skilld.agents import title
from skilld.base.paths import real_path, tilde
from skilld.base.text import printable
from skilld.choices.sets import agent_loads, list_sets
from skilld.index import ranking
from skilld.links.inputs import Accept, load_inputs
from skilld.links.placement import Slimmed, Where
from skilld.links.store import Store
from skilld.links.survey import Library, Survey
from skilld.links.surveying import take_survey
from skilld.operations.selecting import no_source_error
from skilld.skills import Entry, Found, Source, State
from skilld.skills.lock_file import Origin
from skilld.skills.sources import resolve
from skilld.suggest import indexing
from skilld.web.server import Fields


def survey_to_show(store: Store) -> Survey:
    """Take a survey that only is looked at. Like `status`, it falls back on the last good config."""
    return take_survey(load_inputs(store, Accept.LAST_GOOD), store)


def id_of(path: str) -> str:
    """Return a skill's id: its path, in a form that can stand in an address even if it is not UTF-8."""
    return printable(tilde(path))


def skills_by_id(library: Library) -> dict[str, Source | Found]:
    skills: list[Source | Found] = [*library.found, *library.with_plugins().sources.all]
    return {id_of(each.path): each for each in skills}


def find_skill(library: Library, skill_id: str) -> Source | Found:
    if skill := skills_by_id(library).get(skill_id):
        return skill
    raise no_source_error(skill_id)


def effective_source(survey: Survey, name: str) -> Source | None:
    return next((each.source for each in survey.sources.called(name) if each.state is State.EFFECTIVE), None)


def cards(survey: Survey) -> list[dict[str, object]]:
    """Describe every source and every found skill."""
    sets, leftovers = survey.selectable.sets_by_skill(), survey.leftover_copies()
    return [
        *(_source_card(survey, entry, sets) for entry in survey.with_plugins().sources.entries),
        *(_found_card(survey, found, found in leftovers) for found in survey.found),
    ]


def _card(survey: Survey, skill: Source | Found) -> dict[str, object]:
    return {
        "id": id_of(skill.path),
        "name": skill.name,
        "folder": os.path.basename(skill.path),
        "description": skill.description,
        "path": skill.path,
        "place": tilde(skill.path),
        "adoptable": survey.can_adopt(skill.name, skill.path),
    }


def _source_card(survey: Survey, entry: Entry, sets: dict[str, list[str]]) -> dict[str, object]:
    source, placement = entry.source, survey.placements.of(entry.source)
    plugin = survey.plugins.of(source)
    installed, successor = survey.origins.installed_for(source), _successor(survey, entry)
    return {
        **_card(survey, source),
        "adoptable": entry.state is not State.PLUGIN and survey.can_adopt(source.name, source.path),
        "state": entry.state,
        "root": source.root.name,
        "managed": source.root.managed,
        "plugin": plugin
        and {
            "name": plugin.name,
            "title": plugin.title,
            "where": plugin.where_text,
            "shared": plugin.name in survey.inputs.policy.shared_plugins,
        },
        "warnings": source.warnings,
        "origin": tilde(installed.origin.short) if installed else None,
        "offered_as": _offered_as(installed.origin, source.name) if installed else None,
        "sets": sets.get(source.name.casefold(), []),
        "off": placement.off,
        "on_demand": placement.where is Where.ON_DEMAND,
        "slimmed": placement.reason.place if isinstance(placement.reason, Slimmed) else None,
        "agents": placement.agents_text,
        "shadowed_by": id_of(entry.shadowed_by.path) if entry.shadowed_by else None,
        "successor": id_of(successor.path) if successor else None,
    }


def _offered_as(origin: Origin, name: str) -> str:
    """Return an installed skill's name in its source. For a renamed one, only its folder there is known."""
    return os.path.basename(origin.path) if origin.installed_as else name


def _successor(survey: Survey, entry: Entry) -> Source | None:
    """Return the source that the agents would get if this one alone were switched off."""
    others = [each.source for each in survey.sources.called(entry.source.name) if each != entry]
    if not others or entry.state is not State.EFFECTIVE:
        return None
    return next(iter(resolve(survey.inputs.config.roots, others, (), survey.inputs.policy).effective), None)


def _found_card(survey: Survey, found: Found, is_leftover: bool) -> dict[str, object]:
    return {
        **_card(survey, found),
        "state": "found",
        "root": "",
        "managed": False,
        "warnings": [],
        "sets": [],
        "readers": survey.routes.folders[real_path(os.path.dirname(found.path))].reader_titles,
        "leftover": is_leftover,
    }


def ranked(store: Store, fields: Fields) -> dict[str, object]:
    """Return the ids of the skills that fit a text, in the order of `search`."""
    text = fields.text("text")

    def rank(db: sqlite3.Connection) -> list[str]:
        folders = {rowid: os.path.dirname(file) for file, rowid in indexing.rowids(db).items()}
        return [id_of(folders[rowid]) for rowid, _ in ranking.rank(db, text)]

    return {"ids": indexing.with_index(survey_to_show(store), store, rank) if text else []}


def sets(store: Store, _: Fields) -> dict[str, object]:
    survey = survey_to_show(store)
    return {
        "sets": [
            {**each._asdict(), "projects": list(map(tilde, each.projects))} for each in list_sets(survey)
        ],
        "loads": [{**each._asdict(), "agent": title(each.agent)} for each in agent_loads(survey)],
    }
