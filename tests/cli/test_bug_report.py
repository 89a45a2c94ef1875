"""`status --report` is pasted in public, so nothing private may be in it."""

import socket

import skilld
from tests.support.secrets import OTHER_TOKEN, PLAIN, TOKEN


def test_report_has_the_facts_and_nothing_private(home):
    host = socket.gethostname()
    home.write("patterns.txt", f"falcon-[0-9]+\n{home.path}/clients/heron\n")
    more = f"""
# {PLAIN}
[daemon]
notify = ["pager", "{PLAIN}"]
[leaks]
patterns_file = "~/patterns.txt"
paths = ["{home.path}/clients/heron", "/home/mkowalski/x", "~/{host}/{TOKEN}",
    "~/10.4.7.19/mk@kowalski-gmbh.de"]
[[catalogs]]
name = "work"
source = "https://mk:hunter2@git.kowalski-gmbh.de/plans/skills.git"
[[catalogs]]
name = "ssh"
source = "git@forge.kowalski-gmbh.de:plans/skills.git"
[skills.pdf]
hosts = ["zugspitze"]
"""
    home.configure("lib managed = true", "falcon-7", more=more)
    home.skill("lib/pdf")
    home.skill("falcon-7/other")
    home.run("host", "watzmann")
    for name in ("falcon-9", OTHER_TOKEN.lower(), "on-watzmann"):
        home.skill(f"lib/{name}")
        home.write(f".claude/skills/{name}/notes.txt", "In the way.")
    home.run("sync", code=None)

    text = home.run("status", "--report").stdout
    for fact in (f"skilld {skilld.__version__}", "claude: ", 'catalogs[0].name = "work"', "~/patterns.txt"):
        assert fact in text
    for section in text.partition("Open problems")[2].split("last 7 days"):
        assert "~/.claude/skills/***" in section
    private = (TOKEN, OTHER_TOKEN, PLAIN, str(home.path), host, "falcon", "heron", "kowalski", "hunter2")
    private += ("plans", "10.4.7.19", "zugspitze", "watzmann")
    assert [each for each in private if each.lower() in text.lower()] == []
    assert home.json("status", "--report")["report"] == text.splitlines()

    home.write("patterns.txt", "falcon-(\n")
    without_patterns = home.run("status", "--report").stdout
    home.write(home.config, f"falcon-7 = '{PLAIN}'")
    without_config = home.run("status", "--report").stdout
    assert ("patterns-invalid" in without_patterns, "config-invalid" in without_config) == (True, True)
    assert [each for each in private if each.lower() in (without_patterns + without_config).lower()] == []
