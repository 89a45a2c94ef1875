"""Help, completion, colour, pipes, and skill text that must stay text."""

import os
import re
import shlex
import signal
import subprocess
import sys

import pytest

import skilld
from skilld.cli import parser
from tests.support.home import REPOSITORY, SKILLD, need, tool, wait_for
from tests.support.terminal import on_terminal


def test_version(home):
    assert home.run("--version").stdout == f"skilld {skilld.__version__}\n"


@pytest.mark.parametrize("command", parser.COMMANDS)
def test_help_has_examples_that_parse(home, command):
    examples = re.findall(
        r"^  skilld (.*)", home.run(command, "--help").stdout.partition("example:")[2], re.MULTILINE
    )
    assert examples
    for example in examples:
        parser.parse(shlex.split(re.split(" [|<>&]", example)[0], comments=True))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "every day:"),
        (["snyc"], "Did you mean sync?"),
        (["sync", "--frce"], "--frce"),
        (["log", "--since", "x"], "duration"),
    ],
)
def test_wrong_usage_exits_2(home, arguments, words):
    assert words in home.run(*arguments, code=2).stderr


@pytest.mark.parametrize(
    "command", [["list"], ["show", "odd"], ["status"], ["log"], ["sync", "-v"], ["list", "--json"]]
)
def test_skill_text_reaches_the_terminal_as_text(synced, command):
    hostile = r"\e]0;owned\a\e[2J\u202e\x9b[bold red]x[/]\nforged"
    synced.write("team/odd/SKILL.md", f'---\nname: "{hostile}"\ndescription: "{hostile}"\n---\n\x1b[2J\x07')
    synced.skill("team/\x1b[2J\nforged", name="in-an-odd-folder")
    synced.skill(".claude/skills/\x1b[2J", name="theirs")
    synced.sync()
    _, shown = on_terminal(synced, *command)
    assert not re.search("\x1b(?!\\[[\\d;]*m)|[\x07\x9b\u202e]|\nforged", shown)
    if command == ["list"]:
        assert "[bold red]x[/]" in shown


@pytest.mark.parametrize("command", ["list", "status"])
def test_colour_only_on_a_terminal_that_wants_it(synced, command):
    assert "\x1b[" in on_terminal(synced, command)[1]
    assert "\x1b" not in on_terminal(synced, command, env={"NO_COLOR": "1"})[1]
    assert "\x1b" not in synced.run(command, code=None).stdout


@pytest.mark.parametrize("command", [["list"], ["log", "-f"], ["log", "-f", "-n", "0"], ["--help"]])
def test_closed_pipe_ends_quietly(synced, command):
    process = synced.start(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    process.stdout.close()
    assert (process.wait(30), process.stderr.read()) == (0, b"")


def test_ctrl_c_ends_quietly(synced):
    process = synced.start("log", "-f", stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    process.stdout.readline()
    process.send_signal(signal.SIGINT)
    assert (process.communicate(timeout=30)[1], process.returncode) == (b"", 130)


@pytest.mark.parametrize("command", [["sync", "--no-check"], ["status"]])
def test_quick_commands_load_no_heavy_library(synced, command):
    said = synced.run(*command, code=None, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    loaded = set(re.findall(r"\| +(\w+)$", said, re.MULTILINE))
    assert "argparse" in loaded
    assert not loaded & {"rich", "yaml", "structlog", "watchdog", "subprocess", "dataclasses"}


# Each prints one line of completions for each of its arguments.
BASH = """eval "$(skilld completion bash)"
for COMP_LINE; do
    COMP_POINT=${#COMP_LINE} COMP_TYPE=9; _python_argcomplete skilld; echo "${COMPREPLY[@]}"
done"""
FISH = "skilld completion fish | source; for typed in $argv; echo (complete --do-complete $typed); end"
COMPLETIONS = {
    "skilld sy": "sync",
    "skilld sync --fo": "--force",
    "skilld show rev": "review",
    "skilld set use wr": "writing",
    "skilld disable set": "set:writing",
}


@pytest.mark.parametrize("shell", ["bash", "fish"])
def test_real_shells_complete(library, shell):
    (library.bin / "skilld").symlink_to(SKILLD)
    library.run("set", "add", "writing", "review")
    command = [tool(shell), "-c", *([BASH, "bash"] if shell == "bash" else [FISH]), *COMPLETIONS]
    lines = subprocess.run(command, env=library.env, capture_output=True, text=True).stdout.splitlines()
    assert [line.split()[:1] for line in lines] == [[word] for word in COMPLETIONS.values()]


def test_man_page_has_every_command_and_flag():
    """If this fails, run `make man`."""

    def texts(each):
        yield each.prog
        yield from re.findall(r"--[a-z-]+", each.format_usage())
        for inner in each.subcommands.values():
            yield inner.description
            yield from texts(inner)

    page = "".join((REPOSITORY / "man/skilld.1").read_text().replace("\\", "").split())
    wanted = [skilld.__version__, *texts(parser.for_man_page())]
    assert [text for text in wanted if "".join(text.split()) not in page] == []


def test_zsh_takes_the_completion_script(home):
    script = (
        "autoload compinit; compinit -u -D\n"
        + home.run("completion", "zsh").stdout
        + "\necho $_comps[skilld]"
    )
    assert (
        "argcomplete"
        in subprocess.run([tool("zsh"), "-fc", script], env=home.env, capture_output=True, text=True).stdout
    )


@pytest.mark.slow
def test_demo_runs_the_daemon_in_a_home_of_its_own(home):
    env = {"HOME": str(home.path), "TMPDIR": home.env["TMPDIR"], "PATH": "/usr/bin:/bin"}
    command = [REPOSITORY / "examples/demo.sh", sys.executable.rpartition("/")[0]]
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, start_new_session=True) as demo:
        try:
            [link] = wait_for(lambda: list((home.top / "tmp").glob("*/.claude/skills/code-review")))
            link.unlink()
            wait_for(link.exists)
        finally:
            os.killpg(demo.pid, signal.SIGINT)
    assert list((home.top / "tmp").iterdir()) == list(home.path.iterdir()) == []


def test_output_that_cannot_be_written_is_one_line(synced):
    with open(need(os.path.exists("/dev/full") and "/dev/full", "/dev/full"), "w") as full:
        process = synced.start("list", stdout=full, stderr=subprocess.PIPE, text=True)
    assert process.communicate()[1] == "skilld: its output cannot be written: no space left on device.\n"
