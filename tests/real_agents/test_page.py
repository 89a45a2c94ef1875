"""The library page asks real agents, and shows what they have proven and what their models got."""

import subprocess

import pytest
from playwright.sync_api import expect

from tests.support.browser import press, start_page
from tests.support.home import tool
from tests.web.conftest import browser, open_page  # noqa: F401

pytestmark = pytest.mark.agents

PATIENCE = 600_000  # milliseconds, for agents that start on a loaded machine


def test_cells_are_proven_by_the_agents_themselves(open_page, home):  # noqa: F811
    subprocess.run([tool("ip"), "link", "set", "lo", "up"], check=True)  # in the namespace without a network
    home.configure("lib", agents=["claude", "codex"], more='[discovery]\ntimeout = "5m"\n')
    home.skill("lib/plain")
    home.write("lib/bare/SKILL.md", "---\nname: bare\n---\n\nIt has no description.\n")
    home.sync("--no-check")
    page = open_page(f"{start_page(home, 'ui')[1]}#agents")
    plain, bare = (page.get_by_role("row", name=name).get_by_role("cell") for name in ("plain", "bare"))
    expect(plain).to_have_text(["has itDisable", "has itDisable"])

    press(page, "Ask the agents")
    expect(page.get_by_role("dialog")).to_contain_text("The discovery check failed", timeout=PATIENCE)
    page.keyboard.press("Escape")
    expect(plain).to_have_text(["loads itDisable", "loads itDisable"])
    expect(bare).to_contain_text(["loads it", "skips itDisableWhen it was last asked"])

    press(page, "Measure what the models get")
    expect(page.get_by_role("dialog")).to_contain_text("The context check", timeout=PATIENCE)
    page.keyboard.press("Escape")
    # Codex sends no descriptions.
    expect(plain).to_have_text(["loads itin fullDisable", "loads itname onlyDisable"])
    expect(bare.last).to_contain_text("absent")
    page.get_by_role("link", name="plain").click()
    expect(page.get_by_role("row", name="Codex")).to_contain_text("It sends no descriptions unless")
