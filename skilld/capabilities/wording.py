"""Words capabilities for a person."""

from collections.abc import Sequence
from itertools import groupby

from skilld.capabilities import Capability, Kind
from skilld.text import some_of

# Each completes "The skill ...", for a capability that is grave.
GRAVE_FACTS = {
    Kind.HIDDEN_TEXT: "holds text that is hidden from a reader, or too long to read",
    Kind.CREDENTIALS: "reads keys, tokens or a browser profile",
    Kind.DOWNLOAD_RUN: "runs what it downloads",
    Kind.SHELL: "runs a command when it is loaded",
    Kind.HOOK: "brings something that the agent starts by itself",
    Kind.TOOLS: "lets the agent run any command without asking",
}
_NOUNS = {Kind.SCRIPT: "a new or changed script", Kind.HOST: "a host", Kind.TOOLS: "a tool"}
NOT_READ = "it may not be opened, or is a symlink to a folder outside the skill"
# How many of one kind are shown without -v.
_MOST = 5
_MOST_TOOLS = 20


def capability_lines(capabilities: Sequence[Capability], verbose: bool, prefix: str = "  ") -> list[str]:
    """Return a line for each grave or mentioned capability, and one for each other kind."""
    lines: list[str] = []
    for (is_grave, kind), group in groupby(capabilities, key=lambda each: (each.grave, each.kind)):
        items = list(group)
        most = len(items) if verbose else _MOST_TOOLS if kind is Kind.TOOLS else _MOST
        if is_grave or items[0].mention:
            label = f"{kind} (grave)" if is_grave else kind
            for each in items[:most]:
                lines.append(
                    f"{label}, {each.place}: {each.mention or f'it {GRAVE_FACTS[kind]}'}:  {each.detail}"
                )
            if len(items) > most:
                lines.append(f"{label}: {len(items) - most:,} more (see -v)")
        else:
            hint = " (see -v)" if len(items) > most else ""
            lines.append(f"{kind}: {some_of(_short_forms(items), most)}{hint}")
    return [prefix + line for line in lines]


def _short_forms(items: Sequence[Capability]) -> list[str]:
    """Return a few words for each. Of several in one place, only the last names that place."""
    next_places = [*(each.place for each in items[1:]), None]
    return [
        each.detail
        if each.kind is Kind.SCRIPT or each.place == next_place
        else f"{each.detail} ({each.place})"
        for each, next_place in zip(items, next_places, strict=True)
    ]


def gain_lines(gains: Sequence[Capability], verbose: bool) -> list[str]:
    return capability_lines(gains, verbose, prefix="  gains ")


def kinds_text(capabilities: Sequence[Capability]) -> str:
    """Name the kinds, as in `download-run (grave) and a host`."""
    kinds = dict.fromkeys(
        f"{each.kind} (grave)" if each.grave else _NOUNS.get(each.kind, f"a mention of {each.kind}")
        for each in capabilities
    )
    return some_of(list(kinds), len(kinds))
