"""Where a skill came from survives an adoption, and a second machine follows the lock file."""

import json
import shutil

import pytest

from tests.support.home import Home, codes, skill_text, snapshot
from tests.support.installs import installed, locked
from tests.support.prepared import prepared

TEXT = skill_text("pdf") + "\nOne.\n\nTwo.\n\nThree.\n"
BOTH_EDITS = TEXT.replace("One", "Mine").replace("Three", "Theirs")


@prepared
def pdf(upstream):
    """The SKILL.md of pdf in the repository."""
    file = upstream.write(upstream.repo / "skills/pdf/SKILL.md", TEXT)
    upstream.commit(upstream.repo)
    return file


def publish(home, file):
    file.write_text(TEXT.replace("Three", "Theirs"))
    home.commit(file.parent if (file.parent / ".git").exists() else home.repo)


@pytest.mark.parametrize("edited", [False, True])
def test_adopt_takes_the_origin_from_another_installers_lock_file(upstream, pdf, edited):
    upstream.link(pdf.with_name("README.md"), "SKILL.md")
    upstream.commit(upstream.repo)
    copy = shutil.copytree(pdf.parent, upstream.common / "pdf", symlinks=True)
    folder_id = upstream.git(upstream.repo, "rev-parse", "HEAD:skills/pdf").stdout.strip()
    record = {
        "source": "acme/skills",
        "sourceType": "github",
        "skillPath": "skills/pdf/SKILL.md",
        "skillFolderHash": folder_id if edited else "",
    }
    upstream.write(".agents/.skill-lock.json", json.dumps({"version": 3, "skills": {"pdf": record}}))
    if edited:
        (copy / "SKILL.md").write_text(TEXT.replace("One", "Mine"))
    assert "It came from https://github.com/acme/skills.git" in upstream.run("adopt", "pdf", "--yes").stdout
    upstream.run("outdated")
    publish(upstream, pdf)
    upstream.run("update", "--yes")
    assert (upstream.managed / "pdf/SKILL.md").read_text() == (BOTH_EDITS if edited else pdf.read_text())
    assert "folder_ids" not in locked(upstream)["pdf"]


def test_adopt_reads_the_record_of_openskills_and_finds_the_folder_by_name(upstream, pdf):
    copy = shutil.copytree(pdf.parent, upstream.claude / "pdf", symlinks=True)
    upstream.write(copy / ".openskills.json", json.dumps({"source": "acme/skills", "sourceType": "git"}))
    upstream.write(".agents/.skill-lock.json", "Damaged.")
    upstream.run("adopt", "pdf", "--yes")
    publish(upstream, pdf)
    upstream.run("update", "--yes")
    assert (upstream.managed / "pdf/SKILL.md").read_text() == pdf.read_text()


def test_adopt_takes_the_origin_of_a_clone_and_leaves_its_git_folder_behind(home):
    theirs = home.write("remote/SKILL.md", TEXT)
    home.commit("remote")
    home.git(".", "clone", "remote", home.claude / "pdf")
    home.write(home.claude / "pdf/SKILL.md", TEXT.replace("One", "Mine"))
    home.commit(home.claude / "pdf")
    before = snapshot(home.claude)
    home.run("adopt", "pdf", "--yes")
    assert list(snapshot(home.managed / "pdf")) == ["SKILL.md"]
    shown = home.json("show", "pdf")
    assert (shown["origin"]["source"], shown["modified"]) == (str(home / "remote"), True)
    publish(home, theirs)
    home.run("update", "--yes")
    assert (home.managed / "pdf/SKILL.md").read_text() == BOTH_EDITS
    for _ in range(2):
        home.run("undo", "--yes")
    assert snapshot(home.claude) == before


def test_installing_a_skill_that_is_there_records_its_origin(upstream, pdf):
    shutil.copytree(pdf.parent, upstream.managed / "pdf", symlinks=True)
    assert upstream.json("list")["skills"][0]["origin"] is None
    upstream.run("install", "acme/skills", "pdf", "--yes")
    upstream.write(upstream.managed / "pdf/mine.md", "Mine.")
    assert "acme/skills, modified" in upstream.run("list").stdout
    assert "(skills/pdf) at" in upstream.run("show", "pdf").stdout


def pull(first, second):
    second.write(second.managed / "skilld.lock.json", (first.managed / "skilld.lock.json").read_bytes())


@prepared
def second(upstream, pdf):
    """Another machine with the same three skills."""
    (upstream.top / "other").mkdir()
    other = Home(upstream.top / "other")
    upstream.run("install", f"file://{upstream.repo}", "--all", "--yes")
    pull(upstream, other)
    assert codes(other.json("status", code=3)) == ["lock-differs"]
    other.run("install", "--yes")
    return other


@pytest.mark.parametrize("edited", [False, True])
def test_a_second_machine_follows_the_lock_file_and_keeps_real_edits(upstream, pdf, second, edited):
    mine = second.write(second.managed / "pdf/SKILL.md", TEXT.replace("One", "Mine") if edited else TEXT)
    publish(upstream, pdf)
    upstream.run("update", "--yes")
    pull(upstream, second)
    assert "differs from its lock file. At another version: pdf." in second.run("status", code=3).stdout
    report = {each["name"]: each for each in second.json("outdated", code=1)["skills"]}["pdf"]
    assert (report["state"], report["modified"]) == ("outdated", edited)
    pdf.write_text(skill_text("pdf", "Later than the lock file."))
    upstream.commit(upstream.repo)
    second.run("install", "--yes")
    assert mine.read_text() == (BOTH_EDITS if edited else TEXT.replace("Three", "Theirs"))
    assert (codes(second.json("status", code=3)), locked(second)) == ([], locked(upstream))
    assert codes(second.json("undo", "--yes")["sync"]) == ["lock-differs"]


