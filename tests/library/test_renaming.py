"""`rename`, `install --as` and `show --diff`."""

import json
import shutil

import pytest

from skilld.base.problems import SkilldError
from skilld.skills.frontmatter import with_name
from tests.support.home import codes, skill_text, snapshot
from tests.support.prepared import prepared
from tests.support.secrets import TOKEN


@pytest.mark.parametrize(
    "text",
    [
        "---\nname: @\ndescription: A pdf.\n---\nname: pdf\n",
        "\ufeff---\r\ndescription: pdf\r\nname:   '@'  # pdf\r\n---\r\n",
        '---\nmetadata:\n  name: pdf\n"name": "@"\n---\n',
        "---\nname: >-\n  @\ndescription: pdf\n---\n",
        "---\ndescription: Not: valid pdf\nname: @\n---\n",
        "---\ndescription: A pdf without a name.\n---\n",
    ],
)
def test_only_the_name_changes_in_the_file(text):
    assert with_name(text.replace("@", "pdf").encode(), "forms") == text.replace("@", "forms").encode()


def test_a_name_that_cannot_be_changed_is_refused():
    with pytest.raises(SkilldError):
        with_name(skill_text("pdf").encode("utf-16"), "forms")


def test_the_history_and_every_choice_follow_and_undo_takes_it_back(home):
    home.configure("lib", more='[skills.old]\nskip_agents = ["codex"]\n')
    for name in ("group/old", "twin"):  # with one description, so that nothing but the command can tell
        home.skill(f"lib/{name}")
    home.write("lib/group/old/.git/HEAD", "kept")
    home.link("lib/group/old/self", home / "lib/group/old/SKILL.md")
    home.run("edit", "old", "--yes", stdin=skill_text("old") + "More.\n")
    for command in ("set add work old", "disable old --agent pi", "dismiss long-file old"):
        home.run(*command.split())
    before, policy = snapshot(home / "lib"), home.policy.read_text()
    assert "+name: new" in home.run("rename", "old", "new", "--yes").stdout
    assert (home / "lib/group/new/self").read_text() == skill_text("new") + "More.\n"
    assert ((home / "lib/group/old").exists(), (home / "lib/group/new/.git/HEAD").exists()) == (False, True)
    assert (sorted(home.links(home.claude)), sorted(home.links(home.common))) == (["new", "twin"], ["twin"])
    now = json.loads(home.policy.read_text())
    assert (now["sets"], now["disabled_for"], now["dismissed"][0]["name"]) == (
        {"work": ["new"]},
        {"new": ["pi"]},
        "new",
    )
    assert [each["name"] for each in home.json("history", "new")["versions"]] == ["new", "old", "old"]
    assert codes(home.sync("--no-check")) == []
    home.run("undo", "--yes")
    assert (snapshot(home / "lib"), home.policy.read_text()) == (before, policy)
    assert codes(home.sync("--no-check")) == []


@pytest.mark.parametrize("choice", ["disable old", "disable old --root lib", "enable old --on-demand"])
def test_a_skill_that_is_out_of_the_lists_stays_so(home, choice):
    home.configure("lib")
    home.skill("lib/old")
    home.run(*choice.split())
    home.run("rename", "old", "new", "--yes")
    assert not {"old", "new"} & set(home.links(home.claude))


def test_each_way_that_a_skill_can_lie_is_renamed(home):
    home.configure("lib", "whole")
    home.link("lib/a", home.skill("src/a"))
    home.link("lib/b/SKILL.md", home.skill("stow/b") / "SKILL.md")
    home.skill("lib/c2", name="c")
    home.skill("lib/d", name="d2")
    home.write("lib/e/SKILL.md", "---\ndescription: It has no name.\n---\n")
    home.skill("whole", name="f")
    for old, new in (("a", "a2"), ("b", "b2"), ("c", "c2"), ("d2", "d2"), ("e", "e2"), ("f", "f2")):
        home.run("rename", old, new, "--yes")
    expected = {f"{name}2": f"lib/{name}2" for name in "abcde"} | {"f2": "whole"}
    assert home.links(home.claude) == expected
    assert [(home / path / "SKILL.md").read_text() for path in ("src/a", "stow/b")] == [
        skill_text("a2"),
        skill_text("b2"),
    ]
    assert "has that name already" in home.run("rename", "a2", "a2").stdout


