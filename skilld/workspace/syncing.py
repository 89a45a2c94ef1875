"""Compares a checkout with its trunk, and has `workspace mounts`, which clones or fast-forwards a mount."""

import argparse
import os
import re
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from skilld.base import trees
from skilld.base.addresses import without_credentials
from skilld.base.files import make_below, move
from skilld.base.git.commands import SAFE_SETTINGS, git_output, is_tracked, try_git
from skilld.base.git.folders import git_dirs, main_of
from skilld.base.paths import absolute, tilde
from skilld.base.problems import InputError, Problem, Remedy, Shell, SkilldError, attempt
from skilld.base.requests import Command
from skilld.base.text import did_you_mean, plural, quote
from skilld.links.inputs import load_inputs
from skilld.links.passes import locked_inputs, run_pass
from skilld.links.plan import Options
from skilld.links.store import Store
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, open_store
from skilld.workspace.checkout import Checkout
from skilld.workspace.connections import find_top, require_team_checkout
from skilld.workspace.hooks import keep_out_of_git
from skilld.workspace.identity import update_settings
from skilld.workspace.mounts import Mount, has_no_symlink, mounts_of
from skilld.workspace.runs import add_checkout_argument, finish
from skilld.workspace.scopes import read_settings_file

_USUAL_TRUNKS = ("main", "trunk", "master")
_TIMEOUT = 300


class Distance(NamedTuple):
    """How many commits a checkout is ahead of its trunk and behind it. None means unknown."""

    branch: str | None  # None if HEAD is detached
    trunk: str | None = None
    ahead: int | None = None
    behind: int | None = None

    @property
    def is_on_trunk(self) -> bool:
        return self.trunk == f"origin/{self.branch}"


def has_ref(top: str, ref: str) -> bool:
    return git_output(top, "rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}") is not None


