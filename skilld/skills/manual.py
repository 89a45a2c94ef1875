"""Tells whether a skill's author keeps it from the model, so that only the user can call it."""

from contextlib import suppress

from skilld.base.files import read_file
from skilld.base.text import decode
from skilld.skills import SKILL_FILE, OverLimitError

CODEX_POLICY_FILE = "agents/openai.yaml"
_MOST_BYTES = 64 << 10


def is_manual(folder: str) -> bool:
    """Tell whether the skill's author lets only the user call it, in its frontmatter or in Codex's file."""
    with suppress(OSError, OverLimitError):
        if "disable-model-invocation" in decode(data := read_file(f"{folder}/{SKILL_FILE}", _MOST_BYTES)):
            from skilld.skills.frontmatter import read_frontmatter

            if read_frontmatter(data).is_manual:
                return True
    return is_manual_in_codex(folder)


def is_manual_in_codex(folder: str) -> bool:
    """Tell whether Codex's file in the skill keeps it from Codex's model. No other agent reads that file."""
    with suppress(OSError):
        if "allow_implicit" in (text := decode(read_file(f"{folder}/{CODEX_POLICY_FILE}", _MOST_BYTES))):
            from skilld.skills.yamlfields import read_yaml  # PyYAML is slow to import

            return read_yaml(text, 1).inner_text("policy", "allow_implicit_invocation").lower() == "false"
    return False
