"""A small team's checkout, cloned from a real origin."""

import json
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
        self.file = home.top / "openclaw.json"
        self.file.write_text(json.dumps({"settings": {}, "fail": ""}))
        self.log = home.top / "openclaw.json.calls"
        script = (REPOSITORY / "tests/support/openclaw_stand_in.py").read_text()
        home.program("openclaw", f"#!{sys.executable} -S\nSTATE = {str(self.file)!r}\n{script}")

    @property
    def settings(self):
        return json.loads(self.file.read_text())["settings"]

    def set(self, **state):
        self.file.write_text(json.dumps({**json.loads(self.file.read_text()), **state}))

    def calls(self, *start):
        lines = self.log.read_text().splitlines() if self.log.exists() else []
        return [call for call in map(json.loads, lines) if call[: len(start)] == list(start)]
