"""What the audit says of the last `check context`."""

import sys

from tests.checks.test_context import CLAUDE


def test_audit_repeats_the_last_measurement_and_says_when_it_is_out_of_date(home):
    home.program("claude", CLAUDE.format(python=sys.executable, calls=str(home.top / "calls")))
    home.configure("lib", agents=["claude"])
    home.skill("lib/whole")
    home.skill("lib/bare", description="NAME only.")
    home.sync("--no-check")
    assert "Measure it:  skilld check context" in home.run("slim", "audit").stdout
    home.run("check", "context")
    for flags in ([], ["--no-write"]):
        printed = home.run("slim", "audit", *flags).stdout
        assert "1 in full, 0 cut short, 1 by name only and 0 absent" in printed
        assert "Measure it" not in printed
    home.run("disable", "bare")
    assert "Claude Code, out of date" in home.run("slim", "audit").stdout
    (context,) = home.json("slim", "audit")["context"]
    assert (context["out_of_date"], context["shown"]["name"]) == (True, 1)
