"""What the commands that take `--project` have in common."""

import argparse
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from skilld.actions.library import open_library
from skilld.actions.project import as_project, open_project
from skilld.catalog import SKILL_FILE, is_plain
from skilld.engine.store import Store
from skilld.library.operation import LibraryContext
from skilld.library.project import Project, project_top, worded_for_project
from skilld.problems import Problem, SkilldError
from skilld.system.paths import absolute, tilde


@contextmanager
def open_library_or_project(arguments: argparse.Namespace, store: Store) -> Iterator[LibraryContext]:
    """Yield the user's library, or with --project the skills of the project in the current folder."""
    with open_library(store, arguments.verbose) as context:
        if not arguments.project:
            yield context
            return
        project = as_project(context, open_project(store, context.survey, absolute(".")))
        try:
            yield project
        except SkilldError as failure:
            message, remedy = map(worded_for_project, (failure.problem.message, failure.problem.remedy))
            failure.problem = failure.problem._replace(message=message, remedy=remedy)
            raise


def pointing_to_project(unknown: Problem) -> Problem:
    """Return the error for an unknown skill, with another remedy if the current project has that skill."""
    if not unknown.message.startswith(("No skill is", "The lock file has no")):
        return unknown  # it is about one root or one source, and its remedy holds
    with suppress(SkilldError, OSError):  # the current folder may be no project, or be gone
        folder = f"{Project(project_top(absolute('.'))).skills}/{unknown.subject}"
        if is_plain(unknown.subject) and os.path.isfile(f"{folder}/{SKILL_FILE}"):
            commands = "With --project, `list`, `outdated`, `update` and `delete` work on it"
            return unknown._replace(remedy=f"This project has its own, at {tilde(folder)}. {commands}.")
    return unknown
