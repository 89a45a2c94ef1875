"""Describes the changes of a pass, as lines for a person and as JSON."""

from collections import Counter
from collections.abc import Iterator, Sequence

from skilld.base.lines import Group, Item, Line, Style
from skilld.base.paths import tilde
from skilld.base.text import plural
from skilld.links.contribution import Rewrite
from skilld.links.plan import Action, Cause, Change

_FEW_CHANGES = 20  # a longer list is shortened
_SIGNS = {
    Action.CREATED: ("+", Style.GOOD),
    Action.UPDATED: ("~", Style.WARN),
    Action.REMOVED: ("-", Style.BAD),
}
_CAUSES = {
    Cause.NEW_SOURCE: "another folder has the skill now",
    Cause.SOURCE_CHANGED: "the skill has changed",
}


def folder_lines(changes: Sequence[Change]) -> Iterator[Line]:
    """Yield one line for all the changes of one kind to one folder."""
    counts = Counter((each.folder, each.action, each.cause is Cause.NEW_SOURCE) for each in changes)
    for (folder, action, is_moved), count in counts.items():
        agents = f", for {folder.reader_titles}" if folder.readers else ""
        moved = ", now from another folder" if is_moved else ""
        yield _SIGNS[action], f" {plural(count, 'skill')} in {tilde(folder.path)}{agents}{moved}"


def change_groups(
    changes: Sequence[Change], rewrites: Sequence[Rewrite], only_few: bool = False
) -> list[Group]:
    """Return one line for each changed link, and then one for each changed file.

    With `only_few`, the links that a shortened list leaves out are only counted, as there can be thousands.
    """
    links = list(map(_describe_change, changes[:_FEW_CHANGES] if only_few else changes))
    if left_out := len(changes) - len(links):
        links.append(Item(lines=(), cases=left_out))
    return [Group(links, few=_FEW_CHANGES), Group(list(map(_describe_rewrite, rewrites)), few=_FEW_CHANGES)]


def _describe_change(change: Change) -> Item:
    text = tilde(f"{change.folder.path}/{change.name}")
    if change.new:
        text += f", a copy of {tilde(change.new)}" if change.new_content else f" -> {tilde(change.new)}"
    if change.old and change.old != change.new:
        text += f", was {'a copy of ' if change.old_marker else ''}{tilde(change.old)}"
    if change.cause is not Cause.WANTED:
        text += f" ({_CAUSES.get(change.cause, change.cause)})"
    return Item(((_SIGNS[change.action], " ", text),))


def _describe_rewrite(change: Rewrite) -> Item:
    destination = f" -> {tilde(change.new)}" if isinstance(change.new, str) else ""
    return Item(((_SIGNS[Action(change.action)], " ", tilde(change.path), destination),))


def changes_json(changes: Sequence[Change]) -> list[dict[str, object]]:
    return [{"action": change.action, **change.to_json(), "drift": change.drift} for change in changes]


def rewrites_json(rewrites: Sequence[Rewrite]) -> list[dict[str, str]]:
    return [{"action": change.action, "path": change.path} for change in rewrites]
