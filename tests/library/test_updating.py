"""`outdated` and `update`."""

import json
import shutil

import pytest

from tests.support.home import codes, skill_text, snapshot
from tests.support.installs import installed, locked
from tests.support.prepared import prepared
from tests.support.terminal import on_terminal
from tests.support.versions import sql

TEXT = skill_text("pdf") + "".join(f"\nStep {number}.\n" for number in range(1, 7))


@prepared
def lib(upstream):
    """A home with all three skills installed. `lib.mine` and `lib.theirs` are the two folders of pdf."""
    upstream.theirs, upstream.mine = upstream.repo / "skills/pdf", upstream.managed / "pdf"
    upstream.write(upstream.theirs / "SKILL.md", TEXT)
    upstream.link(upstream.theirs / "README.md", "SKILL.md")
    upstream.commit(upstream.repo)
    upstream.run("install", "acme/skills", "--all", "--yes")
    return upstream


def change(folder, old, new):
    file = folder / "SKILL.md"
    file.write_bytes(file.read_bytes().replace(old.encode(), new.encode()))


def publish(lib, old, new):
    change(lib.theirs, old, new)
    return lib.commit(lib.repo)


def states(lib, code=0):
    return {
        each["name"]: (each["state"], each["modified"]) for each in lib.json("outdated", code=code)["skills"]
    }


def test_outdated_gives_each_state_and_changes_nothing(lib):
    lib.run("install", lib.skill("src/local"), "--yes")
    lib.run("install", lib.skill("src/pinned"), "--yes")
    lib.run("update", "pinned", "--pin", "--yes")
    assert set(states(lib).values()) == {("current", False), ("pinned", False)}
    shutil.rmtree(lib / "src")
    shutil.rmtree(lib.repo / "plugins")
    lib.write(lib.repo / "skills/fresh/SKILL.md", skill_text("fresh", "New."))
    publish(lib, "Step 1", "First")
    change(lib.managed / "notes", "The body", "Mine")
    before = snapshot(lib.path, times=True)
    assert states(lib, code=1) == {
        "local": ("unreachable", False),
        "notes": ("current", True),
        "pdf": ("outdated", False),
        "pinned": ("pinned", False),
        "review": ("removed", False),
    }
    assert [each["name"] for each in lib.json("outdated", code=1)["new"]] == ["fresh"]
    assert snapshot(lib.path, times=True) == before


def test_a_folder_that_gains_a_skill_is_reported(home):
    home.skill("src/a")
    home.skill("src/b")
    home.run("install", "src", "a", "--yes")
    home.skill("src/c")
    assert [each["name"] for each in home.json("outdated")["new"]] == ["c"]


def test_update_is_brief_and_diff_folds_white_space_away(lib):
    lib.run("disable", "pdf")
    lib.write(lib.theirs / "scripts/fill", "#!/bin/sh\necho new\n")
    change(lib.theirs, "Step 2.", "Step   2.  ")
    commit = publish(lib, "Step 6", "Last")
    assert lib.run("update", code=1).stdout.splitlines() == [
        "Update pdf: changes SKILL.md, scripts/fill.",
        "  gains script: scripts/fill",
        "2 skills are up to date.",
    ]
    said = lib.run("update", "--diff", "--yes").stdout
    assert ("+Last." in said, "+Step   2" in said, "white space" in said) == (True, False, True)
    assert snapshot(lib.mine) == snapshot(lib.theirs)
    assert (locked(lib)["pdf"]["commit"], installed(lib)) == (commit, ["notes", "review"])


def test_on_a_terminal_one_can_go_one_by_one(lib):
    change(lib.repo / "skills/.curated/notes", "The body", "Better")
    publish(lib, "Step 1", "First")
    code, _ = on_terminal(lib, "update", typed="o\nn\ny\n", env={"PAGER": "cat >> paged"})
    assert code == 0
    assert states(lib, code=1)["notes"] == ("outdated", False)
    assert states(lib, code=1)["pdf"] == ("current", False)
    assert "+First." in (lib / "paged").read_text()


