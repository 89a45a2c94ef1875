"""Finds the tools that a skill's frontmatter lets the agent use without asking."""

import re
from collections.abc import Iterator

from skilld.capabilities import Capability, Finding, Kind, identity_of
from skilld.capabilities.prompts import Prompt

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


def find_tools(prompt: Prompt) -> Iterator[Finding]:
    """Yield a finding for each granted tool. It is grave if it lets the agent run any command."""
    for key in _KEYS:
        if field := prompt.fields.get(key):
            written = prompt.written(key)
            for grant in _GRANT.finditer(" ".join(filter(None, (field.text, *field.inner)))):
                line = field.line + written.count("\n", 0, max(0, written.find(grant[0])))
                yield _finding(grant, line)


def _finding(grant: re.Match[str], line: int) -> Finding:
    tool, limit = grant[1].casefold(), (grant[2] or "").strip()
    is_shell = tool in _SHELL_TOOLS
    if _ANYTHING.fullmatch(limit):
        return Finding(Kind.TOOLS, line, grant[0], _EVERY_COMMAND if is_shell else tool, grave=is_shell)
    essence = f"{tool}({limit.replace(':*', ' *')})"  # both spellings mean the same
    return Finding(
        Kind.TOOLS, line, grant[0], essence, grave=is_shell and bool(_ANY_COMMAND.fullmatch(limit))
    )


def wider_grants(capability: Capability) -> list[str]:
    """Return the identities of the grants that include this one, so that narrowing a grant is no gain."""
    if capability.kind is not Kind.TOOLS:
        return []
    tool, _, limit = capability.detail.removesuffix(")").partition("(")
    tool, words = tool.casefold(), limit.replace(":*", " *").split()
    shorter = (f"{tool}({' '.join(words[:count])} *)" for count in range(1, len(words) + 1))
    whole = _EVERY_COMMAND if tool in _SHELL_TOOLS else tool
    return [identity_of(Kind.TOOLS, essence) for essence in (whole, *shorter)]
