"""Skills that travel with a project."""

import json
import shutil

import pytest

from tests.support.capabilities import DOWNLOAD_RUN, append
from tests.support.home import Home, codes, snapshot
from tests.support.prepared import prepared
from tests.support.secrets import TOKEN, holders


@prepared
def with_project(upstream):
    upstream.configure("lib")
    upstream.git("shop", "init", "--template=")
    upstream.commit("shop")
    upstream.run("install", "acme/skills", "pdf", "--project", "--yes", cwd=upstream / "shop")


@pytest.fixture
def shop(home, with_project):
    """A project with one installed skill. `run` and `json` start in it."""
    run = home.run
    home.run = lambda *arguments, **options: run(*arguments, **{"cwd": home / "shop", **options})
    return home


def locked(home):
    return json.loads((home / "shop/.agents/skills/skilld.lock.json").read_text())["skills"]


def failed(report):
    return [name for name, each in report["checks"].items() if each["status"] == "failed"]


def test_a_fresh_clone_has_all_of_it_and_checks_it_with_no_config(shop, tmp_path_factory):
    assert (shop.links("shop/.claude/skills"), shop.links(shop.claude)) == (
        {"pdf": "../../.agents/skills/pdf"},
        {},
    )
    assert not (shop.managed / "skilld.lock.json").exists()
    shop.commit("shop")
    teammate = Home(tmp_path_factory.mktemp("teammate"))
    teammate.git(".", "clone", shop / "shop", "clone")
    assert (teammate / "clone/.claude/skills/pdf/scripts/fill").is_file()
    report = teammate.json("check", "--project", "--strict", cwd=teammate / "clone")
    assert (report["status"], list(report["checks"])) == (
        "ok",
        ["lock", "links", "lint", "leaks", "capabilities"],
    )
    assert not teammate.state.exists()


def test_list_outdated_update_delete_and_undo(shop):
    shop.run("install", "acme/skills", "pdf", "--yes")  # the library's skill of that name stays as it is
    library = snapshot(shop.managed)
    assert [(each["name"], each["root"]) for each in shop.json("list", "--project")["skills"]] == [
        ("pdf", "project")
    ]
    shop.write("shop/.agents/skills/pdf/ours.md", "The team's own.")
    shop.write(shop.repo / "skills/pdf/new.md", "New.")
    second = shop.commit(shop.repo)
    assert "skilld update --project" in shop.run("outdated", "--project", code=1).stdout
    shop.run("update", "--project", "--yes")
    names = {each.name for each in (shop / "shop/.agents/skills/pdf").iterdir()}
    assert ({"ours.md", "new.md"} < names, locked(shop)["pdf"]["commit"]) == (True, second)
    before = [snapshot(shop / "shop" / name) for name in (".agents", ".claude")]
    shop.run("delete", "pdf", "--project", "--yes")
    assert (locked(shop), shop.links("shop/.claude/skills")) == ({}, {})
    shop.run("undo", "--yes")
    assert [snapshot(shop / "shop" / name) for name in (".agents", ".claude")] == before
    assert (snapshot(shop.managed), codes(shop.sync())) == (library, [])
    assert [each["state"] for each in shop.json("outdated", code=1)["skills"]] == ["outdated"]


def test_a_skill_of_ones_own_library_is_a_source_and_names_no_path(shop):
    shop.skill("lib/mine")
    shop.run("install", "acme/skills", "review", "--yes")
    shop.run("install", shop.skill("downloads/local"), "--project", "--yes")
    shop.run("install", "mine", "from:acme/skills", "--project", "--yes")
    origins = {name: (row["kind"], row["source"]) for name, row in locked(shop).items()}
    assert origins == {
        "pdf": ("git", "https://github.com/acme/skills.git"),
        "review": ("git", "https://github.com/acme/skills.git"),
        "local": ("folder", "~/downloads/local"),
    }
    assert (shop / "shop/.claude/skills/mine/SKILL.md").is_file()


PRIVATE = (".env", "token.json", "node_modules/a.js")


