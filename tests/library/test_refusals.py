"""Library commands beside each other, and beside files that are somebody else's."""

import gzip
import io
import json
import os
import subprocess
import sys
import tarfile
import tracemalloc

import pytest

from skilld.base import locks
from skilld.base.problems import SkilldError
from skilld.library.fetching.tree import ArchiveTree, unpack_archive
from tests.support.home import codes, need, skill_text, snapshot, wait_for

NOBODY = 65534


def give_away(path, mode):
    need(os.geteuid() == 0, "root, to make another user's files")
    path.chmod(mode)
    os.chown(path, NOBODY, NOBODY)


@pytest.mark.parametrize("names", ["abcdef", "aaa"])
def test_installs_at_once_all_succeed(synced, names):
    outputs = [synced.top / f"said-{number}" for number in range(len(names))]
    sources = [synced.skill(f"pack/{name}") for name in names]
    with locks.hold(str(synced.state / "pass.lock"), 10):  # so that each proposes before any acts
        processes = []
        for source, output in zip(sources, outputs, strict=True):
            with output.open("w") as file:
                processes.append(
                    synced.start(
                        "install", source, "--yes", stdout=file, stderr=file, env={"PYTHONUNBUFFERED": "1"}
                    )
                )
        wait_for(lambda: all(output.read_text() for output in outputs))
    assert [process.wait() for process in processes] == [0] * len(names), [
        each.read_text() for each in outputs
    ]
    assert set(json.loads((synced.managed / "skilld.lock.json").read_text())["skills"]) == set(names)
    assert len(synced.json("undo", "--list")["journal"]) == len(set(names))


@pytest.mark.parametrize("mode", [0o755, 0o700])
@pytest.mark.parametrize("command", [["delete", "a"], ["update", "a", "--force"], ["undo"], ["adopt", "b"]])
def test_another_users_folder_refuses_before_any_change(synced, command, mode):
    synced.run("install", synced.skill("pack/a"), "--yes")
    synced.skill("pack/a", description="Newer.")
    skill = synced.skill(".claude/skills/b") if "b" in command else synced.managed / "a"
    folder = synced.write(skill / "__pycache__/tool.pyc", "made under sudo").parent
    give_away(folder, mode)
    before = snapshot(synced.path)
    [problem] = synced.json(*command, "--yes", code=1, unprivileged=True)["problems"]
    assert (problem["code"], problem["subject"]) == ("not-yours", str(folder))
    assert snapshot(synced.path) == before
    synced.run("add", "next", "--yes", stdin=skill_text("next"), unprivileged=True)


def test_undo_refuses_past_an_entry_that_it_cannot_read(synced):
    first, second = (synced.json("add", name, "--yes", stdin=skill_text(name))["id"] for name in "ab")
    give_away(synced.data / "trash" / second, 0o700)
    report = synced.json("undo", "--yes", code=1, unprivileged=True)
    assert codes(report) == ["journal-unreadable"]
    assert second in report["problems"][0]["message"]
    assert (synced.managed / "a").exists()
    listed = synced.json("undo", "--list", unprivileged=True)
    assert ([row["id"] for row in listed["journal"]], len(listed["unreadable"])) == ([first], 1)


def header(kind, size):
    info = tarfile.TarInfo("x")
    info.type, info.size = kind, size
    return info.tobuf(tarfile.GNU_FORMAT)


@pytest.mark.slow
@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("kind", [tarfile.GNUTYPE_LONGNAME, tarfile.XHDTYPE, tarfile.XGLTYPE])
def test_huge_tar_header_is_refused_in_little_memory(tmp_path, kind, late):
    start = header(tarfile.REGTYPE, 0) if late else b""
    (tmp_path / "a.tgz").write_bytes(
        gzip.compress(start + header(kind, 64 << 20)) + gzip.compress(bytes(1 << 20)) * 65
    )
    tracemalloc.start()
    try:
        with pytest.raises(SkilldError, match="headers are larger"):
            unpack_archive(str(tmp_path / "a.tgz"), ArchiveTree(str(tmp_path), "a.tgz"))
        assert tracemalloc.get_traced_memory()[1] < 8 << 20
    finally:
        tracemalloc.stop()


def test_many_files_with_extended_headers_are_no_huge_header(tmp_path):
    with tarfile.open(tmp_path / "a.tgz", "w:gz") as archive:
        for number in range(1500):
            info = tarfile.TarInfo(f"{'long' * 30}/{number}")
            info.size, info.pax_headers = 3000, {"comment": "x" * 900}
            archive.addfile(info, io.BytesIO(bytes(3000)))
    unpack_archive(str(tmp_path / "a.tgz"), tree := ArchiveTree(str(tmp_path), "a.tgz"))
    assert len(tree.children("long" * 30)) == 1500


@pytest.mark.slow
def test_daemon_works_on_a_python_without_its_own_sha256(library):
    """A stand-in for such a build: its modules cannot be imported."""
    library.write("site/sitecustomize.py", "import sys\nsys.modules.update(_sha256=None, _sha2=None)\n")
    env = {"PYTHONPATH": str(library / "site")}
    assert subprocess.run(
        [sys.executable, "-c", "import _sha256, _sha2"], env=env, capture_output=True
    ).returncode
    library.daemon(env=env)
    assert sorted(library.links(library.claude)) == ["deploy", "review"]
