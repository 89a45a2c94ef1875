"""`skilld ui`."""

import argparse
import os
import sys
import threading
import webbrowser
from contextlib import closing

from skilld.cli import output
from skilld.cli.common import open_store
from skilld.engine.inputs import Accept, load_inputs

DESCRIPTION = """Manage the library on a local page, until Ctrl-C.
It listens on 127.0.0.1 only, and its address holds a secret that is new each time."""
EXAMPLE = "skilld ui"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=0, help="a fixed port, such as for an SSH tunnel")
    parser.add_argument("--no-open", action="store_true", help="only print the address")


def run(arguments: argparse.Namespace) -> int:
    from skilld.web.library import LibraryPage
    from skilld.web.server import serve

    def ready(address: str) -> None:
        output.line(address)
        sys.stdout.flush()
        output.line("Open that address in a browser. Ctrl-C ends the page.", stream=sys.stderr)
        # Without a screen, Python would start a text browser in this terminal.
        has_screen = (
            sys.platform == "darwin" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
        )
        if has_screen and not arguments.no_open:
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    store = open_store(arguments)
    load_inputs(store, Accept.LAST_GOOD)
    with closing(LibraryPage(store.places)) as page:
        serve("library", page.reads, page.writes, arguments.port, ready)
    return 0
