"""Describes OpenCode: its folders, how to probe it, and what it records."""

import json
from collections.abc import Iterator

from skilld.agents.model import Agent, Environment, Folders
from skilld.agents.probing import Answer, Loaded, Probe, ProbeFolders, Question, Reply, json_list
from skilld.agents.quirks import Quirks, Trait
from skilld.agents.records import Database, Plugin
from skilld.agents.settings import Switch, names_in, read_settings, table

_QUIET = {"OPENCODE_DISABLE_AUTOUPDATE": "1", "OPENCODE_DISABLE_MODELS_FETCH": "1"}
_PORT = "4096"  # always free, as the server runs in a private network


def folders(env: Environment) -> Folders:
    if env.variables.get("OPENCODE_DISABLE_CLAUDE_CODE_SKILLS", "").lower() in ("1", "true"):
        return Folders.at(env.xdg_config("opencode"), env.common)
    return Folders.at(env.xdg_config("opencode"), env.common, env.claude)


def ask(_: ProbeFolders) -> Question:
    return Question(("debug", "skill", "--pure"), _QUIET)


def read(reply: Reply) -> Answer:
    skills = (Loaded(skill["name"], skill["location"]) for skill in json_list(reply.stdout))
    return Answer(tuple(skill for skill in skills if skill.path != "<built-in>"))


def ask_version_2(_: ProbeFolders) -> Question:
    """Return the question for OpenCode 2, which lists its skills only through its server.

    The server answers at once, with the skills that it has found so far. Its list of plugins stays empty
    until all of them have run, and one of those loads the skills.
    """
    get = ("api", "--server", f"http://127.0.0.1:{_PORT}", "GET")
    return Question(
        (*get, "/api/skill"),
        {**_QUIET, "OPENCODE_PASSWORD": "none"},
        server=("serve", "--hostname", "127.0.0.1", "--port", _PORT),
        ready=(*get, "/api/plugin"),
        ready_text='"active"',
    )


def read_version_2(reply: Reply) -> Answer:
    skills = (Loaded(skill["id"], skill["path"]) for skill in json.loads(reply.stdout)["data"])
    return Answer(tuple(skill for skill in skills if not (skill.path or "").startswith("/builtin/")))


def switches(folders: Folders, program: str = "opencode") -> Iterator[Switch]:
    for file in (f"{folders.home}/{program}.json", f"{folders.home}/{program}.jsonc"):
        rules = table(read_settings(file), "permission").get("skill", {})
        if not isinstance(rules, dict):  # one rule for all skills
            rules = {"*": rules}
        for pattern, rule in rules.items():
            yield Switch(pattern, "off" if rule == "deny" else str(rule), file, "permission.skill")


def plugins(folders: Folders) -> Iterator[Plugin]:
    for name in names_in(f"{folders.home}/plugins"):
        if name.endswith((".js", ".ts")):
            yield Plugin(name.rpartition(".")[0], installed=True, enabled=True)


_RECORDS = Database(
    file="opencode/opencode.db",
    sessions="SELECT id, directory, time_created, time_updated FROM session",
    calls="SELECT session_id, id, time_created, json_extract(data, '$.state.input.name') FROM part"
    " WHERE CASE WHEN instr(data, '\"skill\"') AND json_valid(data)"
    " THEN json_extract(data, '$.type') = 'tool' AND json_extract(data, '$.tool') = 'skill' END",
)


_VERSION_1 = Agent(
    name="opencode",
    title="OpenCode",
    folders=folders,
    variables=("XDG_CONFIG_HOME", "OPENCODE_DISABLE_CLAUDE_CODE_SKILLS"),
    project=".agents/skills",
    quirks=Quirks(
        refuses=(
            Trait.UTF16,
            Trait.NO_FRONTMATTER,
            Trait.UNCLOSED_BRACKET,
            Trait.SYMBOL_FIRST,
            Trait.STRAY_QUOTE,
            Trait.LOOSE_VALUE,
            Trait.REPEATED_KEY,
            Trait.NUMBER_FOR_TEXT,
            Trait.LIST_DESCRIPTION,
            Trait.BAD_YAML,
            Trait.NO_NAME,
        ),
        hides=(Trait.NO_DESCRIPTION,),
        loads_inner_skills=True,
    ),
    probe=Probe("opencode", ask, read),
    switches=switches,
    records=_RECORDS,
    plugins=plugins,
    servers=("opencode.json", "mcp"),
)

_VERSION_2 = _VERSION_1._replace(
    quirks=_VERSION_1.quirks._replace(
        refuses=tuple(set(_VERSION_1.quirks.refuses) - {Trait.UTF16, Trait.NO_FRONTMATTER, Trait.NO_NAME})
    ),
    probe=Probe("opencode", ask_version_2, read_version_2, needs_private_network=True),
)
AGENT = _VERSION_1._replace(successor=(2, _VERSION_2))
