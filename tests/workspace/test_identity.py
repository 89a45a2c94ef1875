"""Who connects, and which skills that resolves to."""

import json
import socket

from tests.support.home import codes
from tests.support.team import ME, forced
from tests.support.terminal import on_terminal


def identity(team):
    return json.loads((team / ".exobrain.json").read_text())


def tiers(report):
    return {skill["link"]: skill["tier"] for skill in report["agents"][0]["skills"]}


def test_flags_win_over_the_file_and_its_other_keys_stay(team):
    team.write(
        ".exobrain.json", {"connected_scopes": ["people/teammate"], "person": "teammate", "tools": {"a": 1}}
    )
    assert "drafts.people__teammate" in tiers(team.json("connect", "claude"))
    team.connect("codex", *ME, "--scope", "groups/web/")
    assert identity(team) == {
        "connected_scopes": ["people/me/hosts/laptop", "groups/web"],
        "person": "me",
        "tools": {"a": 1},
        "agents": ["claude", "codex"],
    }
    assert "drafts.people__teammate" not in team.links("claude")
    team.connect("codex", "--guest")
    assert identity(team) == {"connected_scopes": [], "tools": {"a": 1}, "agents": ["claude", "codex"]}


def test_connect_brings_back_the_identity_that_git_clean_removed(team, home):
    team.connect("claude")
    before = identity(team)
    team.git("clean", "-fdx")
    assert "[x]" not in on_terminal(home, "connect", "claude", "-C", team.top)[1]
    assert identity(team) == before
    assert "notes.people__me" in team.links("claude")
    team.connect("claude", "--guest")
    team.git("clean", "-fdx")
    assert team.json("connect", "claude")["agents"][0]["scopes"] == ["global"]


def test_without_a_terminal_one_is_a_guest_and_is_asked_later(team):
    assert team.json("connect", "claude")["agents"][0]["scopes"] == ["global"]
    assert not (team / ".exobrain.json").exists()


def test_flags_that_name_nothing_create_nothing(team):
    before = team.files()
    for flags, words in [
        (("--handle", "teamate"), "Did you mean teammate?"),
        (("--scope", "../origin"), "is not a scope"),
        (("--scope", "people"), "is not a scope"),
        (("--host", "laptop"), "--handle"),
        (("--relink", "--guest"), "never changes"),
        (("--configure",), "needs a terminal"),
    ]:
        assert words in team.run("connect", "claude", *flags, code=2).stderr
        assert team.files() == before, flags


def test_a_person_wins_a_tie_and_a_host_must_be_theirs(team):
    team.write("groups/teammate/AGENTS.md", "")
    assert (
        "no host laptop" in team.run("connect", "claude", "--handle", "Teammate", "--host", "laptop").stderr
    )
    assert identity(team)["connected_scopes"] == ["people/teammate"]


def test_menu_has_the_person_and_host_ticked(team, home):
    host = f"people/me/hosts/{socket.gethostname().partition('.')[0]}"
    team.write(f"{host}/AGENTS.md", "")
    team.git("config", "user.email", "me@example.com")
    code, screen = on_terminal(home, "connect", "claude", "-C", team.top, typed="1 x\n\n")
    assert code == 0
    assert screen.index("1  [ ] groups/web") < screen.index(f"[x] {host}") < screen.index("1  [x] groups/web")
    assert identity(team)["connected_scopes"] == ["groups/web", "people/me", host]
    assert identity(team)["person"] == "me"
    assert "[x]" not in on_terminal(home, "connect", "codex", "-C", team.top)[1]
    on_terminal(home, "connect", "claude", "--configure", "-C", team.top, typed="1\n\n")
    assert "deploy.groups__web" not in team.links("claude")


def test_chain_has_every_scope_on_the_way_the_seed_and_local(team, home):
    team.write("seed/AGENTS.md", "")
    home.link(team / "local", home.write("private/AGENTS.md", "").parent)
    report = team.connect("claude", *ME, "--scope", "local", "--scope", "groups/web")
    assert report["agents"][0]["scopes"] == [
        "global",
        "local",
        "seed",
        "groups/web",
        "people/me",
        "people/me/hosts/laptop",
    ]


def test_owners_overrides_and_filters(team):
    team.declare(
        "",
        {"name": "theirs", "owner": "teammate", "tier": "always"},
        {"name": "opted", "owner": "teammate", "tier": "always"},
        forced("not-codex", skipAgents=["codex"]),
    )
    team.home.skill(team / "skills/undeclared")
    team.declare("groups/web", forced("review"), {"name": "triage", "from": "global", "tier": "off"})
    team.declare(
        "people/me",
        {"name": "opted", "from": "global", "tier": "optional"},
        {"name": "triage", "from": "global", "tier": "always"},
        {"name": "deploy", "from": "groups/web", "tier": "off", "agent": "claude"},
        {"name": "drafts", "from": "people/teammate", "tier": "unlisted"},
    )
    assert tiers(team.connect("codex", *ME, "--scope", "groups/web")) == {
        "review": "always",
        "review.groups__web": "always",
        "deploy.groups__web": "always",
        "triage": "always",
        "just-codex": "always",
        "notes.people__me": "always",
        "opted": "optional",
        "hint-codex": "optional",
        "hidden": "unlisted",
        "drafts.people__teammate": "unlisted",
    }
    team.json("connect", "claude")
    assert "not-codex" in team.links("claude")
    assert "deploy.groups__web" not in team.links("claude")


def test_without_a_stored_person_the_chain_tells_the_owner(team):
    team.write("scopes.json", {"scopes": [{"type": "person", "collection": "staff"}]})
    team.write("staff/x/AGENTS.md", "")
    team.declare("staff/x", {"name": "own", "owner": "x", "tier": "always"})
    links = tiers(team.connect("claude", "--scope", "staff/x", "--scope", "people/me"))
    assert "own.staff__x" in links
    assert "notes.people__me" not in links


def test_a_lost_scope_or_skill_is_a_warning_and_the_rest_is_wired(team, home):
    team.connect("claude")
    (team / "people/me/hosts/laptop/AGENTS.md").unlink()
    team.declare("", {"name": "nothing", "from": "groups/web", "tier": "always"})
    team.declare(
        "people/me", *({"name": name, "from": "global", "tier": "off"} for name in ("reviw", "deleted"))
    )
    assert codes(home.sync()) == ["scope-missing", "skill-left-out", "skill-left-out"]
    assert "notes.people__me" in team.links("claude")
