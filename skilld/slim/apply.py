"""`slim apply`: carries out a plan in small batches, and rolls back a batch that fails. It never deletes."""

import argparse
import math
import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Literal, NamedTuple

from skilld import journal
from skilld.agents import title
from skilld.base.clock import iso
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
from skilld.operations.batches import propose_for_each
from skilld.operations.committing import Committed, choice, choose, commit, note_final_change, open_library
from skilld.operations.in_use import refuse_if_in_use
from skilld.operations.operation import Operation, PreviewStep, combine, journal_command, preview_of_steps
from skilld.operations.selecting import Selected, Selection
from skilld.slim.backups import back_up
from skilld.slim.bulk import forget_bulk_change
from skilld.slim.costs import token_effect
from skilld.slim.documents import RESTORE_COMMAND, SlimFolders, read_document, stage_command, write_document
from skilld.slim.formats import (
    FailureCause,
    Figure,
    FinishedReceipt,
    OperationPlan,
    PluginStep,
    PluginStepResult,
    Receipt,
    SkillStep,
    SkillStepResult,
    StepTexts,
    TokenChange,
)
from skilld.slim.instances import broken_links
from skilld.slim.language import say
from skilld.slim.planning import review_digest
from skilld.slim.reports import (
    FailureGroup,
    failure_cause,
    failure_fields,
    failure_groups,
    has_moved_a_skill,
    receipt_tokens,
)
from skilld.slim.stages import (
    claude_tokens,
    current_review,
    skill_settings,
    switch_plugin,
    total_tokens,
    with_placements,
)
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, open_store, survey_now
from skilld.terminal.asking import add_yes, confirm
from skilld.terminal.proposals import stdout_unless_json

BATCH_SIZE = 10
_MOST_BATCHES = 10  # each reads the whole library and asks the agents, so a long plan gets larger ones

Batch = list[SkillStep]
TrackBatches = Callable[[Sequence[Batch]], Iterable[Batch]]  # yields the batches, and shows the progress
StepOutcome = Literal["done", "rolledBack", "notVerified"]


class _AgentAnswers(NamedTuple):
    """What discovery found."""

    # What is wrong, by agent and skill name. The name is empty if the agent gave no answer.
    faults: Mapping[tuple[str, str], FailureCause]
    any_answered: bool


def load_plan(survey: Survey, plan_id: str) -> OperationPlan:
    """Return a stored plan. Raise if it is unknown, has been applied, or is out of date."""
    slim_folders = SlimFolders(survey.inputs.places)
    path = slim_folders.plan_file(plan_id)
    plan = read_document(path, OperationPlan, "steps", "profile", "reviewDigest", "lang")
    remedy = Remedy("Make a new one", Command("slim plan"))
    if plan is None:
        raise SkilldError("unknown-plan", plan_id, f"There is no plan {plan_id}.", remedy)
    receipt = read_document(slim_folders.receipt_file(plan_id), Receipt)
    if receipt and receipt.get("finished"):
        raise SkilldError("applied-already", plan_id, f"Plan {plan_id} has already been applied.", remedy)
    if review_digest(current_review(survey, plan["profile"])) != plan["reviewDigest"]:
        message = "The review has changed since this plan was made."
        raise SkilldError("plan-outdated", plan_id, message, remedy)
    plan["backup"] = slim_folders.backup(plan_id)  # the stored path is wrong if the home has moved
    return plan


