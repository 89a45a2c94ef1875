"""Works out what kind of source somebody has typed."""

import os
import re

from skilld.library.lockformat import Origin
from skilld.library.sources.marketplace import MANIFEST, github
from skilld.problems import SkilldError
from skilld.system.paths import absolute, tilde

BUNDLED = "bundled"
_ARCHIVE = r".*\.(?:zip|skill|tar|tgz|tar\.(?:gz|bz2|xz))(?:\?.*)?"
_GITHUB_PAGE = r"https://github\.com/([\w.-]+/[\w.-]+)/(?:tree|blob)/([^/]+)/?(.*?)(?:/?SKILL\.md)?/?"
_SHORTHAND = r"(?:github:)?(\w[\w-]*/[\w.-]+)(?:/([^@#]*))?(?:[@#](.+))?"


def parse_source(text: str, ref: str | None = None, path: str | None = None, base: str = "") -> Origin:
    """`base` is where a relative path starts."""
    origin = _parse(text, base, bool(ref))
    if ref and origin.kind != "git":
        raise SkilldError(
            "bad-source", text, f"{origin.source} is no git repository, so it has no ref.", "Leave out --ref."
        )
    return origin._replace(ref=ref or origin.ref, path=(path or origin.path).removeprefix("./").strip("/"))


def _parse(text: str, base: str, has_ref: bool) -> Origin:
    if text == BUNDLED:
        return Origin(BUNDLED, BUNDLED)
    local = (
        absolute(text, base).removesuffix(f"/{MANIFEST}").removesuffix("/SKILL.md")
        if text and "\0" not in text
        else ""
    )
    if os.path.isdir(local):
        is_bare = os.path.isfile(f"{local}/HEAD") and os.path.isdir(f"{local}/objects")
        return Origin("git" if has_ref or is_bare else "folder", tilde(local))
    if os.path.isfile(local):
        return Origin("archive", tilde(local))
    if page := re.fullmatch(_GITHUB_PAGE, text):
        return Origin("git", github(page[1]), page[3], page[2])
    if re.fullmatch(rf"https?://{_ARCHIVE}", text):
        return Origin("archive", text)
    if re.fullmatch(r"https?://[^/]+/?|supermarket\+https?://.+", text):
        return Origin("supermarket", text.removeprefix("supermarket+").rstrip("/"))
    if url := re.fullmatch(
        r"(?:git\+)?((?:https?|ssh|git|file)://[^#\s\0]+|\w[\w.-]*@\w[\w.-]*:[^#\s\0]+)(?:#(.+))?", text
    ):
        return Origin("git", url[1], ref=url[2])
    if (short := re.fullmatch(_SHORTHAND, text)) and not re.fullmatch(_ARCHIVE, text):
        return Origin("git", github(short[1]), short[2] or "", short[3])
    remedy = "Give a folder, an archive, a git URL, OWNER/REPO, a Supermarket's address or a catalog's name."
    raise SkilldError("bad-source", text, f"{text} is not there, and is no address.", remedy)
