"""The warning `skill-lost`."""

import json
import shutil
import time

import pytest

from skilld.links.losses import is_many
from tests.support.home import codes, tool, user_namespace, wait_for
from tests.support.versions import empty_through


def open_codes(home):
    return codes(home.json("status", code=3))


@pytest.fixture
def managed(home):
    """The folder of a skill in the managed root, which is `lib`."""
    home.configure("lib managed = true", "host")
    folder = home.skill("lib/notes", description="Takes notes.")
    home.skill("lib/other")
    home.sync()
    return folder


def test_an_emptied_skill_is_lost_at_once_and_until_it_is_back(home, notes):
    empty_through(home.claude / "notes")
    assert "Bring it back:  skilld restore notes" in home.run("status", code=3).stdout
    assert codes(home.sync()) == codes(home.sync()) == ["skill-lost"]
    assert [event["drift"] for event in home.events("problem.opened", code="skill-lost")] == [True]
    assert "skilld restore notes" in home.run("why", "notes").stdout
    assert "skilld restore notes" in home.run("show", "notes", code=1).stderr
    home.skill(notes)
    assert open_codes(home) == []


def test_one_folder_that_vanishes_is_a_loss_only_in_the_managed_root(home, managed):
    home.skill("host/plain")
    home.skill("host/notes", description="Takes notes.")
    home.sync()
    shutil.rmtree(managed)
    shutil.rmtree(home / "host/plain")
    assert [each["subject"] for each in home.sync()["problems"]] == [str(managed)]


@pytest.mark.parametrize("place", ["lib/group/notes", "lib/memo", "host/notes"])
@pytest.mark.parametrize("renamed", [False, True])
def test_a_move_is_no_loss(home, managed, place, renamed):
    (home / place).parent.mkdir(exist_ok=True)
    managed.rename(home / place)
    if renamed:
        home.skill(place, name="memo", description="Takes notes.")
    assert codes(home.sync()) == []


def test_a_skill_that_turns_up_elsewhere_later_is_no_longer_lost(home, managed):
    managed.rename(home / "away")
    assert codes(home.sync()) == ["skill-lost"]
    (home / "away").rename(home / "host/notes")
    assert codes(home.sync()) == []


def test_a_new_skill_does_not_hide_the_loss_of_another(home, managed):
    shutil.rmtree(managed)
    home.skill("lib/new")
    assert codes(home.sync()) == ["skill-lost"]


def test_a_removal_by_a_command_is_no_loss_and_one_after_its_undo_is(home, managed):
    home.run("delete", "notes", "--yes")
    assert open_codes(home) == []
    home.run("undo", "--yes")
    shutil.rmtree(managed)
    assert open_codes(home) == ["skill-lost"]


def test_a_checkout_explains_a_removal_even_if_it_leaves_the_folder(home, managed):
    home.commit("lib")
    home.git("lib", "switch", "-c", "next")
    for name in ("whole", "cached"):
        home.skill(f"lib/{name}")
    home.commit("lib")
    home.write("lib/cached/__pycache__/x.pyc", "Not tracked.")
    home.sync()
    home.git("lib", "switch", "main")
    assert codes(home.sync()) == []


def test_a_tracked_skill_is_lost_until_its_removal_is_committed(home, managed):
    home.commit("lib")
    empty_through(home.claude / "notes")
    assert codes(home.sync()) == ["skill-lost"]
    home.commit("lib")
    assert codes(home.sync()) == []


def test_git_does_not_explain_the_loss_of_a_skill_that_it_never_tracked(home, managed):
    home.write("lib/.gitignore", "notes\n")
    home.commit("lib")
    shutil.rmtree(managed)
    home.commit("lib")
    assert codes(home.sync()) == ["skill-lost"]


def test_a_root_that_is_away_loses_nothing(home, managed):
    (home / "lib").rename(home / "away")
    assert codes(home.sync(code=1)) == ["root-unavailable"]


@pytest.mark.parametrize("lose", [empty_through, shutil.rmtree])
def test_delete_accepts_the_loss_and_restore_still_works(home, managed, lose):
    lose(managed)
    assert codes(home.json("delete", "notes", "--yes")["sync"]) == open_codes(home) == []
    assert not managed.exists()
    home.run("restore", "notes", "--yes")
    assert (managed / "SKILL.md").exists()


def test_accepting_a_loss_does_not_bring_back_its_category(home, managed):
    home.skill("lib/office/pdf", description="Reads PDFs.")
    home.sync()
    shutil.rmtree(home / "lib/office")
    assert codes(home.json("delete", "pdf", "--yes")["sync"]) == []
    assert codes(home.json("undo", "--yes")["sync"]) == ["skill-lost"]
    assert not (home / "lib/office").exists()


