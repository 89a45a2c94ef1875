"""Ways in which a secret could get past the check."""

import pytest

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3
COMMIT = "git -c user.name=Test -c user.email=test@example.com commit -m x"


@pytest.fixture
def team(home):
    """A checkout whose root is not marked as shared."""
    home.skill("team/skills/review")
    home.commit("team")
    home.run("init", "--root", "team/skills")
    home.run("hook", "install", "team")
    return home


def test_hook_scans_private_roots_in_a_checkout_with_no_shared_folder(team):
    team.write("team/skills/review/notes.md", TOKEN)
    team.git("team", "add", "-A")
    result = team.git("team", "commit", "-m", "x", check=False)
    assert (result.returncode, "1 error, 0 warnings in 1 file" in result.stderr) == (1, True)


def test_private_root_that_is_left_out_of_a_named_folder_is_named(team):
    team.write("team/skills/review/notes.md", TOKEN)
    report = team.json("check", "leaks", "team")
    assert (report["status"], report["private_roots"]) == ("skipped", [str(team / "team/skills")])


def test_hook_blocks_although_its_output_is_cut_off(team):
    before = team.git("team", "rev-parse", "HEAD").stdout
    for number in range(300):
        team.write(f"team/notes/{number}.md", TOKEN)
    team.git("team", "add", "-A")
    assert team.shell(f"{COMMIT} 2>&1 | true", cwd=team / "team").returncode == 1
    assert team.git("team", "rev-parse", "HEAD").stdout == before


@pytest.mark.parametrize(
    ("line", "doubtful"),
    [
        ("zorvath ", True),
        (" zorvath", True),
        ("zorvath\t", True),
        ("zorvath\u00a0", True),
        ("zorvath[ ]", False),
        ("zorvath\r", False),
    ],
)
def test_pattern_with_a_stray_space_is_a_warning_that_names_its_line(home, line, doubtful):
    home.write("patterns", f"# private\n{line}\n")
    problems = home.json("check", "leaks", home.skill("a"), "--patterns", "patterns")["problems"]
    assert [each["message"][:6] for each in problems] == (["Line 2"] if doubtful else [])
    assert "zorvath" not in str(problems)
