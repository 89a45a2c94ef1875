"""Writes the text of a trigger shell: the few lines that an agent gets in place of an archived skill."""

import json
import re
import time
from collections.abc import Sequence

from skilld.base.paths import tilde
from skilld.base.requests import Command
from skilld.base.text import one_line, printable
from skilld.slim.language import say

OBSERVATION_SECONDS = 60 * 86400  # how long a skill must stay unused before it is archived, or deleted
_LONGEST_SUMMARY = 100
_LONGEST_WORD = 24  # a text with no space this near the cut, such as Chinese, is cut anywhere


def summary_of(description: str) -> str:
    """Return the first sentence of a description, shortened if it is long, if possible between words."""
    sentence = printable(re.split(r"(?<=[.!?]) |(?<=\u3002)", one_line(description), maxsplit=1)[0])
    if len(sentence) <= _LONGEST_SUMMARY:
        return sentence
    room = _LONGEST_SUMMARY - len("...")
    last_space = sentence.rfind(" ", room - _LONGEST_WORD, room + 1)
    return sentence[: last_space if last_space > 0 else room].rstrip(" ,;:") + "..."


def shell_description(description: str, triggers: Sequence[str], lang: str) -> str:
    """Return the description of the shell for a skill that has this description."""
    return say(
        lang, "shell.description", summary=summary_of(description), triggers=printable(", ".join(triggers))
    ).strip()


def shell_text(name: str, description: str, file: str, since: float, lang: str) -> str:
    """Return a shell's SKILL.md. `file` is the full skill's SKILL.md, and `since` is when it was archived."""
    # The values are written as JSON strings, so that YAML reads any text from the skill as plain text.
    frontmatter = "".join(
        f"{key}: {json.dumps(printable(text), ensure_ascii=False)}\n"
        for key, text in (("name", name), ("description", description))
    )
    until = time.strftime("%Y-%m-%d", time.gmtime(since + OBSERVATION_SECONDS))
    body = say(
        lang,
        "shell.body",
        name=printable(name),
        command=printable(Command("slim restore", (name,)).line()),
        path=printable(tilde(file)),
        until=until,
    )
    return f"---\n{frontmatter}---\n\n{body}\n"
