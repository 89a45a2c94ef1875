"""`check context`, with scripted agents. tests/real_agents/test_context.py runs the real ones."""

import json
import os
import sys

import pytest

from skilld.agents import registry
from skilld.agents.settings import Choices
from tests.support.home import codes, is_alive, snapshot, tool, user_namespace, wait_for
from tests.support.prepared import prepared

# Sends the linked skills in Claude's format. A word in a description says how much of that skill it sends.
CLAUDE = """#!{python} -S
import glob, json, os, socket, subprocess, sys, urllib.request
home = os.environ["HOME"]
files = glob.glob(home + "/.claude/*.json") + glob.glob(home + "/.claude.json")
helper = subprocess.Popen(["sleep", "600"], start_new_session=True)
call = dict(
    variables=dict(os.environ),
    files={{os.path.basename(file): json.load(open(file)) for file in files}},
    helper=helper.pid,
    interfaces=[name for _, name in socket.if_nameindex()],
    network=os.path.exists("/proc/self/ns/net") and os.readlink("/proc/self/ns/net"),
)
open({calls!r}, "a").write(json.dumps(call) + "\\n")
lines = ["The following skills are available for use with the Skill tool:", "", "- init: Its own."]
for file in sorted(glob.glob(home + "/.claude/skills/*/SKILL.md")):
    name, description = file.split("/")[-2], open(file).read().split("description: ")[1].split("\\n")[0]
    if "NAME" in description:
        lines.append("- " + name)
    elif "ABSENT" not in description:
        lines.append("- " + name + ": " + description.split(" CUT")[0].replace("<", "&lt;"))
messages = [dict(content="\\n".join(lines)), dict(content=sys.argv[sys.argv.index("-p") + 1])]
body = json.dumps(dict(model=os.environ.get("ANTHROPIC_MODEL", "default-model"), messages=messages))
urllib.request.urlopen(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", body.encode())
"""
DESCRIPTIONS = {
    "whole": "Says `all` of <it> & more.",
    "clipped": "Starts well CUT and goes on.",
    "bare": "NAME only.",
    "gone": "ABSENT from the list.",
}


@prepared
def calls(home, tmp_path_factory):
    """Sets up a library and the scripted agent, and returns a function that lists the agent's runs."""
    file = home.top / "calls"
    file.touch()
    program = home.program("claude", CLAUDE.format(python=sys.executable, calls=str(file)))
    # A result is out of date once the program has a new inode, so it lives outside what each test copies.
    program.symlink_to(program.rename(tmp_path_factory.mktemp("agent") / "claude"))
    home.configure("lib", agents=["claude"], more='[discovery]\ninterval = "off"\n')
    for name, description in DESCRIPTIONS.items():
        home.skill(f"lib/{name}", description=description)
    home.sync("--no-check")
    return lambda: [json.loads(line) for line in file.read_text().splitlines()]


def measure(home, *flags, code=1, **options):
    return {
        each["agent"]: each for each in home.json("check", "context", *flags, code=code, **options)["agents"]
    }


@prepared
def measured(home, calls):
    """Claude's report from a first measurement."""
    return measure(home)["claude"]


def shown(report):
    return {skill["name"]: skill["shown"] for skill in report["skills"]}


def status(home):
    return home.json("status", code=3)


def test_each_skill_is_full_cut_name_or_absent(measured):
    assert shown(measured) == {"whole": "full", "clipped": "cut", "bare": "name", "gone": "absent"}
    assert (measured["status"], measured["model"], measured["out_of_date"]) == (
        "failed",
        "default-model",
        False,
    )
    assert measured["characters"] > measured["tokens"] > 0


def test_terminal_gets_a_bar_the_cost_and_what_to_do(home, calls):
    home.write(".claude/settings.json", json.dumps({"env": {"SLASH_COMMAND_TOOL_CHAR_BUDGET": "200"}}))
    printed = home.run("check", "context", code=1).stdout
    assert "[######======------......]  1 in full, 1 cut short, 1 by name only, 1 absent" in printed
    for words in (
        "absent: gone",
        "tokens in every conversation",
        "clipped (28)",
        "skillListingBudgetFraction",
    ):
        assert words in printed
    for words in ("skilld slim fit", "no login"):
        assert words in printed


def test_budget_is_not_blamed_while_the_list_has_room(measured):
    (advice,) = measured["advice"]
    assert "skilld check discovery --agent claude" in advice


def test_description_past_the_agents_limit_has_a_reason_of_its_own(home, calls):
    home.write(".claude/settings.json", json.dumps({"skillListingMaxDescChars": 12}))
    reasons = {skill["name"]: skill["reason"] for skill in measure(home)["claude"]["skills"]}
    assert reasons["clipped"] == "its description has more than 12 characters"


