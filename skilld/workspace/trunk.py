"""What git knows of a checkout and its origin."""

import re
from typing import NamedTuple

from skilld.git.commands import try_git
from skilld.library.sources.repository import SAFE_SETTINGS, without_credentials
from skilld.problems import SkilldError
from skilld.system.paths import tilde

_USUAL = ("main", "trunk", "master")


class Distance(NamedTuple):
    branch: str | None  # None when it is on none
    trunk: str | None = None
    ahead: int | None = None
    behind: int | None = None


def ask(top: str, *arguments: str) -> str | None:
    result = try_git(top, *arguments)
    return result.stdout.strip() if result.code == 0 else None


def has_ref(top: str, ref: str) -> bool:
    return ask(top, "rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}") is not None


def trunk_of(top: str) -> str | None:
    """The full ref of the origin's default branch, else of a local branch with a usual name."""
    named = ask(top, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")
    usual = (f"refs/{place}/{name}" for place in ("remotes/origin", "heads") for name in _USUAL)
    return next((ref for ref in (named, *usual) if ref and has_ref(top, ref)), None)


def distance(top: str) -> Distance:
    """As of the last fetch."""
    branch, trunk = ask(top, "symbolic-ref", "--quiet", "--short", "HEAD"), trunk_of(top)
    counts = trunk and ask(top, "rev-list", "--left-right", "--count", f"HEAD...{trunk}")
    if not (trunk and counts):
        return Distance(branch)
    return Distance(branch, re.sub("^refs/(remotes|heads)/", "", trunk), *map(int, counts.split()))


def online(top: str, verb: str, *arguments: str, patience: float = 300) -> None:
    result = try_git(top, *SAFE_SETTINGS, verb, *arguments, timeout=patience)
    if result.code != 0:
        message = f"`git {verb}` failed in {tilde(top)}: {without_credentials(result.failure_text)}."
        raise SkilldError(
            "fetch-failed", top, message, "Check the network, and that you may read that repository."
        )
