"""What a source offers, and what becomes of its odd parts."""

import json
import os
import shutil

import pytest

from tests.support.home import skill_text
from tests.support.installs import installed, locked
from tests.support.terminal import on_terminal


def skipped(report):
    return {each["name"]: each["reason"] for each in report["skipped"]}


def test_bad_items_are_listed_and_the_rest_is_installed(upstream):
    plugins = [
        {"name": "kit", "source": "./plugins/kit"},
        {"name": "wrong", "source": "./nowhere"},
        {"name": "outside", "source": "../.."},
        {"name": "far", "source": {"source": "github", "repo": "acme/missing"}},
    ]
    upstream.write(upstream.repo / ".claude-plugin/marketplace.json", json.dumps({"plugins": plugins}))
    upstream.skill(upstream.repo / "skills/-odd")
    upstream.link(upstream.repo / "skills/pdf/key", "../../../.gitconfig")
    upstream.commit(upstream.repo)
    reasons = skipped(upstream.json("install", "acme/skills", "--all", "--yes", code=1))
    assert installed(upstream) == ["notes", "review"]
    assert reasons.keys() == {"wrong", "outside", "far", "-odd", "pdf"}
    assert "the link key leaves its source" in reasons["pdf"]


def test_one_unknown_name_does_not_stop_the_others(upstream):
    assert (
        "Did you mean notes"
        in skipped(upstream.json("install", "acme/skills", "pdf", "ntes", "-y", code=1))["ntes"]
    )
    assert installed(upstream) == ["pdf"]


@pytest.mark.parametrize("kind", ["git", "folder", "archive"])
def test_a_link_within_the_source_becomes_content(upstream, kind):
    upstream.write(upstream.repo / "handbook/rules.md", "Be kind.")
    upstream.link(upstream.repo / "handbook/latest", "rules.md")
    upstream.link(upstream.repo / "skills/pdf/handbook", "../../handbook")
    upstream.commit(upstream.repo)
    sources = {"git": "acme/skills", "folder": upstream.repo}
    source = sources.get(kind) or shutil.make_archive(upstream / "pack", "tar", upstream.repo)
    upstream.run("install", source, "pdf", "--yes")
    handbook = upstream.managed / "pdf/handbook"
    assert (handbook.is_symlink(), (handbook / "latest").read_text()) == (False, "Be kind.")
    if kind == "git":
        upstream.write(upstream.repo / "handbook/rules.md", "Be brief.")
        upstream.commit(upstream.repo)
        upstream.run("update", "--yes")
        assert (handbook / "rules.md").read_text() == "Be brief."


def add_submodule(home, path):
    home.write(home.repo / ".gitmodules", f'[submodule "x"]\n\tpath = {path}\n\turl = ../other.git\n')
    home.git(home.repo, "add", "-A")
    home.git(home.repo, "update-index", "--add", "--cacheinfo", f"160000,{home.first},{path}")
    home.git(home.repo, "commit", "-m", "A submodule")


