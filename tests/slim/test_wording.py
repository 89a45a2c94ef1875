"""The text of the page, the reports and the shells."""

from string import Formatter

import pytest

from skilld.slim.language import wording


def placeholders(lang):
    return {
        key: {name for _, name, _, _ in Formatter().parse(text) if name}
        for key, text in wording(lang).items()
    }


def test_both_languages_have_the_same_keys_and_placeholders():
    assert placeholders("en") == placeholders("zh")


@pytest.mark.parametrize(("count", "start"), [(1, "1 skill has"), (2, "2 skills have")])
def test_audit_says_how_many_skills_have_no_suggestion(home, count, start):
    home.configure("lib")
    for number in range(count):
        home.skill(f"lib/skill-{number}")
    assert f"{start} too little usage data for a suggestion." in home.run("slim", "audit").stdout
