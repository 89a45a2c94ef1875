"""`slim apply`: carries out a plan in small batches, and rolls back a batch that fails. It never deletes."""

import argparse
import math
import os
import time
from collections.abc import Collection, Iterable, Mapping
from itertools import takewhile

from skilld import journal
from skilld.agents import title
from skilld.base import locks
from skilld.base.clock import iso
from skilld.base.codec import encode
from skilld.base.paths import absolute, home, tilde
from skilld.base.problems import Remedy, Severity, SkilldError
from skilld.base.requests import Command
from skilld.checks.discovery.asking import ask_agents
from skilld.config.check_results import CheckStatus
from skilld.config.events import Event
from skilld.config.policy import Place, Policy, SlimPlace, render_policy
from skilld.journal.keys import KeyedFile
from skilld.library import adoption
from skilld.links.inputs import load_inputs
from skilld.links.passes import preview
from skilld.links.store import Store
from skilld.links.survey import Library, Survey
from skilld.links.surveying import take_survey
from skilld.operations import undoing
from skilld.operations.committing import Committed, choice, choose, commit, note_final_change, open_library
from skilld.operations.operation import (
    Operation,
    PreviewStep,
    combine,
    journal_command,
    preview_of_steps,
    propose_for_each,
)
from skilld.operations.selecting import Selected, Selection
from skilld.slim.agent_settings import claude_tokens, skill_settings, switch_plugin, total_tokens
from skilld.slim.backups import back_up
from skilld.slim.bulk import forget_bulk_change
from skilld.slim.choices import ON_DEMAND, placement_of, present_choice, with_placement
from skilld.slim.costs import token_effect
from skilld.slim.documents import Figure, SlimFolders, read_document, stage_command, write_document
from skilld.slim.instances import broken_links
from skilld.slim.language import FailureCause, failure_cause, say
from skilld.slim.plan import PLAN_FILE, Plan, PluginStep, SkillStep, StepTexts, current_review
from skilld.slim.receipts import RECEIPT_FILE, RESTORE_COMMAND, Receipt, StepResult, TokenChange
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, open_store, survey_now
from skilld.terminal.asking import add_yes, confirm
from skilld.terminal.proposals import stdout_unless_json

_BATCH_SIZE = 10
_MOST_BATCHES = 10  # each reads the whole library and asks the agents, so a long plan gets larger ones
_NAMES_SHOWN = 10  # of the steps that failed for one reason
_LOCK_SECONDS = 1  # to wait for the plan's lock, which the page takes for an instant

Batch = list[SkillStep]
# What discovery found wrong, by agent and skill name. The name is empty if the agent gave no answer.
Faults = Mapping[tuple[str, str], FailureCause]


def _load_plan(survey: Survey, plan_id: str) -> Plan:
    """Return a stored plan. Raise if it is unknown, has been applied, or is out of date."""
    folder = SlimFolders(survey.inputs.places).plan(plan_id)
    plan = read_document(f"{folder}/{PLAN_FILE}", Plan)
    remedy = Remedy("Make a new one", Command("slim plan"))
    if plan is None:
        raise SkilldError("unknown-plan", plan_id, f"There is no plan {plan_id}.", remedy)
    receipt = read_document(f"{folder}/{RECEIPT_FILE}", Receipt)
    if receipt and receipt.finished:
        raise SkilldError("applied-already", plan_id, f"Plan {plan_id} has already been applied.", remedy)
    if current_review(survey, plan.profile).digest() != plan.review_digest:
        message = "The review has changed since this plan was made."
        raise SkilldError("plan-outdated", plan_id, message, remedy)
    return plan._replace(
        id=plan_id, backup=f"{folder}/backup"
    )  # the stored path is wrong if the home has moved


