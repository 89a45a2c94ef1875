"""Rules for private keys and tokens."""

import re

from skilld.checks.leaks.passwords import decode_base64, looks_random
from skilld.checks.leaks.rule import Rule, after, before, detector
from skilld.problems import Severity

_REVOKE = "Remove it and revoke it. Read secrets from the environment."
PRIVATE_KEY = Rule("private-key", Severity.ERROR, "A private key", _REVOKE)
TOKEN = Rule("token", Severity.ERROR, "An access token", _REVOKE)

# The clues for each kind of token -> its pattern.
_SHAPES = {
    "akia asia": r"A[KS]IA[A-Z0-9]{16}",
    "gh[pousr]_": r"gh[pousr]_[A-Za-z0-9]{36,255}",
    "github_pat_": r"github_pat_\w{50,255}",
    "glpat-": r"glpat-[\w-]{20,80}",
    "xox[abeprs]- xapp-": r"(?:xox[abeprs]|xapp)-\d[\w-]{20,200}",
    r"hooks\.slack\.com": r"hooks\.slack\.com/services/T\w{8,12}/B\w{8,12}/\w{24}",
    "sk-": r"sk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{32,300}|[A-Za-z0-9]{32,100})",
    "k_live_": r"[sr]k_live_[A-Za-z0-9]{24,200}",
    "aiza": r"AIza[\w-]{35}",
    "hf_": r"hf_[A-Za-z0-9]{34,40}",
    "npm_": r"npm_[A-Za-z0-9]{36}",
    "pypi-ag": r"pypi-Ag[\w-]{50,300}",
    "tskey-": r"tskey-[a-z]+-[A-Za-z0-9]{8,20}-[A-Za-z0-9]{20,80}",
    r"sg\.": r"SG\.[\w-]{22}\.[\w-]{43}",
}
_MADE_UP = re.compile(r"(?i)x{5}|0{8}|example|your|redacted|placeholder|dummy|replace|here$")

# A token of any service is known by the place where it stands: a header, a flag, a query or an assignment.
BY_ITS_PLACE = r"""(?x)
    (?i: (?P<header> authorization ["']? \]? [ ]? [:=,] [ ]? ["']? (?: (?:bearer|token|basic|bot|key) [ ] )? )
       | (?: token | api[-_]?key | auth[-_]?key | (?<!secret_) access[-_]?key
           | [?&] (?:key|sig|signature|x-amz-signature) )
         \\?["']? (?: [ ]? [:=] [ ]? | [ ] ) \\?["']? )
    (?P<value> [A-Za-z0-9_] [\w.~+/%-]{5,2000}+ ={0,2} )
"""
_SHORTEST_BY_ITS_PLACE = 20
_SAMPLE = re.compile(
    r"(?i)\.\.\.|abc123|12345|abcdef|a1b2c3|^0x|^(?:pk|sk)_test_|^pk_live_|^phc_|eyJzdWIiOiIxMjM0NTY3ODkw"
)
_UNSIGNED_JWT = re.compile(r"eyJ[\w-]*(?:\.[\w-]*)?(?:\.[\w-]{0,20})?")
_PUBLIC_FILE = re.compile(r"alt=media(?:\\?&|&#x26;|&amp;)$")  # Firebase gives each public file such a token


def _is_a_real_token(match: re.Match[str]) -> bool:
    """Tell whether the value looks random, and is neither cut short, nor a sample, nor a public key."""
    value = match["value"]
    is_whole = len(value) >= _SHORTEST_BY_ITS_PLACE and after(match, 1) not in ("…", "*", "(")
    is_random = len(re.findall(r"\d", value)) > 1 and looks_random(decode_base64(value))
    is_sample = _MADE_UP.search(value) or _SAMPLE.search(value) or _UNSIGNED_JWT.fullmatch(value)
    return is_whole and is_random and not (is_sample or _PUBLIC_FILE.search(before(match)))


def _has_a_body(match: re.Match[str]) -> bool:
    """Tell whether a key's header is alone on its line, or is followed by key data.

    Guides and scanners quote the header inside other text, or with dots for the rest.
    """
    alone = not match.string[: match.start()].strip() and not match["rest"].strip()
    return alone or bool(
        re.match(
            r"""(?:\s|\\[nr]|["'+,])*(?:[A-Za-z0-9+/]{16,}+(?!\.\.)|Proc-Type|Version:)""", match["rest"]
        )
    )


DETECTORS = (
    # Finds the header of a PEM or PGP private key. Spares a header that is only quoted.
    detector(
        PRIVATE_KEY,
        ["private key(?: block)?-----"],
        r"-----BEGIN (?:[A-Z0-9]+ ){0,2}PRIVATE KEY(?: BLOCK)?-----(?=(?P<rest>[\s\S]{0,200}))",
        _has_a_body,
        lines=3,
    ),
    # Finds the tokens of well-known services. Spares made-up ones, with xxxxx, EXAMPLE and the like.
    *(
        detector(
            TOKEN,
            clues,
            rf"(?:(?<!\w)(?<!\w-)|(?<=\\[nt])){shape}(?![\w-])",
            lambda match: not _MADE_UP.search(match[0]),
        )
        for clues, shape in _SHAPES.items()
    ),
    # Finds a random value of 20 characters or more after `Authorization:`, `token=`, `API_KEY=` and the like.
    detector(TOKEN, "authorization token key sig", BY_ITS_PLACE, _is_a_real_token),
)
