"""Warns when a proposal gives a skill a name that another skill, or a hand-made folder, has already."""

import os
from collections.abc import Iterator

from skilld.catalog import SKILL_FILE, Source, is_plain
from skilld.catalog.resolve import resolve
from skilld.library.operation import LibraryContext, Operation
from skilld.library.sources.fetcher import attempt
from skilld.library.sources.offers import identify
from skilld.library.steps import Step
from skilld.problems import SkilldError
from skilld.system.paths import real_path, tilde


def name_clashes(context: LibraryContext, proposal: Operation) -> list[str]:
    """Return a sentence for each way in which the agents would not simply get a new or renamed skill."""
    present = {entry.source.real: entry.source for entry in context.catalog.entries}
    warnings: list[str] = []
    for step in proposal.steps:
        if source := _newly_named(context, present, step):
            warnings += (*_hand_made(context, source), *_rivals(context, source))
    return warnings


def _newly_named(context: LibraryContext, present: dict[str, Source], step: Step) -> Source | None:
    """Return the source as it will be after this step, if the step brings a skill or renames one."""
    if step.new is None:
        return None
    real, draft = step.place, step.new
    if os.path.basename(real) == SKILL_FILE:
        real, draft = os.path.dirname(real), os.path.dirname(draft)
    folder = os.path.basename(real)
    identified = attempt(lambda: identify(draft, folder))
    if isinstance(identified, SkilldError):
        return None
    name, old = identified[0], present.get(real)
    link = name if is_plain(name) else folder
    if old:
        return None if old.name.casefold() == name.casefold() else old._replace(name=name, link=link)
    if real != context.in_destination(folder):
        return None
    return Source(name, link, context.destination, f"{context.destination.path}/{folder}", real, ())


def _hand_made(context: LibraryContext, source: Source) -> Iterator[str]:
    for found in context.survey.found_called(source.name):
        parent, folder = os.path.split(found.path)
        agents = context.survey.routes.folders[real_path(parent)].reader_titles
        if folder.casefold() == source.link.casefold():
            result = f"{agents} will keep that one, and will not get this {source.name}"
        elif found.name.casefold() == source.name.casefold():
            result = f"{agents} will have two skills called {source.name}"
        else:
            continue
        yield f"{tilde(found.path)} has that name, and skilld leaves it alone. So {result}."


def _rivals(context: LibraryContext, source: Source) -> Iterator[str]:
    others = [each.source for each in context.catalog.called(source.name) if each.source.path != source.path]

    def winners(*sources: Source) -> list[Source]:
        return resolve(context.config.roots, sources, (), context.policy).effective

    afterwards = winners(*others, source)
    for rival in winners(*others):
        result = (
            "keep that one, and will not get this" if rival in afterwards else "lose that one, and get this"
        )
        yield f"{tilde(rival.path)} is called {rival.name} too. The agents will {result} one."
