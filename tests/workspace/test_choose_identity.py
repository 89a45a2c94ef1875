"""Who the user is, given the scopes that they tick in the menu."""

import json

import pytest

from skilld.base.requests import Connect
from skilld.workspace.identity import choose_identity
from skilld.workspace.scopes import Identity


@pytest.fixture
def top(tmp_path, monkeypatch):
    """A checkout in which `me` is the stored person."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USER", "nobody")
    top = tmp_path.resolve() / "team"
    for scope in ("", "groups/web", "people/colleague", "people/me", "people/me/hosts/laptop"):
        (top / scope).mkdir(parents=True)
        (top / scope / "AGENTS.md").touch()
    (top / ".exobrain.json").write_text(json.dumps({"connected_scopes": ["people/me"], "person": "me"}))
    return str(top)


@pytest.mark.parametrize(
    ("ticked", "persons"),
    [
        ((), ()),
        (("groups/web",), ()),
        (("people/me/hosts/laptop",), ("me",)),
        (("people/colleague",), ("colleague",)),
        (("people/colleague", "people/me"), ("me",)),
    ],
)
def test_ticked_scopes_give_at_most_one_person(top, ticked, persons):
    request = Connect("claude", configure=True, folder=top)
    assert choose_identity(request, lambda *_: ticked) == (Identity(ticked, persons), [])


def test_unknown_host_connects_the_person_with_a_warning(top):
    identity, warnings = choose_identity(Connect("claude", host="desktop", folder=top), None)
    assert identity == Identity(("people/me",), ("me",))
    assert [problem.code for problem in warnings] == ["scope-missing"]
