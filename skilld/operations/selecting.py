"""Turns the selectors that a user has typed into the names of skills."""

import os
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from skilld.base.paths import absolute, tilde, within
from skilld.base.problems import Remedy, SkilldError
from skilld.base.requests import FROM, NAME, PATH, PLUGIN, ROOT, SET, Enable, ListSkills, is_plain_name
from skilld.base.text import did_you_mean, join_words
from skilld.config import Root
from skilld.links.survey import Library
from skilld.skills import Entry, Source, State
from skilld.skills.selectors import matches_pattern
from skilld.skills.sources import Sources


class Selected(NamedTuple):
    name: str
    source: Source | None = None  # set if the selector means this source alone, as `root:NAME` does

    @property
    def root(self) -> str | None:
        return self.source.root.name if self.source else None

    @property
    def path(self) -> str | None:
        return self.source.path if self.source else None

    @property
    def label(self) -> str:
        return self.source.label if self.source else self.name


class Selection(NamedTuple):
    skills: list[Selected]
    failures: list[tuple[str, SkilldError]]  # the selectors that match nothing
    is_one_name: bool  # a single name was typed, so the command raises its error, and prints no list

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(each.name for each in self.skills))


def gone_source(library: Library, name: str, path: str, root_name: str = "") -> Source:
    """Describe a skill that is no longer at this path, so that selectors can match it."""
    roots = (root for root in library.inputs.config.roots if within(path, root.path))
    root = next(roots, Root(root_name, os.path.dirname(path)))
    root = root._replace(name=root_name or root.name)
    return Source(name=name, link=name, root=root, path=path, real=path, parent_folders=())


def lost_sources(library: Library) -> list[Source]:
    return [gone_source(library, loss.name, loss.path) for loss in library.losses]


def select(
    library: Library, selectors: Sequence[str], other_names: Collection[str] = (), gone: Iterable[Source] = ()
) -> Selection:
    """Return the skills that the selectors mean, each once. Raise if none of them matches anything.

    A plain name is passed on even if no source has it, as each command has its own words for that.
    `other_names` are those that the command knows beside the sources', such as the found skills'.
    `gone` are the skills that no longer exist and that the command can deal with.
    """
    absent = library.selectable._replace(
        sources=Sources(Entry(source, State.EFFECTIVE) for source in gone),
        installed={**library.origins.lock_file_entries, **library.origins.installed},
    )
    skills: dict[tuple[str, str], Selected] = {}
    failures = []
    exact = {name.casefold() for name in other_names}
    names_only = True
    for selector in selectors:
        is_known = library.sources.called(selector) or absent.sources.called(selector)
        if selector.startswith(PATH):
            matches = library.selectable.matching(selector) or absent.matching(selector)
            chosen = [Selected(source.name, source) for source, _ in matches]
        elif is_plain_name(selector) or selector.startswith(NAME) or selector.casefold() in exact or is_known:
            chosen = [Selected(selector.removeprefix(NAME))]
        else:
            names_only = False
            matches = library.selectable.matching(selector)
            chosen = [Selected(source.name, source if by_root else None) for source, by_root in matches]
            chosen += (Selected(source.name, source) for source, _ in absent.matching(selector))
            chosen += (Selected(name) for name in sorted(other_names) if matches_pattern(name, selector))
        if not chosen:
            failures.append((selector, no_match_error(library, selector)))
        for each in chosen:
            skills.setdefault((each.name.casefold(), each.source.path if each.source else ""), each)
    if failures and not skills:
        raise failures[0][1]
    once = [each for (name, path), each in skills.items() if not (path and (name, "") in skills)]
    return Selection(once, failures, is_one_name=names_only and len(selectors) == 1)


def no_source_error(path: str) -> SkilldError:
    remedy = Remedy("It may have been moved or deleted.", "See the skills", ListSkills())
    return SkilldError("unknown-skill", path, f"There is no skill at {tilde(path)}.", remedy)


def no_match_error(library: Library, selector: str) -> SkilldError:
    """Return the error for a selector that matches no skill."""
    if is_plain_name(selector) or selector.startswith(NAME):
        return library.unknown_skill_error(selector.removeprefix(NAME))
    if selector.startswith(PATH):
        return no_source_error(absolute(selector.removeprefix(PATH)))
    if selector.startswith(PLUGIN) and library.with_plugins().selectable.matching(selector):
        message = f"{selector} gives skilld no skill, as it is not shared, or is off in its agent."
        return SkilldError("no-match", selector, message, Remedy("Share it", Enable((selector,))))
    known = {
        PLUGIN: sorted({each.name for each in library.plugins.installed}),
        ROOT: [root.name for root in library.inputs.config.roots],
        SET: list(library.inputs.policy.sets),
        FROM: sorted({entry.origin.short for entry in library.origins.installed.values()}),
    }
    kind, colon, value = selector.partition(":")
    remedy: str | Remedy = Remedy("See the names", ListSkills())
    if (choices := known.get(kind + colon)) and value not in choices:
        choices = [f"{kind}:{each}" for each in choices]
        remedy = did_you_mean(selector, choices, f"Choose from {join_words(choices, 'or')}.")
    return SkilldError("no-match", selector, f"{selector} matches no skill.", remedy)
