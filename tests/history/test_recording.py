"""What is recorded and when, as `skilld history` shows it."""

import os
import shutil

import pytest

from skilld.base.git.reflog import Reflogs
from skilld.history.folders import MOST_FILE_BYTES
from tests.support.home import skill_text, snapshot
from tests.support.terminal import on_terminal
from tests.support.versions import sql, stored_bytes, versions


def test_sync_records_every_source_even_a_shadowed_or_disabled_one(library):
    library.run("disable", "review")
    library.sync()
    listed = sorted((each["root"], each["name"], each["path"], each["cause"]) for each in versions(library))
    assert listed == [
        (root, name, str(library / root / name), None)
        for root, name in (("host", "deploy"), ("team", "deploy"), ("team", "review"))
    ]
    assert (library.data / "history.db").stat().st_mode & 0o777 == 0o600
    assert sql(library, "PRAGMA user_version") == [(1,)]
    assert len(sql(library, "SELECT hash FROM files")) == 2  # the two copies of deploy are stored once


@pytest.mark.parametrize("flag", ["-n", "--no-check"])
def test_a_dry_or_unchecked_sync_records_nothing(library, flag):
    library.sync(flag)
    assert "Nothing is recorded yet" in library.run("history").stdout
    assert not (library.data / "history.db").exists()


def test_a_sync_without_a_change_leaves_the_file_alone(home, notes):
    home.sync()
    before = snapshot(home.data, times=True)
    home.sync()
    assert snapshot(home.data, times=True) == before
    assert len(versions(home)) == 1


def test_each_kind_of_change_is_a_version(home, notes):
    changes = [
        (lambda: home.write(notes / "new.md", "New."), "added", "new.md"),
        (lambda: (notes / "scripts/run.sh").chmod(0o640), "changed", "scripts/run.sh"),
        (lambda: home.link(notes / "latest", "new.md"), "changed", "latest"),
        (lambda: (notes / "empty").rmdir(), "removed", "empty"),
    ]
    for change, verb, name in changes:
        change()
        home.sync()
        assert versions(home, "notes")[0][verb] == [name]
    assert len(versions(home, "notes")) == 5


def test_an_edit_that_keeps_the_size_and_the_time_is_recorded(home, notes):
    status = (notes / ".hidden").stat()
    home.write(notes / ".hidden", "DOT\r\n")
    os.utime(notes / ".hidden", ns=(status.st_atime_ns, status.st_mtime_ns))
    home.sync()
    assert versions(home)[0]["changed"] == [".hidden"]


def test_repositories_environments_and_caches_are_left_out(home, notes):
    marks = ("env/pyvenv.cfg", "target/CACHEDIR.TAG", ".SKILL.md.swp")
    for name in (".git/HEAD", "node_modules/a/b.js", "scripts/__pycache__/x.pyc", ".venv/x", "env/x", *marks):
        home.write(notes / name, "Left out.")
    home.sync()
    assert len(versions(home)) == 1
    assert b"Left out." not in stored_bytes(home)


def test_what_cannot_be_kept_is_named_and_the_rest_is_recorded(home, notes):
    home.write(notes / "model.bin", bytes(MOST_FILE_BYTES + 1))
    home.write(notes / "locked.md", "Secret.").chmod(0)
    home.write(notes / "fine.md", "Fine.")
    os.mkfifo(notes / "pipe")
    home.run("sync", unprivileged=True)
    assert {each["path"]: each["reason"] for each in versions(home)[0]["not_kept"]} == {
        "model.bin": "it is larger than 10 MiB",
        "locked.md": "it cannot be read (permission denied)",
        "pipe": "it is a special file",
    }
    assert "not kept model.bin: it is larger than 10 MiB" in home.run("history", "notes").stdout
    assert b"Fine." in stored_bytes(home)


def test_a_skill_is_followed_across_a_move_and_a_rename(home, notes):
    home.configure("host", "other")
    moved = notes.rename(home / "other/notes")
    home.sync()
    home.skill(moved.rename(home / "other/memo"))
    home.sync()
    for name in ("notes", "memo"):
        paths = [each["path"].removeprefix(f"{home.path}/") for each in versions(home, name)]
        assert paths == ["other/memo", "other/notes", "host/notes"]
    said = home.run("history", "memo").stdout
    assert "renamed from notes; moved from ~/other/notes" in said
    assert "gone" not in said


def test_two_skills_that_swap_folders_keep_their_own_versions(synced):
    os.rename(synced / "team/deploy", synced / "spare")
    os.rename(synced / "team/review", synced / "team/deploy")
    os.rename(synced / "spare", synced / "team/review")
    synced.sync()
    assert not any(each["changed"] or each["gone_at"] for each in versions(synced))


def test_a_skill_that_is_gone_is_still_known_and_one_in_a_missing_root_is_not_gone(synced):
    shutil.rmtree(synced / "host/deploy")
    os.rename(synced / "team", synced / "away")
    synced.sync(code=1)
    assert [each["root"] for each in versions(synced) if each["gone_at"]] == ["host"]
    assert "gone" in synced.run("history", "deploy").stdout


def test_a_root_is_named_only_where_it_tells_versions_apart(synced):
    assert "team/" not in synced.run("history", "review").stdout
    said = synced.run("history", "deploy").stdout
    assert "host/deploy" in said
    assert "team/deploy" in said


