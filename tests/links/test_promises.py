"""Random edits to roots, targets, config, policy and state. After each, nothing is lost and a pass converges.

What the targets should hold is worked out here from the disk, without any of skilld's code. The user here
chooses by name, and so writes the policy anew whenever a pass has let a choice follow a renamed skill.
"""

import json
import os
import shutil
import stat
import tempfile
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from skilld.base.paths import locate
from skilld.links.passes import locked_inputs, run_pass
from skilld.links.store import Store
from tests.support.home import Home, snapshot

ROOTS = ("host", "team")
TARGETS = (".claude/skills", ".agents/skills", ".codex/skills")
names = st.sampled_from("abc")
roots = st.sampled_from(ROOTS)
folders = st.sampled_from(["a", "b", "c", "group/a", "group/d"])
targets = st.sampled_from(TARGETS)


def clear(path):
    shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)


def bare_pass():
    store = Store(locate())
    with locked_inputs(store) as inputs:
        return run_pass(inputs, store)


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.home = Home(Path(tempfile.mkdtemp()).resolve())
        self.environment = mock.patch.dict(os.environ, self.home.env, clear=True)
        self.environment.start()
        self.order, self.disabled, self.codex_only = list(ROOTS), set(), set()
        self.theirs = set()  # working links that the user made
        self.skills_at_last_pass = {}
        self.configure()
        self.write_policy()
        for skill in ("host/a", "team/a", "team/b"):
            self.home.skill(skill)

    def teardown(self):
        self.environment.stop()
        shutil.rmtree(self.home.top)

    def configure(self):
        filters = "".join(f'[skills.{name}]\nagents = ["codex"]\n' for name in self.codex_only)
        self.home.configure(*self.order, more=filters)

    def write_policy(self):
        self.policy = json.dumps({"version": 1, "disabled": sorted(self.disabled)})
        self.home.write(self.home.policy, self.policy)

    @rule(root=roots, folder=folders, name=names)
    def write_skill(self, root, folder, name):
        self.home.skill(f"{root}/{folder}", name=name)

    @rule(root=roots, folder=folders | st.just("group"))
    def remove_skill(self, root, folder):
        clear(self.home / root / folder)

    @rule(old=st.tuples(roots, folders), new=st.tuples(roots, folders))
    def move_skill(self, old, new):
        old, new = self.home.path.joinpath(*old), self.home.path.joinpath(*new)
        if old.exists() and not new.exists():
            new.parent.mkdir(exist_ok=True)
            old.rename(new)

    @rule(root=roots)
    def root_goes_away_and_returns(self, root):
        def into_it():
            return {
                (t, n): to for t in TARGETS for n, to in self.home.links(t).items() if to.startswith(root)
            }

        before = into_it()
        (self.home / root).rename(self.home / "away")
        self.a_pass()
        assert into_it() == before
        (self.home / "away").rename(self.home / root)

    @rule(
        where=targets,
        name=names | st.just(".dot"),
        kind=st.sampled_from(["gone", "file", "folder", "link", "dangling"]),
    )
    def meddle(self, where, name, kind):
        path = self.home / where / name
        was_a_link = path.is_symlink() and path not in self.theirs
        clear(path)
        self.theirs.discard(path)
        if kind in ("file", "folder"):
            self.home.write(path / "SKILL.md" if kind == "folder" else path, "mine")
        elif kind == "dangling":
            self.home.link(path, self.home / "gone")
        elif kind == "link":
            self.home.link(path, self.home.skill(f"elsewhere/{name}"))
            if not was_a_link:  # otherwise it is skilld's link, redirected
                self.theirs.add(path)

    @rule(where=targets)
    def wipe(self, where):
        clear(self.home / where)
        self.theirs = {path for path in self.theirs if path.is_symlink()}

    @rule(name=names)
    def toggle_policy(self, name):
        self.disabled ^= {name}
        self.write_policy()

    @rule(name=names)
    def toggle_filter(self, name):
        self.codex_only ^= {name}
        self.configure()

    @rule()
    def reorder_roots(self):
        self.order.reverse()
        self.configure()

    @rule(
        file=st.sampled_from(["ledger.json", "skills.json"]),
        cut=st.booleans(),
        root=roots,
        folder=folders,
        name=names,
    )
    def lose_state_and_edit(self, file, cut, root, folder, name):
        path = self.home.state / file
        path.write_text('{"version":1,"l') if cut else path.unlink(missing_ok=True)
        self.write_skill(root, folder, name)

    def a_pass(self):
        def precious():
            everything = snapshot(self.home.path)
            ours = {
                path for path, (mode, _) in everything.items() if stat.S_ISLNK(mode) and "/.dot" not in path
            }
            ours -= {str(path.relative_to(self.home.path)) for path in self.theirs}
            return {
                path: entry for path, entry in everything.items() if path not in ours and ".local" not in path
            }

        before = precious()
        skills = {path: entry for path, entry in before.items() if path.startswith(ROOTS)}
        if skills != self.skills_at_last_pass and (self.disabled or self.codex_only):
            del before[str(self.home.policy.relative_to(self.home.path))]
        self.skills_at_last_pass = skills
        outcome = bare_pass()
        assert before.items() <= precious().items()
        return outcome

    def winners(self):
        winners = {}
        for root in self.order:
            files = (self.home / root).rglob("SKILL.md")
            names = {file.parent: file.read_text().split("\n")[1].removeprefix("name: ") for file in files}
            for folder in sorted(names, key=lambda folder: (folder.name != names[folder], folder)):
                winners.setdefault(names[folder], str(folder.relative_to(self.home.path)))
        return {name: path for name, path in winners.items() if name not in self.disabled}

    @invariant()
    def one_pass_is_enough(self):
        self.a_pass()
        if self.home.policy.read_text() != self.policy:
            assert self.a_pass().changes == ()
            self.write_policy()
            self.a_pass()
        for target in TARGETS:
            folder = self.home / target
            links = self.home.links(target)
            taken = {path.name for path in folder.glob("*") if path in self.theirs or not path.is_symlink()}
            wanted = {
                name: path
                for name, path in self.winners().items()
                if (name in self.codex_only) == (target == ".codex/skills") and name not in taken
            }
            assert {name: to for name, to in links.items() if to.startswith(ROOTS)} == wanted
        before = snapshot(self.home.path)
        assert bare_pass().changes == ()
        assert snapshot(self.home.path) == before


@pytest.mark.parametrize("examples", [3, pytest.param(15, marks=pytest.mark.slow)])
def test_nothing_is_lost_and_one_pass_is_enough_after_any_edits(examples):
    chosen = settings(
        max_examples=examples,
        stateful_step_count=25,
        derandomize=True,
        database=None,
        phases=[Phase.generate],  # shrinking a failure takes minutes, and the steps are printed without it
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Machine, settings=chosen)
