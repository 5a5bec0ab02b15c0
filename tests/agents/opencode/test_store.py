"""Reading OpenCode's database, exports and log."""

import json
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime

import pytest

from changeover.agents.opencode import AGENT, database, live, transcript
from changeover.agents.opencode.failures import parse_failure
from changeover.core.errors import UserError
from changeover.core.events import Edit, Prompt, Reply, Summary, Todo, Todos, TurnEnd
from tests.support.transcripts import (
    FIXTURES,
    cut_off,
    events_in,
    failed,
    outputs_in,
)

EXPORT = FIXTURES / "opencode" / "1.19.5-export.json"
SCHEMA = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE session (id, parent_id, directory, permission, revert, time_updated, time_archived);
    CREATE TABLE message (id, session_id, time_created, time_updated, data);
    CREATE TABLE part (id, message_id, time_updated, data);
    CREATE TABLE credential (value);
"""


class Writer:
    """Writes as a running OpenCode does: through a write-ahead log, on a connection that stays open."""

    def __init__(self, connection, path):
        self.execute, self.path, self.at, self.count = connection.execute, path, time.time() - 1000, 0
        connection.executescript(SCHEMA)

    def start(self, session_id, folder="/shop", parent=None):
        self.at += 1
        self.id = session_id
        self.execute(
            "INSERT INTO session VALUES (?,?,?,NULL,NULL,?,NULL)", (self.id, parent, folder, self.ms)
        )

    @property
    def ms(self):
        return int(self.at * 1000)

    @property
    def session(self):
        return transcript.session_by_id(AGENT.home(), self.id)

    def add(self, role, *parts, **fields):
        self.at += 1
        self.count += 1
        name, data = f"msg_{self.count}", json.dumps({"role": role, "time": {"created": self.ms}} | fields)
        self.execute("INSERT INTO message VALUES (?,?,?,?,?)", (name, self.id, self.ms, self.ms, data))
        for index, part in enumerate(parts):
            part = {"type": "text", "text": part} if isinstance(part, str) else part
            self.execute("INSERT INTO part VALUES (?,?,?,?)", (index, name, self.ms, json.dumps(part)))
        return name

    def reply(self, *parts, fill=1000, **fields):
        times = {"created": self.ms + 1000, "completed": self.ms + 1500}
        self.add("assistant", *parts, **{"tokens": {"total": fill}, "finish": "stop", "time": times} | fields)

    def log(self, seconds_ago, error=None, small="false"):
        moment = datetime.fromtimestamp(time.time() - seconds_ago, UTC).isoformat()
        kind, end = (
            ('"stream error"', f' error.error="AI_APICallError: {error}"') if error else ("stream", "")
        )
        fields = f"providerID=acme modelID=coder session.id={self.id} small={small} agent=build{end}"
        with (self.path.parent / "log" / "opencode.log").open("a", encoding="utf-8") as log:
            log.write(f"timestamp={moment} level=ERROR run=1a message={kind} {fields}\n")


@pytest.fixture
def writer(isolated_home):
    path = isolated_home / ".local/share/opencode/opencode.db"
    (path.parent / "log").mkdir(parents=True)
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        writer = Writer(connection, path)
        writer.start("ses_1")
        writer.add("user", "Add VAT.")
        yield writer


def tool(name, status="completed", metadata=None, **given):
    return {"type": "tool", "tool": name, "state": {"status": status, "input": given, "metadata": metadata}}


def test_export_tells_the_work_and_the_gauge():
    prompt, todos, edit, command, *end = events_in(transcript, EXPORT)
    gauge = live.observe(transcript.session_at(str(EXPORT))).gauge

    assert prompt == Prompt("Add a total() function to cart.py")
    assert todos == Todos((Todo("Add total() to cart.py", "in_progress"), Todo("Write tests", "pending")))
    assert edit == Edit("/home/dev/shop/cart.py", "created")
    assert (command.outcome, command.exit_code, "AssertionError" in command.output) == ("failed", 1, True)
    assert end == [Reply("Added total(); the check still fails."), TurnEnd("answered")]
    assert (gauge.fill, gauge.floor) == (12050, 9050)


def test_only_the_users_words_are_prompts_across_a_compaction(writer):
    writer.add("user", {"type": "compaction", "overflow": True})
    writer.reply("So far: nothing.", summary=True, fill=90_000)
    assert live.observe(writer.session).gauge.fill is None
    writer.add("user", "Add VAT.")
    writer.add("user", {"type": "text", "text": "Continue.", "synthetic": True})
    writer.reply(tool("question", metadata={"answers": [["20%"]]}, questions=[{"question": "Which rate?"}]))

    assert events_in(transcript, writer.path, Prompt, Summary) == [
        Prompt("Add VAT."),
        Summary("So far: nothing."),
        Prompt("20%", None, "answer", "Which rate?"),
    ]


def test_moved_files_timeouts_and_unfinished_calls_are_told(writer):
    moved = {"files": [{"filePath": "/shop/a.py", "type": "move", "movePath": "/shop/b.py"}]}
    calls = tool("apply_patch", metadata=moved), tool("bash", metadata={"exit": None}, command="sleep 999")
    writer.add(
        "assistant", *calls, tool("edit", "error", filePath="c.py"), tool("bash", "running", command="make")
    )

    assert events_in(transcript, writer.path)[1:] == [
        Edit("/shop/a.py", "deleted"),
        Edit("/shop/b.py", "created"),
        failed("sleep 999", None, ""),
        cut_off("bash", "make"),
    ]


def test_each_calls_output_can_be_asked_for(writer):
    calls = (
        tool("bash", command="cat api/.env"),
        tool("read", filePath="api/.env"),
        tool("read", filePath="a"),
    )
    for call, output in zip(calls, ("A=1", "1: B=2", "1: C=3"), strict=True):
        call["state"]["output"] = output
    writer.reply(*calls)

    assert outputs_in(transcript, writer.path) == ["A=1", "1: B=2", "1: C=3"]


def test_what_undo_took_back_is_left_out(writer):
    writer.reply("Done.")
    undone = writer.add("user", "Delete it all.")
    writer.reply("Deleted.", fill=5000)
    writer.execute("UPDATE session SET revert = ?", [json.dumps({"messageID": undone})])

    assert events_in(transcript, writer.path, Prompt) == [Prompt("Add VAT.")]
    assert live.observe(writer.session).gauge.fill == 1000


def test_only_this_worktrees_own_sessions_are_found_newest_first(writer, tmp_path):
    for name, folder, parent in [("a", tmp_path, None), ("b", tmp_path, None), ("c", tmp_path, "a")]:
        writer.start(name, str(folder), parent)
        writer.add("user", "Hello.")
    writer.start("empty", str(tmp_path))

    assert [session.id for session in transcript.find_sessions(AGENT.home(), str(tmp_path))] == ["b", "a"]
    with pytest.raises(UserError, match="--session a"):
        transcript.session_by_id(AGENT.home(), "c")


def test_a_change_to_this_session_alone_moves_its_time(writer):
    session = writer.session
    before = transcript.modified_at(session)
    writer.reply("Done.")
    after = transcript.modified_at(session)
    writer.start("ses_2")
    writer.add("user", "Something else.")

    assert before < after == transcript.modified_at(session)
    writer.execute("DELETE FROM session")
    assert transcript.modified_at(session) is None


def test_reading_neither_waits_for_the_writer_nor_sees_half_a_transaction(writer):
    writer.execute("BEGIN IMMEDIATE")
    writer.add("user", "Not yet.")

    assert events_in(transcript, writer.path) == [Prompt("Add VAT.")]


@pytest.mark.parametrize("query", ["SELECT value FROM credential", "DELETE FROM message"])
def test_logins_cannot_be_read_and_nothing_can_be_written(writer, query):
    with closing(database._connect(str(writer.path))) as connection, pytest.raises(sqlite3.DatabaseError):
        connection.execute(query)


@pytest.mark.parametrize(
    ("error", "seconds_ago", "is_refusal"),
    [
        ("Rate limit reached for requests", 70, True),
        ("Rate limit reached for requests", 55, False),
        ("The usage limit has been reached", 5, True),
        ("Rate limit reached. Try again in 3 hours.", 5, True),
        ("You exceeded your current quota. Please retry in 41.2s.", 30, False),
        ("Quota exceeded for requests per minute", 30, False),
        ("Overloaded", 30, False),
    ],
)
def test_silent_wait_is_a_refusal_only_once_it_is_long(writer, error, seconds_ago, is_refusal):
    writer.add("assistant")
    writer.log(seconds_ago, error)
    seen = live.observe(writer.session)

    assert (seen.reading.refusal is not None, seen.stalled) == (is_refusal, is_refusal)


def test_long_silent_wait_after_a_servers_error_is_an_outage(writer):
    writer.add("assistant")
    writer.log(500, "Overloaded")
    seen = live.observe(writer.session)

    assert (seen.failure.kind, seen.reading.refusal, seen.stalled) == ("outage", None, True)


def test_wait_that_was_retried_or_is_only_a_titles_is_no_refusal(writer):
    writer.add("assistant")
    writer.log(300, "The usage limit has been reached")
    writer.log(299)
    writer.log(298, "The usage limit has been reached", small="true")

    assert live.observe(writer.session).reading.refusal is None


def test_wait_that_grows_long_counts_as_a_change(writer, monkeypatch):
    writer.add("assistant")
    writer.log(0, "Rate limit reached for requests")
    before, later = transcript.modified_at(writer.session), time.time() + 70
    monkeypatch.setattr(time, "time", lambda: later)

    assert transcript.modified_at(writer.session) > before


@pytest.mark.parametrize(
    ("status", "message", "retry_after", "resets_at"),
    [
        (429, "Slow down", "3600", 3700),
        (402, "Pay up", None, None),
        (400, "Your credit balance is too low", None, None),
        (429, "Usage limit reached", "1", False),
        (429, "Rate limit reached", None, False),
        (429, 'Please retry in 36.4s. {"quotaId": "RequestsPerDayPerProject"}', "37", None),
        (401, "Bad key", None, False),
        (503, "Down for the night", "3600", False),
    ],
)
def test_final_error_is_a_refusal_only_if_the_quota_is_spent(status, message, retry_after, resets_at):
    data = {"statusCode": status, "message": message, "responseHeaders": {"retry-after": retry_after}}
    refusal = parse_failure({"name": "APIError", "data": data}, 100, "acme").refusal

    assert (refusal.resets_at if refusal else False) == resets_at
    assert not (refusal and refusal.covers("other/coder"))


@pytest.mark.parametrize(("provider", "resets_at"), [("opencode", 86_400), ("acme", False)])
def test_own_free_tier_is_spent_until_midnight_utc(provider, resets_at):
    error = {"name": "APIError", "data": {"statusCode": 429, "message": "Rate limit exceeded"}}
    refusal = parse_failure(error, 100, provider).refusal

    assert (refusal.resets_at if refusal else False) == resets_at
