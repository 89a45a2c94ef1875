"""No command lets a secret out: into a shared root, a project, a lock file or an export."""

import json
import os
import zipfile

import pytest

from skilld.base.paths import locate
from skilld.base.problems import SkilldError
from skilld.cli.parser import GROUPS
from skilld.journal.steps import Step
from skilld.links.store import Store
from skilld.operations.committing import commit
from skilld.operations.operation import Operation
from skilld.skills.private_files import private_files, topmost
from tests.support.home import codes, skill_text, snapshot
from tests.support.market import tar_of
from tests.support.prepared import prepared
from tests.support.secrets import OTHER_TOKEN, PLAIN, TOKEN, UNSHAPED, holders

LEAKY = skill_text("a") + f"Use {TOKEN} to sign in.\n"


@prepared
def shared(home):
    """The managed root and `team` are shared, `mine` is not, and `shop` is a project."""
    home.configure("dotfiles managed = true\nshared = true", "team shared = true", "mine")
    home.git("shop", "init", "--template=")
    home.commit("shop")
    return home


def in_shared_places(home, secret):
    return holders(secret, *(home / name for name in ("dotfiles", "team", "shop", "out")))


def leaky_in(folder):
    return lambda home: home.write(f"{folder}/SKILL.md", LEAKY)


def clean_and_draft(home):
    home.skill("team/a")
    home.write("draft.md", LEAKY)


def with_leftover_copy(home):
    home.skill("team/a")
    home.write(".claude/skills/a/SKILL.md", LEAKY)


def cleaned_by_hand(home):
    home.write("team/a/SKILL.md", LEAKY)
    home.sync()
    home.skill("team/a")


def lost(home):
    home.write("team/a/SKILL.md", LEAKY)
    home.sync()
    (home / "team/a/SKILL.md").unlink()
    home.sync()


def cleaned_by_edit(home):
    home.write("team/a/SKILL.md", LEAKY)
    home.run("edit", "a", "--yes", stdin=skill_text("a"))


def moved_out(home):
    home.write("team/a/SKILL.md", LEAKY)
    home.run("move", "a", "--root", "mine", "--yes")


def source_gains_it(*options):
    def prepare(home):
        home.skill("source/a")
        home.run("install", "~/source/a", "--yes", *options, cwd=home / "shop")
        home.write("source/a/SKILL.md", LEAKY)

    return prepare


def edited_too(home):
    source_gains_it()(home)
    home.write("dotfiles/a/notes.md", "Mine.\n")


def only_in_lock_file(home):
    home.configure("dotfiles managed = true", "team shared = true", "mine")
    home.write("source/a/SKILL.md", LEAKY)
    home.run("install", "~/source/a", "--yes")
    (home / "dotfiles/a").rename(home / "aside")
    home.configure("dotfiles managed = true\nshared = true", "team shared = true", "mine")


def in_archive(home):
    home.write("a.tar.gz", tar_of(("a/SKILL.md", LEAKY)))


def in_repository(home):
    home.write("hub/acme/kit.git/a/SKILL.md", LEAKY)
    home.commit("hub/acme/kit.git")
    home.git(".", "config", "--global", f"url.file://{home.path}/hub/.insteadOf", "https://github.com/")


def linked_from_shared_folder(home):
    home.configure(more='[leaks]\npaths = ["~/team"]\n[[targets]]\npath = "~/team/skills"\n')
    home.write(home.managed / "a/SKILL.md", LEAKY)
    home.sync()


