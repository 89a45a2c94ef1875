"""What the commands that take `--project` have in common."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager

from skilld.actions.library import open_library
from skilld.actions.project import as_project, open_project
from skilld.engine.store import Store
from skilld.library.operation import LibraryContext
from skilld.problems import Remedy, SkilldError
from skilld.system.paths import absolute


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
            failure.problem = failure.problem._replace(remedy=Remedy(failure.problem.remedy).in_project())
            raise
