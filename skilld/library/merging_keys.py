"""Merges two machines' versions of the policy or of a lock file by key: for git, and after its conflict."""

import json
import os
import re
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from skilld.base import diffs
from skilld.base.files import read_file, write_file
from skilld.base.git.commands import git_output
from skilld.base.paths import LOCK_FILE, PROJECT_SKILLS, absolute, checkout_around, real_path, tilde
from skilld.base.problems import Remedy, SkilldError, attempt
from skilld.base.requests import Resolve
from skilld.base.statefile import READ_ERRORS, parse_versioned
from skilld.base.text import decode, some_of
from skilld.config.policy import Policy, parse_policy, read_policy
from skilld.journal.keys import (
    Document,
    KeyedChange,
    KeyedFile,
    changes_between,
    document_of,
    value_at,
    with_changes,
)
from skilld.journal.steps import Provenance, replacing
from skilld.library.merging import Side
from skilld.operations.operation import LibraryContext, Operation, combine, skipped_part
from skilld.skills.lock_file import read_lock_file

# Returns whose value a key gets, or None. The change leads from this machine's value to the other's.
Decide = Callable[[str, KeyedChange], Side | None]

_CONFLICT = re.compile(
    r"(?ms)^<{7}[^\n]*\n(?P<mine>.*?)(?:^\|{7}[^\n]*\n(?P<base>.*?))?^={7}\r?\n(?P<theirs>.*?)^>{7}[^\n]*\n?"
)


class _Merged(NamedTuple):
    document: Document  # it has this machine's value for each disputed key
    disputed: list[KeyedChange]


def _merge(texts: Sequence[str], path: str) -> _Merged:
    """Merge the base, this machine's side and the other's. Raise one of `READ_ERRORS` for a bad one."""
    # A side that is empty is damaged, and has not taken back every choice.
    mine, theirs = (parse_versioned(text, path) for text in texts[1:])
    base = parse_versioned(texts[0], path) if texts[0].strip() else {}
    changes = list(changes_between(KeyedFile.POLICY, base, theirs))
    disputed = [each._replace(old=value_at(mine, each.key)) for each in changes if each.on(mine) is None]
    # A list that only they have changed is taken whole, with its order, and also if it is empty.
    whole = (each._replace(file=KeyedFile.IN_LOCK_FILE) for each in changes)
    merged = with_changes(with_changes(mine, whole), changes)
    for field in theirs.keys() - base.keys() - merged.keys():  # an empty one, which has no key to change
        merged[field] = theirs[field]
    return _Merged(merged, disputed)


def _rendered(document: Document, path: str) -> bytes:
    """Return the file as skilld would write it, but with all that a newer one has put into its entries."""
    if "skills" not in document:  # only a lock file has those
        written = document_of(parse_policy(json.dumps(document), path) or Policy())
        richer = (key for key, each in document.items() if _unordered(each) != _unordered(written.get(key)))
        document = {**written, **{key: document[key] for key in richer if document[key]}}
    return (json.dumps(document, indent=2, sort_keys=True) + "\n").encode()


def _unordered(value: object) -> object:
    if isinstance(value, dict):
        return frozenset((key, _unordered(each)) for key, each in value.items())
    return frozenset(map(_unordered, value)) if isinstance(value, list) else value


def merge_for_git(base: str, mine: str, theirs: str) -> bool:
    """Write the merge of git's three files to `mine`. Return False, and write nothing, if there is none."""
    with suppress(SkilldError, *READ_ERRORS):
        merged = _merge([decode(read_file(path)) for path in (base, mine, theirs)], mine)
        if not merged.disputed:
            write_file(mine, _rendered(merged.document, mine), durable=False)
            return True
    return False


def merge_conflicts(context: LibraryContext, decide: Decide) -> Operation:
    """Propose to merge the policy and each lock file that a conflict of git's has left unreadable."""
    policy, project = real_path(context.places.policy), checkout_around(real_path(absolute(".")))
    of_project = [real_path(f"{project}/{PROJECT_SKILLS}/{LOCK_FILE}")] if project else []
    parts = []
    for path in dict.fromkeys((policy, context.lock_file, *of_project)):
        read: Callable[[str], object] = read_policy if path == policy else read_lock_file
        if isinstance(attempt(lambda: read(path)), SkilldError) and (sides := _sides(path)):  # noqa: B023
            parts.append(_merging(context, path, sides, decide))
    return combine("resolve --all", parts)._replace(mends_inputs=bool(parts))


def _sides(path: str) -> list[str] | None:
    """Return the base, this machine's side and the other's: from git, or else from the file's markers."""
    folder, name = os.path.split(path)
    base, ours, theirs = (git_output(folder, "cat-file", "blob", f":{stage}:./{name}") for stage in (1, 2, 3))
    if ours is not None and theirs is not None:
        # In a rebase, and when a stash comes back, git calls the other machine's side "ours".
        is_merge = git_output(folder, "rev-parse", "--quiet", "--verify", "MERGE_HEAD")
        return [base or "", *((ours, theirs) if is_merge else (theirs, ours))]
    text = decode(read_file(path)) if os.access(path, os.R_OK) and os.path.isfile(path) else ""
    if not (conflicts := list(_CONFLICT.finditer(text))):
        return None
    has_base = all(each["base"] is not None for each in conflicts)
    base, mine, theirs = (_CONFLICT.sub(rf"\g<{side}>", text) for side in ("base", "mine", "theirs"))
    return [base if has_base else "", mine, theirs]


def _merging(context: LibraryContext, path: str, sides: Sequence[str], decide: Decide) -> Operation:
    label = tilde(path)
    try:
        document, disputed = _merge(sides, path)
        winners = {each.key: decide(label, each) for each in disputed}
        taken = (each for each in disputed if winners[each.key] is Side.THEIRS)
        content = _rendered(with_changes(document, taken), path)
    except (SkilldError, *READ_ERRORS):
        why = "One side of its conflict cannot be read. Restore the file from git, or fix it by hand."
        return skipped_part(label, why)
    if undecided := [".".join(key) for key, winner in winners.items() if winner is None]:
        remedy = Remedy(
            f"Both machines have changed {some_of(undecided, 8)}.",
            "Keep this machine's",
            Resolve(all=True, winner="mine"),
            "Take the other's",
            Resolve(all=True, winner="theirs"),
        )
        return skipped_part(label, remedy)
    draft = context.new_file(content, stat.S_IMODE(os.stat(path).st_mode))
    return Operation(
        steps=(replacing(path, draft)._replace(provenance=Provenance.OTHER),),
        lines=(f"Merge both sides of {label}. Afterwards, `git add` it, and let git go on.",),
        diff=tuple(diffs.unified(sides[1].strip().encode() + b"\n", content, "this machine's", label)),
    )
