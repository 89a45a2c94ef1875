"""Copies in the place of links, through real commands."""

import json
import os
import shutil
import sys
from collections.abc import Iterator

import pytest

from skilld.links import copy_survey, observe
from skilld.skills.tree import digest_at
from tests.support.copies import BOX, MARKER, causes, files, is_copy_of, with_box
from tests.support.forking import fork, wait
from tests.support.home import codes, counts, need, skill_text, snapshot
from tests.support.records import decide


@pytest.fixture
def box(home):
    """The folder `box`, with a copy of `host/deploy`."""
    box = with_box(home)
    home.skill("host/deploy")
    home.write("host/deploy/scripts/run.sh", "echo one\n").chmod(0o755)
    assert causes(home.sync()) == ["created copy wanted"]
    return box


def test_copy_has_the_skills_files_and_its_hash_and_is_no_found_skill(home, box):
    assert is_copy_of(box / "deploy", home / "host/deploy")
    assert os.access(box / "deploy/scripts/run.sh", os.X_OK)
    assert json.loads((box / "deploy" / MARKER).read_text())["hash"] == digest_at(f"{home.path}/host/deploy")
    assert home.json("list")["found"] == []
    assert home.json("adopt", "--all", "--yes")["changed"] is False
    assert home.json("check", "links")["status"] == "ok"
    assert [event["skill"] for event in home.events("copy.created")] == ["deploy"]
    before = snapshot(box, times=True)
    assert counts(home.sync()) == (0, 0, 0)
    assert snapshot(box, times=True) == before


@pytest.mark.parametrize("change", ["edit", "add", "remove", "chmod"])
def test_copy_follows_any_file(home, box, change):
    script = home / "host/deploy/scripts/run.sh"
    {
        "edit": lambda: script.write_text("echo two\n"),
        "add": lambda: home.write("host/deploy/a/b/.c", "new"),
        "remove": script.unlink,
        "chmod": lambda: script.chmod(0o644),
    }[change]()
    before = snapshot(box), snapshot(home.state)
    assert causes(home.sync("-n")) == ["updated copy source-changed"]
    assert home.json("status", code=3)["pending"] == 1
    assert (snapshot(box), snapshot(home.state)) == before
    assert causes(home.sync()) == ["updated copy source-changed"]
    assert digest_at(f"{box}/deploy", without=[MARKER]) == digest_at(f"{home.path}/host/deploy")
    assert os.listdir(box) == ["deploy"]


def test_what_is_no_part_of_a_skill_is_not_copied(home, box):
    for name in (".git/config", "node_modules/a/b.js", "env/pyvenv.cfg", "scripts/.run.sh.swp", MARKER):
        home.write(f"host/deploy/{name}", "x")
    assert home.sync()["changes"] == []
    shutil.rmtree(box / "deploy")
    assert causes(home.sync()) == ["created copy missing"]
    assert sorted(files(box / "deploy")) == ["SKILL.md", "scripts/run.sh"]


def test_copy_is_known_without_the_state(home, box):
    home.skill("host/review")
    home.sync()
    shutil.rmtree(home.state)
    shutil.rmtree(home / "host/review")
    home.write("host/deploy/notes.md", "new")
    assert causes(home.sync()) == ["removed copy unwanted", "updated copy source-changed"]


EDITS = {
    "a changed file": lambda copy: (copy / "scripts/run.sh").write_text("echo two\n"),
    "an extra file": lambda copy: (copy / "notes.md").write_text("mine"),
    "a missing file": lambda copy: (copy / "scripts/run.sh").unlink(),
    "a history": lambda copy: (copy / "scripts/.git").mkdir(),
    "installed packages": lambda copy: (copy / "node_modules").mkdir(),
    "a symlink": lambda copy: (copy / "up").symlink_to(".."),
    "a pipe": lambda copy: os.mkfifo(copy / "pipe"),
    "a cut marker": lambda copy: (copy / MARKER).write_text('{"version": 1, "na'),
    "a newer marker": lambda copy: (copy / MARKER).write_text(
        (copy / MARKER).read_text().replace(": 1,", ": 2,")
    ),
    "a pipe for a marker": lambda copy: ((copy / MARKER).unlink(), os.mkfifo(copy / MARKER)),
}


