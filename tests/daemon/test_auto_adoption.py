"""`[library] adopt = "auto"`."""

import json
import time

import pytest

from tests.support.capabilities import DOWNLOAD_RUN, append
from tests.support.home import codes, wait_for

pytestmark = pytest.mark.slow

AUTO = '[library]\nadopt = "auto"\nquiet = "100ms"'


def adopt_as_the_daemon_does(home):
    home.run("adopt", "--for-daemon", "change")
    return sorted(each.name for each in home.managed.glob("*/"))


def test_the_daemon_adopts_a_quiet_skill_and_never_again_after_undo(home):
    home.configure(more=AUTO.replace("100ms", "2s"))
    home.daemon()
    written = time.time()
    home.skill(".claude/skills/fresh")
    wait_for((home.common / "fresh").exists)
    assert time.time() - written >= 2
    [event] = wait_for(lambda: home.events("library.changed"))
    assert event["command"] == "adopt fresh (automatic)"
    home.run("undo", "--yes")
    assert (adopt_as_the_daemon_does(home), (home.claude / "fresh").is_symlink()) == ([], False)


def test_it_is_off_by_default(home):
    home.configure()
    home.skill(".claude/skills/fresh")
    assert adopt_as_the_daemon_does(home) == []


def test_it_takes_nothing_that_is_somebody_elses_or_has_a_taken_name(home):
    home.configure("lib", more=f'[[targets]]\npath = "~/bot"\n{AUTO}')
    for name in (
        "own",
        "clone",
        "tracked",
        "openskills",
        "recorded",
        "shared-tool",
        "plugin",
        "taken",
        "twice",
    ):
        home.skill(f".claude/skills/{name}")
    home.commit(".claude/skills/clone")
    home.git(".claude", "init")
    home.git(".claude", "add", "skills/tracked")
    home.write(".claude/skills/openskills/.openskills.json", "{}")
    home.write(".agents/.skill-lock.json", json.dumps({"skills": {"recorded": {"source": "acme/skills"}}}))
    home.write(".claude/skills/.skillshare-manifest.json", json.dumps({"managed": {"shared-tool": "0"}}))
    home.write(".claude/skills/plugin/.claude-plugin/plugin.json", "{}")
    home.skill("lib/taken")
    home.skill(".claude/skills/would-be-off")
    home.write(home.policy, '{"version": 1, "sets": {"off": ["would-*"]}}')
    home.run("set", "use", "--none")
    home.skill(".agents/skills/twice", description="Another.")
    home.link(".claude/skills/linked", home.skill("elsewhere/linked"))
    home.skill(".codex/skills/.system/built-in")
    home.skill("bot/the-bots")
    home.write(".claude/skills/half/SKILL.md", "---\nname: half\n")
    assert adopt_as_the_daemon_does(home) == ["own"]


def test_what_is_grave_in_an_adopted_skill_is_reported(home):
    home.configure(more=AUTO)
    append(home.skill(".claude/skills/fresh") / "SKILL.md", DOWNLOAD_RUN)
    assert adopt_as_the_daemon_does(home) == ["fresh"]
    assert codes(home.json("status", code=3)) == ["capability-gained"]


def test_a_skill_that_needs_what_lies_beside_it_is_left_to_the_user(home):
    home.configure(more=AUTO)
    home.skill(".claude/skills/plain")
    skill = home.skill(".claude/skills/chat") / "SKILL.md"
    skill.write_text(f"{skill.read_text()}Read `../common/login.md`.\n")
    home.write(".claude/skills/common/login.md", "Log in.\n")
    adopt_as_the_daemon_does(home)
    assert set(home.links(".claude/skills")) == {"plain"}
