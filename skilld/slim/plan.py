"""`slim plan`: writes the steps that follow from a complete review. No skill changes."""

import argparse
import hashlib
import os
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Annotated, NamedTuple

from skilld.agents import registry, title
from skilld.agents.settings import names_in
from skilld.base import trees
from skilld.base.clock import iso
from skilld.base.codec import Form, Key, Mark, decode, encode
from skilld.base.files import write_file
from skilld.base.paths import tilde
from skilld.base.problems import SkilldError
from skilld.base.requests import SwitchSuggestions
from skilld.config.policy import Policy
from skilld.links.routes import Role
from skilld.links.survey import Survey
from skilld.slim.choices import NOT_GLOBAL, ON_DEMAND, Choice, placement_of, present_choice
from skilld.slim.costs import CostModel
from skilld.slim.decisions import DecisionRow, SkillReview
from skilld.slim.documents import KEPT, Json, SlimFolders, stage_command, stage_language, write_document
from skilld.slim.language import say
from skilld.slim.reports import Section, markdown, print_list
from skilld.slim.shells import OBSERVATION_SECONDS
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, survey_now

PLAN_FILE = "operation-plan.json"
_REPORT_FILE = "OPERATION_PLAN.md"
_LINES_SHOWN = 10  # of the risks, and of the missing evidence
# The groups of steps, in the order in which they are shown.
_GROUPS = (
    "keep-global",
    "project",
    "archive-and-shell",
    ON_DEMAND,
    "plugin-level",
    "undecided",
    "delete-candidate",
)
_GROUP_OF_DECISION = {"global": "keep-global", "trigger": "archive-and-shell"}  # the others have one name


class StepTexts(NamedTuple):
    """The sentences that describe a step to the user."""

    precheck: str
    action: str
    acceptance: str
    rollback: str


class SkillStep(NamedTuple):
    name: str
    group: str
    changes: bool  # False if there is nothing to do
    texts: Annotated[StepTexts, Mark.INLINE]
    adopt: bool  # the skill must be adopted before it can be placed
    path: str
    id: Annotated[str, Key("skillId")]
    hash: Annotated[str | None, Key("contentHash")]
    choice: Annotated[Choice, Mark.INLINE]
    critical: Annotated[bool, Key("rareCritical")]


class PluginStep(NamedTuple):
    name: str  # the plugin's id
    group: str
    changes: bool
    texts: Annotated[StepTexts, Mark.INLINE]
    state: str  # `on` or `off`


Step = SkillStep | PluginStep


def _in_order(steps: Iterable[Step]) -> list[Step]:
    return sorted(steps, key=lambda step: (_GROUPS.index(step.group), step.name))


def _read_steps(rows: list[Json]) -> list[Step]:
    skills = decode(list[SkillStep], [row for row in rows if "skillId" in row])
    return _in_order([*skills, *decode(list[PluginStep], [row for row in rows if "skillId" not in row])])


class Plan(NamedTuple):
    """The content of operation-plan.json."""

    id: str
    created_at: Annotated[str, Key("createdAt")]
    profile: str
    lang: str
    audit_id: Annotated[str, Key("auditId")]
    revision: Annotated[str, Key("inventoryRevision")]
    review_digest: Annotated[str, Key("reviewDigest")]  # a hash of the decisions that it was made from
    backup: str  # the folder for its backup
    counts: dict[str, int]  # the number of steps in each group
    risks: list[str]
    missing_evidence: Annotated[list[str], Key("missingEvidence")]
    steps: Annotated[list[Step], Form(list[Json], _read_steps, encode)]

    @property
    def changing_steps(self) -> list[Step]:
        return [step for step in self.steps if step.changes]


def current_review(survey: Survey, profile: str) -> SkillReview:
    """Return the profile's review. Raise if it is a draft, or if no plan can be made from it."""
    review = SkillReview(survey.inputs, profile)
    if not review.complete:
        remedy = f"Complete it:  {stage_command('review', profile)}"
        raise SkilldError("draft-review", profile, "The review is still a draft.", remedy)
    review.check_ready_to_plan(survey)
    return review


