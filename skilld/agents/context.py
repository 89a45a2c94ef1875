"""The parts of a `Recipe`: how to make an agent send its list of skills to a model, and how to read it.

Of the user's settings, only the keys and variables that a recipe names are read, so no secret reaches a
scratch home. Few commands need a recipe, so an agent's module imports this one only to build it.
"""

import html
import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from skilld.agents.quirks import Trait
from skilld.agents.settings import read_settings, value_at

ANY_MODEL = "stand-in"  # the name for the model where the agent needs one, and the user has chosen none
# Some agents do not escape the descriptions in their XML, so an XML parser cannot read it.
_XML_START = re.compile(r"<available_skills>\s*<skill>")
_XML_END = "</available_skills>"
_XML_ENTRY = re.compile(r"<skill>\s*(?:<id>[^<]*</id>\s*)?<name>([^<]*)</name>\s*(<description>)?")


class Carried(NamedTuple):
    """Names what is carried over to the scratch home. In a dotted key, `*` stands for every name or item."""

    files: Mapping[str, Sequence[str]]  # the keys, by a file's path from the agent's own folder
    variables: tuple[str, ...] = ()
    # Keys that the agent rewrites as it is used. A change to them does not put a result out of date.
    usage_files: Mapping[str, Sequence[str]] = {}


class Choices(NamedTuple):
    """The values of what is carried over."""

    files: Mapping[str, dict[str, Any]]
    variables: Mapping[str, str]

    def value(self, key: str) -> Any:
        """Return the value of a dotted key, from the last file that has it, or None."""
        values = (value_at(content, key) for content in reversed(list(self.files.values())))
        return next((value for value in values if value is not None), None)

    def text(self, *keys: str) -> str:
        """Return the first of these variables or dotted keys that holds text, or an empty string."""
        values = (self.variables.get(key) or self.value(key) for key in keys)
        return next((value for value in values if isinstance(value, str) and value.isprintable()), "")

    def number(self, *keys: str) -> float | None:
        """Return the first of these variables or dotted keys that holds a positive number, or None."""
        for value in (self.variables.get(key) or self.value(key) for key in keys):
            if str(value).replace(".", "", 1).isdecimal() and 0 < float(value) < 1e12:
                return float(value)
        return None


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


def read_choices(carried: Carried, home: str, with_usage: bool = False) -> Choices:
    """Read the choices from `home`, which is the agent's real folder, and from the environment."""
    files = {}
    for name, keys in {**carried.files, **(carried.usage_files if with_usage else {})}.items():
        content = read_settings(os.path.normpath(f"{home}/{name}"))
        if picked := _picked(content, [key.split(".") for key in keys]):
            files[name] = picked
    return Choices(files, {name: os.environ[name] for name in carried.variables if name in os.environ})


def _picked(value: Any, keys: Sequence[Sequence[str]]) -> Any:
    """Return only the parts of a value that these keys lead to, or None. Each key is a list of its steps.

    A key takes a plain value or a list of those. It never takes a whole table, which could hold a secret.
    """
    ends_here = [key for key in keys if not key]

    def keys_below(name: str) -> list[Sequence[str]]:
        return [key[1:] for key in keys if key and key[0] in (name, "*")]

    if isinstance(value, list):
        items = [kept for item in value if (kept := _picked(item, ends_here + keys_below("*"))) is not None]
        return items if items or ends_here else None  # an empty list can mean that nothing is allowed
    if isinstance(value, dict):
        parts = {name: _picked(part, below) for name, part in value.items() if (below := keys_below(name))}
        return {name: part for name, part in parts.items() if part is not None} or None
    return value if ends_here and isinstance(value, str | int | float) else None


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings of `base` with those of `changes` on top, table by table."""
    result = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = merged(result[key], value) if both_tables else value
    return result


def read_xml_list(text: str) -> SkillList | None:
    """Return the list in the XML that most agents use, or None if the text has none."""
    start = _XML_START.search(text)
    if start is None or _XML_END not in text[start.end() :]:
        return None
    listed = text[start.start() : text.rindex(_XML_END) + len(_XML_END)]
    entries = []
    for entry in _XML_ENTRY.finditer(listed):
        description = listed[entry.end() : listed.find("</description>", entry.end())] if entry[2] else ""
        entries.append(ListEntry(html.unescape(entry[1]).strip(), html.unescape(description).strip()))
    return SkillList(tuple(entries), listed)


def xml_entry(name: str, description: str, location: str) -> str:
    """Return one entry, with a line for each of its parts."""
    name, description, location = map(html.escape, (name, description, location))
    return (
        f"  <skill>\n    <name>{name}</name>\n    <description>{description}</description>\n"
        f"    <location>{location}</location>\n  </skill>\n"
    )
