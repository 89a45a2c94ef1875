"""The ledger, which records the links that skilld made or took over."""

from collections.abc import Mapping
from typing import NamedTuple

from skilld.base.codec import AbsolutePath
from skilld.base.paths import spelt_as_on_disk

Links = Mapping[AbsolutePath, Mapping[str, str]]  # a target's real path -> link name -> the link's text


class Ledger(NamedTuple):
    links: Links = {}
    # Written before a pass changes anything, and cleared after it. After a crash each of these links is
    # skilld's if it exists. If it does not, it was never made, and so its absence is not drift.
    intended: Links = {}

    def folders(self) -> set[str]:
        return {*self.links, *self.intended}

    def text(self, folder: str, name: str) -> str | None:
        """Return the recorded text of a link, or None if it is not recorded."""
        return self.links.get(folder, {}).get(name)

    def wrote(self, folder: str, name: str, text: str) -> bool:
        """Tell whether this is the link as skilld left it."""
        return text in (self.text(folder, name), self.intended.get(folder, {}).get(name))

    def owns(self, folder: str, name: str, text: str) -> bool:
        """Tell whether skilld made a link of this name, wherever it points now."""
        return self.text(folder, name) is not None or self.wrote(folder, name, text)


def with_folders_as_on_disk(ledger: Ledger) -> Ledger:
    """Return the ledger with today's spelling of each folder, whose name may have changed its case."""
    return Ledger(*({spelt_as_on_disk(folder): links for folder, links in each.items()} for each in ledger))
