"""Fetches from git. There is no checkout, so no filter, hook or submodule ever runs."""

import io
import os
import re

from skilld.git.commands import Blob, git, read_blobs, try_git
from skilld.library.sources.unpack import MOST_BYTES, MOST_FILES, Unpacker
from skilld.problems import SkilldError

# Not `ext::`, which is a command, nor any other helper.
_PROTOCOLS = (f"protocol.{name}.allow=always" for name in ("https", "http", "ssh", "git", "file"))
SAFE_SETTINGS = [
    word
    for each in ("protocol.allow=never", *_PROTOCOLS, "core.hooksPath=/dev/null")
    for word in ("-c", each)
]


def without_credentials(url: str) -> str:
    """For the lock file and for messages."""
    return re.sub(r"(?i)\b(https?://)[^/@\s]*@", r"\1", url)


def fetch(store: str, url: str, ref: str | None, timeout: float) -> str:
    """Into a new bare repository. Returns the commit."""
    shown = without_credentials(url)
    if (
        url.startswith("-")
        or re.match(r"\w+::|\w+://-", url)
        or not re.fullmatch(r"(?!-)[\w./@+-]+(?<!\.)", ref or "HEAD")
        or (ref or "").startswith("+")
    ):
        raise SkilldError(
            "bad-source",
            shown,
            f"{shown}{f' at {ref}' if ref else ''} is not a git URL and ref.",
            "Check its spelling.",
        )
    git(store, "init", "--quiet", "--bare", "--template=")
    command = (*SAFE_SETTINGS, "fetch", "--quiet", "--no-recurse-submodules", "--no-auto-gc")
    result = try_git(store, *command, "--no-tags", "--depth=1", "--", url, ref or "HEAD", timeout=timeout)
    wanted = "FETCH_HEAD"
    is_commit = ref and re.fullmatch("[0-9a-f]{7,64}", ref)
    # Not every server gives a single commit by its id, or a shallow history at all.
    if result.code and (is_commit or "shallow" in result.stderr):
        refs = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*") if is_commit else (ref or "HEAD",)
        result, wanted = (
            try_git(store, *command, "--", url, *refs, timeout=timeout),
            ref if ref and is_commit else wanted,
        )
    if result.code == 0:
        result = try_git(store, "rev-parse", "--verify", f"{wanted}^{{commit}}")
    if result.code != 0:
        cause = without_credentials(result.failure_text)
        message = f"git could not fetch {ref or 'the default branch'} of {shown}: {cause}."
        remedy = "Check the URL and the ref. A private one needs a credential helper or an ssh agent."
        raise SkilldError("fetch-failed", shown, message, remedy)
    return result.stdout.strip()


def write_tree(store: str, commit: str, path: str, out: Unpacker) -> bool:
    """False if the commit has no such folder."""
    listing = try_git(store, "ls-tree", "-r", "-l", "-z", f"{commit}:{path}")
    if listing.code != 0:
        return False
    rows = [
        (*info.split(), name)
        for info, _, name in (row.partition("\t") for row in listing.stdout.split("\0") if row)
    ]
    files = [
        (int(mode, 8), Blob(name, int(size), blob)) for mode, kind, blob, size, name in rows if kind == "blob"
    ]
    if len(files) > MOST_FILES or sum(blob.size for _, blob in files) > MOST_BYTES:
        out.count(len(files), sum(blob.size for _, blob in files))  # which refuses
    for (mode, blob), content in zip(files, read_blobs(store, [blob for _, blob in files]), strict=True):
        if mode == 0o120000:
            out.link(blob.name, os.fsdecode(content))
        else:
            out.file(blob.name, mode, io.BytesIO(content))
    return True
