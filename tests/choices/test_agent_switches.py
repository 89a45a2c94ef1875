"""`disable --agent` and `enable --agent`."""

import json

from tests.support.home import codes


def has(home, name):
    """Return the agents' folders that have a link of this name."""
    return [each for each in (".claude", ".agents", ".codex") if name in home.links(f"{each}/skills")]


def test_a_skill_is_disabled_for_one_agent_and_enabled_again(synced):
    shown = synced.run("disable", "review", "--agent", "codex").stdout
    assert "review is disabled for codex." in shown
    assert "skilld enable review --agent codex" in shown
    assert has(synced, "review") == [".claude"]
    policy = json.loads(synced.policy.read_text())
    assert (policy["version"], policy["disabled"], policy["disabled_for"]) == (1, [], {"review": ["codex"]})
    why = synced.json("why", "review")
    assert (why["disabled_for"], why["agents"]["codex"]["reason"]) == (["codex"], "it is disabled for codex")
    assert "disabled for codex" in synced.run("list").stdout
    assert not synced.json("disable", "review", "--agent", "codex")["changed"]
    synced.run("enable", "review", "--agent", "codex")
    assert (has(synced, "review"), "disabled_for" in synced.policy.read_text()) == (
        [".claude", ".agents"],
        False,
    )


def test_selectors_and_several_agents_can_be_given_and_a_plain_enable_ends_it(synced):
    synced.run("disable", "*", "--agent", "codex", "--agent", "claude")
    assert has(synced, "review") == has(synced, "deploy") == []
    synced.run("enable", "rev*", "--agent", "codex")
    synced.run("enable", "deploy")
    assert (has(synced, "review"), has(synced, "deploy")) == ([".agents"], [".claude", ".agents"])
    synced.run("undo", "--yes")
    assert has(synced, "deploy") == []


def test_an_agent_that_shares_a_folder_is_said_to_get_it_still(home):
    home.configure("lib", agents=["claude", "opencode"])
    home.skill("lib/deploy")
    result = home.run("disable", "deploy", "--agent", "opencode")
    assert "deploy is disabled for opencode, but OpenCode can load it from ~/.claude/skills." in result.stderr
    assert (
        "can still load it from ~/.claude/skills"
        in home.json("why", "deploy")["agents"]["opencode"]["reason"]
    )


def test_an_agent_that_shares_a_projects_folder_is_said_to_get_it_still(home):
    home.configure("lib", agents=["codex", "gemini"])
    home.skill("lib/deploy")
    home.commit("shop")
    home.run("set", "add", "ops", "deploy")
    home.run("set", "use", "ops", "--project", cwd=home / "shop")
    [problem] = home.json("disable", "deploy", "--agent", "gemini")["problems"]
    assert (problem["code"], "~/shop/.agents/skills" in problem["message"]) == ("filter-leak", True)


def test_what_cannot_be_meant_is_refused(synced):
    assert codes(synced.json("disable", "review", "--agent", "codx", code=2)) == ["unknown-agent"]
    synced.run("disable", "deploy", "--agent", "codex", "--root", "host", code=2)
    assert not synced.policy.exists()
    synced.run("disable", "review")
    assert "disabled for every agent" in synced.run("enable", "review", "--agent", "codex", code=1).stderr
