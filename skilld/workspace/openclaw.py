"""Runs OpenClaw's own CLI, to make its settings and its jobs match a checkout."""

import json
import os
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any

from skilld.agents.settings import value_at
from skilld.base import processes
from skilld.base.git.commands import try_git
from skilld.base.parallel import results_of
from skilld.base.paths import tilde
from skilld.base.problems import Problem, Remedy, Shell, SkilldError, warning
from skilld.base.text import join_words, one_line, quote, some_of
from skilld.workspace.context import RAW_MEMORY
from skilld.workspace.openclaw_jobs import KEY_PREFIX, Job
from skilld.workspace.runs import ConnectRun
from skilld.workspace.setup_steps import (
    EXTRA_PATHS,
    INDEXED,
    JOBS,
    PATTERNS,
    SETTING,
    Need,
    SetupSteps,
    step_id,
    steps_done,
)

_TIMEOUT = 120
_MOST_FILES_NAMED = 20
_INDEXING_NOTE = "Indexing the knowledge folders sends those files to OpenClaw's embedding provider."


def set_up_openclaw(run: ConnectRun, setup: SetupSteps, only_due: bool) -> list[str]:
    """Sync OpenClaw's jobs and settings, and return the ids of the steps that are done.

    With `only_due`, its slow CLI is run only if an input has changed. A step that fails keeps its old ids.
    """
    connection = run.status.connection
    jobs = [each for each in connection.done if each.startswith(JOBS)]
    settings = [each for each in connection.done if each.startswith((SETTING, INDEXED))]
    # The jobs come first, because a change of settings makes the gateway restart.
    if setup.jobs is not None and (setup.jobs_are_due(connection) or not only_due):
        with run.failure_as_warning():
            jobs = _sync_jobs(run, setup.jobs)
    with run.failure_as_warning():
        if setup.settings_are_due(connection) or not only_due:
            dropped = setup.no_longer_indexed(connection).difference(_owned_by_others(run, INDEXED))
            if changed := _apply_needs(setup.needs, dropped):
                run.notes.append(f"Set {join_words(changed)} in OpenClaw.")
            if setup.indexed and (EXTRA_PATHS in changed or not only_due):
                run.notes.append(_INDEXING_NOTE)
        settings = [step_id(SETTING, need) for need in setup.needs]
        settings += (f"{INDEXED}:{folder}" for folder in setup.indexed)
    return [*jobs, *settings]


def _owned_by_others(run: ConnectRun, kind: str) -> dict[str, str]:
    """Return the jobs or the indexed folders of the other connections, each with its checkout.

    They must be left alone, because one gateway may serve several workspaces.
    """
    others = (each for each in run.store.connected() if each.key != run.connection.key)
    return {subject: other.top for other in others for subject in steps_done(other, kind)}


def tracked_memory(workspace: str) -> Iterator[Problem]:
    """Yield a warning if git already tracks raw memory, because an ignore rule does not stop that."""
    if names := try_git(workspace, "ls-files", "-z", "--", *RAW_MEMORY).stdout.split("\0")[:-1]:
        message = f"git already tracks raw memory in {tilde(workspace)}: {some_of(names, _MOST_FILES_NAMED)}."
        patterns = " ".join(map(quote, RAW_MEMORY))
        command = Shell(f"git -C {quote(tilde(workspace))} rm -r --cached --ignore-unmatch -- {patterns}")
        yield warning("memory-tracked", workspace, message, Remedy("Untrack it", command))


class _UnsetError(SkilldError):
    """A setting has no value. OpenClaw reports that as a failure."""


def _ask(*arguments: str) -> Any:
    """Run OpenClaw, and return its parsed answer, or None if that is not JSON. Raise if it fails."""
    name = os.environ.get("OPENCLAW_BIN") or "openclaw"
    if not (program := shutil.which(name)):
        message = f"{name} was not found, so OpenClaw's settings and jobs stay as they are."
        raise SkilldError(
            "openclaw-missing", name, message, "Install it, or name it in OPENCLAW_BIN, and relink."
        )
    result = processes.try_run([os.path.abspath(program), *arguments], timeout=_TIMEOUT, cwd="/")
    answer = None
    with suppress(ValueError, RecursionError):
        answer = json.loads(result.stdout)
    if result.code == 0:
        return answer
    command = f"openclaw {' '.join(arguments[:2])}"
    cause = one_line(str(value_at(answer, "error.message") or ""))[:400].rstrip(".") or result.failure_text
    kind = _UnsetError if "valid but unset" in result.stdout + result.stderr else SkilldError
    raise kind("openclaw-failed", command, f"`{command}` failed: {cause}.", "Fix that, and relink.")


