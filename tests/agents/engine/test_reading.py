"""The engine, tried on a made-up agent."""

import json
import os
from pathlib import Path

import pytest

from changeover.agents.engine.conversation import ANSWERED, Conversation
from changeover.agents.engine.sessions import Header, SessionFiles
from changeover.agents.engine.tools import Tool
from changeover.core.errors import UserError
from changeover.core.events import Call, Deferred, Edit, Folder, Plan, Prompt, Skipped, Todo, Todos

TOOLS = {
    "sh": Tool("command", "line"),
    "put": Tool("edit", "file"),
    "find": Tool("search", "text", place="under"),
    "steps": Tool("plan", "why", todos=("list", "title")),
    "propose": Tool("plan", plan="text"),
}


def read(*steps, folder=None):
    """Each step names a method of the conversation, followed by its arguments."""

    def read_record(step, conversation):
        getattr(conversation, step[0])(*step[1:])

    return list(Conversation(TOOLS, folder).read(steps, read_record))


def used(tool, arguments, outcome="ok"):
    return ("begin_call", 1, tool, arguments), ("end_call", 1, outcome)


def test_results_join_their_calls_and_a_new_turn_cuts_off_the_rest():
    assert read(
        ("begin_call", 1, "sh", {"line": "lint"}),
        ("begin_call", 2, "sh", {"line": "test"}),
        ("end_call", 2, "failed", "boom", 3),
        ("end_call", "unknown id"),
        ("begin_turn", "Stop."),
    ) == [
        Call("sh", "command", "test", "failed", 3, "boom"),
        Call("sh", "command", "lint", "cut_off"),
        Prompt("Stop."),
    ]


def test_only_an_edit_that_succeeded_changes_a_file():
    events = read(*used("put", {"file": "a.py"}), *used("put", {"file": "b.py"}, "failed"), folder="/shop")

    assert [event for event in events if not isinstance(event, Call)] == [Folder("/shop"), Edit("/shop/a.py")]


def test_todos_and_plans_come_from_the_arguments_that_the_table_names():
    todos = {"why": "Floats drift.", "list": [{"title": "Use pence", "status": "new"}]}

    assert read(*used("steps", todos))[-1] == Todos((Todo("Use pence", "pending"),), "Floats drift.")
    assert read(*used("propose", {"text": "Go"}, "declined"))[-1] == Plan("Go", approved=False)


@pytest.mark.parametrize(
    ("tool", "arguments", "kind", "subject"),
    [
        ("find", {"text": "round", "under": "src"}, "search", "round in src"),
        ("unlisted", {"limit": 3, "ticket": "A-7"}, "other", "A-7"),
        ("sh", {"line": 7, "note": "Not a command"}, "command", ""),
    ],
)
def test_call_has_its_kind_and_subject(tool, arguments, kind, subject):
    assert read(*used(tool, arguments)) == [Call(tool, kind, subject)]


def test_output_is_decoded_only_when_it_is_asked_for():
    decoded = []
    output = Deferred(b"built", lambda source: decoded.append(source) or source.decode())
    (call,) = read(("begin_call", 1, "sh", {"line": "make"}), ("end_call", 1, "ok", output))

    assert decoded == []
    assert call.output == "built"


def test_likely_end_closes_the_turn_unless_a_call_follows():
    answer = ("__setattr__", "likely_end", ANSWERED)

    assert read(answer) == [ANSWERED]
    assert ANSWERED not in read(answer, *used("sh", {"line": "make"}))


def test_long_session_loses_nothing_and_counts_its_damaged_records():
    events = read(
        *(
            step
            for number in range(300)
            for step in (("begin_call", number, "sh", {"line": str(number)}), None)
        )
    )

    assert [call.subject for call in events[:-1]] == [str(number) for number in range(300)]
    assert events[-1] == Skipped(300)


def test_sessions_are_found_from_a_pattern_and_a_header(tmp_path):
    root = tmp_path / "shop"
    (root / ".git").mkdir(parents=True)
    (tmp_path / "logs/day").mkdir(parents=True)
    fields = {
        "old": {},
        "new": {},
        "child": {"parent_id": "new"},
        "away": {"folder": str(tmp_path)},
        "empty": {},
    }
    for at, (name, own) in enumerate(fields.items(), 1):
        path = tmp_path / f"logs/day/at_{name}.json"
        path.write_text(json.dumps({"id": name, "folder": str(root)} | own), encoding="utf-8")
        os.utime(path, (at, at))
    files = SessionFiles(
        "toy",
        ("logs/*/*_{id}.json",),
        lambda path: Header(**json.loads(Path(path).read_bytes())),
        lambda session: iter([] if session.id == "empty" else [Prompt("Go.")]),
    )

    assert [session.id for session in files.find_sessions(str(tmp_path), str(root))] == ["new", "old"]
    assert files.working_folder(files.session_by_id(str(tmp_path), "away")) == str(tmp_path)
    with pytest.raises(UserError, match="--session new"):
        files.session_by_id(str(tmp_path), "child")
