"""How each tool is set up and run, in a home of its own."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.library import write

Command = Sequence[str]


class Setup(NamedTuple):
    home: Path
    library: Path
    targets: list[Path]
    env: Mapping[str, str]
    sync: Sequence[Command]  # in turn: Stow takes one target at a time
    status: Command | None = None
    watch: Command | None = None

    def skilld(self, words: str, *more: str) -> Command:
        return [self.sync[0][0], *words.split(), *more]

    def configure(self, text: str) -> None:
        """Add to skilld's config, which ends in the library's table."""
        with (self.home / ".config/skilld/config.toml").open("a") as config:
            config.write(text)

    def verify(self, names: Sequence[str]) -> None:
        """That each target has exactly these skills, each with its own text."""
        for target in self.targets:
            found = sorted(name for name in os.listdir(target) if name[0] != ".")
            if found != list(names) or any(
                f"name: {n}" not in (target / n / "SKILL.md").read_text() for n in names
            ):
                raise SystemExit(f"{self.sync[0][0]} did not do the work in {target}.")


class Contenders:
    def __init__(self, install: Path) -> None:
        self._install = install
        folders = [f"{install}/bin", f"{install}/unpacked/usr/bin", os.environ["SKILLD_TOOLS_PATH"]]
        self.path = os.pathsep.join([*folders, os.environ["PATH"]])
        self.names = ["skilld", "stow", "skills", "rulesync"]

    def program(self, name: str) -> str:
        if found := shutil.which(name, path=self.path):
            return found
        raise SystemExit(f"{name} is missing. Run this with:  make bench")

    def _environment(self, name: str, home: Path) -> dict[str, str]:
        # skilld's PATH has no agent on it, so that its daemon runs no discovery check.
        path = str(home / "bin") if name == "skilld" else self.path
        perl = f"{self._install}/unpacked/usr/share/perl5"
        return {"HOME": str(home), "PATH": path, "LANG": "C.UTF-8", "PERL5LIB": perl, "DO_NOT_TRACK": "1"}

    def version(self, name: str, home: Path) -> str:
        program = self.program(name)
        said = subprocess.run(
            [program, "--version"], env=self._environment(name, home), capture_output=True, text=True
        )
        return match[0] if (match := re.search(r"\d+(\.\d+)+", said.stdout)) else "unknown"

    def set_up(self, name: str, home: Path) -> Setup:
        """The targets exist, and are empty. The library is to be near them, as a long way slows Stow."""
        library = home / (".rulesync/skills" if name == "rulesync" else "skills")
        library.parent.mkdir(parents=True)
        third = ".kiro" if name == "skills" else ".cline"
        targets = [home / folder / "skills" for folder in (".claude", ".agents", third)]
        for target in targets:
            target.mkdir(parents=True)
        program = self.program(name)
        setup = Setup(home, library, targets, self._environment(name, home), [])
        if name == "skilld":
            config = f'agents = ["claude", "codex"]\n[[targets]]\npath = "~/{third}/skills"\n'
            config += f"[[roots]]\npath = {json.dumps(str(library))}\n"  # last, so that keys can be added
            write(home / ".config/skilld/config.toml", config)
            sync = [program, "sync", "--no-check"]
            return setup._replace(sync=[sync], status=[program, "status"], watch=[program, "run"])
        if name == "rulesync":
            sync = [program, "generate", "--global", "--features", "skills", "--delete"]
            sync += ["--targets", "claudecode,codexcli,cline"]
            return setup._replace(sync=[sync], watch=[*sync, "--watch"])
        if name == "skills":
            agents = ["--agent", "claude-code", "codex", "kiro-cli"]
            return setup._replace(
                sync=[[program, "add", str(library), "--global", "--yes", "--skill", "*", *agents]]
            )
        stow = [[program, f"--dir={library.parent}", f"--target={each}", library.name] for each in targets]
        return setup._replace(sync=stow)

    def set_up_with_git(self, home: Path) -> Setup:
        """A home for skilld's library commands. The library is its managed root, and git is on its PATH."""
        setup = self.set_up("skilld", home)
        setup.library.mkdir()
        setup.configure("managed = true\n")
        self.add_git(home)
        return setup

    def add_git(self, home: Path) -> None:
        (home / "bin").mkdir()
        (home / "bin/git").symlink_to(self.program("git"))
