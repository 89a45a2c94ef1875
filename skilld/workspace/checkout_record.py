"""A small record in the checkout's own git folder, where it survives a move and a lost state folder."""

import os
from typing import NamedTuple

from skilld.git.folders import git_dirs
from skilld.system.codec import Name
from skilld.system.statefile import StateFile


class CheckoutRecord(NamedTuple):
    workspace: Name = ""  # the path of OpenClaw's workspace
    sandboxes: tuple[str, ...] = ()  # agents wired with --wire-sandbox; their files do not count as a marker


def _file(top: str) -> StateFile[CheckoutRecord] | None:
    folders = git_dirs(top)
    if not folders:
        return None
    return StateFile(f"{folders.own}/skilld.json", CheckoutRecord, empty=CheckoutRecord())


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
