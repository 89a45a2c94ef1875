import json
import subprocess
import sys

from skilld.base.codec import encode
from skilld.skills.readings import Reader, StoredReadings

READ_UNCHANGED = """
import json, os, sys
from skilld.skills.readings import Reader, StoredReadings
from skilld.base.codec import decode
import skilld.skills.sources, skilld.skills.scan
folder, status = sys.argv[1], os.stat(sys.argv[1] + "/SKILL.md")
reader = Reader(decode(StoredReadings, json.load(sys.stdin)), status.st_ctime_ns + 10**10)
print(reader.read(folder, status, "r").name, *sys.modules)
"""


def test_unchanged_skill_is_read_without_loading_a_parser(home):
    folder = home.skill("r/x", name="one")
    reader = Reader({}, 0)
    reader.read(str(folder), (folder / "SKILL.md").stat(), "r")
    stored = json.dumps(encode(reader.readings, StoredReadings))
    output = subprocess.check_output([sys.executable, "-c", READ_UNCHANGED, folder], input=stored, text=True)
    name, *modules = output.split()
    assert name == "one"
    assert not {"yaml", "skilld.skills.frontmatter"} & set(modules)


def test_skill_in_windows_1252_is_linked_with_a_warning_that_names_the_cause(library):
    folder = library.skill("team/menu")
    (folder / "SKILL.md").write_bytes("---\nname: menu\ndescription: Café.\n---\n".encode("cp1252"))
    [problem] = json.loads(library.run("sync", "--json").stdout)["problems"]
    assert "SKILL.md: it is not UTF-8" in problem["message"]
    assert (problem["code"], problem["remedy"]) == ("frontmatter", "Save it as UTF-8.")
    assert "menu" in library.links(library.claude)
