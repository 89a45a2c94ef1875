"""Works out what somebody means by a source that they have typed or pasted."""

import os
import re
import secrets
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote

from skilld.agents.plugins import MARKETPLACE
from skilld.base.addresses import without_credentials, without_login
from skilld.base.codec import Name
from skilld.base.homes import StateFolder
from skilld.base.paths import Places, absolute, tilde
from skilld.base.problems import Remedy, SkilldError
from skilld.base.requests import Command
from skilld.base.statefile import StateFile
from skilld.library.fetching.offers import github_url
from skilld.library.fetching.site import SITE
from skilld.skills.lock_file import BUNDLED, Origin

_ARCHIVE = r"[^?#]*\.(?:zip|skill|tar|tgz|tar\.(?:gz|bz2|xz))(?:[?#].*)?"
_HOST = r"\w[\w-]*(?:\.[\w-]+)+(?::\d+)?"
_REPOSITORY = r"[\w.-]+/[\w.-]+"
# The pages that show a folder or a file. Each has the repository, and then a ref and a path with no mark
# between the two.
_PAGES = (
    r"(?P<url>https?://[^/]+/.+?)/-/(?P<view>tree|blob|raw|edit|blame)/(?P<rest>.+)",  # GitLab
    rf"(?P<url>https?://[^/]+/{_REPOSITORY})/(?P<view>src|raw)/(?:branch|tag|commit)/(?P<rest>.+)",  # Gitea
    # GitHub and Bitbucket
    rf"(?P<url>https?://[^/]+/{_REPOSITORY})/(?P<view>tree|blob|raw|src|edit|blame|commit|releases/tag)/(?P<rest>.+)",
)
_IN_INDEX = r"(.+?)/\.well-known/(?:agent-)?skills(?:/index\.json|/([^/]+)(?:/.*)?)?"
_WEB_FORGES = ("github.com", "gitlab.com", "codeberg.org", "bitbucket.org")
# A URL, or git's short form of an ssh address, whose host may be an alias. Then an optional #REF.
_GIT_URL = r"(?:git\+)?((?:https?|ssh|git|file)://[^#\s\0]+|\w[\w.@-]*:(?!:|//)[^#\s\0]+)(?:#(.+))?"
# OWNER/REPO, then an optional /FOLDER, #REF and @WORD. The word is a ref or a skill.
_SHORTHAND = r"(?:(github|gitlab):)?(\w[\w-]*/[\w.-]+)(?:/([^@#]*))?(?:#([^@]+))?(?:@(.+))?"


class Address(NamedTuple):
    """A source as it was typed. Only the source itself can tell what the last four fields mean."""

    origin: Origin
    skill: str | None = None  # the skill that it names
    ref_and_path: str = ""  # from a page's address; a ref may hold slashes
    ref_or_skill: str = ""
    ref_or_anchor: str = ""  # after the `#` in a page's address
    may_be_site: bool = False  # a web site with an index of skills has the same kind of address


def parse_address(text: str, ref: str | None = None, path: str | None = None, base: str = "") -> Address:
    """Return what a typed source means. A relative path starts at `base`."""
    address = _parse_local(text, base, bool(ref)) or _parse_remote(text.strip())
    origin = address.origin
    if ref and origin.kind != "git":
        message = f"{origin.source} is not a git repository, so it has no ref."
        raise SkilldError("bad-source", text, message, "Leave out --ref.")
    folder = (path or origin.path).removeprefix("./").strip("/")
    return address._replace(
        origin=origin._replace(ref=ref or origin.ref, path="" if folder == "." else folder),
        may_be_site=address.may_be_site and not (ref or path),
    )


def _parse_local(text: str, base: str, has_ref: bool) -> Address | None:
    """Return the address of a path that exists. It comes before any remote address that looks the same."""
    if text == BUNDLED:
        return Address(Origin(kind=BUNDLED, source=BUNDLED))
    if not text or "\0" in text:
        return None
    local = absolute(text, base).removesuffix(f"/{MARKETPLACE}")
    local = os.path.dirname(local) if local.lower().endswith("/skill.md") else local
    if os.path.isdir(local):
        is_bare = os.path.isfile(f"{local}/HEAD") and os.path.isdir(f"{local}/objects")
        return Address(Origin(kind="git" if has_ref or is_bare else "folder", source=tilde(local)))
    return Address(Origin(kind="archive", source=tilde(local))) if os.path.isfile(local) else None


