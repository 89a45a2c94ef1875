"""A real daemon and real file events. The rescan is an hour away, so it can hide nothing.

The first two tests are in the quick tier, so that it has the daemon's main promise.
"""

import os
import shutil

import pytest

from tests.support.home import skill_text, wait_for

pytestmark = pytest.mark.slow


@pytest.fixture(params=["auto", "poll"])
def live(request, library):
    library.settings = f'[daemon]\nwatch = "{request.param}"\nrescan = "1h"\n'
    library.configure("host", "team", more=library.settings)
    library.daemon(unprivileged=True)
    return library


def until_linked(home, name, to, folder=".claude/skills"):
    wait_for(lambda: home.links(folder).get(name) == to, f"{name} -> {to}")


def test_skill_is_followed_through_its_life(live):
    (live / "team/group/new").mkdir(parents=True)
    live.skill("team/marker")
    until_linked(live, "marker", "team/marker")
    live.skill("team/group/new")
    until_linked(live, "new", "team/group/new")
    (live / "team/group/new").rename(live / "host/moved")
    until_linked(live, "new", "host/moved")
    live.skill("host/moved", name="two")
    until_linked(live, "two", "host/moved")
    wait_for(lambda: live.events("skill.added", skill="two"))
    os.replace(
        live.write("host/moved/.swap", skill_text("two", "Saved by rename.")), live / "host/moved/SKILL.md"
    )
    wait_for(lambda: live.events("skill.changed", skill="two"))
    (live / "host/moved").rename(live / "out-of-the-root")
    until_linked(live, "two", None)
    wait_for(lambda: live.events("link.removed", skill="two"))
    assert "new" not in live.links(live.claude)
    assert live.events(drift=True) == []


def test_damage_to_a_target_is_repaired_as_drift(live):
    (live.claude / "deploy").unlink()
    wait_for(lambda: live.events("link.created", drift=True))
    os.replace(live.link("draft", live / "team/review"), live.claude / "deploy")
    wait_for(lambda: live.events("link.updated", drift=True))
    (live / ".claude").rename(live / "old")
    until_linked(live, "review", "team/review")
    live.claude.rename(live / "older")
    until_linked(live, "review", "team/review")
    (live.claude / "review").unlink()
    until_linked(live, "review", "team/review")


def test_branch_switch_is_matched_exactly(live):
    live.commit("team")
    live.git("team", "switch", "-c", "other")
    live.git("team", "mv", "review", "audit")
    live.skill("team/audit")
    live.skill("team/group/added")
    live.commit("team")
    for branch, links in [
        ("main", {"review": "team/review"}),
        ("other", {"audit": "team/audit", "added": "team/group/added"}),
    ]:
        live.git("team", "switch", branch)
        wait_for(lambda links=links: live.links(live.claude) == {"deploy": "host/deploy", **links})


def test_config_and_policy_are_followed(live):
    live.write(live.policy, '{"version": 1, "disabled": ["review"]}')
    until_linked(live, "review", None)
    live.configure("team", "host", more=live.settings)
    until_linked(live, "deploy", "team/deploy")
    assert len(live.events("config.reloaded")) == 1


def test_config_that_is_a_symlink_is_followed_at_its_real_place(live):
    real = live.write("dotfiles/skilld.toml", live.config.read_text() + '[skills.review]\nagents = ["codex"]')
    os.replace(live.link("draft", real), live.config)
    until_linked(live, "review", None)
    real.write_text(real.read_text().replace('["codex"]', '["claude"]'))
    until_linked(live, "review", "team/review")


@pytest.mark.parametrize(
    ("file", "damage"), [("config", "agents = ["), ("config", ""), ("policy", "{"), ("policy", None)]
)
def test_last_good_input_stays_in_force(live, file, damage):
    live.run("disable", "review")
    path = getattr(live, file)
    good = path.read_text()
    path.unlink() if damage is None else path.write_text(damage)
    wait_for(lambda: live.events("problem.opened", subject=str(path)))
    live.skill("team/new")
    until_linked(live, "new", "team/new")
    assert sorted(live.links(live.claude)) == ["deploy", "new"]
    assert live.json("status", code=2)["daemon"]["running"]
    path.write_text(good)
    wait_for(lambda: live.events("problem.closed", subject=str(path)))


def still_hears(home, root="team"):
    """Twice, as the pass that follows a repair could find the first without any watch."""
    for name in ("first", "second"):
        home.skill(f"{root}/{name}")
        wait_for(lambda name=name: home.events("skill.added", skill=name))
    home.skill(f"{root}/first", name="edited")
    wait_for(lambda: "edited" in home.links(home.claude))


def test_root_that_is_renamed_and_returns(live):
    (live / "team").rename(live / "away")
    wait_for(lambda: live.events("problem.opened", code="root-unavailable"))
    assert "review" in live.links(live.claude)
    (live / "away").rename(live / "team")
    wait_for(lambda: live.events("problem.closed", code="root-unavailable"))
    still_hears(live)


def test_root_that_is_deleted_and_made_again_at_once(live):
    shutil.rmtree(live / "team")
    still_hears(live)


@pytest.mark.parametrize("folder", ["team", "team/review"])
def test_folder_that_is_unreadable_for_a_while(live, folder):
    (live / folder).chmod(0)
    wait_for(lambda: live.events("problem.opened"))
    (live / folder).chmod(0o755)
    wait_for(lambda: live.events("problem.closed"))
    still_hears(live)


def test_root_that_is_a_symlink_and_is_repointed(live):
    for number in "12":
        live.skill(f"disk{number}/on-{number}")
    shutil.rmtree(live / "team")
    for number in "12":
        os.replace(live.link("draft", live / f"disk{number}"), live / "team")
        until_linked(live, f"on-{number}", f"team/on-{number}")
    still_hears(live, "disk2")


def test_skill_that_is_a_symlink_made_after_the_start(live):
    live.link("team/linked", live.skill("elsewhere/linked"))
    until_linked(live, "linked", "team/linked")
    for name in ("once", "twice"):
        live.skill("elsewhere/linked", name=name)
        until_linked(live, name, "team/linked")


def test_optional_root_that_appears_later_deep_down(live):
    live.configure("host", more=live.settings + '[[roots]]\npath = "~/src/bot/skills"\noptional = true')
    wait_for(lambda: live.events("config.reloaded"))
    still_hears(live, "src/bot/skills")


def test_link_war_ends_in_a_truce_that_a_sync_overrides(live):
    for _ in range(5):
        until_linked(live, "deploy", "host/deploy")
        (live.claude / "deploy").unlink()
    wait_for(lambda: live.events("problem.opened", code="contested"))
    (live.claude / "review").unlink()
    until_linked(live, "review", "team/review")
    assert "deploy" not in live.links(live.claude)
    assert [problem["code"] for problem in live.json("status")["problems"]] == ["contested"]
    live.sync()
    until_linked(live, "deploy", "host/deploy")


def test_file_is_awaited_at_the_deepest_level_and_behind_permissions(live):
    (live / "team/1/2/3/4/deep").mkdir(parents=True)
    (live.skill("locked") / "SKILL.md").chmod(0)
    (live / "locked").rename(live / "team/locked")
    wait_for(lambda: live.events("problem.opened", code="unreadable"))
    (live / "team/locked/SKILL.md").chmod(0o644)
    until_linked(live, "locked", "team/locked")
    live.skill("team/1/2/3/4/deep")
    until_linked(live, "deep", "team/1/2/3/4/deep")
