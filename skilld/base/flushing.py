"""Makes sure that new copies are on the disk, as their originals may be gone before the cache is written."""

import os
import stat
from collections.abc import Iterable, Iterator
from functools import partial

from skilld.base.files import walk

_THREADS = 16


def flush(tops: Iterable[str]) -> None:
    """Write every file in these folders, or these files themselves, to the disk.

    It uses several threads, as a file system can commit the requests that wait together in one write.
    """
    files = [path for top in tops for path in _paths_in(top) if stat.S_ISREG(os.lstat(path).st_mode)]
    if jobs := [partial(_flush_each, files[start::_THREADS]) for start in range(min(_THREADS, len(files)))]:
        from skilld.base.parallel import results_of  # a change that copies nothing saves this slow import

        results_of(jobs)


def _paths_in(top: str) -> Iterator[str]:
    yield top
    if not os.path.islink(top):
        yield from (f"{folder}/{name}" for folder, _, names in walk(top) for name in names)


def _flush_each(files: Iterable[str]) -> None:
    for path in files:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as failure:
            raise OSError(failure.errno, failure.strerror, path) from failure
        finally:
            os.close(descriptor)