WRITERS = {
    "add": (lambda home: home.write("draft.md", LEAKY), "add a --file ~/draft.md --yes"),
    "edit": (clean_and_draft, "edit a --file ~/draft.md --yes"),
    "adopt": (leaky_in(".claude/skills/a"), "adopt a --yes"),
    "adopt all": (leaky_in(".claude/skills/a"), "adopt --all --root team --yes"),
    "move": (leaky_in("mine/a"), "move a --root team --yes"),
    "resolve": (with_leftover_copy, "resolve a --keep copy --yes"),
    "restore": (cleaned_by_hand, "restore a --yes"),
    "restore lost": (lost, "restore --lost --yes"),
    "undo edit": (cleaned_by_edit, "undo --yes"),
    "undo move": (moved_out, "undo --yes"),
    "install folder": (leaky_in("source/a"), "install ~/source/a --yes"),
    "install archive": (in_archive, "install ~/a.tar.gz --yes"),
    "install repository": (in_repository, "install acme/kit --yes"),
    "install lock file": (only_in_lock_file, "install --yes"),
    "install into project": (leaky_in("mine/a"), "install a --project --yes"),
    "update": (source_gains_it(), "update --yes"),
    "update with merge": (edited_too, "update --yes"),
    "update project": (source_gains_it("--project"), "update --project --yes"),
    "export zip": (leaky_in("mine/a"), "export a --zip --to ~/out"),
    "export folder": (leaky_in("mine/a"), "export a --to ~/out"),
    "eject": (linked_from_shared_folder, "eject --yes"),
}
# These write no file of a skill, or only by way of `adopt` and `install`.
OTHERS = """
    init service run sync status log list why show disable enable set host check hook dismiss delete outdated
    search history ui slim connect disconnect workspace completion agents suggest load
"""


def test_every_command_is_known_to_write_skills_or_not():
    writers = {"rename", *(command.split()[0] for _, command in WRITERS.values())}
    assert {name for commands in GROUPS.values() for name in commands} == writers | set(OTHERS.split())


@pytest.mark.parametrize("case", WRITERS)
def test_no_command_lets_a_planted_token_out(shared, case):
    prepare, command = WRITERS[case]
    prepare(shared)
    arguments = [each.replace("~", str(shared.path)) for each in command.split()]
    result = shared.run(*arguments, code=1, cwd=shared / "shop")
    said = result.stdout + result.stderr
    assert "would leak: An access token (token)" in said
    assert TOKEN not in said
    assert in_shared_places(shared, TOKEN) == []


def test_a_skill_that_git_ignores_by_name_is_not_shared_by_a_rename(shared):
    shared.write("team/.gitignore", "a/\n")
    shared.write("team/a/SKILL.md", LEAKY)
    shared.commit("team")
    assert "would leak" in shared.run("rename", "a", "b", "--yes", code=1).stderr
    shared.skill("team/a")
    shared.run("rename", "a", "b", "--yes")
    assert ((shared / "team/b").exists(), shared.git("team", "status", "--porcelain").stdout) == (True, "")


def test_the_transaction_stops_what_no_preview_has_seen(shared):
    draft = shared.write("draft/a/SKILL.md", LEAKY).parent
    before = snapshot(shared / "team")
    with pytest.raises(SkilldError, match="would leak"):
        commit(Store(locate()), Operation("new", (Step(f"{shared.path}/team/a", None, str(draft)),)))
    assert snapshot(shared / "team") == before


def test_automatic_adoption_passes_the_gate(shared):
    shared.configure(
        "dotfiles managed = true\nshared = true", more='[library]\nadopt = "auto"\nquiet = "100ms"'
    )
    shared.write(".claude/skills/a/SKILL.md", LEAKY)
    shared.skill(".claude/skills/b")
    shared.skill(".claude/skills/c")
    needed = shared.write(".claude/skills/c/.env", PLAIN)
    shared.run("adopt", "--for-daemon", "timer")
    assert sorted(os.listdir(shared / "dotfiles")) == ["b"]
    assert needed.exists()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        pytest.param("huge.log", "A line.\n" * 1_200_000 + TOKEN, marks=pytest.mark.slow),
        pytest.param("one-line.json", " " * ((8 << 20) - 20) + TOKEN, marks=pytest.mark.slow),
        ("cookies.db", b"SQLite format 3\0\x10" + TOKEN.encode() + b"\0"),
        ("notes.txt", f"Use {TOKEN}\r\n".encode("utf-16")),
        ("run.sh", f"curl -H 'Authorization: token {UNSHAPED}' https://example.com"),
    ],
    ids=["huge", "across two pieces", "binary", "utf-16", "header"],
)
def test_a_token_is_found_in_any_kind_of_file(shared, name, content):
    shared.skill("mine/a")
    shared.write(f"mine/a/{name}", content)
    assert codes(shared.json("export", "a", "--zip", code=1)) == ["leak"]
    assert shared.json("check", "leaks", "mine/a", code=1)["findings"][0]["rule"] == "token"
    assert not (shared / "a.zip").exists()


