"""Composes what an agent reads of a checkout: each scope's instructions, then the indexes."""

import os
from collections.abc import Iterator, Sequence

from skilld.config.connections import CLAUDE, CODEX
from skilld.system.paths import real_path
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

# OpenClaw's unedited notes, which must stay out of its workspace's git repository.
RAW_MEMORY = ("memory/????-??-??-*.md", "memory/.dreams/", "memory/dreaming/")
_NOTICE = "<!-- skilld writes this from the checkout's files. Edit those. -->\n"


def compose(checkout: Checkout, chain: Sequence[Scope], agent: str, indexes: Sequence[str]) -> dict[str, str]:
    """Return the text of each of the agent's files, by its path relative to the anchor.

    `indexes` are the texts of the three indexes. One that has no rows is empty, and is left out.
    """
    if agent == CLAUDE:
        return _compose_for_claude(checkout, chain, indexes)
    texts = []
    for path, text in _instructions(checkout, chain, agent):
        body = text.strip("\n")
        texts.append(f"<!-- from {checkout.relative_path(path)} -->\n\n{body}\n")
    if agent == CODEX:
        return {CODEX_CONTEXT: "\n".join((_NOTICE, *texts, *filter(None, indexes), ""))}
    base = f"The team's checkout is {printable(checkout.top)}. Relative paths below start there.\n"
    return {
        OPENCLAW_CONTEXT: "\n".join((_NOTICE, base, *texts, *filter(None, indexes))),
        ".gitignore": "".join(f"{pattern}\n" for pattern in RAW_MEMORY),
    }


def _instructions(checkout: Checkout, chain: Sequence[Scope], agent: str) -> Iterator[tuple[str, str]]:
    """Yield the path and text of each scope's AGENTS.md and of its sidecar for this agent."""
    seen = set()  # a sidecar is often a link to the AGENTS.md beside it
    for scope in chain:
        for name in (SCOPE_FILE, AGENT_FILES[agent].sidecar):
            path = f"{scope.folder}/{name}"
            text = checkout.text(path)
            if text is not None and (real := real_path(path)) not in seen:
                seen.add(real)
                yield path, text


def _compose_for_claude(checkout: Checkout, chain: Sequence[Scope], indexes: Sequence[str]) -> dict[str, str]:
    """Return Claude's files. They import the scopes' files with `@path` instead of copying them."""
    loaded = _loaded_by_claude(checkout)
    scope_imports = [
        os.path.relpath(path, f"{checkout.top}/.claude").replace(" ", "\\ ")
        for path, _ in _instructions(checkout, chain, CLAUDE)
        if real_path(path) not in loaded
    ]
    index_texts = {name: text for name, text in zip(INDEXES, indexes, strict=True) if text}
    files = {f".claude/{name}": f"{text}\n" for name, text in index_texts.items()}
    files[CLAUDE_SCOPES] = f"{_NOTICE}\n{_import_lines(scope_imports)}\n"
    files[CLAUDE_ENTRY] = f"{_import_lines([os.path.basename(CLAUDE_SCOPES), *index_texts])}\n"
    return files


def _loaded_by_claude(checkout: Checkout) -> set[str]:
    """Return the real paths that Claude loads by itself: CLAUDE.md, and AGENTS.md if that imports it."""
    sidecar = f"{checkout.top}/{AGENT_FILES[CLAUDE].sidecar}"
    loaded = {real_path(sidecar)}
    words = (checkout.text(sidecar) or "").split()
    if f"@{SCOPE_FILE}" in words or f"@./{SCOPE_FILE}" in words:
        loaded.add(real_path(f"{checkout.top}/{SCOPE_FILE}"))
    return loaded


def _import_lines(paths: Sequence[str]) -> str:
    return "".join(f"@{path}\n" for path in paths)
