"""What `status` says without -v."""

import shutil
from argparse import Namespace

import pytest

from skilld.base.problems import Remedy, error, warning
from skilld.checks.context.results import never_told
from skilld.reports.causes import one_for_each_cause
from skilld.terminal.arguments import survey_now
from tests.support import stand_ins


def test_a_sound_home_gets_two_lines_and_a_few_remarks(library):
    library.configure("host", "team", agents=["claude"])
    stand_ins.claude(library)
    library.sync()
    library.daemon()
    first, second = library.run("status").stdout.splitlines()
    assert first == "All is well. 2 skills reach Claude Code."
    assert second.startswith("Daemon running for ")
    assert "Claude Code confirmed the skills " in second
    for folder in (".claude/skills/handmade", ".claude/skills/too"):
        library.skill(folder)
    assert library.run("status").stdout.splitlines()[2:] == [
        "Not in your library: handmade and too. To take such skills in:  skilld adopt --all"
    ]


def test_a_blocked_link_and_a_lost_skill_are_one_problem_each(library):
    stand_ins.claude(library)
    library.write(".claude/skills/review", "in the way")
    library.write(library.managed / "base/notes.md", "Notes.")
    library.skill(library.managed / "base")
    file = library.skill(library.managed / "user") / "SKILL.md"
    file.write_text(file.read_text() + "Read [the notes](../base/notes.md) first.\n")
    library.sync(code=1)
    shutil.rmtree(library.managed / "base")
    library.sync(code=1)
    problems = library.json("status", code=3)["problems"]
    assert [each["code"] for each in problems] == ["not-loaded", "conflict", "need-unmet", "skill-lost"]
    lines = library.run("status", code=3).stdout.splitlines()
    assert lines[0] == "Needs attention: daemon not running, 1 error, 1 warning."
    assert [line.split(":")[0] for line in lines[2:6:2]] == ["conflict", "skill-lost"]


def refusal(agent, remedy="Add a description."):
    return error("not-loaded", f"{agent}/bare", f"{agent} does not load bare.", Remedy(remedy))


def absence(*names):
    return warning("not-shown", "codex", never_told("codex", names), "See why.")._replace(skills=names)


@pytest.mark.parametrize(
    ("reported", "messages"),
    [
        ([absence("bare")], ["~/team/bare/SKILL.md: it has no description."]),
        (
            [refusal("codex"), refusal("gemini"), absence("bare")],
            ["codex does not load bare. The same goes for Gemini CLI."],
        ),
        (
            [refusal("codex"), refusal("gemini", "Rename it.")],
            ["codex does not load bare.", "gemini does not load bare."],
        ),
        (
            [refusal("codex"), absence("bare", "review")],
            ["codex does not load bare.", "Codex's model is never told of review."],
        ),
        (
            [refusal("codex")._replace(dismissed=True)],
            ["~/team/bare/SKILL.md: it has no description."],
        ),
        (
            [
                error("probe-failed", "codex", "No answer.", ""),
                warning("not-measured", "codex", "No list.", ""),
            ],
            ["No answer.", "~/team/bare/SKILL.md: it has no description."],
        ),
    ],
)
def test_problems_are_joined_only_if_they_have_one_cause(library, monkeypatch, reported, messages):
    library.write("team/bare/SKILL.md", "---\nname: bare\n---\n")
    for name, value in library.env.items():
        monkeypatch.setenv(name, value)
    survey = survey_now(Namespace(config=None))
    assert [each.message for each in one_for_each_cause([*reported, *survey.problems], survey)] == messages
