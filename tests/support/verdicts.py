"""Stores a verdict in the test's own process."""

from unittest import mock

from skilld.base.paths import locate
from skilld.base.verdict import standing_verdict
from skilld.links.store import Store
from skilld.reports import verdict

TICK_NS = 20_000_000  # the tests' file system has a fine clock


def store_now(tick_ns=TICK_NS):
    """Try once, and return the verdict if one stands then."""
    with mock.patch.object(verdict, "COARSEST_TICK_NS", tick_ns):
        verdict.store_verdict(Store(locate()))
    return standing_verdict(locate().cache)
