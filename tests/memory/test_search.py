import subprocess
import sys
import time
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from changeover.agents.engine.hook_events import OUR_MARK
from changeover.core import events
from changeover.core.tasks import Leg
from changeover.memory.database import open_in_memory, store
from changeover.memory.search import recall, search
from changeover.memory.sources import Entry, Source, entries_of, markdown_entries, split
from changeover.state.notes import Note, add_note
from changeover.state.tasks import new_task, save_task

TEXTS = (
    "Round prices half-even in cart.py.",
    "The cart is a list; py files are formatted.",
    "We moved the sessions to PostgreSQL.",
    "消費税は切り捨てにしてください。",
    "购物车的价格要四舍五入",
    "장바구니에서 세금을 계산합니다",
    "Цены хранятся в копейках.",
    "कीमतें पैसे में हैं",
    "Le cafe\u0301 coûte cher.",
    "To be or not to be.",
)


def index_of(texts):
    database, entries = open_in_memory(), [Entry("user", text) for text in texts]
    store(database, Source(key="key", place="place", changed_at=1, read=list), entries, settled=True)
    return closing(database)


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("How did we decide to do the rounding?", 0),
        ("cart.py", 0),
        ('"half-even NEAR( col:* ^', 0),
        ("postgres", 2),
        ("消費税の扱いは？", 3),
        ("价格", 4),
        ("税", 3),
        ("세금", 5),
        ("КОПЕЙКАХ", 6),
        ("पैसे", 7),
        ("café", 8),
        ("to be OR NOT", 9),
    ],
)
def test_the_best_hit_comes_first_in_any_script(query, best):
    with index_of(TEXTS) as database:
        assert search(database, query, 1)[0].text == TEXTS[best].replace("e\u0301", "é")


@settings(suppress_health_check=list(HealthCheck))
@given(st.text(st.characters(exclude_categories=())) | st.text("\"'*^:(){}-+._ \0ANDORT税"))
def test_any_text_is_a_valid_query(query):
    with index_of(TEXTS) as database:
        assert len(search(database, query, 3)) <= 3


def test_common_words_find_the_old_passage_that_has_them_all():
    texts = ["tax cart", "a rare zebra", *(f"{word} {n}" for n in range(3100) for word in ("tax", "cart"))]
    with index_of(texts) as database:
        assert [hit.text for hit in search(database, "cart tax", 2)] == ["tax cart", "cart 3099"]
        assert search(database, "cart tax zebra", 1)[0].text == "a rare zebra"


@given(st.lists(st.sampled_from(["word", " ", "\n", "x" * 500, "税" * 300])).map("".join))
def test_splitting_loses_nothing(text):
    assert "".join("".join(split(text)).split()) == "".join(text.split())
    assert bool(split(text)) == bool(text.strip())
    assert all(0 < len(passage) <= 800 for passage in split(text))


def test_markdown_is_cut_at_items_and_paragraphs_but_not_in_code():
    text = "# Tax\n\n- One\n  more\n- Two\n\n## Run\n```\n# a\n\n- b\n```\n\nLast"
    assert [(entry.line, entry.text) for entry in markdown_entries(text)] == [
        (3, "# Tax\n- One\n  more"),
        (5, "# Tax\n- Two"),
        (7, "## Run\n```\n# a\n\n- b\n```"),
        (14, "## Run\nLast"),
    ]


def test_all_that_was_said_is_kept_but_not_our_own_text_or_rewound_turns():
    transcript = [
        events.Prompt(f"{OUR_MARK} Go on.", at=1),
        events.Carried("A handoff"),
        events.Call("Bash", "command", "make", "failed", stored_output="No rule"),
        events.Call("Bash", "command", "changeover recall make"),
        events.Prompt("Wrong", at=2),
        events.Prompt("Also wrong", kind="queued"),
        events.Reply("Done wrong"),
        events.Rewind(1),
        events.Prompt("Right", at=3),
        events.Plan("A plan"),
        events.Summary("A summary"),
    ]
    assert entries_of(transcript) == [
        Entry("command", "$ make\n(Failed)\nNo rule", 1),
        Entry("user", "Right", 3),
        Entry("plan", "A plan", 3),
        Entry("summary", "A summary", 3),
    ]


def test_a_hit_says_who_when_and_where(project):
    session = project.talk("s1", ("Why not Redis?", "It needs a server."))
    project.write("memory/cache.md", "# Cache\n\nNo Memcached either.\n")

    (said,) = recall(project.workspace, "server")
    (written,) = recall(project.workspace, "memcached")

    assert (said.role, said.agent, said.session, said.path) == ("agent", "claude", "s1", session.path)
    assert said.source == f"claude · {time.strftime('%Y-%m-%d %H:%M', time.localtime(said.at))} · session s1"
    assert said.at == pytest.approx(time.time() - 60, abs=50)
    assert written.source == "memory/cache.md:3"


def test_a_held_prompt_is_found_as_the_users_words(project):
    session = project.talk("s1", (f"{OUR_MARK} Go on with the invoices.", "Yes."))
    leg = Leg(model="opus", started_at=time.time(), session=session, request="Number the invoices.")
    save_task(project.workspace.layout, replace(new_task(time.time()), legs=[leg]))
    assert [(hit.role, hit.text) for hit in recall(project.workspace, "invoice")] == [("user", leg.request)]


def test_a_note_is_found(project):
    add_note(project.workspace.layout, Note(at=time.time(), task_id="t", decision="Number the invoices."))
    (hit,) = recall(project.workspace, "invoice")
    assert (hit.role, hit.text) == ("note", "Decision: Number the invoices.")


def test_another_projects_sessions_are_not_searched(project):
    ours, project.root = project.workspace, project.root.with_name("shop-two")
    project.talk("s1", ("Number the invoices.", "Yes."))
    assert recall(ours, "invoices") == []


def test_concurrent_callers_all_answer_and_index_once(project):
    project.talk("s1", *((f"Step {n}", f"Did step {n}") for n in range(500)), ("Add a zebra", "No."))
    command = [sys.executable, "-m", "changeover", "recall", "zebra"]
    callers = [subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") for _ in range(4)]
    assert [caller.communicate()[0].count("Add a zebra") for caller in callers] == [1] * 4
    assert project.index.read_bytes().count(b"Add a zebra") == 1


@pytest.mark.parametrize("text", ["# Redis\n\n## Why\n\nToo costly.\n", "# Redis", "# Redis\n# Postgres\n"])
def test_a_heading_with_no_text_of_its_own_is_found(project, text):
    project.write("MEMORY.md", text)
    assert [(hit.line, hit.text) for hit in recall(project.workspace, "redis")] == [(1, "# Redis")]
