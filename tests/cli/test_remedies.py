"""Each printed remedy is run as it is printed, and must clear its problem."""

import json
import re
import shutil

import pytest

from tests.support.home import codes, skill_text
from tests.support.team import Team

NAMES = ["plain", "-odd", "it's mine"]
SELECTOR_LIKE = ["*", "a[1]", "root:managed", "name:a1", "path:a1", "-x", "a b"]


def follow(home, text, which=0):
    """Run a command that stands after a colon and two spaces, and agree to it if it asks."""
    command = re.findall(r":  (\S.*?)(?:    |$)", text, re.MULTILINE)[which]
    result = home.shell(command)
    if "Keep the copy" in result.stdout:  # a terminal would have offered this choice
        return follow(home, result.stdout.splitlines()[-1], which=-1)
    if "not-confirmed" in result.stderr:
        result = home.shell(command.replace("skilld ", "skilld --yes ", 1))
    assert result.returncode == 0, command + "\n" + result.stdout + result.stderr
    return result.stdout


def problems(home):
    return [each for each in home.sync(code=None)["problems"] if each["code"] != "frontmatter"]


def real_folder(home, name):
    home.skill(f".claude/skills/{name}", description="Mine.")


def folder_of_another_skill(home, name):
    home.skill(f".claude/skills/{name}", name="another")


def empty_folder(home, name):
    (home.claude / name).mkdir(parents=True)


def foreign_link(home, name):
    home.link(f".claude/skills/{name}", home.skill("elsewhere/x"))


def dangling_link(home, name):
    home.link(".claude/skills/stale", f"/no/disk/{name}")


def duplicate(home, name):
    home.skill("team/copy", name=name, description="Older.")


def missing_root(home, name):
    home.sync()
    shutil.rmtree(home / "team")
    home.configure("host", more='[[roots]]\npath = "~/team"\noptional = true')


def vanished_policy(home, name):
    home.run("disable", "--", name)
    home.policy.unlink()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "cause",
    [
        real_folder,
        folder_of_another_skill,
        empty_folder,
        foreign_link,
        dangling_link,
        duplicate,
        missing_root,
        vanished_policy,
    ],
)
def test_remedy_clears_the_problem(library, cause, name):
    library.skill(f"team/{name}")
    cause(library, name)
    [problem] = problems(library)
    follow(library, problem["remedy"])
    assert problems(library) == []


@pytest.mark.parametrize("files", [{"notes.txt": "x"}, {"SKILL.md/notes.txt": "x"}])
def test_folder_that_cannot_be_adopted_is_to_be_renamed(library, files):
    library.skill(".local/share/skilld/skills/mine")
    for name, text in files.items():
        library.write(f".claude/skills/mine/{name}", text)
    [problem] = problems(library)
    assert problem["remedy"].endswith(
        "Give it another name:  mv ~/.claude/skills/mine ~/.claude/skills/mine.old"
    )


@pytest.mark.parametrize("name", NAMES)
def test_remedies_of_refusals_work(library, name):
    library.skill(f".claude/skills/{name}")
    follow(library, library.run("disable", "--", name, code=1).stderr)
    assert (library.managed / name).is_dir()
    library.skill(".claude/skills/second", name=name)
    follow(library, library.run("adopt", "--", name, code=1).stderr)
    assert not (library.claude / "second").exists()
    library.run("delete", "--yes", "--", name)
    library.skill(f"team/{name}")
    follow(library, library.run("delete", "--", name, code=1).stderr)
    assert name not in library.links(library.common)
    follow(library, library.run("why", "--", name).stdout)
    assert name in library.links(library.common)


@pytest.mark.parametrize("name", NAMES)
def test_kept_draft_can_be_used_as_told(library, name):
    library.skill(f"team/{name}")
    text = skill_text(name, "Better.")
    follow(library, library.run("edit", "--", name, stdin=text, code=1).stderr)
    assert (library / "team" / name / "SKILL.md").read_text() == text


def test_tracked_patterns_file_can_be_untracked_as_told(library):
    library.configure("team shared = true", more='[leaks]\npatterns_file = "~/private/-patterns"')
    library.write("private/-patterns", "zorvath\n")
    library.commit("private")
    follow(library, library.json("check", "leaks")["problems"][0]["remedy"])
    assert codes(library.json("check", "leaks")) == []


