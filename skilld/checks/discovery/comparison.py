"""Compares what an agent says it loads with what it should, and finds a cause for each miss.

Claude moves a link that is deleted there to `.trash` in its skills folder. A pass does not look into hidden
folders, but OpenCode does, so it keeps loading the skill after that has been disabled.
"""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from skilld.agents.model import Agent, Answer, Loaded
from skilld.agents.quirks import Trait
from skilld.base.paths import checkout_around, path_and_parents, real_path, tilde, within
from skilld.base.problems import Remedy, Shell
from skilld.base.requests import Command, Resolve, RunCheck, Sync, Why, exactly
from skilld.base.text import one_line, quote
from skilld.checks.discovery.expectation import AgentSwitches, Expected, name_for
from skilld.checks.discovery.targets import ProbeTarget, folders_read
from skilld.checks.discovery.traits import CAUSE_AND_REMEDY
from skilld.links.survey import Survey
from skilld.skills import SKILL_FILE, Source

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


class Comparison(NamedTuple):
    """The skills of one probe, sorted by outcome."""

    seen: tuple[Expected, ...] = ()
    missing: tuple[SkillRemark, ...] = ()
    switched_off: tuple[SkillRemark, ...] = ()
    unproven: tuple[SkillRemark, ...] = ()  # this probe cannot show them either way
    twice: tuple[SkillRemark, ...] = ()
    unexpected: tuple[SkillRemark, ...] = ()
    still_loaded: tuple[SkillRemark, ...] = ()  # library skills that the agent should not get


