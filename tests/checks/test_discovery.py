"""Discovery with recorded replies, and with stand-ins for faults."""

import json
import os
import shutil
import signal

import pytest

from skilld.agents import registry
from skilld.agents.probes import Reply
from tests.real_agents.record import RECORDED
from tests.support import stand_ins
from tests.support.home import codes, is_alive, wait_for
from tests.support.odd_skills import CASES, OPENCODE_2, PROBED, agent_of


def discover(home, *flags, code=0):
    return home.json("check", "discovery", *flags, code=code)["agents"][0]


def reasons(report, kind="missing"):
    return {remark["name"]: remark["reason"] for remark in report[kind]}


def recorded(home, agent):
    home.configure("lib", agents=[agent_of(agent)])
    for folder, content, _ in CASES:
        if folder in RECORDED:
            home.write(f"lib/{folder}/SKILL.md", content)
    if agent_of(agent) in ("opencode", "kilo"):  # these were recorded with both folders
        home.link(".claude/skills", home.common)
    home.sync("--no-check")
    stand_ins.replay(home, agent, "lib")


@pytest.mark.parametrize(
    ("agent", "seen", "missing"),
    [
        ("claude", 7, {"wrapped": "drops every field"}),
        ("codex", 6, {"bom": "missing YAML frontmatter", "undescribed": "missing field `description`"}),
        ("gemini", 7, {"undescribed": "it has no description"}),
        ("opencode", 8, {}),
        (OPENCODE_2, 8, {}),
        ("openclaw", 6, {"undescribed": "description is required", "wrapped": "not indented"}),
        ("copilot", 7, {"colon": "failed to parse YAML"}),
        ("qwen", 6, {"undescribed": "it has no description"}),
        ("pi", 4, {"bom": "byte-order", "colon": "quotes", "undescribed": "no desc", "wrapped": "indented"}),
        ("kilo", 8, {}),
        ("cline", 6, {"colon": "outside quotes", "wrapped": "not indented"}),
        ("droid", 6, {"bom": "byte-order mark", "undescribed": "no description"}),
        ("vibe", 6, {"colon": "outside quotes", "undescribed": "no description"}),
    ],
)
def test_recorded_reply_is_read(home, agent, seen, missing):
    recorded(home, agent)
    report = discover(home, code=int(bool(missing)))
    assert (report["seen"], report["expected"]) == (seen, seen + len(missing))
    assert set(reasons(report)) == set(missing)
    assert all(words in reasons(report)[name] for name, words in missing.items())
    assert all(miss["remedy"] for miss in report["missing"])
    assert report["unexpected"] == report["twice"] == []


@pytest.mark.parametrize(
    ("agent", "file", "content"),
    [
        (
            "claude",
            ".claude/settings.json",
            '{"skillOverrides": {"undescribed": "off", "plain": "name-only"}}',
        ),
        (
            "codex",
            ".codex/config.toml",
            '[[skills.config]]\npath = "~/lib/undescribed/SKILL.md"\nenabled = false',
        ),
        ("gemini", ".gemini/settings.json", '// mine\n{"skills": {"disabled": ["undescribed"]}}'),
        (
            "opencode",
            ".config/opencode/opencode.json",
            '{"permission": {"skill": {"*": "allow", "und*": "deny"}}}',
        ),
        ("openclaw", ".openclaw/openclaw.json", "{skills: {entries: {undescribed: {enabled: false,}}}}"),
        ("qwen", ".qwen/settings.json", '{"skills": {"disabled": ["undescribed"]}}'),
        (
            "qwen",
            ".qwen/settings.json",
            '{"skills": {"defaultDisabled": [" Undescribed", "plain"], "enabled": ["plain"]}}',
        ),
        ("pi", ".pi/agent/settings.json", '{"skills": ["-../../.agents/skills/undescribed/SKILL.md", 3]}'),
        ("copilot", ".copilot/settings.json", '{"disabledSkills": ["undescribed", 3]}'),
        ("kilo", ".config/kilo/kilo.json", '{"permission": {"skill": {"undescribed": "deny"}}}'),
        ("droid", ".factory/settings.json", '{"disabledSkills": ["undescribed"]}'),
        ("vibe", ".vibe/config.toml", 'disabled_skills = ["undescribed"]'),
    ],
)
def test_skill_switched_off_in_the_agent_is_reported_and_no_miss(home, agent, file, content):
    recorded(home, agent)
    home.write(file, content)
    report = discover(home, code=None)
    assert file in reasons(report, "switched_off")["undescribed"]
    assert len(report["switched_off"]) == 1
    assert "undescribed" not in reasons(report)


