"""Stored files keep the shapes that they were released with, and their old forms still open."""

import json

import pytest

from skilld.base.paths import locate
from skilld.base.problems import SkilldError
from skilld.checks.discovery.proofs import proofs_file
from skilld.config.policy import parse_policy, render_policy
from skilld.links.store import Store
from skilld.skills.lock_file import LockFileEntry, Origin, read_lock_file

FILES = {
    "binding.json": lambda store: store.recorded,
    "checks.json": lambda store: store.results._file,
    "installed.json": lambda store: store.installed,
    "losses.json": lambda store: store.losses,
    "machine.json": lambda store: store.machine,
    "problems.json": lambda store: store.problems.file,
    "proofs.json": proofs_file,
    "skills.json": lambda store: store.readings,
}
BINDING = {
    "config": "/c",
    "data": "/d",
    "overrides": {},
    "variables": {},
    "config_text": "",
    "policy_text": "",
}
MACHINE = {"name": "", "sets": None, "project_sets": {}, "not_to_adopt": []}
LOSS = {"name": "a", "path": "/a", "digest": "0", "changed_ns": 1, "seen": 1.0, "noticed": 2.0}
LOSS |= {"emptied": False, "recorded": True, "confirmed": True}
ENTRY = {"kind": "git", "source": "s", "path": "", "ref": None, "commit": "c", "hash": "h"}
VERDICT = ["discovery", "claude", "", "ok", 1.0, "3/3"]
PROOF = ["/bin/claude", {"/a": "0"}, {"/b": ["1", "a reason"]}]
PROBLEM = ["conflict", "error", "/a", "A message.", "A remedy.", False]


def opened(home, name, content):
    home.write(home.state / name, json.dumps({"version": 1, **content}))
    file = FILES[name](Store(locate()))
    return file, file.load()


@pytest.mark.parametrize(
    ("name", "stored", "added"),
    [
        ("binding.json", BINDING, {"connections": [], "machine": MACHINE}),
        ("checks.json", {"verdicts": [VERDICT]}, {"premises": {}}),
        ("checks.json", {"verdicts": [VERDICT], "premises": {"discovery:claude": "1"}}, {}),
        ("installed.json", {"skills": {"a": ENTRY, "b": {**ENTRY, "pinned": True}}}, {}),
        ("losses.json", {"losses": [LOSS]}, {"losses": [{**LOSS, "one_of_many": False}]}),
        ("problems.json", {"open": {"pass": [PROBLEM, [*PROBLEM, 7]]}}, {}),
        ("proofs.json", {"proofs": {"claude": PROOF}}, {"premises": {"claude": {}}}),
        ("proofs.json", {"proofs": {"claude": PROOF}, "premises": {"claude": {"/b": "2"}}}, {}),
    ],
)
def test_a_released_file_opens_and_is_written_again_in_its_shape(home, name, stored, added):
    file, value = opened(home, name, stored)
    assert not file.damaged
    (home.state / name).unlink()
    file.save(value)
    assert {**stored, **added}.items() <= json.loads((home.state / name).read_text()).items()


def test_readings_from_before_the_rules_had_a_number_are_read_again(home):
    row = [1, 2, 3, 4, "0", "lib", "a", "a", "Does a thing.", "", ""]
    _, readings = opened(home, "skills.json", {"skills": {"/a": row}})
    assert (readings["/a"].name, readings["/a"].size) == ("a", -1)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("machine.json", {}),
        ("machine.json", {**MACHINE, "sets": ["\0"]}),
        ("checks.json", {"verdicts": [VERDICT[:-1]]}),
        ("installed.json", {"skills": {"../a": ENTRY}}),
        ("losses.json", {"losses": [{**LOSS, "seen": 1e300}]}),
        ("problems.json", {"open": {"pass": [[*PROBLEM, "7"]]}}),
        ("skills.json", {"skills": {"/a": [1]}}),
    ],
)
def test_a_file_with_a_missing_key_or_a_wrong_value_is_damaged(home, name, content):
    assert opened(home, name, content)[0].damaged


def test_a_lock_entry_needs_only_its_hash(home):
    rows = {"a": {"hash": "h", "path": None, "ref": ""}, "b": {**ENTRY, "folder_ids": ["left by 0.1.0"]}}
    _, entries = read_lock_file(str(home.write("lock", json.dumps({"version": 1, "skills": rows}))))
    assert entries == {
        "a": LockFileEntry(Origin("", ""), "h"),
        "b": LockFileEntry(Origin("git", "s", commit="c"), "h"),
    }


@pytest.mark.parametrize(
    ("skills", "fault"),
    [
        ([], '"skills" must be an object'),
        ({"a": 1}, '"skills.a" must be an object'),
        ({"a": {}}, '"skills.a.hash" is missing'),
        ({"a/b": ENTRY}, '"skills.a/b" must be a plain name'),
        ({"a": {**ENTRY, "ref": "\0"}}, '"skills.a.ref" must be text without a NUL'),
    ],
)
def test_a_wrong_lock_file_says_where_its_fault_is(home, skills, fault):
    with pytest.raises(SkilldError) as refusal:
        read_lock_file(str(home.write("lock", json.dumps({"version": 1, "skills": skills}))))
    assert refusal.value.problem.message == f"~/lock is not a valid lock file ({fault})."


def test_a_policy_that_was_written_by_hand_is_completed_and_keeps_its_unknown_keys(home):
    since = "2026-01-02T03:04:05.000000Z"
    written = {"version": 1, "later": [1], "other": 2, "disabled": ["B", "a"], "dismissed": [{"code": "c"}]}
    written["placements"] = {"PDF": {"place": "trigger", "since": since, "projects": ["~/unused"]}}
    place = {"place": "trigger", "since": since, "projects": [], "triggers": [], "triggered": []}
    assert json.loads(render_policy(parse_policy(json.dumps(written), "/policy"))) == {
        **written,
        "disabled": ["a", "b"],
        "disabled_sources": [],
        "dismissed": [{"code": "c", "name": None}],
        "placements": {"pdf": {**place, "critical": False, "lang": "en"}},
    }


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        ({"disabled": "a"}, '"disabled" must be a list'),
        ({"sets": {"office": [1]}}, '"sets.office" must be text'),
        ({"dismissed": [{}]}, '"dismissed.code" is missing'),
        ({"placements": {"a": []}}, '"placements.a" must be an object'),
        (
            {"placements": {"a": {"place": "x"}}},
            '"placements.a.place" must be one of global, project, trigger',
        ),
        (
            {"placements": {"a": {"place": "global", "since": "x"}}},
            '"placements.a.since" is not valid: it is no time',
        ),
    ],
)
def test_a_wrong_policy_says_where_its_fault_is(content, fault):
    with pytest.raises(SkilldError) as refusal:
        parse_policy(json.dumps({"version": 1, **content}), "/policy")
    assert refusal.value.problem.message == f"/policy is not a valid policy: {fault}."
