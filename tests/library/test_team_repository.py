"""A team's repository: its own skills, which copy each agent gets, and what its CI fails on."""

import json
import shutil

import pytest

from tests.support.capabilities import DOWNLOAD_RUN, append
from tests.support.home import Home, codes, skill_text, snapshot
from tests.support.prepared import prepared
from tests.support.secrets import TOKEN

LINK = "../../.agents/skills/{}".format
LONG = "A line.\n" * 600


@prepared
def with_repository(upstream):
    upstream.configure("lib")
    upstream.git("shop", "init", "--template=")
    upstream.commit("shop")


@pytest.fixture
def shop(home, with_repository):
    """A project with no skills. `run` and `json` start in it."""
    run = home.run
    home.run = lambda *arguments, **options: run(*arguments, **{"cwd": home / "shop", **options})
    return home


@pytest.fixture
def teammate(shop, tmp_path_factory):
    """Commits the project, and returns another home that starts its commands in a fresh clone."""

    def clone():
        shop.commit("shop")
        other = Home(tmp_path_factory.mktemp("teammate"))
        other.git(".", "clone", shop / "shop", "clone")
        run = other.run
        other.run = lambda *arguments, **options: run(*arguments, cwd=other / "clone", **options)
        return other

    return clone


def files(home):
    return {name: each for name, each in snapshot(home / "shop").items() if not name.startswith(".git/")}


def failures(home, *options):
    report = home.json("check", "--project", *options, code=None)
    return [name for name, each in report["checks"].items() if each["status"] == "failed"]


def agents(home):
    rows = home.json("list", "--project")["skills"]
    return {each["path"].removeprefix(f"{home.path}/shop/"): " ".join(each["agents"]) for each in rows}


def test_add_writes_a_skill_into_the_project_with_its_link(shop, teammate):
    shop.run("add", "deploy", "--project", "--yes", stdin=skill_text("deploy"))
    assert shop.links("shop/.claude/skills") == {"deploy": LINK("deploy")}
    assert shop.json("list")["skills"] == []
    assert failures(teammate(), "--strict") == []
    again = shop.json("add", "deploy", "--project", "--yes", stdin=skill_text("deploy"), code=1)
    leaky = shop.json("add", "other", "--project", "--yes", stdin=skill_text("other") + TOKEN, code=1)
    assert (codes(again), codes(leaky)) == (["name-taken"], ["leak"])
    shop.run("add", "other", "--project", "--root", "lib", code=2)


def test_a_skill_that_some_agent_does_not_find_fails_until_it_is_adopted(shop, teammate):
    before = {
        ".claude/skills/one": "claude",
        ".codex/skills/two": "codex",
        ".gemini/skills/three": "gemini",
        ".agents/skills/category/four": "codex",
        ".claude/skills/category/five": "",
    }
    folders = {old.name: old for old in (shop.skill(f"shop/{path}") for path in before)}
    for old in folders.values():
        shop.write(old / "scripts/go", "#!/bin/sh\n").chmod(0o755)
    content = {name: snapshot(old) for name, old in folders.items()}
    assert agents(shop) == before
    problems = shop.json("check", "--project", code=1)["checks"]["links"]["problems"]
    assert [each["code"] for each in problems] == ["not-loaded"] * len(before)
    for name in folders:
        assert any(f"skilld adopt --project {name}" in each["remedy"] for each in problems), name
    shop.run("adopt", "--project", "--yes")
    assert {name: snapshot(shop / "shop/.agents/skills" / name) for name in folders} == content
    assert shop.links("shop/.claude/skills") == {name: LINK(name) for name in folders}
    assert agents(shop) == {f".agents/skills/{name}": "claude codex gemini" for name in folders}
    assert failures(teammate(), "--strict") == []
    shop.run("undo", "--yes")
    assert {name: snapshot(old) for name, old in folders.items() if not old.is_symlink()} == content
    assert agents(shop) == before


@pytest.mark.parametrize(
    "source", ["deploy", ".claude/skills/deploy", "./.claude/skills --all", "../lib/deploy"]
)
def test_installing_a_skill_that_only_claude_has_makes_no_second_copy(shop, source):
    shop.skill("shop/.claude/skills/deploy")
    if "lib" in source:
        shop.skill("lib/deploy")
    shop.run("install", *source.split(), "--project", "--yes")
    assert agents(shop) == {
        ".agents/skills/deploy": "claude codex gemini" if "lib" not in source else "codex gemini"
    }
    assert (shop.links("shop/.claude/skills"), failures(shop, "--strict")) == ({"deploy": LINK("deploy")}, [])
    shop.run("outdated", "--project")


