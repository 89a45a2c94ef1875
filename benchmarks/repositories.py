"""The git repositories that skilld installs from. They are generated, or are copies of the user's."""

import os
import random
import subprocess
from pathlib import Path

from benchmarks.library import words, write_skill

_IDENTITY = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com")
_BYTES_A_WORD = 6


def _git(top: Path, *arguments: str | Path) -> None:
    subprocess.run(
        ["git", *_IDENTITY, *arguments],
        cwd=top,
        env={"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"},
        stdout=subprocess.DEVNULL,
        check=True,
    )


def serve(repository: Path, top: Path) -> str:
    """Make a packed copy of the last commit in `top`, and return its URL. Like a forge, it allows filters."""
    top.mkdir(parents=True)
    _git(top, "clone", "--quiet", "--bare", "--depth=1", repository.resolve().as_uri(), ".")
    _git(top, "config", "uploadpack.allowFilter", "true")
    return top.as_uri()


def generate_repository(top: Path, skills: int, files: int, file_bytes: int) -> Path:
    """Each skill has this many files beside its SKILL.md. Every fourth is binary, and does not compress."""
    for number in range(skills):
        write_skill(folder := top / "skills" / f"{top.name}-{number:03}")
        (folder / "assets").mkdir()
        dice = random.Random(folder.name)
        for each in range(files):
            if each % 4 == 3:
                (folder / f"assets/{each}.png").write_bytes(b"\0" + dice.randbytes(file_bytes))
            else:
                lines = (words(dice, 15) for _ in range(file_bytes // _BYTES_A_WORD // 15))
                (folder / f"assets/{each}.md").write_text("\n".join(lines))
    _git(top, "init", "--quiet")
    _git(top, "add", ".")
    _git(top, "-c", "gc.auto=0", "commit", "--quiet", "--message=Add the skills")
    return top
