"""`install` and `search`, with real git repositories and a local HTTP server."""

import gzip
import io
import json
import lzma
import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest

from skilld.library.fetching.tree import MOST_BYTES, MOST_FILES
from tests.support.home import Home, skill_text, snapshot
from tests.support.installs import installed, locked
from tests.support.market import tar_of
from tests.support.terminal import on_terminal

GOOD = ("pack/good/SKILL.md", skill_text("good"))


def test_install_shows_files_scripts_and_lint_then_records_the_origin(upstream):
    upstream.write(upstream.repo / "skills/pdf/SKILL.md", skill_text("pdf", "Use when: asked"))
    upstream.link(upstream.repo / "skills/pdf/README.md", "SKILL.md")
    commit = upstream.commit(upstream.repo)
    assert "pdf, notes" in upstream.run("install", "acme/skills", "--yes", code=1).stderr.replace(
        " and ", ", "
    ).replace("review, ", "")
    shown = upstream.run("install", "acme/skills", "pdf", code=1).stdout
    assert "scripts/fill  (script)" in shown
    assert "unquoted-colon" in shown
    assert not upstream.managed.exists()
    upstream.run("install", "acme/skills", "pdf", "--yes")
    assert snapshot(upstream.managed / "pdf") == snapshot(upstream.repo / "skills/pdf")
    assert {key: locked(upstream)["pdf"][key] for key in ("source", "path", "commit")} == {
        "source": "https://github.com/acme/skills.git",
        "path": "skills/pdf",
        "commit": commit,
    }
    assert "installed already" in upstream.run("install", "acme/skills", "pdf").stdout
    upstream.run("install", "acme/skills", "--all", "--yes")
    assert installed(upstream) == ["notes", "pdf", "review"]
    upstream.run("undo", "--yes")
    assert installed(upstream) == list(locked(upstream)) == ["pdf"]


@pytest.mark.parametrize(
    "source",
    [
        "acme/skills/skills/pdf@v1",
        "https://github.com/acme/skills/tree/v1/skills/pdf",
        "file://{repo}#v1 pdf",
        "{repo} --ref {short} --path skills/pdf",
    ],
)
def test_ref_and_subfolder(upstream, source):
    upstream.git(upstream.repo, "tag", "-a", "-m", "One", "v1")
    upstream.skill(upstream.repo / "skills/pdf", description="Later.")
    upstream.commit(upstream.repo)
    upstream.run("install", *source.format(repo=upstream.repo, short=upstream.first[:9]).split(), "--yes")
    assert (installed(upstream), locked(upstream)["pdf"]["commit"]) == (["pdf"], upstream.first)


@pytest.mark.parametrize("kind", ["folder", "zip", "gztar", "url"])
def test_folders_and_archives(home, market, kind):
    source = home.skill("src/pdf")
    home.write("src/pdf/run", "#!/bin/sh").chmod(0o755)
    if kind != "folder":
        source = shutil.make_archive(home / "pack", "zip" if kind == "url" else kind, home / "src")
    if kind == "url":
        market.files["/pack.zip"] = (home / "pack.zip").read_bytes()
        source = market.url.replace("//", "//me:hunter2@") + "/pack.zip"
    code, shown = on_terminal(home, "install", source, typed="y\n")
    assert (code, "Downloading" in shown) == (0, kind == "url")
    assert snapshot(home.managed / "pdf") == snapshot(home / "src/pdf")
    assert "hunter2" not in shown + repr(snapshot(home / ".local"))


def test_marketplace(upstream):
    plugins = [
        {"name": "own", "source": "./", "skills": ["./tools/one", "./tools/two"]},
        {
            "name": "far",
            "source": {
                "source": "git-subdir",
                "url": "acme/skills",
                "path": "plugins/kit",
                "sha": upstream.first,
            },
        },
        {"name": "packaged", "source": {"source": "npm", "package": "x"}},
    ]
    upstream.write("shop/.claude-plugin/marketplace.json", json.dumps({"name": "shop", "plugins": plugins}))
    for name in ("one", "two"):
        upstream.skill(f"shop/tools/{name}")
    upstream.run("install", "shop", "own", "--yes")
    assert installed(upstream) == ["one", "two"]
    assert "npm" in upstream.run("install", "shop", "packaged", "--yes", code=1).stderr
    assert "skipped packaged:" in upstream.run("install", "shop", "--all", "--yes", code=1).stdout
    assert locked(upstream)["review"]["path"] == "plugins/kit/skills/review"


def catalogs(home, **sources):
    home.configure(
        "lib",
        more="".join(f'[[catalogs]]\nname = "{name}"\nsource = "{url}"\n' for name, url in sources.items()),
    )


