"""What a checkout remembers in its own git folder, so that it survives a move and a lost state."""

import os
from typing import Any, NamedTuple

from skilld.gitdirs import git_dirs
from skilld.statefile import StateFile, expect_name


class Memo(NamedTuple):
    workspace: str = ""  # OpenClaw's
    sandboxes: tuple[str, ...] = ()  # agents whose files are there without being a marker


def _decode(content: dict[str, Any]) -> Memo:
    return Memo(expect_name(content["workspace"]), tuple(map(str, content["sandboxes"])))


def _file(top: str) -> StateFile[Memo] | None:
    folders = git_dirs(top)
    return StateFile(f"{folders[0]}/skilld.json", 1, Memo(), _decode, Memo._asdict) if folders else None


def recall(top: str) -> Memo:
    return file.load() if (file := _file(top)) else Memo()


def remember(top: str, agent: str, *, sandbox: bool, workspace: str | None = None) -> None:
    if file := _file(top):
        memo = file.load()
        sandboxes = {*memo.sandboxes, agent} if sandbox else {*memo.sandboxes} - {agent}
        file.save(Memo(memo.workspace if workspace is None else workspace, tuple(sorted(sandboxes))))
        if file.load() == Memo() and os.path.exists(file.path):
            os.unlink(file.path)
