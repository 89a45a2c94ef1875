"""Which shell commands count as a call of a skill."""

import pytest

from skilld.agents.model import skills_loaded_by


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("skilld load pdf", {"pdf"}),
        ("skilld load 'pdf' 2>&1 | head", {"pdf"}),
        ("cd shop && ~/.local/bin/skilld load pdf; skilld load xlsx\nls", {"pdf", "xlsx"}),
        ("/venv/bin/python -P -m skilld load pdf", {"pdf"}),
        ("skilld load pdf forms.md", set()),
        ("skilld load pdf 2.md", set()),
        ("echo skilld load pdf", set()),
        ("grep 'skilld load pdf' notes", set()),
        (["skilld load pdf"], set()),
    ],
)
def test_only_loading_the_skill_itself_counts(command, names):
    assert skills_loaded_by({"command": command}) == names
