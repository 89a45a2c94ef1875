"""The preview of a change, with an id that covers exactly what would be done. A yes is given for that id."""

import hashlib
import json
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from skilld.catalog.tree import digest_of, identity, read_tree
from skilld.library.keys import KeyedFile
from skilld.library.lockfile import lock_row
from skilld.library.operation import Operation
from skilld.library.steps import ANYTHING, Step

_ID_LENGTH = 16  # hexadecimal digits, too many for a source to find other content with the same id

PreviewStep = Mapping[str, object]


class Preview(NamedTuple):
    """The fields are the keys of `plan` in a command's JSON."""

    id: str  # a hash of the steps, which name no scratch path and no time
    steps: Sequence[PreviewStep]
    diff: str = ""
    gains: Sequence[Mapping[str, object]] = ()


def preview_of_steps(steps: Sequence[PreviewStep]) -> Preview:
    return Preview(hashlib.sha256(json.dumps(steps, sort_keys=True).encode()).hexdigest()[:_ID_LENGTH], steps)


def preview_of(operation: Operation, more_steps: Sequence[PreviewStep] = ()) -> Preview:
    """Return the operation's preview. That reads every file which it would put in place."""
    return preview_of_steps([*_steps(operation), *more_steps])._replace(
        diff="".join(f"{line}\n" for line in operation.diff),
        gains=[{"skill": name, **gain.to_json()} for name, gain in operation.gains],
    )


def _steps(operation: Operation) -> Iterator[PreviewStep]:
    if operation.undoes:
        yield {"action": "undo", "id": operation.undoes}
    yield from map(_file_step, sorted(operation.steps, key=lambda step: step.place))
    for folder, entry in sorted(dict(operation.locked).items()):
        row = {"key": ("skills", folder), "new": lock_row(entry)}
        yield {"action": "set", "file": operation.project_lock_file or KeyedFile.LOCK, **row}
    yield from ({"action": "set", **each._asdict()} for each in operation.changes if each.file.holds_choices)


def _file_step(step: Step) -> PreviewStep:
    old = step.expected
    if old == ANYTHING:
        old = _digest(step.place) if os.path.lexists(step.place) else None
    new = step.new and _digest(step.new, step.without)
    action = "remove" if new is None else "replace" if old else "create"
    return {"action": action, "path": step.place, "old": old, "new": new}


def _digest(path: str, without: Collection[str] = ()) -> str:
    """Return a hash of all that a copy would hold, but for `.git`, which git rewrites when it only reads."""
    tree = read_tree(path).all_but([".git"]).without(without)
    return digest_of({name: identity(tree.path(name), status) for name, status in tree.files.items()})
