"""Runs OpenClaw's own CLI."""

import json
import os
import shutil
from contextlib import suppress
from typing import Any

from skilld.agents.settings import value_at
from skilld.problems import SkilldError, reason
from skilld.system import processes
from skilld.text import one_line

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
