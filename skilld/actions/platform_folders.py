"""Suggests config sections for the agent platforms Memoh and CharlieBot, if `init` finds their folders."""

import os
from collections.abc import Iterable, Iterator

from skilld.actions.config_draft import Section, Value, config_path, root_section
from skilld.agents.model import Environment

_CHARLIEBOT_CHECKOUTS = [
    os.path.join(place, name) for place in ("", "src", "workspace") for name in ("charlie-bot", "charliebot")
]


def memoh_sections(top: str, may_be_managed: bool) -> Iterator[Section]:
    """Yield a root for each folder that Memoh reads. Its paths are fixed, and lie below `top`."""
    managed = os.path.join(top, "data/skills")
    others = {
        "legacy": os.path.join(top, "data/.skills"),
        "data-agents": os.path.join(top, "data/.agents/skills"),
        "root-agents": os.path.join(top, "root/.agents/skills"),
    }
    # The last one alone is no sign of Memoh: it is the usual folder of a user who is root.
    if any(map(os.path.isdir, (managed, others["legacy"], others["data-agents"]))):
        yield root_section(
            managed, "Memoh's managed skills.", name="memoh", managed=may_be_managed, optional=True
        )
        for name, path in others.items():
            if os.path.isdir(path):
                yield root_section(path, "Memoh also reads this folder.", name=name, optional=True)


def charliebot_sections(environment: Environment, linked_folders: Iterable[str]) -> Iterator[Section]:
    """Yield CharlieBot's roots, targets and leak settings. `linked_folders` help to find its checkout."""
    base = environment.path(".charliebot")
    if not os.path.isdir(base):
        return
    yield root_section(f"{base}/skills", "CharlieBot's skills for this host.", name="host", optional=True)
    candidates = (
        *map(os.path.dirname, linked_folders),
        os.getcwd(),
        *map(environment.path, _CHARLIEBOT_CHECKOUTS),
    )
    checkout = next(filter(_is_charliebot_checkout, candidates), None)
    if checkout:
        yield root_section(
            f"{checkout}/skills", "CharlieBot's shared skills.", name="charliebot", shared=True
        )
    else:
        why = "CharlieBot's checkout was not found. Put its path here, and remove the #s."
        yield root_section(
            environment.path("charlie-bot/skills"), why, active=False, name="charliebot", shared=True
        )

    claude: dict[str, Value] = {"path": config_path(f"{base}/.claude/skills"), "agent": "claude"}
    if os.path.isdir(f"{base}/sessions"):
        claude["cwd"] = config_path(f"{base}/sessions")
    yield Section("[[targets]]", claude, "Every Claude account that CharlieBot starts reads this folder.")
    antigravity = {"path": "~/.gemini/antigravity-cli/skills", "agent": "antigravity"}
    yield Section("[[targets]]", antigravity, "CharlieBot also serves Antigravity.")

    leaks: dict[str, Value] = {"paths": [config_path(f"{checkout}/prompts")]} if checkout else {}
    if os.path.isfile(patterns := f"{base}/skills_leak_patterns.local.txt"):
        leaks["patterns_file"] = config_path(patterns)
    if leaks:
        yield Section("[leaks]", leaks, "What CharlieBot keeps free of host details.")


def _is_charliebot_checkout(path: str) -> bool:
    return os.path.isdir(f"{path}/skills") and os.path.isdir(f"{path}/prompts")
