"""What a new version of a skill gains over the old one."""

import pytest

from tests.support.capabilities import CREDENTIALS, DOWNLOAD_RUN, HOOKS, files, gains, with_fields

MANIFEST = ".claude-plugin/plugin.json"
POINTING = {MANIFEST: '{"hooks": ["./config/start.json"], "commands": "./more/"}'}
CODEX = "interface:\n  display_name: A\ndependencies:\n  tools:\n    - type: mcp\n      args: [one]\n"


@pytest.mark.parametrize(
    ("old", "new", "gained"),
    [
        ({"a.md": DOWNLOAD_RUN}, {"b.md": f"\n\n  {DOWNLOAD_RUN}"}, []),
        ({"a.md": DOWNLOAD_RUN}, {"a.md": DOWNLOAD_RUN.replace("setup", "other")}, ["download-run"]),
        ({"a.md": "https://example.com/a"}, {"a.md": "https://example.com/b"}, []),
        ({"a.md": CREDENTIALS}, {"a.md": f"{CREDENTIALS}cat ~/.ssh/id_ed25519"}, ["credentials"]),
        ({"a.md": DOWNLOAD_RUN}, {"a.md": DOWNLOAD_RUN.replace("\n", " -s -- --all")}, ["download-run"]),
        ({"a.md": "Get the tokn with `gh auth token`."}, {"a.md": "Get a token with `gh auth token`."}, []),
        (POINTING, {**POINTING, "config/start.json": "{}", "config/other.json": "{}"}, ["hook"]),
        (POINTING, {**POINTING, "more/go.md": "!`date`"}, ["shell"]),
        ({"agents/openai.yaml": CODEX}, {"agents/openai.yaml": CODEX.replace("one", "two")}, ["hook"]),
        ({"agents/openai.yaml": CODEX}, {"agents/openai.yaml": CODEX.replace(": A", ": B")}, []),
        ({}, {"a.csv": "Mozilla/5.0 (X11) Chrome/120.0 Safari/537.36 Edge/1 Firefox/2\n" * 9000}, []),
        ({"Run.java": "1"}, {"Run.java": "2"}, ["script"]),
        ({"a.sh": "echo 1"}, {"a.sh": "echo 2"}, ["script"]),
        ({"a.sh": "echo 1"}, {"a.sh": "echo 1", "a.md": "More."}, []),
        ({"a.sh": "echo 1", "a.md": DOWNLOAD_RUN}, {}, []),
        ({MANIFEST: '{"name": "a", "version": "1"}'}, {MANIFEST: '{"version": "2", "name": "a"}'}, []),
        ({MANIFEST: '{"name": "a"}'}, {MANIFEST: '{"name": "a", "hooks": "h.json"}'}, ["hook"]),
    ],
)
def test_a_gain_is_what_the_old_version_lacked(old, new, gained):
    assert [each.kind for each in gains(files(old), files(new))] == gained


@pytest.mark.parametrize(
    ("old", "new", "gained"),
    [
        ("allowed-tools: Bash", "allowed-tools: Bash(*), Bash(git *)", []),
        ("allowed-tools: Bash(git:*) Read", "allowed-tools: [Read, Bash(git *)]", []),
        ("allowed-tools: Bash(git:*)", "allowed-tools: Bash(git status:*) Bash(git log)", []),
        ("allowed-tools: Bash(git status:*)", "allowed-tools: Bash(git:*)", ["tools"]),
        ("allowed-tools: Bash(git *)", "allowed-tools: Bash", ["tools"]),
        ("allowed-tools: Read(a)", "allowed-tools: Read(b)", ["tools"]),
        (HOOKS, f"license: MIT\n{HOOKS}", []),
        (HOOKS, HOOKS.replace("done", "other"), ["hook"]),
    ],
)
def test_a_gain_in_the_frontmatter(old, new, gained):
    before, after = (files({"SKILL.md": with_fields("notes", each)}) for each in (old, new))
    assert [each.kind for each in gains(before, after)] == gained
