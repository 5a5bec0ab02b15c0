"""What the Claude Code and Codex readers must both do."""

import json
import os
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.sessions import generate, path_in, session_id, write_session
from changeover.agents.registry import agent_named
from changeover.core.events import (
    Call,
    Carried,
    Edit,
    Plan,
    Prompt,
    Reply,
    Rewind,
    Skipped,
    Summary,
    Todo,
    Todos,
    TurnEnd,
)
from changeover.core.tasks import Session
from tests.support.transcripts import (
    FIXTURES,
    events_in,
    events_of,
    failed,
)

pytestmark = pytest.mark.parametrize("agent", ["claude", "codex"])
JUNK = st.sampled_from([None, 7, -1, True, "", "x", [], [7], [{}], {}, {"type": 1}, "\ud83d"])


def reader(agent):
    return agent_named(agent).transcripts


@pytest.fixture
def writer(agent, tmp_path):
    with write_session(agent, tmp_path / "any name.txt") as session:
        yield session


def save(agent, home, cwd, seed, prompt="Go."):
    path = path_in(home, agent, str(cwd), seed)
    with write_session(agent, path, str(cwd), seed) as session:
        if prompt:
            session.prompt(prompt)
    os.utime(path, (seed, seed))
    return path


def test_everything_that_happened_is_told_once_and_in_order(agent, writer):
    writer.prompt("Add VAT.\n\nKeep é and <b>this</b>.")
    writer.context("[Changeover] earlier work")
    writer.context("Another hook's context")
    writer.think()
    writer.say("Looking.")
    writer.todos([("Add it", "in_progress"), ("Test it", "pending")])
    writer.edit("vat.py", created=True)
    writer.queued("Use 20%.")
    writer.answer("Round how?", "Half up")
    writer.compaction("We are adding VAT.")
    writer.command("pytest", "1 failed", exit_code=2)
    writer.edit("cart.py")
    writer.reply("Done.")

    assert events_of(reader(agent), writer) == [
        Prompt("Add VAT.\n\nKeep é and <b>this</b>."),
        Carried("[Changeover] earlier work"),
        Reply("Looking."),
        Todos((Todo("Add it", "in_progress"), Todo("Test it", "pending"))),
        Edit("/home/dev/shop/vat.py", "created"),
        Prompt("Use 20%.", kind="queued"),
        Prompt("Half up", kind="answer", question="Round how?"),
        Summary("We are adding VAT."),
        failed("pytest", 2, "1 failed"),
        Edit("/home/dev/shop/cart.py"),
        Reply("Done."),
        TurnEnd("answered"),
    ]


def test_same_words_typed_twice_count_twice(agent, writer):
    for _ in range(2):
        writer.prompt("go on")
        writer.reply("ok")

    assert events_of(reader(agent), writer, Prompt, Reply) == [Prompt("go on"), Reply("ok")] * 2


def test_context_that_comes_early_follows_its_prompt(agent, writer):
    writer.context("[Changeover] handoff")
    writer.prompt("[Changeover] Carry on.")

    assert events_of(reader(agent), writer) == [
        Prompt("[Changeover] Carry on."),
        Carried("[Changeover] handoff"),
    ]


def test_killed_turn_has_a_cut_off_call_and_no_end(agent, writer):
    writer.prompt("Build.")
    writer.say("Building.")
    writer.cut_off("make all")

    last = events_of(reader(agent), writer)[-1]
    assert last.outcome == "cut_off"
    assert last.subject == "make all"


def test_refusal_is_a_failed_turn_and_no_reply(agent, writer):
    writer.prompt("Build.")
    writer.refusal()

    _, end = events_of(reader(agent), writer)
    assert end.outcome == "failed"
    assert "hit your" in end.error


def test_approved_plan_is_told(agent, writer):
    writer.prompt("Plan it.")
    writer.plan("1. Add VAT")

    assert events_of(reader(agent), writer, Plan, Reply)[-1] == Plan("1. Add VAT")


def test_rewind_counts_the_turns_taken_back(agent, writer):
    for text in "abc":
        writer.prompt(text)
        writer.reply("ok")
    writer.rewind(2)
    writer.prompt("d")

    assert events_of(reader(agent), writer, Prompt, Rewind)[-2:] == [Rewind(2), Prompt("d")]


def test_file_as_an_editor_saves_it_reads_the_same(agent, tmp_path):
    clean, saved = tmp_path / "clean.jsonl", tmp_path / "saved.jsonl"
    generate(agent, clean, 400_000)
    saved.write_bytes(b"\xef\xbb\xbf" + clean.read_bytes().replace(b"\n", b"\r\n\r\n") + b'{"type":"us')

    assert events_in(reader(agent), saved) == events_in(reader(agent), clean)


