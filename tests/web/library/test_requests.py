"""The library page's server, without a browser: its guards, and bad requests."""

import json
import os
import re

import httpx
import pytest

from skilld.base.codec import encode
from skilld.base.problems import Remedy, Shell
from skilld.base.requests import Command, Connect, ControlService, Install, Restore, RunCheck, Sync
from skilld.page.markdown import document
from skilld.page.problems import steps_json
from tests.support.browser import start_page
from tests.support.home import skill_text


@pytest.fixture
def address(synced):
    return start_page(synced, "ui")[1]


@pytest.fixture
def api(address):
    with httpx.Client(base_url=f"{address}api/", timeout=120) as client:
        yield client


def test_guards(synced, address):
    origin, token = address.rstrip("/").rsplit("/", 1)
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+", origin)
    change = {"url": f"{address}api/choose", "json": {"action": "disable", "names": ["review"]}}
    refused = [
        httpx.get(f"{origin}/"),
        httpx.get(f"{origin}/{token[:-1]}/api/state"),
        httpx.get(address, headers={"Host": "rebound.example"}),
        httpx.post(**change, headers={"Origin": "http://other.example"}),
        httpx.post(**change, headers={"Origin": "null"}),
        httpx.post(change["url"], content=json.dumps(change["json"]), headers={"Content-Type": "text/plain"}),
    ]
    assert [response.status_code for response in refused] == [403] * 6
    assert not synced.policy.exists()
    assert "default-src 'self'" in httpx.get(address).headers["Content-Security-Policy"]


def test_bad_requests_are_refused_with_a_reason(synced, api):
    synced.write("private/SKILL.md", "private")
    synced.write("private/AGENTS.md", "It looks like a team checkout, and was never connected.")
    review = "~/team/review"
    refused = [
        api.get("text", params={"id": "~/private"}),
        api.get("skill", params={"id": "~/private"}),
        api.get("file", params={"id": review, "name": "../../private/SKILL.md"}),
        api.get("version", params={"name": "review", "version": "99"}),
        api.post("choose", json={"action": "disable", "names": ["path:~/private"]}),
        api.post("propose", json={"action": "delete", "names": [f"path:{review}"]}),
        api.post("confirm", json={"id": "none"}),
        api.post("choose", json={"action": "set use", "sets": ["none"]}),
        *(
            api.post("propose", json={"action": action, "agent": "claude", "folder": "~/private"})
            for action in ("connect", "disconnect")
        ),
        api.post("propose", json={"action": "set use", "none": True, "project": True, "folder": "~/private"}),
    ]
    assert [response.status_code for response in refused] == [409] * len(refused)
    malformed = [
        *(api.post("propose", json=body) for body in ([], {"action": 3}, {"action": "nothing"})),
        api.post("propose", json={"action": "adopt", "chosen": [1]}),
        api.post("propose", json={"action": "delete", "names": "review"}),
        api.post("propose", json={"action": "delete", "names": ["a\0"]}),
        api.post("propose", json={"action": "delete", "names": ["review"], "project": True}),
        api.post("propose", json={"action": "why", "names": ["review"]}),
        api.post("choose", json={"action": "disable", "names": [None]}),
        api.post("choose", json={"action": "delete", "names": ["review"]}),
        api.post("propose", json={"action": "resolve", "all": True, "keep": "both"}),
        api.post("check", json={"action": "check", "name": "nothing"}),
        api.get("version", params={"name": "review", "version": "²"}),
    ]
    assert [response.status_code for response in malformed] == [400] * len(malformed)
    assert all(response.json()["problems"][0]["remedy"] for response in (*refused, *malformed))
    assert not synced.policy.exists()


def test_a_check_is_run_as_its_remedy_says_and_owns_up_to_warnings(synced, api):
    report = api.post("check", json={"action": "check", "name": "discovery", "agent": "codex"}).json()[
        "report"
    ]
    assert [line.split()[0] for line in report] == ["Codex"]
    (synced.claude / "review").unlink()
    synced.skill(".claude/skills/review")
    assert (
        "The links check found no error"
        in api.post("check", json={"action": "check", "name": "links"}).json()["summary"]
    )


def test_files_as_people_save_them(synced, api):
    text = skill_text("odd").replace("The body.", "# Title")
    documents = []
    for content in (
        text.encode(),
        b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
        text.encode("utf-16"),
    ):
        synced.write("team/odd/SKILL.md", content)
        documents.append(api.get("skill", params={"id": "~/team/odd"}).json()["document"])
    assert documents == [documents[0]] * 3
    assert documents[0]["body"] == [{"tag": "h2", "children": ["Title"]}]
    assert api.get("text", params={"id": "~/team/odd"}).json()["problems"][0]["code"] == "not-utf-8"

    synced.skill(os.fsdecode(b"team/caf\xe9"), name="cafe")
    synced.write(os.fsdecode(b"team/caf\xe9/r\xe9sum\xe9.txt"), "Text.")
    skill_id = next(each["id"] for each in api.get("state").json()["skills"] if each["name"] == "cafe")
    name = api.get("skill", params={"id": skill_id}).json()["files"][1]["name"]
    assert api.get("file", params={"id": skill_id, "name": name}).json()["text"] == "Text."


@pytest.mark.parametrize(
    ("text", "children"),
    [
        ("<b>x</b>", ["<b>x</b>"]),
        ("[x](javascript:alert(1))", ["[x](javascript:alert(1))"]),
        ("[x](//example.com/a)", [{"tag": "span", "children": ["x"]}]),
        ("[x](../../other)", [{"tag": "span", "children": ["x"]}]),
        ("[x](./a%20b.md#part)", [{"tag": "a", "children": ["x"], "file": "a b.md"}]),
        ("![x](https://example.com/x.png)", [{"tag": "i", "children": ["[Image, not loaded: x]"]}]),
        ("a\u202eb &#x200b;", ["a\\u202eb \\u200b"]),
    ],
)
def test_markdown_leaves_nothing_active_or_hidden(text, children):
    assert document(text, "SKILL.md", ["a b.md"])["body"] == [{"tag": "p", "children": children}]


def test_markdown_that_is_nested_without_end_keeps_its_text():
    assert "deep" in str(document("*" * 5000 + "deep" + "*" * 5000, "SKILL.md", []))


@pytest.mark.parametrize(
    ("asked", "is_offered"),
    [
        (Sync(force=True), True),
        (Restore(("-odd",), 12), True),
        (Install(), True),
        (Install(project=True), False),
        (Connect("claude", folder="~/team"), True),
        (Connect("claude", configure=True, folder="~/team"), False),
        (Connect("AGENT", folder="~/team"), False),
        (ControlService("stop"), False),
        (RunCheck("leaks", verbose=True), True),
        (Command("status"), False),
    ],
)
def test_a_step_has_its_request_only_if_the_page_does_just_the_same(asked, is_offered):
    sent = encode(asked) if is_offered else None
    assert steps_json(Remedy("Try it", asked, "Or", Shell("rm 'a"), "Or wait.")) == [
        {"text": "Try it", "button": "Try it", "command": str(asked), "request": sent},
        {"text": "Or", "button": "Or", "command": "rm 'a", "request": None},
        {"text": "Or wait.", "button": "Or wait.", "command": None, "request": None},
    ]
