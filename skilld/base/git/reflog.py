"""Asks a checkout's reflog what git has lately done to the files of a skill, and what it can bring back."""

import os
import re
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from skilld.base.git.commands import try_git
from skilld.base.paths import checkout_around, path_and_parents

_MOST_HEAD_MOVES = 200
_TIMEOUT = 10.0
_LONGEST_CHECKOUT = 10.0  # seconds from writing the first file to writing the reflog
# The reflog has whole seconds, from a clock that can lag a few milliseconds behind the times of files.
_REFLOG_PRECISION = 1.1


class HeadMove(NamedTuple):
    """One entry of the reflog of HEAD."""

    commit: str  # where HEAD went
    at: int  # in whole seconds
    action: str  # such as `checkout: moving from main to next`


class Reflogs:
    """Answers questions about real paths in any checkout, and reads each checkout's reflog once."""

    def __init__(self) -> None:
        self._moves: dict[str, list[HeadMove]] = {}
        self._changed: dict[tuple[str, str, str], set[str]] = {}  # by a checkout and two of its commits

    def removed_since(self, files: dict[str, float]) -> set[str]:
        """Return the files that HEAD lacks now, and has had at some point since each one's moment."""
        removed = set()
        for top, checkout_files in _by_checkout(files).items():
            commits = {file: self._commits_since(top, files[file]) for file in checkout_files}
            wanted = [(commit, file) for file, each in commits.items() for commit in ("HEAD", *each)]
            present = _present(top, wanted)
            for file, earlier in commits.items():
                if ("HEAD", file) not in present and any((commit, file) in present for commit in earlier):
                    removed.add(file)
        return removed

    def action_that_wrote(self, folder: str, moment: float) -> str | None:
        """Return the checkout's action, such as a pull, that changed this folder at this moment."""
        if not (top := checkout_around(folder)):
            return None
        for move, before in pairwise(self._head_moves(top)):
            # git reads the clock for a merge commit before it writes the files, and otherwise afterwards.
            end = move.at + (_LONGEST_CHECKOUT if "Merge made by" in move.action else _REFLOG_PRECISION)
            was_then = move.at - _LONGEST_CHECKOUT < moment < end
            if was_then and folder in self._changed_between(top, before.commit, move.commit):
                return None if move.action.startswith("commit") else move.action  # a commit writes no file
        return None

    def _changed_between(self, top: str, old: str, new: str) -> set[str]:
        """Return the files that differ between two commits, and the folders above them."""
        if (top, old, new) not in self._changed:
            listed = try_git(top, "diff-tree", "-r", "-z", "--name-only", old, new, timeout=_TIMEOUT).stdout
            paths = (f"{top}/{name}" for name in listed.split("\0")[:-1])
            self._changed[top, old, new] = {step for path in paths for step in path_and_parents(path)}
        return self._changed[top, old, new]

    def _commits_since(self, top: str, moment: float) -> list[str]:
        """Return the commit that HEAD was at this moment, and each that it has been since."""
        commits = []
        for move in self._head_moves(top):
            commits.append(move.commit)
            if move.at + _REFLOG_PRECISION <= moment:
                break
        return list(dict.fromkeys(commits))

    def _head_moves(self, top: str) -> list[HeadMove]:
        """Return the last moves of HEAD, newest first."""
        if top not in self._moves:
            options = (f"-{_MOST_HEAD_MOVES}", "--no-show-signature", "--date=unix", "--format=%H %gd %gs")
            text = try_git(top, "log", "--walk-reflogs", *options, "HEAD", "--", timeout=_TIMEOUT).stdout
            rows = re.findall(r"^(\w+) HEAD@\{(\d+)\} (.*)$", text, re.MULTILINE)
            self._moves[top] = [HeadMove(commit, int(at), action) for commit, at, action in rows]
        return self._moves[top]


def ways_back(paths: Iterable[str]) -> dict[str, str]:
    """Return those of the missing real paths that git may bring back, each with the reason to think so.

    A remote's branches and the tags do not count, as they hold on to what was removed on purpose.
    """
    reasons: dict[str, str] = {}
    for top, missing in _by_checkout(paths).items():
        if (revisions := _revisions_to_return_to(top)) is None:
            reasons |= dict.fromkeys(missing, "git cannot tell whether another branch has it")
            continue
        present = _present(top, [(revision, path) for path in missing for revision in revisions])
        for path in missing:
            if title := next((title for each, title in revisions.items() if (each, path) in present), None):
                reasons[path] = f"git has it in {title}"
    return reasons


def _revisions_to_return_to(top: str) -> dict[str, str] | None:
    """Return what a switch or a `stash pop` would check out, each with its title, or None if git fails."""
    branches = try_git(top, "for-each-ref", "--format=%(refname)", "refs/heads", timeout=_TIMEOUT)
    if branches.code != 0:
        return None
    stashes = try_git(top, "stash", "list", "--no-show-signature", "--format=%H", timeout=_TIMEOUT)
    return {
        **{ref: f"the branch {ref.removeprefix('refs/heads/')}" for ref in branches.stdout.split()},
        # A stash has the untracked files in its third parent.
        **{commit + part: "a stash" for commit in stashes.stdout.split() for part in ("", "^3")},
        "@{-1}": "the commit that was checked out before",
    }


def _by_checkout(paths: Iterable[str]) -> dict[str, list[str]]:
    by_top: dict[str, list[str]] = {}
    for path in paths:
        if top := checkout_around(path):
            by_top.setdefault(top, []).append(path)
    return by_top


def _present(top: str, wanted: list[tuple[str, str]]) -> set[tuple[str, str]]:
    """Return those pairs of a commit and a file in which the commit has the file, or such a folder."""
    wanted = [(commit, file) for commit, file in wanted if "\n" not in file]
    questions = "".join(f"{commit}:{file[len(top) + 1 :]}\n" for commit, file in wanted)
    answers = try_git(
        top, "cat-file", "--batch-check=%(objecttype)", stdin=os.fsencode(questions), timeout=_TIMEOUT
    ).stdout.split("\n")
    return {pair for pair, answer in zip(wanted, answers, strict=False) if answer in ("blob", "tree")}
