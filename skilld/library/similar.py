"""Says before the yes that a new skill is similar to one that the user has."""

import os
from functools import partial

from skilld.base.problems import SkilldError, attempt
from skilld.base.text import SkillLine, some_of
from skilld.library.fetching.offers import identify
from skilld.links.store import Store
from skilld.operations.operation import LibraryContext, Operation


def with_similar_named(store: Store, context: LibraryContext, operation: Operation) -> Operation:
    """Add a remark for each new skill that is similar to one of another name. A namesake is a clash."""
    drafts = {} if context.project else _new_skills(operation)
    if not (drafts and context.library.with_plugins().sources.entries):
        return operation
    from skilld.suggest.similar import similar_to_drafts  # it imports sqlite3, which is slow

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


def _new_skills(operation: Operation) -> dict[str, str]:
    """Return the draft of each skill that the operation creates, by its name."""
    drafts = {}
    for step in operation.steps:
        if step.new and not os.path.lexists(step.place):
            found = attempt(partial(identify, step.new, os.path.basename(step.place)))
            if not isinstance(found, SkilldError):  # as it is for a shared file
                drafts[found[0]] = step.new
    return drafts