def test_accepting_a_loss_in_another_root_touches_neither_it_nor_a_skill_of_that_name(home, managed):
    home.write(home.skill("host/notes") / "left.md", "Left over.")
    home.sync()
    (home / "host/notes/SKILL.md").unlink()
    home.run("delete", "notes", "--yes")
    assert open_codes(home) == []
    assert (managed / "SKILL.md").exists()
    assert [file.name for file in (home / "host/notes").iterdir()] == ["left.md"]


@pytest.mark.parametrize("with_state", [True, False])
def test_an_emptied_installed_skill_is_no_dead_end(home, with_state):
    home.configure()
    upstream = home.skill("upstream/notes")
    home.run("install", upstream, "--yes")
    empty_through(home.claude / "notes")
    if not with_state:
        (home.state / "skills.json").unlink()
    for command in (["install", upstream], ["install"], ["update"], ["update", "notes"]):
        result = home.run(*command, "--yes", code=1)
        assert "skilld restore notes" in result.stdout + result.stderr
    home.run("delete", "notes", "--yes")
    assert "notes" not in (home.managed / "skilld.lock.json").read_text()
    home.run("install", upstream, "--yes")
    assert open_codes(home) == []


def test_without_a_history_the_loss_is_reported_with_a_true_remedy(home):
    home.configure("host history = false")
    folder = home.skill("host/notes")
    home.sync()
    empty_through(folder)
    (problem,) = home.sync()["problems"]
    assert problem["remedy"].startswith("The history is off")


@pytest.mark.parametrize("lose", [empty_through, shutil.rmtree])
@pytest.mark.parametrize("command", ["delete", "restore"])
@pytest.mark.parametrize("home_moves", [False, True])
def test_undo_brings_the_warning_back(home, managed, lose, command, home_moves):
    lose(managed)
    home.run(command, "notes", "--yes")
    if home_moves:
        home.move()
    assert codes(home.json("undo", "--yes")["sync"]) == open_codes(home) == ["skill-lost"]


@pytest.mark.slow
def test_a_fresh_copy_explains_a_folder_that_vanishes_and_not_one_that_is_emptied(home, managed):
    wait_for(lambda: time.time() - (managed / "SKILL.md").stat().st_ctime > 2.1)
    shutil.copytree(managed, home / "host/notes")
    home.sync()
    empty_through(managed)
    assert open_codes(home) == ["skill-lost"]
    managed.rmdir()
    assert open_codes(home) == []


def test_why_knows_a_skill_that_is_gone_and_not_lost(home, notes):
    home.skill("host/other", description="Stays.")
    shutil.rmtree(notes)
    home.sync()
    assert "skilld restore notes" in home.run("why", "notes", code=1).stderr


NAMES = list("abcdef")


@pytest.fixture
def six(home):
    """Six skills in `host`, which is not the managed root, and one in `team`."""
    home.configure("host", "team")
    for name in NAMES:
        home.skill(f"host/{name}", description=f"Does {name}.")
    home.skill("team/review")
    home.sync()
    return home


def lost(report):
    problems = (each for each in report["problems"] if each["code"] == "skill-lost" and not each["dismissed"])
    return [each["subject"].rpartition("/")[2] for each in problems]


@pytest.mark.parametrize(
    ("gone", "staying", "expected"),
    [(1, 0, True), (1, 1, False), (2, 1, True), (2, 2, False), (4, 3, True), (4, 90, False), (5, 90, True)],
)
def test_many_is_five_or_most_of_a_root(gone, staying, expected):
    assert is_many(gone, staying) is expected


@pytest.mark.parametrize("selector", ["--lost", "?", "root:host", "set:letters"])
def test_a_root_that_loses_all_its_skills_is_a_loss_that_one_command_restores(six, selector):
    six.run("set", "add", "letters", "[a-f]")
    six.shell("rm -rf ~/host/*")
    assert "Bring back all 6 lost skills:  skilld restore --lost" in six.run("status", code=3).stdout
    assert lost(six.sync()) == lost(six.sync()) == NAMES
    assert six.json("restore", selector, "--yes")["skills"] == NAMES
    assert open_codes(six) == []
    assert sorted(six.links(six.claude)) == [*NAMES, "review"]
    assert lost(six.json("undo", "--yes")["sync"]) == NAMES


def test_a_root_that_loses_its_only_skill_has_lost_all(six):
    six.shell("rm -rf ~/team/*")
    assert lost(six.sync()) == six.json("restore", "--lost", "--yes")["skills"] == ["review"]


@pytest.mark.slow
def test_a_daemon_adds_up_the_removals_that_it_sees_pass_by_pass(six):
    six.daemon()
    for name in NAMES:
        shutil.rmtree(six / "host" / name)
        wait_for(lambda name=name: name not in six.links(six.claude))
    wait_for(lambda: len(six.events("problem.opened", code="skill-lost")) == 6)
    six.run("restore", "--lost", "--yes")
    wait_for(lambda: len(six.events("problem.closed", code="skill-lost")) == 6)