class Comparer:
    """Holds one agent's answer, indexed by real folder and by name, to compare it with what is expected."""

    def __init__(self, agent: Agent, answer: Answer, own_names: Collection[str], cwd: str | None) -> None:
        """Index the answer.

        `own_names` are the agent's built-in commands, if it lists those among the skills. `cwd` is where it
        was started, if it was started for one of the `[[targets]]`.
        """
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
        """Sort the wanted skills by what the answer shows of each, and list what else the agent loads."""
        seen: list[Expected] = []
        absent: list[Expected] = []
        switched_off, unproven = [], []
        matched: set[Loaded] = set()
        for expected in wanted:
            matches = self._matches(expected)
            matched.update(matches)
            if switch := switches.off(expected):
                reason = f"it is switched off under {switch.key} in {tilde(switch.file)}"
                switched_off.append(_remark(expected, reason, "To switch it on, change that setting."))
            elif expected.is_edited_copy:
                reason = f"it has an edited copy, {tilde(expected.path)}, in the place of the library's skill"
                remedy = Remedy("Keep one of the two", Resolve(exactly(expected.source.name)))
                unproven.append(_remark(expected, reason, remedy))
            elif doubt := next((skill.doubt for skill in matches if skill.doubt), None):
                unproven.append(_remark(expected, doubt))
            elif matches:
                seen.append(expected)
            else:
                absent.append(expected)
        unlisted = {expected: why for expected in absent if (why := self._why_unlisted(expected))}
        # The agent leaves these skills out of its list, but its total shows whether it loaded them.
        if unlisted and self.answer.total is not None and not self.cwd:
            if self.answer.total - len(self.answer.skills) >= len(unlisted):
                seen += unlisted
                absent = [expected for expected in absent if expected not in unlisted]
            unlisted = {}
        unexpected = self._unexpected(matched, wanted)
        # For a cap on the skills from one folder, assume that all the others came from that folder too.
        seen_by_folder = Counter(expected.folder.real for expected in seen)
        others = len(unexpected) + len(switched_off) + len(unproven)
        missing = [
            _remark(expected, *self._cause(expected, seen_by_folder[expected.folder.real] + others))
            for expected in absent
            if expected not in unlisted
        ]
        unproven += (_remark(expected, why) for expected, why in unlisted.items())
        return Comparison(
            seen=tuple(seen),
            missing=tuple(missing),
            switched_off=tuple(switched_off),
            unproven=tuple(unproven),
            twice=() if self.cwd else tuple(self._loaded_twice()),
            unexpected=tuple(unexpected),
        )

    def _matches(self, expected: Expected) -> list[Loaded]:
        """Return the entries of the answer that show that this skill is loaded."""
        with_path = self.by_real.get(expected.real, [])
        if self.cwd:  # it also walks up into other folders, and those do not count
            with_path = [skill for skill in with_path if _skills_folder(skill) == expected.folder.real]
        if with_path or (expected.fault and not expected.is_edited_copy):
            return with_path
        # A bare name proves the skill only if the link is right, and no other folder is its source.
        named = [
            skill
            for name in {name_for(self.agent.name, expected), expected.source.name}
            for skill in self.by_name.get(name, ())
            if not skill.path and (skill.folder is None or real_path(skill.folder) == expected.folder.real)
        ]
        if self.cwd and not self._reads_folder_from_cwd(expected):
            return []
        return named

    def _reads_folder_from_cwd(self, expected: Expected) -> bool:
        """Tell whether the agent, started in `cwd`, looks in the skill's folder.

        It walks up to the top of the checkout.
        """
        start = real_path(self.cwd or "")
        top = checkout_around(start) or "/"
        steps = (step for step in path_and_parents(start) if within(step, top))
        return any(real_path(f"{step}/{self.agent.project}") == expected.folder.real for step in steps)

    def _why_unlisted(self, expected: Expected) -> str | None:
        """Return why the agent may load the skill and yet not list it, or None if it should be listed."""
        traits = expected.traits()
        if (
            expected.fault
            or set(traits) & set(self.agent.quirks.refuses)
            or (self.cwd and not self._reads_folder_from_cwd(expected))
        ):
            return None
        if name_for(self.agent.name, expected) in self.own_names:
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
            cause, remedy = quirk
            return f"{reason} ({cause})", remedy
        if quirk:
            return quirk
        if self.cwd and not self._reads_folder_from_cwd(expected):
            reason = f"from {tilde(self.cwd)} it does not look in {tilde(expected.folder.path)}"
            remedy = "Give the target a `cwd` below the folder that holds its .claude, in the same checkout."
            return reason, remedy
        if same_name := next(iter(self.by_name.get(name_for(self.agent.name, expected), ())), None):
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

    def _unexpected(self, matched: Collection[Loaded], wanted: Sequence[Expected]) -> list[SkillRemark]:
        """Describe each loaded skill that matches no wanted one."""
        if self.cwd:  # started in a project, it rightly loads skills from other folders too
            return []
        return [
            SkillRemark(name=skill.name, reason=_describe_location(skill, wanted), path=skill.path or "")
            for skills in self.by_name.values()
            for skill in skills
            if skill not in matched
        ]


def _remark(expected: Expected, reason: str, remedy: str | Remedy = "") -> SkillRemark:
    return SkillRemark(
        name=expected.source.name, reason=reason, remedy=Remedy(remedy), path=expected.source.path
    )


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


STILL_LOADED = "still-loaded"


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


def with_hidden_links(comparison: Comparison, survey: Survey, target: ProbeTarget) -> Comparison:
    """Return the comparison with each skill that came through such a link moved to `still_loaded`."""
    unexpected, still_loaded = [], []
    for remark in comparison.unexpected:
        link = os.path.dirname(remark.path)
        if source := withheld_source(link, survey, target):
            reason = f"the link {tilde(link)} leads to it, although it should not get this skill"
            remedy = Remedy("Remove that link", Shell(f"rm {quote(tilde(link))}"))
            still_loaded.append(SkillRemark(name=source.name, reason=reason, remedy=remedy, path=link))
        else:
            unexpected.append(remark)
    return comparison._replace(unexpected=tuple(unexpected), still_loaded=tuple(still_loaded))
