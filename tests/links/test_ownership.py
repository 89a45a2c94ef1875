"""One test or more for each row of the ownership table."""

import os
import shutil
import subprocess

import pytest

from tests.support.home import codes, counts, snapshot, tool, wait_for
from tests.support.prepared import prepared

RIGHT = {"deploy": "host/deploy", "review": "team/review"}


def test_missing_links_and_folders_are_created_without_drift(library):
    assert counts(library.sync()) == (4, 0, 0)
    assert library.links(library.claude) == library.links(library.common) == RIGHT
    assert library.events(drift=True) == []


def test_second_pass_logs_nothing_and_rewrites_no_file(synced):
    before = snapshot(synced.path, times=True)
    assert counts(synced.sync()) == (0, 0, 0)
    after = snapshot(synced.path, times=True)
    assert [path for path in after if after[path] != before.get(path)] == [".local/state/skilld/last-pass"]


def test_deleted_link_comes_back_as_drift(synced):
    (synced.claude / "deploy").unlink()
    synced.sync()
    [event] = synced.events(drift=True)
    assert (event["event"], event["skill"], event["cause"]) == ("link.created", "deploy", "missing")
    assert (event["target"], event["old"], event["new"]) == (
        str(synced.claude),
        None,
        str(synced / "host/deploy"),
    )


def test_redirected_link_is_pointed_back_as_drift(synced):
    synced.link(".claude/skills/deploy", synced.skill("elsewhere/deploy"))
    assert counts(synced.sync()) == (0, 1, 0)
    assert synced.links(synced.claude) == RIGHT
    assert synced.events("link.updated", drift=True, old=str(synced / "elsewhere/deploy"))


def test_deleting_the_winner_promotes_the_next_without_drift(synced):
    shutil.rmtree(synced / "host/deploy")
    assert counts(synced.sync()) == (0, 2, 0)
    assert synced.links(synced.claude)["deploy"] == "team/deploy"
    assert synced.events(drift=True) == []


def test_unwanted_link_is_removed(synced):
    shutil.rmtree(synced / "team/review")
    assert counts(synced.sync()) == (0, 0, 2)
    assert os.listdir(synced.claude) == ["deploy"]


def test_links_leave_a_folder_that_is_no_longer_a_target(synced):
    synced.link(".claude/skills/theirs", synced / "nowhere")
    synced.configure("host", "team", agents=["codex"])
    synced.sync()
    assert os.listdir(synced.claude) == ["theirs"]


def test_unwanted_link_that_somebody_repointed_stays_and_is_found(synced):
    synced.link(".claude/skills/review", synced.skill("elsewhere/review"))
    shutil.rmtree(synced / "team/review")
    synced.sync()
    assert synced.links(synced.claude)["review"] == "elsewhere/review"
    assert [found["name"] for found in synced.json("list")["found"]] == ["review"]


def test_dangling_link_with_a_wanted_name_is_replaced(library):
    library.link(".claude/skills/deploy", "/no/such/disk/deploy")
    library.sync()
    assert library.links(library.claude) == RIGHT


@pytest.mark.parametrize("entry", ["deploy/SKILL.md", "deploy"])
@pytest.mark.parametrize("flags", [(), ("--force",)])
def test_real_entry_with_a_wanted_name_is_kept(library, entry, flags):
    mine = library.write(f".claude/skills/{entry}", "mine")
    report = library.sync(*flags)
    assert mine.read_text() == "mine"
    assert (codes(report), report["skipped"]) == (["conflict"], 1)
    assert library.links(library.claude) == {"review": "team/review"}


def test_other_working_link_with_a_wanted_name_needs_force(library):
    library.link(".claude/skills/deploy", library.skill("elsewhere/deploy"))
    assert codes(library.sync()) == ["conflict"]
    assert library.links(library.claude)["deploy"] == "elsewhere/deploy"
    assert codes(library.sync("--force")) == []
    assert library.links(library.claude) == RIGHT
    assert (library / "elsewhere/deploy/SKILL.md").exists()


