"""A secret is found in a file's name, in an archive and in a binary file, by the check and by the gate."""

import bz2
import gzip
import io
import json
import lzma
import random
import tarfile
import tracemalloc
import zipfile

import pytest

from skilld.base import unpacking
from skilld.checks.leaks.host_details import HostDetails
from skilld.checks.leaks.patterns import Patterns
from skilld.checks.leaks.scanner import Scanner
from tests.support.home import codes
from tests.support.market import tar_of
from tests.support.secrets import OTHER_TOKEN, TOKEN

LEAK = f"First line.\nUse {TOKEN} to sign in.\n"
NOISE = random.Random(1).randbytes(300_000)
KEY = "-----BEGIN OPENSSH " + "PRIVATE KEY-----\nk3Jd9Qm2Lw8Zp5Rv1Tn7Bc4Hy6Fs0GaEuVoXiNqMb\n"


def zip_of(*members, method=zipfile.ZIP_DEFLATED, comment=b""):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        archive.comment = comment
        for name, content in members:
            archive.writestr(name, content)
    return buffer.getvalue()


def plain_tar(*members):
    return gzip.decompress(tar_of(*members))


def encrypted(archive):
    """The zip with its first entry marked as encrypted."""
    flags = archive.index(b"PK\1\2") + 8
    return archive[:flags] + b"\1" + archive[flags + 1 :]


def wrapped(data, times):
    return wrapped(gzip.compress(data), times - 1) if times else data


def document(*paragraphs):
    """Each paragraph is the texts of its runs."""
    run = '<w:r><w:rPr><w:b/></w:rPr><w:t xml:space="preserve">{}</w:t></w:r><w:proofErr w:type="spellEnd"/>'
    body = "".join(f"<w:p>{''.join(map(run.format, runs))}</w:p>" for runs in paragraphs)
    return zip_of(("word/document.xml", f"<w:body>{body}</w:body>"))


def scanned(data, name="a"):
    return Scanner(HostDetails(), Patterns(None), ()).scan(io.BytesIO(data), "a", name) or ()


def messages(data):
    return [each.message for each in scanned(data)]


HIDING_PLACES = {
    "zip": (zip_of(("docs/a.md", LEAK)), "the archive's docs/a.md"),
    "stored zip": (zip_of(("a.md", LEAK), method=zipfile.ZIP_STORED), "the archive's a.md"),
    "zip with a first line": (b"#!/usr/bin/python3\n" + zip_of(("a.py", LEAK)), "the archive's a.py"),
    "zip's comment": (zip_of(("a.md", ""), comment=TOKEN.encode()), "the archive"),
    "tar": (plain_tar(("a.md", LEAK)), "the archive's a.md"),
    "tar.gz": (tar_of(("a.md", LEAK)), "the archive's a.md"),
    "tar.bz2": (bz2.compress(plain_tar(("a.md", LEAK))), "the archive's a.md"),
    "tar.xz": (lzma.compress(plain_tar(("a.md", LEAK))), "the archive's a.md"),
    "link in a tar": (tar_of(("a", "", {"type": tarfile.SYMTYPE, "linkname": TOKEN})), "the archive's a"),
    "gzip": (gzip.compress(LEAK.encode()), "the archive"),
    "second part of a gzip": (gzip.compress(b"Fine.\n") + gzip.compress(LEAK.encode()), "the archive"),
    "zip in a tar.gz": (tar_of(("b.zip", zip_of(("a.md", LEAK)))), "the archive's b.zip/a.md"),
    "UTF-16": (zip_of(("a.md", LEAK.encode("utf-16"))), "the archive's a.md"),
    "binary entry": (zip_of(("a.db", b"\0\1" + LEAK.encode())), "the archive's a.db"),
    "entry's name": (zip_of((f"{TOKEN}.md", "")), "the name of the archive's ***.md"),
    "document": (document(["Key"], [TOKEN[:9], TOKEN[9:]], ["End"]), "the archive's word/document.xml"),
}


@pytest.mark.parametrize(("data", "place"), HIDING_PLACES.values(), ids=HIDING_PLACES)
def test_token_in_an_archive_is_found_once_with_its_place(data, place):
    assert messages(data) == [f"An access token, in {place}"]


