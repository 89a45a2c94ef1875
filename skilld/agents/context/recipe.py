"""The types that describe how to measure what one agent's model gets."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from skilld.agents.context.choices import Carried, Choices
from skilld.agents.quirks import Trait

ANY_MODEL = "stand-in"  # the name for the model where the agent needs one, and the user has chosen none


class Setting(NamedTuple):
    """What an agent is started with."""

    url: str  # of the stand-in model
    prompt: str
    cache: str  # a folder that is kept until the agent's program changes
    choices: Choices
    version: str  # of the program, if the agent's versions differ and it is known


class Start(NamedTuple):
    """How to run the agent's program so that it sends the prompt to the stand-in model."""

    arguments: tuple[str, ...]
    variables: Mapping[str, str] = {}  # added to its environment
    files: Mapping[str, Mapping[str, Any]] = {}  # settings, by their path from the agent's own folder
    tries_other_addresses: bool = False  # so it is started only in a private network


class ListEntry(NamedTuple):
    """One skill in the list that the model gets."""

    name: str
    description: str = ""  # where its end is not marked, the rest of the list follows it


class SkillList(NamedTuple):
    """The list that the model gets. It includes the agent's own skills."""

    entries: tuple[ListEntry, ...]
    text: str


class Budget(NamedTuple):
    """How long an agent lets its list grow. Lint predicts from it, with no agent."""

    characters: Callable[[Choices], int]
    own: Callable[[Choices], int]  # how many of those its own skills and the text around the list take
    entry: Callable[[str, str, str], str]  # writes a skill's name, description and path as the list has them
    past_it: str  # what the agent does then, for a message
    setting: str = ""  # how the user raises it, for a message
    length: Callable[[str], int] = len  # how many characters the agent counts for a text
    most_description: Callable[[Choices], int | None] = lambda _: None  # it always cuts a longer one
    sends_descriptions: Callable[[Choices], bool] = lambda _: True
    is_at_risk: Callable[[str], bool] = lambda _: True  # whether this description can lose something
    to_do: str = "Shorten the longest descriptions"  # what helps those that can, for a message


class Recipe(NamedTuple):
    """How to measure one agent."""

    carried: Carried
    start: Callable[[Setting], Start]
    read: Callable[[str], SkillList | None]  # finds the list in one text of a request
    leaves_out: tuple[Trait, ...] = ()  # a skill with one of these has asked not to be listed
    # Tells from a SKILL.md whether the agent lists that skill only if certain programs or keys are there.
    has_requirements: Callable[[str], bool] = lambda _: False
    # Returns the setting that keeps the whole list from the model, although the agent loads the skills.
    withheld_by: Callable[[Choices], str | None] = lambda _: None
    budget: Budget | None = None
    names_only: str = ""  # what to say if its settings keep all descriptions out of the list