def test_search_pages_through_catalogs_and_install_takes_their_names(upstream, market):
    for number in range(45):
        market.offer(f"m{number}", "Fills in forms.", tags=["pdf"] if number == 44 else None)
    upstream.skill("lib/local", description="Forms in a PDF.")
    catalogs(upstream, shop=market.url, hub="acme/skills")
    assert len(upstream.json("search", "forms")["results"]) == 46
    assert sum("page=" in request for request in market.requests) == 3
    assert [(row["name"], row["where"]) for row in upstream.json("search", "PDF")["results"]] == [
        ("pdf", "hub"),
        ("local", "lib"),
        ("m44", "shop"),
    ]
    assert "m44" in [row["name"] for row in upstream.json("search", "pdf", "fills")["results"][:3]]
    upstream.run("install", "shop", "m44", "--yes")
    assert locked(upstream)["m44"]["kind"] == "supermarket"
    market.fault = "500"
    assert [row["name"] for row in upstream.json("search", "pdf", code=1)["results"]] == ["pdf", "local"]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        pytest.param("stall", "timed out", marks=pytest.mark.slow),
        ("500", "500"),
        ("html", "JSON"),
        ("cut", "could not be read"),
        ("one page", "20 skills, of the 25"),
        ("long path", "does not hold"),
    ],
)
def test_server_that_fails_installs_nothing(home, market, fault, words):
    for number in range(25):
        market.offer(
            f"m{number}", more={"x" * 120: "Cut off by the server."} if fault == "long path" else None
        )
    market.fault = fault
    timeout = "1s" if fault == "stall" else "60s"
    assert words in home.run("install", market.url, "m1", "--yes", "--timeout", timeout, code=1).stderr
    assert not home.managed.exists()


@pytest.mark.slow
def test_git_server_that_stalls_times_out(home, market):
    market.fault = "stall"
    assert (
        "in time" in home.run("install", f"{market.url}/a/b.git", "--yes", "--timeout", "1s", code=1).stderr
    )


def link(name, to, kind=tarfile.SYMTYPE):
    return name, "", {"type": kind, "linkname": to}


