"""What is no edit of an installed skill: git's conversion of line ends, and the files of this machine."""

import json
import shutil

import pytest

from skilld.skills.lock_file import LockFileEntry, Origin, is_modified
from skilld.skills.tree import digest_at
from tests.support.home import skill_text

TEXT = skill_text("win").encode() + b"One.\n\n\nTwo.\n\n\nThree.\n"
LOCK_FILE = ".agents/skills/skilld.lock.json"


def crlf(text):
    return text.replace(b"\n", b"\r\n")


@pytest.mark.parametrize(
    ("installed", "now", "modified"),
    [
        ({"a": b"1\r\n"}, {"a": b"1\n"}, False),
        ({"a": b"1\n"}, {"a": b"1\r\n"}, False),
        ({"a": b"1\r\n2\n", "b": b"1\n"}, {"a": b"1\n2\n", "b": b"1\r\n"}, False),
        ({"a": b"1\r\n"}, {"a": b"2\n"}, True),
        ({"a": b"1\r\n"}, {"a": b"1"}, True),
        ({"a": b"\0\r\n"}, {"a": b"\0\n"}, True),
        ({}, {".env": b"A=1"}, False),
        ({}, {"x/.env.local": b"A=1", "node_modules/a.js": b"1", ".venv/pyvenv.cfg": b""}, False),
        ({"a": b"1\r\n"}, {"a": b"1\n", ".env": b"A=1"}, False),
        ({".gitignore": b"*.json", "built.json": b"1"}, {"token.json": b"1"}, False),
        ({".gitignore": b"*.json", "built.json": b"1"}, {"built.json": b"2"}, True),
        ({".env.test": b"A=1"}, {".env": b"A=2"}, False),
        ({".env": b"A=1"}, {".env": b"A=2"}, True),
        ({}, {".env.example": b"A="}, True),
        ({}, {".env": b"A=1", "notes.md": b"Mine."}, True),
    ],
)
def test_what_counts_as_modified(home, installed, now, modified):
    folder = home.skill("win")
    for name, content in installed.items():
        home.write(folder / name, content)
    entry = LockFileEntry.of(Origin("folder", "x"), str(folder))
    assert entry.hash == digest_at(str(folder))
    for name, content in now.items():
        home.write(folder / name, content)
    assert is_modified(str(folder), entry) is modified
    assert is_modified(str(folder), entry._replace(hash="sha256:another"))


@pytest.mark.parametrize("others", [["a.md"], [f"{number}.py" for number in range(20)]])
def test_a_released_entry_holds_for_a_skill_of_which_only_some_files_had_crlf(home, others):
    for name in others:
        home.write(f"win/{name}", "A line.\n")
    file = home.write("win/SKILL.md", crlf(TEXT))
    entry = LockFileEntry(Origin("folder", "x"), digest_at(str(file.parent)))
    for text, modified in ((TEXT, False), (TEXT + b"More.\n", True)):
        file.write_bytes(text)
        assert is_modified(str(file.parent), entry) is modified


def release(home, texts):
    for name, text in texts.items():
        home.write(home.repo / f"skills/{name}/SKILL.md", named(text, name))
    home.commit(home.repo)


def named(text, name):
    return text.replace(b"name: win", f"name: {name}".encode())


