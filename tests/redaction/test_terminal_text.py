import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from changeover.redaction.terminal_text import one_line, printable


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[1;31mred\x1b[0m", "red"),
        ("\x1b]0;title\x07a\x1b]8;;https://example.com\x1b\\b", "ab"),
        ("a\r\nb\rc\td", "a\nb\nc\td"),
        ("a\x00\x08\x9b2Jb\u202ec\ud83d", "abc"),
        ("👩\u200d💻 naïve\u00a0日本語", "👩\u200d💻 naïve\u00a0日本語"),
    ],
)
def test_only_what_a_reader_sees_is_kept(text, shown):
    assert printable(text) == shown


@pytest.mark.parametrize(("limit", "line"), [(13, "one two three"), (9, "one two…"), (1, "…"), (0, "")])
def test_one_line_fits_its_limit(limit, line):
    assert one_line(" one\n two\t\x1b[1mthree ", limit) == line


@given(st.text(st.characters() | st.sampled_from("\x1b[]m\x07\r\ud800")))
def test_no_control_character_survives(text):
    kept = set(printable(text)) - {"\n", "\t"}
    assert not any(unicodedata.category(char) in ("Cc", "Cs") for char in kept)