def test_an_adopted_skill_keeps_its_private_files_and_its_links_out(shop):
    old = shop.skill("shop/.claude/skills/deploy")
    shop.write(old / ".env", f"KEY={TOKEN}\n")
    shop.write("shop/.claude/notes.md", "Notes.")
    shop.link(old / "notes.md", "../../notes.md")
    shop.skill("shop/tools/lint")
    shop.link("shop/.claude/skills/lint", "../../tools/lint")
    shop.write("shop/.gitignore", ".claude/skills/deploy/.env\n")
    before = files(shop)
    assert "git ignores .env in" in shop.run("adopt", "deploy", "--project", "--yes", code=1).stderr
    assert files(shop) == before
    shop.write("shop/.gitignore", ".env\n")
    shop.run("adopt", "--all", "--project", "--yes")
    new = shop / "shop/.agents/skills/deploy"
    assert (TOKEN in (new / ".env").read_text(), (new / "notes.md").read_text()) == (True, "Notes.")
    assert shop.links("shop/.agents/skills") == {"lint": "../../tools/lint"}
    assert set(agents(shop).values()) == {"claude codex gemini"}
    assert failures(shop, "--strict") == []


def test_a_checkout_and_a_skill_that_git_ignores_stay_where_they_are(shop):
    shop.commit(shop.skill("shop/.claude/skills/cloned"))
    shop.write("shop/.gitignore", ".claude/skills/cloned\n")
    assert failures(shop) == []
    assert codes(shop.json("adopt", "cloned", "--project", "--yes", code=1)) == ["not-movable"]
    assert "stays unless you name it" in shop.run("adopt", "--project", "--yes").stdout


@pytest.mark.parametrize("kept", [".claude/skills/review", ".agents/skills/review"])
def test_list_and_install_agree_on_two_copies_and_adopt_keeps_the_chosen_one(shop, kept):
    shop.skill("shop/.claude/skills/review", description="Our own.")
    said = shop.run("install", "acme/skills", "review", "--project", "--yes").stdout
    assert ".claude/skills/review is something else, which Claude Code gets instead" in said
    assert agents(shop) == {".agents/skills/review": "codex gemini", ".claude/skills/review": "claude"}
    assert "shadowed" not in shop.run("list", "--project").stdout
    assert (failures(shop), failures(shop, "--strict")) == ([], ["links"])
    assert "Choose one with --from" in shop.run("adopt", "--project", "--yes", code=1).stdout
    text = (shop / "shop" / kept / "SKILL.md").read_text()
    shop.run("adopt", "review", "--project", "--from", kept, "--yes")
    assert agents(shop) == {".agents/skills/review": "claude codex gemini"}
    assert (shop / "shop/.claude/skills/review/SKILL.md").read_text() == text


def test_list_install_and_why_agree_that_claude_prefers_the_users_own_copy(shop):
    shop.skill("lib/mine")
    shop.sync()
    remark = "Claude Code gets your own mine instead, and Codex gets your own mine as well"
    assert remark in shop.run("install", "mine", "--project", "--yes").stdout
    assert remark in shop.run("list", "--project").stderr
    assert "mine, for Codex and Gemini CLI." in shop.run("why", "mine").stdout
    assert agents(shop) == {".agents/skills/mine": "codex gemini"}
    shop.run("disable", "mine")
    assert agents(shop) == {".agents/skills/mine": "claude codex gemini"}
    assert shop.run("list", "--project").stderr == ""


def test_a_shared_skill_is_the_projects_own(shop, teammate):
    shop.skill("lib/mine")
    shop.run("install", "mine", "--project", "--yes")
    assert not (shop / "shop/.agents/skills/skilld.lock.json").exists()
    append(shop / "shop/.agents/skills/mine/SKILL.md", "The team's step.")
    other = teammate()
    other.skill(other.managed / "mine", description="Something unrelated.")
    for home in (shop, other):
        assert home.json("outdated", "--project")["skills"] == []
        assert not home.json("update", "--project", "--yes")["changed"]
        assert failures(home, "--strict") == []


