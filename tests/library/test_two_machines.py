"""Two homes that share their dotfiles through git."""

import json
from contextlib import closing

import pytest

from skilld.library.merging_keys import merge_for_git
from tests.support.home import Home, codes, skill_text, wait_for
from tests.support.prepared import prepared
from tests.support.terminal import on_terminal

CONFIG = (
    'agents = ["claude", "codex"]\n[[roots]]\nname = "lib"\npath = "~/dot files/skills"\nmanaged = true\n'
)
DOTFILES = "dot files"


def set_up(home):
    home.link(".config/skilld", home / DOTFILES / "skilld")
    home.run("sync", "--no-check")


@prepared
def second_home(home):
    home.write(f"{DOTFILES}/skilld/config.toml", CONFIG)
    for name in "abcd":
        home.skill(f"{DOTFILES}/skills/{name}", description=f"Does {name}.")
    home.commit(DOTFILES)
    set_up(home)
    (home.top / "second").mkdir()
    second = Home(home.top / "second")
    second.git(".", "clone", home / DOTFILES, DOTFILES)
    set_up(second)
    return second


@pytest.fixture
def machines(home, second_home):
    with closing(second_home):
        yield home, second_home


def pull(first, second, how="--no-rebase", driver=True):
    """Commit on both machines, and pull on the second. Returns whether git merged it all."""
    first.commit(DOTFILES)
    second.commit(DOTFILES)
    if not driver:
        (second / DOTFILES / ".git/info/attributes").unlink()
    return second.git(DOTFILES, "pull", "--no-edit", how, check=False).returncode == 0


def lock_file(home):
    return json.loads((home / DOTFILES / "skills/skilld.lock.json").read_text())["skills"]


@prepared
def chosen_on_both(machines):
    first, second = machines
    for home, name, other in ((first, "a", "c"), (second, "b", "d")):
        home.run("disable", name)
        home.run("set", "add", "work", other)
        home.run("install", home.skill(f"downloads/new-{name}"), "--yes")


def assert_has_both(home):
    policy = json.loads(home.policy.read_text())
    assert (policy["disabled"], sorted(policy["sets"]["work"])) == (["a", "b"], ["c", "d"])
    assert sorted(lock_file(home)) == ["new-a", "new-b"]
    assert codes(home.sync("--no-check")) == []
    assert sorted(home.links(home.claude)) == ["c", "d", "new-a", "new-b"]


@pytest.mark.parametrize("how", ["--no-rebase", "--rebase"])
def test_git_merges_choices_and_installs_from_both_machines(machines, chosen_on_both, how):
    assert pull(*machines, how)
    assert_has_both(machines[1])
    assert machines[1].git(DOTFILES, "status", "--porcelain").stdout == ""


@prepared
def pulled_without_driver(machines, chosen_on_both):
    assert not pull(*machines, driver=False)


@pytest.mark.parametrize("state", ["unmerged", "mended by hand", "committed"])
def test_resolve_merges_what_git_could_not_and_asks_nothing(machines, pulled_without_driver, state):
    second = machines[1]
    assert (
        "skilld resolve --all"
        in second.run("list", code=None).stderr + second.run("status", code=None).stdout
    )
    if state == "mended by hand":
        lines = second.policy.read_text().splitlines(keepends=True)
        second.policy.write_text("".join(line for line in lines if line[0] not in "<=>"))
    if state == "committed":
        second.commit(DOTFILES)
    assert '+    "a",' in second.run("resolve", "--all", code=1).stdout
    second.run("resolve", "--all", "--yes")
    assert_has_both(second)
    assert "trash" not in second.run("resolve", "--all").stdout


@pytest.mark.parametrize("has_choice", [False, True])
def test_a_choice_on_one_machine_follows_a_rename_on_the_other(machines, has_choice):
    first, second = machines
    if has_choice:
        first.run("set", "add", "work", "a")
    first.run("rename", "a", "z", "--yes")
    second.run("disable", "a")
    assert pull(first, second)
    assert codes(second.sync("--no-check")) == []
    assert sorted(second.links(second.claude)) == ["b", "c", "d"]


def test_a_renamed_install_arrives_with_its_origin(machines):
    first, second = machines
    first.run("install", first.skill("downloads/pdf"), "--yes")
    for _ in range(2):
        assert pull(first, second)
        assert codes(second.sync("--no-check")) == []
        first.run("rename", "from:~/downloads/pdf", "forms", "--yes")
    assert second.json("show", "forms")["modified"] is False


