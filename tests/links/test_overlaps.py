"""Roots and targets that are the same folder, or lie in each other."""

import shutil

from tests.support.home import codes, counts, snapshot


def test_target_that_is_a_symlink_to_the_root_changes_nothing_there(home):
    home.configure("skills")
    home.skill("skills/deploy")
    home.skill("skills/group/folder", name="review")
    home.link(".claude/skills", home / "skills")
    before = snapshot(home / "skills")
    assert codes(home.sync("--force")) == []
    assert snapshot(home / "skills") == before
    assert home.links(home.common) == {"deploy": "skills/deploy", "review": "skills/group/folder"}
    assert home.json("list")["found"] == []


def test_common_folder_as_a_root_reaches_claude_and_loses_nothing(home):
    home.configure(".agents/skills")
    home.skill(".agents/skills/deploy")
    home.link(".agents/skills/linked", home.skill("elsewhere/linked"))
    home.link(".agents/skills/unplugged", home / "elsewhere/unplugged")
    before = snapshot(home.common)
    home.sync()
    assert sorted(home.links(home.claude)) == ["deploy", "linked"]
    for name in ("deploy", "linked"):
        assert "still-visible" in codes(home.json("disable", name))
    assert snapshot(home.common) == before
    assert home.links(home.claude) == {}


def test_our_links_in_a_root_are_not_sources_even_without_the_ledger(home):
    home.configure(".agents/skills", "team")
    home.skill("team/review")
    home.sync()
    shutil.rmtree(home.state)
    assert [skill["root"] for skill in home.json("list")["skills"]] == ["team"]
    home.run("disable", "review")
    assert home.links(home.common) == {}


def test_repointed_link_in_a_root_becomes_a_source_in_one_pass(home):
    home.configure(".agents/skills", "team")
    home.skill("team/review")
    home.sync()
    home.link(".agents/skills/review", home.skill("elsewhere/review"))
    shutil.rmtree(home / "team/review")
    home.sync()
    assert (home.claude / "review").resolve() == home / "elsewhere/review"


def test_target_may_be_a_symlink_into_dotfiles(library):
    (library / "dotfiles/claude").mkdir(parents=True)
    library.link(".claude/skills", "../dotfiles/claude")
    library.sync()
    assert library.claude.is_symlink()
    assert (library.claude / "deploy/SKILL.md").exists()


def test_two_targets_that_are_one_folder_count_once(library):
    library.common.mkdir(parents=True)
    library.link(".claude/skills", library.common)
    assert counts(library.sync()) == (2, 0, 0)
    [target] = library.json("status", code=3)["targets"]
    assert target["agents"] == ["claude", "codex"]


def test_nothing_is_linked_into_a_shared_root(library):
    library.configure("host", "team shared = true")
    library.link(".claude/skills", library / "team")
    before = snapshot(library / "team")
    assert "target-in-root" in codes(library.sync("--force", code=1))
    assert snapshot(library / "team") == before
    assert len(library.links(library.common)) == 2


def test_nothing_is_linked_into_a_skill(library):
    library.configure("host", "team", more='[[targets]]\npath = "~/team/review/skills"')
    assert codes(library.sync(code=1)) == ["target-in-root"]
    assert not (library / "team/review/skills").exists()


def test_link_that_a_source_depends_on_is_never_touched(home):
    home.configure("host")
    home.link(".claude/skills/deploy", home.skill("elsewhere/deploy"))
    home.link("host/deploy", home.claude / "deploy")
    for command in (["sync", "--force"], ["disable", "deploy"], ["enable", "deploy"]):
        home.run(*command)
        assert home.links(home.claude) == {"deploy": "elsewhere/deploy"}
    assert (home.common / "deploy/SKILL.md").exists()


def test_nested_roots_list_a_source_once(home):
    home.configure("all/inner", "all")
    home.skill("all/inner/deploy")
    home.sync()
    assert [skill["root"] for skill in home.json("list")["skills"]] == ["all/inner"]
    assert [event["root"] for event in home.events("skill.added")] == ["all/inner"]
