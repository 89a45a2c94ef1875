"""Loads the text of the review page, the reports and the trigger shells, in English or Chinese."""

import functools
import json
import os
from typing import NamedTuple

LANGUAGES = ("en", "zh")


def locale_language() -> str:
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
    """Return the text with this key, with its placeholders filled in.

    For a `count` of 1, the text with the key KEY-one is taken, if the language has one.
    """
    words = wording(lang)
    text = words.get(f"{key}-one", words[key]) if values.get("count") == 1 else words[key]
    return text.format(**{name: f"{each:,}" if type(each) is int else each for name, each in values.items()})


class FailureCause(NamedTuple):
    """Why a step of a plan failed, in a form that can be worded in either language."""

    kind: str  # names two texts in the wording: failure.KIND and failure-remedy.KIND
    details: dict[str, str]  # such as the agent and the skill


def failure_cause(kind: str, **details: str) -> FailureCause:
    return FailureCause(kind, details)
