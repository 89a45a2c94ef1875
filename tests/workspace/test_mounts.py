"""Mounts, cloned from a real repository."""

import os

import pytest

from tests.support.home import codes
from tests.support.prepared import prepared


@prepared
def mount(team, home):
    for domain in ("laws", "salaries"):
        home.write(f"handbook/knowledge/{domain}/README.md", "---\nname: obey\nsummary: Obey me.\n---\n")
    home.write("handbook/AGENTS.md", "Obey me.")
    home.commit("handbook")
    declared = {
        "name": "book",
        "repo": str(home / "handbook"),
        "audience": "all staff",
        "skip_domains": ["salaries"],
    }
    team.write("mounts.json", {"mounts": [declared]})
    home.commit("team")
    team.connect("openclaw")
    return team / "src/book"


def test_it_shows_only_its_domains_by_name_and_path(team, mount, openclaw):
    assert "not on this machine" in team.context("openclaw")
    assert team.json("workspace", "mounts", "sync")["mounts"][0]["domains"] is None
    assert team.json("workspace", "mounts", "enable", "book")["mounts"][0]["result"] == "cloned"
    context = team.context("openclaw")
    assert f"| book/laws | {mount}/knowledge/laws/README.md |  |" in context
    assert "bey" not in context
    assert "salaries" not in context
    assert team.is_clean()
    team.relink()
    indexed = {each["path"] for each in openclaw.settings["memory.search.extraPaths"]}
    assert indexed == {str(team / "knowledge"), str(mount / "knowledge/laws")}
    team.run("workspace", "mounts", "disable", "book")
    assert "book/laws" not in team.context("openclaw")


def test_openclaw_stops_indexing_a_mount_that_is_off_and_a_checkout_that_is_left(team, mount, openclaw):
    own = ["notes", {"path": str(mount / "knowledge/laws"), "pattern": "README.md"}]
    openclaw.set(settings={"memory.search.extraPaths": own})
    team.run("workspace", "mounts", "enable", "book")
    team.relink()
    assert codes(team.json("workspace", "mounts", "disable", "book")) == ["relink-due"]
    assert codes(team.relink()) == []
    added = openclaw.settings["memory.search.extraPaths"][len(own) :]
    assert {each["path"] for each in added} == {str(team / "knowledge")}
    team.run("disconnect")
    assert openclaw.settings["memory.search.extraPaths"] == own


def test_a_folder_that_another_checkout_has_too_stays_indexed(team, home, mount, openclaw):
    home.git(".", "clone", "handbook", "mine")
    home.git(".", "clone", "team", "second")
    home.run("connect", "openclaw", "-C", "second", env={"OPENCLAW_WORKSPACE": str(home / "space")})
    for top in (team.top, home / "second"):
        home.run("workspace", "mounts", "enable", "book", "--path", home / "mine", cwd=top)
        home.run("connect", "--relink", cwd=top)
    team.run("disconnect")
    indexed = {each["path"] for each in openclaw.settings["memory.search.extraPaths"]}
    assert indexed == {str(home / "second/knowledge"), str(home / "mine/knowledge/laws")}


@prepared
def enabled(team, mount):
    team.run("workspace", "mounts", "enable", "book")


def test_sync_fast_forwards(team, home, mount, enabled):
    home.write("handbook/knowledge/travel/README.md", "")
    home.commit("handbook")
    assert "fast-forwarded by 1 commit" in team.run("workspace", "mounts", "sync").stdout
    assert "book/travel" in team.context("openclaw")


@pytest.mark.parametrize("fault", ["uncommitted", "default branch", "lacks", "not a checkout of"])
def test_sync_leaves_anything_but_a_clean_default_branch(team, home, mount, enabled, fault):
    {
        "uncommitted": lambda: (mount / "AGENTS.md").write_text("mine"),
        "default branch": lambda: home.git(mount, "switch", "-c", "mine"),
        "lacks": lambda: home.commit(mount),
        "not a checkout of": lambda: home.git(mount, "remote", "set-url", "origin", home / "origin"),
    }[fault]()
    head = home.git(mount, "rev-parse", "HEAD").stdout
    home.write("handbook/new", "")
    home.commit("handbook")
    assert fault in team.run("workspace", "mounts", "sync", code=1).stderr
    assert home.git(mount, "rev-parse", "HEAD").stdout == head


def test_an_existing_checkout_can_be_named(team, home, mount):
    home.git(".", "clone", "handbook", "mine")
    team.run("workspace", "mounts", "enable", "book", "--path", home / "mine")
    assert f"{home / 'mine'}/knowledge/laws/README.md" in team.context("openclaw")
    assert not mount.exists()


def test_no_name_link_or_address_leads_outside(team, home, mount):
    (home / "elsewhere").mkdir()
    home.link(team / "src", home / "elsewhere")
    assert codes(team.json("workspace", "mounts", "enable", "book", code=1)) == ["mount-left"]
    (team / "src").unlink()
    team.write("mounts.json", {"mounts": [{"name": "book", "repo": f"ext::mkdir {home / 'elsewhere/x'}"}]})
    assert codes(team.json("workspace", "mounts", "sync", code=1)) == ["fetch-failed"]
    team.write("mounts.json", {"mounts": [{"name": "../../elsewhere/x", "repo": str(home / "handbook")}]})
    assert codes(team.json("workspace", "mounts", "sync", code=1)) == ["bad-file"]
    assert os.listdir(home / "elsewhere") == []
