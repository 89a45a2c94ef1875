"""The rules behind the audit's suggestions."""

import os
import re
import shutil

import pytest

from skilld.slim.appraisal import suggest_by_use
from skilld.slim.conversations import Coverage
from skilld.slim.costs import describe_change, token_effect
from tests.support import stand_ins
from tests.support.records import claude_session, decide

DAY = 86400
NOW = 1000 * DAY


def suggestion(calls=(), projects=0, modified=100, first_record=100, last_record=1, every_call=True):
    """All times are in days before now."""
    coverage = Coverage(
        sessions=1,
        first=NOW - first_record * DAY,
        last=NOW - last_record * DAY,
        skipped_lines=0,
        records_every_call=every_call,
    )
    return suggest_by_use(
        call_times=[NOW - days * DAY for days in calls],
        project_count=projects,
        fitting_projects=("~/shop",) * projects,
        coverages=[coverage],
        modified_at=NOW - modified * DAY,
        now=NOW,
    ).decision


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ({"calls": (1, 8, 15, 41), "projects": 3}, "global"),
        ({"calls": (1, 8, 15, 42), "projects": 3}, "project"),
        ({"calls": (1, 8, 15, 22), "projects": 2}, "project"),
        ({"calls": (1, 8, 83), "projects": 1}, "project"),
        ({"calls": (1, 8, 84), "projects": 1}, "undecided"),
        ({"calls": (1, 8, 15), "projects": 4}, "undecided"),
        ({"calls": (1, 2, 3, 4), "projects": 3}, "undecided"),
        ({"calls": (61,)}, "trigger"),
        ({"calls": (59,)}, "undecided"),
        ({"modified": 59}, "undecided"),
        ({"first_record": 59}, "undecided"),
        ({"last_record": 15}, "undecided"),
        ({"every_call": False}, "undecided"),
    ],
)
def test_suggestion_follows_the_evidence(facts, expected):
    assert suggestion(**facts) == expected


@pytest.mark.parametrize(
    ("after", "expected"), [(89, "shortened"), (90, "unchanged"), (110, "unchanged"), (111, "increased")]
)
def test_change_of_a_tenth_or_less_is_no_change(after, expected):
    assert token_effect(100, after) == expected


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (100, 92, "saves 8%"),
        (100, 100, "no change"),
        (100, 150, "costs 50% more"),
        (100, 0, "saves 100%"),
        (9000, 1, "saves 8,999 tokens"),
        (9000, 8999, "saves 1 token"),
        (0, 40, "costs 40 tokens more"),
    ],
)
def test_change_is_given_as_a_share_where_that_is_true(before, after, expected):
    assert describe_change(before, after, "en") == expected


LONG = "Does a thing. " + "It does much more. " * 20


def old_skill(home, path, description=LONG):
    os.utime(home.skill(path, description=description) / "SKILL.md", (0, 0))


def suggestions(home):
    skills = home.json("slim", "audit")["inventory"]["skills"]
    return {row["name"]: (row["suggestedDecision"], row["suggestionReason"]) for row in skills}


@pytest.fixture
def used(home):
    """Records of 90 days, in which three skills were used every week."""
    home.configure("lib", agents=["claude", "gemini"])
    for name in ("weekly", "steady", "at-home", "unused", "once"):
        old_skill(home, f"lib/{name}")
    old_skill(home, "lib/short", "Is short.")
    home.skill("lib/new")
    home.sync()
    claude_session(home, "old", 90, "shop", "unused")
    for week in range(5):
        claude_session(home, f"w{week}", 7 * week + 1, f"project{week}", "weekly")
        claude_session(home, f"s{week}", 7 * week + 1, "shop", "steady", *["once"] * (week == 2))
        claude_session(home, f"h{week}", 7 * week + 1, "", "at-home")
    return home


def test_each_suggestion_has_its_reason(used):
    assert suggestions(used) == {
        "weekly": ("global", "used-widely"),
        "steady": ("project", "used-in-few"),
        "at-home": ("undecided", "no-pattern"),
        "unused": ("trigger", "unused"),
        "short": ("global", "shell-saves-nothing"),
        "once": ("undecided", "no-pattern"),
        "new": ("undecided", "new"),
    }


