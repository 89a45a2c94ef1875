"""A small record in the checkout's own git folder, where it survives a move and a lost state folder."""

import os
from typing import Any, NamedTuple

from skilld.git.folders import git_dirs
from skilld.system.statefile import StateFile, expect_name


class CheckoutRecord(NamedTuple):
    workspace: str = ""  # the path of OpenClaw's workspace
    sandboxes: tuple[str, ...] = ()  # agents wired with --wire-sandbox; their files do not count as a marker


def _decode(content: dict[str, Any]) -> CheckoutRecord:
    return CheckoutRecord(expect_name(content["workspace"]), tuple(map(str, content["sandboxes"])))


def _file(top: str) -> StateFile[CheckoutRecord] | None:
    folders = git_dirs(top)
    if not folders:
        return None
    return StateFile(
        f"{folders.own}/skilld.json",
        version=1,
        empty=CheckoutRecord(),
        decode=_decode,
        encode=CheckoutRecord._asdict,
    )


def load_record(top: str) -> CheckoutRecord:
    """Return the checkout's record. Outside git it is always empty."""
    file = _file(top)
    return file.load() if file else CheckoutRecord()


def update_record(top: str, agent: str, *, sandbox: bool, workspace: str | None = None) -> None:
    """Store whether the agent is wired as a sandbox, and OpenClaw's workspace if one is given.

    The file is deleted when the record becomes empty.
    """
    file = _file(top)
    if file is None:
        return
    record = file.load()
    sandboxes = {*record.sandboxes, agent} if sandbox else set(record.sandboxes) - {agent}
    if workspace is None:
        workspace = record.workspace
    file.save(CheckoutRecord(workspace, tuple(sorted(sandboxes))))
    if file.load() == CheckoutRecord() and os.path.exists(file.path):
        os.unlink(file.path)
