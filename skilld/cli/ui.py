"""`skilld ui`."""

import argparse
from contextlib import closing

from skilld.links.inputs import Accept, load_inputs
from skilld.terminal.arguments import Subcommand, open_store
from skilld.terminal.pages import add_page_flags, announcer


def _run_ui(arguments: argparse.Namespace) -> int:
    from skilld.page import LibraryPage
    from skilld.web.server import serve

    store = open_store(arguments)
    load_inputs(store, Accept.LAST_GOOD)
    with closing(LibraryPage(store.places)) as page:
        serve("library", page.reads, page.writes, arguments.port, announcer(arguments))
    return 0


UI_COMMAND = Subcommand(
    description="""Manage the library on a local page, until Ctrl-C.
It listens on 127.0.0.1 only, and its address holds a secret that is new each time.""",
    example="skilld ui",
    configure=add_page_flags,
    run=_run_ui,
)
