"""Defines a leak that was found, and how a report shows it."""

from collections.abc import Iterable
from typing import NamedTuple

from skilld.base.lines import Group, Item, group_by, severity_style
from skilld.base.paths import tilde
from skilld.base.problems import Severity

PATTERN_RULE = "pattern"
SECRET_RULES = (PATTERN_RULE, "private-key", "token", "password")  # what these match is never shown
UNREAD_RULE = "not-scanned"  # for a part of an archive that could not be read


class Finding(NamedTuple):
    """One leak. It holds nothing that is secret, or that a private pattern matched."""

    path: str
    line: int
    rule: str
    severity: Severity
    message: str
    remedy: str
    excerpt: str = ""  # empty where it is masked
    pattern_line: int = 0  # in the patterns file; 0 for a built-in rule
    mark: str = ""  # a hash of the line's text, which identifies it when lines move; empty where masked
    is_in_text: bool = True  # false in a name or in an archive, and then the message says where it is

    @property
    def is_secret(self) -> bool:
        return self.rule in SECRET_RULES

    def to_json(self) -> dict[str, object]:
        content = {
            **self._asdict(),
            "excerpt": self.excerpt or None,
            "pattern_line": self.pattern_line or None,
        }
        del content["mark"], content["is_in_text"]
        return content


def finding_groups(findings: Iterable[Finding]) -> list[Group]:
    """Describe the findings rule by rule, with the errors first."""

    def describe(each: Finding) -> Item:
        label = f"{each.severity} {each.rule}:", severity_style(each.severity)
        text = f" {each.message}: {each.excerpt}" if each.excerpt else f" {each.message}."
        return Item(((f"{tilde(each.path)}:{each.line}: ", label, text), ("  ", each.remedy)))

    return group_by(sorted(findings, key=lambda each: each.severity), lambda each: each.rule, describe)
