"""Reads what other installers have recorded: openskills, skillshare, `gh skill` and npm's `skills`."""

import functools
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from skilld.agents.settings import read_settings, table
from skilld.base.files import read_file
from skilld.base.paths import home
from skilld.skills import MOST_SKILL_FILE_BYTES, SKILL_FILE, OverLimitError

OPENSKILLS_FILE = ".openskills.json"


def project_lock_file(top: str) -> str:
    """Return the file in which the npm package `skills` lists what it has installed in a project."""
    return f"{top}/skills-lock.json"


def home_lock_files() -> list[str]:
    """Return the files in which `skills` and `gh skill` list what they have installed for the user."""
    state = os.environ.get("XDG_STATE_HOME") or f"{home()}/.local/state"
    return [f"{state}/skills/.skill-lock.json", f"{home()}/.agents/.skill-lock.json"]


def record_of_gh(folder: str) -> dict[str, Any]:
    """Return what `gh skill` has noted in a skill's frontmatter, in the form of a lock file's record."""
    from skilld.skills.frontmatter import read_frontmatter  # most passes save this import

    try:
        front = read_frontmatter(read_file(f"{folder}/{SKILL_FILE}", MOST_SKILL_FILE_BYTES))
    except (OSError, OverLimitError):
        return {}
    noted = functools.partial(front.inner_text, "metadata")
    if not noted("github-repo").startswith("https://"):
        return {}
    ref = noted("github-ref")  # a tag there is only the release that was the latest
    return {
        "sourceType": "github",
        "sourceUrl": noted("github-repo"),
        "skillPath": noted("github-path"),
        "skillFolderHash": noted("github-tree-sha"),
        "pinnedRef": noted("github-pinned"),
        "ref": ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else "",
    }


class InstallerRecords:
    """Reads each file once. One that is missing or damaged counts as empty."""

    def __init__(self) -> None:
        self.read = functools.cache(read_settings)

    def about(self, folder: str, names: Sequence[str], lock_files: Iterable[str]) -> Iterator[dict[str, Any]]:
        """Yield the record in a skill's folder, and then those that the lock files have for its names."""
        if own := read_settings(f"{folder}/{OPENSKILLS_FILE}"):
            yield own
        yield from self.listed(names, lock_files)

    def listed(self, names: Sequence[str], lock_files: Iterable[str]) -> Iterator[dict[str, Any]]:
        """Yield the records that the lock files have for these names."""
        for file in lock_files:
            skills = table(self.read(file), "skills")
            yield from (skills[name] for name in names if isinstance(skills.get(name), dict))

    def is_skillshares(self, folder: str) -> bool:
        """Tell whether skillshare's manifest beside the folder lists it."""
        parent, name = os.path.split(folder)
        return name in table(self.read(f"{parent}/.skillshare-manifest.json"), "managed")
