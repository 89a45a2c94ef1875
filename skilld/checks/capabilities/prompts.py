"""Finds what an agent does unasked for a skill: the tools that it allows, its commands, hooks and servers.

The rules follow what Claude Code does, and not Markdown: a command also runs inside a code block or a
comment. `tests/real_agents/test_capabilities.py` compares them with the real program.
"""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from skilld.base.text import decode
from skilld.checks.capabilities.model import Capability, Kind, SkillFiles, found, identity_of
from skilld.checks.capabilities.searching import numbered
from skilld.skills.frontmatter import Field, OverLimitError, Shape, read_frontmatter

_FENCE = re.compile(r"^[ \t]*---[ \t]*$", re.MULTILINE)


class Prompt(NamedTuple):
    fields: Mapping[str, Field]
    head: str  # the frontmatter as it is written, from the file's first line
    body: str
    body_line: int = 1  # the line on which the body starts

    def written(self, key: str) -> str:
        """Return the lines of one field, with its key."""
        first = self.fields[key].line
        next_line = min((each.line for each in self.fields.values() if each.line > first), default=None)
        return "\n".join(self.head.split("\n")[first - 1 : next_line and next_line - 1])


def read_prompt(text: str) -> Prompt:
    """Return the parts of the text. If it has no whole frontmatter, all of it is the body."""
    try:
        front = read_frontmatter(text.encode(errors="replace"))
    except OverLimitError:  # such a skill is never linked
        return Prompt({}, head="", body=text)
    if front.shape not in (Shape.VALID, Shape.LOOSE):
        return Prompt({}, head="", body=text)
    closing = _FENCE.search(text, text.index("---") + 3)
    if closing is None:  # it ends with `...`, which not every agent takes for the end
        return Prompt(front.fields, head=text, body=text)
    head = text[: closing.start()]
    return Prompt(front.fields, head=head, body=text[closing.start() :], body_line=head.count("\n") + 1)


_KEYS = ("allowed-tools", "allowedTools")  # Qwen Code reads the second
_GRANT = re.compile(r"""([\w*][^\s,()\[\]"']*)(?:\(([^()]*(?:\([^()]*\)[^()]*)?)\))?""")
# What Claude Code, Copilot, Qwen Code and Gemini CLI call the tool that runs commands.
_SHELL_TOOLS = ("*", "bash", "powershell", "shell", "run_shell_command")
_ANYTHING = re.compile(r"[\s:*]*")
# A program that runs any other, with any arguments, as in `Bash(sh -c:*)`.
_ANY_COMMAND = re.compile(
    r"(?:/\S*/)?(?:(?:ba|z|da)?sh|pwsh|sudo|env|eval|xargs|python[\d.]*|node|bun|deno|perl|ruby|php)"
    r"(?: -[ce])?[ :]*\*+"
)
_EVERY_COMMAND = "every command"


def find_tools(prompt: Prompt) -> Iterator[Capability]:
    """Yield a finding for each granted tool. It is grave if it lets the agent run any command."""
    for key in _KEYS:
        if field := prompt.fields.get(key):
            written = prompt.written(key)
            for grant in _GRANT.finditer(" ".join(filter(None, (field.text, *field.inner)))):
                line = field.line + written.count("\n", 0, max(0, written.find(grant[0])))
                yield _finding(grant, line)


def _finding(grant: re.Match[str], line: int) -> Capability:
    tool, limit = grant[1].casefold(), (grant[2] or "").strip()
    is_shell = tool in _SHELL_TOOLS
    if _ANYTHING.fullmatch(limit):
        return found(Kind.TOOLS, line, grant[0], _EVERY_COMMAND if is_shell else tool, grave=is_shell)
    essence = f"{tool}({limit.replace(':*', ' *')})"  # both spellings mean the same
    return found(Kind.TOOLS, line, grant[0], essence, grave=is_shell and bool(_ANY_COMMAND.fullmatch(limit)))


def wider_grants(capability: Capability) -> list[str]:
    """Return the identities of the grants that include this one, so that narrowing a grant is no gain."""
    if capability.kind is not Kind.TOOLS:
        return []
    tool, _, limit = capability.detail.removesuffix(")").partition("(")
    tool, words = tool.casefold(), limit.replace(":*", " *").split()
    shorter = (f"{tool}({' '.join(words[:count])} *)" for count in range(1, len(words) + 1))
    whole = _EVERY_COMMAND if tool in _SHELL_TOOLS else tool
    return [identity_of(Kind.TOOLS, essence) for essence in (whole, *shorter)]


_BLOCK = re.compile(r"```!(.*?)```", re.DOTALL)
_INLINE = re.compile(r"(?<![^\s\ufeff])!`([^`]+)`")
_CODE_SPAN = re.compile(r"`[^`\n]+`")


def find_load_commands(prompt: Prompt) -> Iterator[Capability]:
    if "!`" not in prompt.body and "`!" not in prompt.body:
        return
    blocks = _BLOCK.finditer(prompt.body)
    inline = _INLINE.finditer(_CODE_SPAN.sub(_blank_unless_command, prompt.body))
    for matches in (blocks, inline):
        for line, match in numbered(matches, prompt.body_line):
            if command := match[1].strip():
                yield found(Kind.SHELL, line, command, command)


def _blank_unless_command(span: re.Match[str]) -> str:
    """Blank out a code span, so that a `!` at its end starts no command."""
    follows = span.string[max(0, span.start() - 1) : span.start()]
    return span[0] if follows in ("!", "`") else f"`{' ' * (len(span[0]) - 2)}`"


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


def find_frontmatter_hooks(prompt: Prompt) -> Iterator[Capability]:
    for key, what in _FIELDS.items():
        field = prompt.fields.get(key)
        if field and (field.inner or ":" in (field.text or "")):
            written = prompt.written(key)
            yield found(Kind.HOOK, field.line, _detail(f"{what} in its frontmatter", written), written)


def find_file_hooks(name: str, text: str, plugin: Plugin | None) -> Iterator[Capability]:
    """Yield a finding if an agent starts or connects to something because of the file with this name."""
    folded = name.casefold()
    if folded in _FILES or (plugin and f"/{folded}" in plugin.settings_files):
        settings = _settings(text)
        essence = text if settings is None else json.dumps(settings, sort_keys=True)
        what = _FILES.get(folded, "settings that its plugin manifest names")
        yield found(Kind.HOOK, 1, _detail(what, essence), f"{name} {essence}")
    elif folded == _CODEX_FILE and (server := _CODEX_SERVER.search(text)):
        essence = _CODEX_DESCRIPTION.sub("", " ".join(_CODEX_SETTINGS.findall(text)))
        line = text.count("\n", 0, server.start()) + 1
        yield found(Kind.HOOK, line, _detail("MCP servers", text[server.start() :]), essence)


def _detail(what: str, text: str) -> str:
    """Name the thing, with the first command or address in its text."""
    command = _COMMAND.search(text)
    return f"{what}: {command[1] or command[2]}" if command else what


def _settings(text: str) -> dict[str, object] | None:
    """Return the settings in a JSON file that do something, or None if it is no JSON object."""
    with suppress(ValueError, RecursionError, AttributeError):
        return {key: value for key, value in json.loads(text).items() if key not in _DESCRIPTIVE_KEYS}
    return None
