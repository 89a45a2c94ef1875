"""Fetches from git. There is no checkout, so no filter, hook or submodule ever runs."""

import io
import os
import re
import stat

from skilld.git.commands import Blob, git, read_blobs, try_git
from skilld.library.sources.unpack import MOST_BYTES, MOST_FILES, Unpacker
from skilld.problems import SkilldError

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


def without_credentials(url: str) -> str:
    """Remove the user and the password from each HTTP URL in the text, so that it can be shown or stored."""
    return re.sub(r"(?i)\b(https?://)[^/@\s]*@", r"\1", url)


def fetch(store: str, url: str, ref: str | None, timeout: float) -> str:
    """Fetch a ref into a new bare repository in the folder `store`, and return the commit's id."""
    shown = without_credentials(url)
    if not _is_safe_for_git(url, ref or "HEAD"):
        described = f"{shown} at {ref}" if ref else shown
        raise SkilldError(
            "bad-source", shown, f"{described} is not a git URL and ref.", "Check its spelling."
        )
    git(store, "init", "--quiet", "--bare", "--template=")
    command = (*SAFE_SETTINGS, "fetch", "--quiet", "--no-recurse-submodules", "--no-auto-gc")
    result = try_git(store, *command, "--no-tags", "--depth=1", "--", url, ref or "HEAD", timeout=timeout)
    wanted = "FETCH_HEAD"
    is_commit = ref and re.fullmatch("[0-9a-f]{7,64}", ref)
    # Not every server gives a single commit by its id, or a shallow history at all.
    if result.code and (is_commit or "shallow" in result.stderr):
        refs = [ref or "HEAD"]
        if ref and is_commit:
            refs = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]
            wanted = ref
        result = try_git(store, *command, "--", url, *refs, timeout=timeout)
    if result.code == 0:
        result = try_git(store, "rev-parse", "--verify", f"{wanted}^{{commit}}")
    if result.code != 0:
        cause = without_credentials(result.failure_text)
        message = f"git could not fetch {ref or 'the default branch'} of {shown}: {cause}."
        remedy = "Check the URL and the ref. A private one needs a credential helper or an ssh agent."
        raise SkilldError("fetch-failed", shown, message, remedy)
    return result.stdout.strip()


def _is_safe_for_git(url: str, ref: str) -> bool:
    """Tell whether git will take these as a URL and a ref, and not as an option, a helper or a refspec."""
    if url.startswith("-") or re.match(r"\w+::|\w+://-", url) or ref.startswith("+"):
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
