"""OpenClaw's workspace, settings and jobs, against a stand-in for its CLI."""

import json
import shutil

import pytest

from skilld.base.blocks import with_block
from skilld.workspace.agent_files import BLOCKS
from tests.support.home import codes
from tests.support.team import ME, WORKSPACE, forced, job


@pytest.mark.parametrize(
    "mine",
    [
        b"",
        b"no line end",
        b"one\n",
        b"\xef\xbb\xbfcrlf\r\n\r\n",
        b"\xff latin\n",
        b"a <!-- END exobrain --> b\n",
    ],
)
def test_text_outside_the_markers_stays_byte_for_byte(mine):
    content = mine
    for text in ("first\n", "changed\n"):
        quoting = f"{text}<!-- END exobrain -->\n<!-- BEGIN exobrain -->\n"
        content = with_block("USER.md", content, BLOCKS["USER.md"], quoting)
        assert content.startswith(mine)
        assert text.encode() in content
    assert with_block("USER.md", content, BLOCKS["USER.md"], None) == mine


@pytest.mark.parametrize("mine", [b"", b"\xef\xbb\xbfcrlf\r\n\xff latin, no line end"])
def test_users_file_keeps_its_bytes_and_its_mode_from_connect_to_disconnect(team, home, mine):
    team.write("people/me/AGENTS.md", "Our markers:\n<!-- END exobrain -->\n<!-- BEGIN exobrain -->\n")
    file = home.write(f"{WORKSPACE}/USER.md", mine)
    file.chmod(0o640)
    team.connect("openclaw")
    team.write("AGENTS.md", "changed\n")
    home.sync()
    assert file.read_bytes().startswith(mine)
    assert b"changed\n" in file.read_bytes()
    team.run("disconnect")
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (mine, 0o640)


def test_block_stays_where_the_user_put_it(team, home):
    head, tail = b"top\r\n<!-- BEGIN exobrain -->\r\n", b"<!-- END exobrain -->\r\nbottom"
    file = home.write(f"{WORKSPACE}/USER.md", head + b"old\r\n" + tail)
    team.connect("openclaw")
    assert file.read_bytes().startswith(head)
    assert file.read_bytes().endswith(tail)
    assert b"old\r" not in file.read_bytes()


def test_raw_memory_is_ignored_and_what_git_tracks_is_named(team, home):
    for name in ("2026-01-02-chat.md", "2026-01-02.md", ".dreams/a"):
        home.write(f"{WORKSPACE}/memory/{name}", "")
    home.commit(WORKSPACE)
    [problem] = team.connect("openclaw")["problems"]
    assert problem["message"].endswith(": memory/.dreams/a and memory/2026-01-02-chat.md.")
    home.write(f"{WORKSPACE}/memory/2026-01-03-chat.md", "")
    assert home.git(WORKSPACE, "status", "--porcelain").stdout == "?? .gitignore\n?? USER.md\n"


def test_workspace_is_recorded_and_takes_one_checkout(team, home):
    named = {"OPENCLAW_WORKSPACE": str(home / "space")}
    team.connect("openclaw", env=named)
    team.declare("", forced("later"))
    team.relink()
    assert "later" in home.links("space/skills")
    home.git(".", "clone", "origin", "second")
    assert codes(home.json("connect", "openclaw", "-C", "second", env=named, code=1)) == ["workspace-taken"]
    assert not (home / "second/.openclaw").exists()
    team.connect("openclaw", env={"OPENCLAW_WORKSPACE": str(home / "another")})
    assert list((home / "space").iterdir()) == []
    assert (team / ".openclaw").exists()
    home.run("connect", "openclaw", "-C", "second", env=named)
    assert home.links("space/skills")["review"] == "second/skills/review"


def test_workspace_that_openclaws_config_names_is_used(team, home):
    home.write(".openclaw/openclaw.json", "{agents: {defaults: {workspace: '~/chosen'}}}")
    team.connect("openclaw")
    assert "review" in home.links("chosen/skills")


def test_lists_are_unioned_and_a_larger_budget_stays(team, openclaw):
    openclaw.set(
        settings={
            "tools.deny": ["exec"],
            "agents.defaults.bootstrapTotalMaxChars": 500_000,
            "memory.search.extraPaths": ["notes"],
        }
    )
    assert "embedding provider" in team.run("connect", "openclaw", *ME).stdout
    patterns = ["*.md", "[!_]*/*.md", "[!_]*/[!_]*/*.md", "[!_]*/[!_]*/[!_]*/*.md"]
    assert openclaw.settings == {
        "tools.deny": ["exec", "skill_workshop"],
        "skills.load.allowSymlinkTargets": [str(team / "people/me/skills"), str(team / "skills")],
        "skills.workshop.autonomous.mode": "off",
        "agents.defaults.bootstrapMaxChars": 60_000,
        "agents.defaults.bootstrapTotalMaxChars": 500_000,
        "memory.search.extraPaths": [
            "notes",
            *({"path": str(team / "knowledge"), "pattern": p} for p in patterns),
        ],
    }


