"""The library page's requests. Each module here answers those of one part of the page."""

from collections.abc import Callable, Mapping

from skilld.engine.store import Store
from skilld.system.paths import Places
from skilld.web.library import (
    agents,
    checks,
    choices,
    details,
    drafts,
    editing,
    overview,
    sets,
    sources,
    versions,
)
from skilld.web.library.proposals import ProposalHandlers
from skilld.web.server import Fields, Handler

StoreHandler = Callable[[Store, Fields], Mapping[str, object]]


class LibraryPage:
    """The handlers by name: `reads` for GET, and `writes` for POST."""

    def __init__(self, places: Places) -> None:
        self._proposals = ProposalHandlers()
        reads: dict[str, StoreHandler] = {
            "state": overview.state,
            "pulse": overview.pulse,
            "events": overview.events,
            "skill": details.skill,
            "file": details.file,
            "text": editing.text,
            "draft": drafts.draft,
            "versions": versions.versions,
            "version": versions.version,
            "matrix": agents.agent_matrix,
            "sets": sets.sets,
            "search": sources.search_catalogs,
            "offers": sources.offers,
            "updates": sources.updates,
        }
        writes: dict[str, StoreHandler] = {
            "propose": self._proposals.propose,
            "confirm": self._proposals.confirm,
            "choose": choices.choose,
            "check": checks.check,
            "keep-draft": drafts.keep,
            "merge-draft": editing.merge,
        }

        def with_store(handler: StoreHandler) -> Handler:
            # Each request gets its own store, as requests run on several threads.
            return lambda fields: handler(Store(places), fields)

        self.reads = {name: with_store(handler) for name, handler in reads.items()}
        self.writes = {name: with_store(handler) for name, handler in writes.items()}

    def close(self) -> None:
        self._proposals.close()