def test_link_made_after_a_conflict_is_not_taken_for_ours(synced):
    (synced.claude / "deploy").unlink()
    synced.skill(".claude/skills/deploy")
    synced.sync()
    assert synced.events("problem.opened", code="conflict", drift=True)
    shutil.rmtree(synced.claude / "deploy")
    synced.link(".claude/skills/deploy", synced.skill("elsewhere/deploy"))
    assert codes(synced.sync()) == ["conflict"]


def test_other_skills_are_found_in_every_folder_that_an_agent_reads(library):
    library.skill(".claude/skills/handmade")
    library.skill(".codex/skills/private")
    library.link(".agents/skills/linked", library.skill("elsewhere/linked"))
    library.skill(".kiro/skills/unconfigured")
    for command in (["sync"], ["sync", "--force"], ["disable", "deploy"], ["enable", "deploy"]):
        library.run(*command)
    assert sorted(found["name"] for found in library.json("list")["found"]) == [
        "handmade",
        "linked",
        "private",
    ]
    assert len(library.events("skill.found")) == 3


def test_other_dangling_link_is_removed_and_its_destination_logged(synced):
    synced.link(".claude/skills/stale", synced / "gone")
    assert counts(synced.sync()) == (0, 0, 1)
    assert synced.events("link.removed", old=str(synced / "gone"), cause="dangling")


@prepared
def work(library):
    """A checkout with the skill `mine` on `main` and not on `bare`. The user has linked it by hand."""
    library.skill("work/skills/other")
    library.commit("work")
    library.git("work", "branch", "bare")
    library.link(".claude/skills/mine", library.skill("work/skills/mine"))
    library.commit("work")
    library.sync()
    return library


@pytest.mark.parametrize(
    ("away", "back"),
    [
        (["switch bare"], "switch main"),
        (["switch --detach bare", "switch bare"], "switch main"),
        (["switch --detach", "branch -D main", "switch bare"], "checkout -"),
        (["reset bare", "stash -u"], "stash pop"),
    ],
)
def test_your_link_is_there_when_git_brings_its_destination_back(work, away, back):
    for command in away:
        work.git("work", *command.split())
    assert codes(work.sync()) == ["dangling"]
    work.git("work", *back.split())
    assert codes(work.sync()) == []
    assert (work.claude / "mine/SKILL.md").exists()


def test_your_link_with_a_wanted_name_is_not_replaced_while_its_branch_is_away(work):
    work.git("work", "switch", "bare")
    work.skill("team/mine")
    assert codes(work.sync(code=None)) == ["conflict"]
    assert work.links(work.claude)["mine"] == "work/skills/mine"
    work.sync("--force")
    assert work.links(work.claude)["mine"] == "team/mine"


def test_your_link_is_pruned_once_no_branch_has_its_destination(work):
    work.git("work", "tag", "v1")
    work.git("work", "update-ref", "refs/remotes/origin/main", "main")
    work.git("work", "rm", "-r", "skills/mine")
    work.commit("work")
    assert codes(work.sync()) == []
    assert work.links(work.claude) == RIGHT


def test_your_link_stays_while_git_cannot_read_the_checkout(work):
    work.git("work", "switch", "bare")
    work.write("work/.git/config", "[broken")
    [problem] = work.sync()["problems"]
    assert "git cannot tell" in problem["message"]
    assert "mine" in work.links(work.claude)


@pytest.mark.slow
def test_the_daemons_rescan_prunes_a_stale_link_and_keeps_one_whose_branch_is_away(work):
    work.configure("host", "team", more='[daemon]\nrescan = "1s"')
    work.daemon()
    work.git("work", "switch", "bare")
    work.link(".claude/skills/stale", work / "work/skills/never")
    wait_for(lambda: "stale" not in work.links(work.claude))
    [opened] = wait_for(lambda: work.events("problem.opened", code="dangling"))
    assert "git has it in the branch main" in opened["message"]
    work.git("work", "switch", "main")
    wait_for(lambda: work.events("problem.closed", code="dangling"))
    assert (work.claude / "mine/SKILL.md").exists()


def test_dangling_link_to_an_unmounted_disk_needs_force(synced):
    synced.link(".claude/skills/far", "/no/such/disk/far")
    assert codes(synced.sync()) == ["dangling"]
    assert "far" in synced.links(synced.claude)
    synced.sync("--force")
    assert synced.links(synced.claude) == RIGHT


