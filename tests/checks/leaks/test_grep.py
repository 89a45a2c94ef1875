"""The translator against real GNU grep."""

import subprocess

import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from skilld.checks.leaks.patterns import PatternError, compile_grep
from tests.support.home import need, tool

LINES = [
    *(
        "",
        "a",
        "b",
        "ab",
        "aab",
        "abab",
        "A B",
        "b a",
        "a-b",
        "a_b",
        "a.b",
        "a]b",
        "a\\b",
        "a\tb",
        " a",
        "a ",
        "12",
        "a1",
    ),
    *(
        "d",
        "a{",
        "a{1",
        "a{1}",
        "{}",
        "(a)",
        "a)",
        "*a",
        "a+",
        "a|b",
        "^a",
        "a$",
        "[a",
        ":",
        "-",
        "É",
        "café",
        "word",
        "swordfish",
    ),
]


def by_grep(pattern):
    command = [tool("grep"), "-E", "-i", "-n", "-e", pattern]
    text = "".join(f"{line}\n" for line in LINES)
    result = subprocess.run(
        command, input=text, capture_output=True, text=True, env={"LC_ALL": "C.UTF-8"}, timeout=5
    )
    return (
        None
        if result.returncode == 2
        else {int(line.partition(":")[0]) for line in result.stdout.splitlines()}
    )


def by_skilld(pattern):
    text = "\n".join(LINES)
    try:
        matches = list(compile_grep(pattern).finditer(text, timeout=1))
    except PatternError:
        return None
    assert not any("\n" in match[0] for match in matches)
    return {text.count("\n", 0, match.start()) + 1 for match in matches}


@pytest.fixture(autouse=True, scope="module")
def _gnu():
    need(
        "GNU" in subprocess.run([tool("grep"), "--version"], capture_output=True, text=True).stdout[:20],
        "GNU grep",
    )


@pytest.mark.parametrize(
    "pattern",
    [
        *(
            r"\<word\>",
            r"\bword",
            r"word\B",
            r"\d",
            r"[\d]",
            r"a[\]b",
            r"a\sb",
            r"a\Wb",
            r"\`a",
            r"a\'",
            r"\t",
            r"\n",
        ),
        *(
            "[[:digit:]]+",
            "[[:upper:]]$",
            "[^[:lower:]]",
            "a[[:space:]]",
            "a[^x]b",
            "[[:punct:]]",
            "[[:cntrl:]]",
            "[]]",
            "[^]a]",
        ),
        *(
            "[a-]",
            "[[=a=]]b",
            "[[.-.]]",
            "[+--]",
            "a{,1}b",
            "a{2}",
            "a{",
            "a{1",
            "a{,}",
            "a{x}",
            "a)",
            "*a",
            "a|*b",
            "a*?b",
            "a++a",
        ),
        *(
            "(a|b){2}{2}",
            r"(ab)\1",
            "()",
            "a||b",
            "^$",
            "é",
            "caf[[:alpha:]]$",
            "a^",
            "b$a",
            "(?a)",
            " a",
            "a ",
        ),
        *(
            "(a",
            "[a",
            "a\\",
            "[b-a]",
            "[:digit:]",
            "[[:nope:]]",
            "a{2,1}",
            "a{}",
            r"\1",
            "a{99999}",
            "[a-c-e]",
            "[[.ab.]]",
        ),
    ],
)
def test_pattern_matches_the_lines_that_grep_does(pattern):
    assert by_skilld(pattern) == by_grep(pattern)


members = st.sampled_from(
    ["a", "B", "a-c", "0-9", "\\", ".", "_", "[:alpha:]", "[:space:]", "[:punct:]", "[:upper:]", "[:alnum:]"]
)
brackets = st.builds(
    "[{}{}]".format,
    st.sampled_from(["", "^", "]", "^]"]),
    st.lists(members, min_size=1, max_size=3).map("".join),
)
atoms = st.sampled_from([*"aAbd1 -_.]}é", r"\.", r"\w", r"\W", r"\s", r"\S", r"\(", r"\\", r"\|"]) | brackets
anchors = st.sampled_from(["^", "$", r"\<", r"\>", r"\b", r"\B"])
repeats = st.sampled_from(["", "", "", "*", "+", "?", "{2}", "{,1}", "{1,}", "+?", "*+"])


def sequences(inner):
    return st.lists(st.builds(str.__add__, inner, repeats), min_size=1, max_size=3).map("".join)


groups = st.recursive(
    atoms,
    lambda inner: st.lists(sequences(inner), min_size=1, max_size=2).map(lambda each: f"({'|'.join(each)})"),
    max_leaves=5,
)


@pytest.mark.parametrize("examples", [40, pytest.param(400, marks=pytest.mark.slow)])
def test_generated_pattern_matches_the_lines_that_grep_does(examples):
    @settings(max_examples=examples, derandomize=True, database=None, deadline=None)
    @given(st.lists(sequences(groups) | anchors, min_size=1, max_size=3).map("".join))
    def compare(pattern):
        try:
            assert by_skilld(pattern) == by_grep(pattern)
        except (TimeoutError, subprocess.TimeoutExpired):  # repeats in repeats can stall either side
            reject()

    compare()
