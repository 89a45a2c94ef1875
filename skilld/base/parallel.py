"""Runs jobs in parallel threads. It is meant for jobs that mostly wait for other programs."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any, TypeVar

from skilld.base import processes

T = TypeVar("T")


@contextmanager
def in_parallel(jobs: Sequence[Callable[[], Any]], most: int = 32) -> Iterator[list[Future[Any]]]:
    """Start the jobs, at most `most` at a time, and yield their futures. On leaving, wait for all of them.

    If skilld is interrupted meanwhile, the programs that the jobs started are killed at once.
    """
    with ThreadPoolExecutor(most) as pool:
        try:
            futures = [pool.submit(job) for job in jobs]
            yield futures
            # The waits are short, because a signal that comes just before one is handled only after it.
            while wait(futures, timeout=0.5).not_done:
                pass
        except (KeyboardInterrupt, SystemExit):
            processes.end_all()
            raise


def results_of(jobs: Sequence[Callable[[], T]]) -> list[T]:
    """Run the jobs in parallel, and return their results in the same order."""
    with in_parallel(jobs) as futures:
        pass
    return [future.result() for future in futures]
