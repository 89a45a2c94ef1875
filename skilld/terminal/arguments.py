"""Defines a command, and turns the arguments that commands share into values."""

import argparse
import re
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

from skilld.base.clock import parse_duration, parse_time
from skilld.base.paths import locate
from skilld.base.problems import SkilldError
from skilld.base.requests import Request
from skilld.links.inputs import Accept, load_inputs
from skilld.links.store import Store
from skilld.links.survey import Survey
from skilld.links.surveying import take_survey


class Subcommand(NamedTuple):
    """What the parser needs of a command. Its module, which the parser lists, has it as `NAME_COMMAND`."""

    description: str
    example: str
    configure: Callable[[argparse.ArgumentParser], None]
    run: Callable[[argparse.Namespace], int]


def subcommand(
    commands: "argparse._SubParsersAction[Any]", name: str, description: str, example: str, summary: str = ""
) -> argparse.ArgumentParser:
    """Add a subcommand with its help, its example and the flags of every command, and return its parser."""
    parser: argparse.ArgumentParser = commands.add_parser(
        name,
        help=summary or re.split(r"(?<=\.)\s", description)[0],  # its first sentence
        description=description,
        epilog="example:\n" + "\n".join(f"  {line}" for line in example.splitlines()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add_common_flags(parser, default=argparse.SUPPRESS)
    return parser


def add_common_flags(parser: argparse.ArgumentParser, default: object) -> None:
    parser.add_argument(
        "--config", metavar="FILE", default=default, help="use this config (also: SKILLD_CONFIG)"
    )
    parser.add_argument(
        "--debug", action="store_true", default=default, help="log each step and program, with its time"
    )


def add_json(parser: argparse.ArgumentParser, default: object = False) -> None:
    parser.add_argument("--json", action="store_true", default=default, help="print the result as JSON")


def add_project(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--project", action="store_true", help="work on the skills that are committed in the current project"
    )


def add_verbose(parser: argparse.ArgumentParser, default: object = False) -> None:
    parser.add_argument(
        "-v", "--verbose", action="store_true", default=default, help="show every item of a long list"
    )


def see_all(arguments: argparse.Namespace) -> str | None:
    """Say how to get a whole list from this command. Returns None if the user has asked for that."""
    return None if arguments.verbose else "To see them all, add -v."


def complete_with(action: argparse.Action, choices: Callable[..., list[str]]) -> None:
    """Tell shell completion where an argument's values come from."""
    action.completer = choices  # type: ignore[attr-defined]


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


def add_selectors(parser: argparse.ArgumentParser, nargs: str | int) -> None:
    """Add the skills that a command takes, as the list `name`."""
    kinds = "root:NAME, from:SOURCE, set:NAME, plugin:NAME, name:NAME or path:FOLDER"
    words = f"a name, a pattern such as 'api-*', {kinds}"
    complete_from_survey(parser.add_argument("name", metavar="NAME", nargs=nargs, help=words), "selectors")


def add_skill_name(parser: argparse.ArgumentParser) -> None:
    complete_from_survey(parser.add_argument("name", metavar="NAME", help="the skill"), "skills")


def complete_from_survey(action: argparse.Action, kind: str) -> None:
    """Let the shell complete an argument with one kind of `OFFERED_NAMES`. A bad config offers none."""

    def choices(parsed_args: argparse.Namespace, **_: object) -> list[str]:
        if sign := getattr(parsed_args, "names_of_kind", ""):  # for the table that is stored
            return [sign + kind]
        try:
            return sorted(OFFERED_NAMES[kind](survey_any_config(parsed_args)))
        except SkilldError:
            return []

    complete_with(action, choices)


def _skill_names(survey: Survey) -> set[str]:
    return {entry.source.link for entry in survey.sources.entries} | {each.name for each in survey.found}


def _selectors(survey: Survey) -> set[str]:
    sets = (f"set:{name}" for name in survey.inputs.policy.sets)
    roots = (f"root:{root.name}" for root in survey.inputs.config.roots)
    return {
        *_skill_names(survey.with_plugins()),
        *sets,
        *roots,
        *(root.name for root in survey.plugins.roots),
    }


OFFERED_NAMES: Mapping[str, Callable[[Survey], Iterable[str]]] = {
    "skills": _skill_names,
    "selectors": _selectors,
    "sets": lambda survey: survey.inputs.policy.sets,
}


def moment(text: str) -> float:
    """Return the Unix time of a date, or of the moment a duration ago."""
    seconds = parse_duration(text)
    result = parse_time(text) if seconds is None else time.time() - seconds
    if result is None:
        raise argparse.ArgumentTypeError(
            f"{text} is neither a duration (30m, 2h, 7d) nor a date (2026-03-01, 2026-03-01T14:30)"
        )
    return result


def version_id(text: str) -> int:
    """Return the number of a version in the history."""
    if not (text.isascii() and text.isdigit()):
        raise argparse.ArgumentTypeError(f"{text} is not a version's number. The skill's name comes first")
    return int(text)
