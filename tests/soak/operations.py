"""Random things that happen to a home."""

import os
import shutil
import subprocess
import time
from contextlib import suppress

from tests.soak.world import BRANCHES, COPIES, TARGETS


class Operations:
    def __init__(self, world, commands=True):
        self.world, self.home, self.dice = world, world.home, world.dice
        self._away = set()
        self._running = []
        self._weights = {
            self.edit: 400,
            self.remove: 100,
            self.rename: 150,
            self.edit_other_file: 200,
            self.delete_link: 60,
            self.redirect_link: 10,
            self.edit_copy: 15,
            self.delete_copy: 30,
            self.edit_checkout: 30,
            self.move_root: 10,
            self.switch_branch: 5,
            self.wipe_target: 1,
            self.command: 3 * commands,
        }

    def some(self, count, pauses=0.03):
        """With pauses, so that passes start in the middle of things. Afterwards every root is back."""
        for operation in self.dice.choices(list(self._weights), list(self._weights.values()), k=count):
            operation()
            if self.dice.random() < pauses:
                time.sleep(self.dice.random() * 0.04)
        for root in sorted(self._away):
            self.move_root(root)
        while self._running:
            self._reap()

    def _root(self, name):
        return self.home / (f"{name}.away" if name in self._away else name)

    def _folder(self):
        return self._root("host") / self.dice.choice(("", "", "a", "a/b")) / f"s{self.dice.randrange(30)}"

    def edit(self):
        self.world.write_skill(self._folder())

    def edit_other_file(self):
        self.world.save(self._folder() / ".references/notes.md", str(self.dice.random()))

    def remove(self):
        category = self.dice.random() < 0.02
        shutil.rmtree(self._root("host") / "a" if category else self._folder(), ignore_errors=True)

    def rename(self):
        old, new = self._folder(), self._folder()
        if old.exists() and not new.exists():
            new.parent.mkdir(parents=True, exist_ok=True)
            old.rename(new)

    def _link(self):
        return self.home / self.dice.choice(TARGETS) / self.world.name()

    def delete_link(self, link=None):
        link = link or self._link()
        with suppress(FileNotFoundError):
            if link.is_symlink() and link not in self.world.bystanders:
                link.unlink()

    def redirect_link(self):
        self.delete_link(link := self._link())
        with suppress(FileExistsError, FileNotFoundError):
            link.symlink_to(self.home / "elsewhere/theirs")

    def wipe_target(self):
        target = self.home / self.dice.choice(TARGETS)
        if target.parent.name == ".junie":
            return shutil.rmtree(self.dice.choice((target, target.parent)), ignore_errors=True)
        return [self.delete_link(target / name) for name in os.listdir(target)]

    def edit_copy(self):
        file = self.home / COPIES / self.world.name() / f"mine-{self.dice.randrange(10**9)}.md"
        with suppress(FileNotFoundError):
            file.write_text("Mine.")
            self.world.edits.add(file)

    def delete_copy(self):
        """In one step, as half a copy would be an edited one. An edited one may be staged just now."""
        copy = self.home / COPIES / self.world.name()
        with suppress(FileNotFoundError):
            aside = copy.rename(self.home / "deleted-copy")
            self.world.edits -= {copy / name for name in os.listdir(aside)}
            shutil.rmtree(aside)

    def edit_checkout(self):
        self.world.save(self.home / "checkout/AGENTS.md", f"Rule {self.dice.random()}\n")

    def move_root(self, name=None):
        name = name or self.dice.choice(("host", "team"))
        old = self._root(name)
        self._away ^= {name}
        old.rename(self._root(name))

    def switch_branch(self):
        self.home.git(self._root("team"), "switch", self.dice.choice(BRANCHES))

    def command(self):
        name = self.world.name()
        commands = (
            "sync --no-check",
            "status",
            "list",
            f"disable {name}",
            f"enable {name}",
            f"enable {name}",
        )
        commands += (
            f"add {name} --file draft.md --yes",
            f"delete {name} --yes",
            "undo --yes",
            "connect --relink -C checkout",
        )
        self._make_room()
        self.home.write("draft.md", f"---\nname: {name}\ndescription: Added.\n---\n")
        self._start(self.dice.choice(commands))

    def _make_room(self):
        if len(self._running) > 2:
            self._reap()

    def _start(self, command):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        self._running.append(self.home.start(*command.split(), **streams))

    def _reap(self):
        process = self._running.pop(0)
        said = process.communicate(timeout=120)[1].decode()
        assert_ended_well(process.returncode, said)


def assert_ended_well(code, said):
    assert code in (0, 1, 2, 3), said
    assert not any(word in said for word in ("Traceback", "internal-error", "lock-busy")), said
