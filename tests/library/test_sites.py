"""A web site with a `.well-known` index of skills, served from a folder by Python's own server."""

import functools
import hashlib
import json
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.home import skill_text
from tests.support.installs import installed, locked
from tests.support.market import tar_of

SCHEMA = "https://schemas.agentskills.io/discovery/0.2.0/schema.json"
INDEX = ".well-known/agent-skills"


class _Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        if not self.path.startswith("/moved/.well-known"):
            return super().do_GET()
        self.send_response(301)
        self.send_header("Location", self.path.replace("/moved/", "/docs/"))
        return self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def site(home):
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(_Handler, directory=home / "www")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def row(home, name, content, top="www", **more):
    """Publish a SKILL.md, or given bytes an archive, and return its row for the index."""
    kind, url = ("archive", f"{name}.bin") if isinstance(content, bytes) else ("skill-md", f"{name}/SKILL.md")
    digest = hashlib.sha256(home.write(f"{top}/{INDEX}/{url}", content).read_bytes()).hexdigest()
    return {
        "name": name,
        "type": kind,
        "description": "Listed.",
        "url": url,
        "digest": f"sha256:{digest}",
        **more,
    }


def publish(home, *rows, top="www", schema=SCHEMA):
    home.write(f"{top}/{INDEX}/index.json", json.dumps({"$schema": schema, "skills": rows}))


def test_a_site_installs_and_updates_with_edits_kept(home, site):
    def pack(text):
        return row(home, "pack", tar_of(("SKILL.md", skill_text("pack")), ("notes.md", text)))

    publish(home, row(home, "a", skill_text("a")), pack("One."), row(home, "old", skill_text("old")))
    assert [each["name"] for each in home.json("install", site, "--list")["skills"]] == ["a", "old", "pack"]
    home.run("install", site, "--all", "--yes")
    assert home.json("outdated")["new"] == []
    mine = home.write(home.managed / "a/SKILL.md", skill_text("a") + "Mine.\n")
    publish(home, row(home, "a", skill_text("a", "Better.")), pack("Two."), row(home, "b", skill_text("b")))
    report = home.json("outdated", code=1)
    assert [each["state"] for each in report["skills"]] == ["outdated", "removed", "outdated"]
    assert [each["name"] for each in report["new"]] == ["b"]
    home.run("update", "a", "pack", "--yes")
    assert mine.read_text() == skill_text("a", "Better.") + "Mine.\n"
    assert (home.managed / "pack/notes.md").read_text() == "Two."
    shutil.rmtree(home / "www/.well-known")
    assert {each["state"] for each in home.json("outdated", code=1)["skills"]} == {"unreachable"}


def test_each_bad_row_is_refused_and_the_rest_installs(home, site):
    secret = home.write("secret.tgz", tar_of(("SKILL.md", skill_text("local"))))
    bad = {
        "text": ("differs from its digest", skill_text("text"), {"digest": "sha256:" + "0" * 64}),
        "pack": ("differs from its digest", secret.read_bytes(), {"digest": "sha256:" + "0" * 64}),
        "bare": ("no SHA-256 digest", skill_text("bare"), {"digest": None}),
        "later": ("its type, oci", skill_text("later"), {"type": "oci"}),
        "local": ("no HTTP address", secret.read_bytes(), {"url": f"file://{secret}"}),
        "out": ("leaves its folder", tar_of(("SKILL.md", skill_text("out")), ("../x", "")), {}),
    }
    rows = [row(home, name, content, **more) for name, (_, content, more) in bad.items()]
    publish(home, *rows, row(home, "a", skill_text("a")), {"name": "../b"}, "no row")
    reasons = {
        each["name"]: each["reason"] for each in home.json("install", site, "--all", "-y", code=1)["skipped"]
    }
    assert installed(home) == ["a"]
    assert [name for name, (words, _, _) in bad.items() if words not in reasons[name]] == []
    assert "not a plain one" in reasons["../b"]


@pytest.mark.parametrize(
    "path",
    ["docs a", "moved/ a", f"docs/{INDEX}/index.json a", f"docs/{INDEX}/a", f"docs/{INDEX}/a/SKILL.md"],
)
def test_an_index_below_a_path_is_found_from_any_of_its_addresses(home, site, path):
    publish(home, *(row(home, name, skill_text(name), "www/docs") for name in "ab"), top="www/docs")
    home.run("install", *f"{site}/{path}".split(), "--yes")
    assert (installed(home), locked(home)["a"]["kind"]) == (["a"], "site")


def test_the_earlier_index_gives_files_and_a_skill_from_npm_skills_follows_it(home, site):
    folder = home.skill("www/.well-known/skills/a")
    shutil.copytree(folder, home.common / "a")
    url = f"{site}/.well-known/skills/a/SKILL.md"
    record = {"source": "127.0.0.1", "sourceType": "well-known", "sourceUrl": url}
    home.write(".agents/.skill-lock.json", json.dumps({"version": 3, "skills": {"a": record}}))
    home.run("adopt", "a", "--yes")
    home.write(folder / "references/a b#.md", "More.")
    rows = [
        {"name": "a", "files": ["SKILL.md", "references/a b#.md"]},
        {"name": "b", "files": ["../x", "SKILL.md"]},
    ]
    home.write(folder.parent / "index.json", json.dumps({"skills": rows}))
    home.run("update", "--yes")
    assert (home.managed / "a/references/a b#.md").read_text() == "More."
    assert "leaves its folder" in home.run("install", site, "b", "--yes", code=1).stderr


def test_a_site_without_an_index_or_with_a_later_one_is_explained(home, site):
    assert "has no `.well-known` index" in home.run("install", site, code=1).stderr
    publish(home, row(home, "a", skill_text("a")), schema="https://example.com/9")
    assert "which skilld does not know" in home.run("install", site, code=1).stderr
