"""`slim fit`, and "on demand" as a decision of the review."""

import json
import os

import pytest

from tests.support.home import codes
from tests.support.records import claude_session, decide

NAMES = [f"skill-{number:02}" for number in range(12)]
DESCRIPTION = "Does a thing." + " It is very good." * 17  # with its name, an entry has 106 tokens
FINDER = "skilld-find"


@pytest.fixture
def grown(home):
    home.configure("lib managed = true", agents=["claude"])
    for name in NAMES:
        os.utime(home.skill(f"lib/{name}", description=DESCRIPTION) / "SKILL.md", (0, 0))
    home.sync("--no-check")
    return home


def fit(home, tokens):
    return home.json("slim", "fit", "--tokens", str(tokens), "--yes")


def listed(home):
    return sorted(home.links(home.claude))


def test_it_shows_and_asks_is_one_operation_and_changes_nothing_the_second_time(grown):
    asked = grown.run("slim", "fit", "--tokens", "450", code=1)
    for words in ("12 skills in 1,260 tokens -> 4 skills in", "no slash command", "skilld suggest --on"):
        assert words in asked.stdout
    assert listed(grown) == NAMES
    assert fit(grown, 450)["skills"] == NAMES[3:]
    assert listed(grown) == [*NAMES[:3], FINDER]  # a fourth would fit, but for the finder
    assert not fit(grown, 450)["changed"]
    grown.run("undo", "--yes")
    assert listed(grown) == NAMES


def test_it_does_not_repeat_the_old_warnings_of_all_that_it_moves(grown):
    grown.skill("lib/twin", name=NAMES[0], description="Another.")
    assert "duplicate-name" in grown.run("sync", "--no-check").stderr
    said = grown.run("slim", "fit", "--tokens", "0", "--yes").stderr
    assert "duplicate-name" not in said
    assert "Still open from before: 1 warning" in said


def test_it_lists_nothing_that_the_user_has_put_on_demand(grown):
    grown.run("enable", NAMES[0], "--on-demand")
    assert not fit(grown, 9000)["changed"]
    fit(grown, 450)
    assert listed(grown) == [*NAMES[1:4], FINDER]


def test_it_keeps_the_used_and_then_the_own_and_new(grown):
    for name in ("installed", "installed-long-ago"):
        grown.skill(f"upstream/{name}", description=DESCRIPTION[:-20])
    grown.run("install", str(grown / "upstream"), "--all", "--yes")
    os.utime(grown / "lib/installed-long-ago/SKILL.md", (0, 0))
    os.utime(grown / "lib/skill-10/SKILL.md")
    claude_session(grown, "one", 3, "shop", "skill-11")
    assert "installed-long-ago" in fit(grown, 1420)["skills"]
    assert len(fit(grown, 420)["skills"]) > 5
    assert listed(grown) == ["installed", "skill-10", "skill-11", FINDER]
    fit(grown, 300)
    assert listed(grown) == ["skill-10", "skill-11", FINDER]
    fit(grown, 200)
    assert listed(grown) == ["skill-11", FINDER]


def test_what_cannot_move_stays_and_counts(grown):
    grown.skill(".claude/skills/by-hand", description=DESCRIPTION)
    grown.write("lib/skill-11/agents/openai.yaml", "policy:\n  allow_implicit_invocation: false\n")
    grown.run("slim", "apply", decide(grown, "--set", "skill-10=trigger:one,two"), "--yes")
    grown.run("slim", "review", "--critical", "skill-09")
    fit(grown, 560)
    assert listed(grown) == ["skill-00", *NAMES[9:], FINDER]
    assert "stays too long for Claude Code" in grown.run("slim", "fit", "--tokens", "0", "--yes").stdout
    assert listed(grown) == [*NAMES[9:], FINDER]
    assert not fit(grown, 0)["changed"]
    assert codes(grown.json("status", code=3)) == []