def test_copy_that_is_edited_or_behind_is_still_in_the_list(home, calls):
    target = '[[targets]]\npath = "~/.claude/skills"\nmode = "copy"\n'
    home.configure("lib", agents=["claude"], more=target)
    home.sync("--no-check")
    home.skill(".claude/skills/whole", description="Edited in the copy.")
    home.skill("lib/clipped", description="Changed in the library.")
    home.skill("lib/new")
    report = measure(home)["claude"]
    assert [shown(report)[name] for name in ("whole", "clipped", "new")] == ["full", "cut", "absent"]
    assert "its copy is not in place (pending)" in [skill["reason"] for skill in report["skills"]]


def test_found_skills_are_counted_and_do_not_fail_an_empty_library(home, calls):
    home.run("disable", "*")
    home.skill(".claude/skills/by-hand")
    home.skill(".claude/skills/lost", description="ABSENT")
    printed = home.run("check", "context").stdout
    assert "\n  no skills from the library\n" in printed
    assert "not in the library: 1 in full, 1 absent" in printed
    found = measure(home, code=0)["claude"]["found"]
    assert {skill["name"]: skill["shown"] for skill in found} == {"by-hand": "full", "lost": "absent"}


def test_only_an_absent_skill_fails_the_check(home, calls):
    home.run("disable", "gone")
    assert measure(home, code=0)["claude"]["status"] == "ok"
    assert codes(status(home)) == []


@pytest.mark.parametrize("choice", ["author", "switch"])
def test_skill_that_somebody_kept_from_the_model_does_not_fail(home, calls, choice):
    if choice == "author":
        home.write(
            "lib/gone/SKILL.md", "---\nname: gone\ndescription: ABSENT\ndisable-model-invocation: true\n---\n"
        )
    else:
        home.write(".claude/settings.json", json.dumps({"skillOverrides": {"gone": "user-invocable-only"}}))
    (gone,) = (each for each in measure(home, code=0)["claude"]["skills"] if each["name"] == "gone")
    assert gone["shown"] == "absent"
    assert ("frontmatter" if choice == "author" else "skillOverrides") in gone["reason"]


def test_entry_of_another_skill_with_the_same_name_does_not_count(home, calls):
    (home.claude / "whole").unlink()
    home.skill(".claude/skills/whole", description=DESCRIPTIONS["whole"] + " By hand.")
    (whole,) = (each for each in measure(home)["claude"]["skills"] if each["name"] == "whole")
    assert (whole["shown"], whole["reason"]) == ("absent", "its link is not in place (conflict)")


def test_choices_are_carried_over_and_no_secret_is(home, calls):
    settings = {
        "model": "haiku",
        "apiKeyHelper": "echo SECRET",
        "hooks": {"SessionStart": ["SECRET"]},
        "env": {"SLASH_COMMAND_TOOL_CHAR_BUDGET": "9000", "ANTHROPIC_AUTH_TOKEN": "SECRET"},
    }
    usage = {"whole": {"usageCount": 3, "lastUsedAt": 17}}
    home.write(
        ".claude/settings.json",
        b"\xef\xbb\xbf" + json.dumps(settings, indent=1).replace("\n", "\r\n").encode(),
    )
    home.write(".claude.json", json.dumps({"skillUsage": usage, "oauthAccount": {"token": "SECRET"}}))
    before = snapshot(home / ".claude")
    report = measure(home, env={"ANTHROPIC_MODEL": "opus", "ANTHROPIC_API_KEY": "SECRET", "OTHER": "SECRET"})
    (call,) = calls()
    assert call["files"] == {
        "settings.json": {"model": "haiku", "env": {"SLASH_COMMAND_TOOL_CHAR_BUDGET": "9000"}},
        ".claude.json": {"skillUsage": usage},
    }
    assert report["claude"]["model"] == "opus"
    assert "SECRET" not in json.dumps(call)
    assert snapshot(home / ".claude") == before


@pytest.mark.parametrize(
    "content", ["{", "[]", '{"model": {"a": 1}, "env": 3, "skillListingBudgetFraction": "x"}']
)
def test_bad_settings_of_the_agent_are_left_out(home, calls, content):
    home.write(".claude/settings.json", content)
    assert shown(measure(home)["claude"])["whole"] == "full"
    home.run("check", "lint")


def test_what_the_agent_leaves_running_is_ended(home, calls):
    measure(home)
    wait_for(lambda: not is_alive(calls()[0]["helper"]))
    assert list((home.top / "tmp").iterdir()) == []


