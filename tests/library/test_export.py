"""`export`."""

import os
import zipfile

import pytest

from skilld.library.exporting import upload_faults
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


def front(name="a", description="Does a thing.", more=""):
    return {"SKILL.md": f"---\nname: {name}\ndescription: {description}\n{more}---\nBody.\n"}


UPLOADS = {
    "its description has <Panel>": front(description="Draws a <Panel>."),
    "its description has >": front(description="For more > 5."),
    "longer than 1,024": front(description="x" * 1025),
    "no description": front(description=""),
    "has version and model": front(more="version: 1\nmodel: x\n"),
    "reserved word claude": front("my-claude-tips"),
    "reserved word anthropic": front("anthropic-style"),
    "lower-case letters": front("My_Skill"),
    "longer than 64": front("a" * 65),
    "outside quotes": front(description="Use when: asked"),
    "does not start with frontmatter": {"SKILL.md": "Body.\n"},
    "byte-order mark": {"SKILL.md": "\ufeff" + front()["SKILL.md"]},
    "`compatibility` is longer": front(more=f"compatibility: {'x' * 501}\n"),
    "201 files": {f"{number}.md": "" for number in range(200)},
    "30 MB": {"large": 30 * 10**6},
    "a second SKILL.md (b/SKILL.md)": {"b/SKILL.md": ""},
    "a plugin's manifest": {".claude-plugin/plugin.json": "{}"},
    "a zip file inside": {"sheet.xlsx": "PK\5\6" + "\0" * 18},
    "10 folders deep": {"d/" * 10 + "x": ""},
    "special character (Font[wght].ttf, a b and café.md)": {"Font[wght].ttf": "", "a b": "", "café.md": ""},
    "": {
        **front("a" * 64, "x" * 1024, "license: MIT\nallowed-tools: Read\nmetadata:\n  version: '1'\n"),
        **{f"{number}.md": "<Panel>" for number in range(198)},
        "d/" * 9 + "x": "",
    },
}


@pytest.mark.parametrize("cause", UPLOADS)
def test_each_rule_of_the_upload(tmp_path, cause):
    for name, content in (contents := front() | UPLOADS[cause]).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        with open(tmp_path / name, "w") as file:
            file.truncate(content) if isinstance(content, int) else file.write(content)
    found = [each for each, _ in upload_faults(str(tmp_path), contents)]
    assert [cause in each for each in found] == [True] * bool(cause), found


def test_only_a_zip_is_held_to_the_rules_of_the_upload_and_it_is_still_written(library):
    library.write(
        "host/claude-ui/SKILL.md", front("claude-ui", "Draws a <Panel>.", "version: 1\n")["SKILL.md"]
    )
    assert codes(library.json("export", "claude-ui", "--to", "out")) == []
    [problem] = library.json("export", "claude-ui", "deploy", "--zip")["problems"]
    assert (problem["code"], problem["severity"]) == ("upload-rule", "warning")
    assert all(words in problem["message"] for words in ("word claude", "<Panel>", "has version"))
    assert (library / "claude-ui.zip").exists()
