"""What a checkout remembers in its own git folder, so that it survives a move and a lost state."""

import os
from typing import Any, NamedTuple

from skilld.git.folders import git_dirs
from skilld.system.statefile import StateFile, expect_name


class CheckoutRecord(NamedTuple):
    workspace: str = ""  # OpenClaw's
    sandboxes: tuple[str, ...] = ()  # agents whose files are there without being a marker


def _decode(content: dict[str, Any]) -> CheckoutRecord:
    return CheckoutRecord(expect_name(content["workspace"]), tuple(map(str, content["sandboxes"])))


def _file(top: str) -> StateFile[CheckoutRecord] | None:
    folders = git_dirs(top)
    return (
        StateFile(f"{folders[0]}/skilld.json", 1, CheckoutRecord(), _decode, CheckoutRecord._asdict)
        if folders
        else None
    )


def recall(top: str) -> CheckoutRecord:
    return file.load() if (file := _file(top)) else CheckoutRecord()


def remember(top: str, agent: str, *, sandbox: bool, workspace: str | None = None) -> None:
    if file := _file(top):
        memo = file.load()
        sandboxes = {*memo.sandboxes, agent} if sandbox else {*memo.sandboxes} - {agent}
        file.save(
            CheckoutRecord(memo.workspace if workspace is None else workspace, tuple(sorted(sandboxes)))
        )
        if file.load() == CheckoutRecord() and os.path.exists(file.path):
            os.unlink(file.path)
