"""A daemon's kernel watches, and limits on them."""

from contextlib import suppress
from pathlib import Path

from tests.support.home import user_namespace


def watches(process):
    total = 0
    for info in Path(f"/proc/{process.pid}/fdinfo").iterdir():
        with suppress(OSError):
            total += info.read_text().count("inotify wd:")
    return total


def limited(name, most):
    """A user namespace has inotify limits of its own, so the machine's stay as they are."""
    return [*user_namespace(), "sh", "-c", f'echo {most} > /proc/sys/user/{name} && exec "$@"', "sh"]
