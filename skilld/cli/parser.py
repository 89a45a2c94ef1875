"""Finds the command that was asked for, and builds only its parser."""

import argparse
import importlib
from collections.abc import Iterator, Mapping
from typing import Any, NoReturn

import skilld
from skilld.base.text import did_you_mean, printable
from skilld.terminal.arguments import Subcommand, add_common_flags, subcommand
from skilld.terminal.terms import GLOSSARY

_SUMMARY = "Keeps every AI coding agent's skills folder right."
_NEXT_STEPS = """To set it up:       skilld init
For all commands:   skilld help
For one command:    skilld COMMAND --help"""
# The module and the summary of each command. It stands with its feature, and is imported only when called.
GROUPS = {
    "every day": {
        "status": ("reports.status", "show whether everything is right"),
        "list": ("reports.listing", "list the skills"),
        "install": ("library.commands", "install skills from a folder, an archive, git or a catalog"),
        "update": ("library.commands", "update installed skills, and keep your edits"),
        "edit": ("library.commands", "change a skill, after seeing the diff"),
        "undo": ("library.undo", "take back the last change to the library"),
        "why": ("reports.why", "tell why an agent does or does not have a skill"),
        "ui": ("cli.ui", "open the library on a local page"),
    },
    "setting up": {
        "init": ("cli.init", "look at this machine and write a config"),
        "service": ("daemon.commands", "install, start, stop or remove the user service"),
        "adopt": ("library.commands", "move skills from the agents' folders into the library"),
        "agents": ("reports.agents", "list the agents, and show which are installed and served"),
        "host": ("choices.host", "show or change this machine's name"),
        "completion": ("cli.completion", "print the completion script for a shell"),
        "eject": ("cli.eject", "leave skilld, and keep every skill"),
    },
    "the library": {
        "show": ("reports.show", "show one skill"),
        "search": ("library.searching", "search your skills and the catalogs"),
        "add": ("library.commands", "write a new skill"),
        "rename": ("library.commands", "give a skill another name"),
        "delete": ("library.commands", "move a skill to the trash"),
        "move": ("library.commands", "move a skill to another root"),
        "resolve": ("library.commands", "settle a leftover copy, or git's conflict in the policy"),
        "outdated": ("library.outdated", "list the installed skills that have an update"),
        "history": ("cli.history", "list the recorded versions of a skill"),
        "restore": ("library.commands", "bring back an earlier version of a skill, or a lost one"),
        "export": ("library.exporting", "write skills as zip files or plain folders"),
    },
    "choosing what loads": {
        "disable": ("choices.switching", "switch a skill off"),
        "enable": ("choices.switching", "switch a skill on, or put it on demand"),
        "suggest": ("cli.suggest", "suggest the skills that fit a request, also at each prompt"),
        "load": ("cli.suggest", "print a suggested skill, for an agent"),
        "set": ("choices.sets", "group skills into sets, and choose those in use"),
        "slim": ("slim.command", "see what each skill costs, and load it only where it is needed"),
    },
    "checks": {
        "check": ("cli.check", "check the links, the skills, and what the agents and their models get"),
        "hook": ("cli.hook", "check each git commit for leaks"),
        "dismiss": ("choices.dismissing", "silence a warning that you have seen"),
    },
    "the daemon": {
        "sync": ("cli.sync", "make every link right, now"),
        "log": ("reports.log", "show or follow the events"),
        "run": ("daemon.commands", "run the daemon in the foreground"),
    },
    "team checkouts": {
        "connect": ("workspace.connect", "wire a team's checkout to an agent"),
        "disconnect": ("workspace.disconnect", "take that wiring out again"),
        "workspace": ("workspace.commands", "list and check checkouts, make a worktree, sync mounts"),
    },
}
COMMANDS = {name: listed for group in GROUPS.values() for name, listed in group.items()}
# What other tools call these commands. The nearest spelling would mislead, as `install` for `uninstall`.
_OTHER_NAMES = {
    "remove": "`skilld delete NAME`",
    "rm": "`skilld delete NAME`",
    "uninstall": "`skilld delete NAME` for a skill, or `skilld eject` for skilld itself",
    "diff": "`skilld show NAME --diff` for your edits, `skilld history NAME --diff` for a past change, "
    "or `skilld update --diff` for a coming one",
    "mv": "`skilld rename OLD NEW`, or `skilld move NAME --root R`",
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
    name = command_in(argv)
    if name == "help":
        rest = argv[argv.index(name) + 1 :]
        if next(_plain_words(rest), None) is not None:
            return parse([*rest, "--help"])
        print(_SUMMARY, *map(_overview, GROUPS), GLOSSARY, _NEXT_STEPS.splitlines()[-1], sep="\n\n")
        raise SystemExit(0)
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


def command_in(argv: list[str]) -> str | None:
    """Return the word that stands in the place of the command."""
    return next((argv[index] for index in _plain_words(argv)), None)


def _plain_words(argv: list[str]) -> Iterator[int]:
    """Yield the index of each word that could be a command: not an option, nor the config's path."""
    for index, word in enumerate(argv):
        if word == "--":
            return
        if not word.startswith("-") and argv[index - 1 : index] != ["--config"]:
            yield index


def _overview(group: str) -> str:
    lines = (f"  {name:<12}{summary}" for name, (_, summary) in GROUPS[group].items())
    return "\n".join([f"{group}:", *lines])


def build(names: list[str]) -> Parser:
    """Return the parser for these commands alone, as importing every command would slow each start."""
    parser = Parser(
        prog="skilld",
        usage="skilld [--config FILE] COMMAND ...",
        description=f"{_SUMMARY}\n\n{_overview('every day')}",
        epilog=_NEXT_STEPS,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"skilld {skilld.__version__}")
    add_common_flags(parser, default=None)
    if not names:
        return parser
    commands = parser.add_subparsers(prog="skilld", title="commands")
    for name in names:
        command, (_, summary) = _command(name), COMMANDS[name]
        command.configure(subcommand(commands, name, command.description, command.example, summary))
    return parser


def for_man_page() -> Parser:
    """Return the parser of every command, from which `make man` writes the man page."""
    parser = build(list(COMMANDS))
    parser.description, parser.epilog = _SUMMARY, GLOSSARY
    return parser


def _command(name: str) -> Subcommand:
    module, _ = COMMANDS[name]
    command: Subcommand = getattr(importlib.import_module(f"skilld.{module}"), f"{name.upper()}_COMMAND")
    return command
