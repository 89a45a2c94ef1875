"""The policy: the choices that were made by command, kept beside the config."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from skilld.files import read_file, write_file
from skilld.paths import absolute, home, tilde
from skilld.problems import InputError, reason
from skilld.statefile import too_new, unwritable
from skilld.text import decode

VERSION = 1


class Policy(NamedTuple):
    disabled: frozenset[str] = frozenset()  # names, case-folded
    disabled_sources: frozenset[str] = frozenset()  # paths
    other: Mapping[str, Any] = {}  # keys that this version does not know, kept when it rewrites the file

    @property
    def has_choices(self) -> bool:
        return bool(self.disabled or self.disabled_sources)


def read_policy(path: str) -> Policy | None:
    """None when the file is missing or empty."""
    try:
        return parse_policy(decode(read_file(path)), path)
    except FileNotFoundError:
        return None
    except OSError as failure:
        raise _invalid(path, f"cannot be read: {reason(failure)}") from failure


def parse_policy(text: str, path: str) -> Policy | None:
    try:
        content = json.loads(text.strip() or "{}")
    except (ValueError, RecursionError) as failure:
        raise _invalid(path, f"is not valid JSON: {failure}") from failure
    if content == {}:
        return None
    if not isinstance(content, dict) or type(content.get("version")) is not int:
        raise _invalid(path, f'must be an object with "version": {VERSION}')
    if (version := content.pop("version")) > VERSION:
        raise too_new(path, version)
    return Policy(
        frozenset(name.casefold() for name in _pop_texts(content, "disabled", path)),
        frozenset(absolute(source, home()) for source in _pop_texts(content, "disabled_sources", path)),
        content,
    )


def render_policy(policy: Policy) -> str:
    content = {
        **policy.other,
        "version": VERSION,
        "disabled": sorted(policy.disabled),
        "disabled_sources": sorted(map(tilde, policy.disabled_sources)),
    }
    return json.dumps(content, indent=2, sort_keys=True) + "\n"


def write_policy(path: str, policy: Policy) -> None:
    try:
        write_file(path, render_policy(policy).encode())
    except OSError as failure:
        raise unwritable(path, failure) from failure


def _pop_texts(content: dict[str, Any], key: str, path: str) -> list[str]:
    value = content.pop(key, [])
    if not isinstance(value, list) or not all(isinstance(item, str) and "\0" not in item for item in value):
        raise _invalid(path, f'must have a list of strings under "{key}"')
    return value


def _invalid(path: str, fault: str) -> InputError:
    return InputError(
        "policy-invalid",
        path,
        f"{tilde(path)} {fault}.",
        "Mend or restore the file. To start again without it, move it away and run:  skilld sync --force",
    )
