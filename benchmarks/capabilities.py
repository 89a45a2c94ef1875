"""Measures how often public skills have a grave capability, and how often their updates gain one.

Usage: python -m benchmarks.capabilities CLONE... [--known CLONE...] [--updates N]

It prints each collection's counts, with the grave findings to read.
docs/reference/accuracy.md has the method.
"""

import argparse
import hashlib
import itertools
import json
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from functools import cache, partial

from skilld.checks.capabilities.model import Capability, SkillFile, SkillFiles
from skilld.checks.capabilities.reading import gains
from skilld.checks.capabilities.report import find_skills
from skilld.skills import SKILL_FILE

# Of one collection, so that no author's habits decide the result.
MOST_SKILLS = 300
MOST_UPDATES = 150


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
    """Yield each update, as its commit and its folder, with what it gains. The newest comes first."""
    commits = git(repository, "rev-list", "--first-parent", "HEAD").decode().split()
    new_folders = skill_folders(repository, commits[0])
    for new, old in itertools.pairwise(commits):
        old_folders = skill_folders(repository, old)
        changed = names(git(repository, "diff-tree", "-r", "-t", "-z", "--name-only", old, new))
        for folder in sorted(old_folders.intersection(new_folders, changed)):
            try:
                gained = gains(files_at(repository, old, folder), files_at(repository, new, folder), mask=str)
            except subprocess.CalledProcessError:
                print(f"left out, as the repository lacks a file of it: {new[:8]} {folder}")
            else:
                yield f"{new[:8]} {folder}", gained
        new_folders = old_folders


def count_updates(repository: str, most: int) -> Counter[str]:
    counts: Counter[str] = Counter()
    for update, gained in itertools.islice(updates(repository), most):
        grave = [each for each in gained if each.grave]
        counts.update(updates=1, gaining_updates=int(bool(gained)), grave_updates=int(bool(grave)))
        for each in grave:
            print(f"gain {update}/{each.place}: {each.kind}: {each.detail!r}")
    return counts


def choose_skills(repository: str, seen_names: set[str]) -> set[str]:
    """Return the folders of the skills that count, and add the collection's folder names to those seen."""
    new = []
    for folder in sorted(find_skills([repository]).names):
        if os.path.basename(folder) not in seen_names:
            seen_names.add(os.path.basename(folder))
            new.append(folder)
    new.sort(key=lambda folder: hashlib.sha256(os.fsencode(os.path.relpath(folder, repository))).digest())
    return set(new[:MOST_SKILLS])


def count_skills(repository: str, chosen: set[str]) -> Counter[str]:
    """Run the real check, and print the first grave finding of each chosen skill and kind."""
    command = [sys.executable, "-m", "skilld", "check", "capabilities", "--json", repository]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    folders = find_skills([repository]).names
    first: dict[tuple[str, str], str] = {}
    for each in report["findings"]:
        folder = max((folder for folder in folders if each["path"].startswith(f"{folder}/")), key=len)
        if folder in chosen:
            line = f"finding {each['path']}:{each['line']}: {each['kind']}: {each['detail']!r}"
            first.setdefault((folder, each["kind"]), line)
    for line in first.values():
        print(line)
    counts = Counter(skills=len(chosen), grave_skills=len({folder for folder, _ in first}))
    counts.update(kind for _, kind in first)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", metavar="CLONE", nargs="+", type=os.path.realpath)
    parser.add_argument(
        "--known", metavar="CLONE", nargs="+", default=[], help="leave out the folder names that these have"
    )
    parser.add_argument("--updates", type=int, default=MOST_UPDATES, help="the most of one collection")
    options = parser.parse_args()
    seen_names = {os.path.basename(each) for clone in options.known for each in skill_folders(clone, "HEAD")}
    total: Counter[str] = Counter()
    for clone in options.clones:
        counts = count_skills(clone, choose_skills(clone, seen_names))
        counts.update(count_updates(clone, options.updates))
        blob.cache_clear()
        total.update(counts)
        print(f"{clone}: {dict(counts)}", flush=True)
    print(f"all: {dict(total)}")


if __name__ == "__main__":
    main()
