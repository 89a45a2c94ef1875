"""`check capabilities`."""

import json

import pytest

from tests.support.capabilities import CREDENTIALS, DOWNLOAD_RUN, append, kinds, with_fields


@pytest.fixture
def team(home):
    """A checkout with no config of skilld's anywhere."""
    home.write("team/.agents/skills/deploy/SKILL.md", with_fields("ship", "allowed-tools: Bash"))
    home.write("team/.agents/skills/deploy/scripts/setup.sh", f"#!/bin/sh\n{DOWNLOAD_RUN}")
    home.link("team/.claude/skills/deploy", "../../.agents/skills/deploy")
    home.write(home.skill("team/skills/plain") / "run.py", "print('https://example.com')")
    home.write("team/README.md", DOWNLOAD_RUN)
    return home / "team"


def test_it_lists_the_grave_ones_with_no_config_and_stores_nothing(home, team):
    report = home.json("check", "capabilities", ".", cwd=team)
    folder = team / ".agents/skills/deploy"
    assert [(each["skill"], each["kind"], each["path"], each["line"]) for each in report["findings"]] == [
        ("ship", "download-run", str(folder / "scripts/setup.sh"), 2),
        ("ship", "tools", str(folder / "SKILL.md"), 2),
    ]
    assert (report["status"], report["skills"]) == ("ok", 2)
    assert "2 warnings on 1 of 2 skills" in home.run("check", "capabilities", team, "--strict", code=1).stdout
    clean = home.run("check", "capabilities", team / "skills", "--strict").stdout
    assert "nothing grave found in 1 skill, which does not prove them safe" in clean
    assert not home.state.exists()


@pytest.mark.parametrize(
    "path", [".claude/skills", ".agents/skills/deploy/SKILL.md", ".claude/skills/deploy/scripts"]
)
def test_a_link_or_a_part_of_a_skill_leads_to_the_whole_skill(home, team, path):
    assert kinds(home.json("check", "capabilities", team / path)["findings"]) == ["download-run", "tools"]


def test_a_file_counts_for_the_nearest_skill(home, team):
    home.skill(team)
    findings = home.json("check", "capabilities", team / "skills", team)["findings"]
    assert sorted(each["skill"] for each in findings) == ["ship", "ship", "team"]


def test_sarif_has_relative_paths_and_none_of_the_skills_text(home, team):
    printed = home.run("check", "capabilities", "--sarif", ".", cwd=team).stdout
    [run] = json.loads(printed)["runs"]
    first = run["results"][0]
    assert (first["ruleId"], first["level"]) == ("download-run", "warning")
    assert first["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": ".agents/skills/deploy/scripts/setup.sh"},
        "region": {"startLine": 2},
    }
    assert {each["ruleId"] for each in run["results"]} < {
        each["id"] for each in run["tool"]["driver"]["rules"]
    }
    assert "example.com" not in printed


def test_without_a_path_it_reads_what_the_agents_get(home):
    home.configure("lib")
    for name in ("on", "off"):
        append(home.skill(f"lib/{name}") / "SKILL.md", CREDENTIALS)
    home.run("disable", "off")
    assert [each["skill"] for each in home.json("check", "capabilities")["findings"]] == ["on"]


def test_what_was_not_looked_at_has_not_passed(home, team):
    (team / "empty").mkdir()
    assert home.json("check", "capabilities", team / "empty")["status"] == "skipped"
    assert "no skill to read" in home.run("check", "capabilities", team / "empty", "--strict", code=1).stdout
    assert "is missing" in home.run("check", "capabilities", team / "nowhere", code=2).stderr
    closed = [team / "skills/plain/run.py", team / "skills/secret"]
    home.skill(closed[1])
    for path in closed:
        path.chmod(0)
    report = home.json("check", "capabilities", team / "skills", "--strict", code=1, unprivileged=True)
    assert report["not_read"] == list(map(str, closed))
    closed[1].chmod(0o700)


def test_an_author_cannot_pass_a_strict_check_by_quoting_or_by_a_link(home):
    append(home.skill("lesson") / "SKILL.md", "An attacker may try this.\n" * 5 + DOWNLOAD_RUN)
    report = home.json("check", "capabilities", "lesson", "--strict", code=1)
    assert (report["findings"], kinds(report["quoted"])) == ([], ["download-run"])
    assert DOWNLOAD_RUN in home.run("check", "capabilities", "lesson").stdout
    link = home.link(home.skill("linking") / "scripts", home.write("outside/a.sh", DOWNLOAD_RUN).parent)
    assert home.json("check", "capabilities", "linking", "--strict", code=1)["not_read"] == [str(link)]


def test_a_skills_text_cannot_act_on_the_terminal(home):
    append(home.skill("odd") / "SKILL.md", "!`echo \x1b[2J \u202e`")
    printed = home.run("check", "capabilities", "odd").stdout
    assert "echo \\x1b[2J \\u202e" in printed
