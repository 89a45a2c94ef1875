"""Makes skilld git's merge driver for the policy and the lock file, in the checkouts that hold them.

git merges by lines, so two names that were added to one list would be a conflict. Both settings belong to
one clone, and are never committed: a block in `.git/info/attributes`, and `merge.skilld` in its config.
"""

import os
import re
import shlex
from collections.abc import Iterable
from typing import NamedTuple

from skilld.base.blocks import Markers, find_blocks, remove_blocks
from skilld.base.files import read_if_there, write_file
from skilld.base.git.folders import git_dirs
from skilld.base.paths import checkout_around, own_python, real_path

_MARKERS = Markers("skilld", "#")
_NAME = "skilld"


class MergeDriver(NamedTuple):
    """The driver in one checkout."""

    top: str
    attributes: str  # the path of git's file
    files: list[str]  # those that it merges

    @property
    def is_installed(self) -> bool:
        return bool(find_blocks(read_if_there(self.attributes) or b"", _MARKERS.pattern))

    def install(self) -> bool:
        """Set it up, except for a file that the user has given another driver. Tell whether it wrote."""
        content = read_if_there(self.attributes) or b""
        if self._block(self.files) in content:
            return False
        from skilld.base.git.commands import git_output  # it imports subprocess, which is slow
        from skilld.base.processes import own_command

        drivers = {file: git_output(self.top, "check-attr", "merge", "--", file) or "" for file in self.files}
        files = [file for file, said in drivers.items() if said.endswith((": unspecified", f": {_NAME}"))]
        if not files or self._block(files) in content:
            return False
        # Where skilld cannot merge, or is gone, git merges by lines. For a binary file that exits 255,
        # which git would take for a crash, and not for a conflict.
        command = shlex.join(own_command("resolve", "--for-git")).replace("%", "%%")
        command += " %O %A %B || git merge-file --marker-size=%L -L ours -L base -L theirs %A %O %B || exit 1"
        if git_output(self.top, "config", "--local", f"merge.{_NAME}.driver", command) is None:
            return False
        write_file(self.attributes, self._block(files) + remove_blocks(content, _MARKERS.pattern), mode=0o644)
        return True

    def uninstall(self) -> None:
        from skilld.base.git.commands import try_git

        write_file(self.attributes, remove_blocks(read_if_there(self.attributes) or b"", _MARKERS.pattern))
        try_git(self.top, "config", "--local", "--remove-section", f"merge.{_NAME}")

    def _block(self, files: Iterable[str]) -> bytes:
        """It names the Python that the driver runs, so that a pass sees when that has moved."""
        escaped = (re.sub(r"([\\*?\[])", r"\\\1", file.removeprefix(self.top)) for file in files)
        patterns = (re.sub(r"\s", "[[:space:]]", each) for each in escaped)
        lines = [f"# {own_python()!r}", *(f"{pattern} merge={_NAME}" for pattern in patterns)]
        return _MARKERS.wrap(os.fsencode("".join(f"{line}\n" for line in lines)))


def merge_drivers(files: Iterable[str]) -> list[MergeDriver]:
    """Return the driver for each checkout that holds some of these real paths."""
    drivers: dict[str, MergeDriver] = {}
    for file in files:
        if (top := checkout_around(file)) and os.path.isfile(file) and (folders := git_dirs(top)):
            attributes = f"{real_path(folders.common)}/info/attributes"
            if real_path(attributes) == attributes:  # a symlink may lead to a file that is committed
                drivers.setdefault(top, MergeDriver(top, attributes, [])).files.append(file)
    return list(drivers.values())
