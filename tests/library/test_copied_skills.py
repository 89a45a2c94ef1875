"""A skill that was copied by hand, or by another installer, finds its base and keeps only real edits."""

import json
import os
import shutil

import pytest

from skilld.library.lineage import without_changes_of_gh
from tests.support.forge import running_forge
from tests.support.home import codes, snapshot
from tests.support.installs import installed, locked
from tests.support.prepared import prepared

FRONT = '---\nname: pdf\n# Keep it short.\ndescription: "Fills forms."\nversion: 1.0\n---\n\n'
STEPS = "".join(f"Step {number}.\n\n" for number in range(1, 10))
OLDEST, COPIED = FRONT + STEPS, FRONT + STEPS.replace("Step 3", "Better 3")
LATEST = COPIED.replace("Step 7", "Better 7").replace("Fills", "Fills in")


def mine(text):
    return text.replace("Step 1", "Mine 1")


@prepared
def source(upstream):
    """pdf has three versions. The second is the tag v2, and ~/copy is a copy of it."""
    folder = upstream.repo / "skills/pdf"
    for number, text in enumerate((OLDEST, COPIED, LATEST), 1):
        upstream.write(folder / "SKILL.md", text)
        upstream.write(folder / "metadata.json", f'{{"version": {number}}}')
        upstream.commit(upstream.repo)
        if text == COPIED:
            upstream.git(upstream.repo, "tag", "v2")
            upstream.folder_id = upstream.git(upstream.repo, "rev-parse", "v2:skills/pdf").stdout.strip()
            shutil.copytree(folder, upstream / "copy", symlinks=True)
    return upstream


def copy_to(home, folder, text):
    shutil.copytree(home / "copy", home / folder / "pdf", symlinks=True)
    return home.write(home / folder / "pdf/SKILL.md", text)


def is_as_published(home):
    return snapshot(home.managed / "pdf") == snapshot(home.repo / "skills/pdf")


@pytest.mark.parametrize(
    ("text", "result"),
    [(COPIED, LATEST), (mine(COPIED), mine(LATEST)), (mine(LATEST), mine(LATEST))],
    ids=["older", "older and edited", "edited"],
)
def test_install_over_a_copy_keeps_its_edits_and_can_be_undone(source, text, result):
    file = copy_to(source, source.managed, text)
    before = snapshot(file.parent)
    source.run("install", "acme/skills", "pdf", "--yes")
    assert file.read_text() == result
    [row] = source.json("outdated")["skills"]
    assert (row["state"], row["modified"]) == ("current", result != LATEST)
    source.run("undo", "--yes")
    assert (snapshot(file.parent), source.json("show", "pdf")["origin"]) == (before, None)


@pytest.mark.parametrize("server", ["filters", "no single files", "dumb"])
def test_the_base_is_found_on_any_server_from_before_the_skill_moved(source, server):
    file = copy_to(source, source.managed, mine(COPIED))
    os.renames(source.repo / "skills/pdf", source.repo / "office/pdf")
    source.commit(source.repo)
    with running_forge(source / "hub") as forge:
        forge.is_dumb, forge.protocol = server == "dumb", "version=0" if server == "no single files" else None
        source.run("install", f"{forge.url}/acme/skills.git", "pdf", "--yes")
    assert (file.read_text(), locked(source)["pdf"]["path"]) == (mine(LATEST), "office/pdf")


def test_a_file_that_the_user_added_or_deleted_is_an_edit(source):
    folder = copy_to(source, source.managed, COPIED).parent
    (folder / "README.md").unlink()
    source.write(folder / "mine.md", "Mine.")
    source.run("install", "acme/skills", "pdf", "--yes")
    assert sorted(os.listdir(folder)) == ["SKILL.md", "metadata.json", "mine.md", "scripts"]


def test_a_copy_in_a_project_gets_its_origin_there(source):
    source.git("shop", "init")
    file = copy_to(source, "shop/.agents/skills", mine(COPIED))
    source.run("install", "acme/skills", "pdf", "--project", "--yes", cwd=source / "shop")
    assert file.read_text() == mine(LATEST)
    assert source.json("outdated", "--project", cwd=source / "shop")["skills"][0]["modified"] is True


