"""The text of the page, the reports and the shells."""

import re
from string import Formatter

import pytest

from skilld.slim.language import wording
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
        key for file in files for key in re.findall(r'say\((?:lang, )?"(\w+\.[\w.-]+)"', file.read_text())
    }
    assert {"page.heading", "plan.conclusion"} <= keys <= set(wording("en"))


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
