"""Says before the yes what changes in where skills load, and which new skills are similar to the user's."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from skilld.agents import title
from skilld.base.paths import real_path, tilde, within
from skilld.base.problems import SkilldError, attempt
from skilld.base.requests import Enable, exactly
from skilld.base.text import SkillLine, join_words, plural, some_of
from skilld.config.policy import Policy
from skilld.library.fetching.offers import identify
from skilld.links.placement import EVERYWHERE, Disabled, Placement, Placements, Shadowed, place
from skilld.links.store import Store
from skilld.links.twice import twice_warning, would_get_twice
from skilld.operations.operation import LibraryContext, Operation, choice_changes
from skilld.skills import SKILL_FILE, Source, is_plain
from skilld.skills.renames import Move, chosen_keys, follow, keys_of, seen
from skilld.skills.selectors import Selectable
from skilld.skills.sources import resolve


class _Arrival(NamedTuple):
    """A source that an operation brings, moves or renames."""

    source: Source
    was: Source | None  # None if it is new
    is_known: bool  # it is a move, a copy or the return of a skill that the user has had


def with_forecast(context: LibraryContext, operation: Operation) -> Operation:
    """Add the choices that follow a renamed or moved skill, and say what changes in where skills load."""
    if not operation.steps:
        return operation
    context.library.refuse_if_in_plugin(*operation.edited_places)
    arrivals, staying = _sources_afterwards(context, operation)
    moves = [Move(seen(each.was), seen(each.source)) for each in arrivals if each.was]
    held = context.library.holds.sources
    policy = follow(context.policy, context.config, moves, keys_of(map(seen, (*staying, *held))))
    after = _placements(context, operation, [*staying, *(each.source for each in arrivals)], policy)
    lines = [*_of_arrivals(context, arrivals, after), *_of_others(context, staying, after)]
    lines += _of_agents(context, arrivals, after) if operation.adopts else ()
    changes = choice_changes(context.library.inputs, policy) if policy != context.policy else ()
    if changes:
        chosen = chosen_keys(context.policy, context.config)
        lines += (
            f"The choices for {old.name} stay with it."
            for old, _, _ in moves
            if chosen.intersection(old.keys)
        )
    removed = {step.place for step in operation.steps}
    strangers = [each.source for each in arrivals if not each.is_known]
    indent = "  " if len(operation.names) == 1 else ""  # else they would seem to be about the last skill
    return operation._replace(
        changes=(*operation.changes, *changes),
        lines=(*operation.lines, *(indent + line for line in dict.fromkeys(lines))),
        clashes=(
            *(clash for source in strangers for clash in _hand_made(context, source, removed)),
            *_rivals(context, strangers, after),
            *_twice(context, [each.source for each in arrivals], after),
        ),
    )


def _sources_afterwards(context: LibraryContext, operation: Operation) -> tuple[list[_Arrival], list[Source]]:
    """Return the sources that the operation brings, moves or renames, and those that stay as they are."""
    sources, steps = [entry.source for entry in context.sources.entries], operation.steps
    if renamed := dict(operation.renamed):
        others = [source for source in sources if source not in renamed]
        return [_Arrival(new, old, is_known=False) for old, new in renamed.items()], others
    places = {step.place for step in steps}
    folders = {os.path.basename(each) for each in places}
    by_place = {
        each: source
        for source in sources
        if SKILL_FILE in folders or os.path.basename(source.path) in folders
        for each in (context.real_place(source), f"{source.real}/{SKILL_FILE}")
    }
    gone = {by_place[step.place] for step in steps if step.new is None and step.place in by_place}
    known = {source.real for source in sources} | {real_path(each.path) for each in context.library.found}
    arrivals = []
    for step in steps:
        replaced = by_place.get(step.place)
        if step.new and (source := _source_after(context, step.place, step.new, replaced)):
            moved = by_place.get(step.new)
            was = replaced or (moved if moved in gone else None)
            if not (replaced and replaced.name.casefold() == source.name.casefold()):
                is_back = was is None and source.root != context.destination  # only `restore` does that
                arrivals.append(_Arrival(source, was, is_known=is_back or real_path(step.new) in known))
    gone.update(each.was for each in arrivals if each.was)
    return arrivals, [source for source in sources if source not in gone]


def _source_after(context: LibraryContext, place: str, draft: str, replaced: Source | None) -> Source | None:
    """Return the source that there will be once the draft is in this place, if there will be one."""
    if os.path.basename(place) == SKILL_FILE:
        place, draft = os.path.dirname(place), os.path.dirname(draft)
    scan = (
        None if replaced else next((each for each in context.library.scans if within(place, each.real)), None)
    )
    if not ((replaced or scan) and os.path.isfile(f"{draft}/{SKILL_FILE}")):
        return None
    folder = os.path.basename(replaced.path if replaced else place)
    identified = attempt(lambda: identify(draft, folder))
    if isinstance(identified, SkilldError):
        return None
    name = identified[0]
    link = name if is_plain(name) else folder
    if scan:
        return Source(name, link, scan.root, scan.root.path + place.removeprefix(scan.real), place, ())
    return replaced and replaced._replace(name=name, link=link)


def _placements(
    context: LibraryContext, operation: Operation, sources: Iterable[Source], policy: Policy
) -> Placements:
    library = context.library
    all_sources = resolve(context.config.roots, sources, library.holds.sources, policy)
    installed = {
        folder: each
        for folder, each in {**library.origins.installed, **dict(operation.lock_file_entries)}.items()
        if each
    }
    selectable = Selectable(all_sources, policy.sets, installed, context.config.catalogs, library.plugins)
    return place(selectable, context.config, policy, library.inputs.machine)


def _wins(placement: Placement) -> bool:
    return not isinstance(placement.reason, Disabled | Shadowed)


def _of_arrivals(context: LibraryContext, arrivals: Iterable[_Arrival], after: Placements) -> Iterator[str]:
    by_text: dict[str, list[str]] = {}
    for source, was, _ in arrivals:
        old, new = context.library.placements.of(was) if was else EVERYWHERE, after.of(source)
        if isinstance(new.reason, Shadowed):
            still = "" if was and _wins(old) and was.is_called(source.name) else "still "
            yield f"The agents will {still}get {new.reason.winner.label}, as {new.reason}."
        elif isinstance(new.reason, Disabled):
            if not isinstance(old.reason, Disabled):
                yield f"The name is disabled. Afterwards:  {Enable(exactly(source.name))}"
        elif str(new) != str(old) or (not _wins(old) and new.is_everywhere):
            by_text.setdefault(str(new), []).append(source.name)
    for text, names in by_text.items():
        are = "is" if len(names) == 1 else "are"
        skills = some_of(names, 8)
        yield f"Afterwards {skills} {are} {text}." if text else f"Afterwards every agent gets {skills}."


def _of_others(context: LibraryContext, staying: Iterable[Source], after: Placements) -> Iterator[str]:
    names: dict[tuple[bool, str], list[str]] = {}
    for source in staying:
        if (wins := _wins(after.of(source))) != _wins(context.library.placements.of(source)):
            names.setdefault((wins, tilde(source.root.path)), []).append(source.name)
    for (wins, folder), some in names.items():
        yield f"The agents will {'now' if wins else 'no longer'} get {_named(context, some)} from {folder}."


def _named(context: LibraryContext, names: Sequence[str]) -> str:
    return join_words(names) if context.verbose else some_of(names)


def _of_agents(context: LibraryContext, arrivals: Iterable[_Arrival], after: Placements) -> Iterator[str]:
    """Say which agents get adopted skills that only other agents had."""
    library, gained = context.library, dict[str, list[str]]()
    for source in (each.source for each in arrivals if not context.sources.called(each.source.name)):
        parents = (real_path(os.path.dirname(each.path)) for each in library.found_called(source.name))
        had = {agent for parent in parents for agent in library.routes.folders[parent].readers}
        for agent in (each for each in library.inputs.agents if each not in had):
            if after.of(source).reason_for(agent) is None:
                gained.setdefault(agent, []).append(source.name)
    alike: dict[tuple[str, ...], list[str]] = {}
    for agent, skills in sorted(gained.items()):
        alike.setdefault(tuple(skills), []).append(title(agent))
    for names, agents in alike.items():
        yield f"{join_words(agents)} will get {plural(len(names), 'more skill')}: {some_of(names)}."


def _hand_made(context: LibraryContext, source: Source, replaced: set[str]) -> Iterator[str]:
    for found in context.library.found_called(source.name):
        parent, folder = os.path.split(found.path)
        agents = context.library.routes.folders[real_path(parent)].reader_titles
        if f"{real_path(parent)}/{folder}" in replaced:
            continue
        if folder.casefold() == source.link.casefold():
            result = f"{agents} will keep that one, and will not get this {source.name}"
        elif found.name.casefold() == source.name.casefold():
            result = f"{agents} will have two skills called {source.name}"
        else:
            continue
        yield f"{tilde(found.path)} has that name, and skilld leaves it alone. So {result}."


def _twice(context: LibraryContext, sources: Sequence[Source], after: Placements) -> Iterator[str]:
    for plugin in context.library.plugins.installed:
        if names := [each.name for each in sources if would_get_twice(plugin, each, after.of(each))]:
            problem = twice_warning(plugin, names, "will get")
            yield f"{problem.message} {problem.remedy}"


def _rivals(context: LibraryContext, sources: Iterable[Source], after: Placements) -> Iterator[str]:
    rivals: dict[tuple[bool, str], list[Source]] = {}
    for source in sources:
        for rival in (entry.source for entry in context.sources.called(source.name)):
            if rival.root != source.root and _wins(context.library.placements.of(rival)):
                rivals.setdefault((_wins(after.of(rival)), tilde(rival.root.path)), []).append(rival)
    for (keeps, folder), (first, *others) in rivals.items():
        old, new = ("those", "these") if others else ("that one", "this one")
        result = f"keep {old}, and will not get {new}" if keeps else f"lose {old}, and get {new}"
        names = _named(context, [each.name for each in (first, *others)])
        clash = f"{folder} has {names}" if others else f"{tilde(first.path)} is called {names}"
        yield f"{clash} too. The agents will {result}."


def with_similar_named(store: Store, context: LibraryContext, operation: Operation) -> Operation:
    """Add a remark for each new skill that is similar to one of another name. A namesake is a clash."""
    new = {place: draft for place, draft in operation.drafts.items() if not os.path.lexists(place)}
    sources = ((_source_after(context, place, draft, None), draft) for place, draft in new.items())
    drafts = {} if context.project else {source.name: draft for source, draft in sources if source}
    if not (drafts and context.library.with_plugins().sources.entries):
        return operation
    from skilld.suggest.indexing import similar_to_drafts  # it imports sqlite3, which is slow

    lines = list(operation.lines)
    firsts = {line.name: line for line in lines if isinstance(line, SkillLine)}
    for name, similar in similar_to_drafts(context.library, store, drafts).items():
        if others := [each for each in dict.fromkeys(similar) if each.casefold() != name.casefold()]:
            remark = f"similar to your {some_of(others, 2)}"
            sentence, first = f"  {name} is {remark}.", firsts.get(name)
            lines.insert(lines.index(first) + 1 if first else len(lines), sentence)
            if first:
                remarks = "; ".join(filter(None, (remark, first.remark)))
                first.as_row(first.batch, name, remarks, {*first.covered, sentence})
    return operation._replace(lines=tuple(lines))
