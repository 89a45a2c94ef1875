"""Keeps the secret part of an archive's address on this machine, as the lock file goes to others."""

from contextlib import suppress

from skilld.catalog.lockformat import Origin
from skilld.library.sources.offers import skill_folders
from skilld.library.sources.tree import SourceTree
from skilld.problems import SkilldError
from skilld.system.addresses import without_credentials, without_login
from skilld.system.codec import Name
from skilld.system.paths import Places
from skilld.system.statefile import StateFile
from skilld.system.statefolder import StateFolder


class RememberedAddresses:
    """The last address that worked for each source, with its whole query, and without any login.

    Two archives may differ only in that query, so the address is also kept for each skill in them.
    """

    def __init__(self, places: Places) -> None:
        self._folder = StateFolder(places)
        self._file: StateFile[dict[str, str]] = self._folder.state_file(
            "addresses.json", dict[str, Name], {}, key="addresses", durable=True
        )

    def completed(self, origin: Origin) -> str:
        known = self._file.load()
        return known.get(f"{origin.source}#{origin.path}") or known.get(origin.source, origin.source)

    def remember(self, address: str, archive: SourceTree) -> None:
        source, whole = without_credentials(address), without_login(address)
        if whole != source and whole not in self._file.load().values():
            keys = (source, *(f"{source}#{path}" for path in skill_folders(archive, "")))
            with suppress(SkilldError), self._folder.lock():
                self._file.save(self._file.load() | dict.fromkeys(keys, whole))