@pytest.mark.parametrize(
    ("text", "rule"),
    [(TOKEN, "token"), (KEY, "private-key"), ("postgres://app:" + "x8Kq2mV7pZ@db/main", "password")],
)
def test_every_kind_of_secret_is_found_in_a_binary_file(text, rule):
    assert [each.rule for each in scanned(b"\0" + NOISE + b"\0" + text.encode() + b"\0")] == [rule]


def test_noise_and_what_would_be_a_warning_raise_no_alarm():
    uuid = "9b2f6c1e-7d48-4a35-b0e9-5c83f1a7d264"
    assert [each.rule for each in scanned(uuid.encode())] == ["uuid"]
    assert not scanned(zip_of(("a.xml", uuid), ("b.png", NOISE)), name=f"{uuid}/LESSONS.md")


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_zip_is_read_whichever_method_packed_it(method):
    assert scanned(zip_of(("a.md", LEAK), method=method)) == scanned(zip_of(("a.md", LEAK))) != []


UNREADABLE = {
    "zip that is cut": (zip_of(("a", NOISE))[:-40], "damaged or cut short"),
    "tar with a bad header": (plain_tar(("a", ""))[:512] + NOISE, "damaged or cut short"),
    "zip of Deflate64": (
        zip_of(("a", "text"), method=zipfile.ZIP_BZIP2).replace(b"\0\0\x0c\0", b"\0\0\x09\0"),
        "compressed by a method",
    ),
    "7z": (b"7z\xbc\xaf\x27\x1c" + NOISE, "a kind of archive"),
    "too deep": (wrapped(LEAK.encode() * 50, 20), "inside too many archives"),
    "inner archive": (zip_of(("b.gz", gzip.compress(NOISE)[:99])), "the archive's b.gz cannot be read"),
}


@pytest.mark.parametrize(("data", "cause"), UNREADABLE.values(), ids=UNREADABLE)
def test_archive_that_cannot_be_read_whole_is_named(data, cause):
    [finding] = scanned(data)
    assert (finding.rule, cause in finding.message) == ("not-scanned", True)


@pytest.mark.parametrize(
    "data",
    [encrypted(zip_of(("closed", "text"), ("a.md", LEAK))), tar_of(("a.md", LEAK), ("b", NOISE))[:-50_000]],
    ids=["encrypted", "cut"],
)
def test_the_rest_of_such_an_archive_is_scanned(data):
    assert [each.rule for each in scanned(data)] == ["token", "not-scanned"]


def test_damage_at_any_byte_raises_nothing():
    for whole in (zip_of(("a.md", LEAK)), tar_of(("a.md", LEAK)), bz2.compress(b"a"), lzma.compress(b"a")):
        for position in range(12, len(whole)):
            damaged = whole[:position] + bytes([whole[position] ^ 0xFF]) + whole[position + 1 :]
            assert {each.rule for each in scanned(damaged)} <= {"token", "not-scanned"}
            assert "not-scanned" in {each.rule for each in scanned(whole[:position])}