def _parse_remote(typed: str) -> Address:
    text = f"https://{typed}" if re.fullmatch(rf"{_HOST}/.+", typed) else typed
    if re.match(r"(?:\w+\+)?https?://(?:[/?#]|$)", text):
        raise SkilldError("bad-source", typed, f"{typed} has no host name.", "Give the whole address.")
    if re.fullmatch(r"https?://[^/]+/?|supermarket\+https?://.+", text):
        origin = Origin(kind="supermarket", source=text.removeprefix("supermarket+").rstrip("/"))
        return Address(origin, may_be_site=text.startswith("http"))
    if re.match("https?://", text):
        return _parse_web(text)
    if (short := re.fullmatch(_SHORTHAND, text)) and not re.fullmatch(_ARCHIVE, text):
        forge, repository, path, ref, word = short.groups()
        if forge != "gitlab" or not repository.endswith(".git"):  # with `.git`, it is an alias for ssh
            url = f"https://gitlab.com/{repository}.git" if forge == "gitlab" else github_url(repository)
            origin = Origin(kind="git", source=url, path=(path or "").removesuffix("SKILL.md"), ref=ref)
            if ref == "readme":
                return Address(origin._replace(ref=None), ref_or_anchor=ref)
            return Address(origin, skill=word) if ref else Address(origin, ref_or_skill=word or "")
    if git_url := re.fullmatch(_GIT_URL, text):
        url, ref = git_url.groups()
        return Address(Origin(kind="git", source=url, ref=ref))
    remedy = Remedy("Give a folder, an archive, a git URL, OWNER/REPO, a web address or a catalog's name.")
    if re.fullmatch(r"[a-z0-9][a-z0-9-]*", typed):
        remedy = Remedy(remedy, "To find a skill of that name", Command("search", (typed,)))
    raise SkilldError(
        "bad-source", typed, f"{typed} is not an existing path or a known kind of address.", remedy
    )


def _parse_web(text: str) -> Address:
    """Return the address for an HTTP URL: a page of a forge, an archive, or a repository."""
    with_query, _, anchor = text.partition("#")
    url = re.sub(r"^https?://(?:www\.)?github\.com/", "https://github.com/", with_query.partition("?")[0])
    url = re.sub(
        rf"^https://raw\.githubusercontent\.com/({_REPOSITORY})/", r"https://github.com/\1/raw/", url
    )
    url = url.rstrip("/")
    if listed := re.fullmatch(rf"https?://(?:www\.)?skills\.sh/({_REPOSITORY})(?:/([^/]+))?", url):
        return Address(
            Origin(kind="git", source=github_url(listed[1])), skill=listed[2] and unquote(listed[2])
        )
    page = next(filter(None, (re.fullmatch(pattern, url) for pattern in _PAGES)), None)
    if re.fullmatch(_ARCHIVE, url) and not (page and page["view"] == "tree"):
        is_file_page = page and page["view"] == "blob"  # which shows the archive, and is not it
        return Address(
            Origin(kind="archive", source=url.replace("/blob/", "/raw/", 1) if is_file_page else with_query)
        )
    if not page and (indexed := re.fullmatch(_IN_INDEX, url)):
        return Address(Origin(kind=SITE, source=indexed[1]), skill=indexed[2])
    if page:
        rest = re.sub("^refs/(?:heads|tags)/", "", unquote(page["rest"]))
        return Address(Origin(kind="git", source=_repository_url(page["url"])), ref_and_path=rest)
    if other_page := re.fullmatch(rf"(https://github\.com/{_REPOSITORY})/(?:pull/(\d+))?.*", url):
        ref = other_page[2] and f"refs/pull/{other_page[2]}/head"
        return Address(Origin(kind="git", source=_repository_url(other_page[1]), ref=ref))
    if url.endswith(".git") and anchor != "readme":
        return Address(Origin(kind="git", source=url, ref=anchor or None))
    repository, at_sign, word = url.rpartition("@")
    if at_sign and repository.count("/") > 3:
        return Address(Origin(kind="git", source=_repository_url(repository)), ref_or_skill=word)
    origin = Origin(kind="git", source=_repository_url(url))
    return Address(origin, ref_or_anchor=anchor, may_be_site=not origin.source.endswith(".git"))


def _repository_url(page: str) -> str:
    """Return the git URL for a repository's front page. Only on a known forge is `.git` sure to be right."""
    is_known = page.split("/")[2] in _WEB_FORGES
    return f"{page.removesuffix('.git')}.git" if is_known else page


class RememberedAddresses:
    """The whole addresses of the archives whose query the lock file must lack, without any login.

    Two archives may differ only in that query. So each address gets a random id, which tells nothing about
    it, and which the lock file has in the query's place. An id never changes its address.
    """

    def __init__(self, places: Places) -> None:
        self._folder = StateFolder(places)
        self._file: StateFile[dict[str, str]] = self._folder.state_file(
            "addresses.json", dict[str, Name], {}, key="addresses", durable=True
        )

    def whole(self, origin: Origin) -> str | None:
        """Return the address to fetch, or None if this machine has not been told it."""
        if not origin.query_id or _has_private_query(origin):
            return origin.source
        address = self._file.load().get(origin.query_id, "")
        return address if without_credentials(address) == without_credentials(origin.source) else None

    def identified(self, origin: Origin) -> Origin:
        """Return the origin with the id of its query, if it needs one."""
        if not _has_private_query(origin):
            return origin
        whole = without_login(origin.source)
        known = (query_id for query_id, address in self._file.load().items() if address == whole)
        origin = origin._replace(query_id=next(known, None) or secrets.token_hex(8))
        self.remember(origin.query_id, whole)
        return origin

    def remember(self, query_id: str, address: str) -> None:
        if query_id not in self._file.load():
            with suppress(SkilldError), self._folder.lock():
                self._file.save({query_id: without_login(address)} | self._file.load())


def _has_private_query(origin: Origin) -> bool:
    return origin.kind == "archive" and without_login(origin.source) != without_credentials(origin.source)
