"""The user's private patterns file. Nothing here gives out a pattern, or what one matched."""

import hashlib
import os
import re
from collections.abc import Iterator

from skilld.checks.leaks.grep import PatternError, compile_grep
from skilld.config.spaces import has_stray_space
from skilld.git.commands import is_tracked
from skilld.problems import InputError, Problem, error, reason, warning
from skilld.system.files import read_file
from skilld.system.paths import tilde
from skilld.text import ENCODING_REMEDY, decode, encoding_fault, quote

TIMEOUT = 2.0  # for one pattern on one file, and as much again for each megabyte


class Patterns:
    def __init__(self, path: str | None) -> None:
        self.path = path or ""
        self.problems: list[Problem] = []
        self.complete = True  # until one is given up as too slow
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
                    message = f"Line {number} of {tilde(self.path)} {doubt[0]}."
                    self.problems.append(warning("pattern-doubtful", f"{path}:{number}", message, doubt[1]))
        if path and is_tracked(path):
            message = f"git tracks {tilde(path)}, so the private patterns go wherever that repository does."
            folder, name = os.path.split(path)
            remedy = f"Untrack it:  git -C {quote(tilde(folder))} rm --cached -- {quote(name)}"
            self.problems.append(warning("patterns-tracked", path, message, remedy))

    def _invalid(self, fault: str, remedy: str) -> InputError:
        return InputError(
            "patterns-invalid", self.path, f"The patterns file {tilde(self.path)} {fault}.", remedy
        )

    def search(self, text: str, where: str) -> Iterator[tuple[int, int]]:
        """The pattern's line number and an offset, once for each pattern and line that match."""
        end = len(text) - text.endswith("\n")
        for number, pattern in list(self._compiled.items()) if text else ():
            try:
                done = -1
                for match in pattern.finditer(text, 0, end, timeout=TIMEOUT * (1 + len(text) / 1e6)):
                    if match.start() > done:
                        yield number, match.start()
                        done = text.find("\n", match.start()) % (len(text) + 1)
            except (TimeoutError, MemoryError):
                self._give_up(number, where)

    def _give_up(self, number: int, where: str) -> None:
        del self._compiled[number]
        self.complete = False
        message = f"The pattern on line {number} of {tilde(self.path)} timed out on {where}."
        remedy = "Make it simpler: a repeat inside a repeat is the usual cause."
        self.problems.append(error("pattern-timeout", f"{self.path}:{number}", message, remedy))

    def mask(self, text: str) -> str:
        """For a file's name, which a pattern can match too."""
        for pattern in self._compiled.values():
            try:
                text = pattern.sub(lambda match: "***" if match[0] else "", text, timeout=TIMEOUT)
            except TimeoutError:
                return "***"
        return text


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
