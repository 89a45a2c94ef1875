"""Finds the markers that git leaves in a file when a merge has a conflict."""

import re

REMEDY = "Keep the lines that you want, and remove the lines that start with <<<<<<<, ======= and >>>>>>>."

# Markers with these labels are not from git. They belong to the edit formats of some coding agents.
_MARKER = r"(?m)^(?:<{7}|>{7})(?: (?!SEARCH|REPLACE|ORIGINAL|UPDATED).*)?$"
# Words that show that a text is about git's conflicts. The last one is Chinese for "conflict".
_ABOUT_CONFLICTS = r"(?i)(?:merge|rebase|git|resolv)[^.\n]{0,40}conflict|conflict marker|冲突"


def conflict_line(text: str, *, is_markdown: bool = False) -> int | None:
    """Return the line number of the first conflict marker, or None if there is none.

    In Markdown that is about conflicts, a marker inside a code block is taken to be an example.
    """
    if "<<<<<<<" not in text and ">>>>>>>" not in text:
        return None
    has_examples = is_markdown and re.search(_ABOUT_CONFLICTS, re.sub(_MARKER, "", text))
    in_code = False
    for number, line in enumerate(text.split("\n"), 1):
        if line.lstrip().startswith(("```", "~~~")):
            in_code = not in_code
        if re.match(_MARKER, line) and not (in_code and has_examples):
            return number
    return None
