"""A root that cannot be read keeps its links."""

import shutil

import pytest

from tests.support.copies import BOX
from tests.support.home import codes, counts


@pytest.mark.parametrize("lost", [(), ("ledger.json",), ("ledger.json", "skills.json")])
def test_missing_root_keeps_its_links_and_promotes_nothing(synced, lost):
    (synced / "host").rename(synced / "away")
    for name in lost:
        (synced.state / name).unlink()
    (synced.common / "deploy").unlink()
    report = synced.sync(code=1)
    assert (codes(report), counts(report)) == (["root-unavailable"], (0, 0, 0))
    assert synced.links(synced.claude)["deploy"] == "host/deploy"
    assert [s["state"] for s in synced.json("list")["skills"] if s["name"] == "deploy"] == ["shadowed"]
    (synced / "away").rename(synced / "host")
    assert counts(synced.sync()) == (1, 0, 0)
    assert synced.events("skill.removed") == []


def test_missing_root_keeps_its_names_when_the_targets_are_wiped_too(synced):
    for folder in (synced / "host", synced.claude, synced.common):
        shutil.rmtree(folder)
    synced.sync(code=1)
    assert synced.links(synced.claude) == {"review": "team/review"}


@pytest.mark.parametrize("lost", [(), ("ledger.json", "skills.json")])
@pytest.mark.parametrize("leftover", ["edited copy", "somebody's link"])
def test_leftover_from_a_held_root_takes_no_links_from_another_roots_skill(home, leftover, lost):
    home.configure("host", "team", agents=["claude"], more=BOX)
    home.skill("host/deploy")
    home.skill("team/deploy")
    home.sync()
    if leftover == "edited copy":
        home.write("box/deploy/notes.md", "Mine.")
    shutil.rmtree(home / "host/deploy")
    home.sync(code=None)
    if leftover == "somebody's link":
        shutil.rmtree(home / "box/deploy")
        home.link("box/deploy", home / "host/gone")
    (home / "host").rename(home / "away")
    for name in lost:
        (home.state / name).unlink()
    assert counts(home.sync(code=1)) == (0, 0, 0)
    (home.claude / "deploy").unlink()
    home.sync(code=1)
    assert home.links(home.claude) == {"deploy": "team/deploy"}


def test_link_to_something_else_does_not_free_a_held_name(synced):
    (synced / "host").rename(synced / "away")
    (synced.common / "deploy").unlink()
    synced.link(synced.common / "deploy", synced.skill("elsewhere/deploy"))
    (synced.state / "skills.json").unlink()
    synced.sync(code=1)
    assert [s["state"] for s in synced.json("list")["skills"] if s["root"] == "team"] == [
        "shadowed",
        "effective",
    ]


@pytest.mark.parametrize("mode", [0o000, 0o444])
def test_unreadable_root_is_held_even_by_force(synced, mode):
    (synced / "host").chmod(mode)
    report = synced.sync("--force", code=1, unprivileged=True)
    (synced / "host").chmod(0o755)
    assert (codes(report), counts(report)) == (["root-unavailable"], (0, 0, 0))


@pytest.mark.parametrize("path", ["host/deploy", "host/deploy/SKILL.md"])
def test_unreadable_skill_keeps_its_links(synced, path):
    (synced / path).chmod(0)
    report = synced.sync(unprivileged=True)
    (synced / path).chmod(0o755)
    assert (codes(report), counts(report)) == (["unreadable"], (0, 0, 0))


def test_force_releases_a_missing_root(synced):
    synced.skill("host/only")
    synced.sync()
    shutil.rmtree(synced / "host")
    synced.sync("--force", code=1)
    assert synced.links(synced.claude) == {"deploy": "team/deploy", "review": "team/review"}
    assert counts(synced.sync(code=1)) == (0, 0, 0)


def test_empty_root_is_simply_empty(synced):
    shutil.rmtree(synced / "host/deploy")
    assert codes(synced.sync()) == []


def test_optional_root_is_held_only_while_something_links_into_it(home):
    home.configure("host optional = true")
    (home / "host").rmdir()
    assert codes(home.sync()) == []
    home.skill("host/deploy")
    home.sync()
    shutil.rmtree(home / "host")
    assert codes(home.sync(code=1)) == ["root-unavailable"]
    assert codes(home.sync("--force")) == []
    assert home.links(home.claude) == {}


def test_default_managed_root_works_with_no_config_and_is_held(home):
    assert codes(home.sync()) == []
    home.skill(home.managed / "deploy")
    assert counts(home.sync()) == (2, 0, 0)
    shutil.rmtree(home.managed)
    assert codes(home.sync(code=1)) == ["root-unavailable"]
    assert "deploy" in home.links(home.claude)


def test_missing_root_that_is_a_target_is_not_made_again_empty(home):
    home.configure(".agents/skills")
    home.skill(".agents/skills/deploy")
    home.sync()
    home.common.rename(home / "away")
    for _ in range(2):
        assert codes(home.sync(code=1)) == ["root-unavailable"]
    assert not home.common.exists()
    assert "deploy" in home.links(home.claude)


def test_symlink_in_a_root_is_held_while_its_disk_is_away(synced):
    (synced / "disk").mkdir()
    (synced / "host/deploy").rename(synced / "disk/deploy")
    synced.link("host/deploy", synced / "disk/deploy")
    (synced / "disk").rename(synced / "away")
    report = synced.sync()
    assert (codes(report), counts(report)) == (["dangling"], (0, 0, 0))
    synced.sync("--force")
    assert synced.links(synced.claude)["deploy"] == "team/deploy"
