"""Describes what the probes found, as lines for a person and as JSON."""

from collections.abc import Sequence

from skilld.agents import title
from skilld.checks.discovery.asking import ProbeResult
from skilld.checks.discovery.comparison import Comparison
from skilld.checks.results import CheckStatus
from skilld.lines import Group, Item, Style, single_line
from skilld.system.paths import tilde

_STYLES = {CheckStatus.OK: Style.GOOD, CheckStatus.FAILED: Style.BAD, CheckStatus.SKIPPED: Style.DIM}
# The label for each field of a Comparison that does not fail the check.
_HARMLESS = {
    "switched_off": "switched off",
    "unproven": "not provable",
    "twice": "loaded twice",
    "unexpected": "not expected",
}


def results_json(results: Sequence[ProbeResult]) -> list[dict[str, object]]:
    return [
        {
            "agent": result.target.agent,
            "target": result.target.target or None,
            "status": result.status,
            "reason": result.reason or None,
            "version": result.version,
            "seen": result.seen,
            "expected": result.expected,
            **{
                kind: [
                    {**remark._asdict(), "remedy": str(remark.remedy)}
                    for remark in getattr(result.comparison, kind, ())
                ]
                for kind in ("missing", "still_loaded", *_HARMLESS)
            },
        }
        for result in results
    ]


def result_groups(results: Sequence[ProbeResult], only_misses: bool = False) -> list[Group]:
    """Return a line for each agent, followed by its missing skills and any other remarks."""
    groups = []
    for result in results:
        comparison = result.comparison or Comparison()
        misses = [miss for miss in comparison.missing if not miss.dismissed]
        groups.append(_heading(result, dismissed=len(comparison.missing) - len(misses)))
        label = "missing", Style.BAD
        items = [
            Item((("  ", label, f" {miss.name}: {miss.reason}"), ("    ", str(miss.remedy))))
            for miss in misses
        ]
        groups.append(Group(items))
        label = "still loaded", Style.BAD
        items = [
            Item((("  ", label, f" {each.name}: {each.reason}"), ("    ", str(each.remedy))))
            for each in comparison.still_loaded
        ]
        groups.append(Group(items))
        if not only_misses:
            for kind, words in _HARMLESS.items():
                lines = (f"  {words} {each.name}: {each.reason}" for each in getattr(comparison, kind))
                groups.append(Group([Item(((line,),)) for line in lines]))
    return groups


def _heading(result: ProbeResult, dismissed: int) -> Group:
    target = result.target
    summary = result.summary if result.comparison else f"{result.status}, as {result.reason}"
    return single_line(
        f"{title(target.agent).removesuffix(' Code').removesuffix(' CLI')} discovery: ",
        (summary, _STYLES[result.status]),
        f" (started in {tilde(target.cwd)})" if target.cwd else "",
        f", {dismissed:,} dismissed" if dismissed else "",
    )