@pytest.mark.parametrize(
    ("kinds", "published", "rule"),
    [
        (["folder", "git", "released"], crlf, "* text=auto"),
        (["git"], bytes, "* text=auto eol=crlf"),
        (["npm"], crlf, "* text=auto"),
    ],
)
def test_a_clone_with_other_line_ends_is_unedited_and_updates_without_a_conflict(
    upstream, kinds, published, rule
):
    """Each skill is named after the kind of its origin."""
    home, shop, clone = upstream, upstream / "shop", upstream / "clone"
    old_files = [home.write(home.repo / f"skills/{kind}/old.md", published(b"Old.\n")) for kind in kinds]
    release(home, dict.fromkeys(kinds, published(TEXT)))
    home.write("shop/.gitattributes", f"{rule}\n")
    home.git(shop, "init")
    from_git = [kind for kind in kinds if kind != "folder"]
    home.run("install", "acme/skills", *from_git, "--project", "--yes", cwd=shop)
    if "folder" in kinds:
        home.run("install", home.repo / "skills/folder", "--project", "--yes", cwd=shop)
    if "released" in kinds:
        content = json.loads((shop / LOCK_FILE).read_text())
        del content["skills"]["released"]["lf_hash"]
        home.write(shop / LOCK_FILE, json.dumps(content))
    if "npm" in kinds:
        (shop / LOCK_FILE).unlink()
        row = {"source": "acme/skills", "sourceType": "github", "skillPath": "skills/npm/SKILL.md"}
        home.write(shop / "skills-lock.json", json.dumps({"version": 1, "skills": {"npm": row}}))
    home.commit(shop)
    home.git(".", "clone", shop, clone)
    files = {kind: clone / f".agents/skills/{kind}/SKILL.md" for kind in kinds}
    assert all(file.read_bytes() != named(published(TEXT), kind) for kind, file in files.items())
    home.run("check", "--project", "--strict", cwd=clone)
    listed = home.json("list", "--project", cwd=clone)["skills"]
    assert [bool(each["modified"]) for each in listed] == [False] * len(kinds)
    compared = home.json("outdated", "--project", cwd=clone)["skills"]
    assert [each["modified"] for each in compared] == [False] * len(kinds)

    for file in old_files:
        file.unlink()
    release(home, dict.fromkeys(kinds, published(TEXT.replace(b"One", b"New"))))
    assert "your edits" not in home.run("update", "--project", "--yes", cwd=clone).stdout
    for file in files.values():
        assert (b"New." in file.read_bytes(), file.with_name("old.md").exists()) == (True, False), file
    home.run("check", "--project", "--strict", cwd=clone)


def test_a_source_inside_the_project_is_not_outdated_by_its_conversion(home):
    home.write("shop/vendor/win/SKILL.md", crlf(TEXT))
    home.write("shop/.gitattributes", "* text=auto\n")
    home.run("install", "./vendor/win", "--project", "--yes", cwd=home / "shop")
    home.commit("shop")
    home.git(".", "clone", "shop", "clone")
    home.run("outdated", "--project", cwd=home / "clone")
    shutil.rmtree(home / "clone/.agents/skills/win")
    home.run("install", "--project", "--yes", cwd=home / "clone")
    assert (home / "clone/.claude/skills/win/SKILL.md").read_bytes() == TEXT


def test_a_merge_has_the_line_ends_of_the_side_that_changed_them(upstream):
    installed = {"a": crlf, "b": bytes, "c": crlf}
    mine = {"a": bytes, "b": crlf, "c": crlf}
    theirs = {"a": crlf, "b": bytes, "c": bytes}
    result = {"a": bytes, "b": crlf, "c": bytes}
    release(upstream, {name: ends(TEXT) for name, ends in installed.items()})
    upstream.run("install", "acme/skills", *installed, "--yes")
    edited = TEXT.replace(b"One", b"Mine")
    for name, ends in mine.items():
        upstream.write(upstream.managed / name / "SKILL.md", named(ends(edited), name))
    release(upstream, {name: ends(TEXT.replace(b"Three", b"Theirs")) for name, ends in theirs.items()})
    assert upstream.run("update", "--yes").stdout.count("your edits are kept") == len(result)
    for name, ends in result.items():
        merged = named(ends(edited.replace(b"Three", b"Theirs")), name)
        assert (upstream.managed / name / "SKILL.md").read_bytes() == merged


def test_ones_own_env_file_is_no_edit_and_neither_goes_to_the_trash_nor_to_a_project(upstream):
    upstream.run("install", "acme/skills", "pdf", "review", "--yes")
    own = upstream.write(upstream.managed / "pdf/.env", "COLOUR=blue\n")
    for command in ("list", "outdated"):
        assert [each["modified"] for each in upstream.json(command)["skills"]] == [False, False]
    assert "modified" not in upstream.run("list").stdout
    upstream.commit("shop")
    upstream.run("install", "pdf", "--project", "--yes", cwd=upstream / "shop")
    assert not (upstream / "shop/.agents/skills/pdf/.env").exists()
    upstream.write(upstream.managed / "skilld.lock.json", '{"version": 1, "skills": {}}')
    upstream.run("install", "--yes")
    assert (own.exists(), (upstream.managed / "review").exists()) == (True, False)
