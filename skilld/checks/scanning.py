"""What the checks that scan given paths share: their flags, rules, and SARIF 2.1.0 for code scanning."""

import argparse
import json
import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

import skilld
from skilld.base.paths import absolute, tilde, within
from skilld.base.problems import InputError, Severity


class Rule(NamedTuple):
    """One kind of finding, with the words that report it."""

    name: str
    severity: Severity
    message: str
    remedy: str


class SarifResult(NamedTuple):
    rule: str
    level: str  # a `Severity`, or `note`
    message: str
    path: str
    line: int


def add_scan_flags(parser: argparse.ArgumentParser, paths_help: str, strict_help: str) -> None:
    parser.add_argument("paths", metavar="PATH", nargs="*", help=paths_help)
    parser.add_argument("--strict", action="store_true", help=strict_help)
    parser.add_argument("--sarif", action="store_true", help="print the result as SARIF")


def given_paths(options: argparse.Namespace, is_usable: Callable[[str], bool]) -> list[str]:
    """Return the paths to scan. Raise if the flags do not go together, or a path is not usable."""
    if options.json and options.sarif:
        raise InputError("usage", "sarif", "--sarif cannot go with --json.", "Give one of the two.")
    if "" in (*options.paths, getattr(options, "patterns", None)):
        raise InputError("usage", "path", "A path is empty.", "Check the variable that it came from.")
    paths = list(map(absolute, options.paths))
    for path in paths:
        if not is_usable(path):
            message = f"{tilde(path)} is missing or cannot be read."
            raise InputError("path-unreadable", path, message, "Check the path.")
    return paths


class Sarif(NamedTuple):
    """What a check has found, for code scanning. It holds none of a skill's text, as it goes to a service."""

    rules: Sequence[Rule]
    results: Sequence[SarifResult]
    notices: Sequence[str] = ()
    complete: bool = True
    bases: Sequence[str] = ()  # each path is given from the first of these that holds it


def to_sarif(parts: Sequence[Sarif]) -> str:
    """Return one SARIF document with one run for all these."""
    invocation = {
        "executionSuccessful": all(part.complete for part in parts),
        "toolExecutionNotifications": [
            {"level": "warning", "message": {"text": text}} for part in parts for text in part.notices
        ],
    }
    rules = {rule.name: rule for part in parts for rule in part.rules}
    driver = {"name": "skilld", "version": skilld.__version__, "rules": list(map(_rule_json, rules.values()))}
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "results": [_result_json(each, part.bases) for part in parts for each in part.results],
    }
    return json.dumps(
        {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    )


def _rule_json(rule: Rule) -> dict[str, object]:
    return {
        "id": rule.name,
        "shortDescription": {"text": rule.message},
        "help": {"text": rule.remedy},
        "defaultConfiguration": {"level": rule.severity},
    }


def _result_json(result: SarifResult, bases: Sequence[str]) -> dict[str, object]:
    from urllib.parse import quote  # slow to import, and `status` loads this module

    path = result.path
    base = next((base for base in bases if within(path, base) and path != base), os.path.dirname(path))
    location = {
        "artifactLocation": {"uri": quote(os.fsencode(os.path.relpath(path, base)))},
        "region": {"startLine": result.line},
    }
    return {
        "ruleId": result.rule,
        "level": result.level,
        "message": {"text": result.message},
        "locations": [{"physicalLocation": location}],
    }
