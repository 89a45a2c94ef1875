import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skilld.skills.frontmatter import OverLimitError, Shape, read_frontmatter

CLEAN = "---\nname: deploy\ndescription: Ships the café menu.\n---\nBody\n"


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        CLEAN.encode("utf-16-be"),
        CLEAN.encode("utf-32"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", "  \n").encode(),
        f"\n \n{CLEAN}".encode(),
        CLEAN.removesuffix("\nBody\n").encode(),
    ],
)
def test_file_reads_the_same_however_it_was_saved(data):
    front = read_frontmatter(data)
    assert (front.shape, front.text("name"), front.text("description")) == (
        Shape.VALID,
        "deploy",
        "Ships the café menu.",
    )


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("Use when: asked", "Use when: asked"),
        ("Use when: asked\n  or told", "Use when: asked or told"),
        (">\n  one\n  two", "one two"),
        ("|-\n  one\n  two", "one\ntwo"),
        (">\n  one\n  two\nother: a: b", "one two"),
        ("`git` tips", "`git` tips"),
        ("[unclosed", "[unclosed"),
        ("[WIP] soon", "[WIP] soon"),
        ('"say "hi" twice"', 'say "hi" twice'),
        ("Fixes é bug #12 only", "Fixes é bug #12 only"),
        ("Short  # a comment", "Short"),
        ("has \x1b[31m control", "has \x1b[31m control"),
    ],
)
def test_description_is_read_in_full(written, read):
    front = read_frontmatter(f"---\nname: x\ndescription: {written}\n---\n".encode())
    assert (front.text("name"), front.text("description")) == ("x", read)


@pytest.mark.parametrize("name", ["no", "1.10", "12:30", "2026-13-45", "null"])
def test_name_is_text(name):
    assert read_frontmatter(f"---\nname: {name}\n---\n".encode()).text("name") == name


def test_nested_name_is_not_the_name():
    for tail in ("", "bad: a: b\n"):
        assert read_frontmatter(f"---\nmetadata:\n  name: inner\n{tail}---\n".encode()).text("name") == ""


def test_aliases_do_not_multiply():
    levels = "".join(f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 9)}]\n" for n in range(1, 40))
    front = read_frontmatter(f"---\nk0: &k0 bomb\n{levels}name: *k0\n---\n".encode())
    assert front.text("name") == "bomb"


@pytest.mark.parametrize("value", ["[" * 20_000, "[" * 40 + "]" * 40, "\n " + "- " * 5000, "x" * 70_000])
def test_limits_refuse(value):
    with pytest.raises(OverLimitError):
        read_frontmatter(f"---\nname: x\nkey: {value}\n---\n".encode())


PIECES = st.sampled_from(
    [*"\n\n :-[]{}&*!|>'\"#%@`?,\t\\\0\x85\u2028é", "name", "description", "---", "\\U99999999"]
)


@pytest.mark.parametrize("examples", [100, pytest.param(500, marks=pytest.mark.slow)])
def test_any_block_is_read_without_raising(examples):
    @settings(max_examples=examples, derandomize=True, database=None, deadline=None)
    @given(st.lists(PIECES, max_size=30).map("".join).map(str.encode) | st.binary(max_size=60))
    def check(block):
        front = read_frontmatter(b"---\n" + block + b"\n---\n")
        assert front.shape in (Shape.VALID, Shape.LOOSE)

    check()


def test_comment_after_a_name_is_a_comment():
    assert read_frontmatter(b"---\nname: deploy #todo\n---\n").text("name") == "deploy"
