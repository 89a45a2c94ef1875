"""The places in which people keep keys, tokens and logins, and the commands that print them."""

from typing import NamedTuple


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