@pytest.mark.parametrize("kind", ["git", "folder"])
def test_a_copy_whose_edits_conflict_stays_and_update_settles_it(source, kind):
    file = copy_to(source, source.managed, text := COPIED.replace("Step 7", "Mine 7"))
    said = source.run("install", "acme/skills" if kind == "git" else source.repo, "pdf", "--yes").stdout
    assert ("skilld update pdf" in said, file.read_text()) == (True, text)
    source.run("update", "--yes", code=1)
    source.run("update", "--mine", "--yes")
    assert file.read_text() == (LATEST.replace("Better 7", "Mine 7") if kind == "git" else text)


def test_a_copy_from_before_its_author_changed_its_name_is_found(source):
    for name in ("forms", "pdf"):
        source.write(source.repo / "skills/pdf/SKILL.md", COPIED.replace("name: pdf", f"name: {name}"))
        source.commit(source.repo)
    file = copy_to(source, source.managed, mine(COPIED.replace("name: pdf", "name: forms")))
    shutil.copy(source.repo / "skills/pdf/metadata.json", file.parent)
    source.run("install", "acme/skills", "pdf", "--yes")
    assert (file.read_text(), installed(source)) == (mine(COPIED), ["pdf"])


def test_a_namesake_is_no_copy(source):
    file = copy_to(source, source.managed, text := "---\nname: pdf\ndescription: My own.\n---\nOther.\n")
    assert "has pdf already" in source.run("install", "acme/skills", "pdf", "--yes", code=1).stderr
    assert file.read_text() == text


def test_outdated_counts_the_skills_without_an_origin_and_its_advice_works(source):
    source.configure("own", more='[[catalogs]]\nname = "acme"\nsource = "acme/skills"\n')
    copy_to(source, "own", mine(COPIED))
    source.write(source.managed / "review/SKILL.md", "---\nname: review\ndescription: My own.\n---\nOther.\n")
    shutil.copytree(source.repo / "skills/.curated/notes", source.claude / "notes")
    rows = source.json("outdated")["without_origin"]
    assert {row["name"]: row["catalog"] for row in rows} == {"pdf": "acme", "notes": "acme", "review": None}
    assert "To keep its edits, first:  skilld move pdf" in source.run("install", "acme", "pdf", code=1).stdout
    said = source.run("outdated").stdout
    assert "3 skills have no origin" in said
    for line in said.splitlines()[-3:]:
        source.run(*line.split()[1:], "--yes")
    assert (source.managed / "pdf/SKILL.md").read_text() == mine(LATEST)
    assert "1 skill has no origin" in source.run("outdated").stdout


def test_a_catalog_that_cannot_be_read_is_only_a_warning_of_outdated(home):
    home.configure(more='[[catalogs]]\nname = "gone"\nsource = "file:///nowhere.git"\n')
    home.skill(home.managed / "a")
    assert codes(home.json("outdated")) == ["fetch-failed"]


def as_gh_writes(text, more=""):
    """The layout is that of gh 2.102."""
    noted = f"    github-path: skills/pdf\n{more}    github-repo: https://github.com/acme/skills\n"
    body = text.removeprefix(FRONT)
    return f"---\ndescription: Fills forms.\nmetadata:\n{noted}name: pdf\nversion: 1\n---\n{body}"


def installed_by_gh(home, text, more="", **record):
    folder = copy_to(home, home.common, as_gh_writes(text, more)).parent
    (folder / "scripts/fill").chmod(0o644)
    (folder / "README.md").unlink()
    home.write(folder / "README.md", "SKILL.md")
    if record:
        record |= {"source": "acme/skills", "sourceType": "github", "skillPath": "skills/pdf/SKILL.md"}
        home.write(".agents/.skill-lock.json", json.dumps({"version": 3, "skills": {"pdf": record}}))
    return home.run("adopt", "pdf", "--yes").stdout


@pytest.mark.parametrize("noted_in", ["the lock file", "the frontmatter"])
def test_a_pin_of_gh_holds_until_the_user_asks_for_more(source, noted_in):
    if noted_in == "the lock file":
        said = installed_by_gh(source, COPIED, pinnedRef="v2", skillFolderHash=source.folder_id)
    else:
        said = installed_by_gh(source, COPIED, "    github-pinned: v2\n")
    assert "stays pinned at v2" in said
    before = snapshot(source.managed)
    assert "pinned" in source.run("update", "--yes").stdout
    assert (snapshot(source.managed), locked(source)["pdf"]["ref"]) == (before, "v2")
    source.run("install", "acme/skills", "pdf", "--yes")
    assert is_as_published(source)


