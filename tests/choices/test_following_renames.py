"""Choices follow a skill that is renamed or moved."""

import json
import shutil

import pytest

from tests.support.home import Home, codes, skill_text, wait_for
from tests.support.records import decide

ABOUT = "Ships a build to production."


@pytest.fixture
def lib(home):
    home.configure("lib", "team")
    home.skill("lib/deploy", description=ABOUT)
    home.skill("lib/review")
    home.sync()
    return home


def rename(home, old="deploy", new="ship", description=ABOUT):
    (home / "lib" / old).rename(home / "lib" / new)
    home.skill(f"lib/{new}", description=description)


def policy(home):
    return json.loads(home.policy.read_text())


def linked(home, folder=".claude/skills"):
    return sorted(home.links(folder))


def test_a_disabled_skill_that_is_renamed_by_hand_stays_off_and_in_its_sets(lib):
    lib.run("disable", "deploy")
    lib.run("set", "add", "ops", "deploy", "review")
    rename(lib)
    assert lib.json("list", "ship")["skills"][0]["state"] == "disabled"  # even before a pass
    assert (codes(lib.sync()), linked(lib)) == ([], ["review"])
    assert (policy(lib)["disabled"], policy(lib)["sets"]) == (["ship"], {"ops": ["ship", "review"]})
    lib.run("enable", "ship")
    assert linked(lib) == ["review", "ship"]


@pytest.mark.slow
def test_the_daemon_never_links_a_disabled_skill_that_is_renamed_step_by_step(lib):
    lib.run("disable", "deploy")
    lib.daemon()
    (lib / "lib/deploy").rename(lib / "lib/ship")
    wait_for(lambda: lib.events("skill.removed"))
    lib.skill("lib/ship", description=ABOUT)
    wait_for(lambda: lib.events("skill.added", skill="ship"))
    assert (policy(lib)["disabled"], lib.events("link.created", skill="ship")) == (["ship"], [])
    assert linked(lib) == ["review"]


def test_edit_takes_the_choices_along_and_undo_takes_them_back(lib):
    lib.run("disable", "deploy")
    lib.run("set", "add", "ops", "deploy")
    before = policy(lib)
    lib.write("new.md", skill_text("ship", "Quite another text."))
    shown = lib.run("edit", "deploy", "--file", "new.md", "--yes")
    assert "The choices for deploy stay with it." in shown.stdout
    assert (policy(lib)["sets"], linked(lib), codes(lib.sync())) == ({"ops": ["ship"]}, ["review"], [])
    lib.run("undo", "--yes")
    assert (policy(lib), linked(lib)) == (before, ["review"])


@pytest.mark.parametrize("by_hand", [True, False], ids=["by hand", "by move"])
def test_a_disabled_source_stays_off_in_another_root(lib, by_hand):
    lib.run("disable", "deploy", "--root", "lib")
    if by_hand:
        (lib / "lib/deploy").rename(lib / "away")
        lib.sync()
        (lib / "away").rename(lib / "team/deploy")
    else:
        lib.run("move", "deploy", "--root", "team", "--yes")
    assert (codes(lib.sync()), linked(lib)) == ([], ["review"])
    assert policy(lib)["disabled_sources"] == ["~/team/deploy"]


def test_a_move_says_before_the_yes_where_the_skill_will_load(lib):
    lib.skill("team/other")
    lib.run("set", "add", "work", "root:team")
    lib.run("set", "use", "--none")
    shown = lib.run("move", "deploy", "--root", "team", code=1).stdout
    assert "Afterwards deploy is off: its set work is not in use." in shown
    assert "Afterwards every agent gets other." in lib.run("move", "other", "--root", "lib", code=1).stdout


@pytest.mark.parametrize(
    ("answer", "links", "disabled"),
    [
        ("dismiss maybe-renamed ship", ["review"], ["ship"]),
        ("disable ship", ["review"], ["ship"]),
        ("enable ship", ["review", "ship"], ["deploy"]),
    ],
)
def test_a_skill_that_may_be_the_same_stays_off_until_the_user_answers(lib, answer, links, disabled):
    lib.run("disable", "deploy")
    rename(lib, description="Quite another text.")
    lib.sync()
    assert (codes(lib.sync()), linked(lib)) == (["maybe-renamed"], ["review"])
    lib.run(*answer.split())
    assert [each for each in lib.sync()["problems"] if not each["dismissed"]] == []
    assert (linked(lib), policy(lib)["disabled"]) == (links, disabled)


def test_a_shell_and_a_disable_for_one_agent_follow(lib):
    lib.run("slim", "apply", decide(lib, "--set", "deploy=trigger:deploy,release"), "--yes")
    lib.run("disable", "deploy", "--agent", "codex")
    rename(lib)
    assert codes(lib.sync()) == []
    assert lib.links(lib.claude)["ship"].endswith("/shells/ship")
    assert (linked(lib), linked(lib, ".agents/skills")) == (["review", "ship"], ["review"])