def test_what_a_skill_will_lack_is_named_before_the_yes(upstream):
    pdf = upstream.repo / "skills/pdf"
    upstream.write(pdf / "SKILL.md", skill_text("pdf") + "Run ${CLAUDE_PLUGIN_ROOT}/bin/fill.\n")
    upstream.write(pdf / "font.ttf", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n")
    upstream.link(pdf / "built", "../../build/out")
    upstream.link(pdf / "top", "../..")
    add_submodule(upstream, "skills/pdf/vendor")
    said = upstream.run("install", "acme/skills", "pdf", code=1).stdout
    for words in (
        "${CLAUDE_PLUGIN_ROOT} is used in SKILL.md",
        "only a pointer in font.ttf",
        "built is a link to ../../build/out, which its source lacks",
        "top is a link to a folder that holds the link itself",
        "vendor is a submodule",
    ):
        assert words in said


def test_a_submodule_is_named_with_the_command_that_installs_from_it(upstream):
    add_submodule(upstream, "vendor/other")
    said = upstream.run("install", "acme/skills", "--path", "vendor", code=1).stderr
    assert "skilld install https://github.com/acme/other.git" in said


@pytest.mark.parametrize(("path", "code"), [(".vim/pack/theme", 0), (".claude/skills/other", 1)])
def test_all_minds_a_submodule_only_where_a_skill_would_be(upstream, path, code):
    add_submodule(upstream, path)
    result = upstream.run("install", "acme/skills", "--all", "--yes", code=code)
    assert installed(upstream) == ["notes", "pdf", "review"]
    assert ("other.git" in result.stdout + result.stderr) == bool(code)


@pytest.mark.parametrize(
    ("published", "offered"),
    [
        ("plugins/kit/skills/a", ["a"]),
        ("skills/a", ["a"]),
        (".codex/skills/a", ["a", "cut-release", "triage"]),
    ],
    ids=["marketplace", "collection", "dotfiles"],
)
def test_all_leaves_out_the_skills_of_a_sources_contributors(home, published, offered):
    for folder in (published, ".agents/skills/cut-release", ".claude/skills/triage"):
        home.skill(f"src/{folder}")
    if published.startswith("plugins"):
        marketplace = {"plugins": [{"name": "kit", "source": "./plugins/kit"}]}
        home.write("src/.claude-plugin/marketplace.json", json.dumps(marketplace))
    home.run("install", "src", "--all", "--yes")
    assert installed(home) == offered
    home.run("install", "src", "cut-release", "--yes")
    assert "cut-release" in installed(home)


def test_a_mirrored_skill_has_one_row_and_a_namesake_its_own(home):
    for folder in ("skills", ".claude/skills", ".cursor/skills", "dist/codex/skills"):
        for name in "ab":
            home.skill(f"src/{folder}/{name}", description="For Cursor." if "cursor" in folder else "Works.")
    home.skill("src/other/team/b", description="Another skill.")
    listed = home.json("install", "src", "--list")["skills"]
    assert [each["path"] for each in listed] == ["skills/a", "skills/b", "other/team/b"]
    assert home.run("install", "src", "--all", "--yes").stdout.count("taken from") == 1


@pytest.mark.parametrize("file", ["skill.md", "a/Skill.md", "skills/a/SKILL.MD"])
def test_a_misnamed_file_is_given_as_the_cause(home, file):
    path = home.write(f"src/{file}", skill_text("a"))
    for arguments in (["src"], ["src", "--all"], [path]):
        assert (
            f"{path.name} is no skill, as its name is not exactly"
            in home.run("install", *arguments, code=1).stderr
        )
    assert "not exactly SKILL.md" in home.run("install", "src", "--list").stdout


def test_a_page_called_skill_md_does_not_disturb_real_skills(home):
    home.write(home.skill("src/a").parent / "docs/skill.md", "About skills.")
    home.run("install", "src", "--all", "--yes")
    assert installed(home) == ["a"]


def test_all_takes_what_the_author_offers_and_the_rest_can_be_named(upstream):
    kit = upstream.repo / "plugins/kit"
    upstream.write(
        upstream.repo / "skills/wip/SKILL.md", "---\nname: wip\nmetadata:\n  internal: true\n---\n"
    )
    for folder in (
        upstream.repo / "test/fixtures/sample",
        upstream.repo / "skills/test/flaky",
        kit / "retired/old",
    ):
        upstream.skill(folder)
    upstream.write(kit / ".claude-plugin/plugin.json", json.dumps({"skills": ["./skills/review"]}))
    marketplace = {"plugins": [{"name": "kit", "source": "./plugins/kit"}]}
    upstream.write(upstream.repo / ".claude-plugin/marketplace.json", json.dumps(marketplace))
    upstream.commit(upstream.repo)
    listed = upstream.json("install", "acme/skills", "--list")["skills"]
    assert {each["name"]: each["note"] for each in listed if not each["offered"]} == {
        "wip": "marked internal",
        "sample": "test data",
        "old": "not listed by its plugin",
    }
    upstream.run("install", "acme/skills", "--all", "--yes")
    assert installed(upstream) == ["flaky", "notes", "pdf", "review"]
    upstream.run("install", "acme/skills", "wip", "sample", "old", "--yes")
    assert len(installed(upstream)) == 7


def test_a_remote_plugin_gives_the_skills_that_its_marketplace_lists(upstream):
    plugin = {
        "name": "far",
        "source": {"source": "github", "repo": "acme/skills"},
        "skills": ["./skills/pdf"],
    }
    upstream.write("shop/.claude-plugin/marketplace.json", json.dumps({"plugins": [plugin]}))
    upstream.run("install", "shop", "far@shop", "--yes")
    assert installed(upstream) == ["pdf"]


def test_names_that_cannot_be_written_here_refuse_only_their_own_skill(upstream):
    """A name that is too long stands in for two that differ only in case: neither can be written."""
    blob = upstream.git(upstream.repo, "rev-parse", "HEAD:skills/pdf/SKILL.md").stdout.strip()
    for folder in ("docs", "skills/pdf"):
        upstream.git(
            upstream.repo, "update-index", "--add", "--cacheinfo", f"100644,{blob},{folder}/{'x' * 300}"
        )
    upstream.git(upstream.repo, "commit", "-m", "Long names")
    assert list(skipped(upstream.json("install", "acme/skills", "--all", "--yes", code=1))) == ["pdf"]
    assert installed(upstream) == ["notes", "review"]


def test_a_terminal_gets_a_picker_with_descriptions(upstream):
    upstream.skill(upstream.repo / "skills/pdf", description="Fills in forms.")
    upstream.commit(upstream.repo)
    code, screen = on_terminal(upstream, "install", "acme/skills", typed="9\n/forms\n1 review\ny\n")
    assert (code, installed(upstream)) == (0, ["pdf", "review"])
    assert "9 is not in the list" in screen
    assert screen.count("Fills in forms.") == 2


def test_the_preview_leads_with_scripts_and_folds_the_data_files(home):
    for number in range(40):
        home.write(home.skill("src/a") / f"data/{number}.json", "{}")
    home.write("src/a/z.py", "print()")
    lines = home.run("install", "src", code=1).stdout.splitlines()
    assert (len(lines), lines[2].endswith("z.py  (script)")) == (4, True)
    assert "data/39.json" in home.run("install", "src", "-v", code=1).stdout


def test_a_supermarket_with_registries_is_read_and_its_digest_is_checked(home, market):
    market.offer("forms")
    home.run("install", market.url, "--yes")
    market.has_registries = True
    market.offer("forms", more={"more.md": "More."})
    market.fault = "other archive"
    assert "differs from its digest" in home.run("update", "forms", "--yes", code=1).stderr
    market.fault = None
    home.run("update", "--yes")
    assert locked(home)["forms"]["path"] == "main/kit/forms"
    assert sorted(os.listdir(home.managed / "forms")) == ["SKILL.md", "more.md"]


@pytest.mark.parametrize("agreed", [True, False])
def test_init_offers_public_catalogs(upstream, agreed):
    for owner in ("anthropics/skills", "openai/skills", "obra/superpowers"):
        upstream.link(f"hub/{owner}.git", upstream.repo)
    assert "anthropics/skills" in upstream.run("init", *(["--yes"] if agreed else [])).stdout
    results = upstream.json("search", "review")["results"]
    assert sum(not each["local"] for each in results) == (3 if agreed else 0)
