"""Runs OpenClaw's own CLI, to make its settings and its jobs match a checkout."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any

from skilld.agents.settings import value_at
from skilld.base import processes
from skilld.base.parallel import results_of
from skilld.base.paths import tilde
from skilld.base.problems import Problem, SkilldError, reason, warning
from skilld.base.text import one_line
from skilld.workspace.openclaw import Need
from skilld.workspace.openclaw_jobs import KEY_PREFIX, Job

_TIMEOUT = 120


class UnsetError(SkilldError):
    """A setting has no value. OpenClaw reports that as a failure."""


def find() -> str:
    """Return the path of OpenClaw's program. Raise if it is not installed."""
    name = os.environ.get("OPENCLAW_BIN") or "openclaw"
    if path := shutil.which(name):
        return os.path.abspath(path)
    message = f"{name} was not found, so OpenClaw's settings and jobs stay as they are."
    raise SkilldError(
        "openclaw-missing", name, message, "Install it, or name it in OPENCLAW_BIN, and relink."
    )


def run(*arguments: str) -> Any:
    """Run OpenClaw, and return its parsed answer, or None if that is not JSON. Raise if it fails."""
    command = f"openclaw {' '.join(arguments[:2])}"
    remedy = "Fix that, and relink."
    try:
        result = processes.run([find(), *arguments], timeout=_TIMEOUT, cwd="/")
    except OSError as failure:
        message = f"`{command}` cannot be run: {reason(failure)}."
        raise SkilldError("openclaw-failed", command, message, remedy) from failure
    answer = None
    with suppress(ValueError, RecursionError):
        answer = json.loads(result.stdout)
    if result.code == 0:
        return answer
    cause = one_line(str(value_at(answer, "error.message") or ""))[:400].rstrip(".") or result.failure_text
    kind = UnsetError if "valid but unset" in result.stdout + result.stderr else SkilldError
    raise kind("openclaw-failed", command, f"`{command}` failed: {cause}.", remedy)


def unreadable(command: str) -> SkilldError:
    """Return the error for an answer that does not have the expected form."""
    message = f"`openclaw {command}` gave an answer that skilld cannot read, so nothing was changed."
    return SkilldError(
        "openclaw-failed", f"openclaw {command}", message, "Run it yourself, and see what it says."
    )


def apply_needs(needs: Sequence[Need]) -> list[str]:
    """Change the settings that do not meet the needs, and return their keys."""
    keys = list(dict.fromkeys(need.key for need in needs))
    values = results_of([partial(_get, key) for key in keys])  # each call takes seconds
    before = dict(zip(keys, values, strict=True))
    after = dict(before)
    for key, value in needs:
        after[key] = _with_need_met(key, after[key], value)
    changes = [{"path": key, "value": after[key]} for key in keys if after[key] != before[key]]
    if changes:
        run("config", "set", "--batch-json", json.dumps(changes))
    return [key for key in keys if after[key] != before[key]]


def _get(key: str) -> Any:
    """Return a setting's value, or None if it is unset.

    Any other failure raises, because taking it for an unset value would replace the user's list.
    """
    try:
        value = run("config", "get", key, "--json")
    except UnsetError:
        return None
    if value is None:
        raise unreadable(f"config get {key}")
    return value


def _with_need_met(key: str, current: Any, value: object) -> object:
    """Return the setting's new value, which meets a need for `value` and keeps what it can of `current`."""
    if isinstance(value, tuple) and isinstance(current, list | None):
        return current if value[0] in (current or ()) else [*(current or ()), *value]
    if isinstance(value, int) and isinstance(current, int | float | None):
        return max(current or 0, value)
    if isinstance(value, str):
        return value
    raise unreadable(f"config get {key}")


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


def sync(jobs: Sequence[Job], foreign: Mapping[str, str]) -> tuple[list[str], list[Problem]]:
    """Add, update and remove jobs. Return a phrase for each change, and a problem for each failure.

    `foreign` has the keys of other checkouts' jobs, each with its checkout. Those are left alone.
    """
    present = _list_jobs()
    declared = {job.key: job for job in jobs}
    done, problems = [], []
    for key in (*declared, *(key for key in present if key not in declared)):
        if key in foreign and key in present:
            if key in declared:
                message = f"The job {key} belongs to {tilde(foreign[key])}, so it stays as it is."
                problems.append(warning("conflict", key, message, "Rename one of the two."))
            continue
        try:
            if verb := _sync_one(declared.get(key), present.get(key)):
                done.append(f"{verb} {key}")
        except SkilldError as failure:
            problems.append(
                failure.problem._replace(subject=key, message=f"{key}: {failure.problem.message}")
            )
    return done, problems


def _list_jobs() -> dict[str, Any]:
    """Return the gateway's jobs that have the prefix, by key."""
    answer = run("cron", "list", "--all", "--json")  # without --all it hides disabled jobs
    jobs = value_at(answer, "jobs")
    if not isinstance(jobs, list) or answer.get("hasMore"):
        raise unreadable("cron list")
    keyed = ((str(value_at(job, "declarationKey")), job) for job in jobs)
    return {key: job for key, job in keyed if key.startswith(KEY_PREFIX) and "id" in job}


def _sync_one(job: Job | None, actual: Any) -> str:
    """Make the gateway's job, `actual`, match the declared one. Return what was done, or empty text.

    `job` is None if it is no longer declared, and `actual` is None if the gateway lacks it.
    """
    if job is None:
        run("cron", "rm", str(actual["id"]))
        return "removed"
    # OpenClaw deletes a one-off job that has run. Adding it again would run it again.
    if "schedule.at" in job.fields and datetime.fromisoformat(job.fields["schedule.at"]) <= datetime.now(UTC):
        return ""
    if actual is not None and not _differing_fields(job, actual):
        return ""
    verb = "added" if actual is None else "updated"
    # For a known key `add` replaces the schedule, the payload and the delivery whole. `edit` does the rest.
    if actual is None or _differing_fields(job, actual) - {"enabled", *_ALERT_FLAGS}:
        answer = run("cron", "add", f"--declaration-key={job.key}", *_add_flags(job), "--json")
        actual = value_at(answer, "job") or _list_jobs().get(job.key)
        if not value_at(actual, "id"):
            raise unreadable("cron add")
    if flags := list(_edit_flags(job, _differing_fields(job, actual))):
        run("cron", "edit", str(actual["id"]), *flags)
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