def test_one_token_cannot_take_the_place_of_another(shared):
    shared.write("team/a/SKILL.md", LEAKY)
    shared.run("edit", "a", "--yes", stdin=LEAKY + "More.\n")
    shared.run("edit", "a", "--yes", stdin=LEAKY.replace(TOKEN, OTHER_TOKEN), code=1)
    assert in_shared_places(shared, OTHER_TOKEN) == []


def ignored_by_its_git(home):
    home.write("mine/.gitignore", ".env\ntoken.json\nlogs/\n")
    home.commit("mine")
    return [".env", "logs", "token.json"]


def without_git(home):
    return [".env"]


def wholly_ignored(home):
    home.write("mine/.gitignore", "*\n")
    home.commit("mine")
    return [".env"]


def with_own_gitignore(home):
    home.write("mine/a/.gitignore", "token.json\n")
    return [".env", "token.json"]


def in_a_checkout_of_its_own(home):
    home.write("mine/a/.gitignore", ".env\n")
    home.commit("mine/a")
    home.git("mine/a", "remote", "add", "origin", f"https://me:{PLAIN}@example.com/a.git")
    return [".env", ".git"]


SHARERS = {
    "export a --to out": "out/a",
    "install a --project --yes": "shop/.agents/skills/a",
    "install ../mine/a --yes": "dotfiles/a",
    "move a --root team --yes": "team/a",
    "adopt a --yes": "dotfiles/a",
}


def skill_with_private_files(home):
    for name in (".env", ".env.example", "token.json", "logs/run.txt"):
        home.write(f"mine/a/{name}", f"{PLAIN}\n" if name == ".env" else "Text.\n")
    return home.skill("mine/a")


@pytest.mark.parametrize("prepare", [ignored_by_its_git, without_git, wholly_ignored, with_own_gitignore])
def test_which_files_are_private(home, prepare):
    folder = skill_with_private_files(home)
    behind = prepare(home)
    paths = {name: str(folder / name) for name in snapshot(folder)}
    assert topmost(private_files(str(folder), paths)) == behind


@pytest.mark.parametrize("command", SHARERS)
@pytest.mark.parametrize("prepare", [ignored_by_its_git, with_own_gitignore, in_a_checkout_of_its_own])
def test_private_files_stay_behind_and_are_named(shared, prepare, command):
    skill_with_private_files(shared)
    behind = prepare(shared)
    everything = set(os.listdir(shared / "mine/a"))
    said = shared.run(*command.split(), cwd=shared / ("." if "export" in command else "shop")).stdout
    assert set(os.listdir(shared / SHARERS[command])) == everything - set(behind)
    [line] = [line for line in said.splitlines() if "Left behind" in line]
    assert all(name in line for name in set(behind) - {".git"})
    assert in_shared_places(shared, PLAIN) == []


def test_a_zip_lacks_an_ignored_file_that_a_link_leads_to(shared):
    shared.skill("mine/a")
    shared.write("mine/common/keys.json", PLAIN)
    shared.write("mine/.gitignore", "keys.json\n")
    shared.link("mine/a/settings.json", "../common/keys.json")
    shared.commit("mine")
    assert shared.json("export", "a", "--zip")["skills"][0]["left_behind"] == ["settings.json"]
    assert zipfile.ZipFile(shared / "a.zip").namelist() == ["a/SKILL.md"]


def test_a_link_of_skillds_in_a_project_has_shared_nothing(shared):
    shared.write("mine/a/SKILL.md", LEAKY)
    shared.run("set", "add", "work", "a")
    shared.run("set", "use", "work", "--project", cwd=shared / "shop")
    assert (
        "would leak" in shared.run("install", "a", "--project", "--yes", code=1, cwd=shared / "shop").stderr
    )


