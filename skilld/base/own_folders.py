"""Says where skilld's own folders are. It is quick to import, as a shell's prompt waits for it."""

import os
import sys

_ON_MAC = sys.platform == "darwin"
_SUPPORT = "~/Library/Application Support"


def absolute(path: str, base: str = "") -> str:
    """Return the absolute path, with `~` expanded. A relative one starts at `base` or the working folder."""
    path = os.path.abspath(os.path.join(base, os.path.expanduser(path)))
    return path[1:] if path.startswith("//") else path


def _folder(variable: str, default: str, default_on_mac: str) -> str:
    """Return skilld's folder in an XDG base directory. The standard says to ignore a relative one."""
    if not os.path.isabs(base := os.environ.get(variable, "")):
        base = default_on_mac if _ON_MAC else default
    return absolute(f"{base}/skilld")


def default_config() -> str:
    return f"{_folder('XDG_CONFIG_HOME', '~/.config', _SUPPORT)}/config.toml"


def state_folder() -> str:
    return _folder("XDG_STATE_HOME", "~/.local/state", _SUPPORT)


def cache_folder() -> str:
    return _folder("XDG_CACHE_HOME", "~/.cache", "~/Library/Caches")


def own_paths(config: str | None = None) -> tuple[str, str, str, str, str]:
    """Return the fields of `Places` for this process."""
    return (
        absolute(config or os.environ.get("SKILLD_CONFIG") or default_config()),
        state_folder(),
        _folder("XDG_DATA_HOME", "~/.local/share", _SUPPORT),
        absolute("~/Library/Logs/skilld") if _ON_MAC else f"{state_folder()}/log",
        cache_folder(),
    )
