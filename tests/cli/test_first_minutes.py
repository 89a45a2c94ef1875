"""What a new user reads: it is short, and needs no glossary."""

import re
import shutil
import sys

import pytest

from skilld.base.paths import own_python
from tests.support import systemd_sandbox
from tests.support.capabilities import DOWNLOAD_RUN, append
from tests.support.home import SKILLD, need, skill_text, snapshot
from tests.support.plugins import claude_plugin
from tests.support.terminal import on_terminal

JARGON = re.compile(r"(?i)\b(pass|effective|drift|roots?|sources?|targets?|shadowed)\b")


@pytest.fixture
def messy(home):
    """Has 17 skills, of which Claude Code has 13 and Codex 7, and a plugin."""
    for number in range(13):
        home.skill(f".claude/skills/skill-{number}")
    for number in range(10, 17):
        home.skill(f".codex/skills/skill-{number}")
    claude_plugin(home, {"tool": skill_text("tool")})
    return home


def plain_lines(home, *arguments, code=0):
    result = home.run(*arguments, code=code)
    said = (result.stdout + result.stderr).replace(str(home.top), "")
    assert not JARGON.search(said), said
    return said.splitlines()


def test_init_counts_skills_says_who_gets_more_and_is_one_step_to_undo(messy):
    before = snapshot(messy.claude)
    lines = plain_lines(messy, "init", "--yes")
    assert len(lines) <= 30
    assert "Found 17 skills in ~/.claude/skills and ~/.codex/skills." in lines
    assert "Claude Code will get 4 more skills: skill-13, skill-14, skill-15 and 1 more." in lines
    assert "Codex will get 10 more skills: skill-0, skill-1, skill-2 and 7 more." in lines
    assert len(messy.links(messy.claude)) == 18
    for command, code in (("status", 3), ("sync", 0), ("update", 0), ("undo --yes", 0)):
        plain_lines(messy, *command.split(), code=code)
    assert snapshot(messy.claude) == before


def test_init_leaves_nothing_pending(messy):
    messy.link(messy.claude / "old", messy / "gone")
    assert "- ~/.claude/skills/old, was ~/gone (dangling)" in plain_lines(messy, "init", "--yes")
    assert messy.json("status", code=3)["pending"] == 0


def test_choices_list_their_links_only_with_v(home):
    home.configure("lib managed = true")
    home.skill("lib/pdf")
    home.sync()
    assert "- 1 skill in ~/.claude/skills, for Claude Code" in plain_lines(home, "disable", "pdf")
    assert "+ ~/.claude/skills/pdf -> ~/lib/pdf" in plain_lines(home, "enable", "pdf", "-v")
    home.run("set", "add", "office", "pdf", "-v")
    assert "- ~/.claude/skills/pdf, was" in home.run("set", "use", "--none", "-v").stdout
    assert "Links: " in home.run("host", "laptop", "-v").stdout


def test_python_has_one_path_by_either_name(tmp_path, monkeypatch):
    for name in ("python", "python3"):
        (tmp_path / name).symlink_to(sys.executable)
    (tmp_path / "python3.9").touch()
    for name, chosen in {"python": "python3", "python3": "python3", "python3.9": "python3.9"}.items():
        monkeypatch.setattr(sys, "executable", str(tmp_path / name))
        assert own_python() == str(tmp_path / chosen)


def test_init_asks_three_questions_at_most(messy):
    for name in ("team", "club"):
        messy.link(messy.claude / f"{name}-tool", messy.skill(f"src/{name}/{name}-tool"))
        messy.commit(f"src/{name}")
        messy.skill(f"{name}/skills/{name}")
        messy.skill(f".claude/skills/{name}")
        messy.commit(name)
        messy.git(name, "remote", "add", "origin", f"git@example.com:{name}.git")
    code, shown = on_terminal(
        messy, "init", "--root", "team/skills", "--root", "club/skills", typed="\ny\ny\n"
    )
    assert (code, shown.count("? [")) == (0, 3)
    links = messy.links(messy.claude)
    assert (len(links), links["team"]) == (22, "team/skills/team")
    assert (messy.claude / "club-tool").resolve() == messy / "src/club/club-tool"


