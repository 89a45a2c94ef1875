import pytest

from skilld import agents
from skilld.base.paths import locate
from skilld.base.problems import InputError
from skilld.config.load import read_config
from tests.support.home import REPOSITORY, snapshot


def read(home, content, **variables):
    home.write(home.config, content)
    return read_config(locate(), variables, agents.registry())


EXAMPLE = (REPOSITORY / "config.example.toml").read_text()


def test_example_sets_every_section(home):
    config = read(home, EXAMPLE)
    assert [(root.name, root.managed, root.shared) for root in config.roots] == [
        ("host", True, False),
        ("team", False, True),
    ]
    assert config.targets[0].cwd == str(home / ".bot/sessions")
    assert (config.daemon.rescan, config.discovery.interval) == (60, 3600)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_config_reads_the_same_however_it_was_saved(home, encoding):
    saved = ("\n" + EXAMPLE.rstrip()).replace("\n", "\r\n").encode(encoding)
    assert read(home, saved)._replace(text="") == read(home, EXAMPLE)._replace(text="")


def test_paths_expand_and_roots_get_names(home):
    paths = ["~/skills", "$BASE/bot/skills", "${BASE}/x/bot/skills", "../near", "/a$$b"]
    config = read(home, "".join(f'[[roots]]\npath = "{path}"\n' for path in paths), BASE="/base")
    assert [(root.name, root.path) for root in config.roots] == [
        ("managed", str(home.managed)),
        ("skills", str(home / "skills")),
        ("bot", "/base/bot/skills"),
        ("bot-2", "/base/x/bot/skills"),
        ("near", str(home / ".config/near")),
        ("a$b", "/a$b"),
    ]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("agnets = []", ["`agnets`", "Did you mean agents?"]),
        ('agents = ["cluade"]', ["cluade", "Did you mean claude?"]),
        ('agents = "claude"', ["`agents`", "a list"]),
        ("agents = [1]", ["`agents`", "text"]),
        ("\n\nagents = [", ["not valid TOML"]),
        ('\n[[roots]]\npath = ~/x"', ["line 3"]),
        ("x = " + "[" * 5000, ["not valid TOML"]),
        ('[roots]\npath = "x"', ["double brackets"]),
        ('roots = ["x"]', ["[[roots]]"]),
        ('[[roots]]\nname = "x"', ["`path` in [[roots]] number 1", "missing"]),
        ('[[roots]]\npath = ""', ["`path`", "empty"]),
        ('[[roots]]\npath = "a\\u0000"', ["`path`"]),
        ('[[roots]]\npath = "$NOPE/x"', ["$NOPE", "not set"]),
        ('[[roots]]\npath = "~nobody-here/x"', ["`path`", "nobody-here"]),
        ('[[roots]]\npath = "x"\nshared = "yes"', ["`shared`", "true or false"]),
        ('[[roots]]\npath = "x"\nagents = []', ["top of the file"]),
        ('[[roots]]\npath = "x"\n[[roots]]\npath = "y"\nmanaged = true', ["number 2", "first root"]),
        ('[[roots]]\npath = "x"\nname = "managed"', ["repeats", "managed = true"]),
        ('[[targets]]\npath = "x"\ncwd = "y"', ["`cwd`", "agent"]),
        ("[skills.x]\nagents = []\nskip_agents = []", ["[skills.x]", "one of the two"]),
        ("[skills]\nx = 1", ["`skills.x`"]),
        ('[skills]\n"" = 1', ["`skills.`"]),
        ("[daemon]\nrescan = 60", ["`rescan` in [daemon]", '"60s"']),
        ('[daemon]\nrescan = "0s"', ["`rescan`"]),
        ('[daemon]\nwatch = "pol"', ["Did you mean poll?"]),
        ("version = 2", ["Upgrade"]),
    ],
)
def test_bad_config_names_the_fault_and_changes_nothing(home, content, words):
    home.write(home.config, content)
    before = snapshot(home.path)
    said = home.run("sync", code=2).stderr
    assert all(word in said for word in ["~/.config/skilld/config.toml", *words]), said
    assert snapshot(home.path) == before


def test_config_in_windows_1252_is_refused_with_the_cause(home):
    with pytest.raises(InputError, match="it is not UTF-8") as refusal:
        read(home, '[[roots]]\npath = "~/café"\n'.encode("cp1252"))
    assert str(refusal.value.problem.remedy) == "Save it as UTF-8."
