"""Finds the command that was asked for, and builds only its parser."""

import argparse
import importlib
import os
from collections.abc import Iterator, Mapping
from typing import Any, NoReturn

import skilld
from skilld.base.text import did_you_mean, printable
from skilld.terminal.arguments import Subcommand, add_config, subcommand
from skilld.terminal.terms import GLOSSARY

_SUMMARY = "Keeps every AI coding agent's skills folder right."
GROUPS = {
    "every day": {
        "status": "show whether everything is right",
        "list": "list the skills",
        "install": "install skills from a folder, an archive, git or a catalog",
        "update": "update installed skills, and keep your edits",
        "edit": "change a skill, after seeing the diff",
        "undo": "take back the last change to the library",
        "why": "tell why an agent does or does not have a skill",
        "ui": "open the library on a local page",
    },
    "setting up": {
        "init": "look at this machine and write a config",
        "service": "install, start, stop or remove the user service",
        "adopt": "move skills from the agents' folders into the library",
        "agents": "list the agents, and show which are installed and served",
        "host": "show or change this machine's name",
        "completion": "print the completion script for a shell",
        "eject": "leave skilld, and keep every skill",
    },
    "the library": {
        "show": "show one skill",
        "search": "search your skills and the catalogs",
        "add": "write a new skill",
        "delete": "move a managed skill to the trash",
        "move": "move a skill to another root",
        "resolve": "settle a leftover copy of a library skill",
        "outdated": "list the installed skills that have an update",
        "history": "list the recorded versions of a skill",
        "restore": "bring back an earlier version of a skill, or a lost one",
        "export": "write skills as zip files or plain folders",
    },
    "choosing what loads": {
        "disable": "switch a skill off",
        "enable": "switch a skill on",
        "set": "group skills into sets, and choose those in use",
        "slim": "see what each skill costs, and load it only where it is needed",
    },
    "checks": {
        "check": "check the links, the skills, and what the agents and their models get",
        "hook": "check each git commit for leaks",
        "dismiss": "silence a warning that you have seen",
    },
    "the daemon": {
        "sync": "make every link right, now",
        "log": "show or follow the events",
        "run": "run the daemon in the foreground",
    },
    "team checkouts": {
        "connect": "wire a team's checkout to an agent",
        "disconnect": "take that wiring out again",
        "workspace": "list and check checkouts, make a worktree, sync mounts",
    },
}
COMMANDS = {name: summary for group in GROUPS.values() for name, summary in group.items()}
# Each command stands with its feature. Its module is imported only when it is called.
_COMMANDS_BY_MODULE = {
    "choices.dismissing": ("dismiss",),
    "choices.host": ("host",),
    "choices.sets": ("set",),
    "choices.switching": ("disable", "enable"),
    "cli.check": ("check",),
    "cli.completion": ("completion",),
    "cli.eject": ("eject",),
    "cli.history": ("history",),
    "cli.hook": ("hook",),
    "cli.init": ("init",),
    "cli.sync": ("sync",),
    "cli.ui": ("ui",),
    "daemon.commands": ("run", "service"),
    "library.commands": ("add", "edit", "delete", "adopt", "resolve", "move", "restore", "install", "update"),
    "library.exporting": ("export",),
    "library.outdated": ("outdated",),
    "library.searching": ("search",),
    "library.undo": ("undo",),
    "reports.agents": ("agents",),
    "reports.listing": ("list",),
    "reports.log": ("log",),
    "reports.show": ("show",),
    "reports.status": ("status",),
    "reports.why": ("why",),
    "slim.command": ("slim",),
    "workspace.commands": ("workspace",),
    "workspace.connect": ("connect",),
    "workspace.disconnect": ("disconnect",),
}
# What other tools call these commands. The nearest spelling would mislead, as `install` for `uninstall`.
_OTHER_NAMES = {
    "remove": "`skilld delete NAME`",
    "rm": "`skilld delete NAME`",
    "uninstall": "`skilld delete NAME` for a skill, or `skilld eject` for skilld itself",
    "diff": "`skilld history NAME --diff` for a past change, or `skilld update --diff` for a coming one",
    "ls": "`skilld list`",
    "new": "`skilld add NAME`",
    "create": "`skilld add NAME`",
    "find": "`skilld search WORD`",
    "info": "`skilld show NAME`",
    "doctor": "`skilld check`",
    "pin": "`skilld update NAME --pin`",
    "unpin": "`skilld update NAME --unpin`",
    "start": "`skilld service start`",
    "stop": "`skilld service stop`",
    "restart": "`skilld service restart`",
}


