"""Finds the hooks, the MCP servers and the plugin manifests that a skill brings."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from skilld.capabilities import Finding, Kind, SkillFiles
from skilld.capabilities.prompts import Prompt
from skilld.text import decode

_MANIFESTS = (
    *(".claude-plugin/plugin.json", ".codex-plugin/plugin.json", ".cursor-plugin/plugin.json"),
    "gemini-extension.json",
)
_FILES = {
    **dict.fromkeys(_MANIFESTS, "a plugin manifest"),
    "hooks/hooks.json": "hooks",
    "monitors/monitors.json": "background monitors",
    ".lsp.json": "language servers",
    ".mcp.json": "MCP servers",
    "mcp.json": "MCP servers",  # for Amp
}
_CODEX_FILE = "agents/openai.yaml"
_CODEX_SERVER = re.compile(r"""\btype["']?: *["']?mcp\b""")
_CODEX_SETTINGS = re.compile(r"^(?!interface:|policy:)\S.*(?:\n(?:[ #-].*)?$)*", re.MULTILINE)
_CODEX_DESCRIPTION = re.compile(r"^ +description:.*", re.MULTILINE)
_FIELDS = {"hooks": "hooks", "mcpServers": "MCP servers", "mcp": "MCP servers"}
# A manifest changes in these with every release, and they start nothing.
_DESCRIPTIVE_KEYS = (
    *("version", "description", "displayName", "author", "homepage", "repository", "license", "keywords"),
    "skills",
)
# The keys of a manifest that can name files of settings, and those that can name prompts.
_SETTINGS_KEYS = ("hooks", "mcpServers", "lspServers", "monitors")
_PROMPT_KEYS = ("commands", "agents")
_COMMAND = re.compile(r"""\b(?:command|url)["']?: *(?:"((?:[^"\\\n]|\\.){1,300})"|([^\s|>].{0,300}))""")


class Plugin(NamedTuple):
    """The files that a skill's plugin manifest brings into play. Each path is folded, and starts with `/`."""

    settings_files: set[str]
    prompt_paths: set[str]  # files, or folders of them


def read_plugin(files: SkillFiles) -> Plugin | None:
    """Return what the skill's manifests name, or None if it is no plugin."""
    manifests = [
        _settings(decode(file.read())) or {} for name, file in files.items() if name.casefold() in _MANIFESTS
    ]

    def paths(keys: Sequence[str]) -> set[str]:
        values = (manifest.get(key) for manifest in manifests for key in keys)
        items = (item for value in values for item in (value if isinstance(value, list) else [value]))
        return {os.path.normpath(f"/{item}").casefold() for item in items if isinstance(item, str)}

    return (
        Plugin(paths(_SETTINGS_KEYS), {"/commands", "/agents", *paths(_PROMPT_KEYS)}) if manifests else None
    )


def find_frontmatter_hooks(prompt: Prompt) -> Iterator[Finding]:
    for key, what in _FIELDS.items():
        field = prompt.fields.get(key)
        if field and (field.inner or ":" in (field.text or "")):
            written = prompt.written(key)
            yield Finding(Kind.HOOK, field.line, _detail(f"{what} in its frontmatter", written), written)


def find_file_hooks(name: str, text: str, plugin: Plugin | None) -> Iterator[Finding]:
    """Yield a finding if an agent starts or connects to something because of the file with this name."""
    folded = name.casefold()
    if folded in _FILES or (plugin and f"/{folded}" in plugin.settings_files):
        settings = _settings(text)
        essence = text if settings is None else json.dumps(settings, sort_keys=True)
        what = _FILES.get(folded, "settings that its plugin manifest names")
        yield Finding(Kind.HOOK, 1, _detail(what, essence), f"{name} {essence}")
    elif folded == _CODEX_FILE and (server := _CODEX_SERVER.search(text)):
        essence = _CODEX_DESCRIPTION.sub("", " ".join(_CODEX_SETTINGS.findall(text)))
        line = text.count("\n", 0, server.start()) + 1
        yield Finding(Kind.HOOK, line, _detail("MCP servers", text[server.start() :]), essence)


def _detail(what: str, text: str) -> str:
    """Name the thing, with the first command or address in its text."""
    command = _COMMAND.search(text)
    return f"{what}: {command[1] or command[2]}" if command else what


def _settings(text: str) -> dict[str, object] | None:
    """Return the settings in a JSON file that do something, or None if it is no JSON object."""
    with suppress(ValueError, RecursionError, AttributeError):
        return {key: value for key, value in json.loads(text).items() if key not in _DESCRIPTIVE_KEYS}
    return None
