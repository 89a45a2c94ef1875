"""Scripted agents, for `make test`, which has no Node, and for faults."""

import sys

from skilld.agents import registry
from skilld.agents.probes import Setting
from tests.support.home import REPOSITORY, tool, user_namespace
from tests.support.odd_skills import OPENCODE_2, agent_of

_REPLAY = """#!{python} -S
import json, os, sys, time
if sys.argv[-1] in ("--help", "--version"):
    sys.exit(print("--version", {version!r}))
if "serve" in sys.argv:  # OpenCode 2, whose plugins are active only from the second question on
    time.sleep(600)
asked = os.environ["HOME"] + "/asked"
if "/api/plugin" in sys.argv:
    print('"active"' if os.path.exists(asked) else "[]")
    sys.exit(open(asked, "a").write(".") - 1)
if "/api/skill" in sys.argv and os.path.getsize(asked) < 2:
    sys.exit(print('{{"data": []}}'))
top = os.path.dirname(os.environ["HOME"])
reply = json.loads(open({file!r}).read().replace("{{shadow}}", top).replace("{{root}}", {root!r}))
if "/status" in sys.argv and not os.path.exists(top + "/home/.agents"):  # Qwen's run with no skills
    commands = set(json.loads(reply["stdout"])[0]["slash_commands"]) - set(os.listdir({root!r}))
    reply["stdout"] = json.dumps([dict(slash_commands=list(commands))])
if "--debug-file" in sys.argv:
    open(sys.argv[-1], "w").write(reply["log"])
sys.stderr.write(reply["stderr"])
sys.stdout.write(reply["stdout"] + "\\n")
"""

# Loads what is linked, in Claude's format, unless the file says REFUSE.
_CLAUDE = """#!{python} -S
import glob, json, os, sys, time
open({calls!r}, "a").write(json.dumps(dict(os.environ)) + "\\n")
while os.path.exists({hold!r}):
    time.sleep(0.01)
files = glob.glob(os.environ.get("CLAUDE_CONFIG_DIR", os.environ["HOME"] + "/.claude") + "/skills/*/SKILL.md")
files += glob.glob(os.getcwd() + "/.claude/skills/*/SKILL.md")
files = [file for file in files if "REFUSE" not in open(file).read()]
skills = [dict(name=file.split("/")[-2], path=file, tokens=os.path.getsize(file) // 3) for file in files]
for number, response in ("1", dict(commands=skills)), ("2", dict(skills=dict(skillFrontmatter=skills))):
    print(json.dumps(dict(type="control_response", response=dict(request_id=number, response=response))))
"""


def replay(home, case, root):
    """Answers as the real agent did when it was recorded."""
    file = str(REPOSITORY / f"tests/checks/replies/{case}.json")
    version = "opencode v2.2.5" if case == OPENCODE_2 else "1.0"
    script = _REPLAY.format(python=sys.executable, file=file, root=str(home / root), version=version)
    agent_program(home, case, script)


def agent_program(home, case, script):
    """Stands in for the program that the agent's probe runs, with the tools for a private network."""
    probe = registry()[agent_of(case)].probe
    home.program(probe.program, script)
    if probe.ask(Setting("", "", "")).needs_private_network or case == OPENCODE_2:
        user_namespace()
        for name in ("unshare", "nsenter"):
            (home.bin / name).unlink(missing_ok=True)
            (home.bin / name).symlink_to(tool(name))


def claude(home):
    """Returns the file that gets its environment at each call, and one that holds it up while it exists."""
    calls, hold = home.top / "claude-calls", home.top / "claude-hold"
    calls.touch()
    home.program("claude", _CLAUDE.format(python=sys.executable, calls=str(calls), hold=str(hold)))
    return calls, hold
