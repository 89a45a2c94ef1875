"""Takes the credentials out of a URL, so that it can be shown, or stored where others read it."""

import re

# Any other parameter of a query may be a credential, whatever it is called.
_HARMLESS_PARAMETERS = {
    *("file", "filename", "id", "job", "name", "path", "skill", "slug"),  # which archive
    *("at", "branch", "channel", "commit", "ref", "ref_type", "rev", "sha", "tag", "v", "version"),
    *("dl", "download", "format", "inline", "raw"),
}
# Over ssh, a user's name is no secret, and is needed.
_LOGIN = re.compile(r"(?i)\b(https?://)[^/\s]*@|\b(\w+://[^/:@\s]*):[^/\s]*(?=@)")
_QUERY = re.compile(r"""(?i)(\bhttps?://[^\s?#]*)\?([^\s#'"]*)""")


def without_credentials(text: str) -> str:
    """Return the text without the login and the secret parameters of each URL in it."""
    return _QUERY.sub(_with_harmless_query, without_login(text))


def without_login(text: str) -> str:
    return _LOGIN.sub(lambda match: match[1] or match[2], text)


def _with_harmless_query(match: re.Match[str]) -> str:
    kept = [each for each in match[2].split("&") if each.partition("=")[0].lower() in _HARMLESS_PARAMETERS]
    return f"{match[1]}?{'&'.join(kept)}" if kept else match[1]
