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

from skilld.agents.model import Agent, Answer, Environment, Loaded, Probe, ProbeFolders, Question, Reply
from skilld.agents.settings import read_settings
from skilld.base import processes
from skilld.base.files import make_private_folder, read_file, stamp_of
from skilld.base.paths import path_and_parents
from skilld.base.private_network import loopback_network
from skilld.base.problems import reason
from skilld.base.text import one_line
from skilld.checks.discovery.scratch_home import ScratchHome, scratch_home

_POLL_INTERVAL = 0.02
_SERVER_POLL_INTERVAL = 0.2
_MOST_OUTPUT = 256 << 20


class ProbeError(Exception):
    """The agent gave no answer that can be relied on."""


class NoPrivateNetworkError(ProbeError):
    """The agent was not started, because it could have reached the network."""

    def __init__(self) -> None:
        super().__init__("it tries to reach the network, and this system cannot start it without one")


def find_program(agent: Agent) -> str | None:
    """Return the agent's program on the PATH, or None if it is not there or has no probe."""
    found = shutil.which(agent.probe.program) if agent.probe else None
    return os.path.abspath(found) if found else None


def package_version(program: str) -> str | None:
    """Return the version in the program's npm package, as `--version` can take longer than the probe."""
    for folder in path_and_parents(os.path.dirname(os.path.realpath(program))):
        if "/node_modules/" in folder and (version := read_settings(f"{folder}/package.json").get("version")):
            return str(version)
    return None


def ask(
    agent: Agent, program: str, real: Environment, cache: str, timeout: float, cwd: str | None = None
) -> Answer:
    """Ask the agent which skills it loads, and return its answer with the paths of the real home.

    With a `cwd`, even an empty one, the scratch home has no skills. Raise ProbeError if there is no answer.
    """
    try:
        with scratch_home(agent, real, with_skills=cwd is None) as scratch:
            answer = read_reply(agent, run_agent(agent, program, scratch, cache, timeout, cwd))
    except OSError as failure:
        raise ProbeError(f"it could not be started: {reason(failure)}") from failure
    return answer._replace(
        skills=tuple(_in_real_home(skill, scratch) for skill in answer.skills),
        complaints={
            scratch.to_real(path): words.replace(scratch.home, "~")
            for path, words in answer.complaints.items()
        },
        version=answer.version or package_version(program),
    )


def stated_version(agent: Agent, program: str, real: Environment, cache: str, timeout: float) -> str | None:
    """Return the agent's version: from its package, or else from `--version` if its help shows that flag."""
    if version := package_version(program):
        return version
    with suppress(OSError), scratch_home(agent, real, with_skills=False) as scratch:
        folders = ProbeFolders(f"{scratch.top}/cwd", os.devnull, cache_for(program, f"{cache}/{agent.name}"))
        variables = {**scratch.variables, **_probe_of(agent).ask(folders).variables}

        def output_of(flag: str) -> str:
            result = processes.run([program, flag], timeout=timeout, env=variables, cwd=folders.cwd)
            return result.stdout + result.stderr if result.code == 0 else ""

        if "--version" in output_of("--help") and (
            found := re.search(r"\d+(?:\.\d+)+", output_of("--version"))
        ):
            return found[0]
    return None


def as_installed(agent: Agent, program: str, real: Environment, cache: str, timeout: float) -> Agent:
    """Return the agent's successor if the program is of that version, and otherwise the agent itself."""
    if agent.successor is None:
        return agent
    first_major, successor = agent.successor
    major = (stated_version(agent, program, real, cache, timeout) or "").partition(".")[0]
    return successor if major.isdecimal() and int(major) >= first_major else agent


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
    agent: Agent, program: str, scratch: ScratchHome, cache: str, timeout: float, cwd: str | None = None
) -> Reply:
    """Run the agent's probe in this scratch home, and return its output and its log unparsed."""
    probe = _probe_of(agent)
    folders = ProbeFolders(
        cwd or f"{scratch.top}/cwd", f"{scratch.top}/debug.log", cache_for(program, f"{cache}/{agent.name}")
    )
    question = probe.ask(folders)
    if question.settings:
        with open(f"{scratch.own_folder}/settings.json", "w") as file:
            json.dump(question.settings, file)

    def is_complete(stdout: str) -> bool:
        with suppress(ProbeError):
            return read_reply(agent, Reply(stdout)) is not None
        return False

    variables = {**scratch.variables, **question.variables}
    with ExitStack() as stack:
        stack.callback(processes.end_those_in_home, scratch.home)
        command = [program]
        if probe.needs_private_network:
            command[:0] = stack.enter_context(_private_network())
        if question.server:
            stack.enter_context(_ready_server(command, question, variables, folders.cwd, timeout))
        reply = run_program(
            [*command, *question.arguments],
            variables,
            folders.cwd,
            timeout,
            requests=question.requests,
            is_complete=is_complete if probe.needs_open_input else None,
        )
    with suppress(OSError):
        return reply._replace(log=read_file(folders.log, _MOST_OUTPUT).decode(errors="replace"))
    return reply


