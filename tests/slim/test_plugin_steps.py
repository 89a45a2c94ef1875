"""A plugin's way through review, plan, apply and recheck."""

import json

import pytest

from tests.support.home import codes
from tests.support.records import decide

PLUGIN = "claude:tools@shop"


def settings(enabled):
    return json.dumps({"enabledPlugins": {"tools@shop": enabled}})


@pytest.fixture
def with_plugin(synced):
    folder = synced.skill(".claude/plugins/cache/shop/tools/1/skills/tool").parents[1]
    installed = {"plugins": {"tools@shop": [{"installPath": str(folder)}]}}
    synced.write(".claude/plugins/installed_plugins.json", json.dumps(installed))
    synced.write(".claude/settings.json", settings(enabled=True))
    return synced


def test_recheck_reports_a_plugin_that_is_switched_back(with_plugin):
    home = with_plugin
    disable = f"echo '{settings(enabled=False)}' > {home / '.claude/settings.json'}"
    home.program("claude", f'case "$2" in --help) echo "  disable";; disable) {disable};; esac')
    receipt = home.json("slim", "apply", decide(home, "--plugin", f"{PLUGIN}=off"), "--yes")
    assert receipt["done"] == [{"name": PLUGIN, "group": "plugin-level", "state": "off", "reason": None}]
    assert codes(home.json("slim", "recheck")) == []
    assert "There is nothing to apply." in home.run("slim", "plan").stdout
    home.write(".claude/settings.json", settings(enabled=True))
    assert codes(home.json("slim", "recheck", code=1)) == ["slim-vanished"]


def test_plugin_that_could_not_be_switched_is_not_drift(with_plugin):
    home = with_plugin
    receipt = home.json("slim", "apply", decide(home, "--plugin", f"{PLUGIN}=off"), "--yes")
    assert [row["name"] for row in receipt["notVerified"]] == [PLUGIN]
    assert codes(home.json("slim", "recheck")) == []