@pytest.mark.parametrize("edit", EDITS)
def test_edited_copy_is_never_replaced_or_removed_and_never_flows_back(home, box, edit):
    EDITS[edit](box / "deploy")
    home.write("host/deploy/new.md", "new")
    before = snapshot(box), snapshot(home / "host")
    assert codes(home.sync("--force")) == ["copy-edited"]
    assert codes(home.json("disable", "deploy")) == ["copy-edited"]
    home.configure("host", agents=[])
    assert codes(home.sync("--force")) == ["copy-edited"]
    assert home.json("list")["found"] == []
    assert (snapshot(box), snapshot(home / "host")) == before


def test_reports_call_it_a_copy_and_say_that_a_disabled_one_still_loads(home, box):
    assert "1 of 1 copied" in home.run("status", "-v", code=3).stdout
    assert [each["mode"] for each in home.json("status", code=3)["targets"]] == ["copy"]
    for command in ("show", "why"):
        assert "copied" in home.run(command, "deploy").stdout
        assert [each["mode"] for each in home.json(command, "deploy")["links"]] == ["copy"]
    home.write("box/deploy/notes.md", "mine")
    assert "can still load it" in home.run("disable", "deploy").stderr


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("moment", ["before its marker is read", "before it is hashed"])
@pytest.mark.parametrize("change", ["replaced", "made a link", "removed"])
def test_copy_that_a_pass_changes_while_status_looks_is_no_problem(home, box, moment, change):
    module, step = (observe, "_markers") if "marker" in moment else (copy_survey, "survey_copies")
    original = getattr(module, step)

    def after_a_pass(*arguments):
        setattr(module, step, original)
        arguments = [list(each) if isinstance(each, Iterator) else each for each in arguments]
        if change == "replaced":
            home.write("host/deploy/notes.md", "new")
        elif change == "made a link":
            home.configure("host", agents=[], more=BOX.replace("copy", "link"))
        else:
            home.write(home.policy, '{"version": 1, "disabled": ["deploy"]}')
        assert home.sync("--no-check", new_process=True)["changes"]
        return original(*arguments)

    assert wait(fork(home, "status", "--json", first=lambda: setattr(module, step, after_a_pass))) == 3
    report = json.loads((home.top / "said").read_text())
    assert (codes(report), report["found"]) == ([], [])


