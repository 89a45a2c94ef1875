"""What a command says to point a new user to the next step."""

import shutil

import pytest

from tests.support.terminal import on_terminal


@pytest.mark.parametrize("word", ["remove", "uninstall"])
def test_another_tools_word_for_delete_leads_to_delete(home, word):
    assert "Use `skilld delete NAME`" in home.run(word, "pdf", code=2).stderr


def test_install_of_a_bare_name_leads_to_search(home):
    assert "skilld search pdf" in home.run("install", "pdf", code=1).stderr
    assert "skilld search" not in home.run("install", "What?", code=1).stderr


def test_why_lists_sources_only_where_its_first_line_does_not_say_all(synced):
    alone = synced.run("why", "review").stdout
    assert "from ~/team/review." in alone
    assert "Sources" not in alone
    assert "team/deploy  shadowed" in synced.run("why", "deploy").stdout
    synced.run("disable", "review")
    assert "skilld enable review" in synced.run("why", "review").stdout


@pytest.mark.parametrize("command", ["show", "edit", "delete", "update", "history"])
def test_a_projects_own_skill_is_not_called_unknown_without_a_hint(home, command):
    home.skill("shop/.agents/skills/pdf")
    said = home.run(command, "pdf", cwd=home / "shop", code=1).stderr
    assert "This project has its own, at ~/shop/.agents/skills/pdf." in said
    assert "This project" not in home.run(command, "other", cwd=home / "shop", code=1).stderr


def test_disable_names_its_way_back_and_why_names_the_cause(home):
    home.skill(home.managed / "pdf")
    assert "To take it back:  skilld enable pdf" in home.run("disable", "pdf").stdout
    assert "pdf: it is disabled" in home.run("why", "pdf").stdout


def test_status_marks_the_drift_that_is_settled(home):
    home.skill(home.managed / "pdf")
    home.sync()
    shutil.rmtree(home.managed / "pdf")
    home.sync()
    assert "settled since" not in home.run("status", "-v", code=3).stdout
    home.run("restore", "pdf", "--yes")
    [line] = [line for line in home.run("status", "-v", code=3).stdout.splitlines() if "skill-lost" in line]
    assert line.endswith("(settled since)")


def test_init_shows_no_first_sync_that_has_nothing_to_do(home):
    assert "will change" not in home.run("init").stdout


def test_an_answer_that_is_no_choice_gets_the_choices(home):
    home.skill(".claude/skills/pdf", description="One.")
    home.skill(".agents/skills/pdf", description="Two.")
    assert "Answer 1, 2 or skip." in on_terminal(home, "adopt", "--all", typed="y\n\n")[1]


@pytest.mark.parametrize(
    ("earlier", "later"),
    [("--agent codex", ""), ("--root lib", ""), ("--agent codex", "--agent codex --agent claude")],
)
def test_the_way_back_from_a_disable_keeps_an_earlier_one(home, earlier, later):
    home.configure("lib")
    home.skill("lib/pdf")
    home.run("disable", "pdf", *earlier.split())
    before = home.policy.read_text()
    assert "To take it back:  skilld undo" in home.run("disable", "pdf", *later.split()).stdout
    home.run("undo", "--yes")
    assert home.policy.read_text() == before
