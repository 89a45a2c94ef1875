"""External skills, fetched from a real git repository."""

import os

import pytest

from tests.support.home import codes
from tests.support.prepared import prepared
from tests.support.team import ME, forced
from tests.support.working import stop, work_in


@prepared
def vendor(team, home):
    for tag in ("v1", "v2"):
        home.skill("vendor/skills/pdf", description=f"Reads PDF, {tag}.")
        home.commit("vendor")
        home.git("vendor", "tag", tag)


@pytest.fixture
def source(team, home, vendor):
    def declare(tier="always", ref="v1", path="skills/pdf", **more):
        origin = {"repo": f"file://{home / 'vendor'}", "path": path, "ref": ref}
        team.write(
            "people/me/skills.json", {"skills": [forced("pdf", tier, owner="Vendor", source=origin, **more)]}
        )

    return declare


@prepared
def fetched(team, home, source):
    """Returns the skill's folder in the tier `always`, where it is now, and in the tier `optional`."""
    source()
    home.commit("team")
    team.connect("claude")
    return team / ".claude/skills/pdf.vendor", team / ".claude/skills-optional/pdf.vendor"


def test_it_is_fetched_at_its_ref_and_follows_the_registry_only_on_a_relink(team, home, source, fetched):
    always, optional = fetched
    assert "v1" in (always / "SKILL.md").read_text()
    assert team.is_clean()
    source("optional", "v2")
    assert codes(home.sync()) == ["relink-due"]
    assert "v1" in (always / "SKILL.md").read_text()
    assert codes(team.relink()) == []
    assert not always.exists()
    assert f"| pdf | {optional}/SKILL.md | Reads PDF, v2. |" in team.context("claude")


def test_it_changes_its_tier_without_a_fetch(team, home, source, fetched):
    always, optional = fetched
    source("optional", "v2")
    team.relink()
    (home / "vendor").rename(home / "offline")
    source("always", "v2")
    assert codes(team.relink()) == []
    assert (always.exists(), optional.exists()) == (True, False)


def test_one_that_is_switched_off_is_removed_and_undo_brings_it_back(team, home, source, fetched):
    always, _ = fetched
    source("always", "v2")
    team.relink()
    team.declare(
        "people/me/hosts/laptop", {"name": "pdf", "from": "external", "owner": "Vendor", "tier": "off"}
    )
    team.relink()
    assert not always.exists()
    home.run("undo", "--yes")
    assert "v2" in (always / "SKILL.md").read_text()


def test_one_for_another_agent_is_left_out(team, source):
    source(agent="claude")
    team.declare(
        "people/me/hosts/laptop", {"name": "pdf", "from": "external", "owner": "Vendor", "tier": "always"}
    )
    assert codes(team.connect("codex")) == []
    assert "pdf.vendor" not in os.listdir(team / ".agents/skills")


@pytest.mark.parametrize("change", [{"ref": "nothing"}, {"path": "elsewhere"}, {"ref": "--upload-pack=x"}])
def test_failed_fetch_keeps_the_copy_and_the_rest_goes_on(team, source, fetched, change):
    source(**change)
    team.declare("", forced("later"))
    assert "relink-due" in codes(report := team.relink())
    assert len(report["problems"]) == 2
    assert "v1" in (team / ".claude/skills/pdf.vendor/SKILL.md").read_text()
    assert "later" in team.links("claude")


def test_edited_or_hand_made_folder_stays(team, home, source, fetched):
    notes = team.write(".claude/skills/pdf.vendor/notes.md", "mine")
    mine = home.skill(team / ".agents/skills/pdf.vendor")
    source(ref="v2")
    assert "conflict" in codes(team.relink())
    assert "conflict" in codes(team.connect("codex"))
    team.run("disconnect")
    assert notes.read_text() == "mine"
    assert os.listdir(mine) == ["SKILL.md"]


def test_link_in_the_repository_cannot_redirect_the_receipt(team, home, source):
    home.link("vendor/skills/pdf/.source-ref", "SKILL.md")
    home.commit("vendor")
    source(ref="main")
    team.connect("claude")
    assert "Reads PDF" in (team / ".claude/skills/pdf.vendor/SKILL.md").read_text()


def test_openclaws_copy_is_no_found_skill(team, home, source):
    home.configure(agents=["openclaw"])
    source()
    team.connect("openclaw")
    assert (home / ".openclaw/workspace/skills/pdf.vendor/SKILL.md").exists()
    assert home.json("list")["found"] == []


def test_worktree_uses_the_main_checkouts_copy(team, home, source):
    source()
    team.connect("codex")
    team.run("workspace", "worktree", "side")
    assert home.links("team--side/.agents/skills")["pdf.vendor"] == "team/.agents/skills/pdf.vendor"


def test_a_relink_leaves_a_fetched_skill_that_is_in_use_for_next_time(team, home, source, fetched):
    always, _ = fetched
    worker = work_in(home, always)
    source(ref="v2")
    assert "in-use" in codes(team.relink())
    assert "v1" in (always / "SKILL.md").read_text()
    stop(worker)
    assert codes(team.relink()) == []
    assert "v2" in (always / "SKILL.md").read_text()


def test_a_link_to_another_part_of_the_repository_is_filled_in_as_in_any_install(team, home, source):
    home.write("vendor/shared/forms.md", "How to fill in forms.")
    home.link("vendor/skills/pdf/forms.md", "../../shared/forms.md")
    home.commit("vendor")
    source(ref="main")
    team.connect("claude")
    forms = team / ".claude/skills/pdf.vendor/forms.md"
    assert (forms.is_symlink(), forms.read_text()) == (False, "How to fill in forms.")


def test_undo_takes_back_a_first_fetch(team, home, source):
    team.connect("codex")
    source()
    team.relink()
    home.run("undo", "--yes")
    assert not (team / ".agents/skills/pdf.vendor").exists()


def test_a_sandbox_fetches_without_any_state_in_the_home(team, home, source):
    source()
    team.connect("claude", *ME, "--wire-sandbox")
    assert (team / ".claude/skills/pdf.vendor/SKILL.md").exists()
    assert not (home / ".local").exists()
