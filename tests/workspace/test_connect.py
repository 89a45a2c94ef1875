"""`connect` and `disconnect`, for each agent."""

import json
import os
import shutil

import pytest

from tests.support.home import codes, snapshot
from tests.support.prepared import prepared
from tests.support.team import AGENTS, FOLDERS, ME, WORKSPACE, forced


@prepared
def with_claude(team):
    team.connect("claude")


@prepared
def with_codex(team):
    team.connect("codex")


@prepared
def all_connected(team):
    for agent in AGENTS:
        assert codes(team.connect(agent)) == []


def test_each_agent_gets_only_its_own_links_and_only_in_the_checkout(team, home, all_connected):
    for agent in AGENTS:
        assert team.links(agent) == {
            "review": "team/skills/review",
            f"just-{agent}": f"team/skills/just-{agent}",
            "notes.people__me": "team/people/me/skills/notes",
        }
    assert team.is_clean()
    assert home.links(".claude/skills") == home.links(".agents/skills") == {}
    assert not (home / ".codex").exists()


def test_each_agent_reads_only_its_own_context(team, all_connected):
    for agent in AGENTS:
        context = team.context(agent)
        for scope in ("everybody", "people/me", "people/me/hosts/laptop"):
            assert (
                context.count(f"rules of {scope}\n") == context.count(f"sidecar of {scope} for {agent}") == 1
            )
        assert f"| hint-{agent} | skills/hint-{agent}/SKILL.md | About hint-{agent}. |" in context
        assert "| tracker | tools/tracker.md | Where the tickets are. |" in context
        assert "| billing | knowledge/billing/README.md | How we charge. |" in context
        for absent in (
            "teammate",
            "groups/web",
            "hidden",
            *(f"{w}{o}" for o in AGENTS if o != agent for w in ("for ", "hint-")),
        ):
            assert absent not in context


def test_connecting_again_writes_nothing(team, home, openclaw, all_connected):
    before = team.files()
    for agent in AGENTS:
        team.connect(agent)
    team.relink()
    home.sync()
    assert team.files() == before
    assert len(openclaw.calls("config", "set")) == 1


def test_context_goes_from_shallow_to_deep_and_ends_with_the_indexes(team):
    team.connect("codex", *ME, "--scope", "groups/web")
    context = team.context("codex")
    parts = ["rules of everybody", "everybody for codex", "rules of groups/web", "rules of people/me\n"]
    parts += ["laptop for codex", "# Optional skills", "# Tools", "# Knowledge domains"]
    assert sorted(parts, key=context.index) == parts


def test_a_context_that_codex_would_cut_short_starts_by_saying_where_the_rest_is(team, home, with_codex):
    assert "read the rest" not in team.context("codex")
    team.write("AGENTS.md", "long " * 7000)
    home.sync()
    assert "read the rest from that file" in team.context("codex").partition("\n")[0]


def test_claude_imports_the_live_files_and_the_root_file_only_once(team):
    team.write("CLAUDE.md", "@AGENTS.md\n")
    team.write("groups/a b/AGENTS.md", "spaced\n")
    team.connect("claude", "--scope", "groups/a b")
    imports = [
        line for line in (team / ".claude/connected-scopes.md").read_text().splitlines() if line[:1] == "@"
    ]
    assert imports == ["@../groups/a\\ b/AGENTS.md"]


def test_index_without_rows_is_removed_with_its_import(team, home, with_claude):
    shutil.rmtree(team / "tools")
    assert {each["path"] for each in home.sync()["files"]} == {
        str(team / ".claude/tools-index.md"),
        str(team / ".claude/CLAUDE.md"),
    }
    assert "tools-index" not in (team / ".claude/CLAUDE.md").read_text()


def test_deepest_tool_doc_wins_and_templates_are_left_out(team):
    team.write("people/me/tools/tracker.md", "---\nx: y\n---\n\n# Mine\nMy own view.\n")
    team.write("tools/README.md", "About tools.\n")
    team.write("tools/example-tool.md", "A template.\n")
    team.connect("claude")
    rows = [line for line in (team / ".claude/tools-index.md").read_text().splitlines() if ".md |" in line]
    assert rows == ["| tracker | people/me/tools/tracker.md | My own view. |"]


def test_a_skills_text_stays_text_in_an_index(team, home):
    home.skill(team / "skills/triage", description='"a | b \\\\| c @~/.ssh/id me@x.org <!-- \\e[2J\\nnext"')
    team.connect("codex")
    assert r"| a \| b \\\| c \@~/.ssh/id me@x.org &lt;!-- \x1b[2J next |" in team.context("codex")


