"""Checks that a folder is a project that a skill can be placed in."""

import os

from skilld.agents import registry
from skilld.problems import SkilldError
from skilld.slim.placing import skills_folders_in
from skilld.system.paths import absolute, home, real_path, tilde, within


def checked_project(
    name: str, given_path: str, remedy_for_home: str = "Name a project, or make the skill global."
) -> str:
    """Return the project's absolute path, or raise if the skill `name` cannot be placed there.

    The home is refused, because its .claude/skills is the global folder.
    """
    path = absolute(given_path) if given_path and "\0" not in given_path else ""
    if not os.path.isdir(path):
        cause = f"{given_path} is not a folder" if given_path else "none was given"
        message = f"{name} needs a project folder, but {cause}."
        raise SkilldError("bad-project", name, message, "Name one that exists.")
    real = real_path(path)
    if within(real_path(home()), real):
        message = (
            f"{name} cannot be placed in {tilde(path)}: no project can be the home or a folder above it."
        )
        raise SkilldError("bad-project", name, message, remedy_for_home)
    if not all(within(folder, real) for folder in skills_folders_in(path, registry())):
        message = f"{name} cannot be placed in {given_path}: its skills folder leads out of the project."
        raise SkilldError("bad-project", name, message, "Replace that symlink with a real folder.")
    return path
