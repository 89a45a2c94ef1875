"""`skilld completion`."""

import argparse
import sys

DESCRIPTION = "Print the script that makes a shell complete skilld's commands, flags, skills and sets."
EXAMPLE = """eval "$(skilld completion bash)"   # in ~/.bashrc; for zsh in ~/.zshrc, after compinit
skilld completion fish > ~/.config/fish/completions/skilld.fish"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))


def run(arguments: argparse.Namespace) -> int:
    from argcomplete.shell_integration import shellcode

    sys.stdout.write(shellcode(["skilld"], shell=arguments.shell))
    return 0
