import os
from pathlib import Path

import pytest

AGENTS_PATH = os.environ.get("SKILLD_TOOLS_PATH")


@pytest.fixture(autouse=True)
def _real_agents(home):
    assert AGENTS_PATH, "run these with: make test-agents"
    assert len(Path("/proc/self/net/route").read_text().splitlines()) <= 1, "these must run with no network"
    home.env["PATH"] = f"{AGENTS_PATH}:/usr/bin:/bin"
