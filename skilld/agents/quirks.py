"""Describes what makes an agent skip a skill, and how many skills an agent can take."""

from enum import StrEnum
from typing import NamedTuple


class Trait(StrEnum):
    """A property of a skill that some agent treats specially. The values are also the names of lint rules."""

    LOWER_CASE_FILE = "lower-case-file"
    SYMLINKED_FILE = "symlinked-file"
    HARD_LINKED_FILE = "hard-linked-file"
    HUGE_FILE = "huge-file"
    UTF16 = "utf-16"
    NOT_UTF8 = "not-utf-8"
    BYTE_ORDER_MARK = "byte-order-mark"
    NO_FRONTMATTER = "no-frontmatter"
    UNQUOTED_COLON = "unquoted-colon"
    UNCLOSED_BRACKET = "unclosed-bracket"
    SYMBOL_FIRST = "symbol-first"
    STRAY_QUOTE = "stray-quote"
    LOOSE_VALUE = "loose-value"
    REPEATED_KEY = "repeated-key"
    NUMBER_FOR_TEXT = "number-for-text"
    LIST_DESCRIPTION = "list-description"
    LIST_HINT = "list-hint"
    UNINDENTED_LINE = "unindented-line"
    BAD_YAML = "bad-yaml"
    DROPPED_FIELDS = "dropped-fields"
    NO_NAME = "no-name"
    NO_DESCRIPTION = "no-description"
    LONG_DESCRIPTION = "long-description"
    SPACE_IN_NAME = "space-in-name"
    NON_ASCII_NAME = "non-ascii-name"
    SYMBOL_IN_NAME = "symbol-in-name"
    LONG_NAME = "long-name"
    NAME_FORMAT = "name-format"
    IN_CATEGORY = "in-category"
    IN_LINKED_FOLDER = "in-linked-folder"
    INNER_SKILL = "inner-skill"
    # These are choices, not faults. They keep a loaded skill out of some agents' lists.
    CONDITIONAL = "conditional"
    NO_COMMAND = "no-command"
    NO_MODEL = "no-model"
    MANUAL_IN_CODEX = "manual-in-codex"
    INERT = "inert"


# What every agent refuses that gives the frontmatter to a YAML parser, and wants text for its values.
NOT_YAML_TEXT = (
    Trait.UNCLOSED_BRACKET,
    Trait.SYMBOL_FIRST,
    Trait.STRAY_QUOTE,
    Trait.LOOSE_VALUE,
    Trait.NUMBER_FOR_TEXT,
    Trait.LIST_DESCRIPTION,
    Trait.BAD_YAML,
)


class Quirks(NamedTuple):
    """How one agent treats skills with certain traits, and what its limits are."""

    refuses: tuple[Trait, ...] = ()  # a skill with one of these is not loaded
    hides: tuple[Trait, ...] = ()  # it is loaded, but not shown to the model
    unlisted: tuple[Trait, ...] = ()  # it is loaded, but missing from the probe's answer
    loads_inner_skills: bool = False  # whether it also loads a skill that is inside another skill
    most_skills: int | None = None  # in each folder; it drops the rest without a message
    # How many bytes of a project's instructions it reads by default, and the setting that raises that.
    instruction_limit: tuple[int, str] | None = None
