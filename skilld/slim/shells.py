"""A trigger shell: the few lines that an agent gets in place of an archived skill."""

import json
import re
import time
from collections.abc import Sequence

from skilld.slim.language import say
from skilld.system.paths import tilde
from skilld.text import command_line, one_line, printable

OBSERVATION = 60 * 86400
_MOST_SUMMARY = 100


def summary_of(description: str) -> str:
    """Its first sentence."""
    sentence = printable(re.split(r"(?<=[.!?]) |(?<=\u3002)", one_line(description), maxsplit=1)[0])
    return sentence if len(sentence) <= _MOST_SUMMARY else sentence[: _MOST_SUMMARY - 3].rstrip() + "..."


def shell_description(description: str, triggers: Sequence[str], lang: str) -> str:
    return say(
        lang, "shell.description", summary=summary_of(description), triggers=printable(", ".join(triggers))
    ).strip()


def shell_text(name: str, description: str, file: str, since: float, lang: str) -> str:
    """Text from the skill goes in as JSON strings, which YAML reads as they are."""
    front = "".join(
        f"{key}: {json.dumps(printable(text), ensure_ascii=False)}\n"
        for key, text in (("name", name), ("description", description))
    )
    until = time.strftime("%Y-%m-%d", time.gmtime(since + OBSERVATION))
    body = say(
        lang,
        "shell.body",
        name=printable(name),
        command=printable(command_line("slim restore", name)),
        path=printable(tilde(file)),
        until=until,
    )
    return f"---\n{front}---\n\n{body}\n"
