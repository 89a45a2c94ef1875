"""Tells the programs among a skill's files, and the files that hold no text."""

import os

from skilld.text import decode, wide_encoding

_SOURCE_ENDINGS = (
    *(".sh", ".bash", ".zsh", ".fish", ".command", ".ps1", ".psm1", ".bat", ".cmd", ".vbs", ".applescript"),
    *(".py", ".ipynb", ".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".rb", ".pl", ".php", ".lua", ".r"),
    *(".jsx", ".tsx", ".go", ".rs", ".swift", ".java", ".kt", ".kts", ".c", ".cpp", ".cs", ".awk", ".mk"),
)
_COMPILED_ENDINGS = (".exe", ".dll", ".jar", ".class", ".pyc", ".pyz", ".whl", ".scpt")
# These name the commands that a build tool or a package manager runs.
_RECIPE_NAMES = ("makefile", "justfile", "dockerfile", "package.json")
# A script's first line, and then ELF, WebAssembly and two kinds of Mach-O.
_PROGRAM_STARTS = (b"#!", b"\x7fELF", b"\0asm", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
# Files that have been on Windows or on a FAT disk are often all executable.
_TEXT_DOCUMENT_ENDINGS = (".md", ".txt", ".json", ".yaml", ".yml", ".toml", ".csv", ".xml", ".xsd", ".html")
_PROBE_BYTES = 8000  # as in git


def is_program(name: str, is_executable: bool, data: bytes) -> bool:
    """Tell whether a file is a program, by its name, its first bytes or its mode."""
    folded = os.path.basename(name).casefold()
    if folded.endswith((*_SOURCE_ENDINGS, *_COMPILED_ENDINGS)) or folded in _RECIPE_NAMES:
        return True
    if data.startswith(_PROGRAM_STARTS):
        return True
    return is_executable and not (folded.endswith(_TEXT_DOCUMENT_ENDINGS) or is_binary(name, data))


def is_binary(name: str, data: bytes) -> bool:
    """Tell whether a file holds no text. One stray NUL does not hide a document or a script."""
    if name.casefold().endswith((*_SOURCE_ENDINGS, *_TEXT_DOCUMENT_ENDINGS)) or data.startswith(b"#!"):
        return False
    start = decode(data[:_PROBE_BYTES])
    # Nearly any two bytes are a character in UTF-16, so data that is taken for that has few faults.
    most_faults = len(start) / (100 if wide_encoding(data) else 10)
    # A PDF can begin with many lines of text.
    return "\0" in start or start.startswith("%PDF-") or start.count("\ufffd") > most_faults
