"""`skilld completion`."""

import argparse
import sys

from skilld.terminal.arguments import Subcommand


def _configure_completion(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))


def _run_completion(arguments: argparse.Namespace) -> int:
    from argcomplete.shell_integration import shellcode

    sys.stdout.write(shellcode(["skilld"], shell=arguments.shell))
    return 0


COMPLETION_COMMAND = Subcommand(
    description="Print the script that makes a shell complete skilld's commands, flags, skills and sets.",
    example="""eval "$(skilld completion bash)"   # in ~/.bashrc; for zsh in ~/.zshrc, after compinit
skilld completion fish > ~/.config/fish/completions/skilld.fish""",
    configure=_configure_completion,
    run=_run_completion,
)
