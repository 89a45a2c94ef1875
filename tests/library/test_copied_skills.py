"""A skill that was copied by hand, or by another installer, finds its base and keeps only real edits."""

import json
import os
import shutil

import pytest

from skilld.library.origins import without_changes_of_gh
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


def named(text, name):
    return text.replace("pdf", name)


def publish_three_versions(home, *names):
    """The second version is the tag v2, and ~/copies has a copy of it."""
    home.link(home.repo / "skills/pdf/README.md", "SKILL.md")
    for name in set(names) - {"pdf"}:
        shutil.copytree(home.repo / "skills/pdf", home.repo / "skills" / name, symlinks=True)
    for number, text in enumerate((OLDEST, COPIED, LATEST), 1):
        for name in names:
            home.write(home.repo / f"skills/{name}/SKILL.md", named(text, name))
            home.write(home.repo / f"skills/{name}/metadata.json", f'{{"version": {number}}}')
        home.commit(home.repo)
        if text == COPIED:
            home.git(home.repo, "tag", "v2")
            ids = home.git(home.repo, "rev-parse", *(f"v2:skills/{name}" for name in names)).stdout.split()
            home.folder_ids = dict(zip(names, ids, strict=True))
            shutil.copytree(home.repo / "skills", home / "copies", symlinks=True)
    return home


@prepared
def source(upstream):
    return publish_three_versions(upstream, "pdf")


@prepared
def several(upstream):
    """The skills a to d are like pdf, so that one command serves several cases."""
    return publish_three_versions(upstream, *"abcd")


def copy_to(home, folder, text, name="pdf"):
    shutil.copytree(home / "copies" / name, home / folder / name, symlinks=True)
    return home.write(home / folder / name / "SKILL.md", named(text, name))


def is_as_published(home, name):
    return snapshot(home.managed / name) == snapshot(home.repo / "skills" / name)


def modified(report):
    return {each["name"]: each["modified"] for each in report["skills"]}


def test_install_over_a_copy_keeps_its_edits_and_can_be_undone(several):
    texts = {"a": COPIED, "b": mine(COPIED), "c": mine(LATEST)}
    results = {"a": LATEST, "b": mine(LATEST), "c": mine(LATEST)}
    files = {name: copy_to(several, several.managed, text, name) for name, text in texts.items()}
    before = {name: snapshot(file.parent) for name, file in files.items()}
    several.run("install", "acme/skills", *texts, "--yes")
    for name, file in files.items():
        assert file.read_text() == named(results[name], name)
    report = several.json("outdated")
    assert [each["state"] for each in report["skills"]] == ["current"] * 3
    assert modified(report) == {"a": False, "b": True, "c": True}
    several.run("undo", "--yes")
    for name, file in files.items():
        assert (snapshot(file.parent), several.json("show", name)["origin"]) == (before[name], None)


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


def installed_by_gh(home, name, text, more=""):
    folder = copy_to(home, home.common, as_gh_writes(text, more), name).parent
    (folder / "scripts/fill").chmod(0o644)
    (folder / "README.md").unlink()
    home.write(folder / "README.md", "SKILL.md")


def write_lock_file_of_npm_skills(home, **records):
    for name, record in records.items():
        record |= {"source": "acme/skills", "sourceType": "github", "skillPath": f"skills/{name}/SKILL.md"}
    home.write(".agents/.skill-lock.json", json.dumps({"version": 3, "skills": records}))


def test_a_pin_of_gh_holds_until_the_user_asks_for_more(several):
    """The pin of a is noted in the lock file, and that of b in the frontmatter."""
    installed_by_gh(several, "a", COPIED)
    write_lock_file_of_npm_skills(several, a={"pinnedRef": "v2", "skillFolderHash": several.folder_ids["a"]})
    installed_by_gh(several, "b", COPIED, "    github-pinned: v2\n")
    assert several.run("adopt", "a", "b", "--yes").stdout.count("stays pinned at v2") == 2
    before = snapshot(several.managed)
    assert "pinned" in several.run("update", "--yes").stdout
    assert (snapshot(several.managed), [locked(several)[name]["ref"] for name in "ab"]) == (
        before,
        ["v2", "v2"],
    )
    several.run("install", "acme/skills", "a", "b", "--yes")
    assert [is_as_published(several, name) for name in "ab"] == [True, True]


def test_what_gh_has_rewritten_is_no_edit(several):
    several.git(several.repo, "branch", "stable", "v2")
    cases = {"a": ("main", str), "b": ("main", mine), "c": ("stable", str), "d": ("stable", mine)}
    for name, (ref, edit) in cases.items():
        noted = f"    github-ref: refs/heads/{ref}\n    github-tree-sha: {several.folder_ids[name]}\n"
        installed_by_gh(several, name, edit(COPIED), noted)
    several.run("adopt", *cases, "--yes")
    report = several.json("outdated", code=1)
    assert [each["state"] for each in report["skills"]] == ["outdated", "outdated", "current", "current"]
    assert modified(report) == {"a": False, "b": True, "c": False, "d": True}
    several.run("update", "--yes")
    for name, (ref, edit) in cases.items():
        text = edit(LATEST if ref == "main" else COPIED)
        assert (several.managed / name / "SKILL.md").read_text() == named(text, name)
        assert several.json("show", name)["modified"] is (edit is mine)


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


def test_what_npm_skills_leaves_out_is_no_edit(several):
    """The skills a and b have an update, and the records of a and c have the folder's id."""
    for name in "abcd":
        folder = shutil.copytree(several / "copies" / name, several.common / name)  # it follows links
        (folder / "metadata.json").unlink()
    records = {name: {"skillFolderHash": several.folder_ids[name] if name in "ac" else ""} for name in "abcd"}
    write_lock_file_of_npm_skills(several, **records)
    several.git(several.repo, "checkout", "v2", "--", "skills/c", "skills/d")
    several.git(several.repo, "commit", "--amend", "--no-edit")
    several.run("adopt", *records, "--yes")
    report = several.json("outdated", code=1)
    assert [each["state"] for each in report["skills"]] == ["outdated", "outdated", "current", "current"]
    assert modified(report) == dict.fromkeys("abcd", False)
    several.run("update", "--yes")
    assert [is_as_published(several, name) for name in "abcd"] == [True] * 4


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
