"""A throwaway home, and the real `skilld` command run inside it."""

import json
import os
import re
import shutil
import stat
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests.support import fork_client

REPOSITORY = Path(__file__).parents[2]
SKILLD = str(Path(sys.executable).with_name("skilld"))
REAL_PROCESSES = bool(os.environ.get("REAL_PROCESSES"))  # start a new process for every command
# The only programs on the tests' PATH, so that no agent or service manager of this machine is ever run.
PROGRAMS = ("sh", "bash", "git", "cat", "env", "sleep", "grep", "dirname", "basename", "mkdir", "rm", "lsof")
_PROGRAM_PATHS = {program: found for program in PROGRAMS if (found := shutil.which(program))}


def need(condition, what):
    """In CI a missing tool is a failure."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return condition


def tool(name):
    return need(shutil.which(name), name)


def user_namespace():
    """The start of a command that runs as root in a namespace of its own."""
    unshare = [tool("unshare"), "--user", "--map-root-user"]
    need(subprocess.run([*unshare, "true"]).returncode == 0, "user namespaces")
    return unshare


def wait_for(condition, what="the condition", patience=60):
    """A condition that is costly to check, such as one that runs a command, is checked less often."""
    deadline = time.monotonic() + patience
    while True:
        began = time.monotonic()
        if result := condition():
            return result
        now = time.monotonic()
        assert now < deadline, f"gave up waiting for {what}"
        time.sleep(min(0.01 + 4 * (now - began), 0.25))


def is_alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def snapshot(top, times=False):
    """Everything below a folder: kinds, modes, contents and link texts."""
    result = {}
    for folder, folders, files in os.walk(top):
        # Paths are strings here, as the property test and the soak call this thousands of times.
        below = folder[len(os.fspath(top)) :].lstrip("/")
        for name in folders + files:
            path = f"{folder}/{name}"
            status = os.lstat(path)
            content = os.readlink(path) if stat.S_ISLNK(status.st_mode) else None
            if stat.S_ISREG(status.st_mode):
                with open(path, "rb", buffering=0) as file:
                    content = file.read()
            stamps = (status.st_ino, status.st_mtime_ns) if times else ()
            result[f"{below}/{name}" if below else name] = (status.st_mode, content, *stamps)
    return result


def skill_text(name, description="Does a thing."):
    return f"---\nname: {name}\ndescription: {description}\n---\n\nThe body.\n"


def codes(report):
    return sorted(problem["code"] for problem in report["problems"])


def counts(report):
    return report["created"], report["updated"], report["removed"]


class Home:
    def __init__(self, top):
        self.top = top
        self.path = top / "home"
        self.bin = top / "bin"
        for folder in (self.path, self.bin, top / "tmp"):
            folder.mkdir()
        for program, found in _PROGRAM_PATHS.items():
            os.symlink(found, f"{self.bin}/{program}")
        self.env = {
            "HOME": str(self.path),
            "PATH": str(self.bin),
            "TMPDIR": str(top / "tmp"),
            "LANG": fork_client.LANGUAGE,
            "GIT_CONFIG_NOSYSTEM": "1",
            # Spelt out, so that the paths below also hold on macOS.
            "XDG_CONFIG_HOME": str(self / ".config"),
            "XDG_STATE_HOME": str(self / ".local/state"),
            "XDG_DATA_HOME": str(self / ".local/share"),
        }
        self.config = self / ".config/skilld/config.toml"
        self.policy = self / ".config/skilld/policy.json"
        self.state = self / ".local/state/skilld"
        self.data = self / ".local/share/skilld"
        self.managed = self.data / "skills"
        self.log = (
            self / "Library/Logs/skilld" if sys.platform == "darwin" else self.state / "log"
        ) / "events.jsonl"
        self.claude = self / ".claude/skills"
        self.common = self / ".agents/skills"
        self.processes = []
        self.written_at = 0.0
        self.prefix = []  # put before every skilld command, to run it in a namespace

    def __truediv__(self, relative):
        return self.path / relative

    def move(self):
        """Give the home another path."""
        old, self.path = str(self.path), self.path.rename(self.top / "moved")
        self.env = {name: value.replace(old, str(self.path)) for name, value in self.env.items()}

    def write(self, relative, content):
        path = self / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.written_at = time.monotonic()
        return path

    def link(self, relative, destination):
        path = self / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.symlink_to(destination)
        return path

    def skill(self, relative, name=None, description="Does a thing."):
        return self.write(
            Path(relative, "SKILL.md"), skill_text(name or Path(relative).name, description)
        ).parent

    def program(self, name, script):
        """A stand-in on the PATH."""
        path = self.bin / name
        path.unlink(missing_ok=True)
        path.write_text(script if script.startswith("#!") else f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return path

    def configure(self, *roots, agents=("claude", "codex"), more=""):
        """Each root is a folder in the home, with further keys after a space."""
        text = f"agents = {json.dumps(list(agents))}\n" if agents is not None else "version = 1\n"
        for root in roots:
            name, _, keys = root.partition(" ")
            (self / name).mkdir(parents=True, exist_ok=True)
            text += f'[[roots]]\nname = "{name}"\npath = "~/{name}"\n{keys}\n'
        os.replace(self.write(".config/skilld/draft", text + more), self.config)

    def command(self, *arguments, unprivileged=False):
        # Permissions mean nothing to root until it gives up these two capabilities.
        drop = unprivileged and os.geteuid() == 0
        prefix = [tool("setpriv"), "--bounding-set=-dac_override,-dac_read_search"] if drop else []
        return [*self.prefix, *prefix, SKILLD, *map(str, arguments)]

    def run(
        self, *arguments, code=0, env=None, unprivileged=False, cwd=None, stdin="", new_process=REAL_PROCESSES
    ):
        """Run a command to its end: in a fork of a loaded skilld, unless it needs a new process."""
        command = self.command(*arguments, unprivileged=unprivileged)
        env, cwd = {**self.env, **(env or {})}, cwd or self.path
        if not new_process and fork_client.can_serve(command, env):
            # skilld reads a file again if it first saw it within a clock tick of its last change. A new
            # process takes longer than that to start, and so must a fork.
            time.sleep(max(0, self.written_at + 0.025 - time.monotonic()))
            result = fork_client.run(command, env, cwd, stdin, timeout=300)
        else:
            result = subprocess.run(
                command, env=env, cwd=cwd, input=stdin, capture_output=True, text=True, timeout=300
            )
        assert "Traceback" not in result.stderr, result.stderr
        assert code is None or result.returncode == code, result.stdout + result.stderr
        return result

    def shell(self, script, cwd=None):
        """Run a line in bash, with skilld on the PATH."""
        if not (self.bin / "skilld").exists():
            (self.bin / "skilld").symlink_to(SKILLD)
        env, cwd = {**self.env, "PATH": f"{self.bin}:/usr/bin:/bin"}, cwd or self.path

        def bash(script):
            command = ["bash", "-o", "pipefail", "-c", script]
            return subprocess.run(command, env=env, cwd=cwd, capture_output=True, text=True)

        if not re.fullmatch(r"skilld [^;&|<>()`\n]+", script):
            return bash(script)
        # For a lone command, bash only has to make the words, which saves a new process.
        words = bash(r"printf '%s\0' " + script)
        assert words.returncode == 0, words.stderr
        return self.run(*words.stdout.split("\0")[1:-1], code=None, env=env, cwd=cwd)

    def json(self, *arguments, **options):
        report = json.loads(self.run(*arguments, "--json", **options).stdout)
        assert report["schema"] == 1
        return report

    def sync(self, *arguments, **options):
        return self.json("sync", *arguments, **options)

    def start(self, *arguments, prefix=(), env=None, unprivileged=False, **options):
        command = [*prefix, *self.command(*arguments, unprivileged=unprivileged)]
        process = subprocess.Popen(command, env={**self.env, **(env or {})}, cwd=self.path, **options)
        self.processes.append(process)
        return process

    def daemon(self, *arguments, **options):
        """A real daemon that has made its first pass."""
        with (self.top / "daemon.err").open("ab") as stderr:
            process = self.start("run", *arguments, stderr=stderr, **options)
        record = self.state / "daemon.json"
        wait_for(
            lambda: (
                process.poll() is not None
                or (record.exists() and json.loads(record.read_text())["pid"] == process.pid)
            ),
            "the daemon to start",
        )
        assert process.poll() is None, (self.top / "daemon.err").read_text()
        return process

    def git(self, folder, *arguments, check=True):
        identity = [
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@example.com",
            "-c",
            "init.defaultBranch=main",
            "-c",
            "maintenance.auto=false",  # which would be one more process after each commit
        ]
        (self / folder).mkdir(parents=True, exist_ok=True)
        result = subprocess.run(
            ["git", *identity, *map(str, arguments)],
            cwd=self / folder,
            env=self.env,
            capture_output=True,
            text=True,
        )
        assert not check or result.returncode == 0, result.stdout + result.stderr
        return result

    def commit(self, folder):
        if not (self / folder / ".git").exists():
            self.git(folder, "init")
        self.git(folder, "add", "-A")
        said = self.git(folder, "-c", "core.abbrev=40", "commit", "--allow-empty", "-m", "A change").stdout
        return re.search(r" (\w+)\] A change$", said, re.MULTILINE)[1]

    def links(self, folder):
        """Each link's name, and where it points relative to the home."""
        result = {}
        for name in os.listdir(self / folder) if (self / folder).is_dir() else ():
            try:
                result[name] = os.readlink(self / folder / name).removeprefix(f"{self.path}/")
            except OSError:
                continue
        return result

    def events(self, name=None, **fields):
        lines = self.log.read_text().split("\n")[:-1] if self.log.exists() else []
        wanted = {**fields, **({"event": name} if name else {})}
        return [event for event in map(json.loads, lines) if wanted.items() <= event.items()]

    def close(self):
        for process in self.processes:
            with process:
                process.kill()
        if (stderr := self.top / "daemon.err").exists():
            assert "Traceback" not in stderr.read_text()
        if self.log.exists():
            assert b'"pass.failed"' not in self.log.read_bytes(), self.log.read_text()
