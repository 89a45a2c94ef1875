"""Writes findings as SARIF 2.1.0, for code scanning services. The result holds nothing that was matched."""

import os
from collections.abc import Sequence
from urllib.parse import quote

import skilld
from skilld.checks.leaks.findings import Finding
from skilld.checks.leaks.scanner import RULES
from skilld.system.paths import within


def to_sarif(
    findings: Sequence[Finding], notices: Sequence[str], complete: bool, bases: Sequence[str]
) -> dict[str, object]:
    """Return the SARIF document. Each path in it is relative to the first of `bases` that holds it."""

    def uri(path: str) -> str:
        base = next((base for base in bases if within(path, base) and path != base), os.path.dirname(path))
        return quote(os.fsencode(os.path.relpath(path, base)))

    rules = [
        {
            "id": rule.name,
            "shortDescription": {"text": rule.message},
            "help": {"text": rule.remedy},
            "defaultConfiguration": {"level": rule.severity},
        }
        for rule in RULES.values()
    ]
    results = [
        {
            "ruleId": each.rule,
            "level": each.severity,
            "message": {"text": f"{each.message}. {each.remedy}"},
            "locations": [
                {
                    "physicalLocation": {
                        "artifactLocation": {"uri": uri(each.path)},
                        "region": {"startLine": each.line},
                    }
                }
            ],
        }
        for each in findings
    ]
    invocation = {
        "executionSuccessful": complete,
        "toolExecutionNotifications": [{"level": "warning", "message": {"text": text}} for text in notices],
    }
    driver = {"name": "skilld", "version": skilld.__version__, "rules": rules}
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "invocations": [invocation], "results": results}],
    }
