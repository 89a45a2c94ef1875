"""Reads the `crons.json` files of a chain, into the fields that OpenClaw's gateway keeps for a job."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from skilld.base.paths import tilde
from skilld.skills import is_plain
from skilld.workspace.checkout import Checkout
from skilld.workspace.jsonfile import JsonObject
from skilld.workspace.scopes import Scope

KEY_PREFIX = "exobrain."
_MILLISECONDS = {"s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000}
_KEYS = ("name", "displayName", "description", "enabled", "agent", "schedule", "payload", "delivery")


class Job(NamedTuple):
    """One scheduled job, as OpenClaw's gateway should have it.

    Keep the names of this class and its fields, and the order of the keys in `fields`: the stored step ids
    are hashes of them. See `setup_steps.step_id`.
    """

    key: str
    # By dotted path. None means that the field must be unset. A field that is left out is up to OpenClaw.
    fields: Mapping[str, Any]


def jobs_of(checkout: Checkout, chain: Sequence[Scope]) -> tuple[Job, ...]:
    """Return the jobs that the chain declares. Raise if one is not valid, or if a name is used twice."""
    jobs = []
    seen: dict[str, JsonObject] = {}
    for scope in chain:
        for record in checkout.json(f"{scope.folder}/crons.json").check_spelling("jobs").objects("jobs"):
            name = record.check_spelling(*_KEYS, "failureAlert").required("name", str)
            if not is_plain(name):
                raise record.fault("`name` must be of letters, digits and `._+-`", "name")
            if (first := seen.setdefault(name, record)) is not record:
                raise record.fault(f"{name} is also at {tilde(first.path)}:{first.line('name')}", "name")
            jobs.append(Job(KEY_PREFIX + name, _fields(record, checkout.top)))
    return tuple(jobs)


def _fields(job: JsonObject, top: str) -> dict[str, Any]:
    return {
        "name": (job.text("displayName") or job["name"]).strip(),
        "description": (job.text("description") or "").strip() or None,
        "enabled": job.optional("enabled", bool) is not False,
        "agentId": (job.text("agent") or "").lower() or None,
        **_schedule(
            job.required("schedule", JsonObject).check_spelling("cron", "every", "at", "tz", "stagger")
        ),
        **_payload(job.required("payload", JsonObject), top),
        **_delivery(job.optional("delivery", JsonObject)),
        **_alert(job.optional("failureAlert", JsonObject)),
    }


def _duration(record: JsonObject, key: str) -> int:
    """Return a duration like `5m` in milliseconds."""
    if not (match := re.fullmatch(r"([0-9]{1,9})([smhd])", record.required(key, str))):
        raise record.fault(f"`{key}` must be like 30s, 5m, 2h or 1d", key)
    return int(match[1]) * _MILLISECONDS[match[2]]


def _positive_number(record: JsonObject, key: str) -> int | None:
    if (value := record.optional(key, int)) is not None and value < 1:
        raise record.fault(f"`{key}` must be at least 1", key)
    return value


def _recipient(record: JsonObject) -> str:
    """Return `to` as text. A chat's id may be written as a number."""
    return str(record["to"]) if type(record.get("to")) is int else record.required("to", str)


def _schedule(schedule: JsonObject) -> dict[str, Any]:
    kinds = [kind for kind in ("cron", "every", "at") if kind in schedule]
    if len(kinds) != 1:
        raise schedule.fault("a schedule has exactly one of `cron`, `every` and `at`")
    fields: dict[str, Any] = {"schedule.kind": kinds[0]}
    if kinds == ["every"]:
        return fields | {"schedule.everyMs": _duration(schedule, "every")}
    if kinds == ["at"]:
        return fields | {"schedule.at": _utc_time(schedule)}
    fields |= {
        "schedule.expr": schedule.required("cron", str).strip(),
        "schedule.tz": schedule.required("tz", str),
    }
    # OpenClaw staggers only this kind, and refuses the flag for the others.
    if "stagger" in schedule:
        fields["schedule.staggerMs"] = _duration(schedule, "stagger")
    return fields


def _utc_time(schedule: JsonObject) -> str:
    """Return `at` in UTC, as OpenClaw writes it. A time with no offset is in `tz`, or else in UTC."""
    try:
        moment = datetime.fromisoformat(schedule.required("at", str))
        if moment.tzinfo is None and (zone := schedule.text("tz")):
            from zoneinfo import ZoneInfo  # slow to import, and few jobs need it

            moment = moment.replace(tzinfo=ZoneInfo(zone))
        moment = moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, LookupError, OverflowError, OSError) as failure:
        raise schedule.fault("`at` must be like 2030-01-31T09:00:00+01:00, in a real zone", "at") from failure
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _payload(payload: JsonObject, top: str) -> dict[str, Any]:
    payload.check_spelling("kind", "message", "thinking", "timeoutSeconds", "argv")
    kind = payload.choice("kind", ("agent", "command"))
    fields = {"payload.timeoutSeconds": _positive_number(payload, "timeoutSeconds")}
    if kind == "command":
        payload.required("argv", list)
        argv = [word.replace("{ROOT}", top) for word in payload.texts("argv")]
        return {"payload.kind": "command", "payload.argv": argv, **fields}
    return {
        "payload.kind": "agentTurn",
        "payload.message": payload.required("message", str).replace("{ROOT}", top).strip(),
        "payload.thinking": payload.text("thinking"),
        "sessionTarget": "isolated",
        **fields,
    }


def _delivery(delivery: JsonObject | None) -> dict[str, Any]:
    if not delivery:
        return {"delivery.mode": "none"}
    delivery.check_spelling("mode", "channel", "to", "bestEffort")
    if delivery.choice("mode", ("none", "announce")) == "none":
        return {"delivery.mode": "none"}
    return {
        "delivery.mode": "announce",
        "delivery.channel": delivery.required("channel", str),
        "delivery.to": _recipient(delivery),
        "delivery.bestEffort": delivery.optional("bestEffort", bool) or None,
    }


def _alert(alert: JsonObject | None) -> dict[str, Any]:
    if alert is None:
        return {"failureAlert.to": None}
    alert.check_spelling("after", "channel", "to", "cooldown")
    fields = {
        "failureAlert.after": _positive_number(alert, "after") or 1,
        "failureAlert.channel": alert.required("channel", str),
        "failureAlert.to": _recipient(alert),
        "failureAlert.mode": "announce",
    }
    if "cooldown" in alert:
        fields["failureAlert.cooldownMs"] = _duration(alert, "cooldown")
    return fields