@prepared
def disputed(machines):
    """Each has installed another `pdf`, and the lock file alone is in git."""
    for home, name in zip(machines, ("first", "second"), strict=True):
        home.write(f"{DOTFILES}/.git/info/exclude", "pdf\n")
        home.run("install", home.skill(f"{name}/pdf", description=name), "--yes")
        home.run("install", home.skill(f"{name}/only-{name}"), "--yes")
    return machines


@pytest.mark.parametrize(
    ("how", "flag", "source"),
    [("--no-rebase", "--theirs", "~/first/pdf"), ("--rebase", "--mine", "~/second/pdf")],
)
def test_a_key_that_both_have_changed_needs_an_answer(disputed, how, flag, source):
    second = disputed[1]
    assert not pull(*disputed, how)
    [skipped] = second.json("resolve", "--all", "--yes", code=1)["skipped"]
    assert "Both machines have changed skills.pdf." in skipped["reason"]
    second.run("resolve", "--all", flag, "--yes")
    assert (sorted(lock_file(second)), lock_file(second)["pdf"]["source"]) == (
        ["only-first", "only-second", "pdf"],
        source,
    )


def test_a_terminal_asks_about_that_key_alone_and_undo_brings_the_conflict_back(disputed):
    second = disputed[1]
    pull(*disputed)
    code, shown = on_terminal(second, "resolve", "--all", typed="t\ny\n")
    assert (code, shown.count("Both machines"), lock_file(second)["pdf"]["source"]) == (0, 1, "~/first/pdf")
    second.run("undo", "--yes", code=None)
    assert "<<<<<<<" in (second / DOTFILES / "skills/skilld.lock.json").read_text()


@pytest.mark.parametrize(
    ("base", "mine", "theirs", "merged"),
    [
        (
            {"disabled": ["a", "b"]},
            {"disabled": ["b"]},
            {"disabled": ["a", "b", "c"]},
            {"disabled": ["b", "c"]},
        ),
        ({"disabled": ["a", "b"]}, {"disabled": ["b"]}, {"disabled": ["a"]}, {"disabled": []}),
        ({}, {"on_demand": ["a"]}, {"on_demand": ["b"]}, {"on_demand": ["a", "b"]}),
        (
            {},
            {"disabled_for": {"a": ["pi"]}},
            {"disabled_for": {"a": ["codex"]}},
            {"disabled_for": {"a": ["codex", "pi"]}},
        ),
        (
            {},
            {"dismissed": [{"code": "x", "name": None}]},
            {"later": 1},
            {"dismissed": [{"code": "x", "name": None}], "later": 1},
        ),
        (
            {},
            {"disabled": ["a"]},
            {"dismissed": [{"code": "x", "name": None, "later": 1}]},
            {"disabled": ["a"], "dismissed": [{"code": "x", "name": None, "later": 1}]},
        ),
        (
            {"sets": {"s": ["a"]}, "later": [1, 2]},
            {"sets": {"s": ["a"]}, "later": [1, 2], "disabled": ["a"]},
            {"sets": {"s": [], "t": []}, "later": [2, 1]},
            {"sets": {"s": [], "t": []}, "later": [2, 1], "disabled": ["a"]},
        ),
        ({}, {"later": 1}, {"later": 2}, None),
        ({}, {}, {"version": 2}, None),
        ({}, {}, {"disabled": 3}, None),
    ],
)
def test_the_driver_merges_by_key_or_leaves_the_file_to_git(tmp_path, base, mine, theirs, merged):
    empty = {"version": 1, "disabled": [], "disabled_sources": []}
    files = [tmp_path / name for name in ("base", "mine", "theirs")]
    for file, content in zip(files, (base, mine, theirs), strict=True):
        file.write_text(json.dumps(empty | content))
    assert merge_for_git(*map(str, files)) == (merged is not None)
    assert json.loads(files[1].read_text()) == empty | (merged or mine)


def test_without_skilld_git_marks_the_conflict_as_it_always_does(machines):
    first, second = machines
    first.run("disable", "a")
    second.run("disable", "b")
    driver = second.git(DOTFILES, "config", "merge.skilld.driver").stdout.strip()
    second.git(DOTFILES, "config", "merge.skilld.driver", f"/gone{driver}")
    assert not pull(first, second)
    assert "<<<<<<<" in second.policy.read_text()


@pytest.mark.parametrize("damaged", [b"", b"{\0"])
def test_a_damaged_side_is_a_conflict_and_takes_back_no_choice(machines, damaged):
    first, second = machines
    first.run("disable", "a")
    assert pull(first, second)
    first.policy.write_bytes(damaged)
    second.run("disable", "b")
    assert not pull(first, second)
    assert second.git(DOTFILES, "status", "--porcelain").stdout == "UU skilld/policy.json\n"
    assert '"a"' in second.policy.read_text()


