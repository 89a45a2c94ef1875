"""Applies a plan in small batches, and rolls back one that discovery fails. It never deletes."""

import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence

from skilld.actions.library import apply_proposal, open_library
from skilld.actions.policy import change_policy
from skilld.actions.slim.audit import claude_tokens
from skilld.actions.slim.plans import valid_plan
from skilld.actions.slim.plugins import settings_snapshot, switch_plugin
from skilld.actions.sync import ask_agents
from skilld.checks.results import CheckStatus
from skilld.clock import iso
from skilld.config.policy import Place, Placement, Policy, render_policy
from skilld.engine.inputs import load_inputs
from skilld.engine.passes import preview
from skilld.engine.store import Store
from skilld.engine.survey import take_survey
from skilld.events import Event
from skilld.library import adoption, undoing
from skilld.problems import Severity, SkilldError
from skilld.reconcile.survey import Survey
from skilld.slim import Measurement, appraisal, labelled
from skilld.slim.backups import back_up
from skilld.slim.documents import Document, SlimFolders, write_document
from skilld.slim.instances import broken_links
from skilld.system.paths import absolute, home

BATCH = 10

Faults = Mapping[tuple[str, str], str]  # an agent and a skill, which is empty if the agent gave no answer


def placed(policy: Policy, changes: Mapping[str, Placement | None]) -> Policy:
    merged = {**policy.placements, **{name.casefold(): each for name, each in changes.items()}}
    return policy._replace(placements={name: each for name, each in merged.items() if each})


def _placement(step: Document, before: Placement | None, lang: str) -> Placement:
    place = Place(step["decision"])
    since = before.since if before and before.place is place else float(int(time.time()))
    projects = tuple(absolute(path, home()) for path in step["projects"])
    return Placement(
        place,
        projects,
        tuple(step["triggerTerms"]),
        since,
        step["rareCritical"],
        lang,
        before.triggered if before else (),
    )