def test_a_file_that_comes_back_under_another_name_stays_off(lib):
    lib.run("disable", "deploy")
    (lib / "lib/deploy/SKILL.md").unlink()
    lib.sync()
    lib.skill("lib/deploy", name="ship", description=ABOUT)
    assert (codes(lib.sync()), linked(lib), policy(lib)["disabled"]) == ([], ["review"], ["ship"])


def test_a_table_of_the_config_holds_for_the_new_name(lib):
    lib.configure("lib", more='[skills.deploy]\nagents = ["claude"]\n')
    lib.sync()
    for old, new in (("deploy", "ship"), ("ship", "release")):
        rename(lib, old, new)
        lib.sync()
        assert (linked(lib), linked(lib, ".agents/skills")) == (sorted([new, "review"]), ["review"])
    assert "Rename the table to [skills.release]." in lib.run("check", "lint", code=None).stdout


def test_a_skill_stays_off_while_branches_are_switched_back_and_forth(lib):
    lib.commit("lib")
    lib.git("lib", "checkout", "-b", "renamed")
    rename(lib)
    lib.commit("lib")
    lib.sync()
    lib.run("disable", "ship")
    for branch, name in (("main", "deploy"), ("renamed", "ship"), ("main", "deploy")):
        lib.git("lib", "checkout", branch)
        assert (codes(lib.sync()), linked(lib), policy(lib)["disabled"]) == ([], ["review"], [name])


@pytest.mark.parametrize("order", ["together", "policy first"])
def test_a_second_machine_keeps_it_off_and_leaves_the_policy_alone(lib, tmp_path_factory, order):
    lib.run("disable", "deploy")
    other = Home(tmp_path_factory.mktemp("other").resolve())
    other.configure("lib")
    shutil.copytree(lib / "lib", other / "lib", dirs_exist_ok=True)
    shutil.copy(lib.policy, other.policy)
    other.sync()
    rename(lib)
    lib.sync()
    shutil.copy(lib.policy, other.policy)
    if order == "policy first":
        assert (codes(other.sync()), linked(other)) == ([], ["review"])
    rename(other)
    assert (codes(other.sync()), linked(other), policy(other)) == ([], ["review"], policy(lib))


def test_a_rename_waits_while_the_policy_cannot_be_written(lib):
    lib.run("disable", "deploy")
    rename(lib)
    lib.policy.parent.chmod(0o555)
    for _ in range(2):
        assert (codes(lib.sync(unprivileged=True, code=1)), linked(lib)) == (["state-unwritable"], ["review"])
    lib.policy.parent.chmod(0o755)
    assert (codes(lib.sync()), policy(lib)["disabled"]) == ([], ["ship"])


def test_undoing_a_later_choice_leaves_a_rename_that_no_pass_had_seen(lib):
    lib.run("disable", "deploy")
    rename(lib)
    lib.run("disable", "review")
    lib.run("undo", "--yes")
    assert linked(lib) == ["review"]


@pytest.mark.parametrize("is_synced", [True, False], ids=["after a pass", "before a pass"])
@pytest.mark.parametrize(
    "choice",
    ["disable deploy", "disable deploy --agent claude", "disable deploy --root lib", "set add ops deploy"],
)
def test_undo_takes_back_a_choice_that_has_followed_a_rename(lib, choice, is_synced):
    lib.run("set", "add", "ops", "review")
    lib.run("set", "use", "--none")
    lib.run(*choice.split())
    rename(lib)
    if is_synced:
        lib.sync()
    lib.run("undo", "--yes")
    assert (codes(lib.sync()), linked(lib)) == ([], ["ship"])


def test_undo_leaves_the_renamed_skill_when_the_choice_was_for_a_later_one_of_its_old_name(lib):
    lib.run("disable", "deploy")
    rename(lib)
    lib.sync()
    lib.skill("lib/deploy", description="Quite another text.")
    lib.run("disable", "deploy")
    shutil.rmtree(lib / "lib/deploy")
    lib.run("undo", "--yes")
    assert policy(lib)["disabled"] == ["ship"]


def test_a_disabled_skill_stays_off_when_it_is_renamed_to_make_room_for_a_new_one(lib):
    lib.run("disable", "deploy")
    rename(lib)
    lib.skill("lib/deploy", description="Quite another text.")
    assert (codes(lib.sync()), linked(lib)) == ([], ["review"])
    lib.run("enable", "deploy")
    assert (codes(lib.sync()), linked(lib)) == ([], ["deploy", "review"])


