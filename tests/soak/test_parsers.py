"""Generated input for each parser, under a cap on time and memory."""

import io
import os
import random
import re
import resource
import signal
import sys
import tempfile
import traceback
from contextlib import redirect_stdout
from pathlib import Path

import pytest

from skilld.base.problems import SkilldError
from tests.soak import agent_inputs, parsers, stored_files
from tests.soak.mutation import mutate
from tests.soak.world import SEED, scaled
from tests.support.forking import wait

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
# For one input. A sound one takes milliseconds, but `regex` needs about 5 seconds to compile the longest
# grep pattern that skilld accepts.
_CPU_SECONDS = 15
_MORE_MEMORY = 512 << 20


def _feed(home, name, sample, read, count):
    """In a child, as the caps are the kernel's. It notes each input first, in case that is its last."""
    size = int(re.search(r"VmSize:\s*(\d+)", Path("/proc/self/status").read_text())[1]) << 10
    resource.setrlimit(resource.RLIMIT_AS, (size + _MORE_MEMORY,) * 2)
    tempfile.tempdir = None  # so that scratch folders are in the throwaway home too
    dice = random.Random(f"{SEED} {name}")
    for number in range(count + 1):
        data = mutate(dice, sample) if number % count else sample  # it ends as it began
        data = parsers.ONCE_TOO_SLOW.get(name, data) if number == 1 else data
        (home.top / "input").write_bytes(data)
        sys.stdout = sys.stderr = said = io.StringIO()
        signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS)  # whose signal ends the process
        try:
            read(data)
        except (SkilldError, *parsers.REFUSALS):
            assert data is not sample, "the sample is not sound"
        assert "internal-error" not in said.getvalue(), said.getvalue()


def survives(home, readers, count):
    faults = []
    for name, (sample, read) in readers.items():
        report = home.write("report", "")
        if (pid := os.fork()) == 0:
            try:
                _feed(home, name, sample, read, count)
            except BaseException:
                report.write_text(traceback.format_exc(limit=-4)[-1500:])
            finally:
                os._exit(0)
        if wait(pid) or report.read_text():
            data = re.sub(rb"(?s)(.{1,30}?)\1{20,}", rb"<many \1>", (home.top / "input").read_bytes())
            faults.append(f"{name}: {data[:1000]!r}\n{report.read_text() or 'It ran out of time.'}")
            with redirect_stdout(io.StringIO()):
                read(sample)
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)
    print(f"{count:,} inputs for each of {len(readers)} parsers")


def test_parsers(world, home):
    survives(home, parsers.direct(home), scaled(70, 3000))


def test_agents_settings_and_lists(home):
    survives(home, agent_inputs.readers(home), scaled(20, 3000))


def test_stored_files_of_the_history_copies_sets_and_checks(home):
    readers = stored_files.readers(home)
    before = stored_files.skills_of(home)
    survives(home, readers, scaled(3, 300))
    assert stored_files.skills_of(home) == before


def test_files_that_commands_read(world, home):
    home.write("source/pdf/SKILL.md", parsers.SKILL)
    for command in ("install source pdf --yes", "connect openclaw -C checkout", "check leaks"):
        world.run(*command.split(), codes=(0, 1))
    survives(home, parsers.by_command(home), scaled(10, 300))
