"""Resolves selectors: a name, a shell pattern, `root:`, `from:`, `set:`, `plugin:`, `name:` or `path:`."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from skilld.base.addresses import without_credentials
from skilld.base.paths import absolute
from skilld.base.requests import FROM, NAME, PATH, PLUGIN, ROOT, SET, is_plain_name
from skilld.base.text import matches_shell_pattern
from skilld.config import Catalog
from skilld.skills import Source
from skilld.skills.lock_file import Entries, Origin
from skilld.skills.plugins import Plugins
from skilld.skills.sources import Sources

_ADDRESS_START = re.compile(r"(?:git\+)?(?:[a-z]+://(?:[^/@]*@)?|[\w.-]+@)?(?:github\.com[:/]|github:)?")


def matches_pattern(name: str, pattern: str) -> bool:
    return matches_shell_pattern(name.casefold(), pattern.casefold())


class Match(NamedTuple):
    source: Source
    by_root: bool  # the selector means this very source, and not others of its name


class Selectable(NamedTuple):
    """All that a selector can refer to."""

    sources: Sources
    sets: Mapping[str, Sequence[str]]  # the selectors of each, by its name
    installed: Entries  # what each folder of the managed root came from
    catalogs: Sequence[Catalog]
    plugins: Plugins = Plugins()

    def matching(self, selector: str, open_sets: frozenset[str] = frozenset()) -> list[Match]:
        """Return the sources that a selector means, ignoring case. An exact name wins over a pattern.

        `open_sets` are those that are being resolved, so that sets may contain each other.
        """
        if selector.startswith(PATH):
            path = absolute(selector.removeprefix(PATH))
            return [Match(each, by_root=True) for each in self.sources.all if each.path == path]
        entries = self.sources.called(selector.removeprefix(NAME))
        if entries or is_plain_name(selector) or selector.startswith(NAME):
            return [Match(entry.source, by_root=False) for entry in entries]
        value = selector.partition(":")[2]
        if selector.startswith(SET):
            names = {name for name in self.sets if matches_pattern(name, value)} - open_sets
            selectors = (each for name in sorted(names) for each in self.sets[name])
            return [match for each in selectors for match in self.matching(each, open_sets | names)]
        sources = self.sources.all
        if selector.startswith(ROOT):
            return [Match(each, by_root=True) for each in sources if matches_pattern(each.root.name, value)]
        if selector.startswith(PLUGIN):
            return [
                Match(each, by_root=True) for each in sources if matches_pattern(each.root.name, selector)
            ]
        if selector.startswith(FROM):
            named = next((each.source for each in self.catalogs if each.name == value), value)
            chosen = [each for each in sources if self._was_installed_from(each, named)]
        else:
            chosen = [
                each
                for each in sources
                if matches_pattern(each.name, selector) or matches_pattern(each.link, selector)
            ]
        return [Match(each, by_root=False) for each in chosen]

    def sets_by_skill(self) -> dict[str, list[str]]:
        """Return the sets of each skill that is in any, by the skill's folded name."""
        result: dict[str, list[str]] = {}
        for name in sorted(self.sets):
            for skill in {match.source.name.casefold() for match in self.members(name)}:
                result.setdefault(skill, []).append(name)
        return result

    def members(self, name: str) -> list[Match]:
        return [match for each in self.sets[name] for match in self.matching(each, frozenset([name]))]

    def _was_installed_from(self, source: Source, typed: str) -> bool:
        entry = self.installed.get(os.path.basename(source.path)) or self.installed.get(source.name)
        return entry is not None and source.root.managed and names_origin(typed, entry.origin)


def names_origin(typed: str, origin: Origin) -> bool:
    """Tell whether what follows `from:` means this origin."""
    place, pattern = _comparable(origin.source), _comparable(typed)
    # A folder within the source counts too, and so does one that holds it.
    within_source = f"{place}/{origin.path}/".casefold()
    return matches_pattern(place, pattern) or within_source.startswith(f"{pattern}/".casefold())


def _comparable(source: str) -> str:
    """Return a source without what differs between its spellings, such as `https://github.com/` or `.git`."""
    address = _ADDRESS_START.sub("", os.path.expanduser(without_credentials(source)), count=1)
    return address.rstrip("/").removesuffix(".git").replace(":", "/")
