"""`slim fit`: keeps listed the skills that fit in a number of tokens, and puts the rest on demand."""

import argparse
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from skilld.agents import registry, title
from skilld.base.problems import InputError
from skilld.base.requests import Command, Fit
from skilld.base.text import BYTES_PER_TOKEN, join_words, plural, some_of
from skilld.checks.discovery.traits import examining_once
from skilld.checks.lint.lists import PredictedList, predicted_lists, tokens_of
from skilld.choices.switching import on_demand_remarks
from skilld.links.needs import Needs
from skilld.links.on_demand import FINDER
from skilld.links.placement import Where
from skilld.links.store import Store
from skilld.links.survey import Survey
from skilld.links.surveying import take_survey
from skilld.operations.committing import choice
from skilld.operations.operation import Operation, journal_command
from skilld.skills import Source
from skilld.slim.appraisal import modified_at
from skilld.slim.choices import placement_of
from skilld.slim.conversations import uses_of
from skilld.slim.decisions import critical_names
from skilld.slim.plan import names_in_agent_folders
from skilld.suggest.reach import Reaches, has_finder, unreachable
from skilld.terminal.arguments import Subcommand, add_verbose, open_store, request_of, survey_now
from skilld.terminal.asking import add_yes
from skilld.terminal.proposals import confirm_and_apply

_TOKENS = 3000
_NEW_DAYS = 14
_NAMES_SHOWN = 8

Lists = Mapping[str, PredictedList]  # by agent


class Limit(NamedTuple):
    """What one agent's list has room for, and what each entry takes of that, in the same unit."""

    agent: str
    room: int
    sizes: Mapping[str, int]  # by a skill's path

    @property
    def left(self) -> int:
        return self.room - sum(self.sizes.values())


def fit(store: Store, survey: Survey, request: Fit, verbose: bool = False) -> Operation:
    """Propose the request. It lists no skill again, as the user may have put that one on demand."""
    tokens, policy = _TOKENS if request.tokens is None else request.tokens, survey.inputs.policy
    examine = examining_once()

    def without(sources: Collection[Source]) -> Survey:
        on_demand = policy.on_demand | {source.name.casefold() for source in sources}
        return take_survey(survey.inputs._replace(policy=policy._replace(on_demand=on_demand)), store)

    before, moved, after = predicted_lists(survey, examine), list[Source](), survey
    if any(limit.left < 0 for limit in _limits(before, tokens)):
        movable = _best_first(survey, _movable(survey))
        # With all of these on demand, the lists have what cannot move, and the finder skill.
        least = _limits(predicted_lists(without(movable), examine), tokens)
        moved = _past_the_limits(movable, survey.needs, _limits(before, tokens), least)
        after = without(moved)
    lists, names = predicted_lists(after, examine), sorted(source.name for source in moved)
    lines = [*_summary(after, names, tokens, verbose), *_comparison(before, lists)]
    if moved:
        lines += on_demand_remarks(after.inputs)
    warnings = [
        *_still_too_long(lists, tokens),
        *(f"{each.message} {each.remedy}" for each in unreachable(after)),
    ]
    operation = choice(journal_command(f"{request.action}:", names), survey, after.inputs.policy, names)
    return operation._replace(lines=tuple(lines), warnings=tuple(warnings))


def _limits(lists: Lists, tokens: int) -> list[Limit]:
    """Return each agent's limits: the bytes of the tokens, its own budget, and the skills that it loads."""
    limits: list[Limit] = []
    for agent, listed in lists.items():
        entries = [(path, each.text) for path, each in listed.entries.items()]
        limits += (
            Limit(
                agent,
                tokens * BYTES_PER_TOKEN,
                {path: len(text.encode(errors="replace")) for path, text in entries},
            ),
            Limit(
                agent, listed.limit - listed.own, {path: listed.budget.length(text) for path, text in entries}
            ),
        )
        if most := registry()[agent].quirks.most_skills:
            limits.append(Limit(agent, most, dict.fromkeys(listed.entries, 1)))
    return limits


def _movable(survey: Survey) -> list[Source]:
    """Return the listed skills that would leave the lists, could still be reached, and break no other."""
    reaches = Reaches(survey)
    staying = critical_names(survey.inputs) | set(map(str.casefold, names_in_agent_folders(survey)))
    listed = [each for each in survey.sources.effective if survey.placements.of(each).where is Where.HOME]
    movable = [
        source
        for source in listed
        if source.name.casefold() not in staying
        if reaches.of(source) and not any(reaches.switched(source, "user-invocable-only"))
    ]
    needed = {need.skill for need in survey.needs.skills_behind(set(listed).difference(movable))}
    return [source for source in movable if source not in needed]


