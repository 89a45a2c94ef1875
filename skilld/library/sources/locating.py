"""Turns a typed source into an origin, and asks the repository what an ambiguous address means."""

import os
from typing import NamedTuple

from skilld.catalog import SKILL_FILE
from skilld.catalog.lockformat import Origin
from skilld.library.sources.address import Address, parse_source
from skilld.library.sources.fetcher import Fetcher
from skilld.library.sources.git_tree import looks_like_commit
from skilld.library.sources.offers import is_skill_folder
from skilld.library.sources.tree import NodeKind
from skilld.problems import SkilldError
from skilld.system.addresses import without_credentials


class Location(NamedTuple):
    """Where to install from."""

    origin: Origin
    skill: str | None = None  # the skill that the address names
    remarks: tuple[str, ...] = ()  # about parts of the address that were passed over


def locate(fetcher: Fetcher, text: str, ref: str | None = None, path: str | None = None) -> Location:
    """Return the location for a catalog's name, for `NAME@CATALOG`, or for any other source."""
    context = fetcher.context
    catalogs = {catalog.name: catalog.source for catalog in context.config.catalogs}
    skill, _, catalog = ("", "", text) if text in catalogs else text.rpartition("@")
    if catalog in catalogs and "/" not in skill:
        address = parse_source(catalogs[catalog], ref, path, os.path.dirname(context.places.config))
        return _decide(fetcher, address._replace(skill=skill or address.skill))
    return _decide(fetcher, parse_source(text, ref, path))


def _decide(fetcher: Fetcher, address: Address) -> Location:
    origin = address.origin

    def is_ref(word: str) -> bool:
        return looks_like_commit(word) or fetcher.remote(origin.source).commit_of(word) is not None

    if address.ref_and_path:
        parts = address.ref_and_path.split("/")
        beginnings = ("/".join(parts[:length]) for length in range(len(parts), 0, -1))
        if (ref := next(filter(is_ref, beginnings), None)) is None:
            shown = without_credentials(origin.source)
            message = f"{shown} has no branch, tag or commit at the start of {address.ref_and_path}."
            raise SkilldError("bad-source", shown, message, "Check the address. The branch may be gone.")
        origin = origin._replace(ref=origin.ref or ref)
        shown_path = address.ref_and_path[len(ref) + 1 :]
        return Location(origin._replace(path=origin.path or _folder_of_page(fetcher, origin, shown_path)))
    if word := address.ref_or_skill or address.ref_or_anchor:
        if is_ref(word):
            return Location(origin._replace(ref=origin.ref or word), address.skill)
        if address.ref_or_skill:
            return Location(origin, word)
        return Location(origin, address.skill, (f"#{word} is no branch or tag, so it is passed over.",))
    return Location(origin, address.skill)


def _folder_of_page(fetcher: Fetcher, origin: Origin, path: str) -> str:
    """Return the folder to install from, for the page of a folder or a file: the skill that it lies in."""
    tree = fetcher.open(origin._replace(path="")).tree
    node = tree.find(path)
    if os.path.basename(path) == SKILL_FILE or (node and node.kind is NodeKind.FILE):
        path = os.path.dirname(tree.resolve(path).path if node else path)
    if os.path.basename(path) == ".claude-plugin":
        path = os.path.dirname(path)
    folder = path
    while folder and not is_skill_folder(tree, folder):
        folder = os.path.dirname(folder)
    return folder or path
