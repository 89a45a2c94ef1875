"""Scripted agents, for `make test`, which has no Node, and for faults."""

import sys

from tests.support.home import REPOSITORY

_REPLAY = """#!{python} -S
import json, os, sys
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


def replay(home, agent, root):
    """Answers as the real agent did when it was recorded."""
    file = str(REPOSITORY / f"tests/checks/replies/{agent}.json")
    home.program(agent, _REPLAY.format(python=sys.executable, file=file, root=str(home / root)))


def claude(home):
    """Returns the file that gets its environment at each call, and one that holds it up while it exists."""
    calls, hold = home.top / "claude-calls", home.top / "claude-hold"
    calls.touch()
    home.program("claude", _CLAUDE.format(python=sys.executable, calls=str(calls), hold=str(hold)))
    return calls, hold
