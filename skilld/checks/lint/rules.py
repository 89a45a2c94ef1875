"""Lint: the Agent Skills rules, and what each agent will refuse. It needs no agent."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote

from skilld.agents import registry, title
from skilld.agents.quirks import Trait
from skilld.catalog import SKILL_FILE, Source
from skilld.checks.lint.traits import MOST_NAME, WORDS, Examined, examine, line_of
from skilld.git import conflicts
from skilld.lines import Group, Item, Style, group_by
from skilld.system.paths import tilde
from skilld.text import join_words, plural

_MOST_LINES = 500
_MOST_COMPATIBILITY = 500
_LARGEST_SHOWN = 10
_MOST_INNER_FOLDERS = 2000
LEGAL_NAME = r"[a-z0-9]+(?:-[a-z0-9]+)*"
_LINK = re.compile(r"""\]\(\s{0,9}(?:<([^<>]{1,500})>|([^\s()<>]{1,500}))(?:\s{1,9}["'][^()]{0,300})?\)""")
_FENCE = re.compile(r"[ >]*(`{3,}|~{3,})(.*)")


RULES = (
    *WORDS,
    Trait.INNER_SKILL,
    *("name-format", "name-mismatch", "long-compatibility", "long-file", "cut-at-hash", "merge-conflict"),
    *("broken-link", "over-budget", "too-many-skills", "idle-filter"),
)


class Note(NamedTuple):
    skill: str
    path: str
    line: int
    rule: str
    message: str
    remedy: str
    agents: tuple[str, ...] = ()  # those that will not load the skill for it
    dismissed: bool = False

    def to_json(self) -> dict[str, object]:
        return {**self._asdict(), "severity": "warning"}


def note_groups(notes: Iterable[Note], indent: str = "") -> list[Group]:
    """Describe the notes that are not dismissed, rule by rule, and first those that make an agent refuse."""

    def describe(note: Note) -> Item:
        place = f"{tilde(note.path)}:{note.line}" if note.line else tilde(note.path)
        label = f"{note.rule}:", Style.WARN
        return Item(((indent, f"{place}: ", label, " ", note.message), (indent, "  ", note.remedy)))

    active = sorted((note for note in notes if not note.dismissed), key=lambda note: not note.agents)
    return group_by(active, lambda note: note.rule, describe)


def refusers(trait: Trait) -> tuple[str, ...]:
    tested = (agent for agent in registry().values() if agent.probe)
    return tuple(a.name for a in tested if trait in a.quirks.refuses or trait is Trait.LOWER_CASE_FILE)


def lint_skill(
    name: str,
    folder: str,
    of_route: Iterable[Trait] = (),
    folder_name: str | None = None,
    exists: Callable[[str], bool] | None = None,
) -> list[Note]:
    """Return the notes on one skill.

    For a draft, `folder_name` is what its folder will be called, and `exists` tells whether a path
    that is relative to that folder will be there.
    """
    seen = examine(folder)
    file = f"{folder}/{SKILL_FILE}"
    traits = {**seen.traits, **dict.fromkeys(of_route, 1)}
    notes = [_about_trait(name, file, trait, line) for trait, line in traits.items() if trait in WORDS]
    rules = (
        *_specification(seen, folder_name or os.path.basename(folder)),
        *_broken_links(seen.text, exists or (lambda path: os.path.exists(f"{folder}/{path}"))),
    )
    notes += (Note(name, file, *rule) for rule in rules)
    return [*sorted(notes, key=lambda note: (not note.agents, note.line)), *_inner_skills(name, folder)]


def _about_trait(name: str, file: str, trait: Trait, line: int) -> Note:
    cause, remedy = WORDS[trait]
    agents = refusers(trait)
    everyone = len(agents) == sum(1 for agent in registry().values() if agent.probe)
    who = "No agent will" if everyone else f"{join_words(map(title, agents))} will not"
    hiders = join_words(agent.title for agent in registry().values() if trait in agent.quirks.hides)
    message = f"{who} load this{f', and {hiders} will hide it from the model' if hiders else ''}: {cause}."
    return Note(name, file, line, trait, message, remedy, agents)


def _specification(seen: Examined, folder_name: str) -> Iterator[tuple[int, str, str, str]]:
    front = seen.front
    name, at = front.text("name"), line_of(front, "name")
    told = {Trait.SPACE_IN_NAME, Trait.NON_ASCII_NAME, Trait.SYMBOL_IN_NAME} & set(seen.traits)
    if name and not told and not re.fullmatch(LEGAL_NAME, name):
        message = f"A name should be up to {MOST_NAME} lower-case letters, digits and single inner hyphens."
        yield (
            at,
            "name-format",
            message,
            f"Call it {'-'.join(re.findall('[a-z0-9]+', name.lower())) or 'so'}.",
        )
    if name and name != folder_name:
        yield (
            at,
            "name-mismatch",
            f"The name, {name}, is not the folder's, {folder_name}.",
            "Rename one of them.",
        )
    if len(front.text("compatibility")) > _MOST_COMPATIBILITY:
        message = f"`compatibility` is longer than {_MOST_COMPATIBILITY} characters."
        yield line_of(front, "compatibility"), "long-compatibility", message, "Shorten it."
    for key in ("name", "description"):
        if key in front.fields and front.fields[key].cut:
            message = f"Agents read the {key} only up to the `#`, which starts a comment in YAML."
            yield line_of(front, key), "cut-at-hash", message, "Put the whole value in double quotes."
    if line := conflicts.conflict_line(seen.text, is_markdown=True):
        yield line, "merge-conflict", "It has a merge conflict.", conflicts.REMEDY
    if (lines := len(seen.text.splitlines())) > _MOST_LINES:
        message = f"It has {lines:,} lines, and at most {_MOST_LINES} are advised."
        yield _MOST_LINES + 1, "long-file", message, "Move the detail into files beside it, and link to them."


def _prose(text: str) -> Iterator[tuple[int, str]]:
    """The lines outside code, without their inline code."""
    fence = ""
    for number, line in enumerate(text.split("\n"), 1):
        mark = _FENCE.match(line)
        if mark and not fence and "`" not in mark[2]:
            fence = mark[1]
        elif mark and fence and mark[1].startswith(fence) and not mark[2].strip():
            fence = ""
        elif not fence and "](" in line:
            yield number, "".join(line.replace("``", "`").split("`")[::2])


def _broken_links(text: str, exists: Callable[[str], bool]) -> Iterator[tuple[int, str, str, str]]:
    for number, line in _prose(text):
        for match in _LINK.finditer(line):
            written = match[1] or match[2]
            path = unquote(re.split("[#?]", written)[0])
            # Not a URL, an absolute path, a placeholder, or a bare word such as `url`.
            if re.match(r"[A-Za-z][\w+.-]*:|[/~]", path) or re.search(r"[{}$*\[\0]|\.\.\.", path):
                continue
            if re.search("[./]", path) and not exists(path):
                yield (
                    number,
                    "broken-link",
                    f"It links to {written}, which is not there.",
                    "Add that file, or fix the link.",
                )


def _inner_skills(name: str, folder: str) -> Iterator[Note]:
    loaders = join_words(agent.title for agent in registry().values() if agent.quirks.loads_inner_skills)
    inner = []
    for _, (place, folders, files) in zip(range(_MOST_INNER_FOLDERS), os.walk(folder), strict=False):
        folders[:] = sorted(each for each in folders if not each.startswith("."))
        if SKILL_FILE in files and place != folder:
            inner.append(f"{place}/{SKILL_FILE}")
    if inner:
        others = f" and {plural(len(inner) - 1, 'other')}" if inner[1:] else ""
        message = f"{loaders} will load this{others} as well, though it lies inside the skill {name}."
        yield Note(
            name, inner[0], 1, Trait.INNER_SKILL, message, "Rename the file, or move it out of the skill."
        )


def misnamed_files(folders: Iterable[str]) -> Iterator[Note]:
    """For the folders in which the scan found no SKILL.md."""
    for folder in folders:
        with suppress(OSError):
            for name in sorted(os.listdir(folder)):
                if name != SKILL_FILE and name.lower() == SKILL_FILE.lower():
                    yield _about_trait(os.path.basename(folder), f"{folder}/{name}", Trait.LOWER_CASE_FILE, 1)


def over_budget(agent: str, sources: Sequence[Source]) -> Iterator[Note]:
    """The descriptions to shorten, largest first."""
    quirks = registry()[agent].quirks
    total = quirks.built_in + sum(len(source.name) + len(source.description) + 4 for source in sources)
    largest = sorted(sources, key=lambda source: -len(source.description))[:_LARGEST_SHOWN]
    if quirks.most_skills and len(sources) > quirks.most_skills:
        message = (
            f"{title(agent)} loads {quirks.most_skills} skills from a folder, and gets {len(sources):,}."
        )
        remedy = f'Disable some, or give them:  skip_agents = ["{agent}"]'
        yield Note("", sources[0].root.path, 0, "too-many-skills", message, remedy)
    for source in largest if quirks.budget and total > quirks.budget else ():
        yield Note(
            source.name,
            source.file,
            line_of(examine(source.path).front, "description"),
            "over-budget",
            f"This description has {len(source.description):,} characters, "
            f"and is one of the {len(largest)} longest. "
            f"{title(agent)}'s list has about {total:,}, and past {quirks.budget:,} {quirks.past_budget}.",
            "Shorten it, or disable skills that you do not use.",
        )
