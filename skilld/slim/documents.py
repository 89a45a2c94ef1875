"""Says where slimming keeps its JSON files, and reads and writes them.

The tool skill-slimming shares their formats, so no key may change. Times are ISO 8601 text in UTC.
"""

import json
import os
import re
from collections.abc import Callable
from enum import StrEnum
from typing import Any, NamedTuple, TypeVar

from skilld.agents.settings import names_in
from skilld.base import migrations
from skilld.base.codec import decode, encode
from skilld.base.files import read_file, write_file
from skilld.base.paths import Places, tilde
from skilld.base.problems import InputError, SkilldError
from skilld.base.requests import Command
from skilld.base.statefile import VERSION, too_new
from skilld.slim.language import LANGUAGES, locale_language

DEFAULT_PROFILE = "default"
KEPT = 5  # how many of the newest audits stay, and of the plans that were never applied

Json = dict[str, Any]
T = TypeVar("T")


class Measurement(StrEnum):
    """How a figure was obtained."""

    EXACT = "exact"
    OBSERVED = "observed"  # seen in the agents' records, which may have gaps
    ESTIMATED = "estimated"
    UNAVAILABLE = "unavailable"

    def of(self, value: object) -> "Measurement":
        """Return this label for a value, but `unavailable` for None."""
        return Measurement.UNAVAILABLE if value is None else self


class Figure(NamedTuple):
    value: int | None  # without evidence it is None, never 0
    measurement: Measurement


def labelled(value: int | None, measurement: Measurement) -> Figure:
    return Figure(value, measurement.of(value))


class SlimFolders:
    """The folders of the audits, the profiles and the plans. A profile is a separate set of decisions."""

    def __init__(self, places: Places) -> None:
        self.audits = f"{places.data}/slim/audits"
        self.plans = f"{places.data}/slim/plans"
        self.profiles = f"{places.data}/slim/profiles"

    def profile(self, name: str) -> str:
        return f"{self.profiles}/{_checked_name(name, 'profile')}"

    def plan(self, plan_id: str) -> str:
        return f"{self.plans}/{_checked_name(plan_id, 'plan')}"


def _checked_name(name: str, kind: str) -> str:
    """Return the name, or raise if it is not safe as the name of a folder."""
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        message = f"{name} cannot be the name of a {kind}."
        raise InputError("bad-name", name, message, "Use letters, digits and hyphens.")
    return name


def stage_command(stage: str, profile: str) -> str:
    """Return the command that runs a stage of slimming for this profile."""
    option = ("--profile", "" if profile == DEFAULT_PROFILE else profile)
    return str(Command(f"slim {stage}", options=(option,)))


def read_document(path: str, kind: type[T], adjust: Callable[[Json], Json] = dict) -> T | None:
    """Return a file's value, or None if it does not exist. Raise if it is damaged, or of a newer version.

    `adjust` may change the JSON before it is decoded.
    """
    try:
        content = json.loads(read_file(path))
        if content["schemaVersion"] > VERSION:
            raise too_new(path, content["schemaVersion"])
        return decode(kind, adjust(migrations.upgraded(os.path.basename(path), content)))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as failure:
        remedy = "Restore an earlier version of it, or move it away."
        raise SkilldError("damaged", path, f"{tilde(path)} is damaged.", remedy) from failure


def as_document(value: object) -> Json:
    return {"schemaVersion": VERSION, **encode(value)}


def write_document(value: object, *paths: str) -> None:
    content = json.dumps(as_document(value), indent=1).encode() + b"\n"
    for path in paths:
        write_file(path, content)


def next_number(folder: str) -> int:
    """Return one more than the highest number that starts a name in the folder.

    Names are numbered so that their order does not depend on the clock.
    """
    matches = (re.match(r"\d+", name) for name in names_in(folder))
    return max((int(match[0]) for match in matches if match), default=0) + 1


class _Preferences(NamedTuple):
    lang: str


def stage_language(places: Places, profile: str, chosen: str | None, *, keep: bool = True) -> str:
    """Return the `chosen` language, or else the profile's, or the locale's. `keep` stores a chosen one."""
    path = f"{SlimFolders(places).profile(profile)}/preferences.json"
    if chosen:
        if keep:
            write_document(_Preferences(chosen), path)
        return chosen
    stored = read_document(path, _Preferences)
    return stored.lang if stored and stored.lang in LANGUAGES else locale_language()
