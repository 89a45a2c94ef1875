"""Works out what a checkout needs of OpenClaw's settings."""

import os
from typing import NamedTuple

from skilld.system.paths import real_path
from skilld.workspace.checkout import Checkout
from skilld.workspace.wiring import Wiring

EXTRA_PATHS = "memory.search.extraPaths"
_LEAST_BUDGET = 60_000
_BUDGET_STEP = 10_000  # so that not every edit asks for a relink
# OpenClaw's patterns cannot exclude, so there is one for each depth, which skips `_raw` and `_meta`.
_PATTERNS = ("*.md", "[!_]*/*.md", "[!_]*/[!_]*/*.md", "[!_]*/[!_]*/[!_]*/*.md")


class Need(NamedTuple):
    """One requirement on one of OpenClaw's settings.

    A text is the exact value, a number is the minimum, and a tuple holds one item that a list must have.

    Keep the names of this class and its fields: the stored step ids are hashes of them. See
    `setup_steps.step_id`.
    """

    key: str
    value: str | int | tuple[str | dict[str, str]]


def needs_of(checkout: Checkout, wiring: Wiring, size: int) -> tuple[Need, ...]:
    """Return the needs of this wiring. `size` is the size of USER.md, which must fit OpenClaw's budget."""
    budget = max(_LEAST_BUDGET, (size // _BUDGET_STEP + 1) * _BUDGET_STEP)
    knowledge = f"{checkout.top}/knowledge"
    folders = [knowledge] if checkout.contains(knowledge) else []
    # A mount's domains are listed one by one, because it may skip some of them.
    folders += (f"{mount.folder}/knowledge/{name}" for mount in wiring.mounts for name in mount.domains or ())
    parents = sorted({os.path.dirname(source.real) for source in wiring.links})
    return (
        *(Need("skills.load.allowSymlinkTargets", (parent,)) for parent in parents),
        Need("tools.deny", ("skill_workshop",)),
        Need("skills.workshop.autonomous.mode", "off"),
        Need("agents.defaults.bootstrapMaxChars", budget),
        Need("agents.defaults.bootstrapTotalMaxChars", budget + _LEAST_BUDGET),
        *(
            Need(EXTRA_PATHS, ({"path": real_path(folder), "pattern": pattern},))
            for folder in folders
            for pattern in _PATTERNS
        ),
    )
