"""Completes a plain command line from what is stored, as importing argcomplete takes longer than Tab may.

`cli/completion.py` has asked argcomplete what it offers after each command. A line that has a quote, a path
or an earlier flag is left to argcomplete itself.
"""

import os
import re

from skilld.base.own_folders import cache_folder
from skilld.base.verdict import read_cached, standing_answers

ANY_WORD = "NAME"  # in a key of the table, for a word that is no command
NAMES_OF_KIND = "@"  # starts an offer that stands for the library's names of one kind

# By the words before the cursor, with `-` if a flag is being typed: each offer with its description.
Table = dict[str, dict[str, str] | None]


def table_path() -> str:
    return f"{cache_folder()}/completions.json"


def stored_offers() -> tuple[str, dict[str, str]] | None:
    """Return the word that is being typed and all that can stand there, or None if the table cannot tell."""
    line = os.environ.get("COMP_LINE", "")
    match = re.fullmatch(r"[^ '\"\\]+ +((?:\w[\w.-]* +)*)([\w.-]*)", line, re.ASCII)
    is_at_end = os.environ.get("COMP_POINT") == str(len(line)) and os.environ["_ARGCOMPLETE"] == "1"
    table: Table | None = read_cached(table_path())
    if not (match and is_at_end and table):
        return None
    key = ""
    for word in match[1].split():
        key += f"{word if f'{key}{word} ' in table else ANY_WORD} "
    offers = table.get(key + "-" * match[2].startswith("-"))
    return None if offers is None else (match[2], offers)


def complete_from_store() -> bool:
    """Answer the script that `skilld completion` prints, as argcomplete would. Return False if it cannot."""
    shell = os.environ.get("_ARGCOMPLETE_SHELL", "bash")
    if shell not in ("bash", "zsh", "fish") or not (stored := stored_offers()):
        return False
    # zsh picks among the flags by the user's own rules.
    typed = "-" if shell == "zsh" and stored[0].startswith("-") else stored[0]
    offers: dict[str, str] = {}
    for offer, description in stored[1].items():
        words = [offer]
        if offer.startswith(NAMES_OF_KIND):
            if not (answers := standing_answers()):
                return False
            words = answers["names"][offer.removeprefix(NAMES_OF_KIND)]
        offers |= {word: description for word in words if word.startswith(typed)}
    if re.search(r"[^\w.:+@-]", "".join(offers)):  # each shell has its own way to quote the others
        return False
    space = " " * (len(offers) == 1 and os.environ.get("_ARGCOMPLETE_SUPPRESS_SPACE") != "1")
    if shell == "zsh":
        offers = {word.replace(":", "\\:"): description for word, description in offers.items()}
    separator = ":" if shell == "zsh" else os.environ.get("_ARGCOMPLETE_DFS")
    between = os.environ.get("_ARGCOMPLETE_IFS", "\v")
    lines = (word + space + (separator + text if separator else "") for word, text in offers.items())
    file = os.environ.get("_ARGCOMPLETE_STDOUT_FILENAME") or 8
    try:
        with open(file, "w") as reply:
            reply.write(between.join(line.replace(between, " ") for line in lines))
    except (OSError, UnicodeError):
        return False
    return True
