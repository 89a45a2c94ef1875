"""Which new skill is an old one, and what becomes of its choices, checked with no disk."""

from types import SimpleNamespace

import pytest

from skilld.config.policy import Dismissal, Policy, Rename, Verdict
from skilld.skills.renames import Move, Seen, as_named_here, find_moves, follow
from tests.support.reconciling import slimmed

NO_TABLES = SimpleNamespace(filters={}, skills_for_other_hosts={})
ABOUT = "Ships a build to the production servers."


def at(path, name=None, description="", digest=None):
    name = name or path.rpartition("/")[2]
    return Seen(
        f"/{path}", name, name, path.partition("/")[0], digest or f"{name} {description}", description
    )


OLD, NEW, OTHER = (
    at("lib/a", description=ABOUT),
    at("lib/b", description=ABOUT),
    at("lib/z", description="Zips."),
)


@pytest.mark.parametrize(
    ("new", "staying", "verdict"),
    [
        ([at("team/a", description=ABOUT)], [], "same"),
        ([NEW, OTHER], [], "same"),
        ([at("lib/a", "b", ABOUT)], [at("lib/twin", description=ABOUT)], "same"),
        ([at("lib/a", "b", "Other."), OTHER], [], "unsure"),
        ([at("team/a", description="Other.")], [], "unsure"),
        ([at("team/b", description="Ships a build to the staging servers."), OTHER], [], "unsure"),
        ([at("lib/b", description="Other.")], [], "unsure"),
        ([at("team/b", description="Other.")], [], None),
        ([at("lib/b", description="Other."), OTHER], [], None),
        ([NEW, OTHER], [at("lib/twin", description=ABOUT)], None),
    ],
)
def test_how_sure_a_move_is(new, staying, verdict):
    assert find_moves([OLD], new, staying) == ([Move(OLD, new[0], verdict)] if verdict else [])


@pytest.mark.parametrize(
    ("new", "verdict"),
    [(at("team/a", description=ABOUT), "same"), (NEW, "unsure"), (at("team/a"), None), (OTHER, None)],
)
def test_a_skill_that_went_earlier_needs_more_evidence(new, verdict):
    assert find_moves([], [new], [], departed=[OLD]) == ([Move(OLD, new, verdict)] if verdict else [])


def test_of_two_skills_that_went_from_one_folder_in_turn_the_right_one_is_followed():
    olds, move = (
        [at("lib/a", name="first", description="Zips."), OLD],
        Move(OLD, NEW._replace(digest=OLD.digest)),
    )
    assert find_moves(olds, [move.new], []) == find_moves([], [move.new], [], departed=olds) == [move]


def choices(name, dismissed=None):
    return Policy(
        disabled=frozenset([name]),
        disabled_sources=frozenset([f"/lib/{name}"]),
        disabled_for={name: frozenset(["codex"])},
        placements={name: slimmed("trigger")},
        sets={"ops": ("x*", name)},
        dismissed=frozenset(Dismissal("conflict", (dismissed or name) + mark) for mark in ("", "#1f")),
    )


def followed(policy, *moves, staying=()):
    return follow(policy, NO_TABLES, moves, staying)


@pytest.mark.parametrize(("verdict", "dismissed"), [(Verdict.SAME, "b"), (Verdict.UNSURE, "a")])
def test_every_kind_of_choice_follows_but_a_dismissal_only_when_it_is_sure(verdict, dismissed):
    renamed = {Rename("a", "b", verdict), Rename("/lib/a", "/lib/b", verdict)}
    assert followed(choices("a"), Move(OLD, NEW, verdict)) == choices("b", dismissed)._replace(
        renamed=renamed
    )


def test_a_skill_without_choices_changes_nothing():
    assert followed(choices("z"), Move(OLD, NEW)) == choices("z")


@pytest.mark.parametrize(
    ("staying", "names", "sources"), [(["a"], {"a", "b"}, set()), (["b"], {"a"}, {"/lib/b"})]
)
def test_another_skill_of_either_name_stays_as_it_is(staying, names, sources):
    policy = followed(Policy(disabled=frozenset("a")), Move(OLD, NEW), staying=staying)
    assert (policy.disabled, policy.disabled_sources) == (names, sources)


def test_a_rename_that_the_policy_knows_is_not_followed_again():
    enabled_since = Policy(disabled=frozenset("a"), renamed=frozenset([Rename("a", "b")]))
    assert followed(enabled_since, Move(OLD, NEW), staying=["a"]) == enabled_since


def test_the_records_of_swaps_do_not_pile_up():
    policy, sizes = choices("a"), []
    for turn in range(10):
        one, other = (at(f"lib/{name}", description=f"{name} {turn}") for name in "ab")
        swap = [Move(x, y._replace(description=x.description)) for x, y in ((one, other), (other, one))]
        doubts = [Move(one, at(f"lib/{name}"), Verdict.UNSURE) for name in "cd"]
        policy = followed(followed(policy, *swap), *doubts, staying=one.keys)
        sizes.append(len(policy.renamed))
    assert sizes[-1] == sizes[3]


def test_a_name_that_is_used_and_renamed_again_and_again_keeps_one_record():
    policy = Policy()
    for name in "bcd":
        policy = followed(policy._replace(disabled=policy.disabled | {"a"}), Move(OLD, at(f"lib/{name}")))
    assert (policy.disabled, policy.renamed) == (set("bcd"), {Rename("a", "d")})


def test_a_table_of_the_config_follows_every_heir():
    config = SimpleNamespace(filters={"first": ()}, skills_for_other_hosts={})
    policy = Policy(renamed=frozenset([Rename("first", "a"), Rename("second", "a")]))
    doubts = [Move(OLD, at(f"lib/{name}"), Verdict.UNSURE) for name in "bc"]
    heirs = {(old, new) for old, new, _ in follow(policy, config, doubts, ()).renamed if old != "a"}
    assert heirs == {("first", "b"), ("first", "c"), ("second", "b")}


def test_a_doubt_ends_when_the_skill_is_as_it_was():
    doubted = followed(choices("a"), Move(OLD, NEW, Verdict.UNSURE))
    assert followed(doubted, Move(NEW, OLD, Verdict.UNSURE)) == choices("a")


@pytest.mark.parametrize(("present", "disabled"), [("a", "a"), ("b", "b"), ("ab", "b"), ("", "b")])
def test_the_old_name_has_the_choices_only_where_the_new_one_is_missing(present, disabled):
    policy = followed(Policy(disabled=frozenset("a")), Move(OLD, NEW))
    assert as_named_here(policy, set(present)).disabled == {disabled}
