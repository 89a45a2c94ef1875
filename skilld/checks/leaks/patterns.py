"""Reads and applies the user's private patterns file. Nothing here reveals a pattern, or what it matched."""

import hashlib
import os
import re
from collections.abc import Iterator

from skilld.checks.leaks.grep import PatternError, compile_grep
from skilld.config.spaces import has_stray_space
from skilld.git.commands import is_tracked
from skilld.problems import InputError, Problem, Remedy, Shell, error, reason, warning
from skilld.system.files import read_file
from skilld.system.paths import tilde
from skilld.text import ENCODING_REMEDY, decode, encoding_fault, quote

TIMEOUT = 2.0  # for one pattern on one file, and as much again for each megabyte


class Patterns:
    """The compiled patterns of one file, by line number, and the problems with them.

    With no path, it is empty.
    """

    def __init__(self, path: str | None) -> None:
        self.path = path or ""
        self.problems: list[Problem] = []
        self.complete = True  # false once a pattern has timed out, and so has not been applied everywhere
        try:
            data = read_file(path) if path else b""
        except OSError as failure:
            raise self._invalid(
                f"cannot be read: {reason(failure)}", "Create it, or fix `patterns_file`."
            ) from failure
        if cause := encoding_fault(data):
            raise self._invalid(f"cannot be read: {cause}", ENCODING_REMEDY)
        text = decode(data)
        self.digest = hashlib.sha256(text.encode()).hexdigest()
        self._compiled = {}
        for number, line in enumerate(text.split("\n"), 1):
            if line.strip() and not line.lstrip().startswith("#"):
                try:
                    self._compiled[number] = compile_grep(line)
                except PatternError as fault:
                    raise self._invalid(
                        f"has a bad pattern on line {number}: {fault}", "Fix it for `grep -E`."
                    ) from None
                if doubt := _doubt_about(line):
                    cause, remedy = doubt
                    message = f"Line {number} of {tilde(self.path)} {cause}."
                    self.problems.append(warning("pattern-doubtful", f"{path}:{number}", message, remedy))
        if path and is_tracked(path):
            message = f"git tracks {tilde(path)}, so the private patterns go wherever that repository does."
            folder, name = os.path.split(path)
            untrack = Shell(f"git -C {quote(tilde(folder))} rm --cached -- {quote(name)}")
            self.problems.append(warning("patterns-tracked", path, message, Remedy("Untrack it", untrack)))

    def _invalid(self, fault: str, remedy: str) -> InputError:
        return InputError(
            "patterns-invalid", self.path, f"The patterns file {tilde(self.path)} {fault}.", remedy
        )

    def search(self, text: str, where: str) -> Iterator[tuple[int, int]]:
        """Yield the pattern's line number and the match's offset, once for each pattern and matching line.

        `where` names the text in the message about a timeout.
        """
        if not text:
            return
        end = len(text.removesuffix("\n"))
        for number, pattern in list(self._compiled.items()):  # a copy, as `_give_up` removes from it
            try:
                reported_up_to = -1
                for match in pattern.finditer(text, 0, end, timeout=TIMEOUT * (1 + len(text) / 1e6)):
                    if match.start() > reported_up_to:
                        yield number, match.start()
                        line_end = text.find("\n", match.start())
                        reported_up_to = len(text) if line_end < 0 else line_end
            except (TimeoutError, MemoryError):
                self._give_up(number, where)

    def _give_up(self, number: int, where: str) -> None:
        """Stop using a pattern that has timed out, and report it."""
        del self._compiled[number]
        self.complete = False
        message = f"The pattern on line {number} of {tilde(self.path)} timed out on {where}."
        remedy = "Make it simpler: a repeat inside a repeat is the usual cause."
        self.problems.append(error("pattern-timeout", f"{self.path}:{number}", message, remedy))

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Return the start and the end of each match in a short text. After a timeout, that is all of it."""
        try:
            patterns = self._compiled.values()
            return [match.span() for pattern in patterns for match in pattern.finditer(text, timeout=TIMEOUT)]
        except TimeoutError:
            return [(0, len(text))]


def _doubt_about(line: str) -> tuple[str, str] | None:
    """Return why a valid pattern may not match what its author meant, and the remedy."""
    if line.startswith("<<<<<<< "):
        return "starts a merge conflict", "Keep the patterns that you want, and remove the markers."
    if has_stray_space(line.replace("\\ ", "_")):
        return (
            "starts or ends with a space or an invisible character, which a match must have too",
            "Remove it. If you mean a space, write it as [ ].",
        )
    if re.search(r"(?<!\\)\\d", line):
        return "has an escape that grep -E reads as a letter", "For a digit, use brackets."
    return None
