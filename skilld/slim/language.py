"""The wording of the page, the reports and the shells, in English and Chinese."""

import functools
import json
import os

LANGUAGES = ("en", "zh")


def language(chosen: str | None = None) -> str:
    names = ("LC_ALL", "LC_MESSAGES", "LANG")
    return chosen or ("zh" if next(filter(None, map(os.environ.get, names)), "").startswith("zh") else "en")


@functools.cache
def wording(lang: str) -> dict[str, str]:
    name = lang if lang in LANGUAGES else "en"
    with open(os.path.join(os.path.dirname(__file__), "wording", f"{name}.json"), encoding="utf-8") as file:
        words: dict[str, str] = json.load(file)
    return words


def say(lang: str, key: str, **values: object) -> str:
    return wording(lang)[key].format(**values)
