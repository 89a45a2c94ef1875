import json
import shutil

import pytest


def states(home):
    return [skill["state"] for skill in home.json("list")["skills"] if skill["name"] == "deploy"]


def test_disable_by_name_covers_every_source(synced):
    synced.run("disable", "DEPLOY")
    assert states(synced) == ["disabled", "disabled"]
    assert list(synced.links(synced.claude)) == ["review"]
    assert "already" in synced.run("disable", "deploy").stdout
    synced.run("enable", "deploy")
    assert states(synced) == ["effective", "shadowed"]


def test_disable_of_one_source_promotes_the_next(synced):
    assert "The agents get team/deploy" in synced.run("disable", "deploy", "--root", "host").stdout
    assert synced.links(synced.claude)["deploy"] == "team/deploy"
    assert json.loads(synced.policy.read_text())["disabled_sources"] == ["~/host/deploy"]
    synced.run("enable", "deploy", "--root", "host")
    assert synced.links(synced.claude)["deploy"] == "host/deploy"


def test_enable_of_one_source_leaves_the_others_off(synced):
    synced.run("disable", "deploy")
    synced.run("enable", "deploy", "--root", "team")
    assert states(synced) == ["disabled", "effective"]


def test_name_whose_skill_has_gone_can_be_enabled(synced):
    synced.run("disable", "review")
    shutil.rmtree(synced / "team/review")
    synced.run("enable", "review")
    assert json.loads(synced.policy.read_text())["disabled"] == []


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (["disable", "deplyo"], "Did you mean deploy?"),
        (["enable", "deplyo"], "Did you mean deploy?"),
        (["show", "deplyo"], "Did you mean deploy?"),
        (["disable", "deploy", "--root", "taem"], "Did you mean team?"),
        (["disable", "review", "--root", "host"], "It is in team."),
    ],
)
def test_unknown_name_offers_the_nearest(synced, command, words):
    assert words in synced.run(*command, code=1).stderr
    assert not synced.policy.exists()


def test_policy_in_dotfiles_stays_a_symlink_and_keeps_unknown_keys(synced):
    real = synced.write("dotfiles/policy.json", '{"version": 1, "note": "mine"}')
    synced.link(synced.policy, real)
    synced.run("disable", "review")
    assert synced.policy.is_symlink()
    expected = {"disabled": ["review"], "disabled_sources": [], "note": "mine", "version": 1}
    assert real.read_text() == json.dumps(expected, indent=2) + "\n"
