"""Tells which files of a skill belong to this machine alone, and so stay behind when the skill is shared."""

import os
import re
from collections.abc import Collection, Iterable, Mapping

from skilld.base.git.commands import ignored_by_checkouts, ignored_by_own_rules
from skilld.base.paths import real_path, within_any
from skilld.base.text import join_words
from skilld.skills import COPY_MARKER, SKILL_FILE

_ENVIRONMENT_FILE = re.compile(r"(?i)(?:[^.].*)?\.env|\.env\..+")
_CLUTTER = ("__pycache__", ".DS_Store", COPY_MARKER)
_TEMPLATE = re.compile(r"(?i)example|sample|template|default|\.dist$")


def private_files(top: str, paths: Mapping[str, str]) -> set[str]:
    """Return the names of the entries that stay behind. `paths` has the real place of each, by its name.

    They are those that git ignores. Git is no guide outside a checkout, nor where it ignores the whole skill.
    There they are the `.env` files, and what the skill's own `.gitignore` lists.
    """
    skill_files = {f"{top}/{SKILL_FILE}", real_path(f"{top}/{SKILL_FILE}")}
    answers: dict[str, bool] = {}
    for in_checkout in ignored_by_checkouts({*skill_files, *paths.values()}):
        if not any(map(in_checkout.get, skill_files)):
            answers |= in_checkout
    unguided = [name for name, path in paths.items() if path not in answers]
    files = (name for name in unguided if not os.path.isdir(paths[name]))
    return {
        *(name for name, path in paths.items() if answers.get(path)),
        *(name for name in files if is_environment_file(name) or is_environment_file(paths[name])),
        *listed_in_own_gitignore(top, unguided),
    }


def is_private_beside(skill: str, entry: str) -> bool:
    """Tell whether a file or a whole folder stays behind that a skill needs outside its own real folder."""
    real = real_path(entry)
    # git ignores a folder as a whole if it would ignore a SKILL.md there.
    path = f"{real}/{SKILL_FILE}" if os.path.isdir(real) else real
    return bool(private_files(skill, {os.path.basename(entry): path}))


def listed_in_own_gitignore(top: str, names: Iterable[str]) -> set[str]:
    """Return those of a skill's entries that its own `.gitignore` files list, unless they list it all."""
    names = set(names)
    if not any(os.path.basename(name) == ".gitignore" for name in names):
        return set()
    ignored = ignored_by_own_rules(top, names)
    return set() if SKILL_FILE in ignored else ignored


def topmost(names: Collection[str]) -> list[str]:
    """Return those of a skill's entries that lie in none of the others."""
    paths = {f"/{name}" for name in names}
    return sorted(name for name in names if not within_any(os.path.dirname(f"/{name}"), paths))


def worth_naming(names: Iterable[str]) -> list[str]:
    """Return those of the entries that stay behind which somebody could miss."""
    return sorted(name for name in names if os.path.basename(name) not in _CLUTTER)


def behind_lines(names: Iterable[str], ending: str = "") -> list[str]:
    """Return the line that names what stays behind, or none if there is nothing to tell."""
    named = worth_naming(names)
    return [f"Left behind, as it belongs to this machine: {join_words(named)}.{ending}"] if named else []


def is_environment_file(name: str) -> bool:
    file = os.path.basename(name)
    return bool(_ENVIRONMENT_FILE.fullmatch(file)) and not _TEMPLATE.search(file)
