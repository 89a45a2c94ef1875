"""Composes what an agent reads of a checkout: each scope's instructions, then the indexes."""

import os
from collections.abc import Iterator, Sequence

from skilld.config.connections import CLAUDE, CODEX
from skilld.text import printable
from skilld.workspace.agent_files import (
    AGENT_FILES,
    CLAUDE_ENTRY,
    CLAUDE_SCOPES,
    CODEX_CONTEXT,
    INDEXES,
    OPENCLAW_CONTEXT,
)
from skilld.workspace.checkout import SCOPE_FILE, Checkout
from skilld.workspace.scopes import Scope

RAW_MEMORY = ("memory/????-??-??-*.md", "memory/.dreams/", "memory/dreaming/")
_NOTICE = "<!-- skilld writes this from the checkout's files. Edit those. -->\n"


def compose(checkout: Checkout, chain: Sequence[Scope], agent: str, indexes: Sequence[str]) -> dict[str, str]:
    """The text of each of the agent's files. An index that has no rows is empty, and gets no file."""
    if agent == CLAUDE:
        return _by_import(checkout, chain, indexes)
    texts = [
        f"<!-- from {checkout.shown(path)} -->\n\n{text.strip(chr(10))}\n"
        for path, text in _instructions(checkout, chain, agent)
    ]
    if agent == CODEX:
        return {CODEX_CONTEXT: "\n".join((_NOTICE, *texts, *filter(None, indexes), ""))}
    base = f"The team's checkout is {printable(checkout.top)}. Relative paths below start there.\n"
    return {
        OPENCLAW_CONTEXT: "\n".join((_NOTICE, base, *texts, *filter(None, indexes))),
        ".gitignore": "".join(f"{pattern}\n" for pattern in RAW_MEMORY),
    }


def _instructions(checkout: Checkout, chain: Sequence[Scope], agent: str) -> Iterator[tuple[str, str]]:
    seen = set()  # a sidecar is often a link to the AGENTS.md beside it
    for path in (
        f"{scope.folder}/{name}" for scope in chain for name in (SCOPE_FILE, AGENT_FILES[agent].sidecar)
    ):
        if (text := checkout.text(path)) is not None and (real := os.path.realpath(path)) not in seen:
            seen.add(real)
            yield path, text


def _by_import(checkout: Checkout, chain: Sequence[Scope], indexes: Sequence[str]) -> dict[str, str]:
    # Claude loads the root's CLAUDE.md by itself, and the root's AGENTS.md only if that imports it.
    sidecar, root = f"{checkout.top}/{AGENT_FILES[CLAUDE].sidecar}", f"{checkout.top}/{SCOPE_FILE}"
    imported = {f"@{SCOPE_FILE}", f"@./{SCOPE_FILE}"} & {*(checkout.text(sidecar) or "").split()}
    loaded = {os.path.realpath(path) for path in (sidecar, *([root] if imported else []))}
    paths = (
        path for path, _ in _instructions(checkout, chain, CLAUDE) if os.path.realpath(path) not in loaded
    )
    imports = (os.path.relpath(path, f"{checkout.top}/.claude").replace(" ", "\\ ") for path in paths)
    files = {name: text for name, text in zip(INDEXES, indexes, strict=True) if text}
    return {
        **{f".claude/{name}": f"{text}\n" for name, text in files.items()},
        CLAUDE_SCOPES: "".join((_NOTICE, "\n", *(f"@{path}\n" for path in imports), "\n")),
        CLAUDE_ENTRY: "".join((*(f"@{name}\n" for name in (os.path.basename(CLAUDE_SCOPES), *files)), "\n")),
    }
