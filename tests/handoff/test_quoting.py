from hypothesis import given
from hypothesis import strategies as st

from changeover.handoff.earlier import unpack
from changeover.handoff.outline import FIRST_LINE, LAST_LINE
from changeover.handoff.quoting import MARGIN_CHARS, quoted, raw_ends, redacted

PIECES = ["```", "~~~", "````", "user", "\n", " ", "x", FIRST_LINE, LAST_LINE, "## Plan"]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_comes_back_out_of_its_quote(text):
    [quote] = unpack(f"{FIRST_LINE}\n{quoted(text, 'output')}{LAST_LINE}").quotes
    assert (quote.voice, quote.text) == ("output", text)


def test_a_secret_on_the_edge_of_what_is_redacted_leaves_no_part_behind():
    secret = "password=" + "Zq8Lm3Xv9Kt2Rb7Nw4Hy"
    for offset in range(len(secret)):
        filler = "." * (100 + MARGIN_CHARS - offset)
        text = f"{filler} {secret} {'.' * 50_000} {secret} {filler}"
        shown = redacted(text, 100)
        assert shown == redacted(raw_ends(text, 100), 100)
        assert not any(char.isalnum() for char in shown)
