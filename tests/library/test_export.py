"""`export`."""

import os
import zipfile

import pytest

from tests.support.copies import MARKER, files
from tests.support.home import codes, snapshot


@pytest.fixture
def skill(library):
    library.write("host/deploy/scripts/run.sh", "echo one\n").chmod(0o755)
    library.write("host/common.md", "shared")
    library.link("host/deploy/common.md", "../common.md")
    for name in (MARKER, ".git/config", "node_modules/a.js"):
        library.write(f"host/deploy/{name}", "no part of it")
    return library / "host/deploy"


def test_folders_hold_the_skills_own_files_and_no_symlink(library, skill):
    report = library.json("export", "*", "--to", "build/skills")
    assert [each["source"] for each in report["skills"]] == [str(skill), f"{library.path}/team/review"]
    assert files(library / "build/skills/deploy") == {
        "SKILL.md": (skill / "SKILL.md").read_bytes(),
        "common.md": b"shared",
        "scripts/run.sh": b"echo one\n",
    }
    assert MARKER not in os.listdir(library / "build/skills/deploy")
    assert os.access(library / "build/skills/deploy/scripts/run.sh", os.X_OK)


def test_zip_has_one_folder_and_can_be_installed(library, skill):
    library.run("export", "deploy", "--zip")
    with zipfile.ZipFile(library / "deploy.zip") as archive:
        assert archive.namelist() == ["deploy/SKILL.md", "deploy/common.md", "deploy/scripts/run.sh"]
    library.run("install", "./deploy.zip", "--yes")
    assert os.access(library.managed / "deploy/scripts/run.sh", os.X_OK)


@pytest.mark.parametrize("flags", [["--zip"], []])
def test_nothing_is_replaced_and_the_rest_goes_on(library, skill, flags):
    library.run("export", "deploy", "--to", "out", *flags)
    os.utime(skill / "SKILL.md", (0, 0))
    assert "up to date" in library.run("export", "deploy", "--to", "out", *flags).stdout
    before = snapshot(library / "out")
    library.write("host/deploy/new.md", "new")
    report = library.json("export", "deploy", "nothing", "review", "--to", "out", *flags, code=1)
    assert codes(report) == ["export-exists", "unknown-skill"]
    assert [each["name"] for each in report["skills"]] == ["review"]
    assert before.items() < snapshot(library / "out").items()
    assert len(os.listdir(library / "out")) == 2


def test_symlink_that_leaves_the_library_is_left_out_and_named(library, skill):
    library.link("host/deploy/key", library.write(".ssh/key", "secret"))
    assert codes(library.json("export", "deploy", "--to", "out")) == ["copy-incomplete"]
    assert not os.path.lexists(library / "out/deploy/key")


def test_bad_destinations(library, skill):
    library.link("out/deploy.zip", "nowhere")
    before = snapshot(library.path)
    library.run("export", "deploy", code=2)
    library.run("export", "deploy", "--zip", "--to", "", code=2)
    assert codes(library.json("export", "deploy", "--zip", cwd=skill, code=1)) == ["export-in-skill"]
    assert codes(library.json("export", "deploy", "--zip", "--to", "out", code=1)) == ["export-exists"]
    for folder, code in {
        skill / "out": "export-in-skill",
        library.claude: "export-in-target",
        "host/common.md/below": "export-failed",
    }.items():
        assert codes(library.json("export", "*", "--to", folder, code=1)) == [code]
    assert snapshot(library.path) == before


def test_second_source_of_a_name_is_not_passed_off_as_exported(library):
    report = library.json("export", "root:team", "root:host", "--to", "out", code=1)
    assert [each["source"] for each in report["skills"]] == [
        f"{library.path}/team/{name}" for name in ("deploy", "review")
    ]
    assert "team/deploy has the same name" in report["problems"][0]["message"]
