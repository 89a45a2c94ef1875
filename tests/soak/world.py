"""A home with three roots, three targets of links, one of copies, a checkout, and others' files all over it.

What the targets should hold is worked out here from the disk, without any of skilld's code.
"""

import json
import os
import random
import re
import shutil
import time
from fnmatch import fnmatchcase
from pathlib import Path

from tests.support.copies import is_copy_of
from tests.support.home import skill_text, snapshot, wait_for
from tests.support.versions import rich_skill

FULL = os.environ.get("SOAK") == "full"
SEED = os.environ.get("SOAK_SEED", "1")
ROOTS = (".local/share/skilld/skills", "host", "team")
TARGETS = (".claude/skills", ".agents/skills", ".junie/skills")  # the last has nothing of other people's
COPIES = ".kiro/skills"
_READERS = dict(zip((*TARGETS, COPIES), ("claude", "codex", "junie", "kiro"), strict=True))
_PLUGIN = ".claude/plugins/cache/shop/kit/1/skills"
BRANCHES = ("main", "next", "old")
_MOST_LOG = 4 * (6 << 20)


def scaled(short, full):
    return full if FULL else short


def texts(*folders):
    """The contents of all files below these folders."""
    return {
        content
        for folder in folders
        for _, content in snapshot(folder).values()
        if isinstance(content, bytes)
    }


