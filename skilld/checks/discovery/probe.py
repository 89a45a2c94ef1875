"""Runs one agent in a scratch home, and reads its answer."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, NamedTuple

import tomli_w

from skilld.agents.model import Agent, Environment
from skilld.agents.probes import Answer, Loaded, Probe, Reply, Setting, Start
from skilld.agents.settings import read_settings
from skilld.base import processes
from skilld.base.files import make_private_folder, read_file, stamp_of
from skilld.base.paths import home, path_and_parents
from skilld.base.private_network import Network, loopback_network
from skilld.base.problems import reason
from skilld.base.text import one_line
from skilld.checks.discovery.scratch_home import ScratchHome, scratch_home
from skilld.links.survey import Inputs

_POLL_INTERVAL = 0.02
_SERVER_POLL_INTERVAL = 0.2
_MOST_OUTPUT = 256 << 20


class ProbeError(Exception):
    """The agent gave no answer that can be relied on."""


class NotStartedError(ProbeError):
    """The agent cannot be run here, which is no fault."""


class Program(NamedTuple):
    """An agent's program, and what each run of it needs."""

    agent: Agent
    path: str
    real: Environment
    cache: str  # skilld's own folder
    timeout: float


def find_program(agent: Agent) -> str | None:
    """Return the agent's program on the PATH, or None if it is not there or has no probe."""
    found = shutil.which(agent.probe.program) if agent.probe else None
    return os.path.abspath(found) if found else None


def program_of(agent: Agent, inputs: Inputs) -> Program:
    """Return the agent's program. Raise NotStartedError if it cannot be asked, or would load nothing."""
    if agent.probe is None:
        raise NotStartedError("skilld has no way to ask it")
    if (path := find_program(agent)) is None:
        raise NotStartedError(f"`{agent.probe.program}` is not on the PATH")
    for name in filter(Environment(home(), os.environ).is_on, agent.probe.no_skills_with):
        raise NotStartedError(f"it loads no skills while {name} is set")
    return Program(agent, path, inputs.environment, inputs.places.cache, inputs.config.discovery.timeout)


@contextmanager
def prepared(program: Program, with_skills: bool) -> Iterator[tuple[ScratchHome, Setting]]:
    """Yield a scratch home for one run of the program, and the paths that its start can use."""
    try:
        with scratch_home(program.agent, program.real, with_skills) as scratch:
            yield scratch, Setting(f"{scratch.top}/cwd", f"{scratch.top}/debug.log", _cache_of(program))
    except OSError as failure:
        raise ProbeError(f"it could not be started: {reason(failure)}") from failure


def _package_version(program: str) -> str | None:
    """Return the version in the program's npm package, as `--version` can take longer than the probe."""
    for folder in path_and_parents(os.path.dirname(os.path.realpath(program))):
        if "/node_modules/" in folder and (version := read_settings(f"{folder}/package.json").get("version")):
            return str(version)
    return None


def ask(program: Program, cwd: str | None = None) -> Answer:
    """Ask the agent which skills it loads, and return its answer with the paths of the real home.

    With a `cwd`, even an empty one, the scratch home has no skills. Raise ProbeError if there is no answer.
    """
    with prepared(program, with_skills=cwd is None) as (scratch, setting):
        setting = setting._replace(cwd=cwd or setting.cwd)
        reply = run_agent(program, scratch, setting, _probe_of(program.agent).ask(setting))
    answer = read_reply(program.agent, reply)
    return answer._replace(
        skills=tuple(_in_real_home(skill, scratch) for skill in answer.skills),
        complaints={
            scratch.to_real(path): words.replace(scratch.home, "~")
            for path, words in answer.complaints.items()
        },
        version=answer.version or _package_version(program.path),
    )


def stated_version(program: Program) -> str | None:
    """Return the agent's version: from its package, or else from `--version` if its help shows that flag."""
    if version := _package_version(program.path):
        return version
    with suppress(ProbeError), prepared(program, with_skills=False) as (scratch, setting):
        variables = {**scratch.variables, **_probe_of(program.agent).ask(setting).variables}

        def output_of(flag: str) -> str:
            argv = [program.path, flag]
            result = processes.run(argv, timeout=program.timeout, env=variables, cwd=setting.cwd)
            return result.stdout + result.stderr if result.code == 0 else ""

        if "--version" in output_of("--help") and (
            found := re.search(r"\d+(?:\.\d+)+", output_of("--version"))
        ):
            return found[0]
    return None


def as_installed(program: Program) -> Program:
    """Return the program with its agent's successor, if it is of that version."""
    if program.agent.successor is None:
        return program
    first_major, successor = program.agent.successor
    major = (stated_version(program) or "").partition(".")[0]
    return program._replace(agent=successor) if major.isdecimal() and int(major) >= first_major else program


def _in_real_home(skill: Loaded, scratch: ScratchHome) -> Loaded:
    """Return the skill with its paths translated from the scratch home to the real one."""
    # For a skill with no path, the agent gives only the end of its folder's path.
    mirrors = [mirror for mirror in scratch.mirrors if skill.folder and mirror.endswith(skill.folder)]
    return skill._replace(
        path=skill.path and scratch.to_real(skill.path),
        folder=scratch.mirrors[min(mirrors, key=len)] if mirrors else None,
    )


def _probe_of(agent: Agent) -> Probe:
    assert agent.probe is not None
    return agent.probe


