"""Runs the benchmarks, and prints the tables."""

import argparse
import os
import platform
import re
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks import commands, daemons, installs, prompts, report, scaling
from benchmarks.contenders import Contenders
from benchmarks.results import Results

_DOCS = Path(__file__).parents[1] / "docs/reference"
_PARTS = ("syncs", "installs", "scaling", "prompts", "daemons", "idle")


def _machine(folder: Path) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    said = subprocess.run(["df", "--output=fstype", folder], capture_output=True, text=True)
    kind = said.stdout.split()[-1]
    return f"{os.cpu_count()} cores of {model[1] if model else platform.machine()}, Linux, {kind}"


def _publish(results: Results, tables: str) -> None:
    from benchmarks.chart import draw

    draw(results, _DOCS / "performance.png")
    page = _DOCS / "performance.md"
    page.write_text(
        re.sub(r"(?s)(?<=<!-- results -->\n).*(?=<!-- end -->)", lambda _: tables, page.read_text())
    )


def _measure(results: Results, contenders: Contenders, top: Path, arguments: argparse.Namespace) -> None:
    """One part after the other, while the idle daemons run beside them."""
    sizes, runs, parts = sorted({arguments.size, *arguments.also}), arguments.runs, arguments.parts
    large = [size for size in sizes if size >= arguments.size]
    with ExitStack() as stack:
        if "idle" in parts:
            stack.enter_context(daemons.idling(results, contenders, top / "idle", large, arguments.rescans))
        if "scaling" in parts:
            tenfold = (arguments.size // 10, arguments.size)
            scaling.measure(results, contenders, top / "scaling", tenfold, max(1, runs // 2))
        if "syncs" in parts:
            commands.measure(results, contenders, top, sizes, runs)
        if "installs" in parts:
            installs.measure(results, contenders, top / "installs", runs, arguments.repositories)
        if "prompts" in parts:
            prompts.measure(results, contenders, top / "prompts", runs * 3)
        if "daemons" in parts:
            daemons.measure(results, contenders, top / "daemons", large, runs, arguments.busy)


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench", description="Give these in ARGS.")
    parser.add_argument("install", type=Path, help="a folder that install.sh has filled")
    parser.add_argument("--size", type=int, default=1000, help="the skills of most measures; 100 or more")
    parser.add_argument(
        "--also",
        type=int,
        nargs="*",
        default=[50, 10_000],
        help="further sizes; the daemons take the larger ones",
    )
    parser.add_argument("--runs", type=int, default=7, help="the slowest measures take half as many")
    parser.add_argument("--busy", type=int, default=60, help="how many seconds the daemons are kept busy")
    parser.add_argument(
        "--rescans", type=int, default=10, help="how many minutes the daemons idle; one in ten makes a pass"
    )
    parser.add_argument("--without", nargs="+", default=[], metavar="TOOL", help="peers to leave out")
    parser.add_argument("--parts", nargs="+", choices=_PARTS, default=_PARTS, help="what to measure")
    parser.add_argument(
        "--repositories",
        type=Path,
        nargs=2,
        metavar=("LARGE", "SMALL"),
        help="git repositories on this machine to install from, in place of generated ones",
    )
    parser.add_argument(
        "--publish", action="store_true", help="put the results in docs/reference/performance.md"
    )
    arguments = parser.parse_args()
    if arguments.publish and vars(arguments) != vars(
        parser.parse_args([str(arguments.install), "--publish"])
    ):
        parser.error("--publish takes no other option, as the page describes the default run")
    contenders, results = Contenders(arguments.install.resolve()), Results(arguments.size)
    contenders.names = [name for name in contenders.names if name not in arguments.without]
    with tempfile.TemporaryDirectory(prefix="skilld-bench-") as name:
        top = Path(name).resolve()
        results.versions = {tool: contenders.version(tool, top) for tool in contenders.names}
        _measure(results, contenders, top, arguments)
        machine = f"{_machine(top)}, Python {contenders.version('python', top)}"
        # Now, as clearing the homes away takes a while.
        print(report.goals(results), report.figures(results, machine, spread=True), sep="\n\n", flush=True)
        if arguments.publish:
            _publish(results, report.figures(results, machine, spread=False))


if __name__ == "__main__":
    main()