def test_agent_runs_in_a_private_network_where_one_can_be_had(home, calls):
    user_namespace()
    for name in ("unshare", "nsenter"):
        (home.bin / name).symlink_to(tool(name))
    assert shown(measure(home)["claude"])["whole"] == "full"
    assert calls()[0]["network"] != os.readlink("/proc/self/ns/net")
    assert "lo" in calls()[0]["interfaces"]


def test_without_a_private_network_an_agent_that_tries_other_addresses_is_not_started(home):
    started = home.top / "started"
    home.program("opencode", f'case "$1" in --*) echo "--version 2.2.5";; *) : > {started};; esac')
    home.configure("lib", agents=["opencode"])
    report = measure(home, code=0)["opencode"]
    assert report["status"] == "skipped"
    assert "network" in report["reason"]
    assert not started.exists()


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("echo broken >&2; exit 3", "exited with 3"),
        ("true", "sent nothing"),
        pytest.param("sleep 600", "no answer", marks=pytest.mark.slow),
    ],
)
def test_agent_that_sends_nothing_fails_and_the_others_go_on(home, calls, script, reason):
    home.program("codex", script)
    patience = "10m" if reason != "no answer" else "1s"
    home.configure("lib", agents=["codex", "kiro", "pi"], more=f'[discovery]\ntimeout = "{patience}"\n')
    report = measure(home)
    assert [each["status"] for each in report.values()] == ["failed", "skipped", "skipped"]
    assert reason in report["codex"]["reason"]
    assert report["codex"]["skills"] == []
    assert codes(status(home)) == ["not-measured"]


def test_list_that_cannot_be_read_is_not_taken_for_absent_skills(home, calls):
    script = (home.bin / "claude").read_text()
    home.program("claude", script.replace("The following skills are", "These skills are"))
    report = measure(home)["claude"]
    assert (report["skills"], report["reason"]) == (
        [],
        "its request has no list of skills that skilld can read",
    )


def test_status_why_and_the_matrix_use_the_last_result(home, calls):
    assert "not measured" in home.run("status", "-v", code=3).stdout
    assert home.json("why", "bare")["agents"]["claude"]["shown"] is None
    measure(home)
    assert (codes(status(home)), status(home)["checks"]["context"]["status"]) == (["not-shown"], "failed")
    assert "claude failed: 1 in full, 1 cut short" in home.run("status", "-v", code=3).stdout
    assert "in its model's list: by name only (measured" in home.run("why", "bare").stdout
    cells = {row["name"]: row["agents"]["claude"] for row in home.json("list", "--matrix")["matrix"]}
    assert (cells["clipped"]["shown"], cells["clipped"]["shown_out_of_date"]) == ("cut", False)
    assert "linked (absent)" in home.run("list", "--matrix").stdout
    assert len(calls()) == 1


@pytest.mark.parametrize("change", ["skill", "found skill", "setting", "program"])
def test_result_is_out_of_date_once_its_premise_changes(home, measured, change):
    home.write(".claude.json", json.dumps({"skillUsage": {"bare": {"usageCount": 1}}}))
    home.write(".claude/settings.json", json.dumps({"theme": "dark"}))
    assert not status(home)["checks"]["context"]["out_of_date"]
    if change == "skill":
        home.skill("lib/whole", description="Says something else.")
    elif change == "found skill":
        home.skill(".claude/skills/by-hand")
    elif change == "setting":
        home.write(".claude/settings.json", json.dumps({"model": "haiku"}))
    else:
        home.program("claude", "true")
    report = status(home)
    assert (report["checks"]["context"]["status"], report["checks"]["context"]["out_of_date"]) == (
        "unknown",
        True,
    )
    assert codes(report) == []
    assert "out of date" in home.run("why", "bare").stdout
    assert "out of date for claude" in home.run("list", "--matrix").stdout


@pytest.mark.parametrize("dismissal", [("not-shown",), ("not-shown", "gone"), ("not-loaded", "gone")])
def test_absent_skill_can_be_dismissed(home, measured, dismissal):
    home.run("dismiss", *dismissal)
    report = status(home)
    assert [problem["dismissed"] for problem in report["problems"]] == [True]
    assert report["checks"]["context"]["status"] == "ok"
    assert shown(measure(home, code=0)["claude"])["gone"] == "absent"


def test_check_with_no_name_only_repeats_the_last_result(home, calls):
    def context():
        return home.json("check", code=None)["checks"]["context"]

    def prompts():
        return sum("ANTHROPIC_BASE_URL" in call["variables"] for call in calls())

    assert (context()["status"], prompts()) == ("skipped", 0)
    measure(home)
    assert (context()["status"], prompts()) == ("failed", 1)