def apply_plan(store: Store, plan_id: str, track: TrackBatches) -> FinishedReceipt:
    """Back up, make a dry run, place the skills, switch the plugins, and return the stored receipt."""
    start = take_survey(load_inputs(store), store)
    inputs = start.inputs
    plan = load_plan(start, plan_id)
    skill_steps = [step for step in plan["steps"] if "skillId" in step and step["changes"]]
    plugin_steps = [step for step in plan["steps"] if "skillId" not in step and step["changes"]]

    back_up(
        plan["backup"], {step["name"]: step["path"] for step in skill_steps}, render_policy(inputs.policy)
    )
    _dry_run(store, start, _policy_after(inputs.policy, skill_steps, plan["lang"]))
    tokens_before = total_tokens(claude_tokens(inputs))
    writer = _ReceiptWriter(start, plan_id)

    earlier_faults = _run_discovery(store).faults if skill_steps else {}
    batch_size = max(BATCH_SIZE, math.ceil(len(skill_steps) / _MOST_BATCHES))
    for batch in track(_split(skill_steps, batch_size)):
        for outcome, results in _apply_or_split(store, plan_id, batch, plan["lang"], earlier_faults):
            writer.add(outcome, results)
            if outcome != "rolledBack":  # the page's Undo would seem to take the apply back, and it cannot
                forget_bulk_change(SlimFolders(inputs.places).profile(plan["profile"]))
    # This is compared before the plugins are switched, since that changes the settings on purpose.
    settings_changed = skill_settings(inputs) != writer.receipt["settingsBefore"]
    for step in plugin_steps:
        cause = switch_plugin(inputs, step["name"], step["state"])
        if not cause:  # only the agent's own program can switch it, so it cannot be part of an operation
            note_final_change(store, f"slim apply {plan_id}: switch {step['state']} {step['name']}")
        writer.add("notVerified" if cause else "done", [_plugin_result(step, cause)])
    return writer.finish(store, tokens_before, settings_changed)


def _policy_after(policy: Policy, steps: Iterable[SkillStep], lang: str) -> Policy:
    """Return the policy with the placements that these steps ask for."""
    placements = {}
    for step in steps:
        old = policy.placements.get(step["name"].casefold())
        place = Place(step["decision"])
        placements[step["name"]] = SlimPlace(
            place=place,
            projects=tuple(absolute(path, home()) for path in step["projects"]),
            triggers=tuple(step["triggerTerms"]),
            # New trigger words or projects do not restart the time that it has been in this place.
            since=old.since if old and old.place is place else float(int(time.time())),
            critical=step["rareCritical"],
            lang=lang,
            triggered=old.triggered if old else (),
        )
    return with_placements(policy, placements)


def _dry_run(store: Store, start: Survey, policy: Policy) -> None:
    """Raise if a pass with this policy would have an error that was not there at the start."""
    known = {problem.key for problem in start.problems}
    for problem in preview(start.inputs._replace(policy=policy), store).problems:
        if problem.severity is Severity.ERROR and problem.key not in known:
            message = f"The dry run failed, so nothing was applied. {problem.message}"
            raise SkilldError(problem.code, problem.subject, message, problem.remedy)


def _split(steps: Batch, size: int) -> list[Batch]:
    return [steps[first : first + size] for first in range(0, len(steps), size)]


def _apply_or_split(
    store: Store, plan_id: str, batch: Batch, lang: str, earlier_faults: Collection[tuple[str, str]]
) -> Iterator[tuple[StepOutcome, list[SkillStepResult]]]:
    """Apply a batch, and yield the results. If a large one is rolled back, try it again in small ones."""
    outcome, cause, entry_id = _apply_batch(store, plan_id, batch, lang, earlier_faults)
    if outcome == "rolledBack" and len(batch) > BATCH_SIZE:
        for part in _split(batch, BATCH_SIZE):
            yield from _apply_or_split(store, plan_id, part, lang, earlier_faults)
    else:
        yield outcome, [_skill_result(step, cause, entry_id) for step in batch]


def _apply_batch(
    store: Store, plan_id: str, batch: Batch, lang: str, earlier_faults: Collection[tuple[str, str]]
) -> tuple[StepOutcome, FailureCause | None, str | None]:
    """Place these skills and check them, or roll them back. Return the outcome, its cause and its id."""
    command = journal_command(f"slim apply {plan_id}:", [step["name"] for step in batch])
    last_entry = next(journal.entries(load_inputs(store).places.trash), None)
    try:
        placed = _place(store, command, batch, lang)
        answers = _run_discovery(store, {step["name"] for step in batch if step["decision"] != "global"})
        failure = _blocked_link(placed.outcome.survey, batch) or _new_fault(answers, earlier_faults, batch)
    except SkilldError as refusal:
        failure = failure_cause("refused", detail=refusal.problem.message)
    except BaseException:  # such as Ctrl-C: a batch that has not been checked must not stay
        _roll_back(store, command, last_entry)
        raise
    if failure:
        _roll_back(store, command, last_entry)
        return "rolledBack", failure, None
    entry_id = placed.entry.id if placed.entry else None
    if not answers.any_answered:
        return "notVerified", failure_cause("no-agent"), entry_id
    return "done", None, entry_id


