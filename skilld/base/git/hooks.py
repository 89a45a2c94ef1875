"""Adds a command to a git hook, and takes it out again, while an existing hook keeps working.

The hook gets a few fixed lines, and the command itself goes in the repository's local config. So a hook
that is tracked, or shared through `core.hooksPath`, holds no path of this machine and does nothing elsewhere.
"""

import os
import re
from contextlib import suppress

from skilld.base.blocks import find_blocks, remove_blocks
from skilld.base.files import move, read_if_there, write_file
from skilld.base.git.commands import git, git_path, try_git
from skilld.base.paths import template, tilde
from skilld.base.problems import SkilldError

# The BEGIN line goes on to say which command removes the block.
_MARKER_LINE = re.compile(rb"(?m)^# (?P<word>BEGIN(?= skilld\b)|END(?= skilld\n)).*\n")
_SHELL_SHEBANG = re.compile(rb"#! ?(?:/usr)?(?:/local)?/bin/(?:env +)?(?:ba|da|z|k)?sh(?: [^\r\n]*)?\n")
_SET_ASIDE_SUFFIX = ".before-skilld"


def hook_file(top: str, hook: str) -> str:
    """Return the path of the file that git runs for this hook."""
    return f"{git_path(top, 'hooks')}/{hook}"


def install_hook(top: str, hook: str, command: str) -> str:
    """Make the hook run the command, and return the hook's file.

    An executable shell script gets skilld's block after its first line. It is not moved, because it may
    depend on its own name and folder. Any other hook is set aside, and a wrapper script calls it.
    """
    file = hook_file(top, hook)
    script = _read_script(file)
    if not (script and _SHELL_SHEBANG.match(script) and os.access(file, os.X_OK)):
        if os.path.lexists(file):
            _set_aside(file)
        os.makedirs(os.path.dirname(file), exist_ok=True)
        script = _fill_template("hook-wrapper.sh", hook)
    shebang, _, rest = remove_blocks(script, _MARKER_LINE).partition(b"\n")
    wanted = shebang + b"\n" + _fill_template("hook-block.sh", hook) + rest
    if wanted != _read_script(file):
        write_file(file, wanted, mode=0o755)
    if hook_command(top, hook) != command:
        git(top, "config", "--local", f"skilld.{hook}", command)
    return file


def uninstall_hook(top: str, hook: str, keep_file: bool = False) -> bool:
    """Undo `install_hook`, and return whether there was anything to remove.

    With `keep_file`, only the command is removed. That is for a hook file that other repositories use.
    """
    file = hook_file(top, hook)
    had_command = try_git(top, "config", "--local", "--unset-all", f"skilld.{hook}").code == 0
    script = _read_script(file)
    if keep_file or not script or not find_blocks(script, _MARKER_LINE):
        return had_command
    if not is_wrapper(file, hook):
        write_file(file, remove_blocks(script, _MARKER_LINE))
    elif has_set_aside(file):
        _put_back(file)
    else:
        os.unlink(file)
    return True


def hook_command(top: str, hook: str) -> str | None:
    """Return the command that skilld has installed for this hook, if there is one."""
    result = try_git(top, "config", "--local", "--get", f"skilld.{hook}")
    return result.stdout.removesuffix("\n") if result.code == 0 else None


def is_wrapper(file: str, hook: str) -> bool:
    """Tell whether the hook file is skilld's wrapper script, with no line of the user's in it."""
    return remove_blocks(_read_script(file) or b"", _MARKER_LINE) == _fill_template("hook-wrapper.sh", hook)


def has_set_aside(file: str) -> bool:
    """Tell whether an earlier hook was renamed to make room for the wrapper script."""
    return os.path.lexists(file + _SET_ASIDE_SUFFIX)


def _set_aside(file: str) -> None:
    """Rename an existing hook, and make the symlink through which the wrapper script calls it."""
    new_name = file + _SET_ASIDE_SUFFIX
    if has_set_aside(file):
        message = (
            f"Something has replaced skilld's {tilde(file)}, and the hook from before is still beside it."
        )
        raise SkilldError(
            "hook-in-the-way", file, message, f"Merge or remove {tilde(new_name)}, and try again."
        )
    link = _link_with_old_name(file)
    os.makedirs(os.path.dirname(link), exist_ok=True)
    with suppress(FileExistsError):
        os.symlink(os.path.relpath(new_name, os.path.dirname(link)), link)
    move(file, new_name)


def _put_back(file: str) -> None:
    """Undo `_set_aside`. The earlier hook replaces the wrapper script."""
    os.replace(file + _SET_ASIDE_SUFFIX, file)
    link = _link_with_old_name(file)
    with suppress(OSError):
        os.unlink(link)
        os.rmdir(os.path.dirname(link))


def _link_with_old_name(file: str) -> str:
    """Return the path of the symlink that lets a hook that was set aside run under its old name."""
    folder, hook = os.path.split(file)
    return f"{folder}{_SET_ASIDE_SUFFIX}/{hook}"


def _fill_template(name: str, hook: str) -> bytes:
    # `is_wrapper` compares installed files with the result, so the text of hook-wrapper.sh must not change.
    undo_command = "hook uninstall" if hook == "pre-commit" else "disconnect"
    return template(name).replace("@HOOK@", hook).replace("@UNDO@", undo_command).encode()


def _read_script(file: str) -> bytes | None:
    """Return the content of a hook. Return None if it is missing, or a symlink, which is never edited."""
    return None if os.path.islink(file) else read_if_there(file)
