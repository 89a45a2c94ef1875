"""Switches mounts on and off, and syncs them."""

import os

from skilld.actions.workspace.files import save_settings
from skilld.engine.inputs import load_inputs
from skilld.engine.passes import locked_inputs, run_pass
from skilld.engine.store import Store
from skilld.git.commands import is_tracked
from skilld.git.folders import git_dirs, main_of
from skilld.problems import InputError, Problem, Remedy, SkilldError, system_error
from skilld.reconcile.plan import Options
from skilld.requests import Command
from skilld.system.paths import tilde
from skilld.text import did_you_mean
from skilld.workspace import mount_sync
from skilld.workspace.checkout import Checkout
from skilld.workspace.hooks import keep_out_of_git
from skilld.workspace.identity import read_settings_file, updated_settings
from skilld.workspace.mounts import Mount, mounts_of


def declared_mounts(top: str, name: str | None = None) -> list[Mount]:
    """Return the checkout's mounts, or only the one with this name. Raise if there is no such mount."""
    checkout = Checkout(top)
    mounts = list(mounts_of(checkout, read_settings_file(checkout)))
    if name and name not in (names := [mount.name for mount in mounts]):
        remedy = did_you_mean(name, names, Remedy("See the mounts", Command("workspace mounts")))
        raise InputError("unknown-mount", name, f"{tilde(top)}/mounts.json has no mount {name}.", remedy)
    return [mount for mount in mounts if name in (None, mount.name)]


def set_enabled(store: Store, top: str, name: str, enabled: bool, path: str | None) -> None:
    """Switch a mount on or off for this machine. `path` names a clone that the user already has.

    It is stored in the `.exobrain.json` that the checkout uses. For a worktree, that is usually the main
    checkout's.
    """
    declared_mounts(top, name)
    if path and not git_dirs(path):
        raise InputError(
            "not-a-checkout",
            path,
            f"{tilde(path)} is not a git checkout.",
            "Clone the mount there, or leave out --path.",
        )
    load_inputs(store)
    with store.lock():
        settings = read_settings_file(Checkout(top))
        states = settings.get("mounts") or {}
        state = {**(states.get(name) or {}), "enabled": enabled}
        if path:
            state["path"] = path
        owner = os.path.dirname(settings.path) if os.path.lexists(settings.path) else main_of(top)
        if state != states.get(name):
            save_settings(owner, updated_settings(settings, None, mounts={**states, name: state}))


def sync(store: Store, top: str, name: str | None) -> tuple[dict[str, str], list[Problem]]:
    """Sync the enabled mounts, or only the named one, and then run a pass to update the indexes.

    Return what happened to each by name, and a problem for each that was left unchanged.
    """
    mounts = [mount for mount in declared_mounts(top, name) if mount.enabled]
    load_inputs(store)
    results, problems = {}, []
    main, settings = main_of(top), read_settings_file(Checkout(top))
    for mount in mounts:
        try:
            if mount.has_custom_path and is_tracked(settings.path):
                message = f"git tracks {tilde(settings.path)}, so its path for {mount.name} is not trusted."
                raise SkilldError("mount-left", mount.folder, message, "Take that file out of git.")
            results[mount.name] = mount_sync.sync(mount, main)
            if not mount.has_custom_path:
                with store.lock():
                    keep_out_of_git(main, mount.folder)
        except SkilldError as failure:
            problems.append(failure.problem._replace(subject=mount.folder))
        except OSError as failure:
            problems.append(system_error(failure).problem)
    with locked_inputs(store) as inputs:
        run_pass(inputs, store, Options(prune=False))
    return results, problems
