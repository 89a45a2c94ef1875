"""What follows an apply: restore, delete and recheck."""

import os
import time
from collections.abc import Iterator

from skilld.actions.policy import PolicyChange, change_policy
from skilld.actions.slim.apply import placed
from skilld.actions.slim.audit import Show, gather_evidence, present_agents
from skilld.actions.slim.plugins import settings_snapshot
from skilld.agents.settings import read_settings
from skilld.catalog import Source, State
from skilld.clock import parse_time, span
from skilld.config.policy import Place, Placement, Policy
from skilld.engine.store import Store
from skilld.git.commands import top_of
from skilld.problems import Problem, SkilldError, warning
from skilld.reconcile.survey import Survey
from skilld.slim import appraisal, backups, inventory
from skilld.slim.conversations import read_history
from skilld.slim.decisions import marked_critical, project_path
from skilld.slim.documents import Document, SlimFolders
from skilld.slim.instances import broken_links
from skilld.slim.shells import OBSERVATION
from skilld.system.paths import absolute, home, tilde


def _placed_source(survey: Survey, name: str) -> tuple[Source, Placement | None]:
    entries = survey.catalog.called(name)
    if not entries:
        raise survey.unknown(name)
    source = next((entry.source for entry in entries if entry.state is State.EFFECTIVE), entries[0].source)
    return source, survey.inputs.policy.placements.get(source.name.casefold())


def restore(store: Store, name: str, everywhere: bool) -> PolicyChange:
    """The shell goes even for one project: Claude would prefer it to the project's skill of that name."""
    here = top_of(".") or os.getcwd()

    def decide(survey: Survey, policy: Policy) -> Policy:
        source, old = _placed_source(survey, name)
        if old is None or old.place is Place.GLOBAL:
            raise SkilldError(
                "not-placed", name, f"{source.name} is global already.", "There is nothing to restore."
            )
        now = round(time.time(), 3)
        projects: tuple[str, ...] = ()
        if not everywhere:
            project = project_path(source.name, here, "Run this in a project, or add --global.")
            projects = tuple(dict.fromkeys((*old.projects, project)))
        new = old._replace(
            place=Place.GLOBAL if everywhere else Place.PROJECT, projects=projects, triggers=()
        )
        return placed(policy, {source.name: new._replace(since=now, triggered=(*old.triggered[-19:], now))})

    return change_policy(store, decide)


def released(policy: Policy, name: str) -> Policy:
    """After a deletion the name is global again, for an heir or an undo, and that is no drift."""
    now = round(time.time(), 3)
    return placed(policy, {name: Placement(Place.GLOBAL, (), (), now, False, "en", (now,))})


def deletion_gates(survey: Survey, name: str, show: Show) -> tuple[list[str], str | None]:
    """Each condition that is not met, and the backup that passed the drill."""
    inputs, (source, placement), now = survey.inputs, _placed_source(survey, name), time.time()
    missing = [] if source.root.managed else [f"a source in the managed root (it is in {source.root.name})"]
    if placement is None or placement.place is not Place.TRIGGER:
        return [*missing, "60 days behind a trigger shell (it is not archived)"], None
    if now - placement.since < OBSERVATION:
        missing.append(f"60 days since archiving (it has been {span(now - placement.since)})")
    if placement.critical or marked_critical(SlimFolders(inputs.places), source.name):
        missing.append("a skill that is not critical")
    names = {source.name, source.link}
    history = read_history(present_agents(inputs), inputs.environment, inputs.places.state, True, show)
    evidence = gather_evidence(inputs, history, names, {})
    times = [each.at or now for key in names for each in evidence.sightings.get(key, ())]
    if any(
        moment >= placement.since
        for moment in (*times, *placement.triggered, *inventory.claude_total(evidence, names)[1])
    ):
        missing.append("evidence of no trigger (it has been called since)")
    elif history.unreadable or not _was_watched(survey, evidence, placement.since):
        missing.append("evidence of no trigger (no agent's records cover that time)")
    copies = backups.readable_copies(SlimFolders(inputs.places), source.name)
    drilled = next((copy for copy in copies if backups.restores(copy, source.real)), None)
    if not copies:
        missing.append("a readable backup")
    if not drilled:
        missing.append(
            "a restore drill that passed" + " (the skill has changed since its backup)" * bool(copies)
        )
    return missing, drilled


def _was_watched(survey: Survey, evidence: inventory.Evidence, since: float) -> bool:
    records = dict(evidence.coverage)
    # Claude clears its records after a month, but its totals go back to its first start here.
    if evidence.totals and "claude" in records:
        settings = read_settings(inventory.claude_file(present_agents(survey.inputs)["claude"]))
        starts = (parse_time(str(settings.get("firstStartTime"))), records["claude"].first)
        records["claude"] = records["claude"]._replace(first=min(filter(None, starts), default=None))
    return appraisal.watched_since(list(records.values()), since, time.time())


def recheck(survey: Survey) -> Iterator[Problem]:
    receipts = SlimFolders(survey.inputs.places).receipts()
    applied = {row["name"]: row for each in receipts for row in (*each["done"], *each["notVerified"])}
    settings: Document = dict(settings_snapshot(survey.inputs)) if receipts else {}
    for name, row in applied.items():
        if "decision" in row:
            yield from _recheck_skill(survey, name, row)
        elif not row["reason"]:
            agent, _, plugin = name.partition(":")
            if settings.get(agent, {}).get("plugins", {}).get(plugin) is (row["state"] != "on"):
                yield _drift("slim-vanished", name, f"The plugin {name} is no longer {row['state']}.")
    for link in broken_links(survey.listings.values()) if receipts else ():
        if link.path not in receipts[-1]["brokenLinks"]:
            yield _drift("slim-path", link.path, f"{tilde(link.path)} is a {link.health}: {link.reason}.")


def _recheck_skill(survey: Survey, name: str, row: Document) -> Iterator[Problem]:
    source = next((each for each in survey.catalog.effective if each.is_called(name)), None)
    placement = survey.inputs.policy.placements.get(name.casefold())
    if (
        source is None
        or row["decision"] == "global"
        or (placement and placement.triggered[-1:] == (placement.since,))
    ):
        return  # deleted, disabled or restored, each by the user
    projects = tuple(absolute(path, home()) for path in row["projects"])
    if placement is None or (placement.place, placement.projects) != (row["decision"], projects):
        yield _drift(
            "slim-vanished",
            name,
            f"{name} was placed as {row['decision']}, and the policy no longer says so.",
        )
    elif gone := [path for path in projects if not os.path.isdir(path)]:
        yield _drift("slim-vanished", name, f"{name} was placed in {tilde(gone[0])}, which is gone.")
    elif copies := survey.found_called(name):
        yield _drift(
            "slim-vanished", name, f"{name} is global again: a copy is back at {tilde(copies[0].path)}."
        )
    elif any(change.name == source.link for change in survey.plan.changes):
        yield _drift(
            "slim-vanished",
            name,
            f"The links of {name} are not as they were applied.",
            "Fix them:  skilld sync",
        )
    if survey.readings[source.path].digest != row["contentHash"]:
        yield _drift("slim-changed", name, f"{name} has changed since it was placed.")


def _drift(
    code: str, subject: str, message: str, remedy: str = "Look at it again:  skilld slim audit"
) -> Problem:
    return warning(code, subject, message, remedy, drift=True)
