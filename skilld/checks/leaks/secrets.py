"""The rules for passwords, private keys and tokens."""

import base64
import re
from contextlib import suppress
from urllib.parse import unquote

from skilld.base.problems import Severity
from skilld.checks.leaks.rule import after, before, detector
from skilld.checks.scanning import Rule

PASSWORD = Rule(
    "password",
    Severity.ERROR,
    "A password",
    "Remove it and change it. Read it from the environment, or write <password>.",
)

_SHORTEST = 6
_SHORTEST_OF_WORDS_ALONE = 12

# The password ends at the last `@`. A port before a path, or a tag before an image digest, is no password.
_IN_URL = r"""(?x)
    :// [^\s:/"'`\[]{0,100}+ : (?!\d{1,5}[/?#,])
    (?P<value> [^\s"'`]{1,200}? ) @ (?! [^\s/?"'`,]{0,100}@ | sha256: )
"""

# `bypass` and `compass` only end like a name for a password.
_NAME = r"""
    (?: (?P<full_name> (?i: pass(?:word|wd|_?phrase) ) )
      | (?<![A-Za-z]) (?i: (?:db|pg|ssh|smtp|admin|root|user)? (?:pass|pwd?) )
      | (?<=[a-z]) (?:Pass|Pwd)
      | (?i: secret (?:[-_]?access)? (?:[-_]?key (?:_base)?)? ) )
    (?i: [-_]? (?:\d{1,2}|prod|production|live|staging|dev|test|local) )?
"""
_QUOTE = r"""\\?["'`]"""
_SEPARATOR = rf"""
    (?: (?:{_QUOTE}\]?|\*\*)? [ \t]{{0,40}}+
        (?: :[ ]?&?(?i:str|string)[ ]?= | := | => | :- | =(?!=) | :(?!:) ) (?:\*\*(?=[ ]))? [ \t]{{0,40}}+
      | (?P<space> [ ] )
      | (?P<comma> ["'],[ ]? (?=["']) )
      | (?P<tag> > (?=[^<\s]{{1,200}}+</) ) )
"""
# A bare value ends where the next setting or a closing tag starts.
_VALUE = r"""
    (?: \\?(?P<quote>["'`]) (?P<quoted> (?:(?!\\?(?P=quote))\S){1,200}+ ) (?![ ])
      | (?P<bare> (?:(?![,&][\w.-]{1,40}[=:]|</|\\[n"'])[^\s;"'`]){1,200}+ ) )
"""
_TAKES_A_SPACE = re.compile(r"(?:--[\w-]*|\bENV \w*)$")
_TAKES_A_DEFAULT = re.compile(r"""(?i)(?:env|environ\.get|env\.fetch|define)\(["']\w*$""")
_SHELL_DEFAULT = re.compile(r"\$\{\w+:?[-=](.+)\}")

# A variable, a slot in a template, an expression, or a value that is cut short or says it is made up.
_TEMPLATE = re.compile(
    r"""
      \$\{ | \$\( | \{\{ | \#\{ | <% | %\(\w+\) | ^%\w+%$ | \{[A-Za-z_][\w.]*\} | <[A-Za-z][\w-]*>
    | ^<[\w-]+$ | ^<.*>$ | ^\[.*\]$ | ^\{.*\}$ | ^\$[A-Za-z_][\w.:]*$ | \$[A-Z_]{4,}\b
    | \.\.\. | … | \*\*\* | 0{8} | ^@\w+\( | ^\([\w-]+\)\.
    | (?i: xxxx | your | example | placeholder | redacted | dummy | change.?(?:me|this) )
    """,
    re.VERBOSE,
)
# A hash, an encrypted value, the address of a secret in a store, or the colour of a test's `PASS`.
_NOT_THE_PASSWORD = re.compile(
    r"\$(?:\d[a-z]?|argon2\w*|apr1)\$|pbkdf2|ENC[(\[]|arn:|[a-z][a-z0-9+]*://|\$?\\(?:033|x1[bB]|u001[bB]|e)\["
)
_PATH = re.compile(r"(?:~|\.{0,2})/|[A-Za-z]:\\|[\w.-]+(?:/[\w.*-]+)+$|[\w-]+\.[a-z]{2,4}$")
_CODE = re.compile(r"[!&*@$({\[]*[A-Za-z_][\w:-]*(?:\??\.[#$A-Za-z_]|->|::|[(\[<])")
_IDENTIFIER = re.compile(
    r"[a-z]+\d{0,3}(?:(?:[-_.:][a-z]|[A-Z][a-z])[a-z]*\d{0,3}|[-_]\d{1,3})+|[A-Z0-9]+_[A-Z0-9_]+"
)

