"""The library page's handlers. Each module here answers the requests of one part of the page."""

from collections.abc import Callable, Mapping

from skilld.base.paths import Places
from skilld.links.store import Store
from skilld.page import agents, choices, details, editing, installing, overview, skills
from skilld.page.proposals import ProposalHandlers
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
            "draft": editing.draft,
            "versions": details.versions,
            "version": details.version,
            "deleted": details.deleted,
            "edits": details.edits,
            "matrix": agents.agent_matrix,
            "ranking": skills.ranked,
            "sets": skills.sets,
            "search": installing.search_catalogs,
            "offers": installing.offers,
            "offer": installing.offer,
            "updates": installing.updates,
        }
        writes: dict[str, StoreHandler] = {
            "propose": self._proposals.propose,
            "confirm": self._proposals.confirm,
            "choose": choices.choose,
            "check": agents.check,
            "seen": installing.mark_as_seen,
            "keep-draft": editing.keep,
            "merge-draft": editing.merge,
        }

        def with_store(handler: StoreHandler) -> Handler:
            # Each request gets its own store, as requests run on several threads.
            return lambda fields: handler(Store(places), fields)

        self.reads = {name: with_store(handler) for name, handler in reads.items()}
        self.writes = {name: with_store(handler) for name, handler in writes.items()}

    def close(self) -> None:
        self._proposals.close()
