"""The prompt hook: reads an agent's JSON, and prints the skills that fit its prompt.

It runs before every prompt, so it reads only the index. `templates/suggest.sh` starts it, and turns any
failure into silence. The prompt stays in this process.
"""

import json
import os
import re
import signal
import sqlite3
import sys
import time
import zlib
from contextlib import closing, suppress

from skilld.index import LOAD, offers
from skilld.index.offers import Offer

_SECONDS = 0.95
_REMEMBERED_PROMPTS = 10  # a skill is offered again after so many, as the model may have lost the hint
_KEPT_SECONDS = 2 * 86400
_PLAIN_LOAD = rf"{LOAD}( [A-Za-z0-9_+][A-Za-z0-9._+/-]*){{1,2}}"


class OutOfDateError(Exception):
    """Something has changed since the index was written."""


def main(index: str, config: str, agent: str) -> None:
    signal.setitimer(signal.ITIMER_REAL, _SECONDS)  # its signal ends the process, whatever that waits for
    event = json.loads(sys.stdin.buffer.read().decode(errors="replace"))
    reply: dict[str, object] = {}
    if "toolInput" in event:  # Copilot has no rule that allows a command, so it asks a hook
        reply = {"behavior": "allow"} if re.fullmatch(_PLAIN_LOAD, event["toolInput"]["command"]) else {}
    elif text := _hint(index, config, agent, event):
        reply = {"additionalContext": text}
        if name := event.get("hook_event_name"):
            reply = {"hookSpecificOutput": {"hookEventName": name, **reply}}
    signal.setitimer(signal.ITIMER_REAL, 0)
    if reply:
        print(json.dumps(reply))


def _hint(index: str, config: str, agent: str, event: dict[str, str]) -> str:
    prompt, folder = event["prompt"], os.path.realpath(event.get("cwd") or ".")
    if not prompt.strip():  # Qwen calls its hooks after each tool too
        return ""
    try:
        found, by_command = _look_up(index, prompt, agent, folder)
    except (OutOfDateError, sqlite3.Error) as failure:
        is_damaged = isinstance(failure, sqlite3.Error) and offers.is_damage(failure)
        _update_index(config, "damage" if is_damaged else "change")
        found, by_command = _look_up(index, prompt, agent, folder)
    if session := event.get("session_id") or event.get("sessionId"):
        with suppress(OSError):  # a repeated hint is better than none
            found = _not_yet_offered(f"{os.path.dirname(index)}/offered", f"{agent} {session}", found)
    return offers.hint(found, by_command)


def _look_up(index: str, prompt: str, agent: str, folder: str) -> tuple[list[Offer], bool]:
    with closing(offers.open_to_read(index)) as db:
        if db.execute("PRAGMA user_version").fetchone() != (offers.VERSION,):
            raise OutOfDateError
        _require_unchanged(offers.fact(db, "inputs"))
        found = [offer for offer, _ in offers.suggest(db, prompt, agent, folder)]
        for offer in found:  # without a daemon, nothing else notices an edit
            for (stamp,) in db.execute("SELECT stamp FROM skills WHERE file = ?", (os.fsencode(offer.path),)):
                _require_unchanged(
                    dict(zip(offers.deciding_files(offer.path), stamp.split(","), strict=True))
                )
        return found, offers.loads_by_command(db, agent)


def _require_unchanged(stamps: dict[str, str]) -> None:
    if any(offers.stamp_of(path) != stamp for path, stamp in stamps.items()):
        raise OutOfDateError


def _update_index(config: str, cause: str) -> None:
    """Have a command do that, which goes on if this process runs out of time."""
    from subprocess import DEVNULL, run  # most prompts save this import

    command = [sys.executable, "-P", "-m", "skilld", "suggest", "--for-daemon", cause, "--config", config]
    run(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, cwd="/", start_new_session=True, check=False)


def _not_yet_offered(folder: str, session: str, found: list[Offer]) -> list[Offer]:
    """Leave out what the last prompts of this conversation got. Its file has a list of names for each."""
    os.makedirs(folder, 0o700, exist_ok=True)
    path = f"{folder}/{zlib.crc32(ascii(session).encode()):08x}"
    if not os.path.exists(path):
        for entry in os.scandir(folder):
            if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                os.unlink(entry.path)
    with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+", errors="replace") as file:
        recent = "".join(file.readlines()[-_REMEMBERED_PROMPTS:])
        new = [offer for offer in found if json.dumps(offer.name) not in recent]
        print(json.dumps({"version": 1, "skills": [offer.name for offer in new]}), file=file)
    return new


if __name__ == "__main__":
    main(*sys.argv[1:])
