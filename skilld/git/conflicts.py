"""Finds the markers that git leaves in a file when a merge has a conflict."""

import re

REMEDY = "Keep the lines that you want, and remove the lines that start with <<<<<<<, ======= and >>>>>>>."

# The labels that are left out belong to the edit formats of some coding agents.
_MARKER = r"(?m)^(?:<{7}|>{7})(?: (?!SEARCH|REPLACE|ORIGINAL|UPDATED).*)?$"


def conflict_line(text: str, *, is_markdown: bool = False) -> int | None:
    """Return the line of the first marker. In Markdown about conflicts, a code block may show an example."""
    if "<<<<<<<" not in text and ">>>>>>>" not in text:
        return None
    has_examples = is_markdown and re.search("(?i)conflict|冲突", re.sub(_MARKER, "", text))
    in_code = False
    for number, line in enumerate(text.split("\n"), 1):
        in_code ^= line.lstrip().startswith(("```", "~~~"))
        if re.match(_MARKER, line) and not (in_code and has_examples):
            return number
    return None