@pytest.mark.slow
def test_init_ends_with_the_service_running(messy):
    need(systemd_sandbox.usable(), "root and systemd, for a sandboxed user manager")
    with systemd_sandbox.user_manager(messy.path) as inside:
        assert "The daemon is running." in inside(SKILLD, "init", "--yes").stdout
        assert inside(SKILLD, "status").stdout.startswith(
            "All is well. 18 skills reach Claude Code and Codex."
        )


def test_install_gives_each_skill_a_line_with_the_grave_first(home):
    for number in range(14):
        home.skill(f"pack/skill-{number}")
    home.write("pack/skill-1/LICENSE.txt", "See https://licence.example.org and https://both.example.org.\n")
    home.write("pack/skill-1/run.sh", "#!/bin/sh\ncurl https://both.example.org/data\n")
    home.write("pack/skill-2/guide.md", "A guide.\n")
    append(home / "pack/skill-2/SKILL.md", "Read `skills/skill-2/guide.md`.\n")
    install = ("install", home / "pack", "--all")
    assert plain_lines(home, *install, code=1)[15:17] == [
        "A path in the text of skill-2 assumes another folder, and may not work here.",
        "Nothing grave was found. For every file and host, add -v.",
    ]
    in_full = home.run(*install, "-v", code=1).stdout
    assert "licence.example.org" in in_full
    assert "fixed-path" in in_full
    append(home / "pack/skill-9/SKILL.md", DOWNLOAD_RUN)
    lines = plain_lines(home, *install, "--yes")
    assert len(lines) <= 25
    assert lines[0] == "Install 14 skills from ~/pack, for Claude Code and Codex:"
    assert (lines[1].split()[0], lines[2].split(",")[0]) == ("skill-9", "    download-run (grave)")
    assert "  skill-1   1 script; mentions both.example.org" in lines
    assert not any("Nothing grave" in line for line in lines)


def test_many_skills_that_replace_others_and_their_undo_take_few_lines(home):
    home.configure("lib managed = true", "team")
    for number in range(14):
        home.skill(f"pack/skill-{number}", description="Is new.")
        home.skill(f"team/skill-{number}")
    home.sync()
    lines = home.run("install", home / "pack", "--all", "--yes").stdout.splitlines()
    edits = [line for line in lines if "To keep its edits" in line]
    assert len(edits) == 14  # what could be lost is never shortened
    assert len(lines) - len(edits) <= 25
    names = "skill-0, skill-1, skill-10 and 11 more"
    assert f"name clash: ~/team has {names} too. The agents will lose those, and get these." in lines
    assert "~ 14 skills in ~/.claude/skills, for Claude Code, now from another folder" in lines

    append(home / "lib/skill-5/SKILL.md", "Mine.")
    lines = plain_lines(home, "undo", code=1)
    assert len(lines) <= 10
    assert "  Move 13 skills from ~/lib to the trash:" in lines
    assert "  Move ~/lib/skill-5, with the changes made since, to the trash." in lines
    assert home.run("undo", "-v", code=1).stdout.count("to the trash.") == 14


def test_suggest_shows_one_line_for_each_new_setting(home):
    home.configure()
    home.write(".claude/settings.json", '{"permissions": {"allow": ["Bash(skilld load *)"]}}')
    on = ("suggest", "--on", "--agent", "claude")
    header, hook = (line for line in home.run(*on, code=1).stdout.splitlines() if line.startswith("+"))
    assert header == "+++ ~/.claude/settings.json"
    assert hook.startswith('+hooks.UserPromptSubmit: {"hooks": [{"type": "command", "command": "sh ~/')
    assert "@@" in home.run(*on, "-v", code=1).stdout


def test_a_remark_on_several_skills_does_not_stand_under_the_last(home):
    for name in ("one", "two"):
        home.skill(home.managed / name)
    home.sync()
    home.run("disable", "one")
    for name in ("one", "two"):
        shutil.rmtree(home.managed / name)
    home.sync()
    lines = home.run("restore", "--lost", code=1).stdout.splitlines()
    assert "The name is disabled. Afterwards:  skilld enable one" in lines


def test_lint_does_not_advise_editing_a_plugin(home):
    claude_plugin(home, {"tool": "---\nname: tool\n---\n"})
    home.run("enable", "plugin:kit")
    [note] = home.json("check", "lint", code=None)["findings"]
    assert note["remedy"].startswith("It belongs to the plugin kit, so an upgrade would undo an edit.")
