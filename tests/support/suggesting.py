"""A small library with telling descriptions, and the prompt hook run as an agent runs it."""

import hashlib
import json
import re
import subprocess

from tests.support.home import SKILLD

DESCRIPTIONS = {
    "slides": "Create and edit PowerPoint presentations, slide decks and speaker notes.",
    "postgres": "Tune slow PostgreSQL queries, read EXPLAIN plans and choose database indexes.",
    "terraform": "Write Terraform modules for cloud infrastructure, and repair state drift.",
    "invoices": "Extract totals and VAT from scanned invoices and receipts for bookkeeping.",
    "kubernetes": "Debug crashing Kubernetes pods, Helm charts and ingress rules.",
    "recipes": "Plan vegetarian meals and write shopping lists for the week.",
}
SLIDES = "Turn my notes into a PowerPoint presentation with speaker notes"
POSTGRES = "Why is this PostgreSQL query slow? Read the EXPLAIN plan and choose indexes"


def fill_library(home, agents=("claude", "codex")):
    home.configure("lib", agents=agents)
    for name, description in DESCRIPTIONS.items():
        home.skill(f"lib/{name}", description=description)
    (home.bin / "skilld").symlink_to(SKILLD)
    home.sync("--no-check")
    return home


def suggested(home, text, *flags, **options):
    return [skill["name"] for skill in home.json("suggest", text, *flags, **options)["skills"]]


def run_hook(home, event, agent="claude"):
    """Return what the command in the agent's settings prints for this input."""
    file = home / {"claude": ".claude/settings.json", "codex": ".codex/hooks.json"}[agent]
    command = json.loads(file.read_text())["hooks"]["UserPromptSubmit"][-1]["hooks"][0]["command"]
    data = event if isinstance(event, bytes) else json.dumps(event).encode()
    result = subprocess.run(
        ["sh", "-c", command], input=data, env=home.env, cwd=home.path, capture_output=True
    )
    assert (result.returncode, result.stderr) == (0, b"")
    return result.stdout.decode()


def hint(home, prompt, agent="claude", **more):
    event = {"prompt": prompt, "cwd": str(home.path), "hook_event_name": "UserPromptSubmit", **more}
    reply = run_hook(home, event, agent)
    return json.loads(reply)["hookSpecificOutput"]["additionalContext"] if reply else ""


def approve_in_codex(home, command=None):
    """Write what Codex does when its user trusts the first hook, or an earlier one with this command."""
    file = home / ".codex/hooks.json"
    command = command or json.loads(file.read_text())["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"]
    hook = f'{{"async":false,"command":{json.dumps(command)},"timeout":600,"type":"command"}}'
    digest = hashlib.sha256(f'{{"event_name":"user_prompt_submit","hooks":[{hook}]}}'.encode()).hexdigest()
    with (home / ".codex/config.toml").open("a") as config:
        config.write(f'[hooks.state."{file}:user_prompt_submit:0:0"]\ntrusted_hash = "sha256:{digest}"\n')


def names_in(text):
    return re.findall(r"^- (\S+):", text, re.MULTILINE)
