"""Changes OpenClaw's settings to meet a checkout's needs. Lists only grow, and numbers only rise."""

import json
from collections.abc import Sequence
from functools import partial
from typing import Any

from skilld.system.parallel import results_of
from skilld.workspace.openclaw import program
from skilld.workspace.openclaw.needs import Need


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
        program.run("config", "set", "--batch-json", json.dumps(changes))
    return [key for key in keys if after[key] != before[key]]


def _get(key: str) -> Any:
    """Return a setting's value, or None if it is unset.

    Any other failure raises, because taking it for an unset value would replace the user's list.
    """
    try:
        value = program.run("config", "get", key, "--json")
    except program.UnsetError:
        return None
    if value is None:
        raise program.unreadable(f"config get {key}")
    return value


def _with_need_met(key: str, current: Any, value: object) -> object:
    """Return the setting's new value, which meets a need for `value` and keeps what it can of `current`."""
    if isinstance(value, tuple) and isinstance(current, list | None):
        return current if value[0] in (current or ()) else [*(current or ()), *value]
    if isinstance(value, int) and isinstance(current, int | float | None):
        return max(current or 0, value)
    if isinstance(value, str):
        return value
    raise program.unreadable(f"config get {key}")