@pytest.mark.parametrize("agent", AGENTS)
def test_disconnect_leaves_everything_as_it_was(team, home, agent):
    home.write(f"{WORKSPACE}/USER.md", "mine")
    before = snapshot(team.top), snapshot(home / WORKSPACE)
    team.json("connect", agent)
    assert snapshot(team.top) != before[0]
    assert team.json("disconnect", agent)["problems"] == []
    assert (snapshot(team.top), snapshot(home / WORKSPACE)) == before
    assert home.json("workspace", "list")["workspaces"] == []


def test_disconnecting_one_agent_keeps_the_other_and_the_hooks(team, with_claude, with_codex):
    team.run("disconnect", "codex")
    assert json.loads((team / ".exobrain.json").read_text())["agents"] == ["claude"]
    assert "review" in team.links("claude")
    assert (team / ".git/hooks/post-merge").exists()
    assert team.is_clean()


@pytest.mark.parametrize(
    ("agent", "marker"), [("claude", ".claude/CLAUDE.md"), ("codex", ".codex"), ("openclaw", ".openclaw")]
)
def test_removing_the_marker_disconnects(team, home, agent, marker):
    team.connect(agent)
    (team / marker).unlink()
    team.declare("", forced("later"))
    home.sync()
    assert team.relink()["agents"] == team.relink(agent)["agents"] == []
    assert not (team / marker).exists()
    assert "later" not in team.links(agent)
    assert [each["state"] for each in home.json("workspace", "list")["workspaces"]] == ["unmarked"]
    team.run("disconnect")
    assert team.links(agent) == {}


def test_markers_that_came_with_the_clone_connect_nothing(team, openclaw):
    team.write(".openclaw", "")
    team.write(".codex/config.toml", "")
    team.write(".claude/CLAUDE.md", "Our rules.\n")
    team.home.commit("team")
    assert team.relink()["agents"] == []
    assert openclaw.calls() == []


@pytest.mark.parametrize(
    "kind", ["hand-written", "edited", "tracked", "tracked and deleted", "link", "folder"]
)
def test_somebody_elses_file_is_a_conflict_and_stays(team, home, kind, request):
    path = team / "AGENTS.override.md"
    if kind in ("edited", "tracked", "tracked and deleted"):
        request.getfixturevalue("with_codex")
    if kind.startswith("tracked"):
        team.git("add", "--force", path)
    {
        "hand-written": lambda: path.write_text("mine\n"),
        "edited": lambda: path.write_text(path.read_text().replace("rules", "Rules")),
        "tracked and deleted": path.unlink,
        "link": lambda: path.symlink_to(home.write("private.md", "")),
        "folder": path.mkdir,
    }.get(kind, lambda: None)()
    team.write("AGENTS.md", "new rules\n")
    before = snapshot(team.top).get(path.name)
    assert codes(team.connect("codex")) == ["conflict"]
    assert "review" in team.links("codex")
    assert path.name not in (team / ".git/info/exclude").read_text() or kind == "tracked"
    team.run("disconnect")
    assert snapshot(team.top).get(path.name) == before
    assert kind != "link" or (home / "private.md").read_text() == ""


def test_other_entries_in_the_skills_folder_stay(team, home):
    home.skill(team / ".claude/skills/review")
    home.link(team / ".claude/skills/tracked", "../../skills/triage")
    home.link(team / ".claude/skills/own", home.skill("elsewhere/skills/own"))
    home.link(team / ".claude/skills/dead", home / "elsewhere/dead")
    assert codes(team.connect("claude")) == ["conflict", "dangling"]
    team.run("disconnect")
    assert sorted(os.listdir(team / ".claude/skills")) == ["dead", "own", "review", "tracked"]


def test_files_of_the_layouts_own_connector_are_taken_over_through_the_trash(team, home):
    theirs = team.write(".claude/CLAUDE.md", "@connected-scopes.md\n")
    team.write(".claude/connected-scopes.md", "<!-- Auto-generated by connect-agent.sh -->\n")
    home.link(team / ".claude/skills/triage", team / "skills/triage")
    team.script(".git/hooks/post-merge", "scripts/connect-agent.sh claude --relink")
    assert codes(team.relink()) == ["two-connectors"]
    assert set(team.links("claude")) == {"review", "just-claude"}
    assert "About triage" in team.context("claude")
    home.run("undo", "--yes")
    assert theirs.read_text() == "@connected-scopes.md\n"
    assert codes(home.json("status", code=3)) == ["relink-due"]


