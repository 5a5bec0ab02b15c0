import pytest
from hypothesis import given
from hypothesis import strategies as st

from changeover.handoff.earlier import recovered_turns, unpack
from changeover.handoff.outline import APPROVED, FIRST_LINE, LAST_LINE
from changeover.handoff.quoting import MARGIN_CHARS, excerpt, line, quoted, raw_ends, redacted
from changeover.redaction.known_secrets import learn_secrets

PIECES = ["```", "~~~", "````", "user", "\n", " ", "x", FIRST_LINE, LAST_LINE, "## Plan"]
HEADINGS = [
    f"\n{line}\n" for line in (f"{APPROVED}:", "Added during request 1:", "Request 1 (OPEN):", "Request (")
]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_comes_back_out_of_its_quote(text):
    [quote] = unpack(f"{FIRST_LINE}\n{quoted(text, 'output')}{LAST_LINE}").quotes
    assert (quote.voice, quote.text) == ("output", text)


@given(st.lists(st.sampled_from([*PIECES, *HEADINGS, "\n```agent\n", "\n```user\n", "\n```\n", "$ x"])))
def test_a_damaged_handoff_never_gives_the_user_words_that_it_does_not_hold(pieces):
    text = FIRST_LINE + "".join(pieces)
    assert all((turn.prompt or "") in text for turn in recovered_turns(unpack(text).quotes))


def test_a_secret_on_the_edge_of_what_is_redacted_leaves_no_part_behind():
    secret = "password=" + "Zq8Lm3Xv9Kt2Rb7Nw4Hy"
    for offset in range(len(secret)):
        filler = "." * (100 + MARGIN_CHARS - offset)
        text = f"{filler} {secret} {'.' * 50_000} {secret} {filler}"
        shown = redacted(text, 100)
        assert shown == redacted(raw_ends(text, 100), 100)
        assert not any(char.isalnum() for char in shown)


def test_a_text_that_was_shown_before_loses_a_secret_that_is_learnt_later():
    text = "Try mulberry-tandem next."
    assert redacted(text) == text

    learn_secrets(["DB_PASSWORD=mulberry-tandem"])

    assert redacted(text) == "Try [REDACTED] next."


@pytest.mark.parametrize(
    "row", ["row\r\n", "\x1b[32m.\x1b[0m", f"password={'Zq7' * 30}\n"], ids=["crlf", "colours", "secrets"]
)
def test_a_long_text_keeps_both_ends_however_much_cleaning_shrinks_it(row):
    text = f"Fix the import.\n{row * 5000}\n3 failed"
    assert line(text, 80).startswith("Fix the import.")
    assert excerpt(text, 200).endswith("3 failed")
    assert "Zq7" not in excerpt(text, 200)