def _best_first(survey: Survey, sources: Sequence[Source]) -> list[Source]:
    """Order the skills by their claim to stay listed."""
    uses, _ = uses_of(survey.inputs, sources)
    now = time.time()

    def claim(source: Source) -> tuple[object, ...]:
        is_chosen = placement_of(survey.inputs.policy, source.name) is not None  # a review kept it global
        is_own = survey.origins.installed_for(source) is None
        use, days = uses[source.path], (now - modified_at(source.path)) // 86400
        last_use = max(use.times, default=0)
        return is_chosen, last_use, use.total, is_own + (days < _NEW_DAYS), -days, -len(source.description)

    return sorted(sources, key=claim, reverse=True)


def _past_the_limits(
    sources: Sequence[Source], needs: Needs, limits: Sequence[Limit], least: Sequence[Limit]
) -> list[Source]:
    """Give each source its room in turn, with the skills that it needs. Return those that get none."""
    without_room, left = dict.fromkeys(sources), [limit.left for limit in least]
    for source in sources:
        wanted = [source, *(need.skill for need in needs.skills_behind([source]) if need.skill)]
        group = [each for each in wanted if each in without_room]
        # A shared plugin's skill stays in the list of its own agent, and so has its room there already.
        sizes = [
            sum(limit.sizes.get(each.path, 0) for each in group if each.path not in staying.sizes)
            for limit, staying in zip(limits, least, strict=True)
        ]
        if all(size <= max(room, 0) for size, room in zip(sizes, left, strict=True)):
            left = [room - size for size, room in zip(sizes, left, strict=True)]
            for each in group:
                del without_room[each]
    return list(without_room)


def _summary(after: Survey, moved: Sequence[str], tokens: int, verbose: bool) -> Iterator[str]:
    if not moved:
        yield f"There is nothing to move for a limit of {tokens:,} tokens."
        return
    listed = sorted(
        each.name for each in after.sources.effective if after.placements.of(each).where is Where.HOME
    )
    most = len(moved) + len(listed) if verbose else _NAMES_SHOWN
    yield f"Put {plural(len(moved), 'skill')} on demand, to fit in {tokens:,} tokens: {some_of(moved, most)}."
    if listed:
        yield f"Keep {len(listed):,} listed: {some_of(listed, most)}."
    if searching := [title(agent) for agent in after.inputs.agents if has_finder(after, agent)]:
        yield f"The small skill {FINDER} is listed too, for {join_words(searching)}, and finds the others."


def _comparison(before: Lists, after: Lists) -> Iterator[str]:
    def size(listed: PredictedList) -> str:
        entries = listed.entries.values()
        whole, sent = tokens_of(entries), listed.sent_tokens(entries)
        over = ", which is over its budget" if entries and listed.length > listed.limit else ""
        cut = f" and is cut to {sent:,}" if sent < whole else ""
        return f"{plural(len(entries), 'skill')} in {whole:,} tokens{over}{cut}"

    yield "Each agent's list, as an estimate, and without the skills that come with the agent:"
    width = max((len(title(agent)) for agent in before), default=0)
    for agent in before:
        yield f"  {title(agent):{width}}  " + " -> ".join(
            dict.fromkeys([size(before[agent]), size(after[agent])])
        )


def _still_too_long(lists: Lists, tokens: int) -> Iterator[str]:
    agents = dict.fromkeys(limit.agent for limit in _limits(lists, tokens) if limit.sizes and limit.left < 0)
    if agents:
        yield (
            f"The list stays too long for {some_of(list(map(title, agents)))}. "
            "Critical and manual skills, trigger shells, skills in an agent's own folder or plugins, "
            "and the skills that these need cannot move. "
            f"To see them:  {Command('slim audit')}"
        )


def _configure_fit(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tokens", metavar="N", type=int, help=f"for each agent's list (default: {_TOKENS})")
    add_yes(parser)
    add_verbose(parser)


def _run_fit(arguments: argparse.Namespace) -> int:
    request, store = request_of(Fit, arguments), open_store(arguments)
    if (request.tokens or 0) < 0:
        raise InputError(
            "usage", "--tokens", "--tokens cannot be negative.", f"Give a number such as {_TOKENS}."
        )
    return confirm_and_apply(arguments, store, fit(store, survey_now(arguments), request, arguments.verbose))


FIT_COMMAND = Subcommand(
    description="""Keep listed what fits in N tokens and in each agent's budget, and put the rest on demand.
It never moves a critical skill, and prefers to keep those that are used, your own or new.""",
    example="skilld slim fit\nskilld slim fit --tokens 1500",
    configure=_configure_fit,
    run=_run_fit,
)