def read_reply(agent: Agent, reply: Reply) -> Answer:
    """Parse what the agent printed. Raise ProbeError if it cannot be read."""
    try:
        answer = _probe_of(agent).read(reply)
        texts = [*answer.complaints, *answer.complaints.values(), answer.version or ""]
        texts += (
            text for skill in answer.skills for text in (skill.name, skill.path or "", skill.folder or "")
        )
        if "\0" in "".join(texts):  # joining also shows that each one is text
            raise ValueError("a NUL in a name or path")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as failure:
        printed = _end_of_output(reply)
        raise ProbeError(
            f"its answer could not be read ({printed})" if printed else "it printed nothing"
        ) from failure
    return answer


def _end_of_output(reply: Reply) -> str:
    """Return the end of what the agent printed, on one line and without colours, for a message."""
    return one_line(re.sub(r"\x1b\[[\d;]*m", "", (reply.stderr.strip() or reply.stdout)[-2000:]))[-200:]


def run_agent(
    program: Program,
    scratch: ScratchHome,
    setting: Setting,
    start: Start,
    network: Network | None = None,
    done: Callable[[], bool] = lambda: False,
) -> Reply:
    """Run the agent in this scratch home, and return its output and its log. Raise if it fails or times out.

    It is ended early once `done` says so, and then its exit code does not matter.
    """
    for name, settings in start.files.items():
        with open(f"{scratch.own_folder}/{name}", "w", encoding="utf-8", errors="replace") as file:
            file.write(tomli_w.dumps(settings) if name.endswith(".toml") else json.dumps(settings))
    variables = {**scratch.variables, **start.variables}
    with ExitStack() as stack:
        if start.needs_private_network:
            network = network or stack.enter_context(loopback_network())
            if not network.is_private:
                raise NotStartedError(
                    "it tries to reach the network, and this system cannot start it without one"
                )
        command = [*(network.prefix if network else ()), program.path]
        if start.server:
            stack.enter_context(_ready_server(command, start, variables, setting.cwd, program.timeout))
        # Output goes to files: OpenCode cuts what it writes to a pipe at 128 KiB.
        stdout, stderr = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(2))
        argv, stdin = [*command, *start.arguments], subprocess.PIPE if start.requests else subprocess.DEVNULL
        with processes.started(argv, stdin, stdout, stderr, variables, setting.cwd) as process:
            _send_requests(process, start)
            deadline, size = time.monotonic() + program.timeout, 0
            while process.poll() is None and not done():
                last_size = size
                size = sum(os.fstat(file.fileno()).st_size for file in (stdout, stderr))
                if start.needs_open_input and size != last_size and _has_answered(program.agent, stdout):
                    break
                if size > _MOST_OUTPUT:
                    raise ProbeError("it printed without end")
                if time.monotonic() > deadline:
                    raise ProbeError(f"it gave no answer within {program.timeout:g} s")
                time.sleep(_POLL_INTERVAL)
            code = process.poll()
        reply = Reply(processes.written(stdout), processes.written(stderr))
    if code and not done():
        raise _ended(code, reply)
    with suppress(OSError):
        return reply._replace(log=read_file(setting.log, _MOST_OUTPUT).decode(errors="replace"))
    return reply


def _send_requests(process: "subprocess.Popen[bytes]", start: Start) -> None:
    if process.stdin:
        lines = "".join(json.dumps(request) + "\n" for request in start.requests)
        with suppress(BrokenPipeError):
            os.write(process.stdin.fileno(), lines.encode())
        if not start.needs_open_input:
            process.stdin.close()


def _has_answered(agent: Agent, stdout: IO[bytes]) -> bool:
    with suppress(ProbeError):
        return read_reply(agent, Reply(processes.written(stdout))) is not None
    return False


@contextmanager
def _ready_server(
    command: Sequence[str], start: Start, variables: Mapping[str, str], cwd: str, timeout: float
) -> Iterator[None]:
    """Start the agent's server, wait until it has loaded its skills, and end it afterwards."""
    argv, deadline = [*command, *start.server], time.monotonic() + timeout
    with (
        tempfile.TemporaryFile() as output,
        processes.started(argv, subprocess.DEVNULL, output, output, variables, cwd) as server,
    ):
        while True:
            left = deadline - time.monotonic()
            if left <= 0:
                raise ProbeError(f"it gave no answer within {timeout:g} s")
            answer = processes.run([*command, *start.ready], timeout=left, env=variables, cwd=cwd)
            if start.ready_text in answer.stdout:
                break
            if server.poll() is not None:
                raise _ended(server.returncode, Reply(processes.written(output)))
            time.sleep(_SERVER_POLL_INTERVAL)
        yield


def _ended(code: int, reply: Reply) -> ProbeError:
    ending = f"was killed by signal {-code}" if code < 0 else f"exited with {code}"
    printed = _end_of_output(reply)
    return ProbeError(f"it {ending} ({printed})" if printed else f"it {ending}")


def _cache_of(program: Program) -> str:
    """Return a cache folder for this build of the program, and remove those of other builds."""
    folder = f"{program.cache}/{program.agent.name}"
    name = "-".join(map(str, stamp_of(program.path) or ())) or "unknown"
    with suppress(OSError):
        make_private_folder(folder)  # the program would make it with its own mode
        for old in set(os.listdir(folder)) - {name}:
            shutil.rmtree(f"{folder}/{old}", ignore_errors=True)
    return f"{folder}/{name}"
