"""`move`, `--root` on `add` and `adopt`, and adopting a link."""

import pytest

from tests.support.home import codes, snapshot
from tests.support.installs import locked
from tests.support.terminal import on_terminal
from tests.support.versions import rich_skill, versions


@pytest.fixture
def roots(home):
    home.configure("mine", "team shared = true")
    return home


def test_a_move_takes_the_links_and_the_history_along_and_can_be_undone(roots):
    folder = rich_skill(roots, roots.managed / "notes")
    (folder / "outside").unlink()
    roots.sync()
    before = snapshot(folder)
    assert codes(roots.json("move", "notes", "--root", "mine", "--yes")["sync"]) == []
    assert (snapshot(roots / "mine/notes"), roots.links(roots.claude)) == (before, {"notes": "mine/notes"})
    assert [each["root"] for each in versions(roots, "notes")] == ["mine", "managed"]
    roots.run("undo", "--yes")
    assert (snapshot(folder), codes(roots.sync())) == (before, [])


def test_an_installed_skill_leaves_the_lock_file(roots):
    roots.run("install", roots.skill("source/pdf"), "--yes")
    assert "leaves the lock file" in roots.run("move", "pdf", "--root", "team", "--yes").stdout
    assert (locked(roots), codes(roots.sync())) == ({}, [])


@pytest.mark.parametrize(("command", "place"), [("move", "mine"), ("adopt", ".claude/skills")])
def test_a_leak_in_any_file_keeps_only_that_skill_out_of_a_shared_root(roots, command, place):
    roots.skill(f"{place}/clean")
    roots.write(roots.skill(f"{place}/leaky") / "scripts/run.sh", f"cd {roots.path}/work")
    report = roots.json(command, "clean", "leaky", "--root", "team", "--yes", code=1)
    assert "scripts/run.sh would be shared, and its line 1 would leak" in report["skipped"][0]["reason"]
    assert [each.name for each in (roots / "team").iterdir()] == ["clean"]


def test_a_link_does_not_go_into_a_shared_root(roots):
    roots.skill("elsewhere/linked")
    roots.link("mine/linked", "../elsewhere/linked")
    roots.link(roots.skill("mine/holding") / "more", "../../elsewhere")
    for name in ("linked", "holding"):
        assert codes(roots.json("move", name, "--root", "team", "--yes", code=1)) == ["leak"]


def test_a_move_into_a_set_that_is_off_says_so(roots):
    for path in ("mine/notes", "team/deploy"):
        roots.skill(path)
    roots.run("set", "add", "work", "root:team")
    roots.run("set", "use", "--none")
    shown = roots.run("move", "notes", "--root", "team", "--yes").stdout
    assert "Off on this machine: notes (its set work is not in use)." in shown


def test_refusals_and_remarks(roots):
    for path in ("mine/twin", "team/twin", "mine/single"):
        roots.skill(path)
    assert codes(roots.json("move", "twin", "--root", "team", "--yes", code=1)) == ["name-taken"]
    assert "Did you mean team?" in roots.run("move", "single", "--root", "taem", code=1).stderr
    assert "in root mine already" in roots.run("move", "single", "--root", "mine").stdout
    draft = roots.skill("drafts/single") / "SKILL.md"
    shown = roots.run("add", "single", "--root", "team", "--file", draft, "--yes").stdout
    assert ("will still get mine/single" in shown, (roots / "team/single/SKILL.md").exists()) == (True, True)
    (roots / "team").rename(roots / "unmounted")
    assert codes(roots.json("move", "single", "--root", "team", "--yes", code=1)) == ["root-unavailable"]


@pytest.mark.parametrize(
    ("arguments", "typed", "stays_link"),
    [((), "y\ny\n", True), ((), "n\ny\n", False), (("--yes",), "", False), (("--link", "--yes"), "", True)],
)
def test_adopting_a_link_into_a_repository_offers_to_keep_it_one(roots, arguments, typed, stays_link):
    folder = roots.skill("src/tools/skills/deploy")
    roots.commit("src/tools")
    roots.link(roots.claude / "deploy", folder)
    code, shown = on_terminal(roots, "adopt", "--all", *arguments, typed=typed)
    assert (code, (roots.common / "deploy").resolve() == folder) == (0, stays_link)
    assert ("will not follow your work in ~/src/tools" in shown) != stays_link
    assert (folder / "SKILL.md").exists()