@pytest.mark.parametrize("base_from", ["history", "source"])
def test_edits_are_merged_again_and_again_and_added_files_stay(lib, base_from):
    if base_from == "source":
        lib.configure(more="[history]\nenabled = false")
        (lib.data / "history.db").unlink()
    change(lib.mine, "Step 1", "Mine")
    lib.write(lib.mine / "notes/mine.md", "Added.")
    (lib.mine / "scripts/fill").chmod(0o644)
    lib.write(lib.theirs / "scripts/fill", "#!/bin/sh\necho new\n")
    (lib.theirs / "README.md").unlink()
    for old, new in (("Step 6", "Last"), ("Last", "Final")):
        publish(lib, old, new)
        assert "your edits are kept" in lib.run("update", "--yes").stdout
    assert (lib.mine / "SKILL.md").read_text() == TEXT.replace("Step 1", "Mine").replace("Step 6", "Final")
    assert snapshot(lib.mine)["scripts/fill"] == (0o100644, b"#!/bin/sh\necho new\n")
    assert set(snapshot(lib.mine)) == {"SKILL.md", "notes", "notes/mine.md", "scripts", "scripts/fill"}
    assert states(lib)["pdf"] == ("current", True)
    lib.run("undo", "--yes")
    assert lib.json("status", code=3)["problems"] == []
    assert states(lib, code=1)["pdf"] == ("outdated", True)


def test_a_folder_source_is_merged_from_the_history_and_without_one_nothing_is_guessed(home):
    theirs, mine = home.write("src/pdf/SKILL.md", TEXT).parent, home.managed / "pdf"
    home.run("install", "src", "--yes")
    change(mine, "Step 1", "Mine")
    for old, new in (("Step 6", "Last"), ("Last", "Final")):
        change(theirs, old, new)
        home.run("update", "--yes")
    merged = TEXT.replace("Step 1", "Mine").replace("Step 6", "Final")
    assert (mine / "SKILL.md").read_text() == merged
    (home.data / "history.db").unlink()
    change(theirs, "Final", "End")
    assert "no longer known" in home.run("update", "--yes", code=1).stdout
    assert (mine / "SKILL.md").read_text() == merged


def test_a_damaged_history_keeps_the_bases_that_can_be_read(home):
    theirs, mine = home.write("src/pdf/SKILL.md", TEXT).parent, home.managed / "pdf"
    home.run("install", "src", "--yes")
    change(mine, "Step 1", "Mine")
    home.sync()
    sql(home, "UPDATE versions SET gains = 'damaged' WHERE id = 1")
    assert "set aside" in home.run("history", "pdf", code=1).stderr
    change(theirs, "Step 6", "Last")
    home.run("update", "--yes")
    assert (mine / "SKILL.md").read_text() == TEXT.replace("Step 1", "Mine").replace("Step 6", "Last")


def test_windows_line_ends_are_no_conflict(lib):
    change(lib.mine, "\n", "\r\n")
    publish(lib, "Step 6", "Last")
    lib.run("update", "--yes")
    assert (lib.mine / "SKILL.md").read_bytes() == TEXT.replace("Step 6", "Last").replace(
        "\n", "\r\n"
    ).encode()


@prepared
def conflict(lib):
    change(lib.mine, "Step 3", "Mine")
    change(lib.mine, "Step 1", "Also mine")
    change(lib.theirs, "Step 6", "Also theirs")
    change(lib.repo / "skills/.curated/notes", "The body", "Better")
    publish(lib, "Step 3", "Theirs")
    lib.merged = TEXT.replace("Step 1", "Also mine").replace("Step 6", "Also theirs")
    return lib


def test_a_conflict_leaves_that_skill_as_it_is_and_the_others_are_updated(conflict):
    before = snapshot(conflict.mine), locked(conflict)["pdf"]
    assert "+Theirs." in conflict.run("update", "--diff", code=1).stdout
    report = conflict.json("update", "--yes", code=1)
    assert report["skills"] == ["notes"]
    assert "skilld update pdf --theirs" in report["skipped"][0]["reason"]
    assert (snapshot(conflict.mine), locked(conflict)["pdf"]) == before


@pytest.mark.parametrize("side", ["Mine", "Theirs"])
@pytest.mark.parametrize("how", ["flag", "terminal"])
def test_a_side_wins_only_the_conflict(conflict, side, how):
    if how == "flag":
        conflict.run("update", "pdf", f"--{side.lower()}", "--yes")
    else:
        assert on_terminal(conflict, "update", "pdf", typed=f"{side[0]}\ny\n")[0] == 0
    assert (conflict.mine / "SKILL.md").read_text() == conflict.merged.replace("Step 3", side)