def test_what_stays_behind_is_no_edit_and_no_update(shared):
    shared.skill("mine/a")
    shared.write("mine/a/.env", PLAIN)
    shared.run("install", shared / "mine/a", "--project", "--yes", cwd=shared / "shop")
    [skill] = shared.json("outdated", "--project", cwd=shared / "shop")["skills"]
    assert (skill["state"], skill["modified"]) == ("current", False)


def test_undo_of_a_move_brings_back_what_stayed_behind(shared):
    shared.skill("mine/a")
    in_a_checkout_of_its_own(shared)
    shared.write("mine/a/.env", PLAIN)
    before = snapshot(shared / "mine")
    assert (
        "It goes to the trash with the original" in shared.run("move", "a", "--root", "team", "--yes").stdout
    )
    shared.run("undo", "--yes")
    assert snapshot(shared / "mine") == before


def test_an_ignored_secret_comes_back_to_a_shared_root_and_survives_an_update(shared):
    for name in "ab":
        shared.skill(f"source/{name}")
    shared.run("install", "source", "--all", "--yes")
    shared.write("dotfiles/.gitignore", "a/.env\n")
    shared.write("dotfiles/b/.gitignore", ".env\n")
    secrets = [shared.write(f"dotfiles/{name}/.env", f"GITHUB={TOKEN}\n") for name in "ab"]
    shared.commit("dotfiles")
    for name in "ab":
        shared.skill(f"source/{name}", description="Does more.")
    for command, are_there in (
        ("update", True),
        ("delete a b", False),
        ("undo", True),
        ("delete a b", False),
    ):
        shared.run(*command.split(), "--yes")
        assert [each.exists() for each in secrets] == [are_there, are_there]
    for name, secret in zip("ab", secrets, strict=True):
        shared.run("restore", name, "--yes")
        assert secret.exists()


def test_a_public_skill_with_its_authors_home_can_be_shared_deleted_and_brought_back(shared):
    in_repository(shared)
    shared.write("hub/acme/kit.git/a/SKILL.md", skill_text("a") + "cd /Users/vbrandt/src\n")
    shared.commit("hub/acme/kit.git")
    for command in ("install acme/kit", "delete a", "undo", "install a --project"):
        shared.run(*command.split(), "--yes", cwd=shared / "shop")
    assert codes(shared.json("export", "a", "--zip")) == ["leak"]  # a warning, as it exits 0


@pytest.mark.parametrize("options", [["--project"], []], ids=["project", "library"])
def test_the_token_in_an_address_stays_on_this_machine_and_still_updates(shared, market, options):
    def run(*arguments):
        return shared.run(*arguments, *options, cwd=shared / "shop").stdout

    market.files["/p.tar.gz"] = tar_of(("a/SKILL.md", skill_text("a")))
    said = run("install", f"{market.url}/p.tar.gz?sha=v1&private_token={PLAIN}", "--yes")
    market.files["/p.tar.gz"] = tar_of(("a/SKILL.md", skill_text("a", "Does more.")))
    said += run("update", "--yes") + run("list", "--json")
    assert "changes SKILL.md" in said
    assert [PLAIN in each for each in market.requests] == [True, True]
    assert PLAIN not in said
    assert holders(PLAIN, shared.path) == [str(shared.state / "addresses.json")]
    assert (shared.state / "addresses.json").stat().st_mode & 0o777 == 0o600
    lock_file = shared / ("shop/.agents/skills" if options else "dotfiles") / "skilld.lock.json"
    assert json.loads(lock_file.read_text())["skills"]["a"]["source"] == f"{market.url}/p.tar.gz?sha=v1"


def test_a_token_in_an_old_lock_file_is_reported_and_leaves_with_the_next_update(shared, market):
    market.files["/p.tar.gz"] = tar_of(("a/SKILL.md", skill_text("a")))
    shared.run("install", f"{market.url}/p.tar.gz", "--yes")
    lock_file = shared / "dotfiles/skilld.lock.json"
    lock_file.write_text(lock_file.read_text().replace(".gz", f".gz?private_token={UNSHAPED}"))
    shared.run("check", "leaks", code=1)
    assert UNSHAPED not in shared.run("list", "--json").stdout
    market.files["/p.tar.gz"] = tar_of(("a/SKILL.md", skill_text("a", "Does more.")))
    shared.run("update", "--yes", code=None)
    shared.run("outdated")
    assert UNSHAPED in market.requests[-1]
    assert in_shared_places(shared, UNSHAPED) == []