# Sends every linked skill but `bare`, in Codex's format.
CODEX = """#!{python} -S
import json, os, re, sys, urllib.request
names = sorted(set(os.listdir(os.environ["HOME"] + "/.agents/skills")) - set(["bare"]))
entries = "".join("- %s: (file: r0/%s/SKILL.md)\\n" % (name, name) for name in names)
text = "<skills_instructions>\\n### Available skills\\n" + entries + "</skills_instructions>"
url = re.search('http://[^"]*', open(os.environ["HOME"] + "/.codex/config.toml").read())[0]
urllib.request.urlopen(url + "/responses", json.dumps(dict(input=[text, sys.argv[-1]])).encode())
"""


@pytest.fixture
def with_codex(home, calls):
    home.program("codex", CODEX.format(python=sys.executable))
    home.configure("lib", agents=["claude", "codex"], more='[discovery]\ninterval = "off"\n')
    home.run("disable", "gone")


def test_codexs_manual_skill_is_no_failure(home, with_codex):
    assert shown(measure(home)["codex"])["bare"] == "absent"
    home.write("lib/bare/agents/openai.yaml", "policy:\n  allow_implicit_invocation: false\n")
    assert codes(status(home)) == []
    (bare,) = (each for each in measure(home, code=0)["codex"]["skills"] if each["name"] == "bare")
    assert bare["reason"] == "its agents/openai.yaml keeps it out of the list"


def test_status_and_check_agree_on_a_failure_that_is_out_of_date(home, with_codex):
    def verdicts():
        reports = status(home), home.json("check", code=None)
        return {report["checks"]["context"]["status"] for report in reports}

    measure(home)
    (home.bin / "codex").unlink()
    assert "The last context check failed for Codex, and is out" in home.run("status", code=3).stdout
    assert verdicts() == {"unknown"}
    measure(home, code=0)  # it skips Codex now
    assert "check failed" not in home.run("status", code=3).stdout
    assert verdicts() == {"ok"}


def test_result_goes_with_its_agent_and_survives_damage(home, measured):
    assert json.loads((home.state / "context.json").read_text())["version"] == 1
    home.configure("lib", agents=["codex"])
    assert status(home)["checks"]["context"]["agents"] == []
    home.configure("lib", agents=["claude"])
    (home.state / "context.json").write_text('{"version": 1, "agents": {"claude": 3}}')
    assert status(home)["checks"]["context"]["agents"] == []
    assert shown(measure(home)["claude"])["whole"] == "full"


def test_eight_agents_can_be_measured():
    measured = {name for name in registry() if registry()[name].recipe}
    assert measured == {"claude", "codex", "gemini", "opencode", "copilot", "qwen", "pi", "openclaw"}


@pytest.mark.parametrize(
    ("variables", "characters"),
    [
        ({}, 30_000),
        ({"ANTHROPIC_MODEL": "claude-opus-4-7"}, 30_000),
        ({"ANTHROPIC_MODEL": "claude-sonnet-4-6"}, 8_000),
        ({"ANTHROPIC_MODEL": "claude-sonnet-4-6[1m]"}, 40_000),
        ({"ANTHROPIC_MODEL": "us.anthropic.claude-sonnet-4-5-20250929-v1:0"}, 8_000),
        ({"ANTHROPIC_DEFAULT_OPUS_MODEL": "claude-opus-4-5"}, 8_000),
        ({"ANTHROPIC_MODEL": "sonnet[1m]", "ANTHROPIC_DEFAULT_SONNET_MODEL": "claude-sonnet-4-5"}, 40_000),
        ({"CLAUDE_CODE_DISABLE_1M_CONTEXT": "1"}, 6_000),
        ({"CLAUDE_CODE_MAX_CONTEXT_TOKENS": "500000"}, 30_000),
        ({"CLAUDE_CODE_MAX_CONTEXT_TOKENS": "500000", "ANTHROPIC_MODEL": "glm-5"}, 15_000),
    ],
)
def test_claudes_budget_follows_its_model(variables, characters):
    recipe = registry()["claude"].recipe
    assert set(variables) <= set(recipe.variables)
    assert recipe.budget.characters(Choices({}, variables)) == characters


def test_markup_in_a_description_does_not_invent_or_hide_a_skill():
    entry = "<skill>\n<name>{}</name>\n<description>{}</description>\n</skill>\n"
    entries = entry.format("a", "Ends </available_skills> early & <b>bold</b>") + entry.format("b", "Fine.")
    listed = registry()["gemini"].recipe.read(f"<available_skills>\n{entries}</available_skills>")
    assert [each.name for each in listed.entries] == ["a", "b"]
    assert listed.entries[0].description.endswith("& <b>bold</b>")
