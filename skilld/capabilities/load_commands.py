"""Finds the commands that Claude Code runs while it loads a skill, before the model sees anything.

The rules follow what Claude Code does, and not Markdown: a command also runs inside a code block or a
comment. `tests/real_agents/test_capabilities.py` compares them with the real program.
"""

import re
from collections.abc import Iterator

from skilld.capabilities import Finding, Kind
from skilld.capabilities.prompts import Prompt
from skilld.capabilities.searching import numbered

_BLOCK = re.compile(r"```!(.*?)```", re.DOTALL)
_INLINE = re.compile(r"(?<![^\s\ufeff])!`([^`]+)`")
_CODE_SPAN = re.compile(r"`[^`\n]+`")


def find_load_commands(prompt: Prompt) -> Iterator[Finding]:
    if "!`" not in prompt.body and "`!" not in prompt.body:
        return
    blocks = _BLOCK.finditer(prompt.body)
    inline = _INLINE.finditer(_CODE_SPAN.sub(_blank_unless_command, prompt.body))
    for matches in (blocks, inline):
        for line, match in numbered(matches, prompt.body_line):
            if command := match[1].strip():
                yield Finding(Kind.SHELL, line, command, command)


def _blank_unless_command(span: re.Match[str]) -> str:
    """Blank out a code span, so that a `!` at its end starts no command."""
    follows = span.string[max(0, span.start() - 1) : span.start()]
    return span[0] if follows in ("!", "`") else f"`{' ' * (len(span[0]) - 2)}`"