@pytest.mark.parametrize("agent", PROBED)
@pytest.mark.parametrize("text", ["", "{}\n", "[1, null]\n", "Please log in.\n"])
def test_reply_that_is_not_understood_is_never_taken_for_an_empty_list(agent, text):
    with pytest.raises((LookupError, TypeError, ValueError, AttributeError)):
        registry()[agent].probe.read(Reply(text))


@pytest.mark.parametrize(
    ("agent", "script"),
    [
        *((agent, "echo Please log in.") for agent in PROBED),
        ("claude", ""),
        ("codex", "echo oops >&2; exit 3"),
    ],
)
def test_agent_that_gives_no_readable_answer_fails_even_with_no_skills(home, agent, script):
    home.configure("lib", agents=[agent])
    stand_ins.agent_program(home, agent, script)
    report = discover(home, code=1)
    assert (report["status"], report["seen"], report["expected"]) == ("failed", None, None)


def test_agent_that_tries_the_network_is_not_started_without_a_private_one(home):
    home.configure("lib", agents=["cline"])
    home.program("cline", f"echo > {home / 'started'}")
    report = discover(home)
    assert (report["status"], (home / "started").exists()) == ("skipped", False)
    assert "it tries to reach the network" in report["reason"]


def test_agent_that_is_absent_or_has_no_probe_is_skipped(synced):
    synced.configure("host", agents=["claude", "kiro"])
    synced.program("kiro", "exit 1")
    assert [report["status"] for report in synced.json("check", "discovery")["agents"]] == ["skipped"] * 2
    assert "Did you mean claude?" in synced.run("check", "discovery", "--agent", "cluade", code=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["timeout", signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_hung_agent_loses_its_whole_process_group(synced, ending):
    child = synced / "child"
    synced.program("claude", f"trap '' TERM; sleep 600 & echo $! > {child}; wait")
    if ending == "timeout":
        synced.configure("host", more='[discovery]\ntimeout = "3s"')
        assert "no answer within 3 s" in discover(synced, code=1)["reason"]
    else:
        # The tests themselves may have been started with that signal ignored.
        process = synced.start("check", "discovery", preexec_fn=lambda: signal.signal(ending, signal.SIG_DFL))
        wait_for(lambda: child.exists() and child.read_text())
        process.send_signal(ending)
        assert process.wait(30) == 128 + ending
    wait_for(lambda: not is_alive(int(child.read_text())))
    assert os.listdir(synced.top / "tmp") == []


def test_probes_run_side_by_side_and_without_the_lock(synced):
    calls, hold = stand_ins.claude(synced)
    hold.touch()
    synced.program("codex", f"until [ -s {calls} ]; do sleep 0.01; done; echo > {synced / 'both'}")
    process = synced.start("check", "discovery")
    wait_for((synced / "both").exists)
    synced.run("disable", "review")
    hold.unlink()
    process.wait(30)
    # The skill that went meanwhile is no miss.
    assert [event["subject"] for event in synced.events("problem.opened")] == ["codex"]


def test_probe_gets_a_cleared_environment(synced):
    calls, _ = stand_ins.claude(synced)
    synced.sync("--force", env={"ANTHROPIC_API_KEY": "secret", "CLAUDE_CONFIG_DIR": str(synced / "work")})
    assert "secret" not in calls.read_text()
    assert str(synced.path) not in calls.read_text()


def test_check_says_once_that_the_agent_was_asked_without_this_shells_variable(synced):
    stand_ins.claude(synced)
    for name in (["discovery"], []):
        printed = synced.run("check", *name, env={"CLAUDE_CONFIG_DIR": "/other"}, code=None)
        assert (printed.stdout + printed.stderr).count("CLAUDE_CONFIG_DIR is /other here") == 1


def test_agent_in_a_mode_without_skills_is_not_said_to_load_them(synced):
    stand_ins.claude(synced)
    printed = synced.run("check", "discovery", env={"CLAUDE_CODE_SIMPLE": "1"}).stdout
    assert "it loads no skills while CLAUDE_CODE_SIMPLE is set" in printed
    assert "2/2" not in printed


def test_sync_reports_a_blocked_link_once(library):
    stand_ins.claude(library)
    library.write(library.claude / "review/notes.txt", "Mine.")
    result = library.run("sync", code=1)
    assert (result.stdout + result.stderr).count("does not get") == 1
    assert result.stdout.endswith("Claude discovery: 1/2 skills are loaded\n")
    assert "missing review" in library.run("sync", "-v", code=1).stdout


def test_sync_ends_with_the_claude_check(library):
    calls, _ = stand_ins.claude(library)
    library.run("sync", "-n")
    library.run("sync", "--no-check")
    assert calls.read_text() == ""
    assert library.run("sync").stdout.endswith("Claude discovery: 2/2 skills are loaded\n")
    library.skill("team/review", description="REFUSE")
    assert "Claude discovery: 1/2" in library.run("sync", code=1).stdout
    library.configure("host", "team", more="[discovery]\non_sync = []")
    assert library.sync()["discovery"] == []


def test_unexplained_miss_names_the_skills_own_fault(synced):
    stand_ins.claude(synced)
    synced.write("team/review/SKILL.md", "---\nname: review\ndescription: REFUSE when: asked\n---\n")
    [miss] = discover(synced, code=1)["missing"]
    assert "perhaps because its description has a `: ` outside quotes" in miss["reason"]
    assert "double quotes" in miss["remedy"]


def test_other_skill_of_the_same_name_is_no_proof(synced):
    stand_ins.claude(synced)
    (synced.claude / "deploy").unlink()
    synced.skill(".claude/skills/deploy")
    report = discover(synced, code=1)
    assert reasons(report) == {"deploy": "something else has its name at ~/.claude/skills/deploy"}
    assert list(reasons(report, "unexpected")) == ["deploy"]


def test_target_with_a_cwd_is_checked_from_there(library):
    stand_ins.claude(library)
    target = '[[targets]]\npath = "~/bot/.claude/skills"\nagent = "claude"\ncwd = "~/{}"'
    library.configure("host", "team", more=target.format("bot"))
    assert [(each["target"], each["seen"]) for each in library.sync()["discovery"]] == [
        (None, 2),
        (str(library / "bot/.claude/skills"), 2),
    ]
    library.configure("host", "team", more=target.format(""))  # from there it finds only the home's own links
    assert [each["seen"] for each in library.sync(code=1)["discovery"]] == [2, 0]


def test_skill_that_was_seen_and_no_longer_is_is_drift_until_mended(synced):
    stand_ins.claude(synced)
    synced.skill("team/never", description="REFUSE")
    synced.sync(code=1)
    synced.skill("team/review", description="REFUSE")
    for _ in range(2):
        discover(synced, code=1)
    opened = synced.events("problem.opened", code="not-loaded")
    assert [(event["subject"], event["drift"]) for event in opened] == [
        ("claude/never", False),
        ("claude/review", True),
    ]
    status = synced.json("status", code=3)
    assert (status["checks"]["discovery"]["status"], codes(status)) == ("failed", ["not-loaded"] * 2)
    assert "claude failed: 1/3, " in synced.run("status", "-v", code=3).stdout
    synced.skill("team/review")
    shutil.rmtree(synced / "team/never")
    synced.sync()
    assert codes(synced.json("status", code=3)) == []


def test_shorter_path_does_not_erase_a_result(synced):
    stand_ins.claude(synced)
    discover(synced)
    synced.run("check", "discovery", env={"PATH": "/nowhere"})
    assert synced.json("status", code=3)["checks"]["discovery"]["status"] == "ok"


@pytest.mark.slow
def test_daemon_probes_after_a_change_and_a_slow_probe_delays_no_pass(library):
    calls, hold = stand_ins.claude(library)
    library.program("tell", f'echo "$1" >> {library / "said"}')
    library.configure("host", "team", more='[daemon]\nnotify = ["tell"]')
    hold.touch()
    library.daemon()
    wait_for(calls.read_text)
    library.skill("team/new", description="REFUSE")
    wait_for(lambda: "new" in library.links(library.claude))
    hold.unlink()
    wait_for(
        lambda: (
            (library / "said").exists() and "Claude Code does not load new" in (library / "said").read_text()
        )
    )
    wait_for(lambda: "not-loaded" in (library.top / "daemon.err").read_text())
    assert library.json("status", code=1)["checks"]["discovery"]["status"] == "failed"


@pytest.mark.slow
def test_daemon_probes_after_an_agents_upgrade(library):
    stand_ins.claude(library)
    library.configure("host", more='[daemon]\nrescan = "200ms"')
    library.daemon()
    wait_for(lambda: library.events("check.finished", status="ok"))
    library.program("claude", "echo A new format.")
    wait_for(lambda: library.events("problem.opened", code="probe-failed"))


@pytest.mark.slow
def test_daemon_probes_on_its_interval_and_ends_a_probe_when_it_stops(library):
    stand_ins.claude(library)
    library.configure("host", more='[discovery]\ninterval = "1s"')
    daemon = library.daemon()
    wait_for(lambda: len(library.events("check.finished")) >= 3)
    library.program("claude", f"echo > {library / 'hanging'}; exec sleep 600")
    wait_for((library / "hanging").exists)
    assert os.listdir(library.top / "tmp")
    daemon.terminate()
    assert daemon.wait(20) == 0
    assert os.listdir(library.top / "tmp") == []


def test_matrix_and_why(synced):
    stand_ins.claude(synced)
    synced.configure("host", "team", more='[skills.review]\nskip_agents = ["codex"]')
    synced.write(
        "team/bom/SKILL.md",
        b"\xef\xbb\xbf" + (synced / "team/review/SKILL.md").read_bytes().replace(b"review", b"bom"),
    )
    synced.sync()
    synced.skill("host/deploy", description="Edited since the probe.")
    synced.skill("host/new")
    rows = synced.json("list", "--matrix")["matrix"]
    assert {row["name"]: [cell["state"] for cell in row["agents"].values()] for row in rows} == {
        "deploy": ["linked", "linked"],
        "new": ["unlinked", "unlinked"],
        "bom": ["proven", "refused"],
        "review": ["proven", "filtered"],
    }
    assert "review proven filtered" in " ".join(synced.run("list", "--matrix").stdout.split())
    synced.write(".claude/settings.json", json.dumps({"skillOverrides": {"deploy": "off"}}))
    story = synced.run("why", "deploy").stdout
    for words in (
        "shadowed: root host comes first",
        "~/.agents/skills/deploy",
        "skillOverrides",
        "3/3",
        "link.created",
    ):
        assert words in story
    story = synced.json("why", "bom", "--agent", "codex")
    assert (list(story["agents"]), story["lint"][0]["rule"]) == (["codex"], "byte-order-mark")
    assert "Did you mean deploy?" in synced.run("why", "deplyo", code=1).stderr


def test_check_runs_everything_with_one_exit_code(synced):
    stand_ins.claude(synced)
    synced.write("team/draft/SKILL.md", "A lint note is no failure.")
    synced.sync()
    assert "Summary" in synced.run("check").stdout
    synced.skill("team/review", description="REFUSE")
    checks = synced.json("check", code=1)["checks"]
    assert [checks[name]["status"] for name in ("links", "lint", "discovery")] == ["ok", "ok", "failed"]


@pytest.mark.parametrize(
    ("agent", "file", "content"),
    [
        ("gemini", ".gemini/settings.json", '{"skills": {"enabled": false}}'),
        ("opencode", ".config/opencode/opencode.json", '{"permission": {"skill": "deny"}}'),
    ],
)
def test_switch_for_all_skills_proves_none(home, agent, file, content):
    recorded(home, agent)
    home.write(file, content)
    report = discover(home)
    assert (report["seen"], len(report["switched_off"])) == (0, len(RECORDED))


def test_skills_of_a_missing_root_are_named_as_not_provable(synced):
    stand_ins.claude(synced)
    (synced / "host").rename(synced / "away")
    assert list(reasons(discover(synced), "unproven")) == ["deploy"]