def test_a_skill_that_left_the_lock_file_goes_unless_it_was_edited(upstream, second):
    second.write(second.managed / "notes/mine.md", "Mine.")
    for name in ("notes", "review"):
        upstream.run("delete", name, "--yes")
    pull(upstream, second)
    assert codes(second.sync()) == ["lock-differs"]
    assert codes(second.json("install", "--yes")["sync"]) == []
    assert installed(second) == ["notes", "pdf"]


def test_delete_drops_an_entry_whose_folder_is_not_here(upstream, second):
    upstream.run("install", upstream.skill("src/extra"), "--yes")
    pull(upstream, second)
    assert codes(second.json("delete", "extra", "--yes")["sync"]) == []
    assert "extra" not in locked(second)


def adopt_edited(home, pdf, record):
    copy = shutil.copytree(pdf.parent, home.common / "pdf", symlinks=True)
    (copy / "SKILL.md").write_text(TEXT.replace("One", "Mine"))
    home.write(".agents/.skill-lock.json", json.dumps({"version": 3, "skills": {"pdf": record}}))
    home.run("adopt", "pdf", "--yes")
    return home.managed / "pdf/SKILL.md"


def github_record(home):
    folder_id = home.git(home.repo, "rev-parse", "HEAD:skills/pdf").stdout.strip()
    source = {"sourceUrl": f"file://{home.repo}", "sourceType": "git"}
    return {**source, "skillPath": "skills/pdf/SKILL.md", "skillFolderHash": folder_id}


def test_edits_from_before_an_adoption_survive_a_move_in_the_source(upstream, pdf):
    mine = adopt_edited(upstream, pdf, github_record(upstream))
    assert upstream.json("show", "pdf")["modified"] is None
    assert upstream.json("outdated")["skills"][0]["modified"] is True
    moved = pdf.parent.rename(upstream.repo / "plugins/pdf") / "SKILL.md"
    upstream.commit(upstream.repo)
    upstream.run("update", "--yes")
    publish(upstream, moved)
    upstream.run("update", "--yes")
    assert mine.read_text() == BOTH_EDITS


def test_an_adopted_copy_of_a_folder_is_never_taken_for_unedited(upstream, pdf):
    mine = adopt_edited(upstream, pdf, {"source": str(pdf.parent), "sourceType": "local"})
    upstream.run("update", "--yes", code=1)
    assert "Mine" in mine.read_text()


def test_an_adopted_skill_is_installed_on_a_second_machine_at_its_commit(upstream, pdf, tmp_path_factory):
    adopt_edited(upstream, pdf, github_record(upstream))
    publish(upstream, pdf)
    other = Home(tmp_path_factory.mktemp("other").resolve())
    pull(upstream, other)
    other.run("install", "--yes")
    assert (other.managed / "pdf/SKILL.md").read_text() == TEXT


@pytest.mark.parametrize("knows_its_remote", [True, False])
def test_unpushed_commits_are_edits_in_a_clone_that_was_set_up_by_hand(home, knows_its_remote):
    home.write("remote/SKILL.md", TEXT)
    home.commit("remote")
    clone = home.claude / "pdf"
    home.git(clone, "init")
    home.git(clone, "remote", "add", "origin", home / "remote")
    home.git(clone, "pull", "origin" if knows_its_remote else home / "remote", "main")
    home.write(clone / "SKILL.md", TEXT.replace("One", "Mine"))
    home.commit(clone)
    home.run("adopt", "pdf", "--yes")
    home.run("update", "--yes")
    assert "Mine" in (home.managed / "pdf/SKILL.md").read_text()


def test_a_pull_that_brings_an_edited_skill_with_its_entry_leaves_nothing_to_do(
    upstream, pdf, tmp_path_factory
):
    upstream.run("install", f"file://{upstream.repo}", "pdf", "--yes")
    upstream.commit(upstream.managed)
    other = Home(tmp_path_factory.mktemp("other").resolve())
    other.git(".", "clone", upstream.managed, other.managed)
    other.sync()
    publish(upstream, pdf)
    upstream.run("update", "--yes")
    upstream.write(upstream.managed / "pdf/SKILL.md", BOTH_EDITS)
    upstream.commit(upstream.managed)
    other.git(other.managed, "pull")
    assert codes(other.sync()) == []


def test_a_skill_of_ones_own_is_not_taken_for_the_lock_files_new_one(upstream, second):
    mine = second.skill(second.managed / "extra", description="My own.") / "SKILL.md"
    upstream.run("install", upstream.skill("src/extra"), "--yes")
    second.link("src", upstream / "src")
    pull(upstream, second)
    assert codes(second.sync()) == ["lock-differs"]
    second.run("install", "--yes", code=1)
    assert "My own." in mine.read_text()


def test_the_bundled_skill_of_another_release_is_no_difference(home):
    home.run("install", "bundled", "--yes")
    lock = home.managed / "skilld.lock.json"
    lock.write_text(lock.read_text().replace("sha256:", "sha256:other"))
    assert codes(home.sync()) == []