def _make_plan(survey: Survey, review: SkillReview, costs: CostModel, profile: str) -> Plan:
    """Return a plan with one step for each skill name, and one for each plugin that the review switches."""
    lang, need_adoption = costs.lang, names_in_agent_folders(survey)
    skill_steps = [_skill_step(review, row, need_adoption, lang) for row in review.one_row_per_name()]
    steps = _in_order([*skill_steps, *_plugin_steps(review, costs)])
    moves = [step for step in skill_steps if step.changes and step.choice.decision in NOT_GLOBAL]
    digest = review.digest()
    plan_id = hashlib.sha256(f"{digest} {profile} {time.time()}".encode()).hexdigest()[:10]
    return Plan(
        id=plan_id,
        created_at=iso(time.time()),
        profile=profile,
        lang=lang,
        audit_id=review.inventory.audit_id,
        revision=review.inventory.revision,
        review_digest=digest,
        backup=f"{SlimFolders(survey.inputs.places).plan(plan_id)}/backup",
        counts={group: sum(step.group == group for step in steps) for group in _GROUPS},
        risks=list(_risks(review, moves, costs)),
        missing_evidence=[
            say(lang, "missing.usage", name=step.name)
            for step in moves
            if review.skills[step.id].calls.total is None
        ],
        steps=steps,
    )


def names_in_agent_folders(survey: Survey) -> set[str]:
    """Return the names of the skills that are in an agent's folder without a link of skilld's.

    A pass cannot take such a skill out of that folder, so it must be adopted first.
    """
    names = {each.name for each in survey.found}
    for folder, sources in survey.layout.residents.items():
        if sources and survey.routes.folders[folder].role > Role.LEDGER_ONLY:
            names.update(source.name for source in sources)
    return names


def _skill_step(
    review: SkillReview, row: DecisionRow, need_adoption: Collection[str], lang: str
) -> SkillStep:
    policy, choice, changes = review.inputs.policy, row.choice, review.is_pending(row)
    adopt = changes and choice.decision in NOT_GLOBAL and row.name in need_adoption
    group = _GROUP_OF_DECISION.get(choice.decision, choice.decision)
    if changes and not adopt and choice == present_choice(policy, row.name):
        action = say(lang, "action.mark" if row.critical else "action.unmark")
    elif changes:
        action = say(
            lang, f"action.{choice.decision}", detail=", ".join([*choice.projects, *choice.triggers])
        )
    elif _is_delete_candidate(policy, row.name):
        group, action = "delete-candidate", say(lang, "action.delete")
    else:
        action = say(lang, "action.none")
    texts = _step_texts(lang, "skill", say(lang, "action.adopt") + action if adopt else action)
    path = review.skills[row.id].instance.path
    return SkillStep(row.name, group, changes, texts, adopt, path, row.id, row.hash, choice, row.critical)


def _is_delete_candidate(policy: Policy, name: str) -> bool:
    """Tell whether a skill that is not critical has been behind a shell for the whole observation time."""
    placement = placement_of(policy, name)
    if placement is None or present_choice(policy, name).decision != "trigger" or placement.critical:
        return False
    return time.time() - placement.since >= OBSERVATION_SECONDS


def _plugin_steps(review: SkillReview, costs: CostModel) -> Iterator[PluginStep]:
    for plugin_id, state in review.plugins.items():
        action = say(costs.lang, "action.plugin", detail=say(costs.lang, f"action.plugin-{state}"))
        changes = costs.plugins.get(plugin_id) != state
        yield PluginStep(plugin_id, "plugin-level", changes, _step_texts(costs.lang, "plugin", action), state)


def _step_texts(lang: str, kind: str, action: str) -> StepTexts:
    return StepTexts(
        precheck=say(lang, f"precheck.{kind}"),
        action=action,
        acceptance=say(lang, f"acceptance.{kind}"),
        rollback=say(lang, f"rollback.{kind}"),
    )


