"""Works out what kind of source somebody has typed."""

import os
import re

from skilld.library.lockformat import Origin
from skilld.library.sources.marketplace import MANIFEST, github_url
from skilld.problems import SkilldError
from skilld.system.paths import absolute, tilde

BUNDLED = "bundled"
_ARCHIVE = r".*\.(?:zip|skill|tar|tgz|tar\.(?:gz|bz2|xz))(?:\?.*)?"
_GITHUB_PAGE = r"https://github\.com/([\w.-]+/[\w.-]+)/(?:tree|blob)/([^/]+)/?(.*?)(?:/?SKILL\.md)?/?"
_GIT_URL = r"(?:git\+)?((?:https?|ssh|git|file)://[^#\s\0]+|\w[\w.-]*@\w[\w.-]*:[^#\s\0]+)(?:#(.+))?"
# OWNER/REPO, then an optional /FOLDER, then an optional @REF.
_SHORTHAND = r"(?:github:)?(\w[\w-]*/[\w.-]+)(?:/([^@#]*))?(?:[@#](.+))?"


def parse_source(text: str, ref: str | None = None, path: str | None = None, base: str = "") -> Origin:
    """Return the origin that a typed source means. A relative path starts at `base`."""
    origin = _parse(text, base, bool(ref))
    if ref and origin.kind != "git":
        raise SkilldError(
            "bad-source",
            text,
            f"{origin.source} is not a git repository, so it has no ref.",
            "Leave out --ref.",
        )
    return origin._replace(ref=ref or origin.ref, path=(path or origin.path).removeprefix("./").strip("/"))


def _parse(text: str, base: str, has_ref: bool) -> Origin:
    """Try each kind of source in turn. A path that exists comes before any address that looks the same."""
    if text == BUNDLED:
        return Origin(kind=BUNDLED, source=BUNDLED)
    local = ""
    if text and "\0" not in text:
        local = absolute(text, base).removesuffix(f"/{MANIFEST}").removesuffix("/SKILL.md")
    if os.path.isdir(local):
        is_bare = os.path.isfile(f"{local}/HEAD") and os.path.isdir(f"{local}/objects")
        return Origin(kind="git" if has_ref or is_bare else "folder", source=tilde(local))
    if os.path.isfile(local):
        return Origin(kind="archive", source=tilde(local))
    if page := re.fullmatch(_GITHUB_PAGE, text):
        repository, ref, path = page.groups()
        return Origin(kind="git", source=github_url(repository), path=path, ref=ref)
    if re.fullmatch(rf"https?://{_ARCHIVE}", text):
        return Origin(kind="archive", source=text)
    if re.fullmatch(r"https?://[^/]+/?|supermarket\+https?://.+", text):
        return Origin(kind="supermarket", source=text.removeprefix("supermarket+").rstrip("/"))
    if git_url := re.fullmatch(_GIT_URL, text):
        url, ref = git_url.groups()
        return Origin(kind="git", source=url, ref=ref)
    if (short := re.fullmatch(_SHORTHAND, text)) and not re.fullmatch(_ARCHIVE, text):
        repository, path, ref = short.groups()
        return Origin(kind="git", source=github_url(repository), path=path or "", ref=ref)
    remedy = "Give a folder, an archive, a git URL, OWNER/REPO, a Supermarket's address or a catalog's name."
    raise SkilldError(
        "bad-source", text, f"{text} is not an existing path or a known kind of address.", remedy
    )