class World:
    def __init__(self, home, seed):
        self.home = home
        self.dice = random.Random(f"{SEED} {seed}")
        self.configure()
        self.edits = set()  # the files that were added to copies, which nothing may remove
        self.bystanders = [home.write(path, self.dice.randbytes(200)) for path in self._other_files()]
        self.bystanders.append(home.skill(".claude/skills/handmade") / "SKILL.md")
        # Another installer's mark, which keeps automatic adoption away from that skill.
        self.bystanders.append(home.write(".claude/skills/handmade/.clawhub/origin.json", "{}"))
        self.bystanders.append(home.link(".agents/skills/theirs", home.skill("elsewhere/theirs")))
        self.bystanders.append(home.link(".agents/skills/.dangling", "nowhere"))
        self._as_they_were = self._bystanders()
        for number in range(30):
            home.skill(f"host/s{number}")
        self._make_branches()
        home.write("checkout/AGENTS.md", "Be brief.\n")
        home.write("checkout/skills.json", '{"skills": [{"name": "own", "tier": "always", "force": true}]}')
        home.skill("checkout/skills/own")
        home.commit("checkout")
        self.run("connect", "codex", "-C", "checkout")

    def _other_files(self):
        for folder in (".", "host", "team", ".claude", ".agents", *TARGETS[:2], "host-notes", "checkout"):
            yield from (f"{folder}/{name}" for name in ("notes.txt", ".hidden", ".cache/s1"))
        yield ".claude/skills/s7"  # with a wanted name

    def _make_branches(self):
        self.home.commit("team")
        for branch in BRANCHES[::-1]:
            self.home.git("team", "switch", "-C", branch)
            self.home.git("team", "rm", "-rq", "--ignore-unmatch", "group")
            for number in self.dice.sample(range(20, 50), 15):
                self.home.skill(f"team/group/t{number}", name=f"s{self.dice.choice((number, number + 1))}")
            self.home.commit("team")

    def configure(self, rescan="1h", adopt="off", quiet="1s"):
        """With a rescan this rare, only events can keep the targets right."""
        settings = f'[daemon]\nrescan = "{rescan}"\n[library]\nadopt = "{adopt}"\nquiet = "{quiet}"\n'
        self.home.configure(
            "host", "team shared = true", agents=("claude", "codex", "junie", "kiro"), more=settings
        )

    def run(self, *arguments, codes=(0,)):
        result = self.home.run(*arguments, code=None)
        said = result.stdout + result.stderr
        assert result.returncode in codes, said
        return said

    def _bystanders(self):
        return [
            (path.lstat().st_ino, os.readlink(path) if path.is_symlink() else path.read_bytes())
            for path in self.bystanders
        ]

    def skills(self, root):
        return sorted(
            str(file.parent)
            for file in (self.home / root).glob("**/SKILL.md")
            if "/." not in str(file.relative_to(self.home / root)) and "node_modules" not in file.parts
        )

    def policy(self):
        return json.loads(self.home.policy.read_text()) if self.home.policy.exists() else {}

    def machine(self):
        file = self.home.state / "machine.json"
        return json.loads(file.read_text()) if file.exists() else {}

    def wanted(self):
        """The folder that each name leads to, before the choices that `_wanted_by` adds."""
        policy = self.policy()
        by_root = [
            {
                folder: re.search("name: (.*)", Path(folder, "SKILL.md").read_text())[1]
                for folder in self.skills(root)
            }
            for root in ROOTS
        ]
        disabled = self._disabled(policy, {key: name for names in by_root for key, name in names.items()})
        winners = {}
        for names in by_root:
            for folder in sorted(names, key=lambda folder: Path(folder).name != names[folder]):
                if self._key(folder) not in disabled:
                    winners.setdefault(names[folder], folder)
        for name, placement in policy.get("placements", {}).items():
            if name in winners and placement["place"] != "global":
                winners[name] = (
                    placement["place"] == "trigger" and f"{self.home.data}/generated/shells/{name}"
                )
        off = {*disabled, *self._off_by_sets(policy.get("sets"), winners)}
        return {name: path for name, path in winners.items() if path and name not in off}

    def _wanted_by(self, agent, wanted):
        """Of the soak's agents, only Claude can do without the finder, and only Claude has a plugin."""
        policy = self.policy()
        if policy.get("shared_plugins") and agent != "claude":
            wanted = wanted | {folder.name: str(folder) for folder in (self.home / _PLUGIN).iterdir()}
        on_demand = policy.get("on_demand", ())
        off = {*on_demand, *(name for name, its in policy.get("disabled_for", {}).items() if agent in its)}
        wanted = {name: path for name, path in wanted.items() if name not in off}
        if on_demand and not (agent == "claude" and agent in self.machine().get("suggesting", ())):
            wanted["skilld-find"] = f"{self.home.data}/generated/skilld-find"
        shared = (name.replace("login", "common") for name in wanted if name.startswith("login"))
        return wanted | {name: str(self.home.managed / name) for name in shared}

    def _key(self, folder):
        return f"~/{os.path.relpath(folder, self.home.path)}"

    def _disabled(self, policy, names_by_folder):
        """The names and folders that are off. A skill that is back as before a rename has its choice back."""
        disabled = {*policy.get("disabled", ()), *policy.get("disabled_sources", ())}
        present = {*names_by_folder.values(), *map(self._key, names_by_folder)}
        earlier = {
            each["new"]: each["old"]
            for each in policy.get("renamed", ())
            if each["verdict"] != "different" and each["old"] in present - disabled
        }
        return {key if key in present else earlier.get(key) for key in disabled}

    def _off_by_sets(self, sets, names):
        """The soak's selectors are all shell patterns."""
        in_use = self.machine().get("sets") if sets else None
        for name in names if in_use is not None else ():
            its_sets = {each for each in sets if any(fnmatchcase(name, pattern) for pattern in sets[each])}
            if its_sets and its_sets.isdisjoint(in_use):
                yield name

    def follow(self, home):
        """Go on in a home that the present one was moved or copied to."""
        self.bystanders = [home / path.relative_to(self.home.path) for path in self.bystanders]
        self.edits = {home / path.relative_to(self.home.path) for path in self.edits}
        self.home = home
        self._as_they_were = self._bystanders()

    def faults(self):
        """Each link that is wrong, missing or left over. One to `elsewhere` may have come first."""
        common, wrong = self.wanted(), set()
        for target in TARGETS:
            folder, wanted = self.home / target, self._wanted_by(_READERS[target], common)
            for name in {*wanted, *(os.listdir(folder) if folder.is_dir() else ())}:
                try:
                    text = os.readlink(folder / name)
                except FileNotFoundError:
                    text = None
                except OSError:  # a real file or folder keeps its name
                    continue
                if name[0] != "." and text != wanted.get(name) and "/elsewhere/" not in (text or ""):
                    wrong.add(str(folder / name))
        wrong |= self._wrong_copies(self._wanted_by(_READERS[COPIES], common))
        checkout = self.home / "checkout"
        context = checkout / "AGENTS.override.md"
        if not (context.exists() and (checkout / "AGENTS.md").read_text() in context.read_text()):
            wrong.add(str(context))
        return wrong | {path for path in [str(checkout / ".agents/skills/own")] if not os.path.exists(path)}

    def _wrong_copies(self, wanted):
        folder, edited = self.home / COPIES, {file.parent.name for file in self.edits}
        try:
            return {
                str(folder / name)
                for name in {*wanted, *os.listdir(folder)} - edited
                if name[0] != "." and not (name in wanted and is_copy_of(folder / name, wanted[name]))
            }
        except FileNotFoundError:  # the daemon is in the middle of a swap
            return {str(folder)}

    def daemon_catches_up(self, daemon):
        """All by itself, but for links that it has given up in a link war."""
        deadline = time.monotonic() + 60
        while (
            wrong := self.faults()
            - json.loads((self.home.state / "daemon.json").read_text())["contested"].keys()
        ):
            assert daemon.poll() is None
            assert time.monotonic() < deadline, f"the daemon left these wrong: {sorted(wrong)}"
            time.sleep(0.02)

    def daemon_hears_lone_changes(self):
        """Any event starts a whole pass, so only a change that comes alone shows that its kind is heard."""
        home, name = self.home, f"lone{self.dice.randrange(10**9)}"
        skill = home / self.dice.choice(("host", "host/c/d")) / "lone"
        link = home / self.dice.choice(TARGETS) / f"{name}-renamed"
        copy = home / COPIES / link.name
        for change, done in (
            (lambda: home.skill(skill, name), lambda: link.with_name(name).exists()),
            (lambda: (skill / "SKILL.md").write_text(skill_text(link.name)), link.exists),
            (lambda: home.write(skill / "more/notes.md", "New."), (copy / "more/notes.md").exists),
            (link.unlink, link.exists),
            (lambda: self._redirect(link), lambda: link.resolve() == skill),
            (lambda: shutil.rmtree(skill), lambda: not link.is_symlink()),
        ):
            last_pass = None
            while last_pass != (last_pass := (home.state / "last-pass").stat().st_mtime_ns):
                time.sleep(0.08)
            change()
            wait_for(done, f"the daemon to follow a lone change to {link}")

    def _redirect(self, link):
        self.home.link(link.with_name(".new"), self.home / "elsewhere/theirs").replace(link)

    def settle(self):
        """One pass makes everything right, a second changes nothing, and no bystander is touched."""
        self.run("sync", "--no-check")
        assert not (faults := self.faults()), faults
        assert [file for file in self.edits if not file.exists()] == []
        assert [
            path for target in (*TARGETS, COPIES) for path in (self.home / target).glob(".skilld-*")
        ] == []
        before = self._kept()
        second = json.loads(self.run("sync", "--no-check", "--json"))
        assert second["changes"] == second["files"] == []
        assert self._kept() == before
        assert self._bystanders() == self._as_they_were
        assert sum(file.stat().st_size for file in self.home.log.parent.iterdir()) < _MOST_LOG

    def _kept(self):
        return [snapshot(self.home / folder, times=True) for folder in (*TARGETS, COPIES, "checkout/.agents")]

    def save(self, file, text):
        """In one of the ways that editors do."""
        file.parent.mkdir(parents=True, exist_ok=True)
        way = self.dice.choice(("in place", "by rename", "with a backup", "delete first"))
        if way == "by rename":
            file.with_name(".draft.swp").write_text(text)
            return file.with_name(".draft.swp").replace(file)
        if way == "with a backup" and file.exists():
            file.replace(f"{file}~")
        elif way == "delete first":
            file.unlink(missing_ok=True)
        with file.open("w") as out:
            for part in (text[:6], text[6:]):
                out.write(part)
                out.flush()
        return Path(f"{file}~").unlink(missing_ok=True)

    def skill_with_files(self, folder):
        """With modes and odd names, but no symlink, which a copy would not keep as it is."""
        skill = rich_skill(self.home, folder)
        for link in ("latest", "outside"):
            (skill / link).unlink()
        return skill

    def name(self):
        return f"s{self.dice.randrange(80)}"

    def write_skill(self, folder):
        self.save(folder / "SKILL.md", skill_text(self.name(), f"Version {self.dice.randrange(10**6):06}."))


def vitals(process):
    """Resident MiB, threads and descriptors."""
    resident = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(resident[1]) // 1024, *(
        len(os.listdir(f"/proc/{process.pid}/{each}")) for each in ("task", "fd")
    )


def assert_bounded(process, more_memory=0):
    memory, threads, descriptors = now = vitals(process)
    assert (memory < 60 + more_memory, threads < 110, descriptors < 40) == (True, True, True), now
