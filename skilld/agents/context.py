"""The parts of a `Recipe`: how to make an agent send its list of skills to a model, and how to read it.

Of the user's settings, only the keys and variables that a recipe names are read, so no secret reaches a
scratch home.
"""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from skilld.agents.probes import Setting, Start
from skilld.agents.quirks import Trait
from skilld.agents.settings import Choices, read_settings
from skilld.base.noting import note_variables

ALL_OF_XML = "&<>\"'"
ANY_MODEL = "stand-in"  # the name for the model where the agent needs one, and the user has chosen none
# Some agents do not escape the descriptions in their XML, so an XML parser cannot read it.
_XML_START = r"<available_skills>\s*<skill>"
_XML_END = "</available_skills>"
_XML_ENTRY = r"<skill>\s*(?:<id>[^<]*</id>\s*)?<name>([^<]*)</name>\s*(<description>)?"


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
    entry: str  # one skill in the list, with {name}, {description}, and its folder's {link} or {real} path
    past_it: str  # what the agent does then, for a message
    setting: str = ""  # how the user raises it, for a message
    kept_past_it: Literal["nothing", "name", "first line"] = "nothing"  # what surely stays of each skill
    escapes: str = ""  # the characters that it writes as XML entities
    length: Callable[[str], int] = len  # how many characters the agent counts for a text
    most_description: Callable[[Choices], int | None] = lambda _: None  # it always cuts a longer one
    sends_descriptions: Callable[[Choices], bool] = lambda _: True
    adds_field: str = ""  # a key of the frontmatter whose text it adds to the description
    is_at_risk: Callable[[str], bool] = lambda _: True  # whether this description can lose something
    to_do: str = "Shorten the longest descriptions"  # what helps those that can, for a message


class Recipe(NamedTuple):
    """How to measure one agent."""

    start: Callable[[Setting], Start]
    read: Callable[[str], SkillList | None]  # finds the list in one text of a request
    # The keys that are carried over to the scratch home, by a file's path from the agent's own folder.
    # In a dotted key, `*` stands for every name or item.
    settings: Mapping[str, Sequence[str]]
    variables: tuple[str, ...] = ()  # likewise
    # Likewise, but the agent rewrites these as it is used, so a change does not put a result out of date.
    usage: Mapping[str, Sequence[str]] = {}
    leaves_out: tuple[Trait, ...] = ()  # a skill with one of these has asked not to be listed
    # Tells from a SKILL.md whether the agent lists that skill only if certain programs or keys are there.
    has_requirements: Callable[[str], bool] = lambda _: False
    # Returns the setting that keeps the whole list from the model, although the agent loads the skills.
    withheld_by: Callable[[Choices], str | None] = lambda _: None
    budget: Budget | None = None
    names_only: str = ""  # what to say if its settings keep all descriptions out of the list

    def choices(self, home: str, with_usage: bool = False) -> Choices:
        """Read what is carried over: from the agent's real folder `home`, and from the environment."""
        files = {}
        for name, keys in {**self.settings, **(self.usage if with_usage else {})}.items():
            content = read_settings(os.path.normpath(f"{home}/{name}"))
            if picked := _picked(content, [key.split(".") for key in keys]):
                files[name] = picked
        note_variables(*self.variables)
        return Choices(files, {name: os.environ[name] for name in self.variables if name in os.environ})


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
    import html  # slow to import, and every command loads this module

    start = re.search(_XML_START, text)
    if start is None or _XML_END not in text[start.end() :]:
        return None
    listed = text[start.start() : text.rindex(_XML_END) + len(_XML_END)]
    entries = []
    for entry in re.finditer(_XML_ENTRY, listed):
        description = listed[entry.end() : listed.find("</description>", entry.end())] if entry[2] else ""
        entries.append(ListEntry(html.unescape(entry[1]).strip(), html.unescape(description).strip()))
    return SkillList(tuple(entries), listed)
