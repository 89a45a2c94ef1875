"""`skilld completion`, and the answers to its script that `base/completions.py` cannot give."""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import count

import argcomplete

from skilld.base.completions import (
    ANY_WORD,
    NAMES_OF_KIND,
    Table,
    complete_from_store,
    stored_offers,
    table_path,
)
from skilld.base.paths import locate
from skilld.base.problems import SkilldError
from skilld.base.verdict import read_cached, standing_verdict, write_cached
from skilld.base.vitals import is_held
from skilld.cli.parser import COMMANDS, Parser, build, command_in
from skilld.links.store import Store
from skilld.terminal.arguments import Subcommand

_A_FILE = "/"  # offered in place of the files in the working folder
_MOST_WORDS = 3  # after a command, in a key of the table


def complete() -> int:
    """Complete the shell's line, and store what lets the next Tab do without the engine."""
    if (store := Store(locate())).last_pass_ns():  # before the first pass, skilld leaves no file
        with suppress(SkilldError, OSError):
            _store_what_is_missing(store)
        if complete_from_store():
            return 0
    name = command_in(os.environ.get("COMP_LINE", "").split(" ")[1:-1])
    argcomplete.autocomplete(
        build([name] if name in COMMANDS else list(COMMANDS)), always_complete_options=False
    )
    return 0


def _store_what_is_missing(store: Store) -> None:
    if read_cached(table_path()) is None:
        write_cached(table_path(), offers_table())
    _, offers = stored_offers() or ("", {})
    wants_names = any(each.startswith(NAMES_OF_KIND) for each in offers)
    # A daemon stores its own verdict, which must have the agents' programs that are on its PATH.
    if wants_names and not (is_held(store.daemon_lock) or standing_verdict(store.places.cache)):
        from skilld.reports.verdict import store_verdict  # it is slow to import, and only names need it

        store_verdict(store)


def offers_table() -> Table:
    """Ask argcomplete what it offers after each command, and after a few more words."""
    parser = build(list(COMMANDS))
    parser.set_defaults(names_of_kind=NAMES_OF_KIND)
    finder = argcomplete.CompletionFinder(
        parser,
        always_complete_options=False,
        default_completer=argcomplete.ChoicesCompleter([_A_FILE]),
        append_space=False,
    )

    def offers(line: str) -> dict[str, str] | None:
        start = line.removesuffix("-")
        states = count()
        words = [
            each.removeprefix(start) for each in iter(lambda: finder.rl_complete(line, next(states)), None)
        ]
        described = finder.get_display_completions()
        return None if _A_FILE in words else {word: described.get(word) or "" for word in words}

    return {line: offers(line) for start in _line_starts(parser, "") for line in (start, f"{start}-")}


def _line_starts(parser: Parser, start: str) -> Iterator[str]:
    yield start
    for name, inner in parser.subcommands.items():
        yield from _line_starts(inner, f"{start}{name} ")
    if not parser.subcommands:
        yield from (start + f"{ANY_WORD} " * words for words in range(1, _MOST_WORDS + 1))


def _configure_completion(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))


def _run_completion(arguments: argparse.Namespace) -> int:
    sys.stdout.write(argcomplete.shellcode(["skilld"], shell=arguments.shell))
    return 0


COMPLETION_COMMAND = Subcommand(
    description="Print the script that makes a shell complete skilld's commands, flags, skills and sets.",
    example="""eval "$(skilld completion bash)"   # in ~/.bashrc; for zsh in ~/.zshrc, after compinit
skilld completion fish > ~/.config/fish/completions/skilld.fish""",
    configure=_configure_completion,
    run=_run_completion,
)
