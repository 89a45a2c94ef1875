"""The buttons of the problems that are about a team checkout or a project."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_usable, press
from tests.support.library_page import agree, problem
from tests.support.team import Team, forced


@pytest.fixture
def team(home):
    team = Team(home)
    team.connect("claude")
    return team


def test_a_checkout_that_lost_its_marker_is_wired_again_for_the_same_person(visit, team):
    team.git("clean", "-fdx")
    page = visit()
    press(problem(page, "workspace-unwired"), "Wire it again")
    agree(page, "runs the scripts of its scopes", "Wire it", "Claude Code is wired to ~/team as people/me")
    expect(problem(page, "workspace-unwired")).to_have_count(0)
    assert "notes.people__me" in team.links("claude")  # which only that person gets


def test_a_cleaned_checkout_can_be_left(visit, home, team):
    team.git("clean", "-fdx")
    page = visit()
    press(page, "Wire it again")
    expect(page.get_by_role("dialog")).to_contain_text("Wire Claude Code to ~/team again.")
    assert_usable(page)
    press(page, "Cancel")
    press(page, "Or leave it")
    agree(page, "Undo cannot take this back.", "Disconnect", "Claude Code is disconnected from ~/team.")
    expect(problem(page, "workspace-unwired")).to_have_count(0)
    assert home.events("workspace.disconnected")


def test_a_checkout_that_is_gone_is_disconnected(visit, team):
    shutil.rmtree(team.top)
    page = visit()
    press(problem(page, "workspace-missing"), "If it is gone for good, disconnect it")
    agree(
        page, "Disconnect Claude Code from ~/team.", "Disconnect", "Claude Code is disconnected from ~/team."
    )
    expect(problem(page, "workspace-missing")).to_have_count(0)


def test_a_relink_that_is_due_is_run(visit, home, team):
    home.skill("vendor/pdf")
    origin = {"repo": f"file://{home / 'vendor'}", "path": "pdf", "ref": home.commit("vendor")}
    team.write("people/me/skills.json", {"skills": [forced("pdf", owner="Vendor", source=origin)]})
    page = visit()
    press(problem(page, "relink-due"), "Relink it")
    agree(
        page,
        "fetches the checkout's external skills",
        "Wire it",
        "Claude Code is wired to ~/team as people/me",
    )
    assert (team / ".claude/skills/pdf.vendor/SKILL.md").exists()


def test_a_project_that_is_gone_is_forgotten(visit, synced):
    synced.write("my shop/README.md", "A project.")
    synced.commit("my shop")
    synced.run("set", "add", "ops", "deploy")
    synced.run("set", "use", "ops", "--project", "-C", str(synced / "my shop"))
    shutil.rmtree(synced / "my shop")
    page = visit()
    press(problem(page, "project-missing"), "Forget this place")
    agree(page, "Stop linking ops into ~/my shop.", "Forget it", "Forgot the project ~/my shop.")
    assert synced.json("set", "list")["sets"][0]["projects"] == []
