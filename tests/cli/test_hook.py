"""The pre-commit hook, with real git."""

import subprocess
import sys
from pathlib import Path

import pytest

from skilld.base.git.hooks import install_hook, uninstall_hook
from tests.support.home import REPOSITORY, SKILLD, snapshot

LEAK = "cd /home/vbrandt/src\n"


@pytest.fixture
def repo(home):
    home.git("repo", "init")
    return home


def commits(home, *flags, folder="repo"):
    result = home.git(folder, "commit", "-m", "A change", *flags, check=False)
    assert result.returncode == 0 or "Leaks: " in result.stderr, result.stdout + result.stderr
    return result.returncode == 0


def stage(home, name, content, folder="repo"):
    home.write(f"{folder}/{name}", content)
    home.git(folder, "add", name)


def test_staged_content_is_checked_from_the_first_commit_on(repo):
    repo.run("hook", "install", cwd=repo / "repo")
    stage(repo, "my skill/nötes 1.md", LEAK)
    repo.write("repo/my skill/nötes 1.md", "Mended, and not staged.")
    assert (
        "my skill/nötes 1.md:1: error home-path" in repo.git("repo", "commit", "-m", "x", check=False).stderr
    )
    assert commits(repo, "-a")
    stage(repo, "clean.md", "Fine.")
    repo.write("repo/clean.md", LEAK)
    assert not commits(repo, "-a")
    assert commits(repo)


def test_strict_blocks_warnings_too(repo):
    repo.run("hook", "install", "repo", "--strict")
    stage(repo, "a.md", "ssh 192.168.7.23")
    assert not commits(repo)
    repo.run("hook", "install", "repo")
    assert commits(repo)


def test_only_shared_folders_count_also_after_a_rename_and_in_a_worktree(repo):
    repo.configure("repo/skills shared = true")
    stage(repo, "skills/a.md", "Fine.")
    stage(repo, "private.md", LEAK)
    repo.run("hook", "install")
    assert commits(repo)
    repo.git("repo", "worktree", "add", "../tree")
    for folder in ("repo", "tree"):
        stage(repo, "other.md", LEAK, folder)
        assert commits(repo, folder=folder)
        repo.git(folder, "mv", "private.md", "skills/moved.md")
        assert not commits(repo, folder=folder)


def by_command(repo, action):
    repo.run("hook", action, "repo")


def by_function(repo, action):
    """The hook gets a small script in the place of skilld's check, so that a commit starts no Python."""
    if action == "uninstall":
        uninstall_hook(str(repo / "repo"), "pre-commit")
    else:
        check = repo.program("check", "grep -q Fine a.md || { echo 'Leaks: 1' >&2; exit 1; }")
        install_hook(str(repo / "repo"), "pre-commit", str(check))


@pytest.mark.parametrize(
    ("change", "folder", "kind"),
    [
        (by_command, "tools/git hooks", "symlink"),
        *(
            (by_function, folder, kind)
            for folder in (".git/hooks", "tools/git hooks")
            for kind in ("none", "shell", "python", "symlink", "switched off")
        ),
    ],
)
def test_existing_hook_keeps_working_and_is_restored(repo, change, folder, kind):
    if folder != ".git/hooks":
        repo.git("repo", "config", "core.hooksPath", folder)
    hook, ran = repo / "repo" / folder / "pre-commit", repo / "ran"
    hook.parent.mkdir(parents=True, exist_ok=True)
    script = f'#!/bin/sh -e\necho "${{0##*/}}" > {ran}; exit 0'
    if kind == "python":
        script = f"#!{sys.executable}\nopen({str(ran)!r}, 'w')"
    if kind != "none":
        repo.write(repo / "elsewhere" if kind == "symlink" else hook, script).chmod(
            0o644 if kind == "switched off" else 0o750
        )
    if kind == "symlink":
        hook.symlink_to(repo / "elsewhere")
    before = snapshot(hook.parent)
    for _ in range(2):
        change(repo, "install")
    assert "/" + SKILLD.split("/")[1] not in hook.read_text().replace(str(ran), "")
    stage(repo, "a.md", LEAK)
    assert not commits(repo)
    stage(repo, "a.md", "Fine.")
    assert commits(repo)
    assert ran.exists() == (kind not in ("none", "switched off"))
    assert kind not in ("shell", "symlink") or ran.read_text() == "pre-commit\n"
    change(repo, "uninstall")
    assert snapshot(hook.parent) == before
    assert list(repo.path.rglob("*.before-skilld")) == []
    assert "skilld" not in (repo / "repo/.git/config").read_text()


def test_existing_hook_can_still_refuse(repo):
    repo.write("repo/.git/hooks/pre-commit", f"#!{sys.executable}\nraise SystemExit('Not today.')").chmod(
        0o755
    )
    repo.run("hook", "install", "repo")
    assert "Not today." in repo.git("repo", "commit", "--allow-empty", "-m", "x", check=False).stderr


def test_outside_a_checkout_it_says_so(home):
    assert "hook install PATH" in home.run("hook", "install", code=1).stderr


def test_pre_commit_takes_the_manifest():
    command = [
        Path(SKILLD).with_name("pre-commit"),
        "validate-manifest",
        REPOSITORY / ".pre-commit-hooks.yaml",
    ]
    assert subprocess.run(command).returncode == 0


def test_uninstall_leaves_a_shared_hooks_folder_working_for_the_others(repo):
    repo.git("other", "init")
    repo.git(".", "config", "--global", "core.hooksPath", repo / "hooks")
    for command in ("install repo", "install other", "uninstall other"):
        repo.run("hook", *command.split())
    for folder in ("repo", "other"):
        stage(repo, "a.md", LEAK, folder)
    assert (commits(repo), commits(repo, folder="other")) == (False, True)
    repo.run("hook", "uninstall", "repo")
    assert list((repo / "hooks").iterdir()) == []


def test_patterns_file_cannot_be_committed(repo):
    repo.configure("repo shared = true", more='[leaks]\npatterns_file = "~/repo/patterns.txt"')
    stage(repo, "patterns.txt", "zorvath")
    repo.run("hook", "install")
    assert not commits(repo)
