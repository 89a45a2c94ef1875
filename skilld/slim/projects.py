"""Finds the project that the user means, and checks that a skill can be placed in it."""

import os
import re
from collections.abc import Iterable

from skilld.agents import registry
from skilld.reconcile.routes import skills_folders_in
from skilld.slim.refusals import ChoiceError
from skilld.system.paths import absolute, home, real_path, tilde, within

_CHINESE_SEPARATORS = re.compile("[\N{FULLWIDTH COMMA}\N{IDEOGRAPHIC COMMA}]")


def split_projects(text: str) -> list[str]:
    """Return the projects of a list. A Chinese comma separates them too, unless it is in a folder's name."""
    projects: list[str] = []
    for part in map(str.strip, text.split(",")):
        is_folder = os.path.isdir(os.path.expanduser(part))
        projects += [part] if is_folder else map(str.strip, _CHINESE_SEPARATORS.split(part))
    return [project for project in projects if project]


def is_full_path(text: str) -> bool:
    """Tell whether the text means the same folder from every working folder."""
    return text.startswith(("/", "~"))


def projects_called(name: str, known_projects: Iterable[str]) -> list[str]:
    """Return the known projects whose paths end in the name, which may be `shop` or `work/shop`."""
    ending = "/" + name.rstrip("/").casefold()
    return sorted({tilde(path) for path in known_projects if path.casefold().endswith(ending)})


def project_path(text: str, known_projects: Iterable[str]) -> str:
    """Return the path, with `~`, for a full path or for the name of one known project.

    Any other text is returned as it is, for `check_chosen_project` to refuse.
    """
    if is_full_path(text):
        return text if "\0" in text else tilde(absolute(text))
    matches = projects_called(text, known_projects)
    return matches[0] if len(matches) == 1 else text


def check_chosen_project(name: str, project: str, known_projects: Iterable[str]) -> None:
    """Raise if the skill `name` cannot be placed in a result of `project_path`."""
    if is_full_path(project):
        checked_project(name, project)
    elif len(matches := projects_called(project, known_projects)) > 1:
        raise ChoiceError("bad-project", name, "several-projects", project=project, paths=", ".join(matches))
    else:
        raise ChoiceError("bad-project", name, "unknown-project", project=project)


def checked_project(name: str, given_path: str, remedy_for_home: str = "") -> str:
    """Return the project's absolute path, or raise if the skill `name` cannot be placed there.

    The home is refused, because its .claude/skills is the global folder.
    """
    path = "" if "\0" in given_path else absolute(given_path)
    if not os.path.isdir(path):
        raise ChoiceError("bad-project", name, "not-a-folder", project=given_path)
    real = real_path(path)
    if within(real_path(home()), real):
        raise ChoiceError("bad-project", name, "home", remedy_for_home, project=tilde(path))
    if not all(within(folder, real) for folder in skills_folders_in(path, registry())):
        raise ChoiceError("bad-project", name, "leads-out", project=given_path)
    return path
