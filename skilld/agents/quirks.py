"""The things about a skill that some agent trips over, and how much an agent takes in."""

from enum import StrEnum
from typing import NamedTuple


class Trait(StrEnum):
    """The values are lint's rule names."""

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
    BAD_YAML = "bad-yaml"
    NO_NAME = "no-name"
    NO_DESCRIPTION = "no-description"
    LONG_DESCRIPTION = "long-description"
    SPACE_IN_NAME = "space-in-name"
    NON_ASCII_NAME = "non-ascii-name"
    SYMBOL_IN_NAME = "symbol-in-name"
    LONG_NAME = "long-name"
    IN_CATEGORY = "in-category"
    IN_LINKED_FOLDER = "in-linked-folder"
    INNER_SKILL = "inner-skill"
    # These are choices, not faults. They keep a loaded skill out of some agents' lists.
    CONDITIONAL = "conditional"
    NO_COMMAND = "no-command"
    NO_MODEL = "no-model"
    INERT = "inert"


class Quirks(NamedTuple):
    refuses: tuple[Trait, ...] = ()
    hides: tuple[Trait, ...] = ()  # loaded, but kept from the model
    unlisted: tuple[Trait, ...] = ()  # loaded, but absent from the probe's answer
    loads_inner_skills: bool = False
    most_skills: int | None = None  # for each folder; it drops the rest silently
    budget: int | None = None  # characters of names and descriptions that reach the model
    built_in: int = 0  # how many of those its own skills take
    past_budget: str = "it shows the model names only"