def test_force_replaces_the_edits_and_undo_brings_them_back(conflict):
    before = snapshot(conflict.mine)
    assert "your edits go to the trash" in conflict.run("update", "pdf", "--force", "--yes").stdout
    assert snapshot(conflict.mine) == snapshot(conflict.theirs)
    conflict.run("undo", "--yes")
    assert snapshot(conflict.mine) == before


def test_markers_that_the_editor_leaves_never_reach_the_skill(conflict):
    before = snapshot(conflict.mine)
    code, screen = on_terminal(conflict, "update", "pdf", typed="e\n\n", env={"EDITOR": ":"})
    assert (code, snapshot(conflict.mine)) == (1, before)
    assert "still has a conflict marker" in screen
    assert "Your draft is kept" in screen
    careless = conflict.program("careless", 'echo ">>>>>>>" > "$1"')
    assert on_terminal(conflict, "update", "pdf", typed="e\n\n", env={"EDITOR": str(careless)})[0] == 1
    editor = conflict.program("editor", 'grep -v "^[<=>]" "$1" > "$1.new"; cat "$1.new" > "$1"')
    assert on_terminal(conflict, "update", "pdf", typed="e\ny\n", env={"EDITOR": str(editor)})[0] == 0
    assert (conflict.mine / "SKILL.md").read_text() == conflict.merged.replace("Step 3", "Mine.\nTheirs")


def test_what_cannot_be_merged_line_by_line_is_a_conflict_too(upstream):
    names = ("binary", "in-the-way", "removed")
    mine, theirs = upstream.managed, upstream.repo / "skills"
    for name in names:
        upstream.write(upstream.skill(theirs / name) / "scripts/fill", "#!/bin/sh\n").chmod(0o755)
    upstream.commit(upstream.repo)
    upstream.run("install", "acme/skills", *names, "--yes")
    for name in ("binary", "removed"):
        upstream.write(mine / name / "scripts/fill", b"\0mine")
    upstream.write(theirs / "binary/scripts/fill", b"\0theirs")
    shutil.rmtree(theirs / "removed/scripts")
    upstream.write(mine / "in-the-way/more/mine.md", "Mine.")
    upstream.write(theirs / "in-the-way/more", "A file.")
    upstream.commit(upstream.repo)
    before = [snapshot(mine / name) for name in names]
    skipped = upstream.json("update", "--yes", code=1)["skipped"]
    assert sorted(each["name"] for each in skipped) == list(names)
    assert [snapshot(mine / name) for name in names] == before
    upstream.run("update", "--theirs", "--yes")
    assert [snapshot(mine / name) for name in names] == [snapshot(theirs / name) for name in names]


@pytest.mark.parametrize("edited", [False, True])
def test_a_skill_that_moved_is_followed(lib, edited):
    lib.theirs = lib.theirs.rename(lib.repo / "plugins/pdf")
    publish(lib, "Step 1", "First" if edited else "Step 1")
    assert lib.json("outdated", code=int(edited))["new"] == []
    lib.run("update", "--yes")
    assert (locked(lib)["pdf"]["path"], snapshot(lib.mine)) == ("plugins/pdf", snapshot(lib.theirs))


@pytest.mark.parametrize("was_there_before", [False, True])
def test_a_removed_skill_stays_is_reported_once_and_no_namesake_takes_its_place(upstream, was_there_before):
    upstream.write(
        upstream.repo / "web/lint/SKILL.md", skill_text("lint", "For pages.") + "Check the HTML.\n"
    )
    if was_there_before:
        shutil.copytree(upstream.repo / "web", upstream.repo / "db")
    upstream.commit(upstream.repo)
    upstream.run("install", "acme/skills/web/lint", "--yes")
    before = snapshot(upstream.managed)
    shutil.rmtree(upstream.repo / "web")
    if not was_there_before:
        upstream.write(
            upstream.repo / "db/lint/SKILL.md", skill_text("lint", "For tables.") + "Check the SQL.\n"
        )
    upstream.commit(upstream.repo)
    said = upstream.run("update", "--yes", code=1).stdout
    assert "skilld delete lint    Or keep it:  skilld update lint --pin" in said
    upstream.commit(upstream.repo)
    assert upstream.run("update", "--yes").stdout == "The skill lint is no longer in the source.\n"
    assert snapshot(upstream.managed) == before
    upstream.run("update", "lint", "--pin", "--yes")
    assert states(upstream) == {"lint": ("pinned", False)}


