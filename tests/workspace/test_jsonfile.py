"""The lines and the words of errors in a checkout's JSON files."""

import pytest

from skilld.base.problems import SkilldError
from skilld.workspace.jsonfile import JsonObject, parse

NESTED = r"""{
"note": "braces } { and a quote \" and a backslash \\",
"items": [
  {"inner": {},
   "name": "first"},
  {
   "name": "second"}
]}"""


def message_of(action):
    with pytest.raises(SkilldError) as caught:
        action()
    return caught.value.problem.message


def test_each_object_knows_its_line_despite_braces_in_strings():
    content = parse("/a.json", NESTED)
    first, second = content.objects("items")
    assert (content.line(), content.line("items")) == (1, 3)
    assert (first.line(), first["inner"].line(), first.line("name")) == (4, 4, 5)
    assert (second.line(), second.line("name"), second.line("missing")) == (6, 7, 6)


def test_stand_in_for_a_missing_object_is_on_line_one():
    assert JsonObject().line("name") == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"a": {},\n"b": {\n"c": 1, "c": 2}}', "3: `c` is there twice"),
        ('{"a":\n{"c": 1, "c": 2} }}} "\\"', "2: `c` is there twice"),
        ('{\n"a": "open', "2: it is not JSON: unterminated string starting"),
        ('{"a": ' + "[" * 600 + "]" * 600 + "}", "1: it is nested too deep"),
        ('{"a": ' + "1" * 5000 + "}", "1: it is nested too deep, or has a number that is too long"),
    ],
    ids=["repeated", "repeated before a syntax error", "open string", "deep", "long number"],
)
def test_broken_file_is_refused_with_its_line(text, expected):
    assert message_of(lambda: parse("/a.json", text)).startswith(f"/a.json:{expected}")


@pytest.mark.parametrize(
    ("value", "read", "expected"),
    [
        ("true", lambda content: content.optional("a", int), "must be a whole number"),
        ("1", lambda content: content.flag("a"), "must be true or false"),
        ('"x"', lambda content: content.texts("a"), "must be a list of texts"),
        ("[1]", lambda content: content.texts("a"), "must be a list of texts"),
        ('["\\u0000"]', lambda content: content.texts("a"), "holds a character that is not allowed in text"),
        ("[[]]", lambda content: content.objects("a"), "must be a list of objects in braces"),
        ('""', lambda content: content.required("a", str), "is missing or empty"),
    ],
)
def test_value_of_the_wrong_type_is_refused_with_its_line(value, read, expected):
    content = parse("/a.json", f'{{\n"a": {value}}}')
    assert message_of(lambda: read(content)) == f"/a.json:2: `a` {expected}."