class _Applier:
    """Applies one plan. It saves the receipt after each change, so that one that is killed leaves one."""

    def __init__(self, store: Store, plan_id: str) -> None:
        self._store = store
        self._start = start = take_survey(load_inputs(store), store)
        self._plan = _load_plan(start, plan_id)
        self._folders = SlimFolders(start.inputs.places)
        self.receipt_file = f"{self._folders.plan(plan_id)}/{RECEIPT_FILE}"
        self.receipt = Receipt(
            plan_id=plan_id,
            at=iso(time.time()),
            backup=self._plan.backup,
            settings_before=skill_settings(start.inputs),
            broken_links=[link.path for link in broken_links(start)],
            done=[],
            rolled_back=[],
            not_verified=[],
        )

    def run(self) -> None:
        """Back up, make a dry run, place the skills, and switch the plugins."""
        inputs, plan = self._start.inputs, self._plan
        skills = [step for step in plan.changing_steps if isinstance(step, SkillStep)]
        back_up(plan.backup, {step.name: step.path for step in skills}, render_policy(inputs.policy))
        _dry_run(self._store, self._start, _policy_after(inputs.policy, skills, plan.lang))
        tokens_before = total_tokens(claude_tokens(inputs))
        earlier_faults = _run_discovery(self._store)[0] if skills else {}
        batch_size = max(_BATCH_SIZE, math.ceil(len(skills) / _MOST_BATCHES))
        for batch in output.progress(_split(skills, batch_size), "Applying"):
            self._apply_or_split(batch, earlier_faults)
        # This is compared before the plugins are switched, since that changes the settings on purpose.
        settings_changed = skill_settings(inputs) != self.receipt.settings_before
        for step in plan.changing_steps:
            if isinstance(step, PluginStep):
                self._switch(step)
        self._finish(tokens_before, settings_changed)

    def _apply_or_split(self, batch: Batch, earlier_faults: Faults) -> None:
        """Apply a batch, and record the results. A large one that is rolled back is tried in small ones."""
        outcome, cause, entry_id = self._apply_batch(batch, earlier_faults)
        is_rolled_back = outcome is self.receipt.rolled_back
        if is_rolled_back and len(batch) > _BATCH_SIZE:
            for part in _split(batch, _BATCH_SIZE):
                self._apply_or_split(part, earlier_faults)
            return
        outcome.extend(_skill_result(step, entry_id).because(cause) for step in batch)
        self._save()
        if not is_rolled_back:  # the page's Undo would seem to take the apply back, and it cannot
            forget_bulk_change(self._folders.profile(self._plan.profile))

    def _apply_batch(
        self, batch: Batch, earlier_faults: Faults
    ) -> tuple[list[StepResult], FailureCause | None, str | None]:
        """Place these skills and check them, or roll them back.

        Return the list of the receipt that they belong in, the cause of a failure, and the operation's id.
        """
        store = self._store
        command = journal_command(f"slim apply {self._plan.id}:", [step.name for step in batch])
        last_entry = next(journal.entries(self._start.inputs.places.trash), None)
        try:
            placed = _place(store, command, batch, self._plan.lang)
            not_global = {step.name for step in batch if step.choice.decision != "global"}
            faults, any_answered = _run_discovery(store, not_global)
            failure = _blocked_link(placed.outcome.survey, batch) or _new_fault(faults, earlier_faults, batch)
        except SkilldError as refusal:
            failure = failure_cause("refused", detail=refusal.problem.message)
        except BaseException:  # such as Ctrl-C: a batch that has not been checked must not stay
            _roll_back(store, command, last_entry)
            raise
        if failure:
            _roll_back(store, command, last_entry)
            return self.receipt.rolled_back, failure, None
        entry_id = placed.entry.id if placed.entry else None
        if not any_answered:
            return self.receipt.not_verified, failure_cause("no-agent"), entry_id
        return self.receipt.done, None, entry_id

    def _switch(self, step: PluginStep) -> None:
        cause = switch_plugin(self._start.inputs, step.name, step.state)
        if not cause:  # only the agent's own program can switch it, so it cannot be part of an operation
            note_final_change(self._store, f"slim apply {self._plan.id}: switch {step.state} {step.name}")
        outcome = self.receipt.not_verified if cause else self.receipt.done
        outcome.append(StepResult(step.name, step.group, state=step.state).because(cause))
        self._save()

    def _save(self) -> None:
        self.receipt = self.receipt._replace(at=iso(time.time()))
        write_document(self.receipt, self.receipt_file)

    def _finish(self, before: Figure, settings_changed: bool) -> None:
        """Add the agents' current settings and Claude's tokens, save the receipt, and log the apply."""
        inputs = load_inputs(self._store)
        after = total_tokens(claude_tokens(inputs))
        effect = (
            None if before.value is None or after.value is None else token_effect(before.value, after.value)
        )
        self.receipt = self.receipt._replace(
            finished=True,
            settings_after=skill_settings(inputs),
            settings_changed=settings_changed,
            tokens=TokenChange(before, after, effect),
        )
        self._save()
        self._store.log.append([Event("slim.applied", {"plan": self._plan.id, **self.receipt.counts})])