def _unreadable(command: str) -> SkilldError:
    """Return the error for an answer that does not have the expected form."""
    message = f"`openclaw {command}` gave an answer that skilld cannot read, so nothing was changed."
    remedy = "Run it yourself, and see what it says."
    return SkilldError("openclaw-failed", f"openclaw {command}", message, remedy)


def _apply_needs(needs: Sequence[Need], dropped: Collection[str]) -> list[str]:
    """Meet the needs, and stop the indexing of the dropped folders. Return the keys that have changed."""
    keys = list(dict.fromkeys([*(need.key for need in needs), *([EXTRA_PATHS] if dropped else [])]))
    values = results_of([partial(_get, key) for key in keys])  # each call takes seconds
    before = dict(zip(keys, values, strict=True))
    after = dict(before)
    if isinstance(entries := before.get(EXTRA_PATHS), list):
        unwanted = [{"path": folder, "pattern": pattern} for folder in dropped for pattern in PATTERNS]
        after[EXTRA_PATHS] = [entry for entry in entries if entry not in unwanted]
    for key, value in needs:
        after[key] = _with_need_met(key, after[key], value)
    if changed := [key for key in keys if after[key] != before[key]]:
        changes = [{"path": key, "value": after[key]} for key in changed]
        _ask("config", "set", "--batch-json", json.dumps(changes))
    return changed


def _get(key: str) -> Any:
    """Return a setting's value, or None if it is unset.

    Any other failure raises, because taking it for an unset value would replace the user's list.
    """
    try:
        value = _ask("config", "get", key, "--json")
    except _UnsetError:
        return None
    if value is None:
        raise _unreadable(f"config get {key}")
    return value


def _with_need_met(key: str, current: Any, value: object) -> object:
    """Return the setting's new value, which meets a need for `value` and keeps what it can of `current`."""
    if isinstance(value, tuple) and isinstance(current, list | None):
        return current if value[0] in (current or ()) else [*(current or ()), *value]
    if isinstance(value, int) and isinstance(current, int | float | None):
        return max(current or 0, value)
    if isinstance(value, str):
        return value
    raise _unreadable(f"config get {key}")


# The flag of `openclaw cron` that sets each field of a job.
_FLAGS = {
    "name": "--name",
    "description": "--description",
    "agentId": "--agent",
    "schedule.expr": "--cron",
    "schedule.tz": "--tz",
    "schedule.everyMs": "--every",
    "schedule.at": "--at",
    "schedule.staggerMs": "--stagger",
    "sessionTarget": "--session",
    "payload.message": "--message",
    "payload.thinking": "--thinking",
    "payload.argv": "--command-argv",
    "payload.timeoutSeconds": "--timeout-seconds",
    "delivery.channel": "--channel",
    "delivery.to": "--to",
}
_ALERT_FLAGS = {
    "failureAlert.after": "--failure-alert-after",
    "failureAlert.channel": "--failure-alert-channel",
    "failureAlert.to": "--failure-alert-to",
    "failureAlert.mode": "--failure-alert-mode",
    "failureAlert.cooldownMs": "--failure-alert-cooldown",
}


def _sync_jobs(run: ConnectRun, jobs: Sequence[Job]) -> list[str]:
    """Add, update and remove jobs, and return the ids to store. Raise if the gateway cannot be asked."""
    present, declared = _list_jobs(), {job.key: job for job in jobs}
    not_own = present.keys() - steps_done(run.status.connection, JOBS)
    owners = {key: top for key, top in _owned_by_others(run, JOBS).items() if key in not_own}
    failures = []
    for key in declared | present:
        try:
            if key in owners and key in declared:
                message = f"it belongs to {tilde(owners[key])}, so it stays as it is."
                raise SkilldError("conflict", key, message, "Rename one of the two.")
            if key not in owners and (verb := _sync_one(declared.get(key), present.get(key))):
                run.notes.append(f"OpenClaw's jobs: {verb} {key}.")
        except SkilldError as failure:
            failures.append(
                failure.problem._replace(subject=key, message=f"{key}: {failure.problem.message}")
            )
    run.warn(*failures)
    owned = [f"{JOBS}:{key}" for key in declared if key not in owners]
    if failures:  # any id of this kind makes the next relink look at the gateway's jobs
        return [*owned, f"{JOBS}:unfinished"]
    return [*owned, step_id(JOBS, jobs)] if jobs else []


