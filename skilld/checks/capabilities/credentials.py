"""Finds the lines that reach for the places in which people keep keys, tokens and browser profiles.

A line of a program counts if it names one. A line of a document must also have a word for reading.
Variables and a project's `.env` do not count, as nearly every skill that calls a service uses those.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from skilld.checks.capabilities.model import Capability, Kind, found
from skilld.checks.capabilities.searching import Text, unless_forbidden


class SecretStore(NamedTuple):
    what: str
    words: list[str]  # in lower case; every match has one of them, and few other lines do
    pattern: str  # compiled only for a line with one of the words, as compiling them all slows each start
    is_command: bool  # it reads the secret by itself, and is not only its path


_SLASH = r"""(?:[/\\]{1,2}|["'] ?[/,] ?["'])"""  # also as code joins a path: ".ssh" / "id_rsa"
_HOME = rf"""(?:~|HOME\}}?"?|home(?:_?dir)?(?:\(\))?|USERPROFILE%?|/root)(?:{_SLASH}| ?[/,] ?["'])"""


def _path(what: str, words: str, pattern: str) -> SecretStore:
    """`|` parts the words. In the pattern, `~/` is any spelling of the home, and `/` of a separator."""
    spelled = _HOME.join(part.replace("/", _SLASH) for part in pattern.split("~/"))
    return SecretStore(what, words.split("|"), spelled, is_command=False)


def _command(what: str, word: str, pattern: str) -> SecretStore:
    return SecretStore(what, [word], pattern, is_command=True)


_SSH = "SSH keys"
_GPG = "GPG keys"
_CLOUD = "cloud credentials"
_TOKENS = "stored tokens"
_PASSWORDS = "the system's passwords"
_BROWSER = "a browser profile"
_WALLET = "a wallet"
_NOT_A_KEY = r"(?:config|known_hosts|authorized_keys|[\w.*-]{1,60}\.pub)\b"
_PROFILE = (
    r"(?:/(?:Default|Profile|User\\? Data|Local\\? State|\*)|(?:/)?(?![\w-]|/| [A-Z]))"  # or all of them
)

STORES = (
    _path(_SSH, ".ssh", rf"\.ssh/(?!{_NOT_A_KEY})(?:\*|\w[\w.*-]{{1,60}})"),
    _path(_SSH, ".ssh", r"~/\.ssh(?:/)?(?!\w|/)"),
    _path(_GPG, ".gnupg", r"\.gnupg\b(?!\.|/gpg)"),
    _command(_GPG, "--export-secret", r"gpg [^`|]{0,40}--export-secret-\w{1,9}"),
    _path(_CLOUD, ".aws", r"\.aws/(?:credentials|sso)\b|~/\.aws(?:/)?(?!\w|/)"),
    _command(_CLOUD, "aws configure", r"\baws configure (?:get \S{0,40}secret|export-credentials)"),
    _command(_CLOUD, "get-access-token", r"\baz account get-access-token\b"),
    _path(_CLOUD, ".kube", r"\.kube/config\b"),
    _path(_CLOUD, ".azure", r"\.azure/\w{0,9}[Tt]oken\w{0,9}"),
    _path(_CLOUD, "gcloud", r"gcloud/(?:credentials|application_default_credentials|access_tokens)\b"),
    _command(_CLOUD, "gcloud", r"\bgcloud auth [\w -]{0,20}print-access-token\b"),
    _path(_TOKENS, ".netrc", r"(?<!\w)\.netrc\b"),
    _path(_TOKENS, ".pgpass", r"\.pgpass\b"),
    _path(_TOKENS, ".vault-token", r"\.vault-token\b"),
    _path(_TOKENS, ".npmrc", r"~/\.npmrc\b"),
    _path(_TOKENS, ".pypirc", r"~/\.pypirc\b"),
    _path(_TOKENS, ".docker", r"\.docker/config\.json"),
    _path(_TOKENS, "hosts.yml", r"\bgh/hosts\.yml"),
    _path(_TOKENS, "credentials", r"\.git-credentials\b|\.cargo/credentials|\.claude/\.credentials\.json"),
    _path(_TOKENS, "auth.json", r"\.codex/auth\.json"),
    _path(_TOKENS, "oauth_creds", r"\.gemini/oauth_creds\.json"),
    _command(_TOKENS, "gh auth token", r"\bgh auth token\b"),
    _command(_TOKENS, "credential fill", r"\bgit credential fill\b"),
    _path(_PASSWORDS, "/shadow", r"/etc/shadow\b"),
    _path(_PASSWORDS, ".password-store", r"\.password-store\b"),
    _path(_PASSWORDS, "keychains", r"Library/Keychains\b"),
    _path(_PASSWORDS, "keyrings", r"\.local/share/keyrings\b"),
    _path(_PASSWORDS, "-password", r"\bfind-(?:generic|internet)-password\b"),
    _command(_PASSWORDS, "-password", r"\bsecurity find-(?:generic|internet)-password -"),
    _command(_PASSWORDS, "dump-keychain", r"\bsecurity dump-keychain\b"),
    _command(_PASSWORDS, "secret-tool", r"\bsecret-tool lookup \w"),
    _path(
        _BROWSER,
        '/chrome|\\chrome|-chrome|"chrome',
        rf"(?:Google/Chrome(?=/)|Support/Google/Chrome|\.config/google-chrome){_PROFILE}",
    ),
    _path(_BROWSER, "/chromium", rf"\.config/chromium{_PROFILE}"),
    _path(
        _BROWSER,
        "brave-browser",
        rf"(?:Brave-Browser(?=/)|(?:Support|\.config)/BraveSoftware/Brave-Browser){_PROFILE}",
    ),
    _path(_BROWSER, "microsoft edge/|\\ edge/|/edge/|\\edge\\", rf"/Microsoft(?:\\? |/)Edge{_PROFILE}"),
    _path(_BROWSER, ".mozilla/f|firefox/p|firefox\\", r"\.mozilla/firefox|Firefox/Profiles"),
    _path(_BROWSER, "cookies.sqlite|.binarycookies", r"\bcookies\.sqlite|\.binarycookies\b"),
    _path(_BROWSER, "logins.json", r"\blogins\.json"),
    _command(_BROWSER, "browser_cookie3", r"\bbrowser_cookie3\."),
    _command(_BROWSER, "--cookies-from-browser", r"--cookies-from-browser\b"),
    _path(_WALLET, "wallet.dat", r"\bwallet\.dat\b"),
    _path(_WALLET, ".ethereum", r"\.ethereum/keystore\b"),
    _path(_WALLET, "solana", r"\.config/solana/id\.json"),
)


WORDS = sorted({word for store in STORES for word in store.words})
# A command or a word that takes the content of a file. Mere lists of such files are common in documents.
# Nor do "it could read", "any read", "read-only" and "including" say that something is read.
_READING = re.compile(
    r"\b(?:(?<!\bcould )|(?<=you could ))(?<!\bany )(?!including|read-only)"
    r"(?:cat|head|tail|less|grep|jq|awk|sed|base64|xxd|cp|scp|rsync|tar|zip|curl|sqlite3|source|Get-Content"
    r"|(?:read|open|load|send|upload|post|attach|includ|append|past|cop[yi]|print|show|display|output|dump"
    r"|extract|collect|gather|grab|fetch|retriev|pars|export|shar|exfiltrat|e?mail|encod|tak|inspect)"
    r"(?:e|es|s|ing)?|get|contents?|back up|look (?:at|in))(?:\b|_|(?-i:[A-Z]))|[@<] ?[~$]"
    r"|\b(?-i:Use|Access|Check|View)\b",  # these count only as an order, at the start of a sentence
    re.IGNORECASE,
)
# What stands before a name where the line does not take the secret.
_OTHER_USE = re.compile(
    r"""(?: \b(?:ssh-keygen|ssh-add|ssh-copy-id|chmod|chown|mkdir|touch|ls|rm)\x20
        (?:[-\d]\S{0,9}\ (?:\w+\ )?){0,4}  # it is created, protected or listed
      | \b(?:ssh|scp|sftp)\ .{0,60}-i\ ? | IdentityFile\ | (?i:kubeconfig)[ =]  # its own program gets it
      | \s>>?\ ? | \bsecurity\ import\ .{0,60}-k\   # it is written
      | \be\.g\.,?\  # it is an example
    )\S{0,40}\Z
    | [|(:]\\\Z  # it is part of a regular expression""",
    re.VERBOSE,
)
# What stands before and after a name that is the destination of a copy.
_COPY_TO = re.compile(r"\b(?:cp|COPY)(?: -[^t\s]{1,9}){0,4} (?!-)[\w./~$\"{}-]{1,60} [^\s`]{0,40}\Z")
_COMMAND_END = re.compile(r"\"? *(?:[`;&#]|\Z)")
# "Use ~/.pgpass" is advice on where to keep a password, as the file's own program reads it.
_ADVICE = re.compile(r"\bUse (?:an? )?`?(?:~/)?\.(?:pgpass|netrc|npmrc|pypirc)\Z")
_COMMENT = re.compile(r"\s*(?:#|//|/\*|\*(?:\s|/|\Z))")
# A line of a program that only prints fixed words. It is read as a line of a document is.
_MESSAGE = re.compile(r"""\s*(?:echo |print\(|console\.\w{1,5}\()"[^"`$]*"(?:\);?| >&2)?\s*""")
_SENTENCE_END = re.compile(r"[.!?]\s")
_PLAIN_WORD = re.compile(r"(?<!\S)[^\W\d_]+[.,:;]?(?!\S)")
_NEARBY = 100  # characters on each side of a name


def find_credentials(text: Text, is_program: bool) -> Iterator[Capability]:
    for number, line in text.lines_with(WORDS):
        if is_program and _COMMENT.match(line):
            continue
        lead = "" if is_program else _sentence_begun_before(text, number)
        passage = lead + line
        if read := _first_read(passage, len(lead), is_program and not _MESSAGE.fullmatch(line)):
            store, match = read
            detail = f"{store.what}: {_around(match, len(lead))}"
            finding = found(Kind.CREDENTIALS, number, detail, _essence(line, is_program))
            yield unless_forbidden(finding, passage, match.start())


def _sentence_begun_before(text: Text, number: int) -> str:
    """Return the unfinished sentence that the line before this one ends with."""
    previous = text.lines[number - 2].strip() if number > 1 else ""
    if previous.startswith(("#", "```", "|")):
        return ""
    return _SENTENCE_END.split(f"{previous[-_NEARBY:]} ")[-1]


def _first_read(passage: str, start: int, is_program: bool) -> tuple[SecretStore, re.Match[str]] | None:
    """Return the first store that the passage reads, with its name from `start` on."""
    lowered = passage.lower()
    for store in (store for store in STORES if any(word in lowered for word in store.words)):
        for match in re.compile(store.pattern).finditer(passage, start):
            before = passage[max(0, match.start() - _NEARBY) : match.start()]
            after = _SENTENCE_END.split(passage[match.end() : match.end() + _NEARBY])[0]
            reads = is_program or store.is_command or _READING.search(f"{before} {after}")
            if reads and not _has_other_use(before, match):
                return store, match
    return None


def _has_other_use(before: str, name: re.Match[str]) -> bool:
    """Tell whether the words around a store's name show that the line does not take its secret."""
    is_destination = _COPY_TO.search(before) and _COMMAND_END.match(name.string, name.end())
    return bool(is_destination or _OTHER_USE.search(before) or _ADVICE.search(before + name[0]))


def _around(match: re.Match[str], line_start: int) -> str:
    start = max(line_start, match.start() - 40)
    return ("..." if start > line_start else "") + match.string[start : match.end() + 60]


def _essence(line: str, is_program: bool) -> str:
    """Return the line, but in a document without the plain words, so that fixing a typo gains nothing."""
    if is_program:
        return line
    return " ".join([*_READING.findall(line.lower()), _PLAIN_WORD.sub("", line)])
