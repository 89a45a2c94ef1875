"""Opens the library, from which a command proposes its operation."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from skilld.config import Root
from skilld.engine.inputs import load_inputs
from skilld.engine.recovery import needs_recovery, recover_stored_files
from skilld.engine.store import Store
from skilld.engine.survey import take_survey
from skilld.library.operation import LibraryContext
from skilld.library.sharing import SharedFolders
from skilld.problems import SkilldError
from skilld.reconcile.survey import Survey
from skilld.system import trees
from skilld.system.paths import real_path, tilde


@contextmanager
def open_library(store: Store, verbose: bool = False, root: str | None = None) -> Iterator[LibraryContext]:
    """Yield the library as it is now, for a command to make its proposal from. A new skill goes to `root`.

    No lock is held while the user thinks, so each step is checked again when it is carried out.
    """
    inputs = load_inputs(store)
    if needs_recovery(inputs, store):
        with store.lock():
            inputs = recover_stored_files(inputs, store)
    survey = take_survey(inputs, store)
    chosen_root = None if root is None else _root_to_write_to(survey, root)
    scratch = real_path(tempfile.mkdtemp(prefix="skilld-"))
    try:
        yield LibraryContext(survey, scratch, SharedFolders(survey), verbose, chosen_root)
    finally:
        trees.erase(scratch)


def _root_to_write_to(survey: Survey, name: str) -> Root:
    """Return the root. Raise if it is missing, as it may be a checkout that is not cloned or mounted here."""
    root = survey.root_called(name)
    if not root.managed and next(scan for scan in survey.scans if scan.root == root).failure:
        message = f"Root {name} ({tilde(root.path)}) is missing, or cannot be read."
        raise SkilldError("root-unavailable", root.path, message, "Create, clone or mount it first.")
    return root
