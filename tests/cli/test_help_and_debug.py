"""What a user is shown of the commands, and of a command's own steps."""

import re

import pytest

from skilld.base import debugging
from skilld.cli import parser


def test_help_fits_one_screen_and_leads_to_the_rest(home):
    short = home.run("--help").stdout
    assert len(short.splitlines()) < 24
    assert max(map(len, short.splitlines())) <= 80
    assert "skilld help" in short
    assert set(re.findall(r"(?m)^  (\w+)  ", short)) == set(parser.GROUPS["every day"])
    assert set(re.findall(r"(?m)^  (\w+)  ", home.run("help").stdout)) >= set(parser.COMMANDS)
    assert home.run("help", "slim", "fit").stdout == home.run("slim", "fit", "--help").stdout
    assert "Did you mean sync?" in home.run("help", "snyc", code=2).stderr


@pytest.mark.parametrize("command", ["check", "slim", "workspace", "service", "set", "hook"])
def test_summary_of_a_subcommand_is_a_whole_sentence(home, command):
    text = home.run(command, "--help", env={"COLUMNS": "1000"}).stdout.partition("options:")[0]
    summaries = re.findall(r"(?m)^    [a-z-]+\s+(.*)", text)
    assert summaries
    assert [each for each in summaries if not each.endswith(".")] == []


def test_debug_logs_steps_and_programs_and_no_credential_or_prompt(synced):
    synced.program("git", """case "$*" in *https://*) exit 1;; *version*) echo git version 2.40.0;; esac""")
    address = "https://ann:hunter2@git.example/skills.git"
    said = synced.run("--debug", "install", address, "--list", code=1).stderr
    assert re.search(r"(?m)^debug: +[\d,]+ ms  run git .* ls-remote -- \*\*\*", said)
    assert "hunter2" not in said

    result = synced.run("suggest", "my private request", "--json", "--debug")
    assert re.search(r"(?m)^debug: +[\d,]+ ms  update the index$", result.stderr)
    assert "private request" not in result.stderr
    plain = synced.run("suggest", "my private request", "--json")
    assert (plain.stdout, plain.stderr) == (result.stdout, "")


def test_debug_masks_as_the_report_does(home):
    home.configure("lib managed = true", more='[leaks]\npatterns_file = "~/patterns.txt"')
    home.skill("falcon-7/pdf")
    home.commit("falcon-7")
    home.commit("lib")

    def logged(patterns):
        home.write("patterns.txt", patterns)
        said = home.run("--debug", "install", (home / "falcon-7").as_uri(), "--list", code=None).stderr
        return "\n".join(line for line in said.splitlines() if line.startswith("debug:"))

    assert "run git" in (said := logged("falcon-[0-9]+\n"))
    assert "run ***" in (without_patterns := logged("falcon-[\n"))
    for private in ("falcon", str(home.path)):
        assert private not in said + without_patterns


def test_text_and_json_among_a_programs_arguments_are_left_out():
    argv = ["/my tools/claude", "-p", "Say hello.", "--settings", '{"key":"k"}']
    assert debugging.program(argv) == "run /my tools/claude -p ... --settings ..."
