"""Lints one skill against the Agent Skills rules, and predicts what each agent will refuse."""

import os
import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from skilld.agents import registry, title
from skilld.agents.quirks import Trait
from skilld.base.git import conflicts
from skilld.base.lines import Group, Item, Style, group_by
from skilld.base.paths import real_path, tilde
from skilld.base.text import join_words, plural
from skilld.checks.discovery.traits import CAUSE_AND_REMEDY, Examined, examine, line_of
from skilld.checks.excerpts import mask_for, masked_path
from skilld.config import Config
from skilld.skills import SKILL_FILE
from skilld.skills.references import Weight, links_in, markdown_lines
from skilld.skills.tree import SkillTree, read_tree

_MOST_LINES = 500
MOST_COMPATIBILITY = 500

FIXED_PATH = "fixed-path"
RULES = (
    *CAUSE_AND_REMEDY,
    Trait.INNER_SKILL,
    *("name-mismatch", "long-compatibility", "long-file", "cut-at-hash", "merge-conflict"),
    *("broken-link", FIXED_PATH, "over-budget", "too-many-skills", "idle-filter"),
)


class Note(NamedTuple):
    """One warning from lint. The fields are the keys of its JSON."""

    line: int  # 0 for the file as a whole
    rule: str
    message: str
    remedy: str
    path: str = ""
    skill: str = ""  # empty for a note on the whole library
    agents: tuple[str, ...] = ()  # those that will not load the skill because of this
    dismissed: bool = False
    target: str = ""  # what a broken link leads to, from the skill's folder

    def to_json(self) -> dict[str, object]:
        return {**self._asdict(), "severity": "warning"}

    def masked(self, config: Config) -> "Note":
        """Return the note as it may be shown."""
        mask = mask_for(config)
        skill, remedy = mask(self.skill), self.remedy
        if skill != self.skill and self.rule == Trait.NAME_FORMAT:  # a respelt name would get past the mask
            _, remedy = CAUSE_AND_REMEDY[Trait.NAME_FORMAT]
        path = masked_path(mask, self.path, {root.path for root in config.roots})
        return self._replace(
            skill=skill, path=path, message=mask(self.message), remedy=mask(remedy), target=mask(self.target)
        )


def note_groups(notes: Iterable[Note], indent: str = "") -> list[Group]:
    """Describe the notes that are not dismissed, grouped by rule.

    Those that make an agent refuse come first.
    """

    def describe(note: Note) -> Item:
        place = f"{tilde(note.path)}:{note.line}" if note.line else tilde(note.path)
        label = f"{note.rule}:", Style.WARN
        return Item(((indent, f"{place}: ", label, " ", note.message), (indent, "  ", note.remedy)))

    active = sorted((note for note in notes if not note.dismissed), key=lambda note: not note.agents)
    return group_by(active, lambda note: note.rule, describe)


def _refusing_agents(trait: Trait) -> tuple[str, ...]:
    """Return the agents that will not load a skill with this trait. Only those with a probe are known."""
    tested = (agent for agent in registry().values() if agent.probe)
    return tuple(
        agent.name for agent in tested if trait in agent.quirks.refuses or trait is Trait.LOWER_CASE_FILE
    )


def lint_skill(
    name: str,
    folder: str,
    exists: Callable[[str], bool],
    route_traits: Iterable[Trait] = (),
    folder_name: str | None = None,
    skills_folders: Container[str] = (),
) -> list[Note]:
    """Return the notes on one skill.

    `exists` tells whether the skill has a file, by its path relative to the skill's folder.
    `route_traits` are traits of the path by which an agent reaches the skill.
    For a draft, `folder_name` is what its folder will be called.
    `skills_folders` are those in which a path can count on finding the skill.
    """
    examined = examine(folder)
    file = f"{folder}/{SKILL_FILE}"
    traits = {**examined.traits, **dict.fromkeys(route_traits, 1)}
    notes = [
        _trait_note(name, file, trait, line, examined.front.text("name"))
        for trait, line in traits.items()
        if trait in CAUSE_AND_REMEDY
    ]
    violations = (
        *_specification_violations(examined, folder_name or os.path.basename(folder)),
        *_broken_links(examined.text, exists),
    )
    notes += (note._replace(skill=name, path=file) for note in violations)
    linked = {note.target for note in notes if note.target}
    with suppress(OSError):
        more = _reference_notes(
            read_tree(real_path(folder)), folder_name or os.path.basename(folder), exists, skills_folders
        )
        notes += (
            each._replace(skill=name, path=f"{folder}/{each.path}")
            for each in more
            if each.target not in linked
        )
    return [*sorted(notes, key=lambda note: (not note.agents, note.line)), *_inner_skills(name, folder)]


