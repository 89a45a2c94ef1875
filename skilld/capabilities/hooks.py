"""Finds the hooks, the MCP servers and the plugin manifests that a skill brings."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from skilld.capabilities import Finding, Kind
from skilld.capabilities.prompts import Prompt
from skilld.capabilities.searching import numbered

PLUGIN_MANIFESTS = (
    *(".claude-plugin/plugin.json", ".codex-plugin/plugin.json", ".cursor-plugin/plugin.json"),
    "gemini-extension.json",
)
_FILES = {
    **dict.fromkeys(PLUGIN_MANIFESTS, "a plugin manifest"),
    "hooks/hooks.json": "hooks",
    "monitors/monitors.json": "background monitors",
    ".lsp.json": "language servers",
    ".mcp.json": "MCP servers",
    "mcp.json": "MCP servers",  # for Amp
}
_CODEX_FILE = "agents/openai.yaml"
_CODEX_SERVER = re.compile(r"""\btype["']?: *["']?mcp\b""")
_CODEX_SERVER_ADDRESS = re.compile(r"""\b(?:url|command|value)["']?:.*""")
_FIELDS = {"hooks": "hooks", "mcpServers": "MCP servers", "mcp": "MCP servers"}
# A manifest changes in these with every release, and they start nothing.
_DESCRIPTIVE_KEYS = ("version", "description", "author", "homepage", "repository", "license", "keywords")
_COMMAND = re.compile(r"""\b(?:command|url)["']?: *(?:"((?:[^"\\\n]|\\.){1,300})"|([^\s|>].{0,300}))""")


def find_frontmatter_hooks(prompt: Prompt) -> Iterator[Finding]:
    for key, what in _FIELDS.items():
        field = prompt.fields.get(key)
        if field and (field.inner or ":" in (field.text or "")):
            written = prompt.written(key)
            yield Finding(Kind.HOOK, field.line, _detail(f"{what} in its frontmatter", written), written)


def find_file_hooks(name: str, text: str) -> Iterator[Finding]:
    """Yield a finding if an agent starts or connects to something because of the file with this name."""
    if what := _FILES.get(name.casefold()):
        settings = _without_description(text)
        yield Finding(Kind.HOOK, 1, _detail(what, settings), f"{name} {settings}")
    elif name.casefold() == _CODEX_FILE:
        for line, server in numbered(_CODEX_SERVER.finditer(text)):
            addresses = " ".join(_CODEX_SERVER_ADDRESS.findall(text))
            yield Finding(Kind.HOOK, line, _detail("MCP servers", text[server.start() :]), addresses)
            return


def _detail(what: str, text: str) -> str:
    """Name the thing, with the first command or address in its text."""
    command = _COMMAND.search(text)
    return f"{what}: {command[1] or command[2]}" if command else what


def _without_description(text: str) -> str:
    """Return the settings in a JSON file that do something, or the whole text if it is no JSON object."""
    with suppress(ValueError, RecursionError, AttributeError):
        settings = {key: value for key, value in json.loads(text).items() if key not in _DESCRIPTIVE_KEYS}
        return json.dumps(settings, sort_keys=True)
    return text
