"""`undo` takes back the last operation, whatever it changed."""

import json

import pytest

from skilld.journal.keys import KeyedChange, KeyedFile, changes_between, with_changes
from skilld.links import surveying
from tests.support.forking import fork, preload, wait
from tests.support.home import codes, skill_text, snapshot
from tests.support.team import Team

POLICY = KeyedFile.POLICY


def journal(home):
    return [(entry["command"], entry["state"]) for entry in home.json("undo", "--list")["journal"]]


def edit_json(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


@pytest.mark.parametrize(
    ("before", "after", "since", "undone"),
    [
        ({"a": [1]}, {"a": [1, 2]}, {"a": [1, 2, 3]}, {"a": [1, 3]}),
        ({"a": [1, 2, 3]}, {"a": [1, 3]}, {"a": [1, 3, 4]}, {"a": [1, 2, 3, 4]}),
        ({"a": [1]}, {"a": [1, 2]}, {"a": [1]}, {"a": [1]}),
        ({}, {"s": {"x": [1]}}, {"s": {"x": [1], "y": [1]}}, {"s": {"y": [1]}}),
        ({}, {"s": {"x": [1]}}, {"s": {"x": [1, 2]}}, {"s": {"x": [2]}}),
        ({"s": {"x": [1]}}, {}, {"b": 1}, {"b": 1, "s": {"x": [1]}}),
        ({"p": {"x": {"v": 1}}}, {"p": {"x": {"v": 2}}}, {"p": {"x": {"v": 2}}}, {"p": {"x": {"v": 1}}}),
        ({"p": {"x": {"v": 1}}}, {"p": {"x": {"v": 2}}}, {"p": {"x": {"v": 3}}}, {"p": {"x": {"v": 3}}}),
        ({"n": "a"}, {"n": "b"}, {"n": "c"}, {"n": "c"}),
    ],
)
def test_the_inverse_keeps_what_was_changed_since(before, after, since, undone):
    inverse = [change.inverse for change in changes_between(POLICY, before, after)]
    assert with_changes(since, inverse) == undone


def test_the_sets_in_use_are_one_value_and_no_list_of_members():
    change = KeyedChange(KeyedFile.MACHINE, ("sets",), None, [])
    assert with_changes({"sets": None}, [change]) == {"sets": []}
    assert with_changes({"sets": ["a"]}, [change.inverse]) == {"sets": ["a"]}


def test_undo_after_an_install_and_a_disable_enables_the_skill_and_then_uninstalls_it(home):
    home.run("install", home.skill("src/a"), "--yes")
    home.run("disable", "a")
    said = home.run("undo", "--yes").stdout
    assert "Undo `disable a`" in said
    assert "policy.json, take a out of disabled." in said
    assert list(home.links(home.claude)) == ["a"]
    said = home.run("undo", "--yes").stdout
    assert ("Undo `install a`" in said, "changes made since" in said) == (True, False)
    assert home.links(home.claude) == {}
    assert journal(home) == [
        ("undo", "done"),
        ("undo", "done"),
        ("disable a", "undone"),
        ("install a", "undone"),
    ]
    assert [event["skills"] for event in home.events("library.changed", command="disable a")] == [["a"]]


@pytest.mark.parametrize(
    ("command", "taken_back"),
    [
        ("disable deploy --root host", "take ~/host/deploy out of disabled_sources"),
        ("enable off", "put off back into disabled"),
        ("set add ops review", "take review out of sets.ops"),
        ("set remove ops", "put deploy back into sets.ops"),
        ("set use --none", "give sets its default again"),
        ("set use ops --project -C shop", "take ~/shop out of project_sets"),
        ("dismiss long-file review", "take long-file review out of dismissed"),
        ("host other", "change name back to first"),
    ],
)
def test_each_choice_is_undone(synced, command, taken_back):
    def state():
        links = [synced.links(folder) for folder in (synced.claude, "shop/.claude/skills")]
        return links, synced.policy.read_text(), (synced.state / "machine.json").read_text()

    synced.skill("team/off")
    synced.commit("shop")
    (synced / "shop/.claude/skills").mkdir(parents=True)
    for earlier in ("host first", "disable off", "set add ops deploy"):
        synced.run(*earlier.split())
    before = state()
    synced.run(*command.split())
    assert state() != before
    assert taken_back in synced.run("undo", "--yes").stdout
    assert state() == before


def test_a_choice_that_was_so_already_is_not_journalled(synced):
    for _ in range(2):
        synced.run("disable", "review")
    assert journal(synced) == [("disable review", "done")]


def test_undo_keeps_what_a_pull_has_brought_into_a_linked_policy(synced):
    real = synced.write("dotfiles/policy.json", '{"version": 1}')
    synced.link(synced.policy, real)
    synced.run("disable", "review")
    edit_json(real, lambda policy: policy.update(disabled=["deploy", "review"], theirs=1))
    synced.run("undo", "--yes")
    policy = json.loads(real.read_text())
    assert (policy["disabled"], policy["theirs"], synced.policy.is_symlink()) == (["deploy"], 1, True)
    assert list(synced.links(synced.claude)) == ["review"]


def test_undo_keeps_a_lock_entry_that_was_changed_since_and_says_so(home):
    home.run("install", home.skill("src/a"), "--yes")
    home.run("update", "a", "--pin", "--yes")
    lock_file = home.managed / "skilld.lock.json"
    edit_json(lock_file, lambda lock: lock["skills"]["a"].update(ref="theirs"))
    pulled = lock_file.read_text()
    assert "skilld.lock.json stays: skills.a." in home.run("undo", "--yes").stdout
    assert lock_file.read_text() == pulled


def test_a_policy_that_cannot_be_written_leaves_nothing_to_undo(synced):
    synced.policy.parent.chmod(0o500)
    assert codes(synced.json("disable", "review", code=1, unprivileged=True)) == ["state-unwritable"]
    assert codes(synced.json("undo", "--yes", code=1)) == ["nothing-to-undo"]
    assert codes(synced.sync()) == []


def test_undo_names_the_later_changes_that_cannot_be_undone(home):
    home.skill(home.managed / "a")
    home.run("disable", "a")
    Team(home).connect("claude")
    home.sync("--force")
    said = home.run("undo", "--yes").stdout
    assert "`connect claude -C ~/team` and `sync --force` came later, and cannot be undone." in said
    assert [state for _, state in journal(home)] == ["done", "final", "final", "undone"]
    assert "nothing to undo" in home.run("undo", "--yes", code=1).stderr


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_delete_takes_three_surveys(home):
    def count_surveys():
        resolve = surveying.resolve  # each survey calls it once

        def counting(*arguments):
            with open(home.top / "surveys", "a") as file:
                file.write("x")
            return resolve(*arguments)

        surveying.resolve = counting

    preload()
    home.run("add", "a", "--yes", stdin=skill_text("a"))
    assert wait(fork(home, "delete", "a", "--yes", first=count_surveys)) == 0
    assert (home.top / "surveys").read_text() == "xxx"
    assert snapshot(home.managed) == {}


def test_an_update_that_the_last_release_left_unfinished_is_finished_and_can_be_undone(home):
    """Its entry has no keyed changes. `before.json` and `after.json` beside it stand for them."""
    installed, trash = home.state / "installed.json", home.data / "trash"
    home.run("install", home.skill("src/a"), "--yes")
    home.write(home.managed / "a/mine.md", "Mine.")
    home.write("src/a/theirs.md", "Theirs.")
    before = json.loads(installed.read_text())
    pending = (trash / home.json("update", "--yes")["id"]).rename(trash / "pending")
    after = json.loads(installed.read_text())
    edit_json(pending / "entry.json", lambda entry: entry.pop("changes"))
    home.write(pending / "before.json", json.dumps({**before, "losses": [], "locked": ["a"]}))
    home.write(pending / "after.json", json.dumps({**after, "losses": [], "not_to_adopt": ["b"]}))
    installed.write_text(json.dumps(before))

    assert codes(home.sync()) == []
    assert json.loads(installed.read_text()) == after
    assert json.loads((home.state / "machine.json").read_text())["not_to_adopt"] == ["b"]
    lock_file = home.managed / "skilld.lock.json"
    edit_json(lock_file, lambda lock: lock["skills"].update(pulled=lock["skills"]["a"]))
    home.run("undo", "--yes")
    assert json.loads(installed.read_text()) == before
    assert json.loads(lock_file.read_text())["skills"] == {**before["skills"], "pulled": after["skills"]["a"]}


def test_undo_says_that_a_skill_stays_which_may_be_the_renamed_one(home):
    home.configure()
    home.run("install", home.skill("source/notes"), "--yes")
    home.skill((home.managed / "notes").rename(home.managed / "memo"), description="Quite another text.")
    result = home.run("undo", code=None)
    assert "notes is no longer there" in result.stdout + result.stderr


def rename_by_hand(home, folder, name):
    home.skill(folder.rename(folder.with_name(name)), description="Takes notes.")


@pytest.mark.parametrize("is_synced", [True, False], ids=["after a pass", "before a pass"])
def test_undo_of_an_install_removes_the_skill_under_its_new_name(home, is_synced):
    home.run("install", home.skill("source/notes", description="Takes notes."), "--yes")
    rename_by_hand(home, home.managed / "notes", "memo")
    home.skill(home.managed / "notes", description="Another skill.")
    if is_synced:
        home.sync()
    said = home.run("undo", "--yes").stdout
    assert "memo, with the changes made since, to the trash." in said
    assert "skilld.lock.json, take back only what it changed: notes." in said
    assert "skilld.lock.json to the trash" not in said
    assert (codes(home.sync()), list(home.links(home.claude))) == ([], ["notes"])
    assert "Another skill." in (home.managed / "notes/SKILL.md").read_text()


def test_undo_of_a_move_brings_back_the_skill_in_the_place_of_its_renamed_self(home):
    home.configure("lib", "team")
    home.skill("lib/notes", description="Takes notes.")
    home.skill("team/other")
    home.run("disable", "notes")
    home.run("move", "notes", "--root", "team", "--yes")
    rename_by_hand(home, home / "team/notes", "memo")
    home.sync()
    home.run("undo", "--yes")
    assert [(each["name"], each["state"]) for each in home.json("list")["skills"]] == [
        ("notes", "disabled"),
        ("other", "effective"),
    ]


def test_undo_leaves_a_skill_that_was_renamed_before_the_command(home):
    home.skill(home.managed / "notes", description="Takes notes.")
    home.sync()
    rename_by_hand(home, home.managed / "notes", "memo")
    home.run("add", "notes", "--yes", stdin=skill_text("notes", "Another skill."))
    home.run("undo", "--yes")
    assert list(home.links(home.claude)) == ["memo"]