@prepared
def with_private_files(with_project, home):
    """The project ignores the private files of a. b has rules of its own, which its source loses."""
    rules = (".env", "token.json", "node_modules")
    home.write("shop/.gitignore", "".join(f"**/a/{rule}\n" for rule in rules))
    own_rules = home.write("lib/b/.gitignore", "".join(f"{rule}\n" for rule in rules))
    for name in "ab":
        home.run("install", home.skill(f"lib/{name}"), "--project", "--yes", cwd=home / "shop")
        home.skill(f"lib/{name}", description="Does more.")
    own_rules.unlink()
    private = [home.write(f"shop/.agents/skills/{name}/{file}", TOKEN) for name in "ab" for file in PRIVATE]
    assert "edited" not in home.run("check", "--project", cwd=home / "shop").stdout
    return private


@pytest.mark.parametrize("options", [[], ["--theirs"], ["--force"]])
def test_an_update_leaves_the_files_of_this_machine_as_they_are(with_private_files, shop, options):
    said = shop.run("update", "--project", "--diff", "--yes", *options).stdout
    assert (TOKEN in said, "Change .gitignore" in said) == (False, False)
    for name in "ab":
        assert (shop / f"shop/.agents/skills/{name}/SKILL.md").read_text() == (
            shop / f"lib/{name}/SKILL.md"
        ).read_text()
    assert sorted(holders(TOKEN, shop / "shop")) == sorted(map(str, with_private_files))
    shop.commit("shop")
    assert shop.shell(f"git grep -q {TOKEN} HEAD", cwd=shop / "shop").returncode == 1


@pytest.mark.parametrize("options", [[], ["--theirs"], ["--force"]])
def test_ones_own_env_file_stays_when_the_source_gains_and_changes_one(shop, options):
    shop.write("shop/.gitignore", ".env\n")
    own = shop.write("shop/.agents/skills/pdf/.env", f"KEY={TOKEN}\n")
    for value in ("yours", "fill-in"):
        shop.write(shop.repo / "skills/pdf/.env", f"KEY={value}\n")
        shop.commit(shop.repo)
        assert "keeps your .env" in shop.run("update", "--project", "--yes", *options).stdout
        assert own.read_text() == f"KEY={TOKEN}\n"


def test_an_added_file_is_no_conflict_and_an_edit_without_a_base_is_one(shop):
    shop.run("install", shop.skill("lib/mine"), "--project", "--yes")
    ours = shop.write("shop/.agents/skills/mine/ours.md", "The team's own.")
    shop.skill("lib/mine", description="Does more.")
    shop.run("update", "--project", "--yes")
    assert (ours.exists(), "Does more." in ours.with_name("SKILL.md").read_text()) == (True, True)
    append(ours.with_name("SKILL.md"), "Our step.")
    shop.skill("lib/mine", description="Does even more.")
    assert "differs from yours in SKILL.md" in shop.run("update", "--project", "--yes", code=1).stdout


@pytest.mark.parametrize(
    ("fault", "check", "strict"),
    [
        ("rm .claude/skills/pdf", "links", False),
        ('ln -sfn "$PWD/.agents/skills/pdf" .claude/skills/pdf', "links", False),
        ("ln -s nowhere .claude/skills/old", "links", False),
        ("echo .claude > .gitignore", "links", True),
        ("echo '{' > skills-lock.json", "lock", False),
        (
            'cp -r .agents/skills/pdf .claude/skills/own; echo "$HOME/a" > .claude/skills/own/a.md',
            "leaks",
            False,
        ),
        ("echo '{' > .agents/skills/skilld.lock.json", "lock", False),
        ("rm -r .agents/skills/pdf .claude/skills/pdf", "lock", False),
        ("echo More. >> .agents/skills/pdf/SKILL.md", "lock", True),
        ('echo "See $HOME/notes." > .agents/skills/pdf/a.md', "leaks", False),
    ],
)
def test_check_finds_each_fault(shop, fault, check, strict):
    assert shop.shell(fault, cwd=shop / "shop").returncode == 0
    report = shop.json("check", "--project", code=int(not strict))
    assert failed(report) == ([] if strict else [check])
    assert check in failed(shop.json("check", "--project", "--strict", code=1))


