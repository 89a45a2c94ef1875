"""Finds OpenClaw's workspace, and warns if its git repository tracks raw memory."""

import os
from collections.abc import Iterator

from skilld.agents import registry
from skilld.agents.model import Environment
from skilld.agents.settings import read_settings, table
from skilld.config.connections import OPENCLAW
from skilld.git.commands import try_git
from skilld.problems import Problem, Remedy, Shell, warning
from skilld.system.paths import absolute, real_path, tilde
from skilld.text import join_words, quote
from skilld.workspace.context import RAW_MEMORY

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
