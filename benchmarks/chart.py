"""One chart of the times at 1,000 skills."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from benchmarks.results import AGAIN, FIRST, NEW, Results


def draw(results: Results, path: Path) -> None:
    panels = {
        measure: {
            tool: time for tool in results.versions if (time := results.median(measure, tool, results.size))
        }
        for measure in (FIRST, AGAIN, NEW)
    }
    figure = Figure(figsize=(7, 4.6), layout="constrained")
    rows = figure.subplots(len(panels), sharex=True, height_ratios=[len(each) for each in panels.values()])
    for axes, (measure, times) in zip(rows, panels.items(), strict=True):
        tools = sorted(times, key=times.__getitem__, reverse=True)
        # Dots, not bars: on a logarithmic axis a bar's length means nothing.
        axes.scatter(
            [times[tool] for tool in tools],
            tools,
            c=["#1c64b4" if t == "skilld" else "#888" for t in tools],
            zorder=2,
        )
        for tool in tools:
            axes.annotate(f"{times[tool]:,.0f}", (times[tool], tool), (7, -3), textcoords="offset points")
        axes.set_title(measure.capitalize(), loc="left", fontsize=10, fontweight="bold")
        axes.set(xscale="log", ylim=(-0.6, len(tools) - 0.4))
        axes.margins(x=0.1)
        axes.grid(axis="x", color="#e4e4e4")
        axes.spines[["top", "right"]].set_visible(False)
    rows[-1].xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    rows[-1].set_xlabel(f"Median milliseconds at {results.size:,} skills and three targets (logarithmic)")
    figure.savefig(path, dpi=110)