def test_dangling_link_in_a_project_needs_force(home):
    home.configure("host", more='[[targets]]\npath = "~/project/.claude/skills"')
    home.git("project", "init")
    home.link("project/.claude/skills/later", home / "project/later")
    assert codes(home.sync()) == ["dangling"]
    assert counts(home.sync("--force")) == (0, 0, 1)


def test_link_through_one_of_ours_survives_a_wipe_and_goes_with_the_skill(synced):
    synced.link(".claude/skills/alias", "../../.agents/skills/review")
    shutil.rmtree(synced.common)
    synced.sync()
    assert (synced.claude / "alias/SKILL.md").exists()
    synced.run("disable", "review")
    assert counts(synced.sync()) == (0, 0, 0)


def test_dot_entries_and_reserved_names_are_ignored(library):
    library.link(".claude/skills/.dangling", library / "gone")
    library.skill(".claude/skills/.trash/old")
    library.link(".claude/skills/synced", library / "gone")
    library.skill("team/synced")
    before = snapshot(library.claude)
    assert codes(library.sync("--force")) == ["reserved-name"]
    assert before.items() <= snapshot(library.claude).items()
    assert "synced" in library.links(library.common)


def test_links_made_by_stow_are_taken_over(library):
    library.claude.mkdir(parents=True)
    subprocess.run([tool("stow"), "-d", library.path, "-t", library.claude, "team"], check=True)
    assert codes(library.sync()) == []
    assert library.links(library.claude) == {"deploy": "host/deploy", "review": "../../team/review"}
    library.run("disable", "review")
    assert library.links(library.claude) == {"deploy": "host/deploy"}


def test_script_links_that_would_show_a_skill_twice_go(library):
    library.link(".codex/skills/review", library / "team/review")
    library.sync()
    assert library.links(".codex/skills") == {}


def test_script_links_for_an_agent_that_is_not_configured_stay(library):
    library.configure("host", "team", agents=["opencode"])
    library.link(".claude/skills/review", library / "team/review")
    library.sync()
    assert library.links(library.claude) == {"review": "team/review"}


def test_losing_the_ledger_harms_nothing(synced):
    (synced.state / "ledger.json").unlink()
    synced.skill("team/review", name="renamed")
    shutil.rmtree(synced / "host/deploy")
    assert codes(synced.sync()) == []
    assert synced.links(synced.claude) == {"deploy": "team/deploy", "renamed": "team/review"}


def test_root_whose_path_changes_or_that_is_taken_out_loses_its_links(synced):
    synced.skill("new/review")
    synced.configure("host", "new")
    synced.sync()
    assert synced.links(synced.claude) == {"deploy": "host/deploy", "review": "new/review"}
    synced.configure("host")
    synced.sync()
    assert synced.links(synced.claude) == {"deploy": "host/deploy"}


def test_read_only_target_blocks_no_other(library):
    library.claude.mkdir(parents=True, mode=0o555)
    for flags in (["-n"], []):
        report = library.sync(*flags, code=1, unprivileged=True)
        assert (codes(report), report["skipped"], report["created"]) == (["target-unwritable"], 2, 2)
    assert library.links(library.common) == RIGHT


@pytest.mark.parametrize("obstacle", ["file", "dangling link", "link loop"])
def test_target_that_is_no_folder_is_reported_and_kept(library, obstacle):
    if obstacle == "file":
        library.write(".claude/skills", "mine")
    else:
        library.link(".claude/skills", library / "dotfiles" if obstacle == "dangling link" else "skills")
    before = snapshot(library / ".claude")
    assert codes(library.sync(code=1)) == ["target-unwritable"]
    assert snapshot(library / ".claude") == before
    assert not (library / "dotfiles").exists()
    assert library.links(library.common) == RIGHT


def test_pass_copies_no_content(library):
    library.write("team/review/model.bin", os.urandom(2 << 20))
    library.sync("--no-check")
    assert sum(path.stat().st_size for path in (library / ".local").rglob("*") if path.is_file()) < 20_000
