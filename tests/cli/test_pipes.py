"""A command whose reader has gone."""

import os
import subprocess

import pytest


@pytest.mark.parametrize(("command", "code"), [("install pack --all --yes", 0), ("install pack --all", 1)])
def test_closed_pipe_changes_neither_the_work_nor_the_exit_code(home, command, code):
    for number in range(3):
        home.skill(f"pack/s{number}")
    reader, writer = os.pipe()
    os.close(reader)
    process = home.start(
        *command.split(),
        stdout=writer,
        stderr=writer,
        stdin=subprocess.DEVNULL,
        env={"PYTHONUNBUFFERED": "1"},
    )
    os.close(writer)
    assert (process.wait(), len(home.links(home.claude))) == (code, 0 if code else 3)
