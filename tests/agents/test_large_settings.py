"""An agent's settings file that has grown very large."""

import json

from skilld.agents.settings import read_settings


def test_large_file_is_read_only_as_strict_json_so_that_a_damaged_one_stalls_no_command(home):
    content = {"model": "a", "history": ["b" * 100] * 3000}
    text = json.dumps(content)
    assert read_settings(str(home.write("whole.json", text))) == content
    assert read_settings(str(home.write("loose.json", f"{text[:-1]},}}"))) == {}
    assert read_settings(str(home.write("small.json", '{"model": "a",}'))) == {"model": "a"}
