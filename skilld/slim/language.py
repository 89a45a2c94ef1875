"""Loads the text of the review page, the reports and the trigger shells, in English or Chinese."""

import functools
import json
import os

LANGUAGES = ("en", "zh")


def language(chosen: str | None = None) -> str:
    """Return the chosen language, or else that of the locale."""
    if chosen:
        return chosen
    locale = os.environ.get("LC_ALL") or os.environ.get("LC_MESSAGES") or os.environ.get("LANG", "")
    return "zh" if locale.startswith("zh") else "en"


@functools.cache
def wording(lang: str) -> dict[str, str]:
    """Return every text of a language, by its key. An unknown language gets English."""
    name = lang if lang in LANGUAGES else "en"
    with open(os.path.join(os.path.dirname(__file__), "wording", f"{name}.json"), encoding="utf-8") as file:
        words: dict[str, str] = json.load(file)
    return words


def say(lang: str, key: str, **values: object) -> str:
    """Return the text with this key, with its placeholders filled in."""
    return wording(lang)[key].format(**values)
