"""Runs the user's git."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from skilld.problems import SkilldError, reason
from skilld.system import processes
from skilld.system.paths import absolute, path_and_parents, tilde
from skilld.system.processes import Finished

# Inside a hook these pin git to that hook's repository, whatever folder it is run in.
_PINNING = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_PREFIX",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
)


class Blob(NamedTuple):
    name: str  # relative to the top
    size: int
    id: str


def unpinned_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _PINNING}


def try_git(
    folder: str, *arguments: str, timeout: float = 120, in_hook: bool = False, stdin: bytes = b""
) -> Finished:
    """With no git on this machine, it exits 127."""
    environment = dict(os.environ) if in_hook else unpinned_environment()
    environment |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}
    # A repository's own config can name a program as its file monitor.
    argv: Sequence[str] = ("git", "-c", "core.fsmonitor=false", "-C", folder, *arguments)
    try:
        return processes.run(argv, timeout=timeout, env=environment, stdin=stdin)
    except OSError as failure:
        return Finished(127, "", f"git cannot be run: {reason(failure)}")


def git(folder: str, *arguments: str, in_hook: bool = False, stdin: bytes = b"") -> str:
    result = try_git(folder, *arguments, in_hook=in_hook, stdin=stdin)
    if result.code != 0:
        message = f"`git {arguments[0]}` failed in {tilde(folder)}: {result.failure_text}."
        raise SkilldError(
            "git-failed", folder, message, "Check that git is installed, and works in that folder."
        )
    return result.stdout


def top_of(folder: str, in_hook: bool = False) -> str | None:
    """The top of the checkout that holds the folder, if one does."""
    result = try_git(folder, "rev-parse", "--show-toplevel", in_hook=in_hook)
    return result.stdout.removesuffix("\n") if result.code == 0 else None


def git_path(top: str, name: str) -> str:
    """Where git keeps this file, which follows worktrees and `core.hooksPath`."""
    return absolute(git(top, "rev-parse", "--git-path", name).removesuffix("\n"), top)


def worktrees(top: str) -> list[str]:
    """The main checkout first."""
    lines = git(top, "worktree", "list", "--porcelain").split("\n")
    return [line.removeprefix("worktree ") for line in lines if line.startswith("worktree ")]


def is_tracked(path: str) -> bool:
    """Also if it is not on disk just now. For a folder: whether anything in it is."""
    folder = next(filter(os.path.isdir, path_and_parents(os.path.dirname(path))), "/")
    name = os.path.relpath(path, folder)
    return try_git(folder, "--literal-pathspecs", "ls-files", "--error-unmatch", "--", name).code == 0


def goes_to_a_remote(path: str) -> bool:
    """Tell whether the path lies in a checkout that has a remote, and that does not ignore it."""
    folder = next(filter(os.path.isdir, path_and_parents(path)), "/")
    if not try_git(folder, "remote").stdout.strip():
        return False
    return try_git(folder, "check-ignore", "--quiet", "--", path).code != 0


def read_blobs(top: str, files: list[Blob], in_hook: bool = False) -> Iterator[bytes]:
    """Their contents, in batches that fit in memory."""
    waiting = files[::-1]
    while waiting:
        batch = [waiting.pop()]
        room = (16 << 20) - batch[0].size
        while waiting and (room := room - waiting[-1].size - 100) > 0:
            batch.append(waiting.pop())
        blobs = "".join(f"{file.id}\n" for file in batch).encode()
        output = git(top, "cat-file", "--batch", in_hook=in_hook, stdin=blobs).encode(
            errors="surrogateescape"
        )
        position = 0
        for file in batch:
            start = output.index(b"\n", position) + 1
            yield output[start : start + file.size]
            position = start + file.size + 1
