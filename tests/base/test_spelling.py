"""One folder under two spellings is one folder. These run on a real mount that ignores case."""

import json
import os
import shlex
import time

import pytest

from tests.support.caseless_mount import caseless_home
from tests.support.copies import BOX, is_copy_of
from tests.support.fsevents import on_fsevents
from tests.support.home import codes, counts, snapshot, tool, user_namespace, wait_for


@pytest.fixture
def caseless(home):
    home.skill("Skills/deploy")
    with caseless_home(home):
        yield home


def configure(home, root="skills", more=""):
    """`Home.configure` would make the root's folder underneath the mount, where case counts."""
    home.write(home.config, f'agents = ["claude", "codex"]\n[[roots]]\npath = "~/{root}"\n{more}')


@pytest.mark.slow
@pytest.mark.parametrize(
    ("on_disk", "in_config", "in_link"),
    [
        ("Skills", "skills", "Skills"),
        ("Skills", "Skills", "SKILLS"),
        ("Cafe\u0301", "Caf\u00e9", "Cafe\u0301"),
    ],
)
def test_target_that_links_to_the_root_is_that_root(caseless, on_disk, in_config, in_link):
    (caseless / "Skills").rename(caseless / on_disk)
    configure(caseless, in_config)
    caseless.link(caseless.claude, caseless / in_link)
    before = snapshot(caseless / on_disk)
    report = caseless.sync("--no-check")
    assert (codes(report), counts(report)) == ([], (1, 0, 0))
    assert caseless.json("adopt", "--all", "--yes")["changed"] is False
    assert caseless.json("resolve", "--all", "--yes")["changed"] is False
    assert snapshot(caseless / on_disk) == before


@pytest.mark.slow
def test_init_finds_the_folder_and_moves_nothing(caseless):
    caseless.link(caseless.claude, caseless / "Skills")
    before = snapshot(caseless / "Skills")
    report = caseless.json("init", "--yes")
    assert (report["found"], codes(report["first_sync"])) == ([], [])
    assert before.items() <= snapshot(caseless / "Skills").items()


@pytest.mark.slow
def test_init_counts_two_spellings_of_a_root_once(caseless):
    caseless.link(".claude/skills/deploy", caseless / "SKILLS/deploy")
    report = caseless.json("init", "--root", caseless / "Skills", "--root", caseless / "skills")
    assert len(report["roots"]) == 2  # with the managed one
    assert "SKILLS" not in caseless.config.read_text()


@pytest.mark.slow
def test_config_in_another_spelling_is_the_same_config(caseless):
    configure(caseless)
    caseless.sync("--no-check")
    assert counts(caseless.sync("--no-check", "--config", caseless.config.with_name("Config.toml"))) == (
        0,
        0,
        0,
    )


@pytest.mark.slow
def test_link_in_another_spelling_is_taken_over(caseless):
    configure(caseless)
    caseless.link(".claude/skills/deploy", caseless / "SKILLS/Deploy")
    assert codes(caseless.sync("--no-check")) == []
    caseless.run("disable", "deploy")
    assert caseless.links(caseless.claude) == {}


@pytest.mark.slow
def test_two_spellings_of_a_target_count_once_and_get_copies(caseless):
    (caseless / "Box").mkdir()
    configure(caseless, more=BOX + BOX.replace("box", "BOX"))
    assert counts(caseless.sync("-n")) == counts(caseless.sync("--no-check")) == (3, 0, 0)
    caseless.write("Skills/deploy/notes.md", "new")
    assert counts(caseless.sync("--no-check")) == (0, 1, 0)
    assert is_copy_of(caseless / "Box/deploy", caseless / "Skills/deploy")


@pytest.mark.slow
def test_ledger_with_another_spelling_still_knows_its_links(caseless):
    configure(caseless)
    caseless.sync("--no-check")
    caseless.link("Former/deploy", source := caseless / "skills/deploy")
    ledger = json.loads((caseless.state / "ledger.json").read_text())
    ledger["links"][f"{caseless.path}/former"] = {"deploy": str(source)}
    caseless.write(caseless.state / "ledger.json", json.dumps(ledger))
    assert counts(caseless.sync("--no-check")) == (0, 0, 1)


@pytest.mark.slow
def test_events_ring_for_a_root_in_another_spelling(caseless):
    configure(
        caseless, more='[daemon]\nrescan = "1h"\n[discovery]\ninterval = "off"\n[history]\nenabled = false'
    )
    caseless.daemon(env=on_fsevents(caseless))
    # After any change the daemon polls again for a while, and would find the edit without an event.
    wait_for(lambda: time.time() - (caseless.state / "last-pass").stat().st_mtime > 2.5, "the daemon to rest")
    caseless.skill("Skills/deploy", name="renamed")
    # The first rescan comes after a minute, whatever the config says.
    wait_for(lambda: "renamed" in caseless.links(caseless.claude), "the new link", patience=45)


def test_where_case_counts_two_spellings_are_two_folders(home):
    home.skill("Skills/deploy")
    if (home / "skills").exists():
        pytest.skip("this file system ignores case")
    home.skill("skills/review")
    home.configure("Skills", "skills")
    home.sync()
    assert home.links(home.claude) == {"deploy": "Skills/deploy", "review": "skills/review"}


def test_root_that_is_mounted_at_a_target_is_that_target(home):
    home.configure("host", "team")
    home.skill("host/deploy")
    home.skill("team/review")
    home.claude.mkdir(parents=True)
    mount = shlex.join([tool("mount"), "--bind", str(home / "host"), str(home.claude)])
    home.prefix = [*user_namespace(), "--mount", "sh", "-c", f'{mount} && exec "$@"', "sh"]
    assert codes(home.sync("--no-check")) == []
    assert home.json("adopt", "--all", "--yes")["changed"] is False
    assert counts(home.sync("--no-check")) == (0, 0, 0)
    assert (sorted(os.listdir(home / "host")), home.links("host")) == (
        ["deploy", "review"],
        {"review": "team/review"},
    )