def test_a_shared_skill_is_replaced_only_by_force_and_after_its_diff(shop):
    shop.write("shop/.gitignore", ".env\n")
    shop.skill("lib/mine")
    shop.run("install", "mine", "--project", "--yes")
    own = shop.write("shop/.agents/skills/mine/.env", TOKEN)
    assert not shop.json("install", "mine", "--project", "--yes")["changed"]
    shop.skill("lib/mine", description="Does more.")
    before = files(shop)
    for command in ("install", "update"):
        refusal = shop.run(command, "mine", "--project", "--yes", code=1).stderr
        assert "skilld install --project mine --force" in refusal
    for source in ([], ["acme/skills", "pdf"]):
        shop.run("install", *source, "--project", "--force", "--yes", code=2)
    assert files(shop) == before
    said = shop.run("install", "mine", "--project", "--force", "--yes").stdout
    assert ("+description: Does more." in said, TOKEN in said, own.read_text()) == (True, False, TOKEN)
    assert "Does more." in own.with_name("SKILL.md").read_text()
    shop.run("undo", "--yes")
    assert files(shop) == before


def test_a_released_entry_for_a_shared_skill_troubles_no_teammate(shop):
    shop.skill("shop/.agents/skills/mine")
    shop.link("shop/.claude/skills/mine", LINK("mine"))
    row = {"kind": "library", "source": "mine", "path": "", "ref": None, "commit": None, "hash": "sha256:0"}
    shop.write("shop/.agents/skills/skilld.lock.json", json.dumps({"version": 1, "skills": {"mine": row}}))
    assert (shop.json("outdated", "--project")["skills"], failures(shop, "--strict")) == ([], [])


def test_a_source_that_only_one_machine_has_troubles_no_teammate(shop, teammate):
    sources = {
        kind: shop.skill(f"downloads/{kind}-kit/{kind}").parent
        for kind in ("folder", "archive", "repository")
    }
    shop.commit(sources["repository"])
    sources["repository"] = f"file://{sources['repository']}"
    sources["archive"] = shutil.make_archive(sources["archive"], "zip", sources["archive"])
    for name, source in sources.items():
        shop.run("install", source, name, "--project", "--yes")
    assert [each["state"] for each in shop.json("outdated", "--project")["skills"]] == ["current"] * 3
    other = teammate()
    shutil.rmtree(shop / "downloads")
    assert [each["state"] for each in other.json("outdated", "--project")["skills"]] == ["elsewhere"] * 3
    said = other.run("update", "--project", "--yes").stdout
    assert "3 skills are from a path on another machine" in said


@pytest.mark.parametrize(
    ("fault", "check"),
    [
        ("echo hi > $A/a/SKILL.md", "lint"),
        ("sed -i.old /^description/d $A/a/SKILL.md", "lint"),
        ("mv $A/a/SKILL.md $A/a/x; mv $A/a/x $A/a/skill.md", "lint"),
        ("mv $A/a/SKILL.md $A/a/real.md; ln -s real.md $A/a/SKILL.md", "lint"),
        ("rm $C/a; mkdir $C/a; echo hi > $C/a/SKILL.md", "lint"),
        ("rm $C/a; mkdir $C/a", "links"),
        ("rm $A/a/SKILL.md; ln -s nowhere $A/a/SKILL.md", "links"),
        ("ln -s nowhere $A/b", "links"),
        ("mv $A/a ../a; ln -s ../../../a $A/a", "links"),
        ("cp -r $A/a $A/b; ln -s ../../$A/b $C/b", "links"),
        ("cp $A/a/SKILL.md $A/SKILL.md", "links"),
    ],
)
def test_by_default_check_fails_on_what_an_agent_will_not_load(shop, fault, check):
    shop.skill("shop/.agents/skills/a")
    shop.link("shop/.claude/skills/a", LINK("a"))
    assert shop.shell(f"A=.agents/skills C=.claude/skills; {fault}", cwd=shop / "shop").returncode == 0
    assert failures(shop) == [check]


def test_advice_to_the_author_fails_no_unedited_public_skill(shop):
    append(shop.repo / "skills/pdf/SKILL.md", LONG)
    shop.commit(shop.repo)
    shop.run("install", "acme/skills", "pdf", "--project", "--yes")
    assert failures(shop, "--strict") == []
    append(shop / "shop/.agents/skills/pdf/SKILL.md", "Ours.")
    assert (failures(shop), failures(shop, "--strict")) == ([], ["lock", "lint"])


FINDINGS = {
    "long-file": (".agents", LONG, "lint"),
    "no-frontmatter": (".agents", None, "lint"),
    "not-loaded": (".claude", "", "links"),
    "download-run": (".agents", DOWNLOAD_RUN, "capabilities"),
    "home-path": (".agents", "cd /Users/vbrandt/src\n", "leaks"),
}