def test_status_says_when_a_relink_is_due_and_a_pass_runs_nothing(team, home, openclaw):
    team.connect("openclaw")
    assert home.events("problem.opened") == []
    calls = len(openclaw.calls())
    team.write("AGENTS.md", "long " * 15_000)
    team.write("crons.json", {"jobs": [job("brief")]})
    team.script("people/me/scripts/connect-agent.sh", 'mkdir -p "$HOME/ran"')
    home.sync()
    assert len(openclaw.calls()) == calls
    assert not (home / "ran").exists()
    assert len(home.json("status", code=3)["workspaces"][0]["relink_due"]) == 3
    assert "connect openclaw --relink" in home.run("status", code=3).stdout
    team.relink()
    assert codes(home.json("status", code=3)) == []
    assert openclaw.settings["agents.defaults.bootstrapMaxChars"] == 80_000


@pytest.mark.parametrize("fail", ["get tools.deny", "config set", "cron list", "cron add"])
def test_a_failing_cli_is_reported_and_the_rest_goes_on(team, home, openclaw, fail):
    team.write("crons.json", {"jobs": [job("brief")]})
    team.script("people/me/scripts/connect-agent.sh", 'mkdir -p "$HOME/ran"')
    openclaw.set(fail=fail, settings={"tools.deny": ["exec"]})
    assert codes(team.connect("openclaw")) == ["openclaw-failed", "relink-due"]
    assert "exec" in openclaw.settings["tools.deny"]
    assert (home / "ran").exists()


def test_missing_cli_is_reported_and_openclaw_bin_names_another(team, home, openclaw):
    (home.bin / "openclaw").rename(home / "claw")
    assert codes(team.connect("openclaw")) == ["openclaw-missing", "relink-due"]
    assert codes(team.relink(env={"OPENCLAW_BIN": str(home / "claw")})) == []


def test_only_jobs_with_the_prefix_are_removed_and_a_past_one_is_not_added_again(team, openclaw):
    team.connect("openclaw")
    assert openclaw.calls("cron") == []
    openclaw.set(
        jobs=[{"id": "1", "declarationKey": "exobrain.old"}, {"id": "2"}, {"id": "3", "declarationKey": "x"}]
    )
    team.write("people/me/crons.json", {"jobs": [job("once", schedule={"at": "2001-01-01T00:00:00Z"})]})
    team.write("people/teammate/crons.json", {"jobs": [job("theirs")]})
    team.relink()
    assert openclaw.calls("cron")[1:] == [["cron", "rm", "1"]]
    (team / "people/me/crons.json").unlink()
    team.relink()
    assert len(openclaw.calls("cron", "rm")) == 2


def test_jobs_are_skipped_in_a_linked_worktree(team, home, openclaw):
    team.write("crons.json", {"jobs": [job("brief")]})
    home.commit("team")
    team.git("worktree", "add", "../side")
    assert codes(home.json("connect", "openclaw", "-C", "side")) == []
    assert openclaw.calls("cron") == []


def test_two_checkouts_on_one_gateway_leave_each_others_jobs(team, home, openclaw):
    team.write("crons.json", {"jobs": [job("first")]})
    team.connect("openclaw")
    openclaw.set(jobs=[{"id": "1", "declarationKey": "exobrain.first"}])
    home.git(".", "clone", "origin", "second")
    home.write("second/crons.json", json.dumps({"jobs": [job("first"), job("second")]}))
    report = home.json("connect", "openclaw", "-C", "second", env={"OPENCLAW_WORKSPACE": str(home / "space")})
    assert "conflict" in codes(report)
    home.run("disconnect", "-C", "second")
    assert [call[2] for call in openclaw.calls("cron") if call[1] in ("add", "rm")] == [
        "--declaration-key=exobrain.first",
        "--declaration-key=exobrain.second",
    ]


def test_a_relink_finds_the_workspace_after_a_move_and_a_lost_state(team, home):
    team.connect("openclaw", env={"OPENCLAW_WORKSPACE": str(home / "space")})
    shutil.rmtree(home.state)
    team.top.rename(home / "moved")
    home.git("moved", "switch", "-c", "other")
    assert home.links("space/skills")["review"] == "moved/skills/review"
    assert not (home / WORKSPACE).exists()
