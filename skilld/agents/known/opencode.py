"""Describes OpenCode: its folders, how to probe it, and what it records."""

import json
from collections.abc import Iterator
from typing import Any

from skilld.agents.context import ANY_MODEL, Recipe, read_xml_list
from skilld.agents.model import (
    Agent,
    Call,
    Database,
    Environment,
    Folders,
    Tables,
    skill_expanded_in,
    skills_loaded_by,
)
from skilld.agents.plugins import Plugin
from skilld.agents.probes import Answer, Loaded, Probe, Reply, Setting, Start, json_list
from skilld.agents.quirks import NOT_YAML_TEXT, Quirks, Trait
from skilld.agents.settings import Switch, names_in, read_settings, table
from skilld.index import LOAD

_QUIET = {
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
    "npm_config_offline": "true",
}
_BUILT_IN = ("<built-in>", "builtin")  # the place of such a skill in OpenCode, and in Kilo
_PORT = "4096"  # always free, as the server runs in a private network


def variables(prefix: str) -> tuple[str, ...]:
    """Return the variables that change the folders of OpenCode, or of a program that is derived from it."""
    own = ("CONFIG_DIR", "DISABLE_EXTERNAL_SKILLS", "DISABLE_CLAUDE_CODE", "DISABLE_CLAUDE_CODE_SKILLS")
    return ("XDG_CONFIG_HOME", *(f"{prefix}_{name}" for name in own))


def external_folders(env: Environment, prefix: str) -> tuple[str, ...]:
    """Return the other agents' skills folders that it reads."""
    if env.is_on(f"{prefix}_DISABLE_EXTERNAL_SKILLS"):
        return ()
    if env.is_on(f"{prefix}_DISABLE_CLAUDE_CODE") or env.is_on(f"{prefix}_DISABLE_CLAUDE_CODE_SKILLS"):
        return (env.common,)
    return env.common, env.claude


def folders(env: Environment) -> Folders:
    """Return folders that serve both versions. Only version 1 still reads the usual one once it is moved."""
    usual, external = env.xdg_config("opencode"), external_folders(env, "OPENCODE")
    home = env.moved("OPENCODE_CONFIG_DIR") or usual
    if home == usual:
        return Folders.at(home, *external)
    return Folders.at(home, *external, f"{usual}/skills")._replace(other_homes=(usual,))


def ask(_: Setting) -> Start:
    return Start(("debug", "skill", "--pure"), _QUIET)


def read(reply: Reply) -> Answer:
    skills = (Loaded(skill["name"], skill["location"]) for skill in json_list(reply.stdout))
    return Answer(tuple(skill for skill in skills if skill.path not in _BUILT_IN))


def ask_version_2(_: Setting) -> Start:
    """Return the question for OpenCode 2, which lists its skills only through its server.

    The server answers at once, with the skills that it has found so far. Its list of plugins stays empty
    until all of them have run, and one of those loads the skills.
    """
    get = ("api", "--server", f"http://127.0.0.1:{_PORT}", "GET")
    return Start(
        (*get, "/api/skill"),
        {**_QUIET, "OPENCODE_PASSWORD": "none"},
        needs_private_network=True,
        server=("serve", "--hostname", "127.0.0.1", "--port", _PORT),
        ready=(*get, "/api/plugin"),
        ready_text='"active"',
    )


def read_version_2(reply: Reply) -> Answer:
    skills = (Loaded(skill["id"], skill["path"]) for skill in json.loads(reply.stdout)["data"])
    return Answer(tuple(skill for skill in skills if not (skill.path or "").startswith("/builtin/")))


def switches(folders: Folders, program: str = "opencode") -> Iterator[Switch]:
    homes = (*folders.other_homes, folders.home)
    for file in (f"{home}/{program}.{ending}" for home in homes for ending in ("json", "jsonc")):
        rules = table(read_settings(file), "permission").get("skill", {})
        if not isinstance(rules, dict):  # one rule for all skills
            rules = {"*": rules}
        for pattern, rule in rules.items():
            yield Switch(pattern, "off" if rule == "deny" else str(rule), file, "permission.skill")


def plugins(folders: Folders) -> Iterator[Plugin]:
    for name in names_in(f"{folders.home}/plugins"):
        if name.endswith((".js", ".ts")):
            yield Plugin(name.rpartition(".")[0], installed=True, enabled=True)


