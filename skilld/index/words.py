"""Splits text into the words that are indexed and searched for."""

import re
import unicodedata


def words(text: str) -> list[str]:
    """Return the words in lower case and without accents. Each has only letters and digits."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text).casefold())
    return re.findall(r"[^\W_]+", plain)
