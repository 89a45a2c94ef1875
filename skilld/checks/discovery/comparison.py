"""Compares what an agent says it loads with what it should, and finds a cause for each miss."""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from skilld.agents.model import Agent
from skilld.agents.probing import Answer, Loaded
from skilld.catalog import SKILL_FILE
from skilld.checks.discovery.expectation import AgentSwitches, Expected, name_for
from skilld.checks.lint.traits import WORDS
from skilld.system.paths import path_and_parents, tilde
from skilld.text import command_line, one_line

_LINK_FAULTS = {
    "pending": ("its link is not in place", "Make it:  skilld sync"),
    "conflict": ("something else has its name at {path}", "See what:  skilld check links"),
}


class SkillRemark(NamedTuple):
    name: str
    reason: str
    remedy: str = ""
    path: str = ""
    dismissed: bool = False


class Comparison(NamedTuple):
    seen: tuple[Expected, ...] = ()
    missing: tuple[SkillRemark, ...] = ()
    switched_off: tuple[SkillRemark, ...] = ()
    unproven: tuple[SkillRemark, ...] = ()  # this probe cannot show them either way
    twice: tuple[SkillRemark, ...] = ()
    unexpected: tuple[SkillRemark, ...] = ()


class Comparer:
    def __init__(self, agent: Agent, answer: Answer, own_names: Collection[str], cwd: str | None) -> None:
        """`own_names` are the agent's built-in commands, where it lists those among the skills."""
        self.agent = agent
        self.answer = answer
        self.own_names = own_names
        self.cwd = cwd
        self.by_real: dict[str, list[Loaded]] = {}
        self.by_name: dict[str, list[Loaded]] = {}
        for skill in answer.skills:
            if skill.path:
                self.by_real.setdefault(_real_folder(skill.path), []).append(skill)
            if skill.name not in own_names:
                self.by_name.setdefault(skill.name, []).append(skill)
        self.complaints = {_real_folder(path): words for path, words in answer.complaints.items()}

    def compare(self, wanted: Sequence[Expected], switches: AgentSwitches) -> Comparison:
        seen: list[Expected] = []
        absent: list[Expected] = []
        off, doubtful = [], []
        accounted: set[Loaded] = set()
        for expected in wanted:
            sightings = self._sightings(expected)
            accounted.update(sightings)
            if switch := switches.off(expected):
                reason = f"it is switched off under {switch.key} in {tilde(switch.file)}"
                off.append(
                    SkillRemark(expected.source.name, reason, "Remove it there.", expected.source.path)
                )
            elif doubt := next((skill.doubt for skill in sightings if skill.doubt), None):
                doubtful.append(SkillRemark(expected.source.name, doubt, path=expected.source.path))
            else:
                (seen if sightings else absent).append(expected)
        unlisted = {expected: why for expected in absent if (why := self._why_unlisted(expected))}
        # It lists no such skill, but it does count them.
        if unlisted and self.answer.total is not None and not self.cwd:
            if self.answer.total - len(self.answer.skills) >= len(unlisted):
                seen += unlisted
                absent = [expected for expected in absent if expected not in unlisted]
            unlisted = {}
        strangers = (
            [] if self.cwd else [s for each in self.by_name.values() for s in each if s not in accounted]
        )
        crowd = Counter(expected.folder.real for expected in seen)
        return Comparison(
            tuple(seen),
            tuple(
                self._miss(each, crowd[each.folder.real] + len(strangers) + len(off) + len(doubtful))
                for each in absent
                if each not in unlisted
            ),
            tuple(off),
            (
                *doubtful,
                *(
                    SkillRemark(each.source.name, why, path=each.source.path)
                    for each, why in unlisted.items()
                ),
            ),
            () if self.cwd else tuple(self._twice()),
            tuple(SkillRemark(s.name, self._whence(s, wanted), path=s.path or "") for s in strangers),
        )

    def _sightings(self, expected: Expected) -> list[Loaded]:
        with_path = self.by_real.get(expected.source.real, [])
        if self.cwd:  # it also walks up into other folders, and those do not count
            with_path = [s for s in with_path if _seat(s) == expected.folder.real]
        if with_path or expected.fault:
            return with_path
        # A bare name proves the skill only if the link is right, and no other folder is its source.
        named = [
            skill
            for name in {name_for(self.agent.name, expected), expected.source.name}
            for skill in self.by_name.get(name, ())
            if not skill.path
            and (skill.folder is None or os.path.realpath(skill.folder) == expected.folder.real)
        ]
        if self.cwd and not self._in_reach(expected):
            return []
        return named

    def _in_reach(self, expected: Expected) -> bool:
        """Whether Claude, started in `cwd`, looks in the folder: it walks up to the top of the checkout."""
        for step in path_and_parents(os.path.realpath(self.cwd or "")):
            if os.path.realpath(f"{step}/.claude/skills") == expected.folder.real:
                return True
            if os.path.lexists(f"{step}/.git"):
                break
        return False

    def _why_unlisted(self, expected: Expected) -> str | None:
        traits = expected.traits()
        if (
            expected.fault
            or set(traits) & set(self.agent.quirks.refuses)
            or (self.cwd and not self._in_reach(expected))
        ):
            return None
        if name_for(self.agent.name, expected) in self.own_names:
            return "it has the name of one of the agent's own commands"
        if set(traits) & set(self.agent.quirks.unlisted):
            return "its frontmatter keeps it out of the agent's list"
        return None

    def _miss(self, expected: Expected, crowd: int) -> SkillRemark:
        source = expected.source
        return SkillRemark(source.name, *self._cause(expected, crowd), source.path)

    def _cause(self, expected: Expected, crowd: int) -> tuple[str, str]:
        source, quirks = expected.source, self.agent.quirks
        why = f"See its whole story:  {command_line('why', source.name)}"
        if expected.fault:
            default = (f"its link is held up by {expected.fault}", "See why:  skilld status")
            reason, remedy = _LINK_FAULTS.get(expected.fault, default)
            return reason.format(path=tilde(expected.path)), remedy
        quirk = next((WORDS[trait] for trait in expected.traits() if trait in quirks.refuses), None)
        if words := self.complaints.get(source.real):
            hint = f" ({quirk[0]})" if quirk else ""
            return f'it says "{one_line(words)[:300]}"{hint}', quirk[
                1
            ] if quirk else f"Fix {tilde(source.file)}."
        if quirk:
            return quirk
        if self.cwd and not self._in_reach(expected):
            reason = f"from {tilde(self.cwd)} it does not look in {tilde(expected.folder.path)}"
            return (
                reason,
                "Give the target a `cwd` below the folder that holds its .claude, in the same checkout.",
            )
        if rival := next(iter(self.by_name.get(name_for(self.agent.name, expected), ())), None):
            place = tilde(os.path.dirname(rival.path) if rival.path else rival.folder or "another folder")
            return (
                f"it loads another skill of that name instead, from {place}",
                "Remove or rename one of the two.",
            )
        if quirks.most_skills and crowd >= quirks.most_skills:
            remedy = f'Disable some, or give them:  skip_agents = ["{self.agent.name}"]'
            return f"it loads only {quirks.most_skills} skills from one folder", remedy
        return "it skips it without saying why", why

    def _twice(self) -> list[SkillRemark]:
        groups = {tuple(each) for each in (*self.by_real.values(), *self.by_name.values()) if len(each) > 1}
        return sorted(
            SkillRemark(
                group[0].name,
                " and ".join(tilde(os.path.dirname(s.path or "")) for s in group),
                "Remove one.",
            )
            for group in groups
        )

    def _whence(self, skill: Loaded, wanted: Sequence[Expected]) -> str:
        if not skill.path:
            return "it is not in skilld's layout"
        around = set(path_and_parents(_real_folder(skill.path)))
        outer = next((expected.source for expected in wanted if expected.source.real in around), None)
        return tilde(os.path.dirname(skill.path)) + (f", inside the skill {outer.name}" if outer else "")


def _real_folder(path: str) -> str:
    return os.path.realpath(path.removesuffix(f"/{SKILL_FILE}"))


def _seat(skill: Loaded) -> str:
    """The real skills folder that it was loaded through."""
    return os.path.realpath(os.path.dirname(os.path.dirname(skill.path or "")))