def age_the_losses(home):
    stored = json.loads((home.state / "losses.json").read_text())
    for loss in stored["losses"]:
        loss["noticed"] -= 3600
    (home.state / "losses.json").write_text(json.dumps(stored))


def test_deletions_that_lie_far_apart_do_not_add_up_and_a_loss_does_not_expire(six):
    for name in "abcd":
        shutil.rmtree(six / "host" / name)
        assert lost(six.sync()) == []
        age_the_losses(six)
    six.shell("rm -rf ~/host/*")
    assert lost(six.sync()) == ["e", "f"]
    age_the_losses(six)
    six.run("restore", "e", "--yes")
    assert lost(six.sync()) == ["f"]


@pytest.mark.slow
def test_a_mount_point_with_nothing_mounted_is_held_and_no_loss(home):
    home.configure("disk")
    home.skill("device/deploy")
    wait_for(lambda: time.time() > (home / "disk").stat().st_ctime + 2.1, "a tick of the coarsest clock")
    mounted = ["sh", "-c", f'{tool("mount")} --bind ~/device ~/disk && exec "$@"', "sh"]
    home.prefix = [*user_namespace(), "--mount", *mounted]
    home.sync()
    home.prefix = []
    for _ in range(2):
        assert codes(home.sync(code=1)) == ["root-unavailable"]
        assert list(home.links(home.claude)) == ["deploy"]
    home.sync("--force", code=None)
    assert codes(home.sync()) == []
    assert home.links(home.claude) == {}


def test_the_warnings_close_when_a_root_that_was_empty_is_full_again(six):
    (six / "host").rename(six / "disk")
    (six / "host").mkdir()
    assert lost(six.sync()) == NAMES
    (six / "disk").rename(six / "host")
    assert codes(six.sync()) == []
    assert sorted(six.links(six.claude)) == [*NAMES, "review"]


@pytest.mark.parametrize(
    "script",
    [
        "cd ~/host && git switch -c bare && git rm -r . && git -c user.name=a -c user.email=a@b commit -m x",
        "mv ~/host/* ~/team",
        "skilld adopt root:host --yes && skilld delete root:managed --yes",
        "mv ~/host ~/away && skilld sync --force; true",
    ],
)
def test_many_skills_that_git_a_move_or_a_command_takes_away_are_no_loss(six, script):
    six.commit("host")
    six.shell(script)
    assert lost(six.sync(code=None)) == []


def test_selectors_match_lost_skills_in_history_and_delete(six):
    six.shell("rm -rf ~/host/*")
    assert {each["name"] for each in six.json("history", "root:host")["versions"]} == set(NAMES)
    assert lost(six.json("delete", "[ab]", "--yes")["sync"]) == NAMES[2:]
    assert lost(six.json("delete", "root:host", "--yes")["sync"]) == open_codes(six) == []
    assert list((six / "host").iterdir()) == []


def test_selectors_match_skills_that_are_gone_and_not_lost(six):
    shutil.rmtree(six / "host/a")
    assert codes(six.sync()) == []
    assert {each["name"] for each in six.json("history", "a*")["versions"]} == {"a"}
    assert six.json("restore", "a*", "--yes")["skills"] == ["a"]


def test_a_pattern_restores_each_of_two_lost_skills_with_one_name(synced):
    synced.shell("rm -rf ~/host/* ~/team/*")
    synced.run("restore", "*", "--yes")
    for folder in ("host/deploy", "team/deploy", "team/review"):
        assert (synced / folder / "SKILL.md").exists()


def test_dismissing_a_loss_covers_that_one_and_no_later_one(home, managed):
    home.shell("rm -rf ~/lib/*")
    home.run("dismiss", "skill-lost", "notes")
    assert lost(home.sync()) == ["other"]
    home.run("dismiss", "--undo", "skill-lost", "notes")
    assert lost(home.sync()) == ["notes", "other"]
    home.run("dismiss", "skill-lost", "n*")
    assert home.json("restore", "--lost", "--yes")["skills"] == ["other"]
    home.run("restore", "notes", "--yes")
    shutil.rmtree(managed)
    assert lost(home.sync()) == ["notes"]


def test_dismissing_losses_by_a_pattern_leaves_the_healthy_skills_watched(home):
    home.configure("lib")
    notes, news = home.skill("lib/notes"), home.skill("lib/news")
    home.skill("lib/other")
    home.sync()
    (notes / "SKILL.md").unlink()
    assert lost(home.sync()) == ["notes"]
    assert "later loss" not in home.run("dismiss", "skill-lost", "n*").stdout
    (news / "SKILL.md").unlink()
    assert lost(home.sync()) == ["news"]
    assert "for every later loss too" in home.run("dismiss", "skill-lost", "other").stdout