def test_a_set_keeps_no_credential_in_the_policy(shared, market):
    market.files["/p.tar.gz"] = tar_of(("a/SKILL.md", skill_text("a")))
    address = f"{market.url}/p.tar.gz?token={PLAIN}"
    shared.run("install", address, "--yes")
    assert shared.json("set", "add", "work", f"from:{address}")["sets"][0]["skills"] == ["a"]
    assert PLAIN not in shared.policy.read_text()


def test_archives_that_differ_only_in_their_query_each_update_from_their_own(shared, market):
    market.answer = lambda _, query: tar_of((f"{query['pack']}/SKILL.md", skill_text(query["pack"], text)))
    text = "Does a thing."
    for name in "ab":
        shared.run("install", f"{market.url}/get.tar.gz?pack={name}", "--yes")
    text = "Does more."
    shared.run("update", "--yes")
    assert [text in (shared / f"dotfiles/{name}/SKILL.md").read_text() for name in "ab"] == [True, True]


@pytest.fixture
def packs(shared, market):
    """Serves a skill for each value of `pack`. `versions` has what each says, and lacks a refused one."""
    shared.versions = {"stable": "One.", "beta": "Beta one.", None: "The default."}
    shared.address = lambda pack: f"{market.url}/get.tar.gz?pack={pack}&token={PLAIN}"

    def answer(_, query):
        text = shared.versions.get(query.get("pack"))
        return text and tar_of(("a/SKILL.md", skill_text("a", text)))

    market.answer = answer
    shared.run("install", shared.address("stable"), "--yes")
    return shared


def description_of(home, skill="dotfiles/a"):
    return (home / skill / "SKILL.md").read_text().split("description: ")[1].split("\n")[0]


@pytest.mark.parametrize(("options", "code"), [("--list", 0), ("--yes", 1), ("--project --yes", 0)])
def test_an_archive_that_differs_only_in_its_query_never_takes_over_an_update(packs, options, code):
    packs.run("install", packs.address("beta"), *options.split(), code=code, cwd=packs / "shop")
    packs.versions.update(stable="Two.", beta="Beta two.")
    packs.run("update", "--yes")
    assert description_of(packs) == "Two."
    if "--project" in options:
        packs.run("update", "--project", "--yes", cwd=packs / "shop")
        assert description_of(packs, "shop/.agents/skills/a") == "Beta two."
    assert holders(PLAIN, packs.path) == [str(packs.state / "addresses.json")]


def test_undo_brings_back_the_archive_that_a_skill_came_from(packs):
    for command in (["delete", "a"], ["install", packs.address("beta")], ["undo"], ["undo"]):
        packs.run(*command, "--yes")
    packs.versions["stable"] = "Two."
    packs.run("update", "--yes")
    assert description_of(packs) == "Two."


def test_a_machine_that_lacks_the_query_asks_for_it_and_leaves_the_lock_file_alone(packs):
    (packs.state / "addresses.json").unlink()
    before = snapshot(packs / "dotfiles")
    assert "whole address" in packs.run("update", "--yes", code=1).stdout
    packs.run("install", packs.address("stable"), "--yes")
    assert snapshot(packs / "dotfiles") == before
    packs.versions["stable"] = "Two."
    packs.run("update", "--yes")
    assert description_of(packs) == "Two."


@pytest.mark.parametrize("old", [None, "Two."], ids=["refused", "still valid"])
def test_a_new_token_takes_the_place_of_the_old_one(packs, old):
    packs.versions.update(stable=old, renewed="Two.")
    assert "update it from the address" in packs.run("install", packs.address("renewed"), "--yes").stdout
    packs.versions["stable"] = None
    packs.run("update", "--yes")
    assert description_of(packs) == "Two."


