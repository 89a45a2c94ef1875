"""`adopt`, `eject`, and what `init` offers."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.support import systemd_sandbox
from tests.support.home import SKILLD, codes, need, snapshot
from tests.support.terminal import on_terminal

FOLDERS = (".claude/skills", ".agents/skills", ".codex/skills")


def targets(home):
    return [snapshot(home / folder) for folder in FOLDERS]


@pytest.fixture
def copied(synced):
    for folder in FOLDERS:
        synced.skill(f"{folder}/same")
        synced.write(f"{folder}/same/scripts/run.sh", "#!/bin/sh").chmod(0o750)
    (synced.claude / "same/empty").mkdir()
    (synced.claude / "same").chmod(0o555)
    synced.skill(".agents/skills/folder", name="installed")
    synced.link(".claude/skills/installed", "../../.agents/skills/folder")
    synced.link(".claude/skills/linked", synced.skill("elsewhere/linked"))
    synced.link("elsewhere/linked/notes.md", "../notes.md")
    synced.write("elsewhere/notes.md", "Notes.")
    os.utime(synced.skill(".claude/skills/differs", description="Older.") / "SKILL.md", (0, 0))
    synced.skill(".codex/skills/differs", description="Newer.")
    return synced


@pytest.mark.parametrize("command", ["list", "status -v", "init -v"])
def test_adoption_is_not_advised_for_a_name_that_the_managed_root_has(home, command):
    def said():
        (home / ".config/skilld/config.toml").unlink(missing_ok=True)
        return home.run(*command.split(), code=3 if "status" in command else 0).stdout

    home.skill(home.managed / "pdf")
    home.skill(".codex/skills/copy", name="PDF")
    home.skill(home.managed / "review/code-review")
    home.skill(".codex/skills/review")
    alone = said()
    assert "~/.codex/skills/copy" in alone
    assert "adopt --all" not in alone
    home.skill(".codex/skills/notes")
    assert "adopt --all" in said()


def test_edit_does_not_advise_an_adoption_that_a_category_blocks(home):
    home.skill(home.managed / "review/code-review")
    home.skill(".codex/skills/review")
    assert "Rename one" in home.run("edit", "review", code=1).stderr


def test_adoption_works_over_our_own_link_in_a_managed_target(home):
    home.write(
        home.config, '[[roots]]\npath = "~/.agents/skills"\nmanaged = true\n[[roots]]\npath = "~/team"'
    )
    for folder in ("team/pdf", ".codex/skills/pdf"):
        home.skill(folder)
    home.common.mkdir(parents=True)
    home.sync()
    assert "pdf" in home.links(home.common)
    assert home.json("adopt", "--all", "--yes")["skills"] == ["pdf"]


def test_refusal_names_the_copies_that_are_identical_to_the_managed_skill(home):
    home.link(home.managed / "pdf", home.skill(".codex/skills/pdf"))
    home.skill(".claude/skills/pdf")
    home.skill(".agents/skills/pdf", description="Another.")
    said = home.run("adopt", "pdf", "--yes", code=1).stderr
    assert "Identical to it: ~/.claude/skills/pdf.\n" in said


def test_adopt_all_and_undo_are_exact(copied):
    before, original = targets(copied), snapshot(copied.claude / "same")
    report = copied.json("adopt", "--all", "--yes", unprivileged=True, code=1)
    assert (report["skills"], [each["name"] for each in report["skipped"]]) == (
        ["installed", "linked", "same"],
        ["differs"],
    )
    assert snapshot(copied.managed / "same") == original
    for folder in FOLDERS[:2]:
        assert sorted(copied.links(folder)) == ["deploy", "installed", "linked", "review", "same"]
    assert os.listdir(copied / ".codex/skills") == ["differs"]
    assert (copied.claude / "linked/notes.md").read_text() == "Notes."
    assert (copied / "elsewhere/linked/SKILL.md").exists()
    copied.run("undo", "--yes", unprivileged=True)
    assert targets(copied) == before
    copied.sync()
    assert targets(copied) == before


def test_trash_on_another_file_system(copied):
    places = filter(os.path.isdir, ("/dev/shm", "/var/tmp"))
    elsewhere = [place for place in places if os.stat(place).st_dev != copied.path.stat().st_dev]
    with tempfile.TemporaryDirectory(dir=need(elsewhere, "a second file system")[0]) as other:
        shutil.rmtree(copied.data)
        copied.link(copied.data, other)
        before = targets(copied)
        copied.run("adopt", "--all", "--yes", code=1)
        assert len(list(Path(other).glob("trash/*/*/scripts/run.sh"))) == 3
        copied.run("undo", "--yes")
        assert targets(copied) == before


def test_copies_that_differ_are_shown_and_the_user_chooses(copied):
    shown = copied.run("adopt", "differs", "--yes", code=1).stdout
    assert "-description: Older.\n+description: Newer." in shown
    assert not copied.managed.exists()
    assert on_terminal(copied, "adopt", "differs", typed="2\ny\n")[0] == 0
    assert "Newer." in (copied.claude / "differs/SKILL.md").read_text()
    assert len(list(copied.data.glob("trash/*/*/SKILL.md"))) == 2


def test_conflict_is_mended_by_adopting_that_copy(synced):
    (synced.claude / "review").unlink()
    synced.skill(".claude/skills/review", description="Mine.")
    synced.run("adopt", "review", "--from", "~/.claude/skills/review", "--yes")
    assert codes(synced.sync()) == []
    assert "Mine." in (synced.common / "review/SKILL.md").read_text()


def test_source_of_another_root_becomes_shadowed_and_only_once(synced):
    synced.run("adopt", "review", "--yes")
    assert [skill["state"] for skill in synced.json("show", "review")["sources"]] == ["effective", "shadowed"]
    assert "has review already" in synced.run("adopt", "review", "--yes", code=1).stderr


def test_source_that_an_agent_reads_goes_to_the_trash(home):
    home.configure(".agents/skills")
    home.skill(".agents/skills/deploy")
    assert home.json("adopt", "deploy", "--yes")["sync"]["problems"] == []
    assert (home.common / "deploy").resolve() == home.managed / "deploy"


@pytest.mark.parametrize("fault", ["pipe", "unreadable", "read-only folder"])
def test_adoption_that_fails_leaves_the_originals(copied, fault):
    if fault == "pipe":
        os.mkfifo(copied / ".codex/skills/same/pipe")
    else:
        (copied / (".codex/skills/same/scripts/run.sh" if fault == "unreadable" else ".codex/skills")).chmod(
            0 if fault == "unreadable" else 0o555
        )
    before = targets(copied)
    copied.run("adopt", "same", "--yes", code=1, unprivileged=True)
    assert targets(copied) == before
    assert not (copied.managed / "same").exists()


def test_init_asks_for_the_managed_root_and_offers_the_rest(home):
    home.skill(".claude/skills/handmade")
    assert on_terminal(home, "init", typed="~/dotfiles/skills\ny\n")[0] == 0
    assert home.links(home.claude) == {
        "handmade": "dotfiles/skills/handmade",
        "skilld": "dotfiles/skills/skilld",
    }
    assert home.json("check", "lint")["findings"] == home.json("check", "leaks", "dotfiles")["findings"] == []


def test_init_takes_no_for_an_answer(home):
    home.skill(".claude/skills/handmade")
    assert on_terminal(home, "init", typed="\nn\n")[0] == 0
    assert (home.links(home.claude), list(home.managed.iterdir())) == ({}, [])


@pytest.mark.slow
def test_after_eject_skillds_folders_can_go(library):
    need(systemd_sandbox.usable(), "root and systemd, for a sandboxed user manager")
    library.write(library.skill(library.managed / "group/mine") / "run.sh", "#!/bin/sh").chmod(0o755)
    library.skill(library.managed / "group/off")
    library.skill(".claude/skills/handmade")
    library.git("team", "init")
    mine = snapshot(library.managed / "group/mine")
    with systemd_sandbox.user_manager(library.path) as inside:
        for command in (["disable", "off"], ["hook", "install", library / "team"], ["service", "install"]):
            inside(SKILLD, *command)
        inside(SKILLD, "eject", code=1)
        inside(SKILLD, "eject", "--yes")
        inside(SKILLD, "status", code=3)
    for folder in (library.data, library.state):
        shutil.rmtree(folder)
    assert snapshot(library.claude / "mine") == snapshot(library.common / "mine") == mine
    assert all((path / "SKILL.md").exists() for path in library.claude.iterdir())
    assert len(list(library.claude.iterdir())) == 4
    assert (library / "skilld-ejected/group/off/SKILL.md").exists()
    assert not (library / "team/.git/hooks/pre-commit").exists()
    assert not (library / ".config/systemd/user/skilld.service").exists()


def test_links_inside_adopted_skills_outlive_the_trashing_and_the_eject(home):
    for name in "ab":
        home.write(home.skill(f".codex/skills/{name}") / "own.md", name)
    home.link(".codex/skills/a/sibling.md", "../b/own.md")
    home.link(".codex/skills/a/absolute.md", home / ".codex/skills/a/own.md")
    dangling = home.link(".claude/skills/theirs", home / "gone")
    home.run("adopt", "--all", "--yes")
    assert dangling.is_symlink()
    home.link(home.managed / "a/later.md", "../b/own.md")
    home.run("eject", "--yes")
    shutil.rmtree(home.data)
    assert [(home.claude / f"a/{name}.md").read_text() for name in ("sibling", "absolute", "later")] == [
        "b",
        "a",
        "b",
    ]


def test_copy_with_a_history_is_the_one_that_is_kept(home):
    for folder in (".claude", ".codex"):
        home.skill(f"{folder}/skills/a")
    home.commit(".codex/skills/a")
    home.run("adopt", "a", "--yes")
    assert (home.managed / "a/.git").is_dir()


def test_managed_root_that_is_a_target_takes_the_place_of_our_link(home):
    home.configure(".agents/skills managed = true", "team")
    home.skill("team/a")
    home.sync()
    home.run("adopt", "a", "--yes")
    assert (home.claude / "a").resolve() == home.common / "a"
