"""Answers `config` as OpenClaw does. Its gateway lists the jobs that a test gives it, and keeps no change."""

import json
import sys

path, words = globals()["STATE"], sys.argv[1:]
with open(f"{path}.calls", "a") as log:
    log.write(json.dumps(words) + "\n")
with open(path) as file:
    state = json.load(file)


def fail(message):
    print(json.dumps({"ok": False, "error": {"message": message}}))
    sys.exit(1)


if state["fail"] and state["fail"] in " ".join(words):
    fail("It broke.")
elif words[:2] == ["config", "get"]:
    if words[2] not in state["settings"]:
        fail(f"Config path is valid but unset: {words[2]}.")
    print(json.dumps(state["settings"][words[2]]))
elif words[:2] == ["config", "set"]:
    state["settings"] |= {change["path"]: change["value"] for change in json.loads(words[3])}
    with open(path, "w") as file:
        json.dump(state, file)
elif words[:2] == ["cron", "list"]:
    print(json.dumps({"jobs": state.get("jobs", [])}))
elif words[:2] == ["cron", "add"]:
    print(json.dumps({"job": {"id": "new"}}))
