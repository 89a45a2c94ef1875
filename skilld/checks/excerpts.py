"""Gives a report the function that masks what it quotes from a skill."""

from collections.abc import Container

from skilld.base.paths import nearest_of
from skilld.base.text import Mask
from skilld.config import Config


def mask_for(config: Config) -> Mask:
    def mask(text: str) -> str:
        # The rules are slow to compile, and most runs quote nothing.
        from skilld.checks.leaks.masking import mask_with_file

        return mask_with_file(text, config.leaks.patterns_file)

    return mask


def masked_path(mask: Mask, path: str, tops: Container[str]) -> str:
    """Mask the part of a path that lies below one of these folders, which the user has named."""
    top = nearest_of(path, tops)
    return top + mask(path[len(top) :]) if top else path
