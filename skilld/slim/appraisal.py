"""Works out each skill's row of the inventory: its cost, its use, and the place that suits it."""

import os
import re
import time
from collections.abc import Collection, Mapping, Sequence

from skilld.agents import registry
from skilld.agents.model import Folders, SwitchList
from skilld.base.clock import iso
from skilld.base.paths import real_path, tilde
from skilld.base.text import BYTES_PER_TOKEN
from skilld.skills import SKILL_FILE
from skilld.slim.choices import ON_DEMAND, Choice, placement_of, present_choice
from skilld.slim.conversations import Conversations, Coverage, SkillUse, UseFinder
from skilld.slim.costs import CostModel, estimate_entry_tokens, estimate_shell_tokens, token_effect
from skilld.slim.documents import Measurement
from skilld.slim.instances import Instance
from skilld.slim.inventory import Calls, SkillRow, Suggestion, Tokens
from skilld.slim.provenance import Provenance
from skilld.slim.shells import OBSERVATION_SECONDS, summary_of
from skilld.slim.triggers import TriggerSuggester

_WEEK = 7 * 86400
_FEW_PROJECTS = 3
# For each purpose, the starts of words that point to it.
_PURPOSES = {
    "code": r"code|test|debug|refactor|api|git|commit|lint|review",
    "documents": r"pdf|docx|document|slide|writ|notes|markdown",
    "data": r"data|sql|csv|spreadsheet|analy|model",
    "design": r"design|image|ui\b|css|brand|video",
    "operations": r"deploy|cloud|docker|kubernetes|incident|monitor|secur",
    "research": r"research|paper|search|cit[ae]",
}


class Appraiser:
    """Builds each skill's row from the facts that all rows share."""

    def __init__(
        self,
        instances: Sequence[Instance],
        agents: Mapping[str, Folders],
        conversations: Conversations,
        projects: Collection[str],  # those that a skill could be placed in
        exact_tokens: Mapping[str, int],  # Claude's own count for each skill's entry, by its real folder
        costs: CostModel,
    ) -> None:
        self._projects, self._exact_tokens, self._costs = projects, exact_tokens, costs
        self._uses = UseFinder(
            agents, conversations, {name for each in instances for name in each.call_names}
        )
        self._switches = {agent: SwitchList(registry()[agent], folders) for agent, folders in agents.items()}
        self._suggester = TriggerSuggester((each.name, each.description) for each in instances)

    def row(self, instance: Instance, provenance: Provenance) -> SkillRow:
        placement = placement_of(self._costs.policy, instance.name) if instance.can_be_placed else None
        triggers = placement.triggers if placement else ()
        triggers = triggers or tuple(self._suggester.suggest(instance.name, instance.description))
        present = (
            present_choice(self._costs.policy, instance.name) if instance.can_be_placed else Choice("global")
        )
        # A placed skill may be missing from the global folders, yet any served agent can have called it.
        agents = self._costs.served_agents if placement or present.decision == ON_DEMAND else instance.agents
        # No agent loads a shadowed source, for example, so the calls of its name went to another skill.
        is_never_loaded = not agents and instance.management == "review-only"
        use = self._uses.find(() if is_never_loaded else instance.call_names)
        coverages = [self._uses.coverage[agent] for agent in agents if agent in self._uses.coverage]
        row = SkillRow(
            instance=instance,
            provenance=provenance,
            tokens=self._tokens(instance, triggers) if instance.hash else Tokens(),
            calls=_calls(use, coverages),
            suggestion=Suggestion("read-only"),
            summary=summary_of(instance.description),
            category=_guess_purpose(instance),
            group=provenance.label,
            triggers=triggers,
            switch_state=self._switch_state(instance),
            placement=present.decision,
            projects=placement.projects if placement else (),
            critical=bool(placement and placement.critical),
            restored_at=iso(placement.triggered[-1]) if placement and placement.triggered else None,
        )
        return self._with_suggestion(row, use, coverages) if instance.can_be_placed else row

    def _with_suggestion(self, row: SkillRow, use: SkillUse, coverages: Sequence[Coverage]) -> SkillRow:
        projects = [path for path in use.projects if path in self._projects]
        # A folder that exists and is no project is the home, or lies above it.
        is_used_elsewhere = any(os.path.isdir(path) for path in use.projects if path not in projects)
        suggestion = suggest_by_use(
            call_times=use.times,
            project_count=len(use.projects),
            fitting_projects=() if is_used_elsewhere else tuple(map(tilde, projects)),
            coverages=coverages,
            modified_at=modified_at(row.instance.path),
            now=time.time(),
        )
        choice, reason = self._costs.advice(row._replace(suggestion=suggestion))
        return row._replace(suggestion=Suggestion(reason, choice.decision, suggestion.weeks, choice.projects))

    def _tokens(self, instance: Instance, triggers: Sequence[str]) -> Tokens:
        exact = self._exact_tokens.get(real_path(instance.path), 0)
        estimate = estimate_entry_tokens(instance.name, instance.description)
        is_exact = exact > estimate / 2  # or else Claude counted only the name, as its list is full
        entry = 0 if self._costs.is_kept_from_models(instance) else exact if is_exact else estimate
        shell = estimate_shell_tokens(instance.name, instance.description, triggers, self._costs.lang)
        return Tokens(
            entry=entry,
            shell=shell,
            content=round(instance.size / BYTES_PER_TOKEN),
            entry_label=Measurement.EXACT if is_exact else Measurement.ESTIMATED,
            other_label=Measurement.ESTIMATED,
            shell_effect=token_effect(entry, shell),
        )

    def _switch_state(self, instance: Instance) -> str:
        """Return `off` if an agent's own settings switch the skill off, and `unknown` if no agent has it."""
        if not instance.agents:
            return "unknown"
        real = real_path(instance.path)
        is_off = any(
            (switch := switches.deciding(instance.call_names, real)) and switch.state == "off"
            for agent, switches in self._switches.items()
            if agent in instance.agents
        )
        return "off" if is_off else "on"


