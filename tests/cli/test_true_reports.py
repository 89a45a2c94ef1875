"""Places where a report could say that all is well, or that something is wrong, and be mistaken."""

import json
import os
import subprocess

import pytest

from skilld.git.conflicts import conflict_line
from tests.support import stand_ins
from tests.support.home import codes, counts, skill_text, wait_for
from tests.support.team import AGENTS, FakeOpenClaw, Team
from tests.support.terminal import on_terminal

CONFLICT = "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> other\n"


def status(home):
    return home.json("status", code=None)


def test_every_command_counts_a_stale_context_as_pending(home):
    team = Team(home)
    team.connect("codex", "--guest")
    team.write("AGENTS.md", "new rules\n")
    links = home.json("check", "links", code=1)
    health = team.json("workspace", "health", "--no-fetch", code=1)
    assert links["pending"] == status(home)["pending"] == health["agents"][0]["pending"] == 1
    assert links["files"] == home.sync("-n")["files"] == home.sync()["files"]
    assert home.json("check", "links")["pending"] == 0


def test_missing_trigger_shell_is_pending(library):
    placement = {"place": "trigger", "triggers": ["a", "b"], "since": "2026-01-01"}
    library.policy.write_text(json.dumps({"version": 1, "placements": {"review": placement}}))
    library.sync()
    (library.claude / "review/SKILL.md").unlink()
    assert library.json("check", "links", code=1)["pending"] == status(library)["pending"] == 1


def test_init_finds_a_root_of_symlinked_skills(home):
    home.link("skills/a", home.skill("elsewhere/a"))
    report = home.json("init")
    assert (report["roots"][1]["path"], report["first_sync"]["created"]) == (str(home / "skills"), 2)


@pytest.mark.parametrize(("how", "shared"), [("--yes", True), ("y", True), ("n", False), (None, False)])
def test_init_offers_shared_for_a_root_with_a_remote(home, how, shared):
    for name in ("team", "mine"):
        home.skill(f"{name}/skills/{name}")
        home.commit(name)
    home.git("team", "remote", "add", "origin", "git@example.com:team.git")
    roots = ("--root", "team/skills", "--root", "mine/skills")
    if how in ("y", "n"):
        on_terminal(home, "init", *roots, "--managed", "own", typed=f"{how}\nn\n")
    else:
        said = home.run("init", *roots, *filter(None, [how])).stdout
        assert ("~/team/skills has a git remote" in said) != shared
    assert [root["shared"] for root in status(home)["roots"]] == [False, shared, False]


def test_folder_that_bears_the_name_wins_and_a_different_copy_is_a_warning(synced):
    synced.skill("team/Copy of review", name="review")
    assert (counts(report := synced.sync()), codes(report)) == ((0, 0, 0), [])
    synced.write("team/review/run.sh", "newer")
    [problem] = synced.sync()["problems"]
    assert problem["code"] == "duplicate-name"
    assert "get ~/team/review, and not ~/team/Copy of review" in problem["message"]


def test_one_name_in_two_categories_is_a_warning_but_not_in_two_roots(library):
    library.skill("team/deploy", description="The team's own.")
    assert codes(library.sync()) == []
    library.skill("team/ops/ship")
    library.skill("team/archive/ship", description="Older.")
    assert codes(library.sync()) == ["duplicate-name"]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("team/review/SKILL.md", skill_text("review") + CONFLICT),
        ("team/review/SKILL.md", f"---\nname: review\n{CONFLICT}---\n".replace("\n", "\r\n")),
        (".local/share/skilld/skills/skilld.lock.json", "{\n" + CONFLICT + "}"),
        (".config/skilld/policy.json", "{\n" + CONFLICT + "}"),
        (".config/skilld/config.toml", CONFLICT),
    ],
)
def test_merge_conflict_is_named(synced, path, text):
    synced.write(path, text)
    [problem] = status(synced)["problems"]
    assert "merge conflict at line" in problem["message"]


@pytest.mark.parametrize("name", ["AGENTS.md", "skills.json"])
def test_merge_conflict_in_a_checkout_is_named(home, name):
    team = Team(home)
    team.connect("codex")
    team.write(name, CONFLICT)
    [problem] = status(home)["problems"]
    assert "merge conflict" in problem["message"]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (f"Resolve each conflict:\n```\n{CONFLICT}```\n", None),
        (f"Resolve each conflict:\n{CONFLICT}", 2),
        (f"Run this:\n```\n{CONFLICT}```\n", 3),
        ("A title\n=======\n", None),
        ("<<<<<<< SEARCH\na\n=======\nb\n>>>>>>> REPLACE\n", None),
        ("kept\n>>>>>>> other\n", 2),
    ],
)
def test_example_of_a_conflict_is_none(text, line):
    assert conflict_line(text, is_markdown=True) == line


def test_readings_of_an_older_version_are_made_again(library):
    library.write("team/review/SKILL.md", skill_text("review") + CONFLICT)
    library.sync()
    file = library.state / "skills.json"
    stored = json.loads(file.read_text())
    del stored["rules"]
    stored["skills"][str(library / "team/review")][9] = ""
    file.write_text(json.dumps(stored))
    assert codes(library.sync()) == ["merge-conflict"]
    assert library.events("skill.changed") == []


