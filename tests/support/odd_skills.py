"""Skills with each of the things that agents trip over, and a few that look as if they might."""

import os

PROBED = ["claude", "codex", "gemini", "opencode", "openclaw", "copilot", "qwen", "pi"]
PROBED += ["kilo", "cline", "droid", "vibe"]

OPENCODE_2 = "opencode2"  # its other program's name, which the tests use to tell it from version 1


def agent_of(case):
    return "opencode" if case == OPENCODE_2 else case


def front(name, description="Fine.", more=""):
    lines = [f"name: {name}" if name else "", f"description: {description}" if description else "", more]
    return "---\n" + "".join(f"{line}\n" for line in lines if line) + "---\nThe body.\n"


# The folder, the file, and the rules by which lint expects some agent to refuse it.
CASES = [
    ("plain", front("plain"), None),
    ("crlf", front("crlf").replace("\n", "\r\n"), None),
    ("folded", front("folded", ">\n  One\n  two."), None),
    ("Upper.dotted", front("Upper.dotted"), "name-format"),
    ("conditional", front("conditional", more='paths: ["*.py"]'), None),
    ("no-model", front("no-model", more="disable-model-invocation: true"), None),
    ("no-command", front("no-command", more="user-invocable: false"), None),
    ("twin-a", front("twin"), None),
    ("twin-b", front("twin"), None),
    ("outer", front("outer"), None),
    ("category/nested", front("nested"), None),
    ("symlinked", front("symlinked"), "symlinked-file"),
    ("hard-linked", front("hard-linked"), "hard-linked-file"),
    ("bom", front("bom").encode("utf-8-sig"), "byte-order-mark"),
    ("wide", front("wide").encode("utf-16"), "utf-16"),
    ("latin", front("latin", "Café.").encode("cp1252"), "not-utf-8"),
    ("huge", front("huge") + "x" * 260_000, "huge-file"),
    ("blank-first", "\n" + front("blank-first"), "no-frontmatter"),
    ("bare", "# A title\n\nText.\n", "no-frontmatter"),
    ("nameless", front(None), "no-name"),
    ("undescribed", front("undescribed", None), "no-description"),
    ("colon", front("colon", "Use when: asked"), "unquoted-colon"),
    ("bracket", front("bracket", "[draft"), "unclosed-bracket"),
    ("tick", front("tick", "`git` tips"), "symbol-first"),
    ("quote", front("quote", '"Say "hi" twice"'), "stray-quote dropped-fields"),
    ("hints", front("hints", more="argument-hint: [a] [b]"), "loose-value"),
    ("hint", front("hint", more="argument-hint: [file]"), "list-hint"),
    ("twice", front("twice", more="license: a\nlicense: b"), "repeated-key"),
    ("number", front("number", "123"), "number-for-text"),
    ("listed", front("listed", "[a, b]"), "list-description"),
    ("stray", front("stray", more="just text"), "bad-yaml dropped-fields"),
    (
        "wrapped",
        front("wrapped", '"One\ntwo."', "disable-model-invocation: true"),
        "unindented-line dropped-fields",
    ),
    ("wordy", front("wordy", "x" * 2000), "long-description"),
    ("spaced", front("two words"), "space-in-name"),
    ("accented", front("café"), "non-ascii-name"),
    ("symbol", front("c++"), "symbol-in-name"),
    ("long", front("n" * 70), "long-name"),
]

# Lines of frontmatter, and whether Claude drops every field because of them.
FAULTY_YAML = {
    "description: One and\ntwo.": True,
    'description: "One and\ntwo."': True,
    'description: "One and\n  two."': False,
    "description: |\n  One\ntwo": True,
    "description: Use when: asked": False,
    "description: Use when: asked\n  or told": True,
    "description: Fine. Examples:\n<example>\nuser: hi\n</example>": True,
    "description: Fine\n\tand more": False,
    "description: *Bold* text": False,
    "description: 'It's fine'": True,
    'description: "Say hi': True,
    "description: Fine.\nlicense:MIT": True,
    "description: Fine.\nmetadata:\n  a: b: c": True,
    "description: |\n  One\n  two.\nargument-hint: [a] [b]": True,
    "description: Use when: asked\nallowed-tools:\n- Read": False,
}


def write_odd_skills(home, root):
    for folder, content, _ in CASES:
        home.write(f"{root}/{folder}/SKILL.md", content)
    (home / root / "symlinked/SKILL.md").rename(home / "symlinked.md")
    home.link(f"{root}/symlinked/SKILL.md", home / "symlinked.md")
    os.link(home / root / "hard-linked/SKILL.md", home / "hard-linked.md")
    home.write(f"{root}/lower/skill.md", front("lower"))
    home.skill(f"{root}/outer/node_modules/inner")