def test_limits_hold_for_all_levels_together(monkeypatch):
    monkeypatch.setattr(unpacking, "MOST_BYTES", 3 << 20)
    monkeypatch.setattr(unpacking, "MOST_ENTRIES", 20)
    large, many = gzip.compress(bytes(1 << 20)), zip_of(*((str(number), "") for number in range(9)))
    for inner, cause in ((large, "it unpacks to more than 3 MiB"), (many, "it has more than 20 entries")):
        assert messages(zip_of(("a", inner))) == []
        outer = zip_of(*((name, inner) for name in "abcd"))
        assert messages(outer) == [f"the archive cannot be read whole, as {cause}"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", [tarfile.REGTYPE, tarfile.GNUTYPE_LONGNAME])
def test_bomb_takes_little_memory(kind):
    header = tarfile.TarInfo("a")
    header.size, header.type = 2 << 30, kind
    bomb = gzip.compress(header.tobuf()) + gzip.compress(bytes(16 << 20)) * 128
    tracemalloc.start()
    try:
        [finding] = scanned(bomb)
        assert (finding.rule, tracemalloc.get_traced_memory()[1] < 64 << 20) == ("not-scanned", True)
    finally:
        tracemalloc.stop()


@pytest.fixture
def shared(home):
    home.write("patterns", "zorvath\n")
    home.configure("mine", "team shared = true", more='[leaks]\npatterns_file = "~/patterns"')
    home.skill("mine/a")
    return home


PLANTED = {
    "file's name": (f"{TOKEN}.md", "Fine."),
    "folder's name": (f"{TOKEN}/logo.png", b"\x89PNG\0"),
    "pattern in a name": ("zorvath-notes.md", "Fine."),
    "archive": ("notes.docx", document([TOKEN])),
    "pattern in an archive": ("notes.tgz", tar_of(("zorvath.md", "Fine."))),
}


@pytest.mark.parametrize(("name", "content"), PLANTED.values(), ids=PLANTED)
def test_check_and_hook_report_it_and_never_repeat_it(shared, name, content):
    shared.write(f"team/b/{name}", content)
    shared.git("team", "init")
    shared.git("team", "add", "-A")
    for options in ((), ("--json",), ("--sarif",), ("--staged",)):
        result = shared.run("check", "leaks", *options, code=1, cwd=shared / "team")
        said = result.stdout + result.stderr
        assert (", in " in said, TOKEN in said, "zorvath" in said) == (True, False, False)


@pytest.mark.parametrize(("name", "content"), PLANTED.values(), ids=PLANTED)
def test_gate_stops_it(shared, name, content):
    shared.write(f"mine/a/{name}", content)
    assert (
        "would be shared, and would leak" in shared.run("move", "a", "--root", "team", "--yes", code=1).stderr
    )
    assert codes(shared.json("export", "a", "--zip", "--to", "out", code=1)) == ["leak"]
    assert [*(shared / "team").iterdir(), *(shared / "out").iterdir()] == []


def test_name_of_the_folder_that_is_scanned_is_not_shared(shared):
    shared.skill("zorvath/b")
    assert shared.json("check", "leaks", "~/zorvath")["findings"] == []


def test_gate_passes_a_name_and_an_entry_that_are_there_already_and_no_new_one(shared):
    shared.skill("team/zorvath/b")
    shared.write("team/zorvath/b/a.zip", zip_of(("a.md", LEAK)))
    shared.sync()
    shared.write("team/zorvath/b/a.zip", zip_of(("a.md", LEAK), ("b.md", OTHER_TOKEN)))
    shared.sync()
    shared.run("restore", "b", "--yes")
    assert "b.md" in shared.run("undo", "--yes", code=1).stderr


def test_check_and_gate_name_an_archive_that_they_cannot_read(shared):
    shared.write("mine/a/kit.zip", encrypted(zip_of(("notes.md", "text"))))
    reason = "the archive's notes.md cannot be read whole, as it is encrypted"
    assert reason in shared.run("export", "a", "--to", "out").stderr
    assert reason in shared.run("move", "a", "--root", "team", "--yes").stdout
    report = shared.json("check", "leaks", "--strict", code=1)
    assert report["not_scanned"] == [{"path": str(shared / "team/a/kit.zip"), "reason": reason}]
    assert report["findings"] == []


@pytest.mark.slow
def test_staged_file_of_any_size_is_scanned(shared):
    shared.write("team/large.bin", bytes(101 << 20) + TOKEN.encode())
    shared.git("team", "init")
    shared.git("team", "add", "-A")
    result = shared.run("check", "leaks", "--staged", "--json", code=1, cwd=shared / "team")
    assert [each["rule"] for each in json.loads(result.stdout)["findings"]] == ["token"]


@pytest.mark.parametrize(
    ("archive", "kinds"),
    [
        (tar_of(("setup.sh", "true")), ["script"]),
        (encrypted(zip_of(("notes.md", "text"))), ["script"]),
        (document(["Fine."]), []),
    ],
    ids=["program", "encrypted", "document"],
)
def test_archive_that_may_hold_a_program_is_a_capability(shared, archive, kinds):
    shared.write("mine/a/kit", archive)
    assert [each["kind"] for each in shared.json("show", "a")["capabilities"]] == kinds
