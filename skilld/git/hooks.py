"""Adds a command to a git hook, and takes it out again, while an existing hook keeps working.

The hook gets a few fixed lines, and the command itself goes in the repository's local config. So a hook
that is tracked, or shared through `core.hooksPath`, holds no path of this machine and does nothing elsewhere.
"""

import os
import re
from contextlib import suppress

from skilld.git.commands import git, git_path, try_git
from skilld.problems import SkilldError
from skilld.system.files import read_if_there, write_file
from skilld.system.paths import tilde
from skilld.system.renames import move
from skilld.system.resources import template

# Never across a second beginning: a block whose end somebody has deleted would swallow their lines.
_BLOCK = re.compile(rb"(?m)^# BEGIN skilld\b.*\n(?:(?!# BEGIN skilld).*\n)*?# END skilld\n")
_SHELL = re.compile(rb"#! ?(?:/usr)?(?:/local)?/bin/(?:env +)?(?:ba|da|z|k)?sh(?: [^\r\n]*)?\n")
_KEPT = ".before-skilld"


def hook_file(top: str, hook: str) -> str:
    return f"{git_path(top, 'hooks')}/{hook}"


def install_hook(top: str, hook: str, command: str) -> str:
    """Returns the hook's file."""
    file = hook_file(top, hook)
    script = _script(file)
    # A shell script stays where it is, as it may find its way by its own name and folder.
    if not (script and _SHELL.match(script) and os.access(file, os.X_OK)):
        if os.path.lexists(file):
            _set_aside(file)
        os.makedirs(os.path.dirname(file), exist_ok=True)
        script = _filled("hook-wrapper.sh", hook)
    first, _, rest = _BLOCK.sub(b"", script).partition(b"\n")
    block = _filled("hook-block.sh", hook)
    if (wanted := first + b"\n" + block + rest) != _script(file):
        write_file(file, wanted, mode=0o755)
    if hook_command(top, hook) != command:
        git(top, "config", "--local", f"skilld.{hook}", command)
    return file


def _filled(name: str, hook: str) -> bytes:
    undo = "hook uninstall" if hook == "pre-commit" else "disconnect"
    return template(name).replace("@HOOK@", hook).replace("@UNDO@", undo).encode()


def _alias(file: str) -> str:
    folder, hook = os.path.split(file)
    return f"{folder}{_KEPT}/{hook}"


def _set_aside(file: str) -> None:
    if os.path.lexists(file + _KEPT):
        message = (
            f"Something has replaced skilld's {tilde(file)}, and the hook from before is still beside it."
        )
        raise SkilldError(
            "hook-in-the-way", file, message, f"Merge or remove {tilde(file + _KEPT)}, and try again."
        )
    alias = _alias(file)
    os.makedirs(os.path.dirname(alias), exist_ok=True)
    with suppress(FileExistsError):
        os.symlink(os.path.relpath(file + _KEPT, os.path.dirname(alias)), alias)
    move(file, file + _KEPT)


def is_wrapper(file: str, hook: str) -> bool:
    """Whether the whole file is skilld's."""
    return _BLOCK.sub(b"", _script(file) or b"") == _filled("hook-wrapper.sh", hook)


def has_set_aside(file: str) -> bool:
    return os.path.lexists(file + _KEPT)


def uninstall_hook(top: str, hook: str, keep_file: bool = False) -> bool:
    """Returns whether there was anything to remove. `keep_file` is for one that other repositories use."""
    file = hook_file(top, hook)
    was_set = try_git(top, "config", "--local", "--unset-all", f"skilld.{hook}").code == 0
    script = _script(file)
    if keep_file or not script or not _BLOCK.search(script):
        return was_set
    if not is_wrapper(file, hook):
        write_file(file, _BLOCK.sub(b"", script))
    elif os.path.lexists(file + _KEPT):
        os.replace(file + _KEPT, file)
        with suppress(OSError):
            os.unlink(_alias(file))
            os.rmdir(os.path.dirname(_alias(file)))
    else:
        os.unlink(file)
    return True


def hook_command(top: str, hook: str) -> str | None:
    result = try_git(top, "config", "--local", "--get", f"skilld.{hook}")
    return result.stdout.removesuffix("\n") if result.code == 0 else None


def _script(file: str) -> bytes | None:
    """None for a symlink too, which must not be written through."""
    return None if os.path.islink(file) else read_if_there(file)
