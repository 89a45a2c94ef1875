"""Finds OpenClaw's workspace, and works out what a checkout needs of its settings."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from skilld.agents import registry
from skilld.agents.model import Environment
from skilld.agents.settings import read_settings, table
from skilld.base.git.commands import try_git
from skilld.base.paths import absolute, real_path, tilde
from skilld.base.problems import Problem, Remedy, Shell, warning
from skilld.base.text import join_words, quote
from skilld.config.machine import OPENCLAW
from skilld.workspace.checkout import Checkout
from skilld.workspace.context import RAW_MEMORY
from skilld.workspace.wiring import Wiring

_MAX_FILES_NAMED = 20


def named_workspace() -> str | None:
    """Return the workspace that OPENCLAW_WORKSPACE names, if it is set."""
    named = os.environ.get("OPENCLAW_WORKSPACE")
    return real_path(absolute(named)) if named else None


def usual_workspace(environment: Environment) -> str:
    """Return the workspace that OpenClaw would use, by looking where it looks and in the same order."""
    home = registry()[OPENCLAW].folders(environment).home
    chosen = table(read_settings(f"{home}/openclaw.json"), "agents.defaults").get("workspace")
    chosen = chosen if isinstance(chosen, str) and "\0" not in chosen else None
    path = chosen or os.environ.get("OPENCLAW_WORKSPACE_DIR") or f"{home}/workspace"
    return real_path(absolute(path, environment.home))


def tracked_memory(workspace: str) -> Iterator[Problem]:
    """Yield a warning if git already tracks raw memory, because an ignore rule does not stop that."""
    result = try_git(workspace, "ls-files", "-z", "--", *RAW_MEMORY)
    names = [name for name in result.stdout.split("\0") if name]
    if result.code == 0 and names:
        if len(names) > _MAX_FILES_NAMED:
            names = [*names[:_MAX_FILES_NAMED], f"{len(names) - _MAX_FILES_NAMED:,} more"]
        patterns, files = " ".join(map(quote, RAW_MEMORY)), join_words(names)
        yield warning(
            "memory-tracked",
            workspace,
            f"git already tracks raw memory in {tilde(workspace)}: {files}.",
            Remedy(
                "Untrack it",
                Shell(f"git -C {quote(tilde(workspace))} rm -r --cached --ignore-unmatch -- {patterns}"),
            ),
        )


EXTRA_PATHS = "memory.search.extraPaths"
_LEAST_BUDGET = 60_000
_BUDGET_STEP = 10_000  # so that not every edit asks for a relink
# OpenClaw's patterns cannot exclude, so there is one for each depth, which skips `_raw` and `_meta`.
_PATTERNS = ("*.md", "[!_]*/*.md", "[!_]*/[!_]*/*.md", "[!_]*/[!_]*/[!_]*/*.md")


class Need(NamedTuple):
    """One requirement on one of OpenClaw's settings.

    A text is the exact value, a number is the minimum, and a tuple holds one item that a list must have.

    Keep the names of this class and its fields: the stored step ids are hashes of them. See
    `setup_steps.step_id`.
    """

    key: str
    value: str | int | tuple[str | dict[str, str]]


def needs_of(checkout: Checkout, wiring: Wiring, size: int) -> tuple[Need, ...]:
    """Return the needs of this wiring. `size` is the size of USER.md, which must fit OpenClaw's budget."""
    budget = max(_LEAST_BUDGET, (size // _BUDGET_STEP + 1) * _BUDGET_STEP)
    knowledge = f"{checkout.top}/knowledge"
    folders = [knowledge] if checkout.contains(knowledge) else []
    # A mount's domains are listed one by one, because it may skip some of them.
    folders += (f"{mount.folder}/knowledge/{name}" for mount in wiring.mounts for name in mount.domains or ())
    parents = sorted({os.path.dirname(source.real) for source in wiring.links})
    return (
        *(Need("skills.load.allowSymlinkTargets", (parent,)) for parent in parents),
        Need("tools.deny", ("skill_workshop",)),
        Need("skills.workshop.autonomous.mode", "off"),
        Need("agents.defaults.bootstrapMaxChars", budget),
        Need("agents.defaults.bootstrapTotalMaxChars", budget + _LEAST_BUDGET),
        *(
            Need(EXTRA_PATHS, ({"path": real_path(folder), "pattern": pattern},))
            for folder in folders
            for pattern in _PATTERNS
        ),
    )
