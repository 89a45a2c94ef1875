"""Defines the detectors of a built-in leak rule, and tells a placeholder from a name that looks real."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from skilld.checks.scanning import Rule

# The end of a remedy for a detail that is fine on this machine alone.
OR_MOVE_IT = "or move the skill to a root that is not shared."

MatchTest = Callable[[re.Match[str]], object]


class Detector(NamedTuple):
    """One pattern that finds leaks for a rule. A rule may have several."""

    rule: Rule
    # Quick patterns, searched for in the whole text in lower case. Each starts with plain letters, which
    # makes it many times faster. The slow `pattern` is tried only on the lines that have a clue.
    clues: tuple[re.Pattern[bytes], ...]
    pattern: re.Pattern[str]
    is_leak: MatchTest  # spares a match by returning something false
    lines: int  # how many lines the pattern is given

    def matches(self, text: str) -> Iterator[re.Match[str]]:
        """Yield the matches that start on the text's first line, and that are not spared."""
        first_line, _, _ = text.partition("\n")
        return (
            match
            for match in self.pattern.finditer(text)
            if match.start() <= len(first_line) and self.is_leak(match)
        )


def detector(
    rule: Rule, clues: str | list[str], pattern: str, is_leak: MatchTest = bool, lines: int = 1
) -> Detector:
    """Compile a detector. `clues` are regular expressions, as a list or with spaces between them."""
    expressions = clues.split() if isinstance(clues, str) else clues
    return Detector(
        rule=rule,
        clues=tuple(re.compile(clue.encode()) for clue in expressions),
        pattern=re.compile(pattern),
        is_leak=is_leak,
        lines=lines,
    )


def before(match: re.Match[str], most: int = 80) -> str:
    """Return the text just before the match."""
    return match.string[max(0, match.start() - most) : match.start()]


def after(match: re.Match[str], most: int = 80) -> str:
    """Return the text just after the match."""
    return match.string[match.end() : match.end() + most]


def around(match: re.Match[str], most: int = 80) -> str:
    """Return the match with the text on both sides of it."""
    return match.string[max(0, match.start() - most) : match.end() + most]


# Words that authors put where a name goes, accounts that every machine of some kind has, and web routes.
_GENERIC = frozenset(
    """
    a account acme admin administrator agent agents airflow all alpine android ansible any api app
    application apps author azureuser b backup bar base baz bot build builder bun c ci circleci claude
    client cloud code coder codespace codespaces codex company container corp corporate cpanel current
    custom customer dashboard data debian default demo deno deploy deployer desktop dev developer devops
    dir directory docker docs documents domain downloads ec2 else email fake fedora feed first folder foo
    foobar frappe ftp git github gitlab gitpod gradle guest here home homebrew host hostname id images
    index internal jenkins jovyan kali last linux linuxbrew local localhost login mac machine mail main me
    myself n8n name new nginx nobody node non none nonroot notebook old operator opc oracle org
    organization other others owner page pages path person pi placeholder player postgres private prod
    production profile project projects public python remote repo researcher root runner runneradmin
    sample sandbox screen search server service settings shared site some somebody someone src staging
    student subdomain system tailnet target team tenant test tester testing the tmp tomcat travis ubuntu
    unknown user username users vagrant vcap victim view vm vscode web work worker workspace www x xx xxx
    xxxx xyz y yyy you your yourname yourself z firstname lastname
    about cart inbox notifications overview
    """.split()  # noqa: SIM905 - a list literal would take 170 lines
)
# Names that are made from a stock prefix or ending, such as `my-app`, `testuser` and `john.doe`.
_BUILT = re.compile(
    r"(?:your|my|some|the|other|example|sample|test|demo|fake|dummy)[-_.]?(?P<rest>.*)"
    r"|.*(?:user|username|example|xxx|placeholder)\d*|(?:john|jane|j)[-_.]?(?:doe|smith)"
)


def is_placeholder(name: str) -> bool:
    """Tell whether a name is generic or made up: it has no letters, is a VARIABLE_NAME, or is stock words."""
    lower = name.lower().strip("._-")
    if not re.search(r"[^\W\d_]", lower) or (name.isupper() and len(name) > 1 and "_" in name):
        return True
    if all(word in _GENERIC or not word for word in re.split(r"[-_. \d]+", lower)) or lower in _GENERIC:
        return True
    built = _BUILT.fullmatch(lower)
    # `myra` and `theo` only start like `my-app` and `the-user`.
    return (
        built is not None
        and lower != "jsmith"
        and (not built["rest"] or _follows_a_prefix(lower, built["rest"]))
    )


def _follows_a_prefix(whole: str, rest: str) -> bool:
    """Tell whether what comes before `rest` is a real prefix, and not just the first letters of a name."""
    return whole[-len(rest) - 1] in "-_." or whole.startswith(("your", "example")) or is_placeholder(rest)


def is_example_domain(domain: str) -> bool:
    """Tell whether a domain is reserved for examples and tests."""
    return bool(re.search(r"(?:^|\.)(?:example|test|invalid|localhost)(?:\.[a-z]+){0,2}$", domain.lower()))