# Words that made-up passwords are built from. A value is judged by what is left without them.
_STOCK_WORDS = """
    access admin another api app attempt auth bad bar base64 changed client complex confirm correct current
    database db default demo dev different enter fake foo guest hash hashed hello here hunter incorrect
    initial invalid jwt key letmein load local login long mock mongo mongodb my mysql new oauth old pass
    passphrase passwd password plain postgres postgresql prod production pw pwd qwerty rabbit rabbitmq
    random real redis replace root safe sample secret secure server sha256 short simple some sql string
    strong super temp test testing the token unique updated user valid value very weak word world wrong
"""
_LOOKALIKES = {"a": "[a4@]", "e": "[e3]", "i": "[i1!]", "o": "[o0]", "s": "[s5$]"}
_STOCK_WORD = re.compile(
    "|".join(
        word.translate(str.maketrans(_LOOKALIKES)) if len(word) > 3 else word
        for word in sorted(_STOCK_WORDS.split(), key=len, reverse=True)
    ),
    re.IGNORECASE,
)
_STOCK_RUN = re.compile(r"(?i)a1b2c3\w*|abc(?:d(?:e(?:f(?:g[a-z]*)?)?)?)?|def(?=456)|xyz|(.)\1{3,}")
_STOCK_NUMBER = re.compile(r"0?123\d*|456\d*|789\d*|987\d*|654321|20\d\d|\d{1,3}")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")


def looks_random(text: str) -> bool:
    """Tell whether the text changes between capitals, small letters and digits more often than words do."""
    pieces = _PIECE.findall(text)
    return len(pieces) >= 4 and len(text.replace(" ", "")) < 2.7 * len(pieces)


def decode_base64(value: str) -> str:
    """Decode a value that is the base64 of text with a stock word. Return any other value as it is."""
    with suppress(ValueError):
        text = base64.b64decode(value, validate=True).decode("ascii").removesuffix("\n")
        if len(text) >= _SHORTEST and _STOCK_WORD.search(text) and text.isprintable():
            return text
    return value


def _looks_real(value: str, *, words_count: bool) -> bool:
    """Tell a password from a placeholder. With `words_count`, a long one needs no digit or symbol."""
    value = decode_base64(value)  # Kubernetes examples encode their placeholders
    if len(value) < _SHORTEST or _TEMPLATE.search(value) or _NOT_THE_PASSWORD.match(value):
        return False
    rest = _STOCK_RUN.sub(" ", _STOCK_WORD.sub(" ", value))
    if looks_random(rest):
        return True
    if _PATH.match(value):
        return False
    letters = len(re.findall("[A-Za-z]", rest))
    if letters < 2:
        return any(not _STOCK_NUMBER.fullmatch(number) for number in re.findall(r"\d+", rest))
    if _IDENTIFIER.fullmatch(value) or not re.search(r"\d|[!@#$%^&*+].*\w", rest):
        return words_count and rest == value and letters >= _SHORTEST_OF_WORDS_ALONE and not value.isupper()
    return True


def _url_has_a_password(match: re.Match[str]) -> bool:
    """Tell whether the text between the user and the host of a URL looks like a real password."""
    return _looks_real(unquote(match["value"]), words_count=True)


def _is_an_assignment(match: re.Match[str]) -> bool:
    """Tell whether the name is given the value. A space, a comma or `>` says so only in some places."""
    if match["space"]:
        is_sql = match["full_name"] and match["quote"] == "'"
        return bool(is_sql or _TAKES_A_SPACE.search(before(match)))
    if match["comma"]:
        return bool(_TAKES_A_DEFAULT.search(before(match)))
    return not match["tag"] or bool(re.search(r"<[\w:.-]*$", before(match)))


def _assigns_a_password(match: re.Match[str]) -> bool:
    """Tell whether the value after a name for a password looks like a real one."""
    if not _is_an_assignment(match):
        return False
    value = match["quoted"] or match["bare"]
    if default := _SHELL_DEFAULT.match(value):
        value = default[1]
    elif match["bare"]:
        if _TEMPLATE.search(value) or (_CODE.match(value) and not looks_random(value)):
            return False
        value = value.rstrip(",.:)]}\\")
    if before(match, 1) in ("?", "&"):
        value = unquote(value)
    is_variable = re.match(r"[A-Z_]+=", match[0]) is not None
    return _looks_real(value, words_count=is_variable and bool(match["full_name"]))


_PASSWORD_DETECTORS = (
    # Finds the password in scheme://user:password@host. Spares placeholders, variables and short values.
    detector(PASSWORD, [r"://[^\s:/]{0,100}+:\S{1,200}?@"], _IN_URL, _url_has_a_password),
    # Finds a value given to a name such as DB_PASSWORD or --password. Also spares code, paths and hashes.
    detector(PASSWORD, "pass pw secret", f"(?x){_NAME}{_SEPARATOR}{_VALUE}", _assigns_a_password),
)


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
    *_PASSWORD_DETECTORS,
)
