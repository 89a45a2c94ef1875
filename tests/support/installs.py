"""Reads what is installed in a test's home."""

import json


def locked(home):
    return json.loads((home.managed / "skilld.lock.json").read_text())["skills"]


def installed(home):
    return sorted(home.links(home.claude))