def _split(steps: Batch, size: int) -> list[Batch]:
    return [steps[first : first + size] for first in range(0, len(steps), size)]


def _skill_result(step: SkillStep, entry_id: str | None) -> StepResult:
    decision, projects, _ = step.choice
    return StepResult(
        step.name, step.group, decision=decision, projects=projects, hash=step.hash, journal_id=entry_id
    )


def _policy_after(policy: Policy, steps: Iterable[SkillStep], lang: str) -> Policy:
    """Return the policy with the placements that these steps ask for."""
    for step in steps:
        old, on_demand = placement_of(policy, step.name), step.choice.decision == ON_DEMAND
        place = Place.GLOBAL if on_demand else Place(step.choice.decision)  # for when it is listed again
        is_same_place = present_choice(policy, step.name).decision == step.choice.decision
        new = SlimPlace(
            place=place,
            projects=tuple(absolute(path, home()) for path in step.choice.projects),
            triggers=step.choice.triggers,
            # New trigger words or projects do not restart the time that it has been in this place.
            since=old.since if old and is_same_place else float(int(time.time())),
            critical=step.critical,
            lang=lang,
            triggered=old.triggered if old else (),
        )
        policy = with_placement(policy, step.name, new, on_demand)
    return policy


def _dry_run(store: Store, start: Survey, policy: Policy) -> None:
    """Raise if a pass with this policy would have an error that was not there at the start."""
    known = {problem.key for problem in start.problems}
    for problem in preview(start.inputs._replace(policy=policy), store).problems:
        if problem.severity is Severity.ERROR and problem.key not in known:
            message = f"The dry run failed, so nothing was applied. {problem.message}"
            raise SkilldError(problem.code, problem.subject, message, problem.remedy)


def _run_discovery(store: Store, not_global: Collection[str] = ()) -> tuple[Faults, bool]:
    """Ask the agents what they load, and return the faults and whether any agent answered.

    It is also a fault if they load a full skill that is `not_global`.
    """
    results = ask_agents(store, load_inputs(store))
    faults = {}
    for result in results:
        agent = result.target.agent
        if result.comparison:
            for skill in result.comparison.missing:
                cause = failure_cause("not-loaded", agent=title(agent), skill=skill.name, detail=skill.reason)
                faults[agent, skill.name] = cause
            for name in (skill.name for skill in result.comparison.unexpected if skill.name in not_global):
                faults[agent, name] = failure_cause("still-loaded", agent=title(agent), skill=name)
        elif result.status is CheckStatus.FAILED:
            faults[agent, ""] = failure_cause("no-answer", agent=title(agent), detail=result.reason)
    return faults, any(result.comparison for result in results)


def _new_fault(faults: Faults, earlier_faults: Faults, batch: Batch) -> FailureCause | None:
    """Return the first new fault that concerns a skill of the batch, or a whole agent."""
    names = {step.name for step in batch}
    for (agent, name), cause in faults.items():
        if (agent, name) not in earlier_faults and (not name or name in names):
            return cause
    return None


def _blocked_link(survey: Survey, batch: Batch) -> FailureCause | None:
    """Describe the first link of the batch's skills that the pass could not make."""
    link_names = {entry.source.link for step in batch for entry in survey.sources.called(step.name)}
    for folder, codes in survey.plan.blocked.items():
        for name, code in codes.items():
            if name in link_names:
                path = tilde(os.path.join(folder, name))
                if code == "conflict":
                    return failure_cause("name-taken", path=path)
                return failure_cause("link-blocked", path=path, code=code)
    return None