def zip_of(name, content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(*GOOD)
        archive.writestr(name, content)
    return buffer.getvalue()


UNSAFE = {
    "parent": lambda _: tar_of(GOOD, ("pack/../../../out", "x")),
    "absolute": lambda out: tar_of(GOOD, (out, "x")),
    "absolute link": lambda out: tar_of(GOOD, link("pack/elsewhere", out)),
    "link out and back": lambda _: tar_of(GOOD, link("pack/good/a", "../../../pack/good/SKILL.md")),
    "chain of links": lambda _: tar_of(
        GOOD, link("pack/good/here", "."), link("pack/good/up", "here/../../..")
    ),
    "write through a link": lambda out: tar_of(GOOD, link("pack/good/d", out), ("pack/good/d/f", "x")),
    "hard link": lambda out: tar_of(GOOD, link("pack/good/a", out, tarfile.LNKTYPE)),
    "pipe": lambda _: tar_of(GOOD, ("pack/pipe", "", {"type": tarfile.FIFOTYPE})),
    "twice": lambda _: tar_of(GOOD, GOOD),
    "too many": lambda _: tar_of(GOOD, *[("d", "", {"type": tarfile.DIRTYPE})] * MOST_FILES),
    "too large": lambda _: zip_of("zeros", bytes(MOST_BYTES)),
    "zip parent": lambda _: zip_of("..\\out", "x"),
    "cut short": lambda _: tar_of(GOOD)[:60],
    "bad checksum": lambda _: tar_of(GOOD)[:-8] + bytes(8),
    "cut between members": lambda _: gzip.decompress(tar_of(GOOD, ("pack/good/more", "x")))[:1024],
    "damaged xz": lambda _: (lambda data: data[:-30] + bytes(30))(
        lzma.compress(gzip.decompress(tar_of(GOOD)))
    ),
    "no archive": lambda _: b"Plain text.",
}
HUGE = ("too many", "too large")


@pytest.mark.parametrize(
    "case", [pytest.param(each, marks=pytest.mark.slow) if each in HUGE else each for each in UNSAFE]
)
def test_unsafe_archive_is_refused_whole(home, case):
    home.write("pack.tgz", UNSAFE[case](str(home / "out")))
    before = snapshot(home.top)
    assert "is refused" in home.run("install", "pack.tgz", "--all", "--yes", code=1).stderr
    assert snapshot(home.top) == before


def test_name_cannot_leave_the_managed_root(home):
    home.skill("src/folder", name="../../out")
    home.run("install", "src", "--yes")
    assert sorted(path.name for path in home.managed.iterdir()) == ["folder", "skilld.lock.json"]


def test_nothing_becomes_an_option_and_nothing_is_run(upstream):
    ran = upstream / "ran"
    trap = upstream.program("trap", f"echo > {ran}; cat")
    upstream.write(upstream.repo / ".gitattributes", "* filter=trap")
    upstream.commit(upstream.repo)
    upstream.git(".", "config", "--global", "filter.trap.smudge", trap)
    for arguments in (
        [f"--ref=--upload-pack={trap}", "acme/skills"],
        ["--", f"--upload-pack={trap}"],
        [f"ext::{trap}"],
        ["acme/skills", "--path", "../.."],
    ):
        upstream.run("install", "--yes", *arguments, code=1)
    upstream.run("install", "acme/skills", "pdf", "--yes")
    entry = locked(upstream)["pdf"]
    for skills in (
        {"x": {**entry, "source": f"--upload-pack={trap}"}},
        {"x": {**entry, "source": f"ext::{trap}"}},
        {"../x": entry},
    ):
        upstream.write(upstream.managed / "skilld.lock.json", json.dumps({"version": 1, "skills": skills}))
        upstream.run("install", "--yes", code=1)
    assert not ran.exists()


def test_dotfiles_give_the_same_skills_in_another_home(upstream, tmp_path_factory):
    upstream.write(
        "dotfiles/config.toml",
        '[[roots]]\npath = "skills"\nmanaged = true\n[skills.review]\nagents = ["codex"]',
    )
    upstream.write("dotfiles/.gitignore", "/skills/pdf")
    upstream.skill("dotfiles/skills/mine")
    upstream.env["SKILLD_CONFIG"] = "~/dotfiles/config.toml"
    upstream.run("install", f"file://{upstream.repo}", "--all", "--yes")
    upstream.run("disable", "notes", "--root", "dotfiles")
    upstream.commit("dotfiles")
    upstream.skill(upstream.repo / "skills/pdf", description="Later than the lock.")
    upstream.commit(upstream.repo)
    other = Home(tmp_path_factory.mktemp("other").resolve())
    other.env["SKILLD_CONFIG"] = "~/dotfiles/config.toml"
    other.git(".", "clone", upstream / "dotfiles")
    other.run("install", "--yes")
    for folder in (".claude/skills", ".agents/skills", ".codex/skills"):
        assert other.links(folder) == upstream.links(folder) != {}
    assert snapshot(other / "dotfiles/skills") == snapshot(upstream / "dotfiles/skills")


def test_install_skips_content_that_differs_from_the_hash(home):
    for name in ("a", "b"):
        home.skill(f"src/{name}")
    home.run("install", "src", "--all", "--yes")
    for name in ("a", "b"):
        shutil.rmtree(home.managed / name)
    home.skill("src/b", description="Changed.")
    assert "differs from the lock file's hash" in home.run("install", "--yes", code=1).stdout
    assert installed(home) == ["a"]


def test_what_the_hash_leaves_out_is_not_installed(home):
    home.write(home.skill("src/a") / "__pycache__/run.sh", "#!/bin/sh")
    home.run("install", "src", "--yes")
    assert list(snapshot(home.managed / "a")) == ["SKILL.md"]


def test_plugin_brings_its_own_skills_whatever_others_are_called(home):
    plugins = [{"name": name, "source": f"./{name}"} for name in ("one", "two")]
    home.write("shop/.claude-plugin/marketplace.json", json.dumps({"plugins": plugins}))
    for path in ("one/skills/review", "two/skills/review", "two/skills/two"):
        home.skill(f"shop/{path}", description=path)
    home.link("shop/.gemini/skills/mirror/SKILL.md", "../../../one/skills/review/SKILL.md")
    home.write("shop/README.md", "Not a skill.")
    home.link("shop/.gemini/skills/mirror-of-readme/SKILL.md", "../../../README.md")
    shutil.make_archive(home / "pack", "gztar", home.path, "shop")
    assert "name plugin:two" in home.run("install", "pack.tar.gz", "two", code=1).stdout
    assert "Install mirror" not in home.run("install", "pack.tar.gz", "--all", code=1).stdout
    home.run("install", "pack.tar.gz", "plugin:two", "--yes")
    assert locked(home)["review"]["path"] == "shop/two/skills/review"


def test_zip_that_has_lost_bytes_in_the_middle_is_refused(home):
    home.skill("src/pdf")
    whole = Path(shutil.make_archive(home / "pack", "zip", home / "src")).read_bytes()
    home.write("pack.zip", whole[:10] + whole[60:])
    assert "not a whole zip" in home.run("install", "pack.zip", "--yes", code=1).stderr