def _list_jobs() -> dict[str, Any]:
    """Return the gateway's jobs that have the prefix, by key."""
    answer = _ask("cron", "list", "--all", "--json")  # without --all it hides disabled jobs
    jobs = value_at(answer, "jobs")
    if not isinstance(jobs, list) or answer.get("hasMore"):
        raise _unreadable("cron list")
    keyed = ((str(value_at(job, "declarationKey")), job) for job in jobs)
    return {key: job for key, job in keyed if key.startswith(KEY_PREFIX) and "id" in job}


def _sync_one(job: Job | None, actual: Any) -> str:
    """Make the gateway's job, `actual`, match the declared one. Return what was done, or empty text.

    `job` is None if it is no longer declared, and `actual` is None if the gateway lacks it.
    """
    if job is None:
        _ask("cron", "rm", str(actual["id"]))
        return "removed"
    # OpenClaw deletes a one-off job that has run. Adding it again would run it again.
    if "schedule.at" in job.fields and datetime.fromisoformat(job.fields["schedule.at"]) <= datetime.now(UTC):
        return ""
    if actual is not None and not _differing_fields(job, actual):
        return ""
    verb = "added" if actual is None else "updated"
    # For a known key `add` replaces the schedule, the payload and the delivery whole. `edit` does the rest.
    if actual is None or _differing_fields(job, actual) - {"enabled", *_ALERT_FLAGS}:
        answer = _ask("cron", "add", f"--declaration-key={job.key}", *_add_flags(job), "--json")
        actual = value_at(answer, "job") or _list_jobs().get(job.key)
        if not value_at(actual, "id"):
            raise _unreadable("cron add")
    if flags := list(_edit_flags(job, _differing_fields(job, actual))):
        _ask("cron", "edit", str(actual["id"]), *flags)
    return verb


def _differing_fields(job: Job, actual: Any) -> set[str]:
    def same(wanted: object, found: object) -> bool:
        return wanted == found or (wanted is None and not found)

    return {path for path, wanted in job.fields.items() if not same(wanted, value_at(actual, path))}


def _value_flags(job: Job, flags: dict[str, str]) -> Iterator[str]:
    """Yield a flag for each of these fields that is set, as `--flag=value` so no value looks like a flag."""
    for path, flag in flags.items():
        if (value := job.fields.get(path)) is None:
            continue
        if path == "schedule.staggerMs" and not value:
            yield "--exact"
        elif path.endswith("Ms"):
            yield f"{flag}={value // 1000}s"
        else:
            yield f"{flag}={json.dumps(value) if isinstance(value, list) else value}"


def _add_flags(job: Job) -> Iterator[str]:
    yield from _value_flags(job, _FLAGS)
    yield "--announce" if job.fields["delivery.mode"] == "announce" else "--no-deliver"
    if job.fields.get("delivery.bestEffort"):
        yield "--best-effort-deliver"
    if not job.fields["enabled"]:
        yield "--disabled"


def _edit_flags(job: Job, differing: set[str]) -> Iterator[str]:
    fields = job.fields
    if "name" in differing:
        yield f"--name={fields['name']}"
    if "description" in differing:
        yield f"--description={fields['description'] or ''}"
    if "agentId" in differing:
        yield f"--agent={fields['agentId']}" if fields["agentId"] else "--clear-agent"
    if "enabled" in differing:
        yield "--enable" if fields["enabled"] else "--disable"
    if differing & _ALERT_FLAGS.keys():
        alert = list(_value_flags(job, _ALERT_FLAGS))
        yield "--failure-alert" if alert else "--no-failure-alert"
        yield from alert
