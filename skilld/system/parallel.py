"""Runs jobs that wait for other programs side by side."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any, TypeVar

from skilld.system import processes

T = TypeVar("T")


@contextmanager
def side_by_side(jobs: Sequence[Callable[[], Any]], most: int = 32) -> Iterator[list[Future[Any]]]:
    """All are done once this is left. If skilld is told to end meanwhile, their programs end at once."""
    with ThreadPoolExecutor(most) as pool:
        try:
            futures = [pool.submit(job) for job in jobs]
            yield futures
            # A signal that comes just before a wait is handled only after it.
            while wait(futures, timeout=0.5).not_done:
                pass
        except (KeyboardInterrupt, SystemExit):
            processes.end_all()
            raise


def results_of(jobs: Sequence[Callable[[], T]]) -> list[T]:
    with side_by_side(jobs) as futures:
        pass
    return [future.result() for future in futures]