def test_no_move_is_suggested_that_costs_more(used):
    places = ("--set", "weekly=project:shop", "--set", "unused=project:shop")
    used.run("slim", "apply", decide(used, *places), "--yes")
    # Adopting it would give its shell to a second agent, and two shells cost more than its one entry.
    old_skill(used, ".claude/skills/found", "Does a thing. " + "It does much more. " * 4)
    suggested = suggestions(used)
    assert [suggested[name] for name in ("weekly", "unused", "found")] == [
        ("project", "costs-more"),
        ("project", "shell-saves-nothing"),
        ("global", "shell-spreads"),
    ]


def test_table_promises_no_saving_where_the_reason_denies_one(used):
    (used / "shop").mkdir(exist_ok=True)
    used.run("slim", "apply", decide(used, "--set", "unused=project:shop"), "--yes")
    lines = used.run("slim", "audit", "--no-write").stdout.splitlines()
    (line,) = (line for line in lines if line.startswith("| unused "))
    assert "would save nothing" in line
    assert "saves" not in line


def test_audit_says_what_is_in_its_place_and_moves_no_critical_skill(used):
    choices = ("--critical", "unused", "--set", "unused=global", "--set", "steady=project:shop")
    used.run("slim", "apply", decide(used, *choices), "--yes")
    printed = used.run("slim", "audit").stdout
    assert "a trigger shell for 0.\n4 of these are in that place already." in printed
    assert "with the suggestions" not in printed
    assert next(line for line in printed.splitlines() if line.startswith("unused")).endswith("leave it")


def test_audit_prints_the_costliest_skills_and_what_would_be_saved(used):
    old_skill(used, "lib/huge", "Fills in tax forms. " + LONG * 2)
    shutil.rmtree(used / "lib/unused")
    used.sync()
    skills = used.json("slim", "audit")["inventory"]["skills"]
    lines = used.run("slim", "audit").stdout.splitlines()
    table = lines[next(index for index, line in enumerate(lines) if line.startswith("SKILL")) + 1 :]
    huge = next(row for row in skills if row["name"] == "huge")
    saving = round(100 - 100 * huge["shellStartupTokens"] / huge["currentStartupTokens"])
    figures = [str(huge["currentStartupTokens"]), str(huge["postCallTokens"]), "0"]
    assert table[0].split() == ["huge", *figures, "saves", f"{saving}%", "trigger", "shell"]
    choices = ("huge=trigger:" + ",".join(huge["triggerTerms"]), "steady=project:shop")
    now = listed_by_fit(used)["Gemini CLI"]
    used.run("slim", "apply", decide(used, *(f"--set={each}" for each in choices)), "--yes")
    after = listed_by_fit(used)["Gemini CLI"]
    assert any(
        f"Gemini CLI: about {now} now, and {after} with the suggestions (saves " in each for each in lines
    )


def listed_by_fit(home):
    printed = home.run("slim", "fit", "--tokens", "999999", "--yes").stdout
    return dict(re.findall(r"^  (\S.*?)  +\d+ skills? in ([\d,]+) tokens", printed, re.MULTILINE))


def test_audit_plan_and_fit_give_one_figure_for_each_agent(home):
    def figures(printed, pattern):
        groups = re.findall(rf"^ +(.+): {pattern}", printed, re.MULTILINE)
        return {agent: figure for agents, figure in groups for agent in agents.split(", ")}

    home.configure("lib", agents=["claude", "codex", "gemini"])
    for name in ("listed", "archived", "asked-for"):
        home.skill(f"lib/{name}", description=LONG + "<It> has markup.")
    home.skill("lib/manual", description=LONG + "\ndisable-model-invocation: true")
    home.skill(".claude/skills/found", description=LONG)
    home.sync()
    assert figures(home.run("slim", "audit").stdout, r"about ([\d,]+)") == listed_by_fit(home)
    in_use = home.run("set", "use", "--all").stdout
    assert f"about {listed_by_fit(home)['Gemini CLI']} tokens in each conversation" in in_use
    choices = ("archived=trigger:a,b", "manual=trigger:c,d", "asked-for=on-demand", "found=trigger:e,f")
    back = ("archived=global", "manual=global", "asked-for=global")
    for each in (choices, back):
        plan_id = decide(home, *(f"--set={choice}" for choice in each))
        promised = figures(home.run("slim", "plan").stdout, r"about .* now, and ([\d,]+) after")
        home.run("slim", "apply", plan_id, "--yes")
        assert (promised, len(promised)) == (listed_by_fit(home), 3)