def test_a_team_accepts_a_finding_in_a_committed_file(shop, teammate):
    for code, (folder, text, _) in FINDINGS.items():
        for name in (f"a-{code}", f"b-{code}"):
            shop.write(
                f"shop/{folder}/skills/{name}/SKILL.md", "hi" if text is None else skill_text(name) + text
            )
            if folder == ".agents":
                shop.link(f"shop/.claude/skills/{name}", LINK(name))
        shop.run("dismiss", code, f"a-{code}", "--project")
    assert set(failures(shop, "--strict")) == {check for _, _, check in FINDINGS.values()}
    assert found_in(shop) == {(code, f"b-{code}") for code in FINDINGS}
    assert (
        shop.shell("rm -r .{agents,claude}/skills/b-[!l]*", cwd=shop / "shop").returncode == 0
    )  # b-long-file stays
    shop.run("dismiss", "long-file", "b*", "--project")
    assert (failures(teammate(), "--strict"), shop.policy.exists()) == ([], False)
    dismissed = shop.json("dismiss", "--list", "--project")["dismissed"]
    assert sorted(each["name"] for each in dismissed) == sorted(
        ["b-long-file", *(f"a-{code}" for code in FINDINGS)]
    )
    shop.run("dismiss", "--undo", "long-file", "--project")
    assert found_in(shop) == {("long-file", "a-long-file"), ("long-file", "b-long-file")}
    shop.run("undo", "--yes")
    assert failures(shop, "--strict") == []


def found_in(home):
    """The code and the skill of each finding of a strict check, which must fail."""
    [run] = json.loads(home.run("check", "--project", "--strict", "--sarif", code=1).stdout)["runs"]
    return {
        (each["ruleId"], each["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].split("/")[2])
        for each in run["results"]
    }


def test_no_secret_and_no_unknown_thing_can_be_accepted(shop):
    append(shop.skill("shop/.agents/skills/a") / "SKILL.md", TOKEN)
    for words in ("token a", "lnog-file a", "long-file nobody", "not-loaded", "--undo long-file"):
        shop.run("dismiss", *words.split(), "--project", code=1)
    file = shop.write(
        "shop/.agents/skills/skilld.policy.json", '{"version": 1, "dismissed": [{"code": "token"}]}'
    )
    assert "leaks" in failures(shop)
    file.write_text("{")
    assert "restore it from git" in shop.run("check", "--project", code=2).stderr


def test_sarif_has_the_findings_of_every_check_with_paths_from_the_projects_top(shop):
    shop.run("install", "acme/skills", "pdf", "--project", "--yes")
    append(shop / "shop/.agents/skills/pdf/SKILL.md", f"{DOWNLOAD_RUN}\n{TOKEN}\n")
    shop.write("shop/.claude/skills/hi/SKILL.md", "hi")
    printed = shop.run("check", "--project", "--sarif", code=1, cwd=shop / "shop/.claude").stdout
    [run] = json.loads(printed)["runs"]
    found = {
        (each["ruleId"], each["level"], each["locations"][0]["physicalLocation"]["artifactLocation"]["uri"])
        for each in run["results"]
    }
    assert found == {
        ("edited", "warning", ".agents/skills/pdf/SKILL.md"),
        ("not-loaded", "error", ".claude/skills/hi/SKILL.md"),
        ("no-frontmatter", "error", ".claude/skills/hi/SKILL.md"),
        ("token", "error", ".agents/skills/pdf/SKILL.md"),
        ("download-run", "warning", ".agents/skills/pdf/SKILL.md"),
    }
    assert {rule for rule, _, _ in found} <= {each["id"] for each in run["tool"]["driver"]["rules"]}
    assert (TOKEN in printed, "~/" in json.dumps(run["results"]), str(shop.path) in printed) == (False,) * 3
    shop.run("check", "--project", "--sarif", "--json", code=2)


def test_a_file_url_keeps_the_homes_path_out_of_the_lock_file(home):
    home.commit("shop")
    home.skill("kit/skills/pdf")
    home.commit("kit")
    shop = home / "shop"
    home.run("install", f"file://{home / 'kit'}", "pdf", "--project", "--yes", cwd=shop)
    assert str(home.path) not in (shop / ".agents/skills/skilld.lock.json").read_text()
    home.skill("kit/skills/pdf", description="Does more.")
    home.commit("kit")
    home.run("update", "--project", "--yes", cwd=shop)
    assert "Does more." in (shop / ".agents/skills/pdf/SKILL.md").read_text()
    assert str(home.path) not in (shop / ".agents/skills/skilld.lock.json").read_text()
