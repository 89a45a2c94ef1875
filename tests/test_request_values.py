"""Requests and remedies render themselves, and are stored and read back whole."""

import pytest

from skilld.base.codec import DecodeError, decode, encode
from skilld.base.problems import Remedy, RemedyStep, Shell
from skilld.base.requests import (
    Command,
    Connect,
    Delete,
    Disable,
    Enable,
    Install,
    Request,
    Restore,
    Sync,
    Update,
    exactly,
)

LINES = [
    (Sync(), "skilld sync"),
    (Delete(exactly("*")), "skilld delete 'name:*'"),
    (Delete(exactly("root:x"), project=True), "skilld delete --project name:root:x"),
    (Disable(exactly("a b"), "-r"), "skilld disable 'a b' --root=-r"),
    (Restore(exactly("-x"), 12), "skilld restore -- -x 12"),
    (Update(("pdf",), winner="mine"), "skilld update pdf --mine"),
    (Connect("codex", relink=True, folder="~/a b"), "skilld connect codex --relink -C ~/'a b'"),
    (Command("log -f", options=(("--skill", "a b"), ("--since", ""))), "skilld log -f --skill 'a b'"),
]


@pytest.mark.parametrize(("asked", "line"), LINES)
def test_a_request_is_typed_as_the_shell_needs_it(asked, line):
    assert str(asked) == line
    assert decode(Request, encode(asked)) == asked


def test_the_config_stands_before_the_names_that_need_a_separator():
    assert Delete(("-x",)).line("~/a.toml") == "skilld delete --config ~/a.toml -- -x"


def test_requests_of_two_kinds_differ():
    assert Enable(("a",)) != Disable(("a",))


@pytest.mark.parametrize(
    "content", [{}, {"action": "rm"}, {"action": "delete"}, {"action": "sync", "force": 1}]
)
def test_what_is_no_request_is_refused(content):
    with pytest.raises(DecodeError):
        decode(Request, content)


def test_a_remedy_keeps_its_steps_apart():
    remedy = Remedy("It is gone.", "Fetch it", Install(), "Or look", Shell("ls"), "Or wait.")
    assert str(remedy) == "It is gone. Fetch it:  skilld install    Or look:  ls    Or wait."
    assert remedy.in_project().requests == [Install(project=True)]
    assert Remedy(*decode(tuple[RemedyStep, ...], encode(remedy.steps))) == remedy
