"""A team checkout as real Claude, Codex and OpenClaw see it, with a real gateway for the jobs."""

import json
import os
import signal
import socket
import subprocess
import time

import pytest

from skilld.agents import registry
from skilld.agents.model import Environment
from skilld.checks.discovery.probe import Program, ask, find_program
from tests.support.home import codes, tool, wait_for
from tests.support.team import ME, WORKSPACE, Team, forced, job

pytestmark = pytest.mark.agents
NEXT_YEAR = time.localtime().tm_year + 1


@pytest.fixture
def team(home):
    team = Team(home)
    home.skill("vendor/pdf")
    origin = {"repo": str(home / "vendor"), "path": "pdf", "ref": home.commit("vendor")}
    team.declare("", forced("pdf", owner="vendor", source=origin))
    home.commit("team")
    return team


def openclaw(home, *arguments):
    result = subprocess.run(
        ["openclaw", *arguments], env=home.env, capture_output=True, text=True, timeout=180
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return json.loads(result.stdout) if "--json" in arguments else None


def test_claude_and_codex_list_exactly_the_resolved_skills(team, home, monkeypatch):
    monkeypatch.setenv("PATH", home.env["PATH"])
    for name in ("claude", "codex"):
        team.connect(name)
    side = team.run("workspace", "worktree", "side").stdout.strip()
    for agent in map(registry().get, ("claude", "codex")):
        program = Program(
            agent, find_program(agent), Environment(str(home.path), {}), str(home.top / "cache"), 60
        )
        for cwd in (str(team.top), side):
            paths = {os.path.realpath(skill.path) for skill in ask(program, cwd=cwd).skills if skill.path}
            fetched = {"claude": ".claude", "codex": ".agents"}[agent.name]
            assert paths == {
                f"{cwd}/skills/review/SKILL.md",
                f"{cwd}/skills/just-{agent.name}/SKILL.md",
                f"{cwd}/people/me/skills/notes/SKILL.md",
                f"{team.top}/{fetched}/skills/pdf.vendor/SKILL.md",
            }


def test_claude_loads_each_scope_and_index_and_no_file_that_a_summary_names(team, home):
    team.write("groups/a b/AGENTS.md", "spaced\n")
    home.skill(team / "skills/triage", description="See @../groups/web/AGENTS.md too.")
    team.connect("claude", *ME, "--scope", "groups/a b")
    requests = "".join(
        json.dumps({"type": "control_request", "request_id": name, "request": {"subtype": name}}) + "\n"
        for name in ("initialize", "get_context_usage")
    )
    stream = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
    env = {**home.env, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    result = subprocess.run(
        ["claude", "-p", *stream],
        input=requests,
        env=env,
        cwd=team.top,
        capture_output=True,
        text=True,
        timeout=120,
    )
    [usage] = (line for line in result.stdout.splitlines() if "memoryFiles" in line)
    loaded = {
        os.path.relpath(each["path"], team.top)
        for each in json.loads(usage)["response"]["response"]["memoryFiles"]
    }
    assert loaded == {
        *(
            f"{scope}{name}.md"
            for scope in ("", "people/me/", "people/me/hosts/laptop/")
            for name in ("AGENTS", "CLAUDE")
        ),
        *(f".claude/{name}" for name in os.listdir(team / ".claude") if name.endswith(".md")),
        "groups/a b/AGENTS.md",
    }


def test_openclaw_lists_exactly_the_resolved_skills_and_holds_the_settings(team, home):
    home.configure(agents=["openclaw"])
    home.write(".openclaw/openclaw.json", '{"tools": {"deny": ["browser"]}}')
    assert codes(team.connect("openclaw")) == []
    skills = openclaw(home, "skills", "list", "--json")["skills"]
    listed = {skill["name"] for skill in skills if skill["source"] == "openclaw-workspace"}
    assert listed == {"review", "just-openclaw", "notes", "pdf"}
    assert openclaw(home, "config", "get", "tools.deny", "--json") == ["browser", "skill_workshop"]
    settings = json.loads(before := (home / ".openclaw/openclaw.json").read_text())
    assert settings["skills"]["workshop"]["autonomous"]["mode"] == "off"
    assert settings["agents"]["defaults"]["bootstrapTotalMaxChars"] == 120_000
    assert len(settings["memory"]["search"]["extraPaths"]) == 4
    assert not any("Set " in note for note in team.relink()["agents"][0]["notes"])
    assert (home / ".openclaw/openclaw.json").read_text() == before
    assert "rules of people/me" in (home / WORKSPACE / "USER.md").read_text()
    assert home.json("check", "discovery")["status"] != "failed"


@pytest.fixture
def gateway(home):
    """Waits for a gateway on the loopback of the network namespace that these tests run in."""
    subprocess.run([tool("ip"), "link", "set", "lo", "up"], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {"mode": "local", "bind": "loopback", "port": port, "auth": {"mode": "token", "token": "test"}}
    home.write(".openclaw/openclaw.json", json.dumps({"gateway": settings}))
    with (home.top / "gateway.log").open("wb") as log:
        command = ["openclaw", "gateway", "run"]
        process = subprocess.Popen(command, env=home.env, stdout=log, stderr=log, start_new_session=True)

    def answers():
        assert process.poll() is None, (home.top / "gateway.log").read_text()
        return (
            subprocess.run(["openclaw", "cron", "status"], env=home.env, capture_output=True).returncode == 0
        )

    try:
        yield lambda: wait_for(answers, "the gateway", patience=300)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def test_jobs_are_added_changed_and_removed_in_a_real_gateway(team, home, gateway):
    def jobs():
        listing = openclaw(home, "cron", "list", "--all", "--json")["jobs"]
        return {each["name"]: each for each in listing if each["name"] in ("brief", "tidy", "once", "mine")}

    def relinked():
        report = team.relink()
        assert report["problems"] == []
        gateway()
        return [
            note.removeprefix("OpenClaw's jobs: ") for note in report["agents"][0]["notes"] if "jobs" in note
        ]

    gateway()
    openclaw(home, "cron", "add", "--name=mine", "--every=1d", "--message=mine", "--disabled")
    brief = job(
        "brief",
        description="-A summary",
        enabled=False,
        agent="main",
        schedule={"cron": "0 9 * * 1", "tz": "Europe/Berlin", "stagger": "0s"},
        payload={"kind": "agent", "message": "--read {ROOT}", "thinking": "high", "timeoutSeconds": 90},
        delivery={"mode": "announce", "channel": "telegram", "to": -100, "bestEffort": True},
        failureAlert={"after": 2, "channel": "telegram", "to": "1", "cooldown": "6h"},
    )
    once = job(
        "once",
        schedule={"at": f"{NEXT_YEAR}-06-01T10:00:00", "tz": "Europe/Berlin"},
        payload={"kind": "command", "argv": ["ls", "{ROOT}"]},
    )
    team.write("crons.json", {"jobs": [brief, once]})
    team.write(".openclaw", "")
    assert relinked() == ["added exobrain.brief.", "added exobrain.once."]
    first = jobs()
    assert (first["brief"]["enabled"], first["brief"]["payload"]["message"]) == (False, f"--read {team.top}")
    assert first["brief"]["failureAlert"]["cooldownMs"] == 6 * 3_600_000
    assert first["once"]["schedule"]["at"] == f"{NEXT_YEAR}-06-01T08:00:00.000Z"
    assert relinked() == []

    team.write("crons.json", {"jobs": [job("brief", schedule={"every": "1d"})]})
    assert relinked() == ["updated exobrain.brief.", "removed exobrain.once."]
    changed = jobs()["brief"]
    assert (changed["id"], changed["enabled"], changed["delivery"]["mode"]) == (
        first["brief"]["id"],
        True,
        "none",
    )
    assert not any(map(changed.get, ("description", "failureAlert", "agentId")))
    assert "thinking" not in changed["payload"]
    assert codes(team.json("disconnect")) == []
    gateway()  # the change of its settings has restarted it
    assert list(jobs()) == ["mine"]
    assert openclaw(home, "config", "get", "memory.search.extraPaths", "--json") == []
