"""Builds the rules that find this machine's and this user's own details, which are looked up at run time."""

import ipaddress
import re
import socket
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import ifaddr

from skilld.base.git.commands import try_git
from skilld.base.paths import home
from skilld.base.problems import Severity
from skilld.checks.leaks.hosts import is_stock_address
from skilld.checks.leaks.rule import OR_MOVE_IT, Detector, before, detector, is_placeholder
from skilld.checks.scanning import Rule


def _error(name: str, message: str, replacements: str) -> Rule:
    return Rule(name, Severity.ERROR, message, f"Write {replacements}, {OR_MOVE_IT}")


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
    """Look up the details of this machine and its user, without asking a name server.

    git is asked in `folder`, as a repository can have a user of its own.
    """
    addresses: list[str] = []
    with suppress(OSError):
        addresses += (
            ip.ip if isinstance(ip.ip, str) else ip.ip[0] for each in ifaddr.get_adapters() for ip in each.ips
        )
    name, email = (
        try_git(folder, "config", "--get", f"user.{key}").stdout.strip() for key in ("name", "email")
    )
    return HostDetails(
        host=socket.gethostname(),
        home=home(),
        addresses=tuple(sorted(set(addresses))),
        name=name,
        email=email,
    )


def detectors_for(details: HostDetails) -> Iterator[Detector]:
    """Yield a detector for each detail that is unusual enough to identify this machine or its user."""
    # own-host finds the full and the short host name. It spares very short, generic and stock names.
    short_host, _, _ = details.host.partition(".")
    for host in dict.fromkeys((details.host, short_host)):
        is_generic = is_placeholder(host)
        is_stock = _STOCK_HOSTS.fullmatch(host.removesuffix(".local"))
        if len(host) < 3 or (is_generic and host.isalpha()) or is_stock:
            continue
        yield _text_detector(
            HOST, host, _as_a_host(re.escape(host)) if host.isalpha() or is_generic else None
        )
    # own-home finds the home's path. It spares /root, and stock accounts such as /home/ubuntu.
    depth = details.home.count("/")
    if depth > 2 or (depth == 2 and not is_placeholder(details.home.rpartition("/")[2])):
        yield _text_detector(HOME, details.home, rf"(?<![\w.~]){re.escape(details.home)}(?![\w-])")
    # own-address finds the machine's IP addresses, except those that many machines have.
    for address in filter(_is_distinctive, details.addresses):
        yield _text_detector(ADDRESS, address, rf"(?i)(?<![\w.]){re.escape(address)}(?!\.?\w)")
    # own-name finds git's user name, except in a copyright line. It spares one short word, such as Max or
    # Will, which is too often just a word.
    is_short_word = len(details.name) <= 7 and details.name.isalpha() and details.name.isascii()
    if not is_short_word and not is_placeholder(details.name):
        yield _text_detector(NAME, details.name)._replace(
            is_leak=lambda match: not re.search(r"(?i)copyright|©", before(match))
        )
    # own-email finds git's e-mail address. It spares one such as you@example.com.
    local, at, domain = details.email.partition("@")
    if at and not (is_placeholder(local) and is_placeholder(domain.partition(".")[0])):
        yield _text_detector(EMAIL, details.email)


def _text_detector(rule: Rule, text: str, pattern: str | None = None) -> Detector:
    """Return a detector for this text as a whole word, or for `pattern` on the lines that have the text."""
    clue = re.escape(text.encode(errors="replace").lower().decode())
    return detector(rule, [clue], pattern or rf"(?i)(?<![A-Za-z0-9]){re.escape(text)}(?![A-Za-z0-9])")


def _as_a_host(word: str) -> str:
    """Return a pattern that matches the word only where it is used as a host, as in `ssh WORD`."""
    lead = r"@|://|\b(?:ssh(?: -\w+(?: \d+)?)*|mosh|ping|[Hh]ost(?:name)?|machine|server|box)[ :=\"'`]{1,3}"
    return (
        rf"(?:{lead})(?i:{word})(?![\w/-]|\.\w)|://{word}/|\w@{word}\.\w+\.\w"
        rf"|\bon `?{word}\b(?![ .-]?\w)|\b{word}(?::[\w/~]|\.(?:local|lan)\b)"
    )


def _is_distinctive(text: str) -> bool:
    """Tell whether an address identifies a machine: it is not loopback, link-local, an example or stock."""
    address = ipaddress.ip_address(text.partition("%")[0])
    if address.is_loopback or address.is_link_local or any(address in net for net in _DOCUMENTATION):
        return False
    return address.version == 6 or not (address.is_private and is_stock_address(text))
