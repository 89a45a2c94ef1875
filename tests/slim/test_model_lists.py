"""What the audit says of the last `check context`."""

import re
import sys

from tests.checks.test_context import CLAUDE
from tests.support import stand_ins


def test_audit_repeats_the_last_measurement_and_says_when_it_is_out_of_date(home):
    home.program("claude", CLAUDE.format(python=sys.executable, calls=str(home.top / "calls")))
    home.configure("lib", agents=["claude"])
    home.skill("lib/whole")
    home.skill("lib/bare", description="NAME only.")
    home.sync("--no-check")
    assert "really get:  skilld check context" in home.run("slim", "audit").stdout
    home.run("check", "context")
    for flags in ([], ["--no-write"]):
        printed = home.run("slim", "audit", *flags).stdout
        assert "1 in full, 0 cut short, 1 by name only and 0 absent" in printed
        assert "really get" not in printed
    home.run("disable", "bare")
    assert "at a context check that is out of date" in home.run("slim", "audit").stdout
    (context,) = home.json("slim", "audit")["context"]
    assert (context["out_of_date"], context["shown"]["name"]) == (True, 1)


def test_audit_leads_with_one_figure_and_says_what_each_other_one_counts(home):
    home.program("claude", CLAUDE.format(python=sys.executable, calls=str(home.top / "calls")))
    home.configure("lib", agents=["claude"])
    home.skill("lib/whole")
    home.sync("--no-check")
    home.run("check", "context")
    stand_ins.claude(home)
    lead, others = home.run("slim", "audit").stdout.split("Other figures")
    assert len(re.findall("Claude", lead)) == 1
    sent, counted = (line for line in others.splitlines() if "Claude" in line)
    assert "its built-in skills included" in sent
    assert "tokens itself" in counted
