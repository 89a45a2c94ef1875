"""What the commands that serve a page have in common."""

import argparse
import os
import sys
import threading
import webbrowser
from collections.abc import Callable

from skilld.terminal import output


def add_page_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=0, help="a fixed port, such as for an SSH tunnel")
    parser.add_argument("--no-open", action="store_true", help="only print the address")


def announcer(arguments: argparse.Namespace) -> Callable[[str, str], None]:
    """Return the function that prints a page's address once it is served, and opens it in a browser."""

    def ready(address: str, launch_address: str) -> None:
        output.line(address)
        sys.stdout.flush()
        output.line("Open that address in a browser. Ctrl-C ends the page.", stream=sys.stderr)
        # Without a screen, Python would start a text browser in this terminal.
        has_screen = (
            sys.platform == "darwin" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
        )
        if has_screen and not arguments.no_open:
            threading.Thread(target=webbrowser.open, args=(launch_address,), daemon=True).start()

    return ready