def test_edit_that_keeps_the_size_and_the_time_is_noticed(home, box):
    home.sync()
    script = box / "deploy/scripts/run.sh"
    status = script.stat()
    script.write_text("echo two\n")
    os.utime(script, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert codes(home.sync()) == ["copy-edited"]


def test_running_a_copy_is_no_edit(home, box):
    home.write("box/deploy/scripts/__pycache__/run.pyc", "x")
    home.write("host/deploy/notes.md", "new")
    assert codes(home.sync()) == []
    assert is_copy_of(box / "deploy", home / "host/deploy")


def test_file_that_is_open_for_writing_keeps_its_copy_in_place(home, box):
    need(sys.platform == "linux", "Linux, which tells whether a file is open for writing")
    home.write("host/deploy/notes.md", "new")
    with (box / "deploy/SKILL.md").open("a") as file:
        assert codes(home.sync(code=1)) == ["copy-failed"]
        file.write("Mine.\n")
    assert codes(home.sync()) == ["copy-edited"]


def test_forged_marker_reaches_nothing_outside_the_copy(home, box):
    secret = home.write(".ssh/key", "secret")
    marker = json.loads((box / "deploy" / MARKER).read_text())
    (box / "deploy/out").symlink_to(secret.parent)
    forged = {**marker, "source": str(secret.parent), "hash": digest_at(f"{box}/deploy", without=[MARKER])}
    (box / "deploy" / MARKER).write_text(json.dumps(forged))
    assert causes(home.sync()) == ["updated copy redirected"]
    assert is_copy_of(box / "deploy", home / "host/deploy")
    assert secret.read_text() == "secret"


def test_changing_the_mode_converts_in_place_and_spares_an_edit(home, box):
    home.skill("host/review")
    home.sync()
    home.write("box/review/notes.md", "mine")
    home.configure("host", agents=[], more=BOX.replace("copy", "link"))
    report = home.sync()
    assert (causes(report), codes(report)) == (["updated link new-mode"], ["copy-edited"])
    assert home.links(box) == {"deploy": "host/deploy"}
    with_box(home)
    assert causes(home.sync()) == ["updated copy new-mode"]
    assert is_copy_of(box / "deploy", home / "host/deploy")
    assert (box / "review/notes.md").read_text() == "mine"


def test_unknown_mode_is_a_config_error(home):
    home.configure("host", more=BOX.replace("copy", "cpy"))
    assert "copy" in home.run("sync", code=2).stderr


def test_agent_that_ignores_links_gets_copies_in_place_of_its_links(home):
    home.skill("host/deploy")
    home.link(".kiro/skills/deploy", home / "host/deploy")
    home.skill(".kiro/skills/handmade")
    home.configure("host", agents=["kiro", "claude"])
    home.sync()
    home.run("adopt", "--all", "--yes")
    assert is_copy_of(home / ".kiro/skills/deploy", home / "host/deploy")
    assert is_copy_of(home / ".kiro/skills/handmade", home.managed / "handmade")
    assert sorted(home.links(home.claude)) == ["deploy", "handmade"]
    assert "changes made since" not in home.run("undo", "--yes").stdout
    assert os.listdir(home / ".kiro/skills/handmade") == ["SKILL.md"]
    home.configure("host", agents=["kiro"], more='[[targets]]\npath = "~/.kiro/skills"\nmode = "link"')
    home.sync()
    assert home.links(".kiro/skills") == {"deploy": "host/deploy"}


@pytest.mark.parametrize("keys", ["", "optional = true"])
def test_copies_from_a_missing_root_stay_even_without_the_state(home, box, keys):
    with_box(home, f"host {keys}", "team")
    home.skill("team/deploy", description="Another.")
    (home / "host").rename(home / "away")
    shutil.rmtree(home.state)
    assert codes(home.sync(code=1)) == ["root-unavailable"]
    assert is_copy_of(box / "deploy", home / "away/deploy")
    assert causes(home.sync("--force", code=None)) == ["updated copy forced"]


def test_source_that_cannot_be_read_keeps_its_last_copy_and_stops_no_other(home, box):
    before = files(box / "deploy")
    home.write("host/deploy/private.md", "x").chmod(0)
    home.skill("host/review")
    report = home.sync(code=1, unprivileged=True)
    assert (codes(report), causes(report)) == (["copy-failed"], ["created copy wanted"])
    assert files(box / "deploy") == before


def test_symlinks_are_followed_inside_the_library_only(home, box):
    home.write("host/common/style.md", "shared")
    home.write("host/.git/config", "token")
    home.write(".ssh/key", "secret")
    for name, destination in {
        "inside": "scripts/run.sh",
        "common": "../common",
        "key": home / ".ssh/key",
        "config": "../.git/config",
        "loop": ".",
        "nowhere": "gone",
        "back": box / "deploy/SKILL.md",
    }.items():
        home.link(f"host/deploy/{name}", destination)
    assert codes(home.sync()) == ["copy-incomplete"]
    copied = files(box / "deploy")
    assert (copied["inside"], copied["common/style.md"]) == (b"echo one\n", b"shared")
    assert sorted(home.links(box / "deploy")) == ["back", "config", "key", "loop", "nowhere"]
    assert home.sync()["changes"] == []
    home.write("host/common/style.md", "changed")
    home.sync()
    assert (box / "deploy/common/style.md").read_text() == "changed"


def test_skill_that_is_linked_file_by_file_is_copied_whole(home, box):
    original = home.skill("dotfiles/stowed")
    home.write("dotfiles/stowed/notes.md", "notes")
    for name in ("SKILL.md", "notes.md"):
        home.link(f"host/stowed/{name}", original / name)
    assert codes(home.sync()) == []
    assert is_copy_of(box / "stowed", original)


@pytest.mark.parametrize("way", ["its folder becomes a root", "a root links to it"])
def test_copy_that_has_become_a_source_is_never_removed(home, box, way):
    before = snapshot(box)
    shutil.rmtree(home / "host/deploy")
    if way == "a root links to it":
        home.link("host/deploy", box / "deploy")
    else:
        with_box(home, "host", "box")
    assert home.sync()["changes"] == []
    assert home.json("disable", "deploy")["changes"] == []
    assert snapshot(box) == before


def test_target_in_a_root_gets_links(home):
    box = with_box(home, "host", "box")
    home.skill("host/deploy")
    assert codes(home.sync()) == ["copies-in-root"]
    assert home.links(box) == {"deploy": "host/deploy"}


def test_renamed_copy_is_the_users_and_is_adopted_without_its_marker(home, box):
    shutil.copytree(box / "deploy", box / "mine")
    assert home.sync()["changes"] == []
    home.write("box/mine/SKILL.md", skill_text("mine"))
    home.run("adopt", "mine", "--yes")
    assert MARKER not in os.listdir(home.managed / "mine")
    assert is_copy_of(box / "mine", home.managed / "mine")


def test_another_homes_copies_are_left_alone(home, box, tmp_path_factory):
    other = type(home)(tmp_path_factory.mktemp("other").resolve())
    other.configure("host", agents=[], more=BOX.replace("~/box", str(box)))
    other.skill("host/theirs")
    assert causes(other.sync()) == ["created copy wanted"]
    assert home.sync()["changes"] == home.json("list")["found"] == []
    other.skill("host/deploy")
    assert codes(other.sync()) == ["conflict"]
    assert causes(other.sync("--force")) == ["updated copy forced"]


def test_copies_follow_a_moved_home(home, box, tmp_path_factory):
    moved = type(home)(tmp_path_factory.mktemp("moved").resolve())
    shutil.copytree(home.path, moved.path, symlinks=True, dirs_exist_ok=True)
    before = snapshot(box)
    assert causes(moved.sync()) == ["updated copy new-source"]
    assert snapshot(box) == before


def test_copies_are_hidden_from_git(home):
    home.commit("box")
    with_box(home)
    home.skill("host/deploy")
    home.sync()
    assert (home / "box/deploy/SKILL.md").exists()
    assert home.git("box", "status", "--porcelain").stdout == ""


def test_history_has_the_source_and_not_the_copy(home, box):
    home.write("box/deploy/SKILL.md", "Edited.")
    home.sync()
    assert [each["path"] for each in home.json("history", "deploy")["versions"]] == [
        f"{home.path}/host/deploy"
    ]


def test_trigger_shell_is_copied_in_the_pass_that_writes_it_and_ejected_as_the_skill(home):
    home.configure("host", agents=["kiro"])
    source, copy = home.skill("host/pdf"), home / ".kiro/skills/pdf"
    home.sync()
    home.run("slim", "audit")
    home.run("slim", "apply", decide(home, "--set", "pdf=trigger:pdf,form"), "--yes")
    assert is_copy_of(copy, home.data / "generated/shells/pdf")
    assert home.sync()["changes"] == []
    home.run("eject", "--yes")
    assert snapshot(copy) == snapshot(source)


def test_eject_leaves_copies_that_no_later_skilld_removes(home):
    box = with_box(home)
    for name in ("kept", "edited"):
        home.skill(home.managed / name)
    home.sync()
    home.write("box/edited/notes.md", "mine")
    home.run("eject", "--yes")
    for folder in (home.data, home.state):
        shutil.rmtree(folder)
    home.skill(home.managed / "new")
    home.sync()
    assert sorted(each["name"] for each in home.json("list")["found"]) == ["edited", "kept"]
    assert (box / "edited/notes.md").read_text() == "mine"
