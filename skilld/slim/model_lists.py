"""Words, for the audit, what each agent's model got at the last `check context`."""

from collections.abc import Mapping

from skilld.agents import title
from skilld.checks.context.results import Measurement, Shown
from skilld.clock import iso
from skilld.requests import RunCheck
from skilld.slim.language import say


def model_list_lines(measurements: Mapping[str, Measurement], lang: str) -> list[str]:
    """Return a line for each agent that sent a list, and one on how to measure if that is needed."""
    lists = _with_list(measurements)
    lines = [
        say(
            lang,
            "context.was" if each.out_of_date else "context.is",
            agent=title(agent),
            tokens=each.tokens,
            **{shown.value: each.counts[shown] for shown in Shown},
        )
        for agent, each in lists.items()
    ]
    if not lists or any(each.out_of_date for each in lists.values()):
        lines.append(say(lang, "context.measure", command=str(RunCheck("context"))))
    return lines


def model_lists_json(measurements: Mapping[str, Measurement]) -> list[dict[str, object]]:
    return [
        {
            "agent": agent,
            "at": iso(each.at),
            "out_of_date": each.out_of_date,
            "tokens": each.tokens,
            "shown": {shown.value: each.counts[shown] for shown in Shown},
        }
        for agent, each in _with_list(measurements).items()
    ]


def _with_list(measurements: Mapping[str, Measurement]) -> dict[str, Measurement]:
    return {agent: each for agent, each in measurements.items() if not each.failure}
