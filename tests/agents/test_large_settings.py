"""An agent's settings file that has grown very large."""

import json
from unittest import mock

import json5
import pytest

from skilld.agents.settings import read_settings


def test_large_file_is_read_only_as_strict_json_so_that_a_damaged_one_stalls_no_command(home):
    content = {"model": "a", "history": ["b" * 100] * 3000}
    text = json.dumps(content)
    assert read_settings(str(home.write("whole.json", text))) == content
    assert read_settings(str(home.write("loose.json", f"{text[:-1]},}}"))) == {}
    assert read_settings(str(home.write("small.json", '{"model": "a",}'))) == {"model": "a"}


@pytest.mark.parametrize(("text", "settings"), [('{"once": [1,],}', {"once": [1]}), ('{"once": [1,', {})])
def test_file_that_needs_the_slow_parser_is_parsed_once_however_often_it_is_read(home, text, settings):
    path = str(home.write("settings.json", text))
    with mock.patch("json5.loads", wraps=json5.loads) as parse:
        read_settings(path)["changed"] = "by the first caller"
        assert read_settings(path) == settings
    assert parse.call_count == 1
