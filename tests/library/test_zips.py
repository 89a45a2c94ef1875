"""Zip files as other programs write them."""

import io
import os
import struct
import subprocess
import tracemalloc
import zipfile

import pytest

from skilld.base.problems import SkilldError
from skilld.base.unpacking import zip_name
from skilld.library.fetching import tree
from skilld.library.fetching.tree import ArchiveTree, unpack_archive
from tests.support.home import skill_text, tool

METHODS = pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])


def zip_with(content, method):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        archive.writestr("a/data", content)
        archive.writestr("a/SKILL.md", skill_text("a"))
    return buffer.getvalue()


def test_a_zip_from_zip_keeps_its_accents(home):
    home.write(home.skill("src/a") / "references/café.md", "Coffee.")
    subprocess.run([tool("zip"), "-qr", "../a.zip", "a"], cwd=home / "src", check=True)
    home.run("install", "a.zip", "--yes")
    assert os.listdir(home.managed / "a/references") == ["café.md"]


@pytest.mark.parametrize(
    ("stored", "flags", "extra", "name"),
    [
        ("日本語.md".encode().decode("cp437"), 0, b"", "日本語.md"),
        ("café.md", 0, b"", "café.md"),  # truly in the old code page
        ("caf├⌐.md", 0x800, b"", "caf├⌐.md"),
        ("??.md", 0, struct.pack("<HHxHHBI", 1, 1, 0x7075, 14, 1, 0) + "中文.md".encode(), "中文.md"),
    ],
)
def test_the_name_of_a_member(stored, flags, extra, name):
    member = zipfile.ZipInfo(stored)
    member.flag_bits, member.extra = flags, extra
    assert zip_name(member) == name


@METHODS
def test_bzip2_and_lzma_install_unless_they_are_damaged(home, method):
    whole = zip_with(content := os.urandom(100_000).hex().encode(), method)
    home.write("bad.zip", whole[:5000] + bytes(10) + whole[5010:])
    assert "is refused" in home.run("install", "bad.zip", "--yes", code=1).stderr
    home.run("install", home.write("good.zip", whole), "--yes")
    assert (home.managed / "a/data").read_bytes() == content


@METHODS
@pytest.mark.slow
def test_a_small_zip_cannot_fill_the_memory(tmp_path, monkeypatch, method):
    monkeypatch.setattr(tree, "MOST_BYTES", 1 << 20)
    (tmp_path / "a.zip").write_bytes(zip_with(bytes(32 << 20), method))
    tracemalloc.start()
    try:
        with pytest.raises(SkilldError, match="holds more than 1 MiB"):
            unpack_archive(str(tmp_path / "a.zip"), ArchiveTree(str(tmp_path), "a.zip"))
        assert tracemalloc.get_traced_memory()[1] < 16 << 20
    finally:
        tracemalloc.stop()
