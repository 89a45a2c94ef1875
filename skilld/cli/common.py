"""Turns the arguments that most commands share into the store, a survey, or a skill's name."""

import argparse
from collections.abc import Callable, Iterable
from typing import TypeVar

from skilld.cli.parser import complete_with
from skilld.engine.inputs import Accept, load_inputs
from skilld.engine.store import Store
from skilld.engine.survey import take_survey
from skilld.problems import SkilldError
from skilld.reconcile.survey import Survey
from skilld.requests import Request
from skilld.system.paths import locate

R = TypeVar("R", bound=Request)


def open_store(arguments: argparse.Namespace) -> Store:
    return Store(locate(arguments.config))


def request_of(kind: type[R], arguments: argparse.Namespace, **more: object) -> R:
    """Return the request in which each field has the argument of its name. `names` are the selectors."""
    given = {"names": getattr(arguments, "name", ()), **vars(arguments), **more}
    values = {field: given[field] for field in kind._fields if field in given}
    return kind(**{field: tuple(each) if isinstance(each, list) else each for field, each in values.items()})


def survey_now(arguments: argparse.Namespace, accept: Accept = Accept.NOTHING) -> Survey:
    store = open_store(arguments)
    return take_survey(load_inputs(store, accept), store)


def survey_any_config(arguments: argparse.Namespace) -> Survey:
    """Take a survey for a command that only reads, which may use another config than the recorded one."""
    return survey_now(arguments, Accept.OTHER_CONFIG)


def add_selectors(parser: argparse.ArgumentParser, nargs: str) -> None:
    """Add the skills that a command takes, as the list `name`."""
    words = "a name, a pattern such as 'api-*', root:NAME, from:SOURCE, set:NAME, name:NAME or path:FOLDER"
    complete_from_survey(parser.add_argument("name", metavar="NAME", nargs=nargs, help=words), _selectors)


def add_skill_name(parser: argparse.ArgumentParser) -> None:
    complete_from_survey(parser.add_argument("name", metavar="NAME", help="the skill"), _skill_names)


def complete_from_survey(action: argparse.Action, values: Callable[[Survey], Iterable[str]]) -> None:
    """Let the shell complete an argument from the library. Without a good config, it offers nothing."""

    def choices(parsed_args: argparse.Namespace, **_: object) -> list[str]:
        try:
            return sorted(values(survey_any_config(parsed_args)))
        except SkilldError:
            return []

    complete_with(action, choices)


def _skill_names(survey: Survey) -> set[str]:
    return {entry.source.link for entry in survey.catalog.entries} | {each.name for each in survey.found}


def _selectors(survey: Survey) -> set[str]:
    sets = (f"set:{name}" for name in survey.inputs.policy.sets)
    roots = (f"root:{root.name}" for root in survey.inputs.config.roots)
    return {*_skill_names(survey), *sets, *roots}
