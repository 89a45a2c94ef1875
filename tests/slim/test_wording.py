"""The text of the page, the reports and the shells."""

import re
from string import Formatter

import pytest

from skilld.slim.language import failure_cause, wording
from skilld.slim.receipts import StepResult
from skilld.slim.shells import summary_of
from tests.support.home import REPOSITORY


def placeholders(lang):
    """Leave out the texts for a count of one, which Chinese does not need."""
    return {
        key: {name for _, name, _, _ in Formatter().parse(text) if name}
        for key, text in wording(lang).items()
        if not key.endswith("-one")
    }


def test_both_languages_have_the_same_keys_and_placeholders():
    assert placeholders("en") == placeholders("zh")


def test_every_key_that_the_code_spells_out_has_a_text():
    files = [*REPOSITORY.glob("skilld/web/static/review/*.js"), *REPOSITORY.glob("skilld/**/slim/*.py")]
    keys = {
        key
        for file in files
        for key in re.findall(r'say\((?:[\w.]*lang, )?"(\w+\.[\w.-]+)"', file.read_text())
    }
    assert {"page.heading", "plan.conclusion"} <= keys <= set(wording("en"))


def test_every_cause_of_a_failed_step_has_a_text_and_a_remedy():
    code = "".join(file.read_text() for file in REPOSITORY.glob("skilld/slim/**/*.py"))
    kinds = set(re.findall(r'failure_cause\(\s*"([\w-]+)"', code))
    for prefix in ("failure.", "failure-remedy."):
        assert kinds == {key.removeprefix(prefix) for key in wording("en") if key.startswith(prefix)}


def test_receipt_of_another_version_shows_its_stored_reason():
    steps = [
        StepResult("old", "project", reason="conflict at /shop"),
        StepResult("new", "project", reason="Unheard of.", cause=failure_cause("unheard-of")),
        StepResult("pdf", "project").because(failure_cause("no-agent")),
    ]
    expected = ["conflict at /shop", "Unheard of.", wording("zh")["failure.no-agent"]]
    assert [step.message_and_remedy("zh")[0] for step in steps] == expected


@pytest.mark.parametrize(
    ("description", "summary"),
    [
        ("Merges, " * 11 + "and remediation.", "Merges, " * 11 + "and..."),
        ("Merges, " * 20, "Merges, " * 11 + "Merges..."),
        ("PDF " + "文" * 200, "PDF " + "文" * 93 + "..."),
    ],
)
def test_long_summary_is_cut_between_words_where_there_are_any(description, summary):
    assert summary_of(description) == summary_of(summary) == summary


def test_audit_without_skills_does_not_offer_the_review(home):
    home.configure("lib")
    assert "slim review" not in home.run("slim", "audit").stdout


@pytest.mark.parametrize(("count", "start"), [(1, "1 skill has"), (2, "2 skills have")])
def test_audit_says_how_many_skills_have_no_suggestion(home, count, start):
    home.configure("lib")
    for number in range(count):
        home.skill(f"lib/skill-{number}")
    assert f"{start} too little usage data for a suggestion." in home.run("slim", "audit").stdout


def test_chosen_language_is_kept_for_its_profile(synced):
    def is_chinese(*arguments):
        return not synced.run("slim", *arguments).stdout.isascii()

    assert is_chinese("audit", "--no-write", "--lang", "zh")
    assert not is_chinese("audit")
    assert is_chinese("audit", "--lang", "zh")
    assert is_chinese("review", "--complete")
    assert is_chinese("plan")
    assert not is_chinese("review", "--complete", "--profile", "work")
    assert not is_chinese("plan", "--lang", "en")
    assert not is_chinese("plan")
