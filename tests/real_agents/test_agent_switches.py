"""`disable --agent`, as real Claude, Codex and Gemini see it."""

import pytest

from tests.real_agents.test_sets import seen

pytestmark = pytest.mark.agents
AGENTS = ("claude", "codex", "gemini")


def test_each_agent_lacks_exactly_the_skill_that_is_disabled_for_it(home, monkeypatch):
    monkeypatch.setenv("PATH", home.env["PATH"])
    home.configure("lib", agents=AGENTS)
    lacking = dict(zip(AGENTS, ("api-read", "blog", "committed"), strict=True))
    names = {"always", *lacking.values()}
    for name in names:
        home.skill(f"lib/{name}")
    for agent, name in lacking.items():
        assert home.json("disable", name, "--agent", agent)["problems"] == []
    assert {agent: seen(home, agent) for agent in AGENTS} == {
        agent: sorted(names - {name}) for agent, name in lacking.items()
    }
    home.run("enable", "committed", "--agent", "gemini")
    assert seen(home, "gemini") == sorted(names)
