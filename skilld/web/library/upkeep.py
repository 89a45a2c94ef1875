"""Prepares the changes that are about no particular skill: a pass, and the service."""

from skilld.actions.service.control import Service
from skilld.actions.sync import record_skills, sync
from skilld.engine.passes import Outcome
from skilld.engine.store import Store
from skilld.library.operation import Operation
from skilld.problems import tally
from skilld.reconcile.describe import change_groups
from skilld.system.paths import tilde
from skilld.text import join_words, plural
from skilld.web.library.checks import plain_lines
from skilld.web.library.preparing import Prepared
from skilld.web.library.results import Result
from skilld.web.server import Fields

_FORCED = (
    "A forced pass does what a usual one refuses. It replaces or removes links that skilld did not make, "
    "and it goes on without a root, a config or a policy that is missing."
)


def prepare_sync(store: Store, fields: Fields) -> Prepared:
    force = fields.flag("force")
    preview = sync(store, force=force, dry_run=True)
    headline = f"Run a pass, which has {_changes(preview)} to make."
    changes = plain_lines(change_groups(preview.changes, preview.rewrites))

    def carry_out() -> Result:
        outcome = record_skills(store, sync(store, force=force, dry_run=False))
        still_open = tally(outcome.problems)
        warnings = [f"Still open: {join_words(still_open)}."] if still_open else []
        return Result(f"The pass made {_changes(outcome)}.", warnings)

    proposal = Operation(
        "sync --force" if force else "sync", lines=(headline, *(f"  {each}" for each in changes))
    )
    return Prepared(proposal, carry_out, (_FORCED,) if force else (), is_final=force)


def _changes(outcome: Outcome) -> str:
    count = len(outcome.changes) + len(outcome.rewrites)
    return plural(count, "change") if count else "no change"


def prepare_service(store: Store) -> Prepared:
    """Prepare to start the daemon as a service, which is installed first if need be."""
    service = Service(store)
    file = tilde(service.platform.file)

    def restart() -> Result:
        return Result(f"The daemon is running, pid {service.restart()}.")

    def install() -> Result:
        return Result(f"The daemon is running, pid {service.install().pid}.", service.platform.caveats())

    if service.is_installed:
        return Prepared(Operation("service restart", lines=(f"Start the service in {file} anew.",)), restart)
    lines = (
        f"Install the daemon as a service of {service.platform.name}, and start it.",
        f"  Write {file}, so that the daemon starts whenever you log in.",
        "  To remove it later:  skilld service uninstall",
    )
    return Prepared(Operation("service install", lines=lines), install)
