"""What `git stash` and `git clean` do to the files that skilld hides from git."""

import pytest

from skilld.base import locks
from tests.support.home import codes, counts, skill_text, wait_for
from tests.support.team import AGENTS, FakeOpenClaw, Team


@pytest.mark.slow
def test_cleaned_checkout_is_a_warning_and_drift(home):
    team = Team(home)
    team.connect("claude")
    home.daemon()
    # A pass in the middle of it would make a link again, in a folder that git is about to remove.
    with locks.hold(str(home.state / "pass.lock"), 60):
        team.git("clean", "-fdx")
    wait_for(lambda: home.events("problem.opened", code="workspace-unwired", drift=True))
    assert home.run("status").stdout.startswith("Needs attention: 1 warning.")


def test_stash_of_everything_in_a_connected_checkout_can_be_popped(home):
    team, _ = Team(home), FakeOpenClaw(home)
    for agent in AGENTS:
        team.connect(agent)
    team.git("stash", "--all")
    home.sync()
    team.git("stash", "pop")
    assert (counts(report := home.sync()), codes(report), team.is_clean()) == ((0, 0, 0), [], True)


def test_links_in_a_dotfiles_checkout_are_hidden_from_git(library):
    library.write("dotfiles/claude/settings.json", "{}")
    library.commit("dotfiles")
    library.link(".claude", "dotfiles/claude")
    library.run("add", "mine", "--yes", stdin=skill_text("mine"))
    library.write("dotfiles/notes.txt", "untracked")
    library.git("dotfiles", "stash", "--include-untracked")
    assert counts(library.sync()) == (0, 0, 0)
    library.git("dotfiles", "stash", "pop")
    library.run("eject", "--yes")
    said = library.git("dotfiles", "status", "--porcelain", "--untracked-files=all").stdout
    skills = [f"?? claude/skills/{path}" for path in ("deploy", "mine/SKILL.md", "review")]
    assert said.splitlines() == [*skills, "?? notes.txt"]  # nothing is hidden any more