def test_a_bad_or_taken_name_is_refused_and_one_of_another_root_is_named(home):
    home.configure("lib", "other")
    for path in ("lib/old", "lib/deep/taken", "other/rival"):
        home.skill(path)
    home.write("lib/plain/file", "")
    before = snapshot(home / "lib")
    for name, code in (("../x", "bad-name"), ("taken", "name-taken"), ("plain", "name-taken")):
        assert codes(home.json("rename", "old", name, "--yes", code=1)) == [code]
    assert "~/other/rival is called rival too" in home.run("rename", "old", "rival", code=1).stdout
    assert snapshot(home / "lib") == before


def test_it_names_the_skills_that_refer_to_the_old_name(home):
    home.configure("lib")
    for name, text in {
        "old": "Run `sh .claude/skills/old/go.sh`.",
        "by-path": "First read `../old/SKILL.md`.",
        "by-name": "Then use the old skill.",
        "related": "## See also\n\n- [Old](../old/SKILL.md)",
        "innocent": "An old story.",
    }.items():
        home.write(f"lib/{name}/SKILL.md", f"{skill_text(name, name)}\n{text}\n")
    shown = home.run("rename", "old", "new", code=1).stdout
    assert [name in shown for name in ("by-path", "by-name", "related", "old (SKILL.md:", "innocent")] == [
        *[True] * 4,
        False,
    ]


def new_version(home, folder="skills/pdf"):
    """It changes the line next to the name, which a merge by lines would take for a conflict."""
    home.skill(home.repo / folder, name="pdf", description="Newer.")
    home.commit(home.repo)


def state(home, name):
    skill = home.json("show", name)
    return skill["origin"]["path"], skill["modified"]


@pytest.mark.parametrize("history", ["true", "false"])
def test_an_installed_skill_keeps_its_origin_and_update_still_merges(upstream, history):
    home = upstream
    cases = [("pdf", "forms", "skills/pdf", "Mine.\n"), ("notes", "memos", "skills/.curated/notes", "")]
    home.configure(more=f"[history]\nenabled = {history}\n")
    home.run("install", "acme/skills", "pdf", "notes", "--yes")
    for old, new, path, edit in cases:
        home.write(home.managed / old / "SKILL.md", skill_text(old) + edit)
        home.run("rename", old, new, "--yes")
        assert state(home, new) == (path, bool(edit))
    assert codes(home.sync("--no-check")) == []
    home.run("outdated")
    home.skill(home.repo / "skills/.curated/notes", description="Newer.")
    new_version(home)
    home.run("update", "--yes")
    for _, new, _, edit in cases:
        assert (home.claude / new / "SKILL.md").read_text() == skill_text(new, "Newer.") + edit


@prepared
def renamed(upstream):
    upstream.run("install", "acme/skills", "pdf", "--yes")
    upstream.run("rename", "pdf", "forms", "--yes")
    return upstream


def test_two_skills_of_one_name_are_both_installed_followed_and_restored(upstream):
    home = upstream
    home.run("install", home.skill("downloads/pdf", description="Another."), "--yes")
    assert "--as" in home.run("install", "acme/skills", "pdf", "--yes", code=1).stderr
    home.run("install", "acme/skills", "pdf", "--as", "forms", "--yes")
    home.run("install", "acme/skills", "review", "--yes")
    assert (sorted(home.links(home.claude)), state(home, "forms")) == (
        ["forms", "pdf", "review"],
        ("skills/pdf", False),
    )
    assert "installed already" in home.run("install", "acme/skills", "pdf", "--as", "forms").stdout
    (home.repo / "skills/pdf").rename(home.repo / "pdf")
    (home.repo / "plugins/kit/skills/review").rename(home.repo / "review")
    new_version(home, "pdf")
    home.run("update", "--yes")
    assert [state(home, name) for name in ("forms", "review")] == [("pdf", False), ("review", False)]
    assert (home.claude / "review/SKILL.md").read_text() == skill_text("review")
    shutil.rmtree(home.managed / "forms")
    home.run("install", "--yes")
    assert (home.claude / "forms/SKILL.md").read_text() == skill_text("forms", "Newer.")


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (("acme/skills", "--all", "--as", "x"), 2),
        (("--as", "x"), 2),
        (("acme/skills", "pdf", "--as", "../x"), 1),
    ],
)
def test_as_takes_one_skill_and_a_legal_name(upstream, arguments, code):
    upstream.run("install", *arguments, "--yes", code=code)
    assert not upstream.managed.exists()


