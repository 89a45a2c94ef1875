"""The temporary home in which an agent is run.

In the real home the agents would run the user's hooks and MCP servers, and rewrite their settings.
"""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple

from skilld.agents.model import Agent, Environment
from skilld.base import processes
from skilld.base.files import read_file, write_file
from skilld.base.hanging import RemoteMounts
from skilld.base.paths import real_path, within
from skilld.skills import MOST_SKILL_FILE_BYTES, SKILL_FILE
from skilld.skills.plugins import InstalledPlugin

_AGENTS_OWN = (".system", ".git")  # never linked, so that the agent cannot write into the real ones


class ScratchHome(NamedTuple):
    """The folders and the environment for one run of an agent."""

    top: str  # holds `home`, `cwd` and `tmp`
    home: str
    own_folder: str  # the agent's folder for its settings
    variables: Mapping[str, str]  # the agent's whole environment
    mirrors: Mapping[str, str]  # a skills folder in the scratch home -> the real one

    def to_real(self, path: str) -> str:
        """Translate a path that the agent reports to the path in the real home."""
        path = self.home + path[1:] if path.startswith("~/") else path
        for mirror, real in self.mirrors.items():
            if within(path, mirror):
                return real + path[len(mirror) :]
        return path


@contextmanager
def scratch_home(agent: Agent, real: Environment, with_skills: bool) -> Iterator[ScratchHome]:
    """Create a scratch home for the agent, and afterwards end its processes and remove it."""
    with tempfile.TemporaryDirectory(prefix="skilld-probe-", ignore_cleanup_errors=True) as scratch:
        top = real_path(scratch)
        home = f"{top}/home"
        overrides = {
            name: _in_scratch(name, agent, real, home) for name in agent.variables if real.variables.get(name)
        }
        folders = agent.folders(Environment(home, overrides))
        # `.git` stops an agent that looks for a project from walking up out of the scratch folder.
        for folder in (folders.home, f"{top}/cwd/.git", f"{top}/tmp"):
            os.makedirs(folder)
        mirrors: dict[str, str] = {}
        if with_skills:
            for mirror, folder in dict(zip(folders.reads, agent.folders(real).reads, strict=True)).items():
                links_folder = _mirror(folder, mirror, f"{top}/linked{len(mirrors)}", agent)
                mirrors[mirror] = mirrors[links_folder] = folder
        variables = {
            "HOME": home,
            "TMPDIR": f"{top}/tmp",
            "PATH": os.environ.get("PATH", os.defpath),
            "LANG": "C.UTF-8",
            **overrides,
        }
        try:
            yield ScratchHome(top, home, folders.home, variables, mirrors)
        finally:
            processes.end_those_in_home(home)


def add_plugin(scratch: ScratchHome, plugin: InstalledPlugin) -> None:
    """Give the agent a plugin with the same entries for its list. It has no hook, server or script to run."""
    folder = f"{scratch.own_folder}/{plugin.form.stand_ins}"
    os.makedirs(folder, exist_ok=True)
    top = tempfile.mkdtemp(prefix=f"{plugin.name.replace('/', '-')[:100]}-", dir=folder)
    write_file(
        f"{top}/{plugin.form.manifests[0]}", json.dumps({"name": plugin.prefix, "version": "1.0.0"}).encode()
    )
    files = {f"commands/{os.path.basename(path)}": path for path in plugin.commands}
    for source in plugin.sources:
        place = f"skills/{os.path.basename(source.path)}"
        while f"{place}/{SKILL_FILE}" in files:  # two of its folders may have a skill folder of one name
            place += "+"
        files |= {f"{place}/{name}": f"{source.path}/{name}" for name in (SKILL_FILE, "agents/openai.yaml")}
    for name, path in files.items():
        if os.path.isfile(path):
            write_file(f"{top}/{name}", read_file(path, MOST_SKILL_FILE_BYTES))


def _in_scratch(variable: str, agent: Agent, real: Environment, home: str) -> str:
    """Return the value of one of the agent's variables, with each path pointed into the scratch home.

    Paths that are equal stay equal, as that can decide which folders the agent reads.
    """
    if variable.endswith("_DIRS"):  # these stay apart, as one may have the agent's real settings in it
        return ",".join(f"{home}/{variable}/{number}" for number, _ in enumerate(real.listed(variable)))
    path = real.moved(variable) or real.home
    path = (
        f"{home}/{os.path.relpath(path, real.home)}" if within(path, real.home) else f"{home}/outside{path}"
    )
    path = os.path.normpath(path)
    if variable.endswith("_CONFIG_PATH"):  # the scratch home's settings have the usual name
        return f"{os.path.dirname(path)}/{agent.name}.json"
    return path if variable.endswith(("_HOME", "_DIR", "_HOME_OVERRIDE")) else real.variables[variable]


def _mirror(folder: str, mirror: str, spare: str, agent: Agent) -> str:
    """Fill `mirror` with a link to each entry of `folder`, and return the folder that holds the links.

    One link to the whole folder would not do, as Codex would write its own skills through it. If `folder`
    is a symlink, the links go in `spare` and `mirror` is a symlink to that, as this matters to OpenClaw.
    """
    mounts = RemoteMounts()
    place = spare if os.path.islink(folder) else mirror
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError), os.scandir(folder) as entries:
        os.makedirs(place, exist_ok=True)
        if place != mirror:
            os.makedirs(os.path.dirname(mirror), exist_ok=True)
            os.symlink(place, mirror)
        for entry in entries:
            if entry.name in (*agent.reserved, *agent.never_loads, *_AGENTS_OWN):
                continue
            # A pass reports a link into a mount that hangs. Here it would only hide the other skills.
            if mounts.hung_on_way_to(entry.path):
                continue
            # A dot-folder is where an agent would keep files of its own, so it gets a mirror too.
            if entry.name.startswith(".") and entry.is_dir(follow_symlinks=False):
                _mirror(entry.path, f"{place}/{entry.name}", spare, agent)
            else:
                os.symlink(entry.path, f"{place}/{entry.name}")
    return place