@pytest.mark.parametrize(
    ("path", "text", "line"),
    [
        ("policy.json", '{"version": 1,\n"disabled": [\n"review "]}', 3),
        ("policy.json", '{"version": 1,\n"disabled_sources": [" ~/team/review"]}', 2),
        ("policy.json", '{"version": 1,\n"dismissed": [{"code": "conflict\u00a0"}]}', 2),
        ("config.toml", '[[targets]]\npath = "~/extra"\nexclude = ["review "]', 3),
    ],
)
def test_stray_space_is_a_warning_that_names_the_line(library, path, text, line):
    library.write(f".config/skilld/{path}", text)
    [problem] = library.sync()["problems"]
    assert (problem["code"], problem["severity"]) == ("stray-space", "warning")
    assert f"{path}:{line}:" in problem["message"]


def test_cleaned_checkout_is_a_warning_and_drift(home):
    team = Team(home)
    team.connect("claude")
    home.daemon()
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
    assert said == "?? claude/skills/mine/SKILL.md\n?? notes.txt\n"


@pytest.mark.parametrize(
    "fix",
    [
        lambda home: home.run("disable", "picky"),
        lambda home: home.skill("team/picky"),
        lambda home: home.write(".claude/settings.json", '{"skillOverrides": {"picky": "off"}}'),
        lambda home: stand_ins.claude(home),
    ],
    ids=["disabled", "edited", "switched off", "agent upgraded"],
)
def test_miss_is_out_of_date_once_its_premise_has_changed(library, fix):
    stand_ins.claude(library)
    library.skill("team/picky", description="REFUSE")
    library.sync(code=1)
    library.skill("team/unrelated")
    assert codes(status(library)) == ["not-loaded"]
    fix(library)
    report = status(library)
    assert (codes(report), report["checks"]["discovery"]["status"]) == ([], "unknown")
    assert "claude out of date" in library.run("status", code=3).stdout
    assert codes(library.json("why", "picky")) == []


def test_miss_is_out_of_date_once_its_conflict_is_fixed(library):
    stand_ins.claude(library)
    library.write(".claude/skills/review", "in the way")
    library.sync(code=1)
    (library.claude / "review").unlink()
    library.sync("--no-check")
    assert codes(status(library)) == []
    assert library.json("why", "review")["agents"]["claude"]["state"] == "linked"


def test_good_result_is_out_of_date_once_the_skills_have_changed(library):
    stand_ins.claude(library)
    library.sync()
    assert not status(library)["checks"]["discovery"]["out_of_date"]
    library.skill("team/new")
    assert status(library)["checks"]["discovery"]["out_of_date"]


def test_leak_is_out_of_date_once_it_is_no_longer_in_its_file(library):
    library.configure("team shared = true")
    for name in ("a", "b", "c"):
        library.write(f"team/{name}.md", "See /home/zorvath/notes.\n")
    library.run("check", "leaks", code=1)
    (library / "team/a.md").unlink()
    library.write("team/b.md", "See ~/notes.\n")
    library.write("team/c.md", "It has only moved.\nSee /home/zorvath/notes.\n")
    report = status(library)
    assert (codes(report), report["checks"]["leaks"]["out_of_date"]) == (["leak"], True)


def test_lint_sees_the_library_as_it_will_be(library):
    for name, links in (("a", "../b/SKILL.md"), ("b", "../a/SKILL.md"), ("c", "../none/SKILL.md")):
        library.write(f"pack/{name}/SKILL.md", f"{skill_text(name)}[see]({links})\n")
    said = library.run("install", "pack", "--all", "--yes").stdout
    assert (said.count("broken-link"), "../none/SKILL.md" in said) == (1, True)
    text = f"{skill_text('d')}[see](../a/SKILL.md)\n"
    assert "broken-link" not in library.run("add", "d", "--yes", stdin=text).stdout
    assert "broken-link" not in library.run("edit", "d", "--yes", stdin=f"{text}More.\n").stdout


def test_many_leaks_have_one_count(library):
    library.configure("team shared = true")
    library.sync()
    library.write("team/notes.md", "See /home/zorvath/notes.\n" * 350 + "On 192.168.7.23:8265.\n" * 7)
    assert "350 errors, 7 warnings in" in library.run("check", "leaks", code=1).stdout
    said = library.run("status", code=3).stdout
    assert said.startswith("Needs attention: daemon not running, 350 errors, 7 warnings.")
    assert "... and 352 more of leak" in said
    assert sum(each["count"] for each in status(library)["problems"]) == 357


@pytest.mark.parametrize("check", ["leaks", "lint"])
def test_check_that_looked_at_nothing_has_not_passed(home, check):
    home.configure("team shared = true")
    assert home.json("check", check)["status"] == "skipped"


@pytest.mark.parametrize(("command", "code"), [("install pack --all --yes", 0), ("install pack --all", 1)])
def test_closed_pipe_changes_neither_the_work_nor_the_exit_code(home, command, code):
    for number in range(3):
        home.skill(f"pack/s{number}")
    reader, writer = os.pipe()
    os.close(reader)
    process = home.start(
        *command.split(),
        stdout=writer,
        stderr=writer,
        stdin=subprocess.DEVNULL,
        env={"PYTHONUNBUFFERED": "1"},
    )
    os.close(writer)
    assert (process.wait(), len(home.links(home.claude))) == (code, 0 if code else 3)
