"""Compares what an agent says it loads with what it should, and finds a cause for each miss.

Claude moves a link that is deleted there to `.trash` in its skills folder. A pass does not look into hidden
folders, but OpenCode does, so it keeps loading the skill after that has been disabled.
"""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from skilld.agents.model import Agent
from skilld.agents.probes import Answer, Loaded
from skilld.agents.quirks import Trait
from skilld.base.paths import checkout_around, path_and_parents, real_path, tilde, within
from skilld.base.problems import Remedy, Shell
from skilld.base.requests import Command, Resolve, RunCheck, Sync, Why, exactly
from skilld.base.text import one_line, quote
from skilld.checks.discovery.expectation import AgentSwitches, Expected, expected_skills
from skilld.checks.discovery.targets import ProbeTarget, digest_of, folders_read
from skilld.checks.discovery.traits import CAUSE_AND_REMEDY, remedy_for
from skilld.config.policy import Dismissal
from skilld.links.survey import Survey
from skilld.skills import SKILL_FILE, Source
from skilld.skills.dismissals import NOT_LOADED

STILL_LOADED = "still-loaded"
_LINK_FAULTS = {
    "pending": ("its link is not in place", Remedy("Make it", Sync())),
    "conflict": ("something else has its name at {path}", Remedy("See what it is", RunCheck("links"))),
}


class SkillRemark(NamedTuple):
    """What there is to say about one skill after a probe. The fields are the keys of its JSON."""

    name: str
    reason: str
    remedy: Remedy = Remedy()
    path: str = ""
    dismissed: bool = False