class PlanRun:
    def __init__(self, store: Store, identifier: str) -> None:
        self._store = store
        self._start = self._look()
        self._plan = valid_plan(self._start, identifier)
        self._file = f"{SlimFolders(self._start.inputs.places).plan(identifier)}/verification_receipt.json"
        self._steps = [step for step in self._plan["steps"] if step["changes"]]
        self._receipt: Document = {
            "planId": identifier,
            "finished": False,
            "done": [],
            "rolledBack": [],
            "notVerified": [],
        }

    def _look(self) -> Survey:
        return take_survey(load_inputs(self._store), self._store)

    def _changes(self, steps: Iterable[Document], policy: Policy) -> dict[str, Placement | None]:
        return {
            s["name"]: _placement(s, policy.placements.get(s["name"].casefold()), self._plan["lang"])
            for s in steps
        }

    def run(self, progress: Callable[[Sequence[list[Document]]], Iterable[list[Document]]]) -> Document:
        inputs = self._start.inputs
        skills = [step for step in self._steps if "skillId" in step]
        back_up(
            self._plan["backup"],
            {step["name"]: step["path"] for step in skills},
            render_policy(inputs.policy),
        )
        dry = preview(
            inputs._replace(policy=placed(inputs.policy, self._changes(skills, inputs.policy))), self._store
        )
        known = {problem.key for problem in self._start.problems}
        new = (problem for problem in dry.problems if problem.key not in known)
        if bad := next((problem for problem in new if problem.severity is Severity.ERROR), None):
            raise SkilldError(
                bad.code,
                bad.subject,
                f"The dry run failed, so nothing was applied. {bad.message}",
                bad.remedy,
            )
        before, settings = claude_tokens(inputs), settings_snapshot(inputs)
        self._receipt |= {"backup": self._plan["backup"], "settingsBefore": settings}
        self._receipt["brokenLinks"] = [each.path for each in broken_links(self._start.listings.values())]
        baseline, _ = self._ask(()) if skills else ({}, False)
        for batch in progress([skills[start : start + BATCH] for start in range(0, len(skills), BATCH)]):
            self._batch(batch, baseline)
        meanwhile = settings_snapshot(inputs) != settings
        for step in (step for step in self._steps if "skillId" not in step):
            why = switch_plugin(inputs, step["name"], step["state"])
            self._note("notVerified" if why else "done", [step], why)
        return self._finish(before, meanwhile)

    def _ask(self, withdrawn: Iterable[str]) -> tuple[Faults, bool]:
        """What is wrong, and whether any agent answered."""
        faults: dict[tuple[str, str], str] = {}
        testimonies, gone = ask_agents(self._store, load_inputs(self._store)), set(withdrawn)
        for each in testimonies:
            if each.comparison:
                faults |= {(each.target.agent, miss.name): miss.reason for miss in each.comparison.missing}
                faults |= {
                    (each.target.agent, r.name): "it still loads it"
                    for r in each.comparison.unexpected
                    if r.name in gone
                }
            elif each.status is CheckStatus.FAILED:
                faults[each.target.agent, ""] = each.reason
        return faults, any(each.comparison for each in testimonies)

    def _batch(self, steps: list[Document], baseline: Faults) -> None:
        policy = load_inputs(self._store).policy
        earlier = {step["name"]: policy.placements.get(step["name"].casefold()) for step in steps}
        adopted: list[str] = []
        try:
            for step in (step for step in steps if step["adopt"]):
                adopted.append(self._adopt(step["name"]))
            survey = change_policy(
                self._store, lambda _, now: placed(now, self._changes(steps, now))
            ).outcome.survey
            why = self._blocked(survey, steps)
            faults, answered = self._ask(step["name"] for step in steps if step["decision"] != "global")
            new = (
                f"{agent}: {name or 'no answer'}: {reason}"
                for (agent, name), reason in faults.items()
                if (agent, name) not in baseline and (not name or name in earlier)
            )
            why = why or next(new, None)
        except SkilldError as refusal:
            why = refusal.problem.message
        except BaseException:  # Ctrl-C: what has not been checked does not stay
            self._roll_back(earlier, adopted)
            raise
        if why:
            self._roll_back(earlier, adopted)
            self._note("rolledBack", steps, why)
        else:
            self._note(
                "done" if answered else "notVerified",
                steps,
                None if answered else "applied, but no agent could be asked",
            )

    def _blocked(self, survey: Survey, steps: list[Document]) -> str | None:
        links = {
            source.link
            for source in survey.catalog.effective
            if any(source.is_called(s["name"]) for s in steps)
        }
        blocked = (
            (folder, name, code)
            for folder, each in survey.plan.blocked.items()
            for name, code in each.items()
        )
        return next(
            (f"{code} at {os.path.join(folder, name)}" for folder, name, code in blocked if name in links),
            None,
        )

    def _adopt(self, name: str) -> str:
        with open_library(self._store) as context:
            proposal = adoption.adopt(context, name)
            if proposal.skipped:
                raise SkilldError("not-done", name, f"{name} cannot be adopted. {proposal.skipped[0][1]}", "")
            entry = apply_proposal(self._store, proposal).entry
            return entry.id if entry else ""

    def _roll_back(self, earlier: Mapping[str, Placement | None], adopted: list[str]) -> None:
        change_policy(self._store, lambda _, now: placed(now, earlier))
        for identifier in reversed(adopted):
            with open_library(self._store) as context:
                proposal = undoing.undo(context)
                if proposal.undoes == identifier:  # otherwise the user has run a command since, which stays
                    apply_proposal(self._store, proposal)

    def _note(self, outcome: str, steps: Sequence[Document], why: str | None) -> None:
        keys = ("name", "group", "decision", "projects", "contentHash", "state")
        self._receipt[outcome] += (
            {**{key: step[key] for key in keys if key in step}, "reason": why} for step in steps
        )
        write_document(self._file, {**self._receipt, "at": iso(time.time())})

    def _finish(self, before: Mapping[str, int] | None, meanwhile: bool) -> Document:
        inputs = load_inputs(self._store)
        old, new = (
            None if tokens is None else sum(tokens.values()) for tokens in (before, claude_tokens(inputs))
        )
        self._receipt |= {
            "finished": True,
            "at": iso(time.time()),
            "settingsAfter": settings_snapshot(inputs),
            "settingsChangedMeanwhile": meanwhile,
            "startupTokens": {
                "before": labelled(old, Measurement.EXACT),
                "after": labelled(new, Measurement.EXACT),
                "effect": None if old is None or new is None else appraisal.effect(old, new),
            },
        }
        write_document(self._file, self._receipt)
        counts = {key: len(self._receipt[key]) for key in ("done", "rolledBack", "notVerified")}
        self._store.log.append([Event("slim.applied", {"plan": self._receipt["planId"], **counts})])
        return self._receipt
