"""Asks git which files it would leave out of a commit. They need not exist yet."""

import functools
import os
import tempfile
from collections.abc import Collection, Iterable, Iterator

from skilld.git.commands import try_git
from skilld.system.paths import checkout_around


def ignored_paths(top: str, paths: Collection[str], *options: str) -> list[str] | None:
    """Return those of the paths that git ignores, or None if it cannot say. `options` are git's own."""
    questions = os.fsencode("".join(f"{path}\0" for path in paths))
    result = try_git(top, *options, "check-ignore", "-z", "--stdin", stdin=questions)
    return result.stdout.split("\0")[:-1] if result.code in (0, 1) else None


def ignored_by_checkouts(paths: Iterable[str]) -> Iterator[dict[str, bool]]:
    """Yield, for each checkout that holds some of these real paths, whether it ignores each of its own.

    Where git refuses the checkout, as it does one of another user, only what a `.gitignore` lists is known.
    """
    checkout_of = functools.cache(checkout_around)
    by_checkout: dict[str, list[str]] = {}
    for path in paths:
        if top := checkout_of(os.path.dirname(path)):
            by_checkout.setdefault(top, []).append(path)
    for top, own in by_checkout.items():
        if (ignored := ignored_paths(top, own)) is not None:
            yield dict.fromkeys(own, False) | dict.fromkeys(ignored, True)
        else:
            listed = ignored_by_own_rules(top, [os.path.relpath(path, top) for path in own])
            yield {f"{top}/{name}": True for name in listed}


def ignored_by_own_rules(folder: str, names: Collection[str]) -> set[str]:
    """Return those entries of a folder that its `.gitignore` files list, whether it is a checkout or not."""
    with tempfile.TemporaryDirectory(prefix="skilld-") as empty:
        try_git(empty, "init", "--quiet", "--bare", "--template=")
        options = (f"--git-dir={empty}", "--work-tree=.", "-c", f"core.excludesFile={os.devnull}")
        # A name that starts with a colon would be taken for one of git's special patterns.
        ignored = ignored_paths(folder, [f"./{name}" for name in names], *options)
    return {path.removeprefix("./") for path in ignored or ()}