def _run_discovery(store: Store, not_global: Collection[str] = ()) -> _AgentAnswers:
    """Ask the agents what they load. It is also a fault if they load a full skill that is `not_global`."""
    results = ask_agents(store, load_inputs(store))
    faults = {}
    for result in results:
        agent = result.target.agent
        if result.comparison:
            for skill in result.comparison.missing:
                faults[agent, skill.name] = failure_cause(
                    "not-loaded", agent=title(agent), skill=skill.name, detail=skill.reason
                )
            for skill in result.comparison.unexpected:
                if skill.name in not_global:
                    faults[agent, skill.name] = failure_cause(
                        "still-loaded", agent=title(agent), skill=skill.name
                    )
        elif result.status is CheckStatus.FAILED:
            faults[agent, ""] = failure_cause("no-answer", agent=title(agent), detail=result.reason)
    return _AgentAnswers(faults, any(result.comparison for result in results))


def _new_fault(
    answers: _AgentAnswers, earlier_faults: Collection[tuple[str, str]], batch: Batch
) -> FailureCause | None:
    """Return the first new fault that concerns a skill of the batch, or a whole agent."""
    names = {step["name"] for step in batch}
    for (agent, name), cause in answers.faults.items():
        if (agent, name) not in earlier_faults and (not name or name in names):
            return cause
    return None


def _blocked_link(survey: Survey, batch: Batch) -> FailureCause | None:
    """Describe the first link of the batch's skills that the pass could not make."""
    if not any(survey.plan.blocked.values()):
        return None
    link_names = {
        source.link
        for source in survey.sources.effective
        if any(source.is_called(step["name"]) for step in batch)
    }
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
        return choice(command, library, policy, [step["name"] for step in batch])

    if not (to_adopt := [Selected(step["name"]) for step in batch if step["adopt"]]):
        return choose(store, placing)
    selection = Selection(to_adopt, failures=[], is_one_name=len(to_adopt) == 1)
    with open_library(store) as context:
        adopting = propose_for_each("adopt", selection, lambda skill: adoption.adopt(context, skill.name))
        if adopting.skipped:
            name, reason = adopting.skipped[0]
            raise SkilldError("not-done", name, f"{name} cannot be adopted. {reason}", "")
        refuse_if_in_use(adopting)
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


def _skill_result(step: SkillStep, cause: FailureCause | None, entry_id: str | None) -> SkillStepResult:
    return {
        "name": step["name"],
        "group": step["group"],
        "decision": step["decision"],
        "projects": step["projects"],
        "contentHash": step["contentHash"],
        "journalId": entry_id,
        **failure_fields(cause),
    }


def _plugin_result(step: PluginStep, cause: FailureCause | None) -> PluginStepResult:
    return {"name": step["name"], "group": step["group"], "state": step["state"], **failure_fields(cause)}


class _ReceiptWriter:
    """Saves the receipt after each change, so that an apply that is killed still leaves one."""

    def __init__(self, start: Survey, plan_id: str) -> None:
        slim_folders = SlimFolders(start.inputs.places)
        self._path = slim_folders.receipt_file(plan_id)
        self.receipt: Receipt = {
            "planId": plan_id,
            "finished": False,
            "done": [],
            "rolledBack": [],
            "notVerified": [],
            "backup": slim_folders.backup(plan_id),
            "settingsBefore": skill_settings(start.inputs),
            "brokenLinks": [link.path for link in broken_links(start.listings.values())],
            "at": iso(time.time()),
        }

    def add(self, outcome: StepOutcome, results: Iterable[SkillStepResult | PluginStepResult]) -> None:
        self.receipt[outcome].extend(results)
        self.receipt["at"] = iso(time.time())
        write_document(self._path, self.receipt)

    def finish(self, store: Store, tokens_before: Figure, settings_changed: bool) -> FinishedReceipt:
        """Add the agents' current settings and Claude's tokens, save the receipt, and log the apply."""
        inputs = load_inputs(store)
        tokens_after = total_tokens(claude_tokens(inputs))
        receipt: FinishedReceipt = {
            **self.receipt,
            "finished": True,
            "at": iso(time.time()),
            "settingsAfter": skill_settings(inputs),
            "settingsChangedMeanwhile": settings_changed,
            "startupTokens": _token_change(tokens_before, tokens_after),
        }
        write_document(self._path, receipt)
        fields = {
            "plan": receipt["planId"],
            "done": len(receipt["done"]),
            "rolledBack": len(receipt["rolledBack"]),
            "notVerified": len(receipt["notVerified"]),
        }
        store.log.append([Event("slim.applied", fields)])
        return receipt