def test_damaged_line_is_counted_and_half_an_emoji_loses_no_prompt(agent, writer):
    writer.log.file.write(b'{"type": "user", "mess\n')
    writer.prompt("Keep \ud83d this.")

    assert events_of(reader(agent), writer) == [Prompt("Keep ? this."), Skipped(1)]


@given(data=st.data())
def test_values_of_the_wrong_type_spoil_no_other_record(agent, tmp_path_factory, data):
    recording = next((FIXTURES / agent).glob("*-interactive.jsonl"))
    *records, last = map(json.loads, recording.read_text(encoding="utf-8").splitlines())
    for _ in range(30):
        value = data.draw(st.sampled_from(range(len(records))).map(records.__getitem__))
        while value:
            key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
            if not isinstance(value[key], dict | list):
                value[key] = json.loads(json.dumps(data.draw(JUNK)))
                break
            value = value[key]
    path = tmp_path_factory.getbasetemp() / "spoiled.jsonl"
    with write_session(agent, path) as session:
        for record in (*records, last):
            session.log.write(record)
        session.prompt("Still here.")

    events = reader(agent).read_events(Session(agent=agent, id="spoiled", path=str(path)))
    assert [event.text for event in events if isinstance(event, Prompt)][-1] == "Still here."


def test_only_this_worktrees_conversations_are_found_newest_first(agent, tmp_path):
    home, root = tmp_path / "home", tmp_path / "my_shop"
    folders = [root, root / "src", root / "nested", tmp_path / "my-shop", tmp_path / "my_shop-2"]
    for seed, folder in enumerate(folders, 1):
        (folder / ("lib" if folder.name == "src" else ".git")).mkdir(parents=True)
        save(agent, home, folder, seed)
    (root / ".git/objects").mkdir()
    (root / ".git/HEAD").touch()
    save(agent, home, root, 9, prompt=None)

    found = reader(agent).find_sessions(str(home), str(root))

    assert [session.id for session in found] == [session_id(2), session_id(1)]


def test_id_is_neither_a_pattern_nor_a_path(agent, tmp_path):
    path = save(agent, tmp_path, tmp_path, 1)
    find = reader(agent).session_by_id

    assert find(str(tmp_path), session_id(1)) == Session(agent=agent, id=session_id(1), path=str(path))
    for given_id in ("*", "", session_id(1)[-12:], f"../{path.parent.name}/{path.stem}", "a\0b"):
        assert find(str(tmp_path), given_id) is None


def test_session_that_is_gone_has_no_time(agent, tmp_path):
    path = save(agent, tmp_path, tmp_path, 5)
    session = reader(agent).session_at(str(path))
    assert reader(agent).modified_at(session) == 5

    path.unlink()
    assert reader(agent).modified_at(session) is None


@pytest.mark.parametrize(
    "text",
    [
        "",
        "plain text\n",
        '{"role":"user","message":{"content":[{"type":"text","text":"hi"}]}}\n',
        '{"sessionId":"1","projectHash":"2"}\n{"id":"3","timestamp":"4","type":"user","content":"hi"}\n',
        '{"timestamp":1,"method":"session/update","params":{"sessionId":"1"}}\n',
    ],
)
def test_other_files_are_not_claimed(agent, tmp_path, text):
    (tmp_path / "other.jsonl").write_text(text, encoding="utf-8")

    assert reader(agent).session_at(str(tmp_path / "other.jsonl")) is None


def test_each_reader_leaves_the_others_sessions(agent, writer):
    writer.prompt("Go.")
    writer.log.file.flush()

    assert reader(agent).session_at(writer.log.file.name).id == writer.id
    assert reader("codex" if agent == "claude" else "claude").session_at(writer.log.file.name) is None


@pytest.mark.slow
def test_memory_stays_bounded_for_a_consumer_that_keeps_the_open_turn(agent, tmp_path):
    generate(agent, tmp_path / "long.jsonl", 12_000_000)
    session, open_turn, calls = reader(agent).session_at(str(tmp_path / "long.jsonl")), [], 0
    tracemalloc.start()
    try:
        for event in reader(agent).read_events(session):
            open_turn = [] if isinstance(event, TurnEnd) else [*open_turn, event]
            calls += isinstance(event, Call)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert calls > 1000
    assert peak_bytes < 5_000_000
