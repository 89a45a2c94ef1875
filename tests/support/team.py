"""A small team's checkout, cloned from a real origin."""

import json
import shlex
import sys

from tests.support.home import REPOSITORY, snapshot

AGENTS = ("claude", "codex", "openclaw")
WORKSPACE = ".openclaw/workspace"
FOLDERS = {"claude": "team/.claude/skills", "codex": "team/.agents/skills", "openclaw": f"{WORKSPACE}/skills"}
ME = ("--handle", "me", "--host", "laptop")


def forced(name, tier="always", **more):
    return {"name": name, "owner": "lead", "tier": tier, "force": True, **more}


def job(name, **more):
    schedule, payload = {"every": "1h"}, {"kind": "agent", "message": "Read {ROOT}/knowledge"}
    return {"name": name, "schedule": schedule, "payload": payload, **more}


class Team:
    def __init__(self, home):
        self.home = home
        self.top = home / "origin"
        for scope in ("", "groups/web", "people/me", "people/me/hosts/laptop", "people/teammate"):
            self.write(f"{scope}/AGENTS.md", f"rules of {scope or 'everybody'}\n")
            for agent in AGENTS:
                self.write(f"{scope}/{agent.upper()}.md", f"sidecar of {scope or 'everybody'} for {agent}\n")
        self.declare(
            "",
            forced("review"),
            forced("triage", "optional"),
            forced("hidden", "unlisted"),
            *(forced(f"just-{agent}", agent=agent) for agent in AGENTS),
            *(forced(f"hint-{agent}", "optional", agent=agent) for agent in AGENTS),
        )
        self.declare("groups/web", forced("deploy"))
        self.declare("people/me", {"name": "notes", "owner": "me", "tier": "always"})
        self.declare("people/teammate", {"name": "drafts", "owner": "teammate", "tier": "always"})
        self.write("tools/tracker.md", "# Tracker\n\nWhere the tickets are.\n")
        self.write("knowledge/billing/README.md", "---\nname: billing\nsummary: How we charge.\n---\n")
        home.commit("origin")
        home.git(".", "clone", "origin", "team")
        self.top = home / "team"

    def __truediv__(self, relative):
        return self.top / relative.lstrip("/")

    def write(self, relative, content):
        return self.home.write(
            self / relative, content if isinstance(content, str) else json.dumps(content, indent=1)
        )

    def declare(self, scope, *records):
        """Adds to the scope's registry, and makes the folders."""
        file = self / f"{scope}/skills.json"
        earlier = json.loads(file.read_text())["skills"] if file.exists() else []
        self.write(f"{scope}/skills.json", {"skills": [*earlier, *records]})
        for record in records:
            if "from" not in record and "source" not in record:
                self.home.skill(
                    self / f"{scope}/skills/{record['name']}", description=f"About {record['name']}."
                )

    def script(self, relative, body):
        self.write(relative, f"#!/bin/sh\n{body}\n").chmod(0o755)

    def run(self, *arguments, **options):
        return self.home.run(*arguments, **{"cwd": self.top, **options})

    def json(self, *arguments, **options):
        return self.home.json(*arguments, **{"cwd": self.top, **options})

    def connect(self, agent, *flags, **options):
        return self.json("connect", agent, *(flags or ME), **options)

    def relink(self, *arguments, **options):
        return self.json("connect", "--relink", *arguments, **options)

    def git(self, *arguments, **options):
        return self.home.git(self.top, *arguments, **options)

    def links(self, agent):
        return self.home.links(FOLDERS[agent])

    def context(self, agent):
        """All that the agent reads, with Claude's imports followed."""
        if agent == "claude":
            return imported(self / ".claude/CLAUDE.md") + imported(self / "CLAUDE.md")
        return (
            self / "AGENTS.override.md" if agent == "codex" else self.home / WORKSPACE / "USER.md"
        ).read_text()

    def is_clean(self):
        return not self.git("status", "--porcelain").stdout

    def files(self):
        """Of the whole home, with their times, except the empty file that dates a pass."""
        found = snapshot(self.home.path, times=True)
        return {path: each for path, each in found.items() if each[1] is not None and "last-pass" not in path}


def imported(path):
    lines = path.read_text().splitlines(keepends=True) if path.exists() else []
    return "".join(
        imported(path.parent / line[1:-1].replace("\\ ", " ")) if line[0] == "@" else line for line in lines
    )


class FakeOpenClaw:
    """A stand-in, for speed and for faults. `make test-agents` runs the real one."""

    def __init__(self, home):
        self.state = home.top / "openclaw"
        (self.state / "settings").mkdir(parents=True)
        (self.state / "calls").touch()
        self.set(fail="", jobs=[])
        variables = f"STATE={shlex.quote(str(self.state))} PYTHON={shlex.quote(sys.executable)}\n"
        home.program("openclaw", variables + (REPOSITORY / "tests/support/openclaw_stand_in.sh").read_text())

    @property
    def settings(self):
        return {file.name: json.loads(file.read_text()) for file in (self.state / "settings").iterdir()}

    def set(self, settings=None, fail=None, jobs=None):
        """`settings` replaces all earlier ones. Each call that has the text `fail` in it fails."""
        if settings is not None:
            for file in list((self.state / "settings").iterdir()):
                file.unlink()
            for name, value in settings.items():
                (self.state / "settings" / name).write_text(json.dumps(value))
        if fail is not None:
            (self.state / "fail").write_text(fail and f"{fail}\n")
        if jobs is not None:
            (self.state / "jobs").write_text(json.dumps({"jobs": jobs}))

    def calls(self, *start):
        calls = (self.state / "calls").read_text().split("\0end of call\0")[:-1]
        return [words for call in calls if (words := call.split("\0"))[: len(start)] == list(start)]
