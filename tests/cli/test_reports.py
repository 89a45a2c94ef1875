"""`status`, `check links`, `show` and `init`."""

import pytest

from skilld.base.paths import locate
from skilld.cli.init import draft_config
from skilld.links.store import Store
from tests.support.home import codes, counts


def test_status_before_any_pass_claims_nothing(library):
    status = library.json("status", code=3)
    assert (status["daemon"]["last_pass"], status["pending"]) == (None, 4)
    assert [(check["status"], check["at"]) for check in status["checks"].values()] == [("unknown", None)] * 3
    assert (
        library.run("status", "--short", code=3).stdout == "skilld: daemon not running, 4 changes pending\n"
    )


def test_status_shows_counts_drift_found_skills_and_remedies(synced):
    (synced.claude / "review").unlink()
    synced.skill(".claude/skills/review")
    synced.sync()
    shown = " ".join(synced.run("status", "-v", code=3).stdout.split())
    for words in (
        "team ~/team 1 effective, 1 shadowed",
        "~/.claude/skills claude 1 of 2 linked",
        "DRIFT conflict",
        "review ~/.claude/skills/review",
        "is a real folder, so Claude Code does not get your skill review.",
    ):
        assert words in shown


def test_problem_is_logged_once_for_each_change(library):
    obstacle = library.write(".claude/skills/review", "mine")
    for _ in range(2):
        library.sync()
    obstacle.unlink()
    for _ in range(2):
        library.sync()
    assert [event["event"] for event in library.events(code="conflict")] == [
        "problem.opened",
        "problem.closed",
    ]


def test_check_links_fails_on_pending_changes_and_not_on_warnings(synced):
    synced.link(".claude/skills/far", "/no/disk/far")
    assert codes(synced.json("check", "links")) == ["dangling"]
    (synced.claude / "deploy").unlink()
    assert synced.json("check", "links", code=1)["pending"] == 1
    assert "deploy" not in synced.links(synced.claude)


def test_show_gives_sources_links_and_text(synced):
    report = synced.json("show", "deploy")
    assert [(source["root"], source["state"]) for source in report["sources"]] == [
        ("host", "effective"),
        ("team", "shadowed"),
    ]
    assert [link["state"] for link in report["links"]] == ["linked", "linked"]
    assert "The body." in synced.run("show", "deploy").stdout


def test_init_shows_the_machine_and_changes_no_link(home):
    home.skill("skills/deploy")
    home.skill('odd "$name"/review')
    home.skill(".claude/skills/handmade")
    home.link(".claude/skills/scripted", home.skill("src/lib/scripted"))
    home.write(".gemini/settings.json", "{}")
    shown = home.run("init", "-v", "--root", 'odd "$name"').stdout
    assert all(
        words in shown for words in ("Gemini CLI", "~/skills", "~/src/lib", "handmade", "Would be: 4 created")
    )
    assert not home.common.exists()
    assert home.managed.is_dir()
    assert counts(home.sync()) == (4, 0, 0)


@pytest.mark.parametrize("kind", ["file", "dangling link"])
def test_init_never_overwrites(home, kind):
    home.write(home.config, "# mine") if kind == "file" else home.link(
        home.config, home / "dotfiles/config.toml"
    )
    assert "never overwrites" in home.run("init", "--yes", code=1).stderr
    assert home.config.is_symlink() or home.config.read_text() == "# mine"


def test_init_records_the_environment(home):
    home.run("init", env={"CLAUDE_CONFIG_DIR": str(home / "work")})
    home.skill(home.managed / "deploy")
    home.sync()
    assert "deploy" in home.links("work/skills")


def test_init_does_not_take_a_checkout_that_it_misses_for_the_end_of_links(home):
    home.skill(".charliebot/skills/deploy")
    home.link(".claude/skills/scripted", home.skill("src/lib/scripted"))
    assert "Your own links lead into ~/src/lib. " in home.run("init").stdout


def test_init_knows_charliebot(home):
    home.skill(".charliebot/skills/deploy")
    home.skill("code/bot/skills/deploy")
    home.link(".claude/skills/review", home.skill("code/bot/skills/review"))
    home.write("code/bot/prompts/main.md", "")
    roots = home.json("init")["roots"]
    assert [(root["name"], root["shared"]) for root in roots] == [
        ("managed", False),
        ("host", False),
        ("charliebot", True),
    ]
    home.sync()
    for target in (
        ".claude/skills",
        ".agents/skills",
        ".gemini/antigravity-cli/skills",
        ".charliebot/.claude/skills",
    ):
        assert home.links(target) == {
            "deploy": ".charliebot/skills/deploy",
            "review": "code/bot/skills/review",
        }


def test_init_knows_memoh(home):
    paths = [
        home.top / path
        for path in ("data/skills", "data/.skills", "data/.agents/skills", "root/.agents/skills")
    ]
    for path in paths:
        path.mkdir(parents=True)
    roots = draft_config(Store(locate()), top=str(home.top)).inputs.config.roots
    assert [(root.path, root.managed) for root in roots] == [(str(path), path is paths[0]) for path in paths]