def test_the_driver_is_logged_once_and_is_not_written_through_a_link(machines):
    first, second = machines
    config = (second / DOTFILES / ".git/config").read_text()
    own = second.write(f"{DOTFILES}/attributes", "*.md text\n")
    second.link(f"{DOTFILES}/.git/info/attributes", own)
    for home in machines:
        home.run("disable", "a")
        assert codes(home.sync("--no-check")) == []
    assert [each["checkout"] for each in first.events("driver.installed")] == [str(first / DOTFILES)]
    assert (own.read_text(), (second / DOTFILES / ".git/config").read_text()) == ("*.md text\n", config)


def test_the_users_own_driver_stays_and_eject_removes_skillds(machines):
    first, second = machines
    first.write(f"{DOTFILES}/.gitattributes", "policy.json merge=text\n")
    for home in machines:
        home.run("disable", "a")
    assert "skilld" in (second / DOTFILES / ".git/config").read_text().rpartition("[merge")[2]
    second.run("eject", "--yes")
    for home in machines:
        assert "[merge" not in (home / DOTFILES / ".git/config").read_text()
        assert "merge: skilld" not in home.git(DOTFILES, "check-attr", "merge", "skilld/policy.json").stdout


def linked_skill(home):
    folder = home.skill("src/tools/deploy")
    home.commit("src/tools")
    home.link(home.claude / "deploy", folder)
    return folder


def test_the_link_that_init_keeps_stays_out_of_the_dotfiles(home):
    folder = linked_skill(home)
    code, shown = on_terminal(home, "init", "--managed", "dotfiles/skills", typed="y\n")
    assert (code, "to ~/src/tools/deploy" in shown, (home / "dotfiles/skills/deploy").exists()) == (
        0,
        True,
        False,
    )
    assert [(each / "deploy").resolve() for each in (home.claude, home.common)] == [folder, folder]
    home.run("delete", "deploy", "--yes")
    assert (list(home.links(home.common)), folder.exists()) == (["skilld"], True)
    for _ in range(2):
        home.run("undo", "--yes")
    assert (home.links(home.claude), home.links(home.common)) == ({"deploy": "src/tools/deploy"}, {})


@pytest.mark.slow
def test_a_running_daemon_follows_the_kept_link(home):
    linked_skill(home)
    home.daemon()
    home.run("adopt", "deploy", "--link", "--yes")
    home.skill("src/tools/deploy", name="ship")
    wait_for(lambda: "ship" in home.links(home.common))


def test_no_command_puts_a_link_out_of_the_checkout_into_it(machines):
    first, _ = machines
    linked_skill(first)
    assert codes(first.json("adopt", "deploy", "--link", "--root", "lib", "--yes", code=1)) == [
        "not-portable"
    ]
    first.run("adopt", "deploy", "--link", "--yes")
    assert codes(first.json("move", "deploy", "--root", "lib", "--yes", code=1)) == ["not-portable"]


def test_a_link_within_the_dotfiles_works_on_both(machines):
    first, second = machines
    first.link(first.claude / "vim", first.skill(f"{DOTFILES}/editor/vim"))
    first.run("adopt", "vim", "--link", "--yes")
    assert pull(first, second)
    second.sync("--no-check")
    assert (second.claude / "vim").resolve() == second / DOTFILES / "editor/vim"


def test_the_advice_for_a_committed_link_keeps_the_skill_on_the_first_machine(machines):
    first, second = machines
    folder = first.skill("src/deploy")
    first.link(f"{DOTFILES}/skills/deploy", folder)
    pull(first, second)
    folder.rename(away := first / "away")  # as the second machine would not have it
    [problem] = second.sync("--no-check")["problems"]
    away.rename(folder)
    assert "on that machine:  skilld move deploy --root this-machine" in problem["remedy"]
    first.run("move", "deploy", "--root", "this-machine", "--yes")
    pull(first, second)
    assert (codes(second.sync("--no-check")), (first.claude / "deploy").resolve()) == ([], folder)


def test_a_skills_env_works_here_and_is_never_committed(machines):
    first, _ = machines
    first.skill(".claude/skills/mail")
    first.write(".claude/skills/mail/.env", "KEY=1\n")
    assert "git will not see" in first.run("adopt", "mail", "--yes").stdout

    first.run("rename", "mail", "post", "--yes")
    first.write("draft/SKILL.md", skill_text("a"))
    first.write("draft/.env", "KEY=2\n")
    first.run("edit", "a", "--file", "draft", "--yes")
    first.commit(DOTFILES)
    assert ".env" not in first.git(DOTFILES, "ls-files").stdout
    assert [(first.claude / name / ".env").read_text() for name in ("post", "a")] == ["KEY=1\n", "KEY=2\n"]