def _risks(review: SkillReview, moves: Sequence[SkillStep], costs: CostModel) -> Iterator[str]:
    """Yield a sentence for each risk of the steps that take a skill out of the global list."""
    if any(step.choice.decision == ON_DEMAND for step in moves):
        yield say(costs.lang, "risk.on-demand")
        if not review.inputs.machine.suggesting:
            yield say(costs.lang, "risk.no-hook", command=str(SwitchSuggestions()))
    for step in moves:
        skill = review.skills[step.id]
        if step.critical:
            yield say(costs.lang, "risk.critical", name=step.name)
        if step.adopt:
            yield say(costs.lang, "risk.adopt", name=step.name)
        if costs.tokens(skill, step.choice) > (skill.tokens.entry or 0):
            yield say(costs.lang, "risk.increased", name=step.name)
    if any(step.choice.projects for step in moves):
        for agent in costs.served_agents:
            if not registry()[agent].project:
                yield say(costs.lang, "risk.no-projects", name=title(agent))


def _conclusion(plan: Plan) -> str:
    return say(plan.lang, "plan.conclusion", changes=len(plan.changing_steps))


def _store(folders: SlimFolders, plan: Plan) -> str:
    """Write the plan as Markdown and as JSON, and return its folder."""
    folder, lang = folders.plan(plan.id), plan.lang
    sections = [Section("risks", plan.risks), Section("missing", plan.missing_evidence)]
    for group in _GROUPS:
        rows = [[step.name, *step.texts] for step in plan.steps if step.group == group]
        sections.append(Section(f"group.{group}", headers=("skill", *StepTexts._fields), rows=rows))
    paragraphs = [_conclusion(plan), say(lang, "plan.backup", path=tilde(plan.backup))]
    report = markdown(say(lang, "plan.title", id=plan.id), paragraphs, sections, lang)
    write_file(f"{folder}/{_REPORT_FILE}", report.encode())
    write_document(plan, f"{folder}/{PLAN_FILE}")
    with suppress(OSError):  # a plan that was applied has more files, and stays for its backup
        every = (f"{folders.plans}/{name}" for name in names_in(folders.plans))
        unused = [each for each in every if names_in(each) == [_REPORT_FILE, PLAN_FILE]]
        for old in sorted(unused, key=os.path.getmtime)[:-KEPT]:
            trees.erase(old)
    return folder


def _run_plan(arguments: argparse.Namespace) -> int:
    survey = survey_now(arguments)
    lang = stage_language(survey.inputs.places, arguments.profile, arguments.lang)
    review, costs = current_review(survey, arguments.profile), CostModel(survey, lang)
    plan = _make_plan(survey, review, costs, arguments.profile)
    folder = _store(SlimFolders(survey.inputs.places), plan)
    if arguments.json:
        output.json({"folder": folder, **encode(plan)})
        return 0
    output.line(_conclusion(plan))
    output.heading(say(lang, "plan.title", id=plan.id))
    output.columns([(str(count), say(lang, f"group.{group}")) for group, count in plan.counts.items()], "  ")
    cost_changes = costs.compare(review.skills.values(), review.choices(), review.plugins)
    print_list("cost.title", costs.lines(cost_changes, "cost.planned"), lang)
    for key, lines in (("risks", plan.risks), ("missing", plan.missing_evidence)):
        print_list(key, lines[:_LINES_SHOWN], lang)
        if len(lines) > _LINES_SHOWN:
            output.line("  ", say(lang, "plan.more", count=len(lines) - _LINES_SHOWN))
    output.line()
    output.line(say(lang, "plan.backup", path=tilde(plan.backup)))
    output.line(say(lang, "plan.report", path=tilde(f"{folder}/{_REPORT_FILE}")))
    output.line(say(lang, "plan.next", id=plan.id) if plan.changing_steps else say(lang, "plan.nothing"))
    return 0


PLAN_COMMAND = Subcommand(
    description="Turn a complete review into a plan. No skill is changed.",
    example="skilld slim plan",
    configure=lambda _: None,
    run=_run_plan,
)
