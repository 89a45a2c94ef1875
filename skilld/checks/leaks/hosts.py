"""Rules for paths, host names and addresses."""

import ipaddress
import re

from skilld.base.problems import Severity
from skilld.checks.leaks.rule import (
    OR_MOVE_IT,
    after,
    around,
    before,
    detector,
    is_example_domain,
    is_placeholder,
)
from skilld.checks.scanning import Rule

HOME_PATH = Rule("home-path", Severity.ERROR, "A path in somebody's home", f"Write ~ or $HOME, {OR_MOVE_IT}")
TAILNET = Rule("tailnet-host", Severity.ERROR, "A Tailscale host", f"Write <host>, {OR_MOVE_IT}")
TENANT = Rule("tenant-host", Severity.ERROR, "A Slack or Feishu tenant", f"Write <tenant>, {OR_MOVE_IT}")
ADDRESS = Rule(
    "private-address", Severity.WARNING, "A private address", f"Use one such as 192.0.2.1, {OR_MOVE_IT}"
)
INTERNAL = Rule("internal-host", Severity.WARNING, "An internal host name", f"Use example.com, {OR_MOVE_IT}")
MACHINE_PATH = Rule(
    "machine-path", Severity.WARNING, "A path on one machine", f"Use a variable, {OR_MOVE_IT}"
)

_STARTS_A_PATH = r"(?:(?<![\w.~})\]%])|(?<=/mnt/[a-z])|(?<=\\n)|(?<=-[IL]))"
_HOST_START = r"(?:(?<![\w.<{$}\]])|(?<=\\n))"
# What comes before a match that is only the tail of a placeholder, a glob, a word or a URL.
_TAIL = re.compile(
    r"<(?!(?:code|pre|kbd|td|li|p|b|i|em|strong|span|br|string)>)[\w -]+>-?$"
    r"|[/.]\*+-?$|(?<!:)-$|(?<![:/])/$|(?<!/):/$"
)
# What comes before a web route, such as `GET /users/list`.
_ROUTE = re.compile(
    r"(?:\b(?:GET|POST|PUT|PATCH|DELETE)\b|\.(?:get|post|put|patch|delete|push)(?=\()|\bto(?==)"
    r"|(?i:\b(?:href|route|url|navigate|redirect|endpoint)\w*))\W{0,4}$"
)
_LABEL = r"[A-Za-z0-9][A-Za-z0-9-]{0,62}"
_PUBLIC_TENANTS = re.compile(
    "api|apps?|files|hooks|status|slack|join|help|docs|tools|mcp|edgeapi|wss|wss-primary|enterprise"
    "|open|accounts|passport|applink|meetings|vc|project|base|sf3-cn"
)
_PRIVATE = [
    ipaddress.ip_network(net) for net in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10")
]
_WELL_KNOWN_HOSTS = re.compile(
    r"docker\.internal$|google\.internal$|containers\.internal$|(?:ec2|compute)\.internal$|cluster\.local$|\.svc\."
)
_DATA_PLACES = "checkpoints|ckpts?|datasets|home|users|scratch|runs|experiments|models"


def _is_a_tail(match: re.Match[str]) -> bool:
    """Tell whether the match is only the end of something longer, such as a placeholder or a URL."""
    text = before(match)
    return bool(_TAIL.search(text if match[0][0] == "/" else text.rstrip("/")))


def _is_a_path(match: re.Match[str]) -> bool:
    return not (_is_a_tail(match) or _ROUTE.search(before(match)))


def _is_real_home(match: re.Match[str]) -> bool:
    """Tell whether a home path names a person, and not a placeholder, a file or the start of a template."""
    name = match["name"].rstrip(".")
    is_file = re.search(r"\.(?:html?|php|aspx?|[jt]sx?|vue|dart|md|json|png|svg|css|py|txt|swift)$", name)
    unfinished = bool(re.match(r"<(?!/)|[{$\[]|\*(?!\*)", after(match)))
    unfinished |= after(match, 4) == " Doe"
    return len(name) > 1 and _is_a_path(match) and not (is_placeholder(name) or is_file or unfinished)


def _is_real_host(match: re.Match[str]) -> bool:
    return not (_is_a_tail(match) or all(is_placeholder(label) for label in match["labels"].split(".")))


def is_stock_address(address: str) -> bool:
    """Tell whether an address is one that countless networks and tutorials have, such as a gateway's."""
    *_, third, last = address.split(".")
    return (
        last in ("0", "255")
        or (last in ("1", "254") and third in ("0", "1"))
        or address in ("10.0.2.2", "10.0.2.15")
    )


def _is_private(match: re.Match[str]) -> bool:
    """Tell whether the match is the private address of one machine, and not a range or a version."""
    try:
        address = ipaddress.ip_address(match["address"])
    except ValueError:
        return False
    is_range = re.match(r"/(?!32)\d", after(match))
    is_version = (
        re.search(r"(?i)(?:version|\bv|[=~<>]=|@|build|release|firmware)\W{0,3}$", before(match))
        and not match["port"]
    )
    is_version = is_version and not re.search(r"\w@$", before(match))
    stock = is_stock_address(match["address"]) and not match["port"]
    return any(address in net for net in _PRIVATE) and not (is_range or is_version or stock)


