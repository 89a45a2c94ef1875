"""Describes Qwen Code: its folders, how to probe it, and what it records."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from skilld.agents.model import (
    Agent,
    Answer,
    Call,
    Environment,
    Folders,
    Loaded,
    Probe,
    ProbeFolders,
    Question,
    Records,
    Reply,
    json_list,
    skill_expanded_in,
)
from skilld.agents.quirks import Quirks, Trait
from skilld.agents.settings import Switch, items, read_settings, table

if TYPE_CHECKING:
    from skilld.agents.context import Recipe

# Each of these lists overrides those before it.
_SWITCH_KEYS = {"skills.defaultDisabled": "off", "skills.enabled": "on", "skills.disabled": "off"}


def folders(env: Environment) -> Folders:
    return Folders.at(env.moved("QWEN_HOME") or env.path(".qwen"), env.common)


def ask(_: ProbeFolders) -> Question:
    # Qwen needs a provider to start. /status is answered locally, so the address is never called.
    return Question(
        ("--auth-type", "openai", "--output-format", "json", "--chat-recording=false", "/status"),
        {"OPENAI_API_KEY": "none", "OPENAI_MODEL": "none", "OPENAI_BASE_URL": "http://127.0.0.1:9"},
        {"privacy": {"usageStatisticsEnabled": False}, "general": {"enableAutoUpdate": False}},
    )


def read(reply: Reply) -> Answer:
    start = json_list(reply.stdout)[0]
    return Answer(tuple(map(Loaded, start["slash_commands"])), version=start.get("qwen_code_version"))


def switches(folders: Folders) -> Iterator[Switch]:
    file = f"{folders.home}/settings.json"
    settings = read_settings(file)
    for key, state in _SWITCH_KEYS.items():
        for name in items(settings, key):
            if isinstance(name, str) and name.strip():
                yield Switch(name.strip(), state, file, key)


def calls(record: dict[str, Any]) -> Iterator[Call]:
    """Yield the skills that the model calls with its tool, and those that the user calls as `/NAME`."""
    if "message" not in record:
        return
    for part in record["message"]["parts"]:
        if part.get("functionCall", {}).get("name") == "skill":
            yield Call(part["functionCall"]["args"]["skill"], record.get("uuid"))
        elif record.get("type") == "user" and (skill := skill_expanded_in(part.get("text", ""))):
            yield Call(skill, record.get("uuid"))


_SETTINGS = ("model.name", "skills.disabled", "skills.defaultDisabled", "skills.enabled")


def recipe() -> "Recipe":
    """Return how to measure what Qwen Code's model gets."""
    import html

    from skilld.agents.context import ANY_MODEL, Budget, Carried, Recipe, Setting, Start, read_xml_list

    def start(setting: Setting) -> Start:
        variables = {
            "OPENAI_BASE_URL": f"{setting.url}/v1",
            "OPENAI_API_KEY": "none",
            "OPENAI_MODEL": setting.choices.text("model.name") or ANY_MODEL,
        }
        settings = {"privacy": {"usageStatisticsEnabled": False}, "general": {"enableAutoUpdate": False}}
        arguments = ("--auth-type", "openai", "--chat-recording=false", "-p", setting.prompt)
        return Start(arguments, variables, {"settings.json": settings})

    def entry(name: str, description: str, _: str) -> str:
        return (
            f"<skill>\n<name>\n{name}\n</name>\n"
            f"<description>\n{html.escape(description)} (user)\n</description>\n"
            "<location>\nuser\n</location>\n</skill>\n"
        )

    return Recipe(
        carried=Carried({"settings.json": _SETTINGS}),
        start=start,
        read=read_xml_list,
        leaves_out=(Trait.NO_MODEL, Trait.INERT, Trait.CONDITIONAL),
        budget=Budget(
            characters=lambda _: 8_000,
            own=lambda _: 5_900,
            entry=entry,
            past_it="it sends only the first line of each description",
            is_at_risk=lambda description: "\n" in description.strip(),
            to_do="Put each description on one line",
        ),
    )


AGENT = Agent(
    name="qwen",
    title="Qwen Code",
    folders=folders,
    variables=("QWEN_HOME",),
    project=".agents/skills",
    quirks=Quirks(
        refuses=(
            Trait.UTF16,
            Trait.NO_FRONTMATTER,
            Trait.NO_NAME,
            Trait.NO_DESCRIPTION,
            Trait.SPACE_IN_NAME,
            Trait.SYMBOL_IN_NAME,
            Trait.IN_CATEGORY,
        ),
        unlisted=(Trait.NO_COMMAND,),
    ),
    probe=Probe("qwen", ask, read, lists_built_in_skills=True),
    recipe=recipe,
    switches=switches,
    switch_applies=lambda switch, name, _: switch.skill.lower() == name.lower(),
    records=Records(
        ("projects/*/chats/**/*.jsonl", "projects/*/subagents/*/*.jsonl"),
        (b'"skill"', b"Base directory for this skill"),
        calls,
    ),
    servers=lambda folders: table(read_settings(f"{folders.home}/settings.json"), "mcpServers"),
)
