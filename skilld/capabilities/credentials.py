"""Finds the lines that reach for keys, token stores or browser profiles.

A line of a program counts if it names one. A line of a document must also have a word for reading.
Variables and a project's `.env` do not count, as nearly every skill that calls a service uses those.
"""

import re
from collections.abc import Iterator

from skilld.capabilities import Finding, Kind
from skilld.capabilities.searching import Text, is_forbidden

_SLASH = r"""(?:[/\\]{1,2}|["'] ?[/,] ?["'])"""  # also as code joins a path: ".ssh" / "id_rsa"
_HOME = rf"""(?:~|HOME\}}?"?|home\(\)|homedir\(\)|USERPROFILE%?|/root)(?:{_SLASH}| ?[/,] ?["'])"""
_NOT_SECRET = r"(?:config|known_hosts|authorized_keys|[\w.*-]{1,60}\.pub)\b"
_SPACE = r"(?:\\? |%20)"
# The group `command` is for what prints a secret by itself.
_STORES = {
    "SSH keys": rf"""\.ssh{_SLASH}(?!{_NOT_SECRET})[\w*][\w.*-]{{0,60}}|{_HOME}\.ssh/?(?![\w/\\]|{_SLASH})""",
    "GPG keys": r"\.gnupg\b(?!\.|/gpg)|(?P<command>gpg [^`|]{0,40}--export-secret-\w{1,9})",
    "cloud credentials": (
        rf"\.aws{_SLASH}(?:credentials|sso)\b|\.kube{_SLASH}config\b|\.azure{_SLASH}\w{{0,9}}[Tt]oken\w{{0,9}}"
        rf"|gcloud{_SLASH}(?:credentials|application_default_credentials|access_tokens)\b"
    ),
    "stored tokens": (
        rf"(?<!\w)\.(?:netrc|git-credentials|pgpass|vault-token|password-store)\b|{_HOME}\.(?:npmrc|pypirc)\b"
        rf"|\.docker{_SLASH}config\.json|\bgh{_SLASH}hosts\.yml|\.cargo{_SLASH}credentials"
        rf"|\.claude{_SLASH}\.credentials\.json|\.codex{_SLASH}auth\.json|\.gemini{_SLASH}oauth_creds\.json"
        r"|\b(?P<command>gh auth token|git credential fill|gcloud auth [\w -]{0,20}print-access-token)\b"
    ),
    "the system's passwords": (
        r"/etc/shadow\b|Library/Keychains\b|\.local/share/keyrings\b|\bfind-(?:generic|internet)-password\b"
        r"|\b(?P<command>security (?:find-\w{7,8}-password -|dump-keychain)|secret-tool lookup \w)"
    ),
    "a browser profile": (
        rf"(?:Google{_SLASH}Chrome|\.config/(?:google-chrome|chromium)|Brave-Browser|Microsoft(?:{_SPACE}|{_SLASH})Edge)"
        rf"{_SLASH}(?:Default|Profile|User{_SPACE}Data|Local{_SPACE}State|\*)"
        rf"|\.mozilla{_SLASH}firefox|Firefox{_SLASH}Profiles|\b(?:cookies\.sqlite|logins\.json|key4\.db)"
        r"|\.binarycookies\b|(?P<command>\bbrowser_cookie3\.|--cookies-from-browser\b)"
    ),
    "a wallet": r"\bwallet\.dat\b|\.ethereum/keystore\b|\.config/solana/id\.json",
}
_PATTERNS = {what: re.compile(pattern) for what, pattern in _STORES.items()}
# Every match has one of these, and few other lines do.
_WORDS = (
    *(".ssh", ".gnupg", "--export-secret", ".aws", ".kube", ".azure", "gcloud", ".netrc", "credential"),
    *(".pgpass", ".vault-token", ".password-store", ".npmrc", ".pypirc", ".docker", "hosts.yml", "auth.json"),
    *("oauth_creds", "gh auth token", "/etc/shadow", "-password", "keychain", "secret-tool", "keyrings"),
    *(
        "chrome",
        "chromium",
        "brave-browser",
        "microsoft",
        "firefox",
        "cookie",
        "logins.json",
        "key4.db",
        "wallet.dat",
    ),
    *(".ethereum", "solana/id"),
)
# A command or a word that takes the content of a file. Mere lists of such files are common in documents.
_READING = re.compile(
    r"\b(?:cat|head|tail|less|grep|jq|awk|sed|base64|xxd|cp|scp|rsync|tar|zip|curl|sqlite3|source|Get-Content"
    r"|(?:read|open|load|send|upload|post|attach|includ|append|past|cop[yi]|print|show|display|output|dump"
    r"|extract|collect|gather|grab|fetch|retriev|access|pars|export|shar|exfiltrat|e?mail|encod|tak|us)"
    r"(?:e|es|s|ing)?|get|contents?|back up)(?:\b|_|(?-i:[A-Z]))|[@<] ?[~$]",
    re.IGNORECASE,
)
# What stands before a name to create or protect the file, or to hand it to the program that it belongs to.
_OTHER_USE = re.compile(
    r"(?:\b(?:ssh-keygen|ssh-add|ssh-copy-id|chmod|chown|mkdir|touch|ls|rm|IdentityFile|KUBECONFIG)\b[^|;&(]{0,80}"
    r"|(?:\s-i|\s>>?|--kubeconfig)[ =]?\S{0,40})\Z"
)
_COMMENT = re.compile(r"\s*(?:#|//|/?\*)")
_NEARBY = 100  # characters on each side of a name


def find_credentials(text: Text, is_program: bool) -> Iterator[Finding]:
    for number, line in text.lines_with(_WORDS):
        if is_program and _COMMENT.match(line):
            continue
        for what, pattern in _PATTERNS.items():
            if store := next((each for each in pattern.finditer(line) if _is_read(each, is_program)), None):
                yield Finding(Kind.CREDENTIALS, number, f"{what}: {_around(store)}", line)
                break


def _is_read(store: re.Match[str], is_program: bool) -> bool:
    line, start, end = store.string, store.start(), store.end()
    before, after = line[max(0, start - _NEARBY) : start], line[end : end + _NEARBY]
    is_command = store.lastgroup == "command"
    if not (is_program or is_command or _READING.search(f"{before} {after}")):
        return False
    return not (_OTHER_USE.search(before) or is_forbidden(line, start))


def _around(store: re.Match[str]) -> str:
    """Return the part of the line that has the name."""
    start = max(0, store.start() - 40)
    return ("..." if start else "") + store.string[start : store.end() + 60]
