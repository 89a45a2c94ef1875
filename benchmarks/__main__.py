"""Runs the benchmarks, and prints the tables."""

import argparse
import os
import platform
import re
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks import commands, daemons, hook, installs, report, scaling
from benchmarks.contenders import Contenders
from benchmarks.library import generate
from benchmarks.results import Results

_DOCS = Path(__file__).parents[1] / "docs/reference"
_PARTS = ("syncs", "installs", "scaling", "hook", "daemons")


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


def _measure_syncs(results: Results, contenders: Contenders, top: Path, sizes: list[int], runs: int) -> None:
    libraries = {size: generate(top / f"library-{size}", size) for size in sizes}
    time.sleep(2)  # skilld reads a file again for as long as an edit could share its clock tick
    for size, library in libraries.items():
        commands.measure(results, contenders, library, size, runs if size <= 1000 else max(1, runs // 3))


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench", description="Give these in ARGS.")
    parser.add_argument("install", type=Path, help="a folder that install.sh has filled")
    parser.add_argument("--sizes", type=int, nargs="+", default=[50, 100, 1000, 10_000])
    parser.add_argument("--runs", type=int, default=15, help="at 10,000 skills a third of these")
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
    if arguments.publish and (set(arguments.parts) != set(_PARTS) or arguments.repositories):
        parser.error("--publish needs every part, and the generated repositories that the page describes")
    contenders, results = Contenders(arguments.install.resolve()), Results()
    contenders.names = [name for name in contenders.names if name not in arguments.without]
    with tempfile.TemporaryDirectory(prefix="skilld-bench-") as name:
        top = Path(name).resolve()
        results.versions = {tool: contenders.version(tool, top) for tool in contenders.names}
        if "syncs" in arguments.parts:
            _measure_syncs(results, contenders, top, arguments.sizes, arguments.runs)
        if "installs" in arguments.parts:
            installs.measure(results, contenders, top / "installs", arguments.runs, arguments.repositories)
        if "scaling" in arguments.parts:
            scaling.measure(results, contenders, top / "scaling", max(1, arguments.runs // 5))
        if "hook" in arguments.parts:
            hook.measure(results, contenders, top / "hook", arguments.runs)
        if "daemons" in arguments.parts:
            daemons.measure(results, contenders, top, arguments.sizes, arguments.runs, arguments.rescans)
        tables = report.markdown(results, _machine(top))
        print(tables, flush=True)  # now, as clearing the homes away takes minutes
        if arguments.publish:
            _publish(results, tables)


if __name__ == "__main__":
    main()