class Comparison:
    """The skills that one agent should load, and those that it does, sorted by what its answer shows."""

    def __init__(self, agent: Agent, answer: Answer, own_names: Collection[str], target: ProbeTarget) -> None:
        """Index the answer. `own_names` are the agent's built-in commands, if it lists those as skills."""
        self.seen: list[Expected] = []
        self.missing: list[SkillRemark] = []
        self.switched_off: list[SkillRemark] = []
        self.unproven: list[SkillRemark] = []  # this probe cannot show them either way
        self.twice: list[SkillRemark] = []
        self.unexpected: list[SkillRemark] = []
        self.still_loaded: list[SkillRemark] = []  # library skills that the agent should not get
        self.agent = agent
        self.answer = answer
        self.own_names = own_names
        self.target = target
        self.by_real: dict[str, list[Loaded]] = {}
        self.by_name: dict[str, list[Loaded]] = {}
        for skill in answer.skills:
            if skill.path:
                self.by_real.setdefault(_real_folder(skill.path), []).append(skill)
            if skill.name not in own_names:
                self.by_name.setdefault(skill.name, []).append(skill)
        self.complaints = {_real_folder(path): words for path, words in answer.complaints.items()}

    def fill(self, before: Survey, after: Survey) -> None:
        """Sort the skills, given a survey from before the agent ran and one from after it."""
        wanted = expected_skills(before, self.target)
        absent = self._sort_listed(wanted, AgentSwitches(before, self.target))
        unlisted = {expected: why for expected in absent if (why := self._why_unlisted(expected))}
        # The agent leaves these skills out of its list, but its total shows whether it loaded them.
        if unlisted and self.answer.total is not None and not self.target.cwd:
            if self.answer.total - len(self.answer.skills) >= len(unlisted):
                self.seen += unlisted
                absent = [expected for expected in absent if expected not in unlisted]
            unlisted = {}
        if not self.target.cwd:  # started in a project, it rightly loads skills from other folders too
            self.twice = self._loaded_twice()
            self._sort_others(wanted, after)
        # For a cap on the skills from one folder, assume that all the others came from that folder too.
        seen_by_folder = Counter(expected.folder.real for expected in self.seen)
        others = sum(map(len, (self.unexpected, self.still_loaded, self.switched_off, self.unproven)))
        now = {_state(each, after) for each in expected_skills(after, self.target)}
        for expected in absent:
            if expected in unlisted:
                self.unproven.append(_remark(expected.source, unlisted[expected]))
            elif _state(expected, before) not in now:
                self.unproven.append(_remark(expected.source, "it changed meanwhile"))
            else:
                miss = _remark(
                    expected.source, *self._cause(expected, seen_by_folder[expected.folder.real] + others)
                )
                dismissed = Dismissal(NOT_LOADED, miss.name.casefold()) in before.inputs.policy.dismissed
                self.missing.append(miss._replace(dismissed=dismissed))
        self.unproven += (_remark(held, "its root cannot be read just now") for held in before.holds.sources)

    def _sort_listed(self, wanted: Sequence[Expected], switches: AgentSwitches) -> list[Expected]:
        """Sort the skills that the answer has, or need not have, and return the rest."""
        absent = []
        for expected in wanted:
            source, matches = expected.source, self._matches(expected)
            if switch := switches.off(expected):
                reason = f"it is switched off under {switch.key} in {tilde(switch.file)}"
                self.switched_off.append(_remark(source, reason, "To switch it on, change that setting."))
            elif expected.is_edited_copy:
                reason = f"it has an edited copy, {tilde(expected.path)}, in the place of the library's skill"
                remedy = Remedy("Keep one of the two", Resolve(exactly(source.name)))
                self.unproven.append(_remark(source, reason, remedy))
            elif doubt := next((skill.doubt for skill in matches if skill.doubt), None):
                self.unproven.append(_remark(source, doubt))
            elif matches:
                self.seen.append(expected)
            else:
                absent.append(expected)
        return absent

    def _sort_others(self, wanted: Sequence[Expected], survey: Survey) -> None:
        """Describe each loaded skill that matches no wanted one."""
        matched = {skill for expected in wanted for skill in self._matches(expected)}
        for skill in (skill for skills in self.by_name.values() for skill in skills if skill not in matched):
            link = os.path.dirname(skill.path or "")
            if source := withheld_source(link, survey, self.target):
                reason = f"the link {tilde(link)} leads to it, although it should not get this skill"
                remedy = Remedy("Remove that link", Shell(f"rm {quote(tilde(link))}"))
                self.still_loaded.append(SkillRemark(source.name, reason, remedy, link))
            else:
                self.unexpected.append(
                    SkillRemark(skill.name, _describe_location(skill, wanted), path=skill.path or "")
                )

    def _matches(self, expected: Expected) -> list[Loaded]:
        """Return the entries of the answer that show that this skill is loaded."""
        with_path = self.by_real.get(expected.real, [])
        if self.target.cwd:  # it also walks up into other folders, and those do not count
            with_path = [skill for skill in with_path if _skills_folder(skill) == expected.folder.real]
        if with_path or (expected.fault and not expected.is_edited_copy):
            return with_path
        # A bare name proves the skill only if the link is right, and no other folder is its source.
        named = [
            skill
            for name in {expected.name, expected.source.name}
            for skill in self.by_name.get(name, ())
            if not skill.path and (skill.folder is None or real_path(skill.folder) == expected.folder.real)
        ]
        return [] if self._is_out_of_reach(expected) else named

    def _is_out_of_reach(self, expected: Expected) -> bool:
        """Tell whether the agent, started in a `cwd`, does not look in the skill's folder.

        It walks up to the top of the checkout.
        """
        if not self.target.cwd:
            return False
        start = real_path(self.target.cwd)
        top = checkout_around(start) or "/"
        steps = (step for step in path_and_parents(start) if within(step, top))
        return all(real_path(f"{step}/{self.agent.project}") != expected.folder.real for step in steps)

    def _why_unlisted(self, expected: Expected) -> str | None:
        """Return why the agent may load the skill and yet not list it, or None if it should be listed."""
        traits = expected.traits()
        if expected.fault or set(traits) & set(self.agent.quirks.refuses) or self._is_out_of_reach(expected):
            return None
        if expected.name in self.own_names:
            return "it has the name of one of the agent's own commands"
        if set(traits) & set(self.agent.quirks.unlisted):
            return "its frontmatter keeps it out of the agent's list"
        return None

    def _cause(self, expected: Expected, loaded_from_folder: int) -> tuple[str, str | Remedy]:
        """Return the likeliest reason why the agent did not load the skill, and the remedy."""
        source, quirks = expected.source, self.agent.quirks
        remedy: str | Remedy
        if expected.fault:
            default = (
                f"its link is blocked by the problem {expected.fault}",
                Remedy("See why", Command("status")),
            )
            reason, remedy = _LINK_FAULTS.get(expected.fault, default)
            return reason.format(path=tilde(expected.path)), remedy
        faults = [trait for trait in expected.traits() if trait in CAUSE_AND_REMEDY]
        quirk = next((CAUSE_AND_REMEDY[trait] for trait in faults if trait in quirks.refuses), None)
        if complaint := self.complaints.get(expected.real):
            reason = f'it says "{one_line(complaint)[:300]}"'
            if quirk is None:
                return _with_suspicion(reason, f"Fix {tilde(source.file)}.", faults)
            return f"{reason} ({quirk[0]})", remedy_for(source, quirk[1])
        if quirk:
            return quirk[0], remedy_for(source, quirk[1])
        if self._is_out_of_reach(expected):
            reason = f"from {tilde(self.target.cwd)} it does not look in {tilde(expected.folder.path)}"
            remedy = "Give the target a `cwd` below the folder that holds its .claude, in the same checkout."
            return reason, remedy
        if same_name := next(iter(self.by_name.get(expected.name, ())), None):
            place = tilde(
                os.path.dirname(same_name.path) if same_name.path else same_name.folder or "another folder"
            )
            reason = f"it loads another skill of that name instead, from {place}"
            return reason, "Remove or rename one of the two."
        if quirks.most_skills and loaded_from_folder >= quirks.most_skills:
            remedy = f'Disable some, or give them:  skip_agents = ["{self.agent.name}"]'
            return f"it loads only {quirks.most_skills} skills from one folder", remedy
        remedy = Remedy("See the details", Why(exactly(source.name)))
        return _with_suspicion("it skips it without saying why", remedy, faults)

    def _loaded_twice(self) -> list[SkillRemark]:
        groups = {tuple(each) for each in (*self.by_real.values(), *self.by_name.values()) if len(each) > 1}
        return sorted(
            SkillRemark(
                name=group[0].name,
                reason=" and ".join(tilde(os.path.dirname(skill.path or "")) for skill in group),
                remedy=Remedy("Remove one."),
            )
            for group in groups
        )