def test_a_skill_of_your_own_goes_into_a_project_under_another_name(synced):
    synced.skill("shop/.agents/skills/review", description="The team's.")
    synced.run("install", "review", "--project", "--as", "my-review", "--yes", cwd=synced / "shop")
    assert (synced / "shop/.claude/skills/my-review/SKILL.md").read_text() == skill_text("my-review")


def test_show_diff_has_your_edits_and_nothing_else(upstream):
    home = upstream
    home.run("install", "acme/skills", "pdf", "--as", "forms", "--yes")
    assert "as it was installed" in home.run("show", "forms", "--diff").stdout
    new_version(home)
    home.write(home.managed / "forms/scripts/fill", "#!/bin/sh\necho mine\n")
    home.write(home.managed / "forms/notes.md", "Added.\n")
    home.write(home.managed / "forms/.env", "SECRET=1\n")
    diff = home.json("show", "forms", "--diff")["diff"]
    changed = [line for line in diff.splitlines() if line[0] in "+-" and line[1] not in "+-"]
    assert changed == ["+Added.", "+echo mine"]
    assert home.run("show", "forms", "--diff").stdout == diff


def test_show_diff_says_why_it_has_nothing_to_compare_with(home):
    home.configure(more="[history]\nenabled = false\n")
    home.run("add", "mine", "--yes", stdin=skill_text("mine"))
    assert "skilld history mine --diff" in home.run("show", "mine", "--diff", code=1).stderr
    home.run("install", home.skill("downloads/pdf"), "--yes")
    for folder, text in ((home.managed, "Mine."), ("downloads", "Newer.")):
        home.skill(f"{folder}/pdf", description=text)
    assert codes(home.json("show", "pdf", "--diff", code=1)) == ["no-version"]


@pytest.mark.parametrize("back", ["undo", "restore forms", "rename forms pdf"])
def test_each_way_back_to_the_old_name_still_updates(renamed, back):
    home = renamed
    home.run(*back.split(), "--yes")
    assert codes(home.sync("--no-check")) == []
    new_version(home)
    home.run("update", "--yes")
    assert (home.claude / "pdf/SKILL.md").read_text() == skill_text("pdf", "Newer.")


def test_an_adopted_clone_keeps_its_edits_through_a_rename_and_an_update(home):
    home.skill("upstream", name="pdf")
    home.commit("upstream")
    home.git(".", "clone", f"file://{home / 'upstream'}", home.claude / "pdf")
    home.write(home.claude / "pdf/SKILL.md", skill_text("pdf") + "Mine.\n")
    home.run("adopt", "pdf", "--yes")
    home.run("rename", "pdf", "forms", "--yes")
    home.skill("upstream", name="pdf", description="Newer.")
    home.commit("upstream")
    home.run("update", "--yes")
    assert (home.claude / "forms/SKILL.md").read_text() == skill_text("forms", "Newer.") + "Mine.\n"


def test_in_a_shared_root_an_ignored_env_comes_along_and_stays_ignored(home):
    home.configure("team shared = true")
    home.skill("team/old")
    home.write("team/.gitignore", "/old/.env\n")
    home.write("team/old/.env", f"KEY={TOKEN}\n")
    home.commit("team")
    home.run("rename", "old", "new", "--yes")
    home.commit("team")
    assert ((home / "team/new/.env").exists(), ".env" in home.git("team", "ls-files").stdout) == (True, False)
