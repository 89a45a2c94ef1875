"""Skills that an agent lists although something is wrong: a withheld one, or one that lost its fields."""

import sys

import pytest

from tests.support.home import codes
from tests.support.odd_skills import FAULTY_YAML, front

# Like the real OpenCode, this lists the skills in hidden folders too.
OPENCODE = f"""#!{sys.executable} -S
import json, os
folders = [each for each, _, files in os.walk(os.environ["HOME"], followlinks=True) if "SKILL.md" in files]
print(json.dumps([dict(name=os.path.basename(each), location=each + "/SKILL.md") for each in folders]))
"""


@pytest.mark.parametrize("way_out", ["remove the link", "enable the skill"])
def test_disabled_skill_behind_a_hidden_link_is_an_error_until_that_is_mended(home, way_out):
    home.configure("lib", agents=["claude", "opencode"])
    home.program("opencode", OPENCODE)
    link = home.link(".claude/skills/.trash/1/deploy", home.skill("lib/deploy"))
    home.run("disable", "deploy")
    shown = home.run("check", "discovery", code=1).stdout
    assert "still loaded deploy" in shown
    assert "rm ~/.claude/skills/.trash/1/deploy" in shown
    assert codes(home.json("status", code=3)) == ["still-loaded"]
    if way_out == "remove the link":
        link.unlink()
    else:
        home.run("enable", "deploy")
    assert codes(home.json("status", code=3)) == []
    home.run("check", "discovery")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_matrix_refuses_a_frontmatter_that_claude_drops(home, line_end):
    home.configure("lib", agents=["claude"])
    for number, lines in enumerate(FAULTY_YAML):
        home.write(f"lib/s{number}/SKILL.md", front(f"s{number}", None, lines).replace("\n", line_end))
    home.sync("--no-check")
    states = {
        row["name"]: row["agents"]["claude"]["state"] for row in home.json("list", "--matrix")["matrix"]
    }
    assert states == {
        f"s{number}": "refused" if drops else "linked" for number, drops in enumerate(FAULTY_YAML.values())
    }