def trunk_of(top: str) -> str | None:
    """Return the full ref of the origin's default branch, else of a branch with a usual name."""
    named = git_output(top, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")
    usual = (f"refs/{place}/{name}" for place in ("remotes/origin", "heads") for name in _USUAL_TRUNKS)
    return next((ref for ref in (named, *usual) if ref and has_ref(top, ref)), None)


def distance(top: str) -> Distance:
    """Return the checkout's distance from its trunk, as of the last fetch."""
    branch, trunk = git_output(top, "symbolic-ref", "--quiet", "--short", "HEAD"), trunk_of(top)
    counts = trunk and git_output(top, "rev-list", "--left-right", "--count", f"HEAD...{trunk}")
    if not (trunk and counts):
        return Distance(branch)
    ahead, behind = map(int, counts.split())
    return Distance(branch, re.sub("^refs/(remotes|heads)/", "", trunk), ahead, behind)


def fetch_origin(top: str, timeout: float = _TIMEOUT) -> None:
    """Fetch the checkout's origin. Raise if that fails."""
    _git_with_origin(top, "fetch", "--quiet", "--no-recurse-submodules", "origin", timeout=timeout)


def _git_with_origin(top: str, verb: str, *arguments: str, timeout: float = _TIMEOUT) -> None:
    """Run a git command that uses the origin or its content, with safe settings. Raise if it fails."""
    result = try_git(top, *SAFE_SETTINGS, verb, *arguments, timeout=timeout)
    if result.code != 0:
        message = f"`git {verb}` failed in {tilde(top)}: {without_credentials(result.failure_text)}."
        remedy = "Check the network, and that you may read that repository."
        raise SkilldError("fetch-failed", top, message, remedy)


def _left_unchanged(mount: Mount, fault: str, remedy: str | Remedy = "") -> SkilldError:
    """Return the error which says why a mount was not synced."""
    message = f"Mount {mount.name} is left as it is: {tilde(mount.folder)} {fault}."
    remedy = remedy or Remedy("See", Shell(f"git -C {quote(tilde(mount.folder))} status"))
    return SkilldError("mount-left", mount.folder, message, remedy)


def _repository_key(url: str) -> str:
    """Return a text that is the same for a repository's https, ssh and scp-like addresses."""
    rest = re.sub(r"^(\w+://)?([^/@]*@)?", "", url).replace(":", "/", 1)
    return rest.rstrip("/").removesuffix(".git").casefold()


def _sync(store: Store, top: str, mount: Mount) -> str:
    """Clone or fast-forward the mount, and return a few words on what happened. Raise if that is not safe."""
    if mount.has_custom_path:
        if is_tracked(settings := read_settings_file(Checkout(top)).path):
            fault = f"is named by {tilde(settings)}, which git tracks"
            raise _left_unchanged(mount, fault, "Take that file out of git.")
        return _fast_forward(mount)
    if not has_no_symlink(mount.folder):
        command = Command("workspace mounts enable", (mount.name,), options=(("--path", "DIR"),))
        raise _left_unchanged(mount, "is reached by a symlink", Remedy("Name a folder", command))
    result = _fast_forward(mount) if os.path.lexists(mount.folder) else _clone(mount, main_of(top))
    with store.lock():
        keep_out_of_git(main_of(top), mount.folder)
    return result


def _fast_forward(mount: Mount) -> str:
    folder = mount.folder
    origin = git_output(folder, "config", "remote.origin.url") if git_dirs(folder) else None
    if origin is None or _repository_key(origin) != _repository_key(mount.repo):
        fault = f"is not a checkout of {without_credentials(mount.repo)}"
        raise _left_unchanged(mount, fault, "Clone that repository there.")
    fetch_origin(folder)
    with suppress(SkilldError):
        _git_with_origin(folder, "remote", "set-head", "origin", "--auto")
    branch, trunk, ahead, behind = found = distance(folder)
    if not found.is_on_trunk:
        raise _left_unchanged(mount, f"is on {branch or 'no branch'}, not on its default branch")
    if git_output(folder, "status", "--porcelain", "--untracked-files=no") != "":
        raise _left_unchanged(mount, "has uncommitted changes")
    if ahead:
        raise _left_unchanged(mount, f"has {plural(ahead, 'commit')} that {trunk} lacks")
    if not behind:
        return "up to date"
    _git_with_origin(
        folder, "merge", "--quiet", "--ff-only", "--no-overwrite-ignore", f"refs/remotes/{trunk}"
    )
    return f"fast-forwarded by {plural(behind, 'commit')}"


def _clone(mount: Mount, main: str) -> str:
    """Clone under a temporary name and then rename, so that half a clone is never taken for the mount."""
    parent = os.path.dirname(mount.folder)
    make_below(main, parent)
    draft = f"{parent}/.skilld-clone-{os.getpid()}"
    try:
        _git_with_origin(main, "clone", "--quiet", "--", mount.repo, draft)
        move(draft, mount.folder)
    finally:
        trees.erase(draft)
    return "cloned"


def _declared_mounts(top: str, name: str | None) -> list[Mount]:
    """Return the checkout's mounts, or only the one with this name. Raise if there is no such mount."""
    checkout = Checkout(top)
    mounts = list(mounts_of(checkout, read_settings_file(checkout)))
    if name and name not in (names := [mount.name for mount in mounts]):
        remedy = did_you_mean(name, names, Remedy("See the mounts", Command("workspace mounts")))
        raise InputError("unknown-mount", name, f"{tilde(top)}/mounts.json has no mount {name}.", remedy)
    return [mount for mount in mounts if name in (None, mount.name)]


def _switch(store: Store, top: str, name: str, enabled: bool, path: str | None) -> None:
    """Switch a mount on or off for this machine. `path` names a clone that the user already has.

    It is stored in the `.exobrain.json` that the checkout uses. For a worktree, that is usually the main
    checkout's.
    """
    if path and not git_dirs(path):
        remedy = "Clone the mount there, or leave out --path."
        raise InputError("not-a-checkout", path, f"{tilde(path)} is not a git checkout.", remedy)
    with store.lock():
        settings = read_settings_file(Checkout(top))
        states = settings.get("mounts") or {}
        state = {**(states.get(name) or {}), "enabled": enabled}
        if path:
            state["path"] = path
        owner = os.path.dirname(settings.path) if os.path.lexists(settings.path) else main_of(top)
        update_settings(owner, {"mounts": {**states, name: state}})


def _sync_enabled(store: Store, top: str, name: str | None) -> tuple[dict[str, str], list[Problem]]:
    """Sync the enabled mounts, or only the named one, and then run a pass to update the indexes.

    Return what happened to each by name, and a problem for each that was left unchanged.
    """
    results, problems = {}, []
    for mount in (each for each in _declared_mounts(top, name) if each.enabled):
        if isinstance(result := attempt(partial(_sync, store, top, mount)), SkilldError):
            problems.append(result.problem._replace(subject=mount.folder))
        else:
            results[mount.name] = result
    with locked_inputs(store) as inputs:
        outcome = run_pass(inputs, store, Options(prune=False))
    # Only a relink changes what OpenClaw indexes.
    return results, [*problems, *(each for each in outcome.problems if each.code == "relink-due")]


def _configure_mounts(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "verb", nargs="?", choices=("sync", "enable", "disable"), help="default: only show them"
    )
    parser.add_argument("name", metavar="NAME", nargs="?", help="one mount")
    parser.add_argument("--path", metavar="DIR", help="with enable: a checkout of it that you already have")
    add_checkout_argument(parser)


def _run_mounts(arguments: argparse.Namespace) -> int:
    store, verb, name = open_store(arguments), arguments.verb, arguments.name
    switches = verb in ("enable", "disable")
    if (switches and not name) or (arguments.path and verb != "enable"):
        message = "`enable` and `disable` take a mount's name, and only `enable` takes --path."
        raise InputError("usage", "mounts", message, Remedy("See", Command("workspace mounts --help")))
    top = require_team_checkout(find_top(store, arguments.folder))
    mounts = _declared_mounts(top, name)
    results: dict[str, str] = {}
    problems: list[Problem] = []
    if verb:
        load_inputs(store)  # raises for a bad config, before anything is changed
        if switches:
            _switch(store, top, name, verb == "enable", arguments.path and absolute(arguments.path))
        with output.waiting("Syncing"):
            results, problems = _sync_enabled(store, top, name)
        mounts = _declared_mounts(top, name)
    if not arguments.json:
        output.columns([(mount.name, _state(mount), results.get(mount.name, "")) for mount in mounts])
        if not mounts:
            output.line(f"{tilde(top)} declares no mount.")
    rows = [_as_json(mount, results.get(mount.name)) for mount in mounts]
    return finish(arguments, problems, checkout=top, mounts=rows)


def _as_json(mount: Mount, result: str | None) -> dict[str, object]:
    return {
        "name": mount.name,
        "repo": without_credentials(mount.repo),
        "audience": mount.audience,
        "enabled": mount.enabled,
        "path": mount.folder,
        "domains": mount.domains,
        "result": result,
    }


def _state(mount: Mount) -> str:
    if not mount.enabled:
        return f"off. Switch it on:  {Command('workspace mounts enable', (mount.name,))}"
    if mount.domains is None:
        return f"not checked out. Fetch it:  {Command('workspace mounts sync')}"
    return f"{plural(len(mount.domains), 'domain')} in {tilde(mount.folder)}"


MOUNTS_COMMAND = Subcommand(
    description="""Show the checkout's mounts: other repositories whose knowledge its index lists.
`sync` clones or fast-forwards the enabled ones. It skips one that has changes or is on another branch.""",
    example="""skilld workspace mounts enable handbook
skilld workspace mounts sync""",
    configure=_configure_mounts,
    run=_run_mounts,
)