def _remark(source: Source, reason: str, remedy: str | Remedy = "") -> SkillRemark:
    return SkillRemark(source.name, reason, Remedy(remedy), source.path)


def _state(expected: Expected, survey: Survey) -> tuple[str, str | None, str | None]:
    """Return a value that differs once the skill's SKILL.md or its link has changed."""
    return expected.source.path, expected.fault, digest_of(survey, expected.source.path)


def _with_suspicion(reason: str, remedy: str | Remedy, faults: Sequence[Trait]) -> tuple[str, str | Remedy]:
    """Add the skill's first fault to a miss that none of the agent's known quirks explains."""
    if not faults:
        return reason, remedy
    cause, remedy = CAUSE_AND_REMEDY[faults[0]]
    return f"{reason} (perhaps because {cause})", remedy


def _describe_location(skill: Loaded, wanted: Sequence[Expected]) -> str:
    """Say where a loaded skill lies, and which wanted skill it is inside, if any."""
    if not skill.path:
        return "it is not in skilld's layout"
    around = set(path_and_parents(_real_folder(skill.path)))
    outer = next((expected.source for expected in wanted if expected.real in around), None)
    return tilde(os.path.dirname(skill.path)) + (f", inside the skill {outer.name}" if outer else "")


def _real_folder(path: str) -> str:
    return real_path(path.removesuffix(f"/{SKILL_FILE}"))


def _skills_folder(skill: Loaded) -> str:
    """Return the real skills folder through which the skill was loaded."""
    return real_path(os.path.dirname(os.path.dirname(skill.path or "")))


def withheld_source(link: str, survey: Survey, target: ProbeTarget) -> Source | None:
    """Return the source that this hidden link leads to, unless the agent's folders should have it anyway."""
    folders = folders_read(survey, target)
    below = (link.removeprefix(each.path) for each in folders if link.startswith(f"{each.path}/"))
    if not (any("/." in path for path in below) and os.path.islink(link)):
        return None
    real = real_path(link)
    for folder in folders:
        sources = (*survey.layout.links[folder.real].values(), *survey.layout.residents[folder.real])
        if any(source.real == real for source in sources):
            return None
    return next((entry.source for entry in survey.sources.entries if entry.source.real == real), None)
