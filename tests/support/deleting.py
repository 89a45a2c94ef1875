"""A deletion that lasts for several of the daemon's passes."""

import shutil

from tests.support.home import wait_for


def delete_slowly(home, top, first):
    """Delete these entries, and go on deleting other files while the daemon makes three passes."""
    (top / "bulk").mkdir()
    files = [top / f"bulk/{number}" for number in range(2000)]
    for file in files:
        file.touch()
    for path in (top / name for name in first):
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    for number in range(3):
        link = home.claude / home.skill(f"lib/new-{number}").name
        wait_for(lambda link=link: files.pop().unlink() or link.exists())
    assert [name for name in first if (top / name).exists()] == []
