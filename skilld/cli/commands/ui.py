"""`skilld ui`."""

import argparse
from contextlib import closing

from skilld.cli.common import open_store
from skilld.cli.pages import add_page_flags, announcer
from skilld.engine.inputs import Accept, load_inputs

DESCRIPTION = """Manage the library on a local page, until Ctrl-C.
It listens on 127.0.0.1 only, and its address holds a secret that is new each time."""
EXAMPLE = "skilld ui"


def configure(parser: argparse.ArgumentParser) -> None:
    add_page_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    from skilld.web.library import LibraryPage
    from skilld.web.server import serve

    store = open_store(arguments)
    load_inputs(store, Accept.LAST_GOOD)
    with closing(LibraryPage(store.places)) as page:
        serve("library", page.reads, page.writes, arguments.port, announcer(arguments))
    return 0
