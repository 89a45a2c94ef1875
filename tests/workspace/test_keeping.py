"""What keeps a checkout wired: the daemon, the git hooks and the scope scripts."""

import json
import shutil

import pytest

from tests.support.deleting import delete_slowly
from tests.support.home import SKILLD, codes, wait_for
from tests.support.team import AGENTS, forced, job


def remove_hooks(team):
    shutil.rmtree(team / ".git/hooks")


@pytest.mark.slow
@pytest.mark.parametrize("watch", ["auto", "poll"])
def test_daemon_follows_edits_and_a_branch_switch(team, home, watch):
    team.git("switch", "-c", "other")
    team.declare("people/me", forced("new"), {"name": "review", "from": "global", "tier": "off"})
    team.write("people/me/CODEX.md", "on the other branch\n")
    home.commit("team")
    team.git("switch", "main")
    home.configure(more=f'[daemon]\nrescan = "1h"\nwatch = "{watch}"\n')
    home.daemon()
    for agent in AGENTS:
        team.connect(agent)
    remove_hooks(team)

    def sees(words, agents=AGENTS):
        wait_for(lambda: all(words in team.context(agent) for agent in agents), words)

    with (team / "people/me/AGENTS.md").open("a") as file:
        file.write("an edit in place\n")
    sees("an edit in place")
    home.skill(team / "skills/triage", description="A new summary.")
    sees("A new summary.")
    team.write("people/me/tools/new.md", "A new tool.\n")
    sees("A new tool.")
    team.write("knowledge/legal/README.md", "---\nsummary: A new domain.\n---\n")
    sees("A new domain.")
    (team / "AGENTS.override.md").unlink()
    wait_for((team / "AGENTS.override.md").exists)
    team.git("switch", "other")
    sees("on the other branch", ["codex"])
    wanted = [{"new.people__me", "notes.people__me", f"just-{agent}"} for agent in AGENTS]
    wait_for(lambda: [set(team.links(agent)) for agent in AGENTS] == wanted)
    assert home.events("file.updated", path=str(team / "AGENTS.override.md"))


@pytest.mark.slow
@pytest.mark.parametrize("name", [".agents", "AGENTS.override.md"])
def test_daemon_makes_nothing_in_a_checkout_that_is_being_deleted(team, home, name):
    home.configure("lib")
    team.connect("codex")
    home.daemon()
    delete_slowly(home, home / "team", [name])
    wait_for((team / name).exists)


def test_hooks_relink_after_a_pull_a_switch_and_a_rebase_and_earlier_hooks_still_run(team, home):
    team.script(".git/hooks/post-checkout", 'echo "$3" >> "$HOME/earlier"')
    team.connect("codex")
    team.connect("codex")
    home.write("origin/AGENTS.md", "pulled\n")
    home.commit("origin")
    assert "skilld" not in team.git("pull").stderr
    assert "pulled" in team.context("codex")
    team.git("switch", "--detach", "HEAD~")
    assert "pulled" not in team.context("codex")
    assert (home / "earlier").read_text() == "1\n"
    team.write("CODEX.md", "amended\n")
    team.git("commit", "--all", "--amend", "-m", "x")
    assert "amended" in team.context("codex")


def test_a_broken_checkout_never_fails_git(team, home):
    team.connect("codex")
    home.write("origin/skills.json", "{")
    home.commit("origin")
    team.git("fetch")
    assert "skills.json:1" in team.git("switch", "--detach", "origin/main").stderr


def test_hook_leaves_openclaws_cli_out_while_nothing_is_due(team, openclaw):
    team.connect("openclaw")
    calls = openclaw.calls()
    team.git("switch", "-c", "other")
    assert openclaw.calls() == calls


