"""Describes what each model got, as lines for a person and as JSON."""

from collections.abc import Iterator, Mapping, Sequence

from skilld.agents import title
from skilld.base.clock import iso
from skilld.base.lines import Group, Item, Piece, Style, single_line
from skilld.base.requests import RunCheck
from skilld.base.text import join_words, some_of
from skilld.checks.context.results import SHOWN_WORDS, Hook, Measurement, Shown, SkillShown, counted
from skilld.checks.model import Report, report_on_agents
from skilld.suggest.hooks import HOOK_STOPPED

_BAR_WIDTH = 24
# Each part of a bar has a sign of its own, so that it can be read without colour.
_SIGNS = {
    Shown.FULL: ("#", Style.GOOD),
    Shown.CUT: ("=", Style.WARN),
    Shown.NAME: ("-", Style.WARN),
    Shown.ABSENT: (".", Style.BAD),
}
_HOOK_WORDS = {
    Hook.ARRIVES: "The prompt hook's text reached the model.",
    Hook.UNTRIED: "The prompt hook was not tried, as it has no skill to offer.",
}
_LIMITS = (
    "A scratch home has your skills, your plugins' skills, your model and your budget. It has no login or",
    "project, so in a real session the list may be longer, and a vendor may set another model or budget.",
)


def measured_report(measurements: Mapping[str, Measurement], verbose: bool) -> Report:
    """Return the report of agents that have just been measured."""
    groups: list[Group] = []
    skipped: dict[str, list[str]] = {}
    for agent, each in measurements.items():
        if each.skipped_as:
            skipped.setdefault(each.skipped_as, []).append(title(agent))
        else:
            groups += *_agent_groups(agent, each, verbose), single_line()
    groups += (
        single_line((f"{join_words(who)}: skipped, as {why}", Style.DIM)) for why, who in skipped.items()
    )
    if any(each.skills for each in measurements.values()):
        legend = (piece for shown, sign in _SIGNS.items() for piece in (sign, f" {SHOWN_WORDS[shown]}   "))
        groups.append(single_line(*legend, "(-v names every skill)"))
        groups += (single_line((line, Style.DIM)) for line in _LIMITS)
    return _report(measurements, groups)


def stored_report(measurements: Mapping[str, Measurement]) -> Report:
    """Return the report of the last measurements, with one line for each agent."""
    groups = [
        single_line(f"{title(agent)} context: {each.describe()}") for agent, each in measurements.items()
    ]
    report = _report(measurements, groups)
    summary = f"{report.summary} when last measured" if measurements else "not measured"
    return report._replace(summary=f"{summary}. It runs only by name:  {RunCheck('context')}")


def _report(measurements: Mapping[str, Measurement], groups: Sequence[Group]) -> Report:
    agents_json = [_agent_json(agent, each) for agent, each in measurements.items()]
    return report_on_agents([each.status for each in measurements.values()], agents_json, groups)


def _agent_groups(agent: str, measurement: Measurement, verbose: bool) -> Iterator[Group]:
    """Yield the agent's bar, what its list costs, the skills that lost something, and the advice."""
    name = title(agent), Style.BOLD
    if measurement.failure:
        yield single_line(name, ": ", (f"failed, as {measurement.failure}", Style.BAD))
        return
    yield single_line(name, f" with {measurement.model}" if measurement.model else "")
    yield single_line("  ", *_bar(measurement), measurement.summary)
    if measurement.found:
        yield single_line(
            f"  Found skills, which are not in the library: {counted(measurement.found.values())}"
        )
    if measurement.characters:
        yield single_line(
            f"  The list, with the agent's own skills, has {measurement.characters:,} characters: "
            f"about {measurement.tokens:,} tokens in every conversation."
        )
    else:
        yield single_line("  It sends no list.")
    if words := _HOOK_WORDS.get(measurement.hook):
        yield single_line("  ", words)
    for problem in (each for each in measurement.problems if each.code == HOOK_STOPPED):
        yield single_line("  ", (problem.message, Style.WARN), f" {problem.remedy}")
    if measurement.out_of_date:
        yield single_line(("  Its skills or settings changed meanwhile, so measure it again.", Style.WARN))
    for shown in (Shown.ABSENT, Shown.NAME, Shown.CUT):
        yield _losses(
            [skill for skill in measurement.skills.values() if skill.shown is shown], shown, verbose
        )
    yield from (single_line("  ", sentence) for sentence in measurement.advice)


def _losses(skills: Sequence[SkillShown], shown: Shown, verbose: bool) -> Group:
    """Return one line for all the skills that the budget hit, and one for each with a reason of its own."""
    names = [skill.name for skill in skills if not skill.reason]
    texts = [some_of(names, len(names) if verbose else 3)] if names else []
    explained = sorted((skill for skill in skills if skill.reason), key=lambda skill: skill.is_expected)
    texts += (f"{skill.name}, as {skill.reason}" for skill in explained)
    label = SHOWN_WORDS[shown], _SIGNS[shown][1]
    return Group([Item((("  ", label, ": ", text),)) for text in texts], few=4, indent="  ")


def _bar(measurement: Measurement) -> list[Piece]:
    """Return a bar in which even one skill of a kind gets a sign. With no skills there is no bar."""
    counts = measurement.counts
    if not counts:
        return []
    widths = {shown: max(1, round(_BAR_WIDTH * count / counts.total())) for shown, count in counts.items()}
    widths[max(counts, key=counts.__getitem__)] += _BAR_WIDTH - sum(widths.values())
    return ["[", *((sign * widths.get(shown, 0), style) for shown, (sign, style) in _SIGNS.items()), "]  "]


def _agent_json(agent: str, measurement: Measurement) -> dict[str, object]:
    reason = measurement.failure or measurement.skipped_as
    return {
        "agent": agent,
        "status": measurement.status,
        "reason": reason or None,
        "model": measurement.model,
        "at": None if measurement.skipped_as else iso(measurement.at),
        "out_of_date": measurement.out_of_date,
        "characters": None if reason else measurement.characters,
        "tokens": None if reason else measurement.tokens,
        "skills": _skills_json(measurement.skills),
        "found": _skills_json(measurement.found),
        "on_demand": None if reason else measurement.on_demand,
        "hook": None if reason else measurement.hook,
        "advice": list(measurement.advice),
    }


def _skills_json(skills: Mapping[str, SkillShown]) -> list[dict[str, object]]:
    return [
        {"name": skill.name, "shown": skill.shown, "reason": skill.reason or None, "path": path}
        for path, skill in skills.items()
    ]