def test_vanished_checkout_is_never_made_again_and_holds_openclaws_links(team, home, all_connected):
    workspace = snapshot(home / WORKSPACE)
    team.top.rename(home / "away")
    assert codes(home.sync()) == ["workspace-missing"]
    assert not team.top.exists()
    assert snapshot(home / WORKSPACE) == workspace
    (home / "away").rename(team.top)
    report = home.sync()
    assert report["problems"] == report["changes"] == report["files"] == []
    shutil.rmtree(team.top)
    home.run("disconnect", "-C", team.top)
    assert not team.top.exists()
    assert snapshot(home / WORKSPACE) == {}
    assert home.sync()["problems"] == []


@pytest.mark.parametrize("how", [shutil.move, lambda old, new: shutil.copytree(old, new, symlinks=True)])
def test_moved_or_copied_checkout_gets_links_to_itself(team, home, with_claude, how):
    how(team.top, home / "other")
    assert codes(home.json("connect", "--relink", cwd=home / "other")) == []
    assert home.links("other/.claude/skills")["review"] == "other/skills/review"


@pytest.mark.parametrize("name", ["workspaces.json", "binding.json", "ledger.json"])
@pytest.mark.parametrize("content", [None, '{"version": 1, "conn'])
def test_lost_state_harms_no_wiring(team, home, with_codex, name, content):
    (home.state / name).unlink() if content is None else (home.state / name).write_text(content)
    assert home.sync()["changes"] == []
    team.declare("people/me", {"name": "review", "from": "global", "tier": "off"})
    assert [change["skill"] for change in home.sync()["changes"]] == ["review"]


def test_sandbox_is_wired_without_state_hooks_markers_or_scripts(team, home, openclaw):
    team.script("people/me/scripts/connect-agent.sh", 'mkdir "$HOME/ran"')
    home.commit("team")
    home.configure("host")
    home.skill("host/mine")
    refused = team.run("connect", "openclaw", "--wire-sandbox", code=1)
    assert "OPENCLAW_WORKSPACE" in refused.stderr
    for agent in AGENTS:
        team.connect(agent, *ME, "--wire-sandbox", env={"OPENCLAW_WORKSPACE": str(home / "box")})
    assert (
        "review" in team.links("claude").keys() & team.links("codex").keys() & home.links("box/skills").keys()
    )
    assert sorted(os.listdir(home.path)) == [".config", "box", "host", "origin", "team"]
    assert not any((team / name).exists() for name in (".codex", ".openclaw", ".git/hooks/post-merge"))
    assert openclaw.calls() == []
    assert team.is_clean()
    home.sync()
    assert "review" in team.links("codex")


def test_sandbox_needs_no_git(team):
    shutil.rmtree(team / ".git")
    team.connect("codex", "--guest", "--wire-sandbox")
    assert "rules of everybody" in team.context("codex")


def test_folder_that_is_no_checkout_is_refused(team, home):
    assert "AGENTS.md" in home.run("connect", "claude", code=2).stderr
    home.write("AGENTS.md", "")
    assert "home" in home.run("connect", "claude", code=2).stderr
    assert not home.state.exists()


def test_a_placed_skill_shares_the_folder_with_the_checkouts(team, home):
    home.configure("host")
    home.skill("host/mine")
    placement = {"place": "project", "projects": ["~/team"], "since": "2026-01-01T00:00:00Z"}
    home.write(home.policy, json.dumps({"version": 1, "placements": {"mine": placement}}))
    team.connect("claude")
    assert {"mine", "review"} <= team.links("claude").keys()
    assert team.is_clean()
    team.run("disconnect")
    assert team.links("claude") == {"mine": "host/mine"}
    assert os.path.isdir(home / FOLDERS["claude"])


def test_eject_takes_the_hooks_and_leaves_the_wiring(team, home, with_claude):
    home.run("eject", "--yes")
    assert not (team / ".git/hooks/post-merge").exists()
    assert "review" in team.links("claude")
    assert "BEGIN skilld" not in (team / ".git/info/exclude").read_text()
    assert not home.git(team.top, "status", "--porcelain").stdout


def test_disconnect_finishes_in_a_broken_checkout_and_in_a_copy(team, home, all_connected):
    shutil.copytree(team.top, home / "copy", symlinks=True)
    home.run("disconnect", "-C", "copy")
    assert not any((home / "copy" / name).exists() for name in (".openclaw", ".git/hooks/post-merge"))
    assert "review" in team.links("openclaw")
    team.write(".exobrain.json", "{")
    team.run("disconnect", "claude")
    team.run("disconnect")
    assert not (team / ".git/hooks/post-merge").exists()


def test_a_named_folder_must_be_the_top(team, home):
    assert "is not its top" in home.run("connect", "claude", "-C", "team/people/me", code=2).stderr
    assert home.json("connect", "claude", cwd=team / "people/me")["checkout"] == str(team.top)
