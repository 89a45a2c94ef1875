import pytest

from skilld.base.blocks import Markers, remove_blocks, with_block
from skilld.base.problems import SkilldError

MARKERS = Markers("x", "#")
BEGIN, END = b"# BEGIN x\n", b"# END x\n"


@pytest.mark.parametrize(
    ("content", "rest"),
    [
        (b"a\n" + BEGIN + b"ours\n" + END + b"b", b"a\nb"),
        ((BEGIN + END + b"mine\n") * 2, b"mine\nmine\n"),
        (BEGIN + b"mine\n", BEGIN + b"mine\n"),
        (BEGIN + b"mine\n" + BEGIN + b"ours\n" + END, BEGIN + b"mine\n"),
        (BEGIN + END + b"mine\n" + END, b"mine\n" + END),
    ],
)
def test_only_whole_blocks_are_removed(content, rest):
    assert remove_blocks(content, MARKERS.pattern) == rest


@pytest.mark.parametrize("content", [None, b"", b"mine", b"mine\n", b"caf\xe9\r\n"])
def test_adding_changing_and_removing_a_block_leaves_the_file_as_it_was(content):
    added = with_block("file", content, MARKERS, "one\n")
    changed = with_block("file", added, MARKERS, "two\n")
    assert changed == added.replace(b"one", b"two")
    assert with_block("file", changed, MARKERS, None) == content


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-32"])
def test_no_block_is_added_to_a_wide_file(encoding):
    with pytest.raises(SkilldError, match="UTF-16"):
        with_block("file", "mine\n".encode(encoding), MARKERS, "text\n")
