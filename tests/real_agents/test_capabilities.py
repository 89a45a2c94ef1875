"""skilld finds exactly the commands that real Claude Code runs when it loads a skill."""

import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.capabilities import LOAD_COMMANDS, with_fields

pytestmark = pytest.mark.agents


class RefusingModel(BaseHTTPRequestHandler):
    """A stand-in for the model. The commands have run by the time that it is asked."""

    def do_POST(self):
        self.send_error(400)


@pytest.fixture
def model():
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)  # in the tests' own network namespace
    with ThreadingHTTPServer(("127.0.0.1", 0), RefusingModel) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_commands_that_run_on_loading(home, model):
    home.configure("lib")
    for number, body in enumerate(LOAD_COMMANDS):
        text = body.replace("COMMAND", f"touch {home.path}/ran-{number}")
        home.write(f"lib/case-{number}/SKILL.md", with_fields(f"case-{number}", "allowed-tools: Bash") + text)
    home.sync("--no-check")
    env = {
        **home.env,
        "ANTHROPIC_BASE_URL": model,
        "ANTHROPIC_API_KEY": "none",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
    }
    findings = home.json("check", "capabilities")["findings"]
    predicted = {each["skill"] for each in findings if each["kind"] == "shell"}
    for number, (body, runs) in enumerate(LOAD_COMMANDS.items()):
        command = ["claude", "-p", f"/case-{number}", "--no-session-persistence"]
        subprocess.run(command, env=env, cwd=home.path, stdin=subprocess.DEVNULL, timeout=120)
        assert (home / f"ran-{number}").exists() == (f"case-{number}" in predicted) == runs, body