def _is_internal(match: re.Match[str]) -> bool:
    """Tell whether the match is a real internal host, and not an example or a name in code."""
    host = match[0].lower()
    if _WELL_KNOWN_HOSTS.search(host) or is_example_domain(host) or not _is_real_host(match):
        return False
    if any(label.startswith(("example", "my", "your", "company", "acme")) for label in host.split(".")):
        return False
    # Code is full of `settings.local` and `self.internal`, so it must be used as a host, or look like one.
    used_as_host = re.search(r"(?:://|\w@|\b(?:ssh|scp|ping|curl) )$", before(match)) or re.match(
        r":\d{2}", after(match)
    )
    if match["ending"] == "local":
        return bool(used_as_host or re.search(r"\d", match["labels"]))
    return bool(
        used_as_host
        or re.search(r"[\d-]", match["labels"])
        or match["ending"] != "internal"
        or (match["labels"].count(".") and not re.match(r"(?:com|org|io|net|self|this|java|jdk)\.", host))
        or re.search(r"(?i)host|server", around(match, 40))
    )


DETECTORS = (
    # Finds /home/NAME and /Users/NAME. Spares placeholders, stock accounts and web routes.
    detector(
        HOME_PATH,
        "/home/ /users/",
        _STARTS_A_PATH + r"(?:/home|/Users)/(?P<name>\w[\w.-]{0,40})",
        _is_real_home,
    ),
    # The same for C:\Users\NAME and /c/Users/NAME.
    detector(
        HOME_PATH,
        r"users\\ /users/",
        r"(?i)(?:\b[a-z]:|(?<!\w)/[a-z](?=/Users))(?:\\{1,4}|/)"
        r"Users(?:\\{1,4}|/)(?P<name>\w[\w.-]{0,40})",
        _is_real_home,
    ),
    # Finds hosts under .ts.net. Spares placeholders.
    detector(
        TAILNET,
        r"\.ts\.net",
        rf"(?i){_HOST_START}(?P<labels>{_LABEL}(?:\.{_LABEL}){{0,3}})\.ts\.net\b",
        _is_real_host,
    ),
    # Finds a company's Slack, Feishu or Lark host. Spares placeholders, and the services' public hosts.
    detector(
        TENANT,
        r"\.slack\.com \.feishu\.cn \.larksuite\.com \.larkoffice\.com",
        rf"(?i){_HOST_START}(?P<labels>{_LABEL})(?:\.enterprise|\.[a-z]{{2}})?"
        r"\.(?:slack\.com|feishu\.cn|larksuite\.com|larkoffice\.com)\b",
        lambda match: not _PUBLIC_TENANTS.fullmatch(match["labels"].lower()) and _is_real_host(match),
    ),
    # Finds private and Tailscale IPv4 addresses. Spares ranges, versions, and stock ones with no port.
    detector(
        ADDRESS,
        r"10\.\d+\.\d+\.\d 192\.168\. 172\.\d\d\.\d 100\.\d+\.\d+\.\d",
        r"(?<![\w.])(?<![^:]-)(?P<address>\d{2,3}(?:\.\d{1,3}){3})(?P<port>:\d{2,5})?(?!\.?\w)",
        _is_private,
    ),
    # Finds hosts under .internal, .corp, .lan, .local and the like. Spares examples, the names that Docker,
    # Kubernetes and the clouds use, and code such as `settings.local`.
    detector(
        INTERNAL,
        r"\.internal\b \.corp\b \.lan\b \.local\b \.intranet\b \.home\.arpa",
        rf"{_HOST_START}(?P<labels>{_LABEL}(?:\.{_LABEL}){{0,5}}?)"
        r"\.(?P<ending>internal|corp(?:\.[a-z0-9-]+\.[a-z]{2,3})?|lan|local|intranet|home\.arpa)(?![\w(-]|\.\w)",
        _is_internal,
    ),
    # Finds paths such as /data/checkpoints/... and /scratch/NAME/... Spares placeholders and relative paths.
    detector(
        MACHINE_PATH,
        r"/data\d*/ /scratch/ /mnt/ /nfs/ /gpfs/ /lustre/",
        _STARTS_A_PATH + rf"(?:/data\d*/(?:{_DATA_PLACES})/[\w.-]*"
        r"|(?:/data\d*|/scratch|/nfs|/gpfs|/lustre|/mnt/(?:data|nfs|nas|nvme|ssd|raid)\w*)"
        r"/(?P<name>[\w.-]+)/[\w.-]+)",
        lambda match: not (match["name"] and is_placeholder(match["name"])) and _is_a_path(match),
    ),
)
