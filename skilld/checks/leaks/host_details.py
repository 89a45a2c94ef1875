"""Rules for this machine and its user, made from what they are called at run time."""

import ipaddress
import re
import socket
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import ifaddr

from skilld.checks.leaks.hosts import is_stock_address
from skilld.checks.leaks.placeholders import is_placeholder
from skilld.checks.leaks.rule import Detector, Rule, before, detector
from skilld.git.commands import try_git
from skilld.problems import Severity
from skilld.system.paths import home


def _error(name: str, message: str, instead: str) -> Rule:
    return Rule(name, Severity.ERROR, message, f"Write {instead}, or move the skill to a host root.")


HOST = _error("own-host", "This machine's name", "<host>")
HOME = _error("own-home", "This machine's home folder", "~ or $HOME")
ADDRESS = _error("own-address", "An address of this machine", "192.0.2.1")
NAME = _error("own-name", "Your name, as git has it", "an invented name")
EMAIL = _error("own-email", "Your e-mail address, as git has it", "one at example.com")
RULES = (HOST, HOME, ADDRESS, NAME, EMAIL)

_STOCK_HOSTS = re.compile(
    r"(?i)macbook(?:-(?:pro|air))?|i?mac(?:-mini)?|raspberrypi|archlinux|workstation|laptop|localdomain"
)
_DOCUMENTATION = [
    ipaddress.ip_network(net)
    for net in ("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32")
]


class HostDetails(NamedTuple):
    host: str = ""
    home: str = ""
    addresses: tuple[str, ...] = ()
    name: str = ""
    email: str = ""


def find_host_details(folder: str) -> HostDetails:
    """git is asked in the folder, as a repository can have its own user. No name server is asked."""
    addresses: list[str] = []
    with suppress(OSError):
        addresses += (
            ip.ip if isinstance(ip.ip, str) else ip.ip[0] for each in ifaddr.get_adapters() for ip in each.ips
        )
    name, email = (
        try_git(folder, "config", "--get", f"user.{key}").stdout.strip() for key in ("name", "email")
    )
    return HostDetails(socket.gethostname(), home(), tuple(sorted(set(addresses))), name, email)


def detectors_for(identity: HostDetails) -> Iterator[Detector]:
    for host in dict.fromkeys((identity.host, identity.host.partition(".")[0])):
        ordinary = is_placeholder(host)
        if (
            len(host) < 3
            or (ordinary and host.isalpha())
            or _STOCK_HOSTS.fullmatch(host.removesuffix(".local"))
        ):
            continue
        yield _named(HOST, host, _as_a_host(re.escape(host)) if host.isalpha() or ordinary else None)
    if identity.home.count("/") > 2 or (
        identity.home.count("/") == 2 and not is_placeholder(identity.home.rpartition("/")[2])
    ):
        yield _named(HOME, identity.home, rf"(?<![\w.~]){re.escape(identity.home)}(?![\w-])")
    for address in filter(_is_telling, identity.addresses):
        yield _named(ADDRESS, address, rf"(?i)(?<![\w.]){re.escape(address)}(?!\.?\w)")
    # One short word, such as Max or Will, is too often just a word.
    if (
        " " in identity.name
        or len(identity.name) > 7
        or not (identity.name.isalpha() and identity.name.isascii())
    ) and not is_placeholder(identity.name):
        yield _named(NAME, identity.name)._replace(
            judge=lambda match: not re.search(r"(?i)copyright|©", before(match))
        )
    local, at, domain = identity.email.partition("@")
    if at and not (is_placeholder(local) and is_placeholder(domain.partition(".")[0])):
        yield _named(EMAIL, identity.email)


def _named(rule: Rule, text: str, pattern: str | None = None) -> Detector:
    clue = re.escape(text.encode(errors="replace").lower().decode())
    return detector(rule, [clue], pattern or rf"(?i)(?<![A-Za-z0-9]){re.escape(text)}(?![A-Za-z0-9])")


def _as_a_host(word: str) -> str:
    """A name that may be an ordinary word counts only where it is used as a host."""
    lead = r"@|://|\b(?:ssh(?: -\w+(?: \d+)?)*|mosh|ping|[Hh]ost(?:name)?|machine|server|box)[ :=\"'`]{1,3}"
    return (
        rf"(?:{lead})(?i:{word})(?![\w/-]|\.\w)|://{word}/|\w@{word}\.\w+\.\w"
        rf"|\bon `?{word}\b(?![ .-]?\w)|\b{word}(?::[\w/~]|\.(?:local|lan)\b)"
    )


def _is_telling(text: str) -> bool:
    address = ipaddress.ip_address(text.partition("%")[0])
    if address.is_loopback or address.is_link_local or any(address in net for net in _DOCUMENTATION):
        return False
    return address.version == 6 or not (address.is_private and is_stock_address(text))
