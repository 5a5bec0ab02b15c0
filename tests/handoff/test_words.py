import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from changeover.handoff.budget import share_out
from changeover.handoff.bundle import write_bundle
from changeover.handoff.reminder import users_words
from changeover.handoff.requests import requests_in
from changeover.handoff.turns import Turn
from changeover.handoff.words import messages_in, words_claim

CHATTER = [
    f"Could you look at the {part} once more, since it {fault} when {when}?"
    for part in ("cart page", "order list", "invoice mail", "search box", "price table", "login form")
    for fault in ("never loads", "must be reloaded", "looks odd", "is slow", "shows old data")
    for when in ("the basket is empty", "two people use it", "I come back later", "the window is narrow")
]


def fit(texts, room):
    turns = [Turn(text, outcome="answered" if n < len(texts) else None) for n, text in enumerate(texts, 1)]
    page = share_out(words_claim(messages_in(requests_in(turns)), room), [], room)
    return "".join(piece.quote() for piece in page.values())


def test_pastes_lose_their_middles_and_nudges_go_before_anything_else():
    noise = "line of noise\n" * 900
    paste = f"Here is the log:\n{noise}Never rename TOTAL.\n{noise}Why?"
    text = fit(["Add VAT.", paste, *["go on"] * 200, "Add tests.", "Ship it."], 2000)
    for kept in ("Add VAT.", "Here is the log:", "Never rename TOTAL.", "Why?", "Add tests.", "Ship it."):
        assert kept in text
    assert "go on" not in text


def test_the_first_request_and_short_messages_outlast_natural_chatter():
    task = "Build a checkout that " + "handles one more case, and " * 15 + "prints a receipt."
    kept = [task, "Never push to main.", "Stay on Python 3.9.", "Hands off the billing module."]
    text = fit([*kept, *CHATTER], 3000)
    assert [said for said in (*kept, CHATTER[-1]) if said not in text] == []


@pytest.mark.parametrize(
    ("decision", "reversal"),
    [
        (
            "Use Redis.",
            "The people who run our servers have told me that they want Postgres in place of Redis.",
        ),
        ("Never touch billing.", "Billing is yours to edit."),
        ("The timeout must be 30.", "The timeout must be 60."),
        (
            "Nimm Redis.",
            "Ich habe noch einmal darüber nachgedacht, und Postgres ist mir doch lieber als Redis.",
        ),
    ],
)
def test_a_decision_is_never_kept_without_a_later_message_on_its_subject(decision, reversal):
    texts = ["Build a shop.", decision, *CHATTER[:20], reversal, *CHATTER[20:40]]
    for room in range(100, 4000, 67):
        text = fit(texts, room)
        assert reversal in text or decision not in text
    assert reversal in text


@settings(max_examples=30)
@given(st.lists(st.text(max_size=400) | st.text("`~\n é", max_size=900), max_size=12), st.integers(0, 3000))
def test_words_never_exceed_their_room(texts, room):
    assert len(fit(texts, room).encode()) <= room


def test_what_is_left_out_is_in_a_redacted_file_that_is_named(project):
    with project.session() as session:
        for text in (*CHATTER[:60], "Use password=Kx81mmQpz. " * 9, *CHATTER[60:]):
            session.prompt(text)
            session.reply("Done.")
    handoff = project.handoff(budget_tokens=1500)
    write_bundle(project.workspace.layout, handoff)
    for text in (handoff.prompt, users_words(project.workspace, project.task)):
        record = Path(re.search(r"in `(.*\.md)`", text)[1]).read_text(encoding="utf-8")
        assert not all(said in text for said in CHATTER)
        assert all(said in record for said in CHATTER)
        assert "Kx81mmQpz" not in record