@pytest.mark.parametrize("folder", ["lib", ".claude/skills"])
def test_skill_that_no_model_is_told_of_costs_nothing_and_gets_no_shell(used, folder):
    used.configure("lib", agents=["claude"])
    used.write(".claude/settings.json", '{"skillOverrides": {"by-hand": "user-invocable-only"}}')
    before = listed_by_fit(used)
    old_skill(used, f"{folder}/manual", LONG + "\ndisable-model-invocation: true")
    old_skill(used, f"{folder}/by-hand")
    used.sync("--no-check")
    rows = {row["name"]: row for row in used.json("slim", "audit")["inventory"]["skills"]}
    for row in (rows["manual"], rows["by-hand"]):
        assert (row["currentStartupTokens"], row["suggestionReason"]) == (0, "shell-saves-nothing")
    assert f"Claude Code: about {before['Claude Code']} now" in used.run("slim", "audit").stdout


def paid(home, agent, count, description=LONG):
    """What the audit says that the agent pays for this many skills, and what their own words take."""
    home.configure("lib", agents=[agent])
    for number in range(count):
        home.skill(f"lib/skill-{number:04}", description=description)
    home.sync("--no-check")
    skills = home.json("slim", "audit")["inventory"]["skills"]
    figure = re.search(r": about ([\d,]+)", home.run("slim", "audit").stdout)[1]
    return int(figure.replace(",", "")), sum(row["currentStartupTokens"] for row in skills)


@pytest.mark.parametrize("agent", ["gemini", "qwen"])
def test_agent_that_sends_every_description_pays_for_all_and_for_its_markup(home, agent):
    total, whole = paid(home, agent, 100)
    assert total > whole + 100 * len("<skill><name></name><description></description></skill>") / 3


def test_total_stays_within_the_agents_budget(home):
    total, whole = paid(home, "claude", 100)
    assert total == round((30_000 - 6_500) / 3) < whole
    decide(home, "--set", "skill-0000=trigger:one,two")
    assert f"Claude Code: about {total:,}\n" in home.run("slim", "plan").stdout
    assert f"over its budget and is cut to {total:,} -> " in home.run("slim", "fit", code=1).stdout


def test_names_that_stay_past_the_budget_are_paid_for(home):
    home.write(".claude/settings.json", '{"skillListingBudgetFraction": 0.001}')
    assert paid(home, "claude", 30)[0] == len("- skill-0000\n") * 30 // 3


@pytest.mark.parametrize("sends_descriptions", [False, True])
def test_descriptions_are_paid_for_only_if_they_are_sent(home, sends_descriptions):
    if sends_descriptions:
        home.write(".codex/config.toml", "features.omit_skill_descriptions = false")
    total, _ = paid(home, "codex", 3)
    description = LONG.strip() + " " if sends_descriptions else ""
    assert total == pytest.approx(len(f"- skill-0000: {description}(file: r0/skill-0000/SKILL.md)\n"), abs=1)


def test_claudes_count_of_a_bare_name_is_not_taken_for_the_whole_entry(home):
    expected = paid(home, "gemini", 3)[1]
    stand_ins.claude(home)
    program = home.bin / "claude"
    program.write_text(program.read_text().replace("os.path.getsize(file) // 3", "4"))
    assert paid(home, "claude", 3)[1] == expected