@contextmanager
def _private_network() -> Iterator[tuple[str, ...]]:
    """Yield what goes before a command line to run it with only loopback. Raise if that cannot be had."""
    with loopback_network() as network:
        if not network.is_private:
            raise NoPrivateNetworkError
        yield network.prefix


@contextmanager
def _ready_server(
    command: Sequence[str], question: Question, variables: Mapping[str, str], cwd: str, timeout: float
) -> Iterator[None]:
    """Start the agent's server, wait until it has loaded its skills, and end it afterwards."""
    argv, deadline = [*command, *question.server], time.monotonic() + timeout
    with (
        tempfile.TemporaryFile() as output,
        processes.started(argv, subprocess.DEVNULL, output, output, variables, cwd) as server,
    ):
        while True:
            left = deadline - time.monotonic()
            if left <= 0:
                raise ProbeError(f"it gave no answer within {timeout:g} s")
            answer = processes.run([*command, *question.ready], timeout=left, env=variables, cwd=cwd)
            if question.ready_text in answer.stdout:
                break
            if server.poll() is not None:
                raise _ended(server.returncode, Reply(processes.written(output)))
            time.sleep(_SERVER_POLL_INTERVAL)
        yield


def run_program(
    argv: Sequence[str],
    variables: Mapping[str, str],
    cwd: str,
    timeout: float,
    requests: Sequence[object] = (),
    is_complete: Callable[[str], bool] | None = None,
    done: Callable[[], bool] = lambda: False,
) -> Reply:
    """Start a program, send it the requests, and return its output. Raise if it fails or times out.

    It is ended early once `done` says so, and then its exit code does not matter. With `is_complete`, its
    input stays open, and it is ended as soon as that accepts its output.
    """
    # Output goes to files: OpenCode cuts what it writes to a pipe at 128 KiB.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        stdin = subprocess.PIPE if requests else subprocess.DEVNULL
        with processes.started(argv, stdin, stdout, stderr, variables, cwd) as process:
            if process.stdin:
                lines = "".join(json.dumps(request) + "\n" for request in requests)
                with suppress(BrokenPipeError):
                    os.write(process.stdin.fileno(), lines.encode())
                if not is_complete:
                    process.stdin.close()
            deadline, size = time.monotonic() + timeout, 0
            while process.poll() is None and not done():
                last_size = size
                size = sum(os.fstat(file.fileno()).st_size for file in (stdout, stderr))
                if is_complete and size != last_size and is_complete(processes.written(stdout)):
                    break
                if size > _MOST_OUTPUT:
                    raise ProbeError("it printed without end")
                if time.monotonic() > deadline:
                    raise ProbeError(f"it gave no answer within {timeout:g} s")
                time.sleep(_POLL_INTERVAL)
            code = process.poll()
        reply = Reply(processes.written(stdout), processes.written(stderr))
    if code and not done():
        raise _ended(code, reply)
    return reply


def _ended(code: int, reply: Reply) -> ProbeError:
    ending = f"was killed by signal {-code}" if code < 0 else f"exited with {code}"
    printed = _end_of_output(reply)
    return ProbeError(f"it {ending} ({printed})" if printed else f"it {ending}")


def cache_for(program: str, folder: str) -> str:
    """Return a cache folder for this build of the program, and remove those of other builds."""
    name = "-".join(map(str, stamp_of(program) or ())) or "unknown"
    with suppress(OSError):
        make_private_folder(folder)  # the program would make it with its own mode
        for old in set(os.listdir(folder)) - {name}:
            shutil.rmtree(f"{folder}/{old}", ignore_errors=True)
    return f"{folder}/{name}"