def test_library_commands_record_what_they_replace_and_what_they_write(home):
    home.configure()
    home.run("add", "notes", "--yes", stdin=skill_text("notes", "First."))
    home.skill(home.managed / "notes", description="By hand.")
    home.run("edit", "notes", "--yes", stdin=skill_text("notes", "Second."))
    home.skill(home.managed / "notes", description="By hand again.")
    home.run("delete", "notes", "--yes")
    listed = versions(home, "notes")
    assert [each["cause"] for each in listed] == [None, "edit notes", None, "add notes"]
    assert listed[0]["gone_at"]


def test_git_is_named_as_the_cause_of_what_it_changed_and_of_nothing_else(synced):
    synced.commit("team")
    synced.git("team", "switch", "-c", "next")
    synced.skill("team/review", description="Next.")
    synced.commit("team")
    synced.sync()
    synced.skill("team/deploy", description="By hand.")
    synced.git("team", "switch", "main")
    synced.sync()
    causes = [each["cause"] for each in versions(synced, "review")]
    assert causes == ["git checkout: moving from next to main", None, None]
    assert versions(synced, "deploy")[0]["cause"] is None


def test_git_counts_as_the_cause_when_its_clock_lags_behind_the_files(synced):
    """A file written in the first milliseconds of a second can have its reflog entry in the second before."""
    synced.commit("team")
    synced.git("team", "switch", "-c", "next")
    fresh = synced.skill("team/fresh").resolve()
    synced.commit("team")
    synced.git("team", "switch", "main")
    logged = int((synced / "team/.git/logs/HEAD").read_text().splitlines()[-1].split("\t")[0].split()[-2])
    assert Reflogs().action_that_wrote(str(fresh), logged + 1.004) == "checkout: moving from next to main"
    assert Reflogs().action_that_wrote(str(fresh), logged + 2) is None
    assert Reflogs().removed_since({f"{fresh}/SKILL.md": logged + 1.004}) == {f"{fresh}/SKILL.md"}


@pytest.mark.parametrize(
    ("root", "more", "remedy"),
    [
        ("host history = false", "", "history = false"),
        ("host", "[history]\nenabled = false", "enabled = false"),
    ],
)
def test_the_history_can_be_switched_off(home, root, more, remedy):
    home.configure(root, more=more)
    home.skill("host/notes")
    home.sync()
    assert remedy in home.run("history", "notes", code=1).stderr
    assert not (home.data / "history.db").exists()


@pytest.mark.parametrize(
    "setting", ["max_size = 500", 'max_size = "0 MiB"', 'max_size = "5 parsecs"', "keep = 90"]
)
def test_a_bad_setting_is_named(home, setting):
    home.configure(more=f"[history]\n{setting}")
    assert f"`{setting.split()[0]}` in [history] must be" in home.run("sync", code=2).stderr


def test_the_history_follows_a_moved_home(home, notes):
    home.move()
    home.sync()
    assert [each["path"] for each in versions(home)] == [str(home / "host/notes")]


def test_diff_shows_one_version_and_keeps_its_text_harmless(home, notes):
    home.write(notes / "scripts/run.sh", "#!/bin/sh\necho \x1b[2Jtwo\n").chmod(0o700)
    home.sync()
    said = home.run("history", "notes", "--diff").stdout
    assert "-echo one\n+echo \\x1b[2Jtwo\n" in said
    assert "scripts/run.sh: mode 750 in version-1, 700 in version-2" in said
    assert "+echo one" in home.run("history", "--diff", "1").stdout
    assert "notes has no version 7" in home.run("history", "notes", "--diff", "7", code=1).stderr


def test_diff_goes_through_the_pager_on_a_terminal(home, notes):
    code, screen = on_terminal(home, "history", "notes", "--diff", env={"PAGER": "cat > paged"})
    assert (code, screen) == (0, "")
    assert "+echo one" in (home / "paged").read_text()


def test_forget_removes_the_bytes_and_keeps_the_present_state(home, notes):
    secret = os.urandom(3000)  # it cannot be compressed, so the file holds it as it is
    home.write(notes / "token", secret)
    home.sync()
    (notes / "token").unlink()
    home.sync()
    home.run("history", "notes", "--forget", code=1)
    assert secret[100:200] in (home.data / "history.db").read_bytes()
    assert home.json("history", "notes", "--forget", "--yes")["forgotten"] == 3
    assert secret[100:200] not in stored_bytes(home)
    assert [each["id"] for each in versions(home)] == ["4"]
    assert os.listdir(home.data) == ["history.db"]


def test_forget_says_where_the_bytes_remain(home):
    home.configure("host")
    for folder in (home.skill("host/other"), home.skill(home.managed / "notes")):
        home.write(folder / "token", "The same secret.")
    home.sync()
    home.run("delete", "notes", "--yes")
    report = home.json("history", "notes", "--forget", "--yes")
    assert report["shared_with"] == ["other"]
    assert report["copies"] == []
    assert "The same secret." not in repr(snapshot(home.data / "trash"))
    assert "notes" not in repr(snapshot(home.data / "trash"))
    assert "No skill is or was called notes" in home.run("history", "notes", code=1).stderr


def test_forget_spares_a_skill_that_only_once_had_the_name_and_clears_the_state(home, notes):
    home.skill(notes.rename(home / "host/memo"))
    home.sync()
    home.skill(notes, description="It has hunter2 in it.")
    home.sync()
    home.skill(notes, description="Clean.")
    assert home.json("history", "host/notes", "--forget", "--yes")["forgotten"] == 1
    assert len(versions(home, "memo")) == 2
    assert "hunter2" not in repr(snapshot(home / ".local"))


def test_a_skill_whose_root_opts_out_is_not_gone(home, notes):
    home.configure("host history = false")
    home.sync()
    assert [each["gone_at"] for each in versions(home)] == [None]