def test_a_skill_from_a_named_commit_is_pinned_until_it_is_unpinned(upstream):
    upstream.run("install", f"acme/skills@{upstream.first[:10]}", "pdf", "--yes")
    change(upstream.repo / "skills/pdf", "The body", "Better")
    commit = upstream.commit(upstream.repo)
    assert "skilld update --unpin pdf" in upstream.run("update").stdout
    upstream.run("update", "--unpin", "pdf", "--yes")
    upstream.run("update", "--yes")
    assert locked(upstream)["pdf"]["commit"] == commit


def test_an_update_that_is_declined_does_not_use_up_the_report_of_a_removal(lib):
    shutil.rmtree(lib.repo / "plugins")
    publish(lib, "Step 1", "First")
    for flags in ([], ["--yes"]):
        assert "review was removed" in lib.run("update", *flags, code=1).stdout


def test_a_namesake_that_an_update_saw_beside_the_skill_is_not_its_new_place(lib):
    shutil.copytree(lib.theirs, lib.repo / "db/pdf", symlinks=True)
    lib.commit(lib.repo)
    assert "New in acme/skills: pdf." in lib.run("update", "--yes").stdout
    shutil.rmtree(lib.theirs)
    lib.commit(lib.repo)
    assert states(lib)["pdf"] == ("removed", False)


@pytest.mark.parametrize("command", ["update pdf", "update pdf --pin", "delete pdf", "install src/extra"])
def test_undo_keeps_the_entries_that_a_pull_has_brought_since(lib, command):
    publish(lib, "Step 1", "First")
    lib.skill("src/extra")
    expected = locked(lib)
    lib.run(*command.split(), "--yes")
    # Another machine has pinned one skill and deleted another.
    pulled = locked(lib)
    for entries in (pulled, expected):
        entries["notes"]["pinned"] = True
        del entries["review"]
    lib.write(lib.managed / "skilld.lock.json", json.dumps({"version": 1, "skills": pulled}))
    shutil.rmtree(lib.managed / "review")
    assert "take back only what it changed" in lib.run("undo", "--yes").stdout
    assert locked(lib) == expected
    assert (lib.mine / "SKILL.md").read_text() == TEXT
    assert "lock-differs" not in codes(lib.sync())


def test_undo_of_a_projects_first_install_keeps_a_teammates_entry(upstream):
    shop = upstream / "shop"
    shop.mkdir()
    upstream.run("install", "acme/skills", "pdf", "--project", "--yes", cwd=shop)
    file = shop / ".agents/skills/skilld.lock.json"
    content = json.loads(file.read_text())
    content["skills"]["theirs"] = content["skills"]["pdf"]
    file.write_text(json.dumps(content))
    upstream.run("undo", "--yes")
    assert list(json.loads(file.read_text())["skills"]) == ["theirs"]


def test_the_question_about_a_conflict_shows_that_conflict_alone(lib):
    change(lib.mine, "Step 1", "Mine")
    change(lib.theirs, "Step 6", "Far away")
    publish(lib, "Step 1", "Theirs")
    code, screen = on_terminal(lib, "update", "pdf", typed="x\n\n")
    line = TEXT.splitlines().index("Step 1.") + 1
    assert code == 1
    assert all(
        text in screen for text in (f"pdf/SKILL.md:{line}", "Mine.", "Theirs.", "Answer t, m, e or s.")
    )
    assert "Far away" not in screen


def test_outdated_sends_an_emptied_skill_to_restore(lib):
    for file in lib.mine.glob("*.md"):
        file.unlink()
    shutil.rmtree(lib.managed / "notes")
    said = lib.run("outdated").stdout
    assert "lost: pdf. Bring them back:  skilld restore --lost" in said
    assert "not installed here: 1 skill." in said


def test_the_journal_counts_the_names_that_do_not_fit(home):
    names = [f"a-skill-with-a-long-name-{number}" for number in range(9)]
    for name in names:
        home.skill(f"src/{name}")
    home.run("install", "src", "--all", "--yes")
    assert home.json("undo", "--list")["journal"][0]["command"] == f"install {names[0]} {names[1]} and 7 more"
