"""Rewriting a file that somebody else may save at any moment. The faults are injected."""

import os
import sys
from unittest import mock

import pytest

from skilld.links import rewrite as module
from skilld.links.contribution import Rewrite
from skilld.links.rewrite import leftovers, recover, rewrite


@pytest.fixture(params=[True, False], ids=["exchange", "no exchange"])
def folder(request, tmp_path):
    with mock.patch.object(module, "exchange", module.exchange if request.param else lambda *_: False):
        yield tmp_path


@pytest.mark.parametrize(
    ("old", "new"), [(None, b"new"), (b"old", b"new"), (b"old", None), ("a link", b"new")]
)
def test_a_save_since_the_plan_is_kept(folder, old, new):
    (folder / "file").write_bytes(b"saved")
    assert not rewrite(Rewrite(str(folder / "file"), old, new, str(folder)))
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == {"file": b"saved"}


@pytest.mark.slow
@pytest.mark.parametrize("content", [b"old", b"saved"])
@pytest.mark.parametrize("step", range(8))
def test_a_kill_at_any_step_loses_nothing(folder, content, step):
    file = folder / "file"
    file.write_bytes(content)
    if (pid := os.fork()) == 0:
        calls = iter(range(100))

        def dying(function):
            return lambda *arguments: os._exit(0) if next(calls) == step else function(*arguments)

        module.move, module.exchange, os.unlink = map(dying, (module.move, module.exchange, os.unlink))
        try:
            rewrite(Rewrite(str(file), b"old", b"new", str(folder)))
        finally:
            os._exit(0)
    os.waitpid(pid, 0)
    for leftover in leftovers(str(folder)):
        recover(leftover)
    assert os.listdir(folder) == ["file"]
    assert file.read_bytes() in ((b"old", b"new") if content == b"old" else (b"saved",))


def test_the_anchor_is_never_made(tmp_path):
    assert not rewrite(Rewrite(f"{tmp_path}/gone/a/file", None, b"new", f"{tmp_path}/gone"))
    assert os.listdir(tmp_path) == []


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who writes to a file")
def test_a_file_that_is_open_for_writing_waits(tmp_path):
    path = tmp_path / "USER.md"
    path.write_bytes(b"old\n")
    change = Rewrite(str(path), b"old\n", b"new\n", str(tmp_path))
    with path.open("ab"), pytest.raises(OSError, match="open for writing"):
        rewrite(change)
    assert os.listdir(tmp_path) == ["USER.md"]
    assert rewrite(change)
    assert path.read_bytes() == b"new\n"
