import pytest

from skilld.base.text import decode, encoding_fault, matches_shell_pattern, wide_encoding

TEXT = "name: x\ndescription: Café\n"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        ("", "utf-8"),
        ("\ufeff", "utf-8"),
        ("\ufeff" * 2, "utf-8"),
        ("\ufeff", "utf-16-le"),
        ("\ufeff", "utf-16-be"),
        ("", "utf-16-le"),
        ("", "utf-16-be"),
        ("", "utf-32"),
    ],
)
def test_unicode_encodings_are_read(mark, encoding, line_end):
    data = (mark + TEXT.replace("\n", line_end)).encode(encoding)
    assert (decode(data), encoding_fault(data)) == (TEXT, None)


@pytest.mark.parametrize("text", ["", "é", "冲突", "🙂", "a\ufffd", "ab\0"])
def test_valid_utf8_is_never_misread(text):
    assert (decode(text.encode()), encoding_fault(text.encode())) == (text, None)


def test_windows_1252_has_a_fault_that_names_the_cause():
    assert encoding_fault(TEXT.encode("cp1252")) == "it is not UTF-8 (line 2)"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_wide_text_is_recognised(encoding):
    assert wide_encoding(TEXT.encode(encoding))


@pytest.mark.parametrize("data", [b"", b"a", TEXT.encode("utf-8-sig"), TEXT.encode("cp1252")])
def test_other_data_is_not_wide(data):
    assert wide_encoding(data) is None


def test_pattern_that_is_longer_than_any_path_is_not_compiled():
    assert matches_shell_pattern("pdf", "[op]d?" + "*" * 4000)
    assert not matches_shell_pattern("pdf", "*" * 5000)
    assert not matches_shell_pattern("pdf", "[" * 1_000_000)  # which would take hours
