"""A stray space makes a name match nothing, so it is reported."""

import pytest


@pytest.mark.parametrize(
    ("path", "text", "line"),
    [
        ("policy.json", '{"version": 1,\n"disabled": [\n"review "]}', 3),
        ("policy.json", '{"version": 1,\n"disabled_sources": [" ~/team/review"]}', 2),
        ("policy.json", '{"version": 1,\n"dismissed": [{"code": "conflict\u00a0"}]}', 2),
        ("config.toml", '[[targets]]\npath = "~/extra"\nexclude = ["review "]', 3),
    ],
)
def test_stray_space_is_a_warning_that_names_the_line(library, path, text, line):
    library.write(f".config/skilld/{path}", text)
    [problem] = library.sync()["problems"]
    assert (problem["code"], problem["severity"]) == ("stray-space", "warning")
    assert f"{path}:{line}:" in problem["message"]
