"""Answers "what can go?" for `list`: what each skill costs, how it is used, and which are similar."""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from skilld import journal
from skilld.agents import title
from skilld.base.clock import ago, iso
from skilld.base.lines import Piece
from skilld.base.text import join_words, plural, some_of
from skilld.checks.discovery.traits import examining_once
from skilld.checks.lint.lists import predicted_lists
from skilld.links.survey import Survey
from skilld.skills import Entry, State
from skilld.slim.conversations import uses_of
from skilld.slim.costs import estimate_entry_tokens
from skilld.slim.shells import OBSERVATION_SECONDS
from skilld.slim.usage import day

_DAYS = OBSERVATION_SECONDS // 86400


class Figures(NamedTuple):
    """What one source costs, and how it is used."""

    tokens: int = 0  # of its entry in an agent's list
    calls: int | None = None  # None without evidence
    last_used: float | None = None
    is_unused: bool = False
    is_too_new: bool = False  # it has no call, but has not been here for long enough to tell

    def to_json(self) -> dict[str, object]:
        last_used = iso(self.last_used) if self.last_used else None
        return {"tokens": self.tokens, "calls": self.calls, "last_used": last_used}

    def rank(self, order: str) -> tuple[float, ...]:
        """Return the key that sorts first what could go first. Of a skill without evidence, nobody knows."""
        if order == "tokens":
            return (-self.tokens,)
        is_unknown = self.calls is None or (order == "last-used" and self.calls > 0 and not self.last_used)
        return is_unknown, (self.calls if order == "calls" else self.last_used) or 0, -self.tokens


class Weighing:
    """The figures of a library's sources, and the evidence for them."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._uses, self._coverage = uses_of(survey.inputs, survey.sources.all)
        lists = predicted_lists(survey, examining_once()).values()
        self._listed = {path for each in lists for path in each.entries}
        self._start = time.time() - OBSERVATION_SECONDS
        # A skill that is installed from a folder keeps the times of its files.
        recent = (each for each in journal.entries(survey.inputs.places.trash) if each.at >= self._start)
        installs = (each for each in recent if each.command.startswith(("install ", "add ")))
        self._arrived = {move.place for each in installs for move in each.moves}
        self.figures = {entry: self._weigh(entry) for entry in survey.sources.entries}

    def _weigh(self, entry: Entry) -> Figures:
        survey, source = self._survey, entry.source
        if entry.shadowed_by:  # the calls of its name went to another skill
            return Figures()
        shown = survey.contribution.shells.get(source.path, source)
        tokens = estimate_entry_tokens(shown.name, shown.description) if shown.path in self._listed else 0
        placement, plugin = survey.placements.of(source), survey.plugins.of(source)
        served = () if entry.state is State.PLUGIN else filter(placement.allows, survey.inputs.agents)
        agents = {*served, *placement.owners, *([plugin.agent] if plugin else ())}
        use = self._uses[source.path]
        calls = use.known_total([self._coverage[agent] for agent in agents & self._coverage.keys()])
        last = max(use.times, default=None)
        is_old = last is not None and last < self._start and not use.has_undated_call
        is_new = source.real in self._arrived or survey.readings[source.path].mtime / 1e9 >= self._start
        is_too_new = calls == 0 and is_new
        return Figures(tokens, calls, last, (calls == 0 or is_old) and not is_too_new, is_too_new)

    @property
    def has_evidence(self) -> bool:
        return any(each.calls is not None for each in self.figures.values())

    def columns(self, entries: Sequence[Entry]) -> dict[str, Sequence[Piece]]:
        rows = [self.figures[entry] for entry in entries]
        tokens: dict[str, Sequence[Piece]] = {
            "TOKENS": [f"{each.tokens:,}" if each.tokens else "-" for each in rows]
        }
        if not self.has_evidence:
            return tokens
        return tokens | {
            "CALLS": [{None: "unknown", 0: "none"}.get(each.calls) or f"{each.calls:,}" for each in rows],
            "LAST USED": [ago(each.last_used) if each.last_used else "-" for each in rows],
        }

    def unused_lines(self, entries: Sequence[Entry]) -> Iterator[str]:
        count = sum(self.figures[entry].is_unused for entry in entries)
        yield f"{plural(count, 'skill') if count else 'No skill'} had no call in the last {_DAYS} days."
        if new := sorted(entry.source.name for entry in entries if self.figures[entry].is_too_new):
            yield f"Not called yet, but added or changed in that time, and so left out: {some_of(new)}."

    def evidence(self) -> Iterator[str]:
        """Say what the calls are known from, and what that leaves open."""
        if not self.has_evidence:
            yield "It is not known which skills are used: no agent that gets them has a full record here."
            return
        for agent, each in self._coverage.items():
            gaps = "" if each.records_every_call else " It does not record every use."
            period = f", {day(each.first)} to {day(each.last)}" if each.first else ""
            yield f"{title(agent)}: counted in {plural(each.sessions or 0, 'conversation')}{period}.{gaps}"
        if silent := [title(agent) for agent in self._survey.inputs.agents if agent not in self._coverage]:
            yield f"There are no records of {join_words(silent)}, so any use there is not counted."