@pytest.mark.parametrize("which", [0, 1])
def test_both_remedies_for_an_unwired_checkout_work(home, which):
    team = Team(home)
    team.connect("codex")
    team.git("clean", "-fdx")
    [problem] = problems(home)
    follow(home, problem["remedy"], which)
    assert problems(home) == []
    assert (team / "AGENTS.override.md").exists() == (which == 0)


def lose(home, folder, name):
    """Let a recorded skill vanish from the managed root, and return the remedy for that."""
    path = home.skill(f".local/share/skilld/skills/{folder}", name=json.dumps(name))
    home.sync()
    shutil.rmtree(path)
    [lost] = [each for each in problems(home) if each["subject"] == str(path)]
    return lost["remedy"]


@pytest.mark.parametrize("name", SELECTOR_LIKE)
def test_accepting_a_loss_never_deletes_another_skill(library, name):
    healthy = library.skill(".local/share/skilld/skills/a1")
    remedy = lose(library, "odd", name)
    follow(library, remedy, 1)
    assert problems(library) == []
    # The remedy stays in the log and on an open page, and may be run once more.
    again = library.shell(remedy.rpartition(":  ")[2].replace("skilld ", "skilld --yes ", 1))
    assert (again.returncode, healthy.is_dir()) == (1, True)


@pytest.mark.parametrize("name", SELECTOR_LIKE)
def test_a_lost_skill_is_brought_back_whatever_it_is_called(library, name):
    library.skill(".local/share/skilld/skills/a1")
    follow(library, lose(library, "odd", name))
    assert sorted(each.name for each in library.managed.iterdir()) == ["a1", "odd"]


@pytest.mark.parametrize(("which", "left"), [(0, ["copy", "twin"]), (1, ["twin"])])
def test_remedies_for_a_loss_spare_a_healthy_skill_of_that_name(library, which, left):
    healthy = library.skill(".local/share/skilld/skills/twin", description="Healthy.")
    remedy = lose(library, "copy", "twin")
    follow(library, remedy, which)
    if which:
        library.shell(remedy.rpartition(":  ")[2] + " --yes")
    assert sorted(each.name for each in library.managed.iterdir()) == left
    assert "Healthy." in (healthy / "SKILL.md").read_text()


def test_remedy_has_the_config_that_was_given(home):
    home.configure("team")
    home.skill("team/mine")
    other = home.config.rename(home / "my other.toml")
    dangling_link(home, "x")
    [problem] = home.json("sync", "--config", other, code=None)["problems"]
    assert problem["remedy"].endswith("skilld sync --force --config ~/'my other.toml'")
    follow(home, problem["remedy"])
    assert home.json("sync", "--config", other)["problems"] == []


def test_stored_problem_gets_the_config_of_whoever_shows_it(library):
    library.configure("team shared = true")
    library.skill("team/mine")
    library.write("team/mine/notes.md", "".join(f"See /home/zorvath/file{number}\n" for number in range(300)))
    library.sync()
    library.run("check", "leaks", code=None)
    other = library.write("other.toml", library.config.read_text())
    library.run("sync", "--force", "--no-check", "--config", other, code=None)
    remedies = [each["remedy"] for each in library.json("status", "--config", other, code=None)["problems"]]
    assert "See them:  skilld check leaks -v --config ~/other.toml" in remedies


def test_remedies_in_a_project_act_on_that_project(library):
    library.skill("pack/pdf")
    library.write("shop/README.md", "A shop.")
    library.run("install", library / "pack", "--yes")
    library.run("install", library / "pack", "--project", "--yes", cwd=library / "shop")
    library.skill("pack/pdf", description="Newer.")
    refusal = library.run("install", library / "pack", "--project", "--yes", cwd=library / "shop", code=1)
    library.shell("cd ~/shop && " + refusal.stderr.rpartition(":  ")[2].strip() + " --yes")
    assert "Newer." in (library / "shop/.agents/skills/pdf/SKILL.md").read_text()
    assert "Newer." not in (library.managed / "pdf/SKILL.md").read_text()


def test_damaged_journal_entry_can_be_passed_over_as_told(library):
    for name in ("a", "b"):
        library.run("add", name, "--yes", stdin=skill_text(name))
    max(library.data.glob("trash/*/entry.json")).write_text("{")
    follow(library, library.run("undo", "--yes", code=1).stderr)
    assert "Undo `add a`" in library.run("undo", "--yes").stdout
