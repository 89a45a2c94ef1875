"""The random operations, and among them those of the sets, the merges, the history and automatic adoption."""

import json
import sys
from collections import Counter
from contextlib import suppress

from skilld.base.locks import holder_pid
from tests.soak.operations import Operations, assert_ended_well
from tests.soak.world import texts
from tests.support.forking import fork, wait
from tests.support.home import skill_text, wait_for

SETS = ("low", "high")


class LibraryOperations(Operations):
    def __init__(self, world):
        super().__init__(world, commands=False)
        self._written = []  # each text that must stay: in its place, in the library or in the trash
        self._created = []  # the skills that an agent has created
        self._weights |= {self.create_as_agent: 15, self.edit_installed: 60, self.library_command: 50}
        world.configure(adopt="auto")
        self.home.skill("source/tuned")
        for command in ("install source tuned --yes", "set add low s1* s2?", "set add high s[2-5]?"):
            world.run(*command.split())

    def _new_text(self):
        return f"Mine {self.dice.randrange(10**12):012}."

    def create_as_agent(self):
        name = f"made{len(self._created)}"
        self._created.append(self.home.common / name)
        self._written.append(text := self._new_text())
        self.world.save(self.home.common / name / "SKILL.md", skill_text(name, text))

    def edit_installed(self):
        """Through a link, while an update or a restore may be replacing that folder."""
        text = self._new_text()
        with suppress(FileNotFoundError), (self.home.claude / "tuned/SKILL.md").open("r+") as file:
            file.seek(0, 2)
            print(text, file=file)
            self._written.append(text)

    def library_command(self):
        self._make_room()
        version = skill_text("tuned", f"Version {self.dice.random()}.")
        self.home.write("source/new", version).replace(self.home / "source/tuned/SKILL.md")
        choices = (
            *("update --yes", "update --mine --yes", "restore tuned --yes", "undo --yes", "history --diff"),
            f"set use {self.dice.choice((*SETS, '--all', '--none'))}",
            f"set {self.dice.choice(('add', 'remove'))} low s{self.dice.randrange(3, 8)}*",
        )
        self._start(self.dice.choice(choices))

    def _start(self, command):
        """In a fork, which costs a fraction of a new process."""
        said = self.home.top / f"said-{self.dice.randrange(10**9)}"

        def redirect():
            sys.stdout = sys.stderr = said.open("w")

        self._running.append((fork(self.home, *command.split(), first=redirect), said))

    def _reap(self):
        pid, said = self._running.pop(0)
        assert_ended_well(wait(pid), said.read_text())
        said.unlink()

    def wait_for_adoptions(self):
        """Each skill that an agent has created is adopted, unless that was undone."""
        self.create_as_agent()  # an attempt may have met a held root, and the next is an hour away

        def are_done():
            undone = self.world.machine().get("not_to_adopt", ())
            is_left = any(not (each.is_symlink() or each.name in undone) for each in self._created)
            return not (is_left or holder_pid(str(self.home.state / "pass.lock")))

        wait_for(are_done, "automatic adoption", patience=120)

    def lost(self):
        kept = b"".join(texts(self.home.managed, self.home.data / "trash", self.home.common))
        return [text for text in self._written if text.encode() not in kept]

    def journal(self):
        entries = (self.home.data / "trash").glob("*/entry.json")
        return dict(Counter(json.loads(each.read_text())["command"].split()[0] for each in entries))