class Parser(argparse.ArgumentParser):
    """A parser that knows its subcommands, and that words an error in two lines."""

    subcommands: Mapping[str, "Parser"] = {}

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {printable(message)}\n  See:  {self.prog} --help\n")

    def add_subparsers(self, **options: Any) -> Any:
        action = super().add_subparsers(**options)
        self.subcommands = action.choices
        return action


def parse(argv: list[str]) -> tuple[Subcommand, argparse.Namespace]:
    """Return the command and its arguments. Options and names may come in any order."""
    if "_ARGCOMPLETE" in os.environ:
        import argcomplete

        argcomplete.autocomplete(build(list(COMMANDS)), always_complete_options=False)
    name = next((argv[index] for index in _plain_words(argv)), None)
    if name not in COMMANDS or argv[0] == "--version":
        parser = build([])
        if name is not None and name not in COMMANDS:
            parser.error(f"there is no command `{name}`. {_suggestion(name)}")
        parser.parse_args(argv)
        parser.exit(2, parser.format_help())
    top = innermost = build([name])
    command, rest = [], list(argv)
    while found := [index for index in _plain_words(rest) if rest[index] in innermost.subcommands]:
        command.append(rest.pop(found[0]))
        innermost = innermost.subcommands[command[-1]]
    arguments, left_over = top.parse_known_args([*command, *rest])
    if left_over:
        # argparse takes names from between the options only from a parser that has no subcommands.
        again = innermost.parse_args if innermost.subcommands else innermost.parse_intermixed_args
        vars(arguments).update(vars(again(rest)))
    return _command(name), arguments


def _suggestion(word: str) -> str:
    return f"Use {_OTHER_NAMES[word]}." if word in _OTHER_NAMES else did_you_mean(word, COMMANDS, "")


def _plain_words(argv: list[str]) -> Iterator[int]:
    """Yield the index of each word that could be a command: not an option, nor the config's path."""
    for index, word in enumerate(argv):
        if word == "--":
            return
        if not word.startswith("-") and argv[index - 1 : index] != ["--config"]:
            yield index


def build(names: list[str]) -> Parser:
    """Return the parser for these commands alone, as importing every command would slow each start."""
    overview = "\n\n".join(
        "\n".join([f"{title}:", *(f"  {name:<12}{summary}" for name, summary in group.items())])
        for title, group in GROUPS.items()
    )
    parser = Parser(
        prog="skilld",
        usage="skilld [--config FILE] COMMAND ...",
        description=f"{_SUMMARY}\n\n{overview}\n\n{GLOSSARY}",
        epilog="example:\n  skilld init && skilld service install\n\nFor more:  skilld COMMAND --help",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"skilld {skilld.__version__}")
    add_config(parser, default=None)
    if not names:
        return parser
    commands = parser.add_subparsers(prog="skilld", title="commands")
    for name in names:
        command = _command(name)
        command.configure(subcommand(commands, name, command.description, command.example, COMMANDS[name]))
    return parser


def for_man_page() -> Parser:
    """Return the parser of every command, from which `make man` writes the man page."""
    parser = build(list(COMMANDS))
    parser.description, parser.epilog = _SUMMARY, GLOSSARY
    return parser


def _command(name: str) -> Subcommand:
    module = next(module for module, names in _COMMANDS_BY_MODULE.items() if name in names)
    command: Subcommand = getattr(importlib.import_module(f"skilld.{module}"), f"{name.upper()}_COMMAND")
    return command