def calls_in_part(part: dict[str, Any]) -> Iterator[Call]:
    """Yield the call in a part of one of version 1's messages: the model's tool, or the user's `/NAME`."""
    if part["type"] == "tool" and part["tool"] == "skill":
        yield Call(part["state"]["input"].get("name"), part.get("callID"))
    elif part["type"] == "tool":
        yield from (Call(name, part.get("callID")) for name in skills_loaded_by(part["state"].get("input")))
    elif part["type"] == "text" and (skill := skill_expanded_in(part["text"])):
        yield Call(skill)


def calls_in_message(message: dict[str, Any]) -> Iterator[Call]:
    """Yield the calls in one of version 2's messages, which may have been migrated from version 1."""
    if message["type"] == "skill":
        yield Call(message["skill"])
    elif message["type"] == "user":
        yield from (Call(skill["id"]) for skill in message.get("skills", ()))
        if skill := skill_expanded_in(message["text"]):
            yield Call(skill)
    elif message["type"] == "assistant":
        for part in message["content"]:
            is_call = part["type"] == "tool" and part["name"] == "skill"
            if is_call and isinstance(
                given := part["state"]["input"], dict
            ):  # it is text until it is complete
                yield Call(given.get("id") or given.get("name"), part["id"])
            elif part["type"] == "tool":
                yield from (Call(name, part["id"]) for name in skills_loaded_by(part["state"].get("input")))


_MAY_HOLD_A_CALL = (
    f"""instr(data, '"skill') OR instr(data, '{LOAD}') OR instr(data, 'Base directory for this skill')"""
)
TABLES_1 = Tables(
    name="part",
    sessions="SELECT id, directory, time_created, time_updated FROM session",
    records=f"SELECT session_id, message_id, time_created, data FROM part WHERE {_MAY_HOLD_A_CALL}",
    calls=calls_in_part,
)
_TABLES_2 = Tables(
    name="session_v2",
    sessions="SELECT id, directory, time_created, time_updated FROM session_v2",
    records="SELECT session_id, id, time_created, iif(json_valid(data), json_set(data, '$.type', type), data)"
    f" FROM session_message WHERE {_MAY_HOLD_A_CALL}",
    calls=calls_in_message,
)


_SETTINGS = ("model", "permission.skill", "permission.skill.*")


def start(setting: Setting) -> Start:
    model = setting.choices.text("model").partition("/")[2] or ANY_MODEL
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{setting.url}/v1", "apiKey": "none"},
        "models": {model: {}},
    }
    is_version_1 = setting.version.startswith(("0.", "1."))
    mode = "--pure" if is_version_1 else "--standalone"
    return Start(
        arguments=("run", mode, "--title", "skills", "--model", f"stand-in/{model}", setting.prompt),
        variables=_QUIET,
        files={"opencode.json": {"provider": {"stand-in": provider}}},
        needs_private_network=not is_version_1,  # it looks for model servers on this machine
    )


_RECIPE = Recipe(
    settings={"opencode.json": _SETTINGS, "opencode.jsonc": _SETTINGS},
    start=start,
    read=read_xml_list,
)


_VERSION_1 = Agent(
    name="opencode",
    title="OpenCode",
    folders=folders,
    variables=variables("OPENCODE"),
    project=".agents/skills",
    quirks=Quirks(
        refuses=(
            *NOT_YAML_TEXT,
            Trait.UTF16,
            Trait.NO_FRONTMATTER,
            Trait.REPEATED_KEY,
            Trait.NO_NAME,
        ),
        hides=(Trait.NO_DESCRIPTION,),
        loads_inner_skills=True,
    ),
    probe=Probe("opencode", ask, read),
    recipe=_RECIPE,
    switches=switches,
    records=Database("opencode/opencode.db", (TABLES_1, _TABLES_2)),
    plugins=plugins,
    servers=lambda folders: table(read_settings(f"{folders.home}/opencode.json"), "mcp"),
)

_VERSION_2 = _VERSION_1._replace(
    quirks=_VERSION_1.quirks._replace(
        refuses=tuple(set(_VERSION_1.quirks.refuses) - {Trait.UTF16, Trait.NO_FRONTMATTER, Trait.NO_NAME}),
        loads_inner_skills=False,
    ),
    probe=Probe("opencode", ask_version_2, read_version_2),
)
AGENT = _VERSION_1._replace(successor=(2, _VERSION_2))
