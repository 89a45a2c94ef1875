import pytest

from skilld.index.words import importance, stems


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Slides", "slide"),
        ("libraries", "library"),
        ("cookies", "cookie"),
        ("classes", "class"),
        ("debugging", "debug"),
        ("translation", "translate"),
        ("deployments", "deploying"),
        ("implementation", "implemented"),
        ("Résumé", "resume"),
        ("cafe\u0301", "caf\u00e9"),
        ("Straße", "STRASSE"),
        ("\uff30\uff24\uff26", "pdf"),
        ("ｽﾗｲﾄﾞ", "スライド"),
        ("code-review", "code review"),
        ("code_review", "the code, and its review"),
        ("code\u2014review\u3002", "code review"),
        ("C++", "cpp"),
        ("pdf\0form\ud800", "pdf form"),
    ],
)
def test_forms_of_a_word_are_the_same(one, other):
    assert stems(one) == stems(other) != []


@pytest.mark.parametrize(
    ("one", "other"),
    [("excel", "excellence"), ("excel", "excellent"), ("C#", "C"), ("100", "1000"), ("バス", "パス")],
)
def test_different_words_stay_apart(one, other):
    assert stems(one) != stems(other)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("数据库", ["数据", "据库"]),
        ("用pdf工具", ["用", "pdf", "工具"]),
        ("表をグラフに", ["表", "グラ", "ラフ"]),
        ("could you please", []),
        ("x" * 1_000_000 + "1", ["x" * 39]),
    ],
    ids=["chinese", "mixed", "japanese", "no subject", "endless word"],
)
def test_text_is_split_into_words(text, expected):
    assert stems(text) == expected


@pytest.mark.parametrize(
    ("everyday", "telling"), [("files", "invoices"), ("42", "s3"), ("ください", "スライド")]
)
def test_everyday_words_count_for_less(everyday, telling):
    assert importance(stems(everyday)[0]) < importance(stems(telling)[0])
