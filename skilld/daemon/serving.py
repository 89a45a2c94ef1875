"""The side of a child process that stays, and does its work again whenever the daemon asks.

A request is a JSON line with the real paths that have changed, or `null` if anything may have. The reply is a
line for each piece of news, such as an event that the child has logged, and then an empty line.
"""

import json
import sys
from collections.abc import Callable, Sequence

from skilld.links.store import Store

SERVE = "serve"  # the value of `--for-daemon`


def echo_events(store: Store) -> None:
    """Print each event that is logged from now on, so that the daemon can pass it on."""
    store.log.echo = lambda lines: print(*lines, sep="\n")


def serve(work: Callable[[Sequence[str] | None], object]) -> None:
    """Answer requests until the daemon stops asking. `work` returns whether it has news beside its events."""
    for request in sys.stdin:
        if work(json.loads(request)):
            print("news")
        print(flush=True)
