"""A mount that hangs is reported, and everything else goes on."""

import subprocess

import pytest

from skilld.base import locks
from tests.support import stand_ins
from tests.support.home import codes, counts, skill_text, wait_for
from tests.support.hung_mount import hung_mount

pytestmark = pytest.mark.slow


@pytest.fixture
def mount(library):
    library.skill("net/skills/remote")
    with hung_mount(library, library / "net") as mount:
        yield mount


def test_somebody_elses_link_into_it_is_reported_and_left(library, mount):
    library.link(".claude/skills/remote", library / "net/skills/remote")
    stand_ins.claude(library)
    mount.hang()
    report = library.sync()
    assert (counts(report), codes(report)) == ((4, 0, 0), ["unreachable"])
    assert "~/.claude/skills/remote leads into the mount ~/net" in report["problems"][0]["message"]
    assert [each["seen"] for each in report["discovery"]] == [2]
    assert codes(library.json("status", code=3)) == ["unreachable"]
    assert len(library.json("list")["skills"]) == 3
    assert "remote" in library.links(library.claude)


def test_daemon_goes_on_and_notices_when_it_is_back(library, mount):
    library.link(".claude/skills/remote", library / "net/skills/remote")
    library.daemon()
    with locks.hold(str(library.state / "pass.lock"), 10):  # a pass that is under way is not protected
        mount.hang()
    library.skill("team/new")
    wait_for(lambda: "new" in library.links(library.claude))
    wait_for(lambda: library.events("problem.opened", code="unreachable"))
    mount.recover()
    library.skill("team/newer")
    wait_for(lambda: library.events("problem.closed", code="unreachable"))


@pytest.mark.parametrize(("root", "code"), [("net/skills", "root-unavailable"), ("through", "unreachable")])
def test_root_in_it_is_held(library, mount, root, code):
    library.link("through/remote", library / "net/skills/remote")
    library.configure("team", f"{root} shared = true")
    library.sync()
    mount.hang()
    library.daemon()
    library.skill("team/new")
    wait_for(lambda: "new" in library.links(library.claude))
    leaks = library.json("check", code=1)["checks"]["leaks"]
    assert leaks["not_scanned"] or codes(leaks) == ["not-scanned"]
    report = library.sync("--force", code=None)
    assert (counts(report), codes(report)) == ((0, 0, 0), [code])
    assert library.links(library.claude)["remote"] == f"{root}/remote"


def test_library_command_works_beside_a_root_in_it(library, mount):
    library.configure("team", "net/skills")
    library.sync()
    mount.hang()
    report = library.json("install", library.skill("downloads/new"), "--yes", code=1)
    assert codes(report["sync"]) == ["root-unavailable"]
    assert "new" in library.links(library.claude)


def test_somebody_elses_skill_file_in_it_is_passed_over(library, mount):
    library.link(".claude/skills/remote/SKILL.md", library / "net/skills/remote/SKILL.md")
    mount.hang()
    assert counts(library.sync()) == (4, 0, 0)


def test_lint_does_not_follow_a_markdown_link_into_it(library, mount):
    library.link("team/review/docs", library / "net/skills/remote")
    library.write("team/review/SKILL.md", skill_text("review") + "See [more](docs/SKILL.md).\n")
    mount.hang()
    assert library.json("check", "lint")["findings"] == []


def test_another_programs_open_file_in_it_holds_up_no_command(library, mount):
    library.skill(library.managed / "pdf")
    worker = subprocess.Popen(
        [*library.prefix, "sh", "-c", "exec 3>>~/net/log; echo open; exec sleep 600"],
        env=library.env,
        stdout=subprocess.PIPE,
    )
    library.processes.append(worker)
    with worker.stdout:
        assert worker.stdout.readline() == b"open\n"
    mount.hang()
    assert "Move " in library.run("delete", "pdf", "--yes").stdout
