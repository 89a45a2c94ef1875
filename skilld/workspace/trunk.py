"""Asks git about a checkout's trunk, which is its default branch, and talks to its origin."""

import re
from typing import NamedTuple

from skilld.git.commands import SAFE_SETTINGS, git_output, try_fetch, try_git
from skilld.problems import SkilldError
from skilld.system.addresses import without_credentials
from skilld.system.paths import tilde
from skilld.system.processes import Finished

_USUAL_TRUNKS = ("main", "trunk", "master")
_TIMEOUT = 300


class Distance(NamedTuple):
    """How many commits a checkout is ahead of its trunk and behind it. None means unknown."""

    branch: str | None  # None if HEAD is detached
    trunk: str | None = None
    ahead: int | None = None
    behind: int | None = None


def has_ref(top: str, ref: str) -> bool:
    return git_output(top, "rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}") is not None


def trunk_of(top: str) -> str | None:
    """Return the full ref of the origin's default branch, else of a branch with a usual name."""
    named = git_output(top, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")
    usual = (f"refs/{place}/{name}" for place in ("remotes/origin", "heads") for name in _USUAL_TRUNKS)
    return next((ref for ref in (named, *usual) if ref and has_ref(top, ref)), None)


def distance(top: str) -> Distance:
    """Return the checkout's distance from its trunk, as of the last fetch."""
    branch, trunk = git_output(top, "symbolic-ref", "--quiet", "--short", "HEAD"), trunk_of(top)
    counts = trunk and git_output(top, "rev-list", "--left-right", "--count", f"HEAD...{trunk}")
    if not (trunk and counts):
        return Distance(branch)
    ahead, behind = map(int, counts.split())
    return Distance(branch, re.sub("^refs/(remotes|heads)/", "", trunk), ahead, behind)


def fetch_origin(top: str, timeout: float = _TIMEOUT) -> None:
    """Fetch the checkout's origin. Raise if that fails."""
    _require_success(top, "fetch", try_fetch(top, "origin", timeout=timeout))


def git_with_origin(top: str, verb: str, *arguments: str) -> None:
    """Run another git command that uses the origin or its content, with safe settings. Raise if it fails."""
    _require_success(top, verb, try_git(top, *SAFE_SETTINGS, verb, *arguments, timeout=_TIMEOUT))


def _require_success(top: str, verb: str, result: Finished) -> None:
    if result.code != 0:
        message = f"`git {verb}` failed in {tilde(top)}: {without_credentials(result.failure_text)}."
        raise SkilldError(
            "fetch-failed", top, message, "Check the network, and that you may read that repository."
        )
