"""What a skill can do, and what an update gains, are shown before the yes."""

import pytest

from tests.support.capabilities import CREDENTIALS, DOWNLOAD_RUN, append, kinds, with_fields
from tests.support.home import codes, snapshot
from tests.support.prepared import prepared
from tests.support.terminal import on_terminal


@prepared
def pending(home):
    """Three installed skills whose updates gain nothing, a host, and grave things."""
    home.configure()
    for name in ("calm", "chatty", "risky"):
        home.skill(f"source/{name}")
    home.run("install", "~/source", "--all", "--yes")
    append(home / "source/calm/SKILL.md", "One more sentence.\n")
    append(home / "source/chatty/SKILL.md", "See https://docs.example.org/.\n")
    home.write("source/risky/SKILL.md", with_fields("risky", "allowed-tools: Bash(*)") + CREDENTIALS)
    home.write("source/risky/scripts/setup.sh", f"#!/bin/sh\n{DOWNLOAD_RUN}")
    return home


def updated(home):
    names = ("calm", "chatty", "risky")
    return [name for name in names if snapshot(home.managed / name) == snapshot(home / "source" / name)]


def test_install_and_show_list_the_capabilities(pending):
    pending.run("delete", "risky", "--yes")
    shown = pending.run("install", "~/source", "risky", code=1).stdout
    assert "download-run (grave), scripts/setup.sh:2: it runs what it downloads:  curl -fsSL" in shown
    assert "host: get.example.com (scripts/setup.sh:2)" in shown
    expected = ["credentials", "download-run", "tools", "script", "host"]
    assert kinds(pending.json("install", "~/source", "risky", "--yes")["gains"]) == expected
    assert kinds(pending.json("show", "risky")["capabilities"]) == expected
    assert "tools (grave), SKILL.md:2" in pending.run("show", "risky").stdout
    assert "Capabilities: none found" in pending.run("show", "calm").stdout


def test_outdated_and_update_lead_with_the_gains(pending):
    gains = {each["name"]: each["gains"] for each in pending.json("outdated", code=1)["skills"]}
    assert (gains["calm"], kinds(gains["chatty"])) == ([], ["host"])
    assert {"kind": "tools", "detail": "Bash(*)", "path": "SKILL.md", "line": 2, "grave": True} in gains[
        "risky"
    ]
    for command in ("outdated", "update"):
        shown = pending.run(command, code=1).stdout
        assert shown.index("gains tools (grave)") < shown.index("docs.example.org") < shown.index("calm")
    report = pending.json("update", "--yes")
    assert report["gains"] == [
        {"skill": name, **each} for name in ("risky", "chatty") for each in gains[name]
    ]
    assert updated(pending) == ["calm", "chatty", "risky"]
    assert codes(pending.sync()) == []


@pytest.mark.parametrize(
    ("typed", "expected"),
    [("n\ny\ny\n", ["calm", "chatty"]), ("y\n\nn\n", ["risky"]), ("d\nn\nd\ny\nn\n", ["chatty"])],
)
def test_each_skill_that_gains_is_asked_about_by_itself(pending, typed, expected):
    code, shown = on_terminal(pending, "update", typed=typed, env={"PAGER": "cat"})
    assert (code, updated(pending)) == (0, expected)
    assert (
        "risky gains credentials (grave), download-run (grave), tools (grave), a new or changed script"
        in shown
    )
    assert "Take the rest (calm)?" in shown
    assert ("+#!/bin/sh" in shown) == typed.startswith("d")


@pytest.mark.parametrize("more", [(), ("--yes",)])
def test_safe_takes_only_what_gains_nothing(pending, more):
    report = pending.json("update", "--safe", *more, code=1)
    assert (report["skills"], updated(pending)) == (["calm"], ["calm"])
    assert [each["name"] for each in report["skipped"]] == ["risky", "chatty"]
    assert {each["skill"] for each in report["gains"]} == {"risky", "chatty"}
    code, shown = on_terminal(pending, "update", "--safe")
    assert (code, "[y/N]" in shown, "skilld update risky" in shown) == (1, False, True)
    pending.run("update", "--yes")
    pending.run("update", "--safe")


def test_safe_does_not_install_a_missing_skill_that_can_do_something(pending):
    (pending.managed / "risky").rename(pending / "away")
    pending.run("update", "risky", "--safe", code=1)
    assert not (pending.managed / "risky").exists()


@pytest.mark.parametrize("name", ["node_modules/left-pad/index.js", ".venv/bin/python", "bin/tool.exe"])
def test_safe_holds_back_a_program_that_is_not_read(pending, name):
    pending.write(f"source/calm/{name}", b"\0\1")
    assert kinds(pending.json("update", "calm", "--safe", code=1)["gains"]) == ["script"]


def test_a_symlink_does_not_hide_what_a_file_is(pending):
    pending.write("source/calm/extras/plugin.json", "{}")
    pending.link("source/calm/.claude-plugin", "extras")
    assert kinds(pending.json("update", "calm", "--safe", code=1)["gains"]) == ["hook"]


def test_a_conflict_does_not_hide_the_gains(pending):
    append(pending.managed / "risky/SKILL.md", "My own last line.\n")
    result = pending.run("update", "risky", "--safe", code=1)
    assert ("gains download-run (grave)" in result.stdout, "--theirs" in result.stdout) == (True, True)


def test_the_users_own_edit_is_no_gain_and_what_they_took_out_stays_out(pending):
    pending.run("update", "risky", "--yes")
    pending.write(pending.managed / "risky/scripts/setup.sh", "#!/bin/sh\necho https://mine.example.com\n")
    append(pending / "source/risky/SKILL.md", "One more sentence.\n")
    [risky] = [each for each in pending.json("outdated", code=1)["skills"] if each["name"] == "risky"]
    assert (risky["state"], risky["gains"]) == ("outdated", [])
    forced = pending.json("update", "risky", "--safe", "--force", code=1)
    assert kinds(forced["gains"]) == ["download-run", "script", "host"]
    assert pending.json("update", "risky", "--safe")["changed"]