def test_a_listed_skill_keeps_listed_what_it_needs(grown):
    for name, needed in (("skill-00", "skill-11"), ("skill-11", "skill-10"), ("skill-01", "skill-09")):
        with open(grown / f"lib/{name}/SKILL.md", "a") as file:
            file.write(f"First read `../{needed}/SKILL.md`.\n")
        os.utime(grown / f"lib/{name}/SKILL.md", (0, 0))
    fit(grown, 560)
    assert listed(grown) == ["skill-00", "skill-02", "skill-10", "skill-11", FINDER]
    grown.run("slim", "audit")
    grown.run("slim", "review", "--critical", "skill-11")
    fit(grown, 0)
    assert listed(grown) == ["skill-10", "skill-11", FINDER]
    assert codes(grown.json("status", code=3)) == []


def test_it_is_the_remedy_for_an_agents_own_budget(grown):
    def over_budget():
        return [each for each in grown.json("check", "lint")["findings"] if each["rule"] == "over-budget"]

    grown.write(".claude/settings.json", json.dumps({"env": {"SLASH_COMMAND_TOOL_CHAR_BUDGET": "7500"}}))
    assert over_budget()[0]["remedy"].endswith("skilld slim fit")
    grown.run("slim", "fit", "--yes")
    assert (listed(grown), over_budget()) == ([*NAMES[:2], FINDER], [])


@pytest.mark.parametrize("tokens", ["-1", "many"])
def test_a_bad_number_of_tokens_is_refused(home, tokens):
    home.configure("lib")
    assert "--tokens" in home.run("slim", "fit", "--tokens", tokens, code=2).stderr


def test_a_review_puts_on_demand_and_any_other_decision_ends_that(grown):
    def on_demand():
        return json.loads(grown.policy.read_text()).get("on_demand", [])

    grown.skill(".claude/skills/by-hand")
    chosen = ["by-hand", *NAMES[:4]]
    decide(grown, *(f"--set={name}=on-demand" for name in chosen))
    plan = grown.json("slim", "plan")
    assert plan["counts"]["on-demand"] == 5
    assert any("slash command" in risk for risk in plan["risks"])
    grown.run("slim", "apply", plan["id"], "--yes")
    assert (on_demand(), listed(grown)) == (chosen, [*NAMES[4:], FINDER])
    grown.run("enable", "by-hand")
    grown.run("slim", "recheck")
    grown.run("slim", "restore", NAMES[3], "--global")
    (grown / "shop").mkdir()
    places = ("global", "trigger:one,two", "project:~/shop")
    settings = (f"--set={name}={place}" for name, place in zip(NAMES, places, strict=False))
    grown.run("slim", "apply", decide(grown, "--set=by-hand=global", *settings), "--yes")
    assert (on_demand(), listed(grown)) == ([], ["by-hand", *NAMES[:2], *NAMES[3:]])


def test_the_audit_knows_that_an_on_demand_skill_costs_nothing_and_is_still_used(grown):
    grown.write("lib/skill-11/agents/openai.yaml", "policy:\n  allow_implicit_invocation: false\n")
    claude_session(grown, "old", 90, "shop")
    claude_session(grown, "new", 3, "shop", "skill-00")
    grown.run("enable", "*", "--on-demand")
    said = grown.run("slim", "audit").stdout
    assert "11 are on demand" in said
    assert "skill-00" not in said  # among the costliest
    rows = {each["name"]: each for each in grown.json("slim", "audit")["inventory"]["skills"]}
    facts = ("placement", "suggestedDecision", "actualCallCount")
    assert [[rows[name][key] for key in facts] for name in NAMES[:2]] == [
        ["on-demand", "on-demand", 1],
        ["on-demand", "on-demand", 0],
    ]
    assert "Only you may call it" in grown.run("slim", "review", "--set=skill-11=on-demand", code=1).stderr
    assert "It was last used 3 d" in grown.run("why", "skill-00").stdout
    assert grown.json("why", "skill-01")["last_used"] is None