def test_a_hook_runs_the_trunks_scripts_and_jobs_and_never_those_of_another_branch(team, home, openclaw):
    def commit_in_origin(word):
        script = home.write("origin/people/me/scripts/connect-agent.sh", f"#!/bin/sh\necho {word} >> ~/ran\n")
        script.chmod(0o755)
        home.write("origin/crons.json", json.dumps({"jobs": [job(word)]}))
        home.write("origin/AGENTS.md", f"{word} rules\n")
        home.commit("origin")

    team.connect("openclaw")
    commit_in_origin("merged")
    team.git("pull")
    home.git("origin", "switch", "-c", "proposal")
    commit_in_origin("proposed")
    team.git("fetch")
    assert "needs a relink" in team.git("switch", "proposal").stderr
    assert "proposed rules" in team.context("openclaw")
    assert (home / "ran").read_text() == "merged\n"
    assert [call[2] for call in openclaw.calls("cron", "add")] == ["--declaration-key=exobrain.merged"]
    team.relink()
    assert (home / "ran").read_text() == "merged\nproposed\n"


def test_tracked_hook_stays_and_new_ones_in_the_work_tree_are_hidden(team, home):
    team.script("hooks/post-merge", "true")
    home.commit("team")
    team.git("config", "core.hooksPath", "hooks")
    assert codes(team.connect("claude")) == ["conflict"]
    assert (team / "hooks/post-checkout").exists()
    assert team.is_clean()


def test_scripts_run_shallow_to_deep_and_a_failure_stops_none(team, home):
    for scope in ("", "people/me", "people/me/hosts/laptop", "people/teammate"):
        for name in ("connect-agent.sh", "connect-agent.claude.sh", "connect-agent.codex.sh"):
            team.script(f"{scope}/scripts/{name}", f'echo {name} "$@" >> "$HOME/ran"')
    (team / "people/me/hosts/laptop/scripts/connect-agent.claude.sh").chmod(0o644)
    with (team / "people/me/scripts/connect-agent.sh").open("a") as file:
        file.write("echo no luck >&2; exit 3\n")
    report = team.connect("claude")
    assert codes(report) == ["relink-due", "script-failed"]
    assert "no luck" in report["problems"][1]["message"]
    assert (home / "ran").read_text().replace(str(team.top), "").splitlines() == [
        "connect-agent.sh claude /.claude /people/me",
        "connect-agent.claude.sh claude /.claude /people/me",
        "connect-agent.sh claude /.claude /people/me/hosts/laptop",
    ]


def test_script_that_runs_git_does_not_set_itself_off(team, home):
    team.script("people/me/scripts/connect-agent.sh", 'echo . >> "$HOME/ran"; git switch --detach')
    assert codes(team.connect("claude")) == []
    assert (home / "ran").read_text() == ".\n"


def test_health_tells_markers_context_links_and_the_distance(team, home):
    assert codes(team.json("workspace", "health", code=1)) == ["not-connected"]
    team.connect("codex")
    assert team.json("workspace", "health")["problems"] == []
    home.commit("origin")
    (team / ".agents/skills/review").unlink()
    team.write("AGENTS.md", "long " * 7000)
    remove_hooks(team)
    assert team.json("workspace", "health", "--no-fetch", code=1)["trunk"]["behind"] == 0
    report = team.json("workspace", "health", code=1)
    assert codes(report) == ["behind", "hooks-missing", "pending"]
    assert report["agents"] == [
        {
            "agent": "codex",
            "state": "connected",
            "marked": True,
            "context": "stale",
            "linked": 2,
            "wanted": 3,
            "pending": 2,
        }
    ]
    team.relink()
    result = team.run("workspace", "health")
    assert "main is 1 commit behind origin/main" in result.stdout
    assert "project_doc_max_bytes" in result.stderr


def test_the_users_own_hook_in_the_work_tree_is_not_hidden_from_git(team):
    team.script("hooks/post-merge", "true")
    team.git("config", "core.hooksPath", "hooks")
    team.connect("claude")
    assert team.git("status", "--porcelain", "-uall").stdout == "?? hooks/post-merge\n"
    team.run("disconnect")
    assert "hooks" not in (team / ".git/info/exclude").read_text()


def test_a_slow_script_keeps_no_other_checkout_waiting(team, home):
    home.git(".", "clone", "origin", "second")
    team.script(
        "people/me/scripts/connect-agent.sh", f"cd; env -u SKILLD_CONNECTING {SKILLD} connect codex -C second"
    )
    assert codes(team.connect("claude")) == []
    assert (home / "second/.codex").exists()
