"""Records the real agents' replies for tests/checks/replies. `make record-replies` runs it.

The agents' own prose is cut out, and the scratch folders become {shadow} and {root}.
"""

import json
import os
import re
import shutil
import tempfile
from pathlib import Path

from skilld.agents import registry
from skilld.agents.model import Environment
from skilld.checks.discovery.probe import Program, find_program, prepared, run_agent
from tests.support.home import REPOSITORY, Home
from tests.support.odd_skills import CASES, OPENCODE_2, PROBED, agent_of

RECORDED = ("plain", "conditional", "no-model", "no-command", "bom", "undescribed", "colon", "wrapped")
DROPPED = {
    "interface",
    "gridRows",
    "categories",
    "models",
    "agents",
    "stats",
    "tools",
    "message",
    "result",
    "serverName",
    "availableModels",
    "resources",
    "capabilities",
}


def cut(value):
    if isinstance(value, list):
        return [cut(item) for item in value]
    if not isinstance(value, dict):
        return value
    # A `message` beside a `path` is a complaint, and a `result` beside an `id` is the answer.
    keep = {"message"} if "path" in value else {"result"} if "id" in value else set()
    prose = {
        key: "..."
        for key in (
            "description",
            "content",
            "argumentHint",
            "summary",
            "shortDescription",
            "prompt",
            "instructions",
        )
        if key in value
    }
    return {key: cut(item) for key, item in value.items() if key not in DROPPED - keep} | prose


def trimmed(text):
    try:
        return json.dumps(cut(json.loads(text)))
    except ValueError:
        return "\n".join(
            json.dumps(cut(json.loads(line))) if line[:1] == "{" else line for line in text.split("\n")
        )


def main():
    with tempfile.TemporaryDirectory() as top:
        home = Home(Path(top).resolve())
        home.configure("lib")
        for folder, content, _ in CASES:
            if folder in RECORDED:
                home.write(f"lib/{folder}/SKILL.md", content)
        home.sync("--no-check")
        os.environ["PATH"] = os.environ["SKILLD_TOOLS_PATH"] + ":/usr/bin:/bin"
        for case in (*PROBED, OPENCODE_2):
            agent = registry()[agent_of(case)]
            path = find_program(agent)
            if case == OPENCODE_2:
                (_, agent), path = agent.successor, shutil.which(OPENCODE_2)
            program = Program(agent, path, Environment(str(home.path), {}), f"{top}/cache", 120)
            with prepared(program, with_skills=True) as (shadow, setting):
                reply = run_agent(program, shadow, setting, agent.probe.ask(setting))
            parts = {
                "stdout": trimmed(reply.stdout),
                "stderr": "".join(re.findall(r".*[Ss]kill.*\n", re.sub("WARNING.*\n", "", reply.stderr))),
                "log": "".join(
                    re.findall(r"Loaded \d+ unique.*\n|YAML frontmatter in .* ignored.*\n", reply.log)
                ),
            }
            text = json.dumps(parts, indent=1)
            for place, name in ((shadow.top, "{shadow}"), (str(home / "lib"), "{root}"), (top, "{top}")):
                text = text.replace(place, name)
            (REPOSITORY / f"tests/checks/replies/{case}.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
