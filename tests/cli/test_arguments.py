"""Options and names mix in any order."""

from itertools import permutations

import pytest

from skilld.cli.parser import parse


@pytest.mark.parametrize(
    ("words", "options"),
    [
        ("install URL a b", ["-y", "--ref v2"]),
        ("search a b", ["--local", "--config x"]),
        ("dismiss code name", ["--undo", "--json"]),
        ("check leaks a b", ["--strict", "--json"]),
        ("workspace mounts enable name", ["-C there", "--json"]),
        ("slim delete name", ["--confirm name", "--json"]),
        ("connect claude", ["--scope a", "--json"]),
    ],
)
def test_every_order_means_the_same(words, options):
    words = words.split()
    expected = parse([*words, *" ".join(options).split()])
    for places in permutations(range(1, len(words) + len(options)), len(options)):
        mixed = list(words)
        for place, option in sorted(zip(places, options, strict=True)):
            mixed.insert(place, option)
        assert parse(" ".join(mixed).split()) == expected, mixed


def test_flag_may_come_before_the_command():
    assert parse(["--json", "--config", "sync", "status"]) == parse(["status", "--config", "sync", "--json"])


@pytest.mark.parametrize(
    "argv", ["install URL -y -- -odd", "install -y -- URL -odd", "install -y URL -- -odd"]
)
def test_name_after_two_hyphens_is_a_name(argv):
    _, arguments = parse(argv.split())
    assert (arguments.source, arguments.names, arguments.yes) == ("URL", ["-odd"], True)


@pytest.mark.parametrize("argv", ["show a -y b", "undo a", "check nothing", "install URL --nonsense a"])
def test_what_is_left_over_is_still_wrong_usage(argv):
    with pytest.raises(SystemExit, match="2"):
        parse(argv.split())
