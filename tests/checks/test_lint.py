import pytest

from skilld.checks.lint.rules import lint_skill
from tests.support.odd_skills import CASES, front, write_odd_skills


def rules(home, content):
    folder = home.write("x/SKILL.md", content).parent
    return [
        (note.rule, note.line) for note in lint_skill("x", str(folder), lambda path: (folder / path).exists())
    ]


def test_each_quirk_is_found_and_nothing_else_predicts_a_refusal(home):
    home.configure("lib")
    write_odd_skills(home, "lib")
    notes = home.json("check", "lint")["findings"]
    refusals = [(note["path"].split("/")[-2], note["rule"]) for note in notes if note["agents"]]
    assert sorted(refusals) == sorted(
        [
            ("lower", "lower-case-file"),
            *((f, rule) for f, _, rules in CASES for rule in (rules or "").split()),
        ]
    )
    assert [note["skill"] for note in notes if note["rule"] == "inner-skill"] == ["outer"]
    assert all(note["remedy"] for note in notes)
    shown = home.run("check", "lint", "--strict", code=1).stdout
    assert "~/lib/bom/SKILL.md:1: byte-order-mark: Codex, Droid and pi will not load this: it starts" in shown
    assert "~/lib/colon/SKILL.md:3: " in shown
    assert "Rename it to SKILL.md" in home.run("why", "lower").stdout


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (front("x", "d" * 1024, more="compatibility: " + "c" * 500), []),
        (front("Other"), [("name-format", 2), ("name-mismatch", 2)]),
        (front("x--y"), [("name-format", 2), ("name-mismatch", 2)]),
        (front("x", more="compatibility: " + "c" * 501), [("long-compatibility", 4)]),
        (front("x", "Fixes bug #12"), [("cut-at-hash", 3)]),
        (front("x") + "line\n" * 495, []),
        (front("x") + "line\n" * 496, [("long-file", 501)]),
    ],
)
def test_specification(home, content, expected):
    assert rules(home, content) == expected


def test_only_real_relative_links_to_nothing_are_broken(home):
    home.write("x/docs/my file.md", "")
    fine = [
        "[a](docs/my%20file.md#top) [b](<docs/my file.md>) [c](https://example.com/x.md) [e](/abs.md)",
        "[d](#top) `[f](gone.md)` [g]({name}.md) [h](url) [i](mailto:a@example.com)",
        "````md\n```\n[j](gone.md)\n```\n````",
    ]
    body = "\n".join([*fine, '![k](img/gone.png "A title") [l](../gone/SKILL.md)'])
    assert rules(home, front("x") + body) == [("broken-link", 13)] * 2


def test_descriptions_past_a_budget_are_listed_largest_first(home):
    home.configure("lib", agents=["claude", "copilot", "gemini"])
    for number in range(20):
        home.skill(f"lib/s{number}", description="d" * (900 + number))
    notes = home.json("check", "lint")["findings"]
    assert [note["skill"] for note in notes] == [f"s{number}" for number in range(19, 9, -1)]
    assert all("Copilot CLI" in note["message"] and note["line"] == 3 for note in notes)


def test_filter_that_does_nothing_useful_is_noted(library):
    filters = '[skills.reveiw]\nagents = ["codex"]\n[skills.deploy]\nagents = ["gemini"]'
    library.configure("host", "team", more=filters)
    typo, nobody = library.json("check", "lint")["findings"]
    assert (typo["remedy"], nobody["skill"]) == ("Did you mean review?", "deploy")


def test_budget_counts_the_when_to_use_that_claude_adds(home):
    def notes_with(more):
        for number in range(30):
            home.write(f"lib/s{number}/SKILL.md", front(f"s{number}", more=more))
        return {note["rule"] for note in home.json("check", "lint")["findings"]}

    home.configure("lib", agents=["claude"])
    assert notes_with("other: " + "word " * 200) == set()
    assert notes_with("when_to_use: " + "word " * 200) == {"over-budget"}
