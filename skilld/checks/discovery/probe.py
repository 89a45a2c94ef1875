"""Runs one agent in a shadow home and reads its answer."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress

from skilld.agents.model import Agent, Environment
from skilld.agents.probing import Answer, Loaded, Probe, ProbeFolders, Question, Reply
from skilld.agents.settings import read_settings
from skilld.checks.discovery.scratch_home import ScratchHome, scratch_home
from skilld.problems import reason
from skilld.system import processes
from skilld.system.files import read_file, stamp_of
from skilld.system.paths import path_and_parents
from skilld.text import one_line

_PAUSE = 0.02
_MOST_OUTPUT = 256 << 20


class ProbeError(Exception):
    """The agent gave no answer that can be relied on."""


def find_program(agent: Agent) -> str | None:
    found = shutil.which(agent.probe.program) if agent.probe else None
    return os.path.abspath(found) if found else None


def package_version(program: str) -> str | None:
    """Read from the npm package, as asking for it can take longer than the probe."""
    for folder in path_and_parents(os.path.dirname(os.path.realpath(program))):
        if "/node_modules/" in folder and (version := read_settings(f"{folder}/package.json").get("version")):
            return str(version)
    return None


def ask(
    agent: Agent, program: str, real: Environment, cache: str, timeout: float, cwd: str | None = None
) -> Answer:
    """The answer has real-home paths. With a `cwd`, even an empty one, the shadow has no skills."""
    try:
        with scratch_home(agent, real, with_skills=cwd is None) as shadow:
            answer = read_reply(agent, converse(agent, program, shadow, cache, timeout, cwd))
    except OSError as failure:
        raise ProbeError(f"it could not be started: {reason(failure)}") from failure
    return answer._replace(
        skills=tuple(_in_real_home(skill, shadow) for skill in answer.skills),
        complaints={
            shadow.to_real(path): words.replace(shadow.home, "~") for path, words in answer.complaints.items()
        },
        version=answer.version or package_version(program),
    )


def stated_version(agent: Agent, program: str, real: Environment, cache: str, timeout: float) -> str | None:
    """From its package, else from `--version` if its own help shows that flag."""
    if version := package_version(program):
        return version
    with suppress(OSError), scratch_home(agent, real, with_skills=False) as shadow:
        scene = ProbeFolders(f"{shadow.top}/cwd", os.devnull, _cache_for(program, f"{cache}/{agent.name}"))
        variables = {**shadow.variables, **_probe_of(agent).ask(scene).variables}

        def says(flag: str) -> str:
            result = processes.run([program, flag], timeout=timeout, env=variables, cwd=scene.cwd)
            return result.stdout + result.stderr if result.code == 0 else ""

        if "--version" in says("--help") and (found := re.search(r"\d+(?:\.\d+)+", says("--version"))):
            return found[0]
    return None


def _in_real_home(skill: Loaded, shadow: ScratchHome) -> Loaded:
    ends = sorted(
        (mirror for mirror in shadow.mirrors if skill.folder and mirror.endswith(skill.folder)), key=len
    )
    return skill._replace(
        path=skill.path and shadow.to_real(skill.path), folder=shadow.mirrors[ends[0]] if ends else None
    )


def _probe_of(agent: Agent) -> Probe:
    assert agent.probe is not None
    return agent.probe


def read_reply(agent: Agent, reply: Reply) -> Answer:
    try:
        answer = _probe_of(agent).read(reply)
        texts = [*answer.complaints, *answer.complaints.values(), answer.version or ""]
        texts += (
            text for skill in answer.skills for text in (skill.name, skill.path or "", skill.folder or "")
        )
        if "\0" in "".join(texts):  # joining also shows that each one is text
            raise ValueError("a NUL in a name or path")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as failure:
        printed = _last_words(reply)
        raise ProbeError(
            f"its answer could not be read ({printed})" if printed else "it printed nothing"
        ) from failure
    return answer


def _last_words(reply: Reply) -> str:
    return one_line(re.sub(r"\x1b\[[\d;]*m", "", (reply.stderr.strip() or reply.stdout)[-2000:]))[-200:]


def converse(
    agent: Agent, program: str, shadow: ScratchHome, cache: str, timeout: float, cwd: str | None = None
) -> Reply:
    probe = _probe_of(agent)
    scene = ProbeFolders(
        cwd or f"{shadow.top}/cwd", f"{shadow.top}/debug.log", _cache_for(program, f"{cache}/{agent.name}")
    )
    question = probe.ask(scene)
    if question.settings:
        with open(f"{shadow.own_folder}/settings.json", "w") as file:
            json.dump(question.settings, file)

    def answered(stdout: str) -> bool:
        with suppress(ProbeError):
            return read_reply(agent, Reply(stdout)) is not None
        return False

    reply = _exchange(
        program, question, shadow, scene.cwd, timeout, answered if probe.keeps_listening else None
    )
    with suppress(OSError):
        return reply._replace(log=read_file(scene.log, _MOST_OUTPUT).decode(errors="replace"))
    return reply


def _exchange(
    program: str,
    question: Question,
    shadow: ScratchHome,
    cwd: str,
    timeout: float,
    answered: Callable[[str], bool] | None,
) -> Reply:
    # Output goes to files: OpenCode cuts what it writes to a pipe at 128 KiB.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        argv, variables = [program, *question.arguments], {**shadow.variables, **question.variables}
        stdin = subprocess.PIPE if question.requests else subprocess.DEVNULL
        with processes.started(argv, stdin, stdout, stderr, variables, cwd) as process:
            if process.stdin:
                with suppress(BrokenPipeError):
                    os.write(
                        process.stdin.fileno(),
                        "".join(json.dumps(r) + "\n" for r in question.requests).encode(),
                    )
                if not answered:
                    process.stdin.close()
            deadline, size = time.monotonic() + timeout, 0
            while process.poll() is None:
                size, before = sum(os.fstat(file.fileno()).st_size for file in (stdout, stderr)), size
                if answered and size != before and answered(processes.written(stdout)):
                    break
                if size > _MOST_OUTPUT:
                    raise ProbeError("it printed without end")
                if time.monotonic() > deadline:
                    raise ProbeError(f"it gave no answer within {timeout:g} s")
                time.sleep(_PAUSE)
            code = process.poll()
        reply = Reply(processes.written(stdout), processes.written(stderr))
    if code:
        ending = f"was killed by signal {-code}" if code < 0 else f"exited with {code}"
        raise ProbeError(f"it {ending}" + (f" ({_last_words(reply)})" if _last_words(reply) else ""))
    return reply


def _cache_for(program: str, folder: str) -> str:
    """A folder for this build of the program. Those of earlier builds go."""
    name = "-".join(map(str, stamp_of(program) or ())) or "unknown"
    with suppress(OSError):
        for old in set(os.listdir(folder)) - {name}:
            shutil.rmtree(f"{folder}/{old}", ignore_errors=True)
    return f"{folder}/{name}"
