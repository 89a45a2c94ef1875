"""Keeps the secret part of an archive's address on this machine, as the lock file goes to others."""

from contextlib import suppress

from skilld.problems import SkilldError
from skilld.system.addresses import without_credentials, without_login
from skilld.system.paths import Places
from skilld.system.statefile import StateFile, expect_name
from skilld.system.statefolder import StateFolder


class RememberedAddresses:
    """The last address that worked for each source, with its whole query, and without any login."""

    def __init__(self, places: Places) -> None:
        self._folder = StateFolder(places)
        self._file: StateFile[dict[str, str]] = self._folder.file(
            "addresses.json",
            {},
            lambda content: {source: expect_name(whole) for source, whole in content["addresses"].items()},
            lambda addresses: {"addresses": addresses},
            durable=True,
        )

    def completed(self, source: str) -> str:
        return self._file.load().get(source, source)

    def remember(self, address: str) -> None:
        source, whole = without_credentials(address), without_login(address)
        if whole not in (source, self.completed(source)):
            with suppress(SkilldError), self._folder.lock():
                self._file.save({**self._file.load(), source: whole})