@pytest.mark.parametrize("narrowing", ["", "--agent claude", "--root lib"])
def test_a_disabled_skill_is_still_off_when_it_is_back_beside_one_that_was_taken_for_it(lib, narrowing):
    lib.run("disable", "deploy", *narrowing.split())
    (lib / "lib/deploy").rename(lib / "away")
    lib.skill("lib/ship", description="Quite another text.")
    lib.sync()
    (lib / "away").rename(lib / "lib/deploy")
    assert (codes(lib.sync()), linked(lib)) == (["maybe-renamed"], ["review"])
    lib.run("enable", "ship")
    assert (codes(lib.sync()), linked(lib)) == ([], ["review", "ship"])
    lib.run("enable", "deploy")
    assert (codes(lib.sync()), linked(lib)) == ([], ["deploy", "review", "ship"])


def swap(home):
    """Give the two skills each other's folder and name."""
    texts = {name: (home / f"lib/{name}/SKILL.md").read_text() for name in ("deploy", "review")}
    for old, new in (("deploy", "review"), ("review", "deploy")):
        home.write(f"lib/{new}/SKILL.md", texts[old].replace(f"name: {old}", f"name: {new}"))


def test_two_skills_that_swap_folder_and_name_keep_their_own_choices(lib):
    lib.run("disable", "deploy")
    lib.run("disable", "review", "--agent", "codex")
    for off, on in (("review", "deploy"), ("deploy", "review"), ("review", "deploy")):
        swap(lib)
        assert (codes(lib.sync()), linked(lib), linked(lib, ".agents/skills")) == ([], [on], [])
        assert (policy(lib)["disabled"], list(policy(lib)["disabled_for"])) == ([off], [on])
    lib.run("undo", "--yes")
    assert linked(lib, ".agents/skills") == ["deploy"]


def test_a_disabled_skill_stays_off_when_it_takes_the_name_that_another_gives_up(lib):
    lib.run("disable", "deploy")
    about_review = lib.json("list", "review")["skills"][0]["description"]
    rename(lib, "review", "audit", about_review)
    rename(lib, "deploy", "review")
    assert (codes(lib.sync()), linked(lib), policy(lib)["disabled"]) == ([], ["audit"], ["review"])


def test_a_second_machine_does_not_follow_a_swap_again(lib, tmp_path_factory):
    lib.run("disable", "deploy")
    other = Home(tmp_path_factory.mktemp("other").resolve())
    other.configure("lib")
    for _ in range(3):
        shutil.copytree(lib / "lib", other / "lib", dirs_exist_ok=True)
        shutil.copy(lib.policy, other.policy)
        assert (codes(other.sync()), linked(other), policy(other)) == ([], linked(lib), policy(lib))
        swap(lib)
        lib.sync()


@pytest.mark.parametrize("is_synced", [True, False], ids=["after a pass", "before a pass"])
def test_undo_of_an_enable_disables_the_skill_under_its_new_name(lib, is_synced):
    lib.run("disable", "deploy")
    lib.run("enable", "deploy")
    rename(lib)
    if is_synced:
        lib.sync()
        lib.skill("lib/ship", description="It was edited later.")
    lib.run("undo", "--yes")
    assert (codes(lib.sync()), linked(lib), policy(lib)["disabled"]) == ([], ["review"], ["ship"])
    lib.run("undo", "--yes")
    assert linked(lib) == ["review", "ship"]


def test_a_command_that_meets_a_rename_first_stores_the_choices_that_follow(lib):
    lib.run("disable", "deploy")
    rename(lib)
    lib.run("add", "other", "--yes", stdin=skill_text("other"))
    assert (codes(lib.sync()), linked(lib)) == ([], ["other", "review"])


def test_enabling_a_doubted_skill_leaves_the_original_as_it_has_been_chosen_since(lib):
    lib.run("disable", "deploy")
    (lib / "lib/deploy").rename(lib / "away")
    lib.skill("lib/ship", description="Quite another text.")
    lib.sync()
    (lib / "away").rename(lib / "lib/deploy")
    lib.run("enable", "deploy")
    lib.run("enable", "ship")
    assert (codes(lib.sync()), linked(lib)) == ([], ["deploy", "review", "ship"])


@pytest.mark.parametrize(
    ("answer", "said"),
    [("enable ship", "put ship back into disabled"), ("disable ship", "what it said about a renamed skill")],
)
def test_the_preview_of_an_undo_shows_no_record_of_a_rename(lib, answer, said):
    lib.run("disable", "deploy")
    rename(lib, description="Quite another text.")
    lib.run(*answer.split())
    shown = lib.run("undo", "--yes").stdout
    assert (said in shown, "of renamed" in shown, "into renamed" in shown) == (True, False, False)
    assert (codes(lib.sync()), linked(lib)) == (["maybe-renamed"], ["review"])
