import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from changeover.handoff.words import Said, fit_words


def fit(texts, room):
    said = [Said(f"Request {n}", text, is_open=n == len(texts)) for n, text in enumerate(texts, 1)]
    return fit_words(said, room)


def chatter(count, seed):
    chance = random.Random(seed)
    return ["Look at " + "".join(chance.choices(string.ascii_lowercase, k=40)) for _ in range(count)]


def test_pastes_lose_their_middles_and_nudges_go_before_anything_else():
    paste = (
        "Here is the log:\n"
        + "line of noise\n" * 900
        + "Never rename TOTAL.\n"
        + "more noise\n" * 900
        + "Why?"
    )
    texts = ["Add VAT.", paste, *["go on"] * 200, "Add tests.", "Ship it."]
    words = fit(texts, 2000)
    for kept in ("Add VAT.", "Here is the log:", "Never rename TOTAL.", "Why?", "Add tests.", "Ship it."):
        assert kept in words.text
    assert words.is_abridged
    assert words.dropped > 150


@pytest.mark.parametrize(
    ("decision", "reversal"),
    [
        ("Always use Redis.", "Actually, Postgres."),
        ("Use Redis.", "Use Postgres."),
        ("Never touch billing.", "Billing is yours to edit."),
        ("The timeout must be 30.", "The timeout must be 60."),
        ("Nimm Redis.", "Doch lieber Postgres."),
    ],
)
def test_a_decision_is_never_kept_without_its_reversal(decision, reversal):
    texts = [decision, *chatter(20, 1), reversal, *chatter(20, 2)]
    for room in range(100, 4000, 23):
        text = fit(texts, room).text
        assert reversal in text or decision not in text
    assert reversal in text


def test_an_early_rule_outlasts_later_chatter():
    assert "Never push to main." in fit(["Hello there.", "Never push to main.", *chatter(2000, 3)], 1500).text


@given(st.lists(st.text(max_size=400) | st.text("`~\n é", max_size=900), max_size=12), st.integers(0, 3000))
def test_words_never_exceed_their_room(texts, room):
    assert len(fit(texts, room).text.encode()) <= room