def test_pinning_an_old_entry_keeps_its_archive_and_drops_its_token(packs):
    lock_file = packs / "dotfiles/skilld.lock.json"
    content = json.loads(lock_file.read_text())
    del content["skills"]["a"]["query_id"]
    content["skills"]["a"]["source"] = packs.address("beta")
    lock_file.write_text(json.dumps(content))
    for options in (["--pin"], ["--unpin"], []):
        packs.run("update", "a", *options, "--yes")
    assert (description_of(packs), in_shared_places(packs, PLAIN)) == ("Beta one.", [])


def test_the_lock_file_keeps_the_part_of_a_query_that_names_the_archive(shared, market):
    market.answer = lambda _, query: tar_of(("SKILL.md", skill_text(query["id"])))
    for name in "ab":
        shared.run("install", f"{market.url}/get.tar.gz?id={name}", "--yes")
    assert not (shared.state / "addresses.json").exists()
    assert "2 skills are up to date" in shared.run("outdated").stdout


@pytest.mark.parametrize("source", ["{}/source/a", "file://{}/source"], ids=["folder", "repository"])
def test_what_the_sources_git_tracks_is_installed_and_updated(shared, source):
    def commit_with(*names):
        for name in names:
            shared.write(f"source/a/{name}", "Needed.\n")
        shared.git("source", "add", "--force", ".")
        shared.commit("source")

    shared.skill("source/a")
    shared.write("source/a/.gitignore", "*.js\n")
    shared.commit("source")
    commit_with("one.js", "one.env")
    shared.run("install", source.format(shared.path), "--yes")
    commit_with("two.js", "two.env")
    shared.run("update", "--yes")
    assert sorted(os.listdir(shared / "dotfiles/a")) == sorted(os.listdir(shared / "source/a"))
    assert "modified" not in shared.run("list").stdout


def test_what_stays_behind_in_an_archive_is_no_edit(shared):
    private = [(f"a/{name}", PLAIN) for name in (".env", "token.json", "node_modules/x.js")]
    members = ("a/SKILL.md", skill_text("a")), ("a/.gitignore", "token.json\n"), *private
    shared.write("a.tar.gz", tar_of(*members))
    assert ".env, node_modules and token.json" in shared.run("install", "~/a.tar.gz", "--yes").stdout
    assert in_shared_places(shared, PLAIN) == []
    assert "modified" not in shared.run("list").stdout


def test_a_private_root_inside_a_shared_one_gets_the_whole_skill(shared):
    shared.configure("dotfiles managed = true", "team shared = true", "mine", "team/local")
    shared.skill("mine/a")
    shared.write("mine/a/.env", TOKEN)
    shared.run("move", "a", "--root", "team/local", "--yes")
    assert (shared / "team/local/a/.env").read_text() == TOKEN


def test_the_export_of_a_skill_that_is_a_root_itself_passes_the_gate(shared):
    shared.write("a/SKILL.md", LEAKY)
    shared.configure("dotfiles managed = true", "a")
    assert codes(shared.json("export", "a", "--to", "~/out", code=1)) == ["leak"]
    assert in_shared_places(shared, TOKEN) == []


def test_an_ignored_file_stays_behind_where_git_refuses_the_checkout(shared):
    shared.skill("mine/a")
    shared.write("mine/.git", "gitdir: /moved/away\n")
    shared.write("mine/.gitignore", "token.json\n")
    for name in ("token.json", ".env"):
        shared.write(f"mine/a/{name}", PLAIN)
    assert ".env and token.json" in shared.run("export", "a", "--to", "~/out").stdout
    assert os.listdir(shared / "out/a") == ["SKILL.md"]


def test_a_refused_public_skill_has_a_remedy_that_its_user_can_follow(shared):
    in_repository(shared)
    refusal = shared.run("install", "acme/kit", "--yes", code=1)
    assert "`ignore_paths`" in refusal.stdout + refusal.stderr
    shared.configure(
        "dotfiles managed = true\nshared = true", more='[leaks]\nignore_paths = ["~/dotfiles/a/SKILL.md"]'
    )
    shared.run("install", "acme/kit", "--yes")
