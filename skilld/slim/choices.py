"""Defines a choice of a place for a skill, finds its projects, and says why one cannot be made."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import Annotated, NamedTuple

from skilld.agents import registry
from skilld.base.codec import Key
from skilld.base.paths import absolute, home, real_path, tilde, within
from skilld.base.problems import SkilldError
from skilld.config.policy import Policy, SlimPlace
from skilld.links.routes import skills_folders_in
from skilld.slim.language import say

ON_DEMAND = "on-demand"  # it is no `Place`, as the policy has a key of its own for it
NOT_GLOBAL = ("project", "trigger", ON_DEMAND)  # the decisions that take a skill out of the global list
DECISIONS = ("undecided", "global", *NOT_GLOBAL)

_CHINESE_SEPARATORS = re.compile("[\N{FULLWIDTH COMMA}\N{IDEOGRAPHIC COMMA}]")


class ChoiceError(SkilldError):
    """A choice about a skill that is refused. `cause` names its texts in the wording: refusal.CAUSE.

    `remedy` takes the place of the usual remedy in a terminal, where the way out may be a flag.
    """

    def __init__(self, code: str, name: str, cause: str, remedy: str = "", **details: str) -> None:
        self._cause = cause
        self._details = details
        message = f"{name}: {say('en', f'refusal.{cause}', **details)}"
        super().__init__(code, name, message, remedy or say("en", f"remedy.{cause}"))

    def in_language(self, lang: str) -> dict[str, str]:
        """Return the skill's name, the cause, its details, the message and the remedy, for the page."""
        return {
            **self._details,
            "name": self.problem.subject,
            "cause": self._cause,
            "message": say(lang, f"refusal.{self._cause}", **self._details),
            "remedy": say(lang, f"remedy.{self._cause}"),
        }


class Choice(NamedTuple):
    decision: str = "undecided"  # one of DECISIONS
    projects: tuple[str, ...] = ()  # written with `~`
    triggers: Annotated[tuple[str, ...], Key("triggerTerms")] = ()

    @classmethod
    def of(cls, decision: str, projects: Sequence[str] = (), triggers: Sequence[str] = ()) -> "Choice":
        """Return the choice with only those of the values that its decision uses."""
        return cls(
            decision=decision,
            projects=tuple(dict.fromkeys(projects)) if decision == "project" else (),
            triggers=tuple(triggers) if decision == "trigger" else (),
        )

    @property
    def is_made(self) -> bool:
        return self.decision != "undecided"


def placement_of(policy: Policy, name: str) -> SlimPlace | None:
    return policy.placements.get(name.casefold())


def with_placement(policy: Policy, name: str, placement: SlimPlace, on_demand: bool = False) -> Policy:
    """Return the policy with this decision for the skill, which ends any earlier one."""
    key = name.casefold()
    return policy._replace(
        placements={**policy.placements, key: placement},
        on_demand=policy.on_demand | {key} if on_demand else policy.on_demand - {key},
    )


def present_choice(policy: Policy, name: str) -> Choice:
    """Return where the skill is now. That is not where the audit saw it if a plan was applied since."""
    if name.casefold() in policy.on_demand:
        return Choice(ON_DEMAND)
    if placement := placement_of(policy, name):
        return Choice.of(placement.place.value, list(map(tilde, placement.projects)), placement.triggers)
    return Choice("global")


def split_projects(text: str) -> list[str]:
    """Return the projects of a list. A Chinese comma separates them too, unless it is in a folder's name."""
    projects: list[str] = []
    for part in map(str.strip, text.split(",")):
        is_folder = os.path.isdir(os.path.expanduser(part))
        projects += [part] if is_folder else map(str.strip, _CHINESE_SEPARATORS.split(part))
    return [project for project in projects if project]


def is_full_path(text: str) -> bool:
    """Tell whether the text means the same folder from every working folder."""
    return text.startswith(("/", "~"))


def projects_called(name: str, known_projects: Iterable[str]) -> list[str]:
    """Return the known projects whose paths end in the name, which may be `shop` or `work/shop`."""
    ending = "/" + name.rstrip("/").casefold()
    return sorted({tilde(path) for path in known_projects if path.casefold().endswith(ending)})


def project_path(text: str, known_projects: Iterable[str]) -> str:
    """Return the path, with `~`, for a full path or for the name of one known project.

    Any other text is returned as it is, for the review's check to refuse.
    """
    if is_full_path(text):
        return text if "\0" in text else tilde(absolute(text))
    matches = projects_called(text, known_projects)
    return matches[0] if len(matches) == 1 else text


def checked_project(name: str, given_path: str, remedy_for_home: str = "") -> str:
    """Return the project's absolute path, or raise if the skill `name` cannot be placed there.

    The home is refused, because its .claude/skills is the global folder.
    """
    path = "" if "\0" in given_path else absolute(given_path)
    if not os.path.isdir(path):
        raise ChoiceError("bad-project", name, "not-a-folder", project=given_path)
    real = real_path(path)
    if within(real_path(home()), real):
        raise ChoiceError("bad-project", name, "home", remedy_for_home, project=tilde(path))
    if not all(within(folder, real) for folder in skills_folders_in(path, registry())):
        raise ChoiceError("bad-project", name, "leads-out", project=given_path)
    return path
