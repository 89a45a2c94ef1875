"""What a command copies is on the disk before the original goes."""

import errno
import os

import pytest

from skilld.base.trees import flush


@pytest.fixture
def flushed(monkeypatch):
    """The inode of each file that has been flushed."""
    inodes, fsync = [], os.fsync

    def recording(descriptor):
        fsync(descriptor)
        inodes.append(os.fstat(descriptor).st_ino)

    monkeypatch.setattr(os, "fsync", recording)
    return inodes


def test_each_file_is_flushed_once_and_no_link_is_followed(home, flushed):
    files = [home.write(f"copy/{number % 3}/{number}.md", "Text.") for number in range(40)]
    files.append(home.write("single.md", "Text."))
    outside = home.write("outside/other.md", "Text.")
    home.link("copy/file", outside)
    home.link("copy/folder", outside.parent)
    home.link("link", outside.parent)
    flushed.clear()
    flush(str(home / name) for name in ("copy", "single.md", "link"))
    assert sorted(flushed) == sorted(file.stat().st_ino for file in files)


def test_failure_names_the_file(home, monkeypatch):
    def failing(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    file = home.write("copy/notes.md", "Text.")
    monkeypatch.setattr(os, "fsync", failing)
    with pytest.raises(OSError, match="No space") as caught:
        flush([str(file.parent)])
    assert caught.value.filename == str(file)
