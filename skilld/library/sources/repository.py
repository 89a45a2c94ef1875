"""Fetches from git. There is no checkout, so no filter, hook or submodule ever runs."""

import io
import os
import re
import stat

from skilld.git.commands import Blob, git, read_blobs, try_git
from skilld.library.sources.unpack import MOST_BYTES, MOST_FILES, Unpacker
from skilld.problems import SkilldError
from skilld.system.addresses import without_credentials

# git's options for a fetch. They forbid `ext::`, which runs a command, and every other remote helper.
SAFE_SETTINGS = [
    *("-c", "protocol.allow=never"),
    *("-c", "protocol.https.allow=always"),
    *("-c", "protocol.http.allow=always"),
    *("-c", "protocol.ssh.allow=always"),
    *("-c", "protocol.git.allow=always"),
    *("-c", "protocol.file.allow=always"),
    *("-c", "core.hooksPath=/dev/null"),
]
FETCH = (*SAFE_SETTINGS, "fetch", "--quiet", "--no-recurse-submodules", "--no-auto-gc")


def fetch(store: str, url: str, ref: str | None, timeout: float) -> str:
    """Fetch a ref with all its files into a new bare repository in `store`, and return the commit's id."""
    create_store(store, url)
    return fetch_ref(store, url, ref, timeout)


def create_store(store: str, url: str) -> None:
    """Make an empty bare repository, whose remote `origin` is this URL."""
    refuse_unsafe(url, None)
    git(store, "init", "--quiet", "--bare", "--template=")
    git(store, "config", "--", "remote.origin.url", url)


def fetch_ref(store: str, url: str, ref: str | None, timeout: float, *options: str) -> str:
    """Fetch the one commit of a ref into the store, with these further options, and return its id."""
    refuse_unsafe(url, ref)
    command = (*FETCH, *options)
    result = try_git(store, *command, "--no-tags", "--depth=1", "origin", ref or "HEAD", timeout=timeout)
    wanted = "FETCH_HEAD"
    # Not every server gives a single commit by its id, or a shallow history at all.
    if result.code and (looks_like_commit(ref) or "shallow" in result.stderr):
        refs = [ref or "HEAD"]
        if ref and looks_like_commit(ref):
            refs, wanted = (
                [*whole_history(store), "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"],
                ref,
            )
        result = try_git(store, *command, "origin", *refs, timeout=timeout)
    if result.code == 0:
        result = try_git(store, *SAFE_SETTINGS, "rev-parse", "--verify", f"{wanted}^{{commit}}")
    if result.code != 0:
        raise fetch_failure(url, ref or "the default branch", result.failure_text)
    return result.stdout.strip()


def whole_history(store: str) -> list[str]:
    """Return the options with which a fetch brings every earlier commit too."""
    return ["--unshallow"] if os.path.exists(f"{store}/shallow") else []


def looks_like_commit(ref: str | None) -> bool:
    return bool(ref and re.fullmatch("[0-9a-f]{7,64}", ref))


def fetch_failure(url: str, what: str, cause: str) -> SkilldError:
    shown = without_credentials(url)
    cause = cause.partition(" fatal: Could not read from remote repository")[0].rstrip(".")  # general advice
    message = f"git could not fetch {what} of {shown}: {without_credentials(cause)}."
    remedy = "Check the URL and the ref. A private one needs a credential helper or an ssh agent."
    return SkilldError("fetch-failed", shown, message, remedy)


def refuse_unsafe(url: str, ref: str | None) -> None:
    """Raise unless git will take these as a URL and a ref."""
    if not _is_safe_for_git(url, ref or "HEAD"):
        shown = without_credentials(url)
        described = f"{shown} at {ref}" if ref else shown
        raise SkilldError(
            "bad-source", shown, f"{described} is not a git URL and ref.", "Check its spelling."
        )


def _is_safe_for_git(url: str, ref: str) -> bool:
    """Tell whether git will take these as a URL and a ref, and not as an option, a helper or a refspec."""
    if url.startswith("-") or re.match(r"\w+::|\w+://-", url) or ref.startswith("+") or "\0" in url:
        return False
    return bool(re.fullmatch(r"(?!-)[\w./@+-]+(?<!\.)", ref))


def write_tree(store: str, commit: str, path: str, out: Unpacker) -> bool:
    """Write one folder of a commit to `out`. Return False if the commit has no such folder."""
    listing = try_git(store, "ls-tree", "-r", "-l", "-z", f"{commit}:{path}")
    if listing.code != 0:
        return False
    modes, blobs = [], []
    for row in filter(None, listing.stdout.split("\0")):
        info, _, name = row.partition("\t")
        mode, kind, object_id, size = info.split()
        if kind == "blob":
            modes.append(int(mode, 8))
            blobs.append(Blob(name, int(size), object_id))
    total_size = sum(blob.size for blob in blobs)
    if len(blobs) > MOST_FILES or total_size > MOST_BYTES:
        out.count(len(blobs), total_size)  # raises, before anything is read
    for file_mode, blob, content in zip(modes, blobs, read_blobs(store, blobs), strict=True):
        if file_mode == stat.S_IFLNK:
            out.link(blob.name, os.fsdecode(content))
        else:
            out.file(blob.name, file_mode, io.BytesIO(content))
    return True
