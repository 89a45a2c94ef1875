"""Finds host details in text that goes to other machines."""

from typing import NamedTuple

from skilld.problems import Severity

PATTERN_RULE = "pattern"


class Hit(NamedTuple):
    """A finding within one text. It holds nothing that is secret, or that a private pattern matched."""

    line: int
    rule: str
    excerpt: str  # empty where it is masked
    pattern_line: int  # in the patterns file; 0 for a built-in rule
    mark: str  # tells it from the file's other hits, and stays when lines move


class Finding(NamedTuple):
    path: str
    line: int
    rule: str
    severity: Severity
    message: str
    remedy: str
    excerpt: str
    pattern_line: int
    mark: str

    def to_json(self) -> dict[str, object]:
        content = {
            **self._asdict(),
            "excerpt": self.excerpt or None,
            "pattern_line": self.pattern_line or None,
        }
        del content["mark"]
        return content
