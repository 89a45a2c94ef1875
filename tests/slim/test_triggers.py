"""Reading and suggesting trigger words."""

import pytest

from skilld.slim.triggers import TriggerSuggester, split_words


@pytest.mark.parametrize(
    "text", ["文档, tax form", "文档、tax form", "文档\uff0ctax  form\uff1b", ",文档;tax form,文档"]
)
def test_english_and_chinese_separators_divide_words(text):
    assert split_words(text) == ["文档", "tax form"]


def suggested(name, description, others=()):
    return TriggerSuggester([(name, description), *others]).suggest(name, description)


@pytest.mark.parametrize(
    ("name", "description", "expected"),
    [
        ("pdf", "Use this skill whenever the user wants to merge PDFs.", ["pdf", "merge"]),
        ("lint", "Don't forget: it's linting C++.", ["lint", "forget", "c++"]),
        ("hetong", "用于审查合同和法律文档。", ["hetong", "审查合同", "法律文档"]),
        ("the-helper", "Use it for invoices.", ["the-helper", "invoices"]),
        ("solo", "", ["solo"]),
    ],
)
def test_common_words_and_other_forms_of_a_word_are_not_suggested(name, description, expected):
    assert suggested(name, description) == expected


def test_word_that_many_skills_share_gives_way_to_a_rare_one():
    skill = ("bill", "Acme cloud invoices and refunds.")
    others = [(f"other-{number}", "Acme cloud servers.") for number in range(9)]
    assert suggested(*skill) == ["bill", "acme", "cloud"]
    assert suggested(*skill, others) == ["bill", "invoices", "refunds"]


def test_one_very_long_word_is_passed_over():
    skill = ("pdf", f"Don't guess invoices. {'o' * 2_000_000}")  # which would take hours in quadratic time
    assert "invoices" in TriggerSuggester([skill, ("docx", "Writes letters.")]).suggest(*skill)
