"""Shows how the copies of a skill differ, and asks which one stays."""

import argparse
import sys
import time

from skilld.cli import output
from skilld.cli.asking import ask, can_ask
from skilld.cli.proposals import print_diff
from skilld.library.operation import DifferingCopies
from skilld.system.paths import tilde
from skilld.text import join_words


def choose_variant(differing: DifferingCopies, arguments: argparse.Namespace) -> str | None:
    """Show how the copies differ, and return the path of the one that the user keeps, if they choose."""
    if arguments.yes and arguments.all:
        return None
    output.heading(f"The copies of {differing.name} differ")
    for copy in differing.copies:
        print_diff(copy.diff)
    numbered = {str(number): copy for number, copy in enumerate(differing.copies, 1)}
    for number, copy in numbered.items():
        changed = time.strftime("%Y-%m-%d %H:%M", time.localtime(copy.changed))
        output.line(f"  {number}. {', '.join(map(tilde, copy.paths))} (changed {changed})")
    while (
        can_ask()
        and not arguments.yes
        and (answer := ask("Which one stays? The others go to the trash. [skip]"))
    ):
        if answer in numbered:
            return numbered[answer].paths[0]
        if "skip".startswith(answer.lower()):
            break
        output.line(f"Answer {join_words([*numbered, 'skip'], 'or')}.", stream=sys.stderr)
    return None
