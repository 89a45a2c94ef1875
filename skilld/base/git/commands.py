"""Runs the user's git."""

import functools
import os
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from skilld.base import processes
from skilld.base.paths import absolute, checkout_around, path_and_parents, tilde
from skilld.base.problems import SkilldError, reason
from skilld.base.processes import Finished

_BATCH_BYTES = 16 << 20
_BLOB_HEADER_BYTES = 100  # enough for the line that `git cat-file` prints before each blob
# Inside a hook, these variables tie git to that hook's repository, whatever folder it is run in.
_REPOSITORY_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_PREFIX",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
)
# git's options for a fetch. They forbid `ext::`, which runs a command, and every other remote helper.
SAFE_SETTINGS = [
    *("-c", "protocol.allow=never"),
    *("-c", "protocol.https.allow=always"),
    *("-c", "protocol.http.allow=always"),
    *("-c", "protocol.ssh.allow=always"),
    *("-c", "protocol.git.allow=always"),
    *("-c", "protocol.file.allow=always"),
    *("-c", "core.hooksPath=/dev/null"),
]


class Blob(NamedTuple):
    """One file as git stores it."""

    name: str  # its path from the top of the checkout
    size: int
    id: str


def environment_without_repository() -> dict[str, str]:
    """Return the environment without the variables that tie git to one repository."""
    return {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}


def try_git(
    folder: str, *arguments: str, timeout: float = 120, in_hook: bool = False, stdin: bytes = b""
) -> Finished:
    """Run git in the folder and return the result, even if it fails. If git cannot start, the code is 127.

    With `in_hook`, git keeps the variables that name the repository and the index of the running hook.
    """
    environment = dict(os.environ) if in_hook else environment_without_repository()
    # Some failures can only be told apart by their words, so those must not be translated.
    environment |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LANGUAGE": "en"}
    # A repository's own config can name any program as its file monitor, and that must not be run.
    argv: Sequence[str] = ("git", "-c", "core.fsmonitor=false", "-C", folder, *arguments)
    try:
        return processes.run(argv, timeout=timeout, env=environment, stdin=stdin)
    except OSError as failure:
        return Finished(127, "", f"git cannot be run: {reason(failure)}")


def git(folder: str, *arguments: str, in_hook: bool = False, stdin: bytes = b"") -> str:
    """Run git in the folder and return its output. Raise if it fails."""
    result = try_git(folder, *arguments, in_hook=in_hook, stdin=stdin)
    if result.code != 0:
        message = f"`git {arguments[0]}` failed in {tilde(folder)}: {result.failure_text}."
        raise SkilldError(
            "git-failed", folder, message, "Check that git is installed, and works in that folder."
        )
    return result.stdout


def git_output(folder: str, *arguments: str) -> str | None:
    """Run git in the folder, and return its output without the line end, or None if it fails."""
    result = try_git(folder, *arguments)
    return result.stdout.strip() if result.code == 0 else None


def try_fetch(
    folder: str, *arguments: str, timeout: float, settings: Sequence[str] = (), stdin: bytes = b""
) -> Finished:
    """Run `git fetch` so that no hook, remote helper or submodule runs. `settings` are git's own options."""
    command = (*settings, *SAFE_SETTINGS, "fetch", "--quiet", "--no-recurse-submodules")
    return try_git(folder, *command, *arguments, timeout=timeout, stdin=stdin)


def top_of(folder: str, in_hook: bool = False) -> str | None:
    """Return the top folder of the checkout that holds the folder, or None outside a checkout."""
    result = try_git(folder, "rev-parse", "--show-toplevel", in_hook=in_hook)
    return result.stdout.removesuffix("\n") if result.code == 0 else None


def git_path(top: str, name: str) -> str:
    """Return where git keeps one of its own files. This respects worktrees and `core.hooksPath`."""
    return absolute(git(top, "rev-parse", "--git-path", name).removesuffix("\n"), top)


def worktrees(top: str) -> list[str]:
    """Return the top folder of every worktree of the repository, with the main checkout first."""
    lines = git(top, "worktree", "list", "--porcelain").split("\n")
    return [line.removeprefix("worktree ") for line in lines if line.startswith("worktree ")]


def is_tracked(path: str) -> bool:
    """Tell whether git tracks the file, or any file in the folder. The path need not exist on disk."""
    folder = _nearest_folder(os.path.dirname(path))
    name = os.path.relpath(path, folder)
    return try_git(folder, "--literal-pathspecs", "ls-files", "--error-unmatch", "--", name).code == 0


def tracked_entries(folder: str) -> set[str]:
    """Return the names in a folder that git tracks, or tracks files in. They need not exist on disk."""
    start = _nearest_folder(folder)
    relative = os.path.relpath(folder, start)
    listed = try_git(start, "--literal-pathspecs", "ls-files", "-z", "--", relative).stdout.split("\0")[:-1]
    return {os.path.relpath(path, relative).partition("/")[0] for path in listed}


def commits_behind(folder: str) -> int | None:
    """Return how many commits git has fetched for the folder's branch and not merged, if it tracks one."""
    result = try_git(folder, "rev-list", "--count", "HEAD..@{upstream}", "--", timeout=5)
    return int(result.stdout) if result.code == 0 else None


def goes_to_a_remote(path: str) -> bool:
    """Tell whether the path lies in a checkout that has a remote, and that does not ignore it."""
    folder = _nearest_folder(path)
    if not try_git(folder, "remote").stdout.strip():
        return False
    return try_git(folder, "check-ignore", "--quiet", "--", path).code != 0


def read_blobs(top: str, files: list[Blob]) -> Iterator[bytes]:
    """Yield the content of each file, in order. They are read in batches that fit in memory."""
    for batch in _batches(files):
        ids = "".join(f"{file.id}\n" for file in batch).encode()
        output = git(top, "cat-file", "--batch", stdin=ids).encode(errors="surrogateescape")
        # For each blob, git prints a header line, the content and a line end.
        position = 0
        for file in batch:
            start = output.index(b"\n", position) + 1
            yield output[start : start + file.size]
            position = start + file.size + 1


def _batches(files: list[Blob]) -> Iterator[list[Blob]]:
    """Split the files into groups of limited total size. A larger file is a group by itself."""
    batch: list[Blob] = []
    total = 0
    for file in files:
        size = file.size + _BLOB_HEADER_BYTES
        if batch and total + size > _BATCH_BYTES:
            yield batch
            batch, total = [], 0
        batch.append(file)
        total += size
    if batch:
        yield batch


def _nearest_folder(path: str) -> str:
    """Return the path itself if it is a folder, or else the nearest folder above it that exists."""
    return next(filter(os.path.isdir, path_and_parents(path)), "/")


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