def suggest_by_use(
    *,
    call_times: Sequence[float],
    project_count: int,
    fitting_projects: tuple[str, ...],
    coverages: Sequence[Coverage],
    modified_at: float,
    now: float,
) -> Suggestion:
    """Return the place that suits a skill's use, whatever it would cost, or none if the evidence is weak.

    `fitting_projects` are where it was used, if it could be placed there. `coverages` are those of the agents
    that have the skill. `modified_at` is when its file last changed.
    """
    weeks_ago = {int((now - moment) // _WEEK) for moment in call_times}
    used_of_last_6_weeks = sum(week < 6 for week in weeks_ago)
    used_of_last_12_weeks = sum(week < 12 for week in weeks_ago)
    if used_of_last_6_weeks >= 4 and project_count >= _FEW_PROJECTS:
        return Suggestion("used-widely", "global", used_of_last_6_weeks)
    if used_of_last_12_weeks >= 3 and project_count <= _FEW_PROJECTS and fitting_projects:
        return Suggestion("used-in-few", "project", used_of_last_12_weeks, fitting_projects)
    start = now - OBSERVATION_SECONDS
    if any(moment >= start for moment in call_times):
        return Suggestion("no-pattern")
    if not any(each.covers(start, now) for each in coverages):
        return Suggestion("short-records")
    if modified_at >= start:
        return Suggestion("new")
    return Suggestion("unused", "trigger")


def _calls(use: SkillUse, coverages: Sequence[Coverage]) -> Calls:
    total = use.known_total(coverages)
    last = iso(max(use.times)) if use.times else None
    return Calls(total, Measurement.OBSERVED.of(total), last, Measurement.OBSERVED.of(last), use.projects)


def _guess_purpose(instance: Instance) -> str:
    """Return the purpose that most words of the name and description point to, or `other`."""
    text = f"{instance.name} {instance.description}".lower()
    scores = {purpose: len(re.findall(rf"\b(?:{words})", text)) for purpose, words in _PURPOSES.items()}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else "other"


def modified_at(folder: str) -> float:
    try:
        return os.path.getmtime(f"{folder}/{SKILL_FILE}")
    except OSError:
        return 0