def _token_change(before: Figure, after: Figure) -> TokenChange:
    effect = None
    if before["value"] is not None and after["value"] is not None:
        effect = token_effect(before["value"], after["value"])
    return {"before": before, "after": after, "effect": effect}


_NAMES_SHOWN = 10  # of the steps that failed for one reason


def _configure_apply(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="the id that `slim plan` printed")
    add_yes(parser)


def _run_apply(arguments: argparse.Namespace) -> int:
    survey = survey_now(arguments)
    plan = load_plan(survey, arguments.id)
    lang = arguments.lang or plan["lang"]
    with stdout_unless_json(arguments):
        output.columns([(step["name"], step["action"]) for step in plan["steps"] if step["changes"]])
        output.line(say(lang, "plan.backup", path=tilde(plan["backup"])))
    preview = preview_of_steps([_preview_step(step) for step in plan["steps"] if step["changes"]])
    confirm(arguments, lambda: preview)
    store = open_store(arguments)
    receipt = apply_plan(store, arguments.id, lambda batches: output.progress(batches, "Applying"))
    if arguments.json:
        output.json({**receipt, "plan": preview._asdict()})
    else:
        _print_receipt(receipt, plan["profile"], lang)
        path = SlimFolders(survey.inputs.places).receipt_file(arguments.id)
        output.line(say(lang, "apply.receipt", path=tilde(path)))
    return 1 if receipt["rolledBack"] else 0


def _preview_step(step: Mapping[str, object]) -> PreviewStep:
    facts = {key: each for key, each in step.items() if key not in StepTexts.__annotations__}
    return {"action": "place" if "skillId" in step else "switch", **facts}


def _print_receipt(receipt: FinishedReceipt, profile: str, lang: str) -> None:
    counts = {
        "done": len(receipt["done"]),
        "rolled_back": len(receipt["rolledBack"]),
        "not_verified": len(receipt["notVerified"]),
    }
    output.line()
    output.line(say(lang, "apply.conclusion", **counts))
    if tokens := receipt_tokens(receipt, lang):
        output.line(tokens)
    if receipt["settingsChangedMeanwhile"]:
        output.line(say(lang, "apply.meanwhile"))
    for group in failure_groups(receipt, lang):
        _print_failure(group, lang)
    output.line()
    if receipt["rolledBack"]:
        output.line(say(lang, "receipt.try-again"), "  ", stage_command("plan", profile))
    if has_moved_a_skill(receipt):
        output.line(say(lang, "receipt.way-back"), f"  {RESTORE_COMMAND}")


def _print_failure(group: FailureGroup, lang: str) -> None:
    names = [step["name"] for step in group["steps"][:_NAMES_SHOWN]]
    if len(group["steps"]) > _NAMES_SHOWN:
        names.append(say(lang, "bulk.others", count=len(group["steps"]) - _NAMES_SHOWN))
    output.heading(say(lang, f"receipt.{group['outcome']}"), say(lang, "page.separator").join(names))
    output.line("  ", group["message"])
    output.line("  ", group["remedy"])


APPLY_COMMAND = Subcommand(
    description="""Apply a plan, after making a backup.
It works in small batches, and rolls a batch back if the agents do not load the right skills.""",
    example="skilld slim apply 3f2a9c81de",
    configure=_configure_apply,
    run=_run_apply,
)
