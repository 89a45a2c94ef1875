"""The check `capabilities`: which skills can do something grave?"""

import argparse

from skilld.checks.model import Check, CheckRun, Report
from skilld.checks.scanning import add_scan_flags


def _configure(parser: argparse.ArgumentParser) -> None:
    add_scan_flags(parser, "a skill, or a folder with skills at any depth", "exit 1 on any warning")


def _run(request: CheckRun) -> Report:
    # Imported here, as `status` and the daemon import every check and never run this one.
    from skilld.checks.capabilities.report import run_and_report

    return run_and_report(request)


CHECK = Check(
    name="capabilities",
    description="""List the grave things that skills can do, such as running a download or reading keys.
It reads the skills that the agents get, or those in the given paths, and runs nothing.
No finding does not mean safe: instructions in plain words pass.""",
    example="""skilld check capabilities
skilld check capabilities --strict --sarif skills/ > capabilities.sarif   # in CI, with no config""",
    run=_run,
    order=50,
    configure=_configure,
    takes_any_config=lambda _: True,
)