def test_check_covers_skills_that_have_no_origin_and_install_gives_them_links(shop):
    append(shop.skill("shop/.agents/skills/own", name="Own Skill") / "SKILL.md", DOWNLOAD_RUN)
    shutil.rmtree(shop / "shop/.agents/skills/pdf")
    assert failed(shop.json("check", "--project", "--strict", code=1)) == [
        "lock",
        "links",
        "lint",
        "capabilities",
    ]
    shop.run("install", "--project", "--yes")
    assert sorted(shop.links("shop/.claude/skills")) == ["own", "pdf"]
    assert failed(shop.json("check", "--project", code=1)) == ["lint"]  # some agents refuse its name
    assert "it belongs to this project" in shop.run("why", "own skill").stdout
    assert codes(shop.json("why", "own", code=1, cwd=shop.path)) == ["unknown-skill"]


def test_origins_come_from_the_lock_file_of_the_npm_package(shop):
    shutil.copytree(shop.repo / "plugins/kit/skills/review", shop / "shop/.agents/skills/review")
    row = {"source": "acme/skills", "sourceType": "github", "computedHash": "0" * 64}
    theirs = shop.write("shop/skills-lock.json", json.dumps({"version": 1, "skills": {"review": row}}))
    before = theirs.read_text()
    shop.write(shop.repo / "plugins/kit/skills/review/new.md", "New.")
    shop.commit(shop.repo)
    assert shop.json("update", "review", "--project", "--yes")["changed"]
    assert (shop / "shop/.claude/skills/review/new.md").exists()
    assert (locked(shop)["review"]["path"], theirs.read_text()) == ("plugins/kit/skills/review", before)


def test_what_is_in_the_way_stays_and_is_named(shop):
    theirs = shop.skill("shop/.claude/skills/review", description="Our own.")
    shop.write("shop/.gitignore", ".agents\n")
    shown = shop.run("install", "acme/skills", "review", "--project", "--yes").stdout
    assert ("Claude Code gets instead" in shown, "git ignores .agents/skills" in shown) == (True, True)
    assert not theirs.is_symlink()
    refusal = shop.run("install", shop.skill("other/pdf", description="Other."), "--project", code=1).stderr
    assert ("The project has pdf already" in refusal, "skilld delete --project pdf" in refusal) == (
        True,
        True,
    )


def test_a_skill_from_this_machine_is_checked_before_it_goes_into_the_repository(shop):
    mine = shop.skill("lib/mine")
    shop.write(mine / "lib/a.py", "pass")
    shop.write("shop/.gitignore", "lib/\n")
    assert "git ignores .agents/skills/mine/lib/a.py" in shop.run("install", "mine", "--project", "-y").stdout
    for folder in (mine, shop.skill("lib/other")):
        shop.write(folder / "notes.md", f"See {shop.path}/notes.")
    assert codes(shop.json("install", "other", "--project", "--yes", code=1)) == ["leak"]
    assert codes(shop.json("install", "mine", "--project", "--force", "--yes", code=1)) == ["leak"]


def test_a_moved_project_keeps_its_own_sources_and_is_not_made_anew_by_undo(shop):
    shop.run("install", shop.skill("shop/vendor/kit"), "--project", "--yes")
    assert locked(shop)["kit"]["source"] == "./vendor/kit"
    moved = (shop / "shop").rename(shop / "moved")
    shop.run("outdated", "--project", cwd=moved)
    assert "is gone or has moved" in shop.run("undo", "--yes", cwd=moved, code=1).stderr
    assert not (shop / "shop").exists()


def test_one_folder_for_both_needs_no_links_and_the_home_is_no_project(shop):
    shop.link("linked/.claude/skills", "../.agents/skills")
    shop.run("install", "acme/skills", "pdf", "--project", "--yes", cwd=shop / "linked")
    shop.run("check", "--project", cwd=shop / "linked")
    for command in (("install", "acme/skills", "pdf", "--yes"), ("check",), ("list",)):
        assert codes(shop.json(*command, "--project", code=1, cwd=shop.path)) == ["bad-project"]
