"""Replays the history of git repositories, and counts the updates of skills that gain a capability.

Usage: python -m benchmarks.capabilities REPOSITORY...

An update is one skill's folder that differs between a commit on the first-parent line and its parent.
"""

import itertools
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from functools import cache, partial

from skilld.capabilities import Capability, SkillFile, SkillFiles
from skilld.capabilities.reading import gains
from skilld.catalog import SKILL_FILE


def git(repository: str, *arguments: str) -> bytes:
    return subprocess.run(["git", "-C", repository, *arguments], capture_output=True, check=True).stdout


def names(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


@cache
def blob(repository: str, object_id: str) -> bytes:
    return git(repository, "cat-file", "blob", object_id)


def files_at(repository: str, commit: str, folder: str) -> SkillFiles:
    files = {}
    for row in names(git(repository, "ls-tree", "-rz", f"{commit}:{folder}")):
        info, _, name = row.partition("\t")
        mode, _, object_id = info.split()
        if mode.startswith("100"):
            read, digest = partial(blob, repository, object_id), partial(str, object_id)
            files[name] = SkillFile(mode == "100755", read, digest)
    return files


def skill_folders(repository: str, commit: str) -> set[str]:
    rows = (row.partition("\t") for row in names(git(repository, "ls-tree", "-rz", commit)))
    paths = (path for info, _, path in rows if info.startswith("100"))
    return {os.path.dirname(path) for path in paths if path.endswith(f"/{SKILL_FILE}")}


def updates(repository: str) -> Iterator[tuple[str, list[Capability]]]:
    """Yield each update, as its commit and its folder, with what it gains."""
    commits = git(repository, "rev-list", "--first-parent", "--reverse", "HEAD").decode().split()
    old_folders = skill_folders(repository, commits[0])
    for old, new in itertools.pairwise(commits):
        new_folders = skill_folders(repository, new)
        changed = names(git(repository, "diff-tree", "-r", "-t", "-z", "--name-only", old, new))
        for folder in sorted(old_folders.intersection(new_folders, changed)):
            try:
                gained = gains(files_at(repository, old, folder), files_at(repository, new, folder))
            except subprocess.CalledProcessError:
                print(f"left out, as the repository lacks a file of it: {new[:8]} {folder}")
            else:
                yield f"{new[:8]} {folder}", gained
        old_folders = new_folders


def main() -> None:
    for repository in sys.argv[1:]:
        counts: Counter[str] = Counter()
        for update, gained in updates(repository):
            grave = [each for each in gained if each.grave]
            counts.update(updates=1, gaining=int(bool(gained)), grave=int(bool(grave)))
            for each in grave:
                print(f"{update}/{each.place}: {each.kind}: {each.detail!r}")
        print(f"{repository}: {counts['updates']} updates, {counts['gaining']} gain, {counts['grave']} grave")


if __name__ == "__main__":
    main()
