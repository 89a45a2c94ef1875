"""A quick command does not load the features that are not in use."""

import subprocess
import sys

import pytest

LIST_MODULES = "import sys; from skilld.cli import main; main(); print(*sys.modules, file=sys.stderr)"
NOT_NEEDED = {
    "rich",
    "sqlite3",
    "subprocess",
    "html",
    "skilld.checks.capabilities.model",
    "skilld.history.model",
    "skilld.library",
    "skilld.operations.committing",
    "skilld.links.copy_survey",
    "skilld.slim",
    "skilld.workspace.contribute",
}


@pytest.mark.parametrize(
    ("command", "needed"),
    [
        ("status", set()),
        ("sync --no-check", set()),
        ("disable review", {"skilld.operations.committing", "subprocess"}),
    ],
)
def test_quick_command_loads_no_feature_that_is_not_in_use(home, command, needed):
    home.configure("lib")
    home.skill("lib/review")
    home.sync()
    argv = [sys.executable, "-c", LIST_MODULES, *command.split()]
    result = subprocess.run(argv, env=home.env, cwd=home.top, capture_output=True, text=True, check=True)
    loaded = set(result.stderr.split())
    assert "skilld.links.surveying" in loaded
    assert not loaded & (NOT_NEEDED - needed)