def _trait_note(name: str, file: str, trait: Trait, line: int, stated_name: str = "") -> Note:
    """Return the note that says which agents refuse a skill with this trait, and why."""
    cause, remedy = CAUSE_AND_REMEDY[trait]
    if trait is Trait.NAME_FORMAT and (words := re.findall("[a-z0-9]+", stated_name.lower())):
        remedy = f"Call it {'-'.join(words)}."
    agents = _refusing_agents(trait)
    if len(agents) == sum(1 for agent in registry().values() if agent.probe):
        effect = "No agent will load this"
    else:
        effect = f"{join_words(map(title, agents))} will not load this"
    if hiding := join_words(agent.title for agent in registry().values() if trait in agent.quirks.hides):
        effect += f", and {hiding} will hide it from the model"
    message = f"{effect}: {cause}."
    return Note(skill=name, path=file, line=line, rule=trait, message=message, remedy=remedy, agents=agents)


def _specification_violations(examined: Examined, folder_name: str) -> Iterator[Note]:
    """Yield what breaks the Agent Skills rules, or is probably not what the author meant."""
    front = examined.front
    name, name_line = front.text("name"), line_of(front, "name")
    if name and name != folder_name:
        message = f"The name, {name}, is not the folder's, {folder_name}."
        yield Note(name_line, "name-mismatch", message, "Rename one of them.")
    if len(front.text("compatibility")) > MOST_COMPATIBILITY:
        message = f"`compatibility` is longer than {MOST_COMPATIBILITY} characters."
        yield Note(line_of(front, "compatibility"), "long-compatibility", message, "Shorten it.")
    for key in ("name", "description"):
        if key in front.fields and front.fields[key].cut:
            message = f"Agents read the {key} only up to the `#`, which starts a comment in YAML."
            remedy = "Put the whole value in double quotes."
            yield Note(line_of(front, key), "cut-at-hash", message, remedy)
    if line := conflicts.conflict_line(examined.text, is_markdown=True):
        yield Note(line, "merge-conflict", "It has a merge conflict.", conflicts.REMEDY)
    if (lines := len(examined.text.splitlines())) > _MOST_LINES:
        message = f"It has {lines:,} lines, and at most {_MOST_LINES} are advised."
        remedy = "Move the detail into files beside it, and link to them."
        yield Note(_MOST_LINES + 1, "long-file", message, remedy)


def _broken_links(text: str, exists: Callable[[str], bool]) -> Iterator[Note]:
    """Yield each relative Markdown link to a file that does not exist."""
    for number, line, language in markdown_lines(text):
        for written, path in links_in(line) if language is None else ():
            if not exists(path):
                yield _broken(number, f"It links to {written}", os.path.normpath(path))


def _broken(line: int, words: str, target: str) -> Note:
    remedy = "Add that file, or fix the link."
    return Note(line, "broken-link", f"{words}, which is not there.", remedy, target=target)


def _reference_notes(
    tree: SkillTree, folder_name: str, exists: Callable[[str], bool], skills_folders: Container[str]
) -> Iterator[Note]:
    """Yield a note for each need that is not there, and one for each other place that the skill assumes."""
    references = tree.references()
    # A skill that names several places for one file tries each of them.
    places = Counter(each.path for each in references if each.assumes)
    noted = set()
    for each in references:
        if each.weight is Weight.NEEDED and not exists(each.path):
            yield _broken(each.line, f"It refers to {each.written}", each.path)._replace(path=each.file)
        if (
            not each.assumes
            or each.assumes in skills_folders
            or each.assumes in noted
            or places[each.path] > 1
        ):
            continue
        is_own = each.rest in tree.statuses and (each.sibling == folder_name or not exists(each.path))
        if (each.rest != SKILL_FILE and each.rest) if is_own else exists(each.path):
            noted.add(each.assumes)
            message = f"The path {each.written} assumes another place: the skill is not in {each.assumes}/."
            remedy = (
                f"Write {each.rest if is_own else each.path} instead, which starts from this skill's folder."
            )
            yield Note(each.line, FIXED_PATH, message, remedy, path=each.file)


def _inner_skills(name: str, folder: str) -> Iterator[Note]:
    """Yield one note if the skill has another SKILL.md inside, which some agents load as well."""
    loaders = join_words(agent.title for agent in registry().values() if agent.quirks.loads_inner_skills)
    inner = []
    with suppress(OSError):
        names = read_tree(real_path(folder)).hashed().files
        inner = [
            f"{folder}/{name}" for name in names if name.endswith(f"/{SKILL_FILE}") and "/." not in f"/{name}"
        ]
    if inner:
        others = f" and {plural(len(inner) - 1, 'other')}" if len(inner) > 1 else ""
        message = f"{loaders} will load this{others} as well, though it lies inside the skill {name}."
        remedy = "Rename the file, or move it out of the skill."
        yield Note(skill=name, path=inner[0], line=1, rule=Trait.INNER_SKILL, message=message, remedy=remedy)


def misnamed_files(folders: Iterable[str]) -> Iterator[Note]:
    """Yield a note for each file such as `skill.md`, in folders where the scan found no SKILL.md."""
    for folder in folders:
        with suppress(OSError):
            for name in sorted(os.listdir(folder)):
                if name != SKILL_FILE and name.lower() == SKILL_FILE.lower():
                    yield _trait_note(os.path.basename(folder), f"{folder}/{name}", Trait.LOWER_CASE_FILE, 1)