def _place(store: Store, command: str, batch: Batch, lang: str) -> Committed:
    """Adopt those of the skills that need it, and place them all, as one operation."""

    def placing(library: Library) -> Operation:
        policy = _policy_after(library.inputs.policy, batch, lang)
        return choice(command, library, policy, [step.name for step in batch])

    if not (to_adopt := [Selected(step.name) for step in batch if step.adopt]):
        return choose(store, placing)
    selection = Selection(to_adopt, failures=[], is_one_name=len(to_adopt) == 1)
    with open_library(store) as context:
        adopting = propose_for_each("adopt", selection, lambda skill: adoption.adopt(context, skill.name))
        if adopting.skipped:
            name, reason = adopting.skipped[0]
            raise SkilldError("not-done", name, f"{name} cannot be adopted. {reason}", "")
        return commit(store, combine(command, [adopting._replace(names=()), placing(context.library)]))


def _roll_back(store: Store, command: str, last_entry: journal.JournalEntry | None) -> None:
    """Take back the batch's operation, if it was made. `last_entry` was the journal's newest before it."""
    with open_library(store) as context:
        trash = context.places.trash
        since = takewhile(lambda each: each != last_entry, journal.entries(trash))
        for entry in [each for each in since if each.command == command and each.phase is journal.Phase.DONE]:
            inverse = undoing.inverse(context, entry)
            if journal.next_to_undo(trash).entry != entry:  # a later command may have used the adopted skills
                placements = tuple(each for each in inverse.changes if each.file is KeyedFile.POLICY)
                inverse = Operation(f"roll back {command}", changes=placements)
            commit(store, inverse)


def _configure_apply(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="the id that `slim plan` printed")
    add_yes(parser)


def _run_apply(arguments: argparse.Namespace) -> int:
    plan = _load_plan(survey_now(arguments), arguments.id)
    lang = arguments.lang or plan.lang
    with stdout_unless_json(arguments):
        output.columns([(step.name, step.texts.action) for step in plan.changing_steps])
        output.line(say(lang, "plan.backup", path=tilde(plan.backup)))
    preview = preview_of_steps(list(map(_preview_step, encode(plan.changing_steps))))
    confirm(arguments, lambda: preview)
    store = open_store(arguments)
    # By this lock the review page tells an apply that runs from one that was killed.
    with locks.hold(f"{SlimFolders(store.places).plan(plan.id)}/{PLAN_FILE}", _LOCK_SECONDS):
        applier = _Applier(store, plan.id)  # it checks the plan again, after the question
        applier.run()
    if arguments.json:
        output.json({**encode(applier.receipt), "plan": preview._asdict()})
    else:
        _print_receipt(applier.receipt, plan.profile, lang)
        output.line(say(lang, "apply.receipt", path=tilde(applier.receipt_file)))
    return 1 if applier.receipt.rolled_back else 0


def _preview_step(step: Mapping[str, object]) -> PreviewStep:
    facts = {key: each for key, each in step.items() if key not in StepTexts._fields}
    return {"action": "place" if "skillId" in step else "switch", **facts}


def _print_receipt(receipt: Receipt, profile: str, lang: str) -> None:
    output.line()
    output.line(say(lang, "apply.conclusion", **receipt.counts))
    if tokens := receipt.tokens_sentence(lang):
        output.line(tokens)
    if receipt.settings_changed:
        output.line(say(lang, "apply.meanwhile"))
    for outcome, message, remedy, steps in receipt.failures(lang):
        names = [step.name for step in steps[:_NAMES_SHOWN]]
        if len(steps) > _NAMES_SHOWN:
            names.append(say(lang, "bulk.others", count=len(steps) - _NAMES_SHOWN))
        output.heading(say(lang, f"receipt.{outcome}"), say(lang, "page.separator").join(names))
        output.line("  ", message)
        output.line("  ", remedy)
    output.line()
    if receipt.rolled_back:
        output.line(say(lang, "receipt.try-again"), "  ", stage_command("plan", profile))
    if receipt.has_moved_a_skill:
        output.line(say(lang, "receipt.way-back"), f"  {RESTORE_COMMAND}")


APPLY_COMMAND = Subcommand(
    description="""Apply a plan, after making a backup.
It works in small batches, and rolls a batch back if the agents do not load the right skills.""",
    example="skilld slim apply 3f2a9c81de",
    configure=_configure_apply,
    run=_run_apply,
)