@pytest.mark.parametrize("edited", [False, True])
@pytest.mark.parametrize("ref", ["main", "stable"])
def test_what_gh_has_rewritten_is_no_edit(source, edited, ref):
    source.git(source.repo, "branch", "stable", "v2")
    edit = mine if edited else str
    noted = f"    github-ref: refs/heads/{ref}\n    github-tree-sha: {source.folder_id}\n"
    installed_by_gh(source, edit(COPIED), noted)
    assert source.json("outdated", code=int(ref == "main"))["skills"][0]["modified"] is edited
    source.run("update", "--yes")
    assert (source.managed / "pdf/SKILL.md").read_text() == edit(LATEST if ref == "main" else COPIED)
    assert source.json("show", "pdf")["modified"] is edited


@pytest.mark.parametrize(
    ("original", "rewritten", "result"),
    [
        ("a: >\n  x\n  y\n", "a: x y\nmetadata:\n    local-path: /a\n", None),
        (
            "a: 2026-01-02\nb: True\n",
            "a: 2026-01-02T00:00:00Z\nb: true\nmetadata:\n    local-path: /a\n",
            None,
        ),
        (
            "metadata: {z: 1, a: [x]}\n",
            "metadata:\n    a:\n        - x\n    local-path: /a\n    z: 1\n",
            None,
        ),
        (
            "b: 'x'\na: y\nc: z\n",
            "a: mine\nb: x\nd: new\nmetadata:\n    local-path: /a\n",
            "b: 'x'\na: mine\nd: new\n",
        ),
        ("b: x\na: y\n", "a: y\nb: x\n", "a: y\nb: x\n"),
    ],
    ids=["folded", "typed", "nested", "edited", "sorted by the user"],
)
def test_the_layout_of_gh_is_taken_back_field_by_field(original, rewritten, result):
    found = without_changes_of_gh(
        f"---\n{rewritten}---\n\nBody\n".encode(), f"---\n{original}---\n\nBody\n".encode()
    )
    assert found.decode() == f"---\n{result or original}---\n\nBody\n"


@pytest.mark.parametrize("has_id", [True, False])
@pytest.mark.parametrize("has_update", [True, False])
def test_what_npm_skills_leaves_out_is_no_edit(source, has_id, has_update):
    folder = shutil.copytree(source / "copy", source.common / "pdf")  # it follows links
    (folder / "metadata.json").unlink()
    record = {"source": "acme/skills", "sourceType": "github", "skillPath": "skills/pdf/SKILL.md"}
    record["skillFolderHash"] = source.folder_id if has_id else ""
    source.write(".agents/.skill-lock.json", json.dumps({"version": 3, "skills": {"pdf": record}}))
    if not has_update:
        source.git(source.repo, "reset", "--hard", "v2")
    source.run("adopt", "pdf", "--yes")
    assert source.json("outdated", code=int(has_update))["skills"][0]["modified"] is False
    source.run("update", "--yes")
    assert is_as_published(source)


NAMELESS = "---\ndescription: Does a thing.\n---\n" + STEPS


@pytest.mark.parametrize(
    ("old", "new", "before", "after"),
    [
        ("", "skills/a", OLDEST, COPIED),
        ("", "skills/a", OLDEST, "---\nname: pdf\ndescription: All new.\n---\nRewritten.\n"),
        ("", "skills/a", NAMELESS, NAMELESS + "More.\n"),
        ("skills/a", "", OLDEST, COPIED),
    ],
    ids=["down", "rewritten", "named after its repository", "up"],
)
def test_a_move_from_or_to_the_top_of_a_repository_is_followed(home, old, new, before, after):
    file = home.write(home / "pdf" / old / "SKILL.md", before)
    home.commit("pdf")
    home.run("install", f"file://{home.path}/pdf", "--yes")
    file.unlink()
    home.write(home / "pdf" / new / "SKILL.md", after)
    home.commit("pdf")
    report = home.json("outdated", code=1)
    assert ([row["state"] for row in report["skills"]], report["new"]) == (["outdated"], [])
    home.run("update", "--yes")
    assert (locked(home)["pdf"]["path"], (home.managed / "pdf/SKILL.md").read_text()) == (new, after)
