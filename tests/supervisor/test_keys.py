"""The draft that is worked out from a terminal's bytes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from changeover.system.keys import Draft, KeyReader


def typed(*reads, pause_seconds=0.1):
    reader, draft = KeyReader(), Draft()
    for count, data in enumerate(reads):
        for key in reader.keys_in(data):
            draft.press(key, 1000 + count * pause_seconds)
    return draft


@pytest.mark.parametrize(
    ("keys", "text"),
    [
        (b"do not", "do not"),
        ("caf\u00e9s\x7f".encode(), "caf\u00e9"),
        (b"wrong\x15right", "right"),
        (b"one\\\rtwo\x1b\rthree\x1b[13;2ufour", "one\ntwo\nthree\nfour"),
        (b"see \x1b[200~a\rb\x1b[201~", "see a\nb"),
        (b"\x1b[97:65;2u\x1b[98u\x1b[98;1:3u", "Ab"),
        (b"gone\x1b[99;5u", ""),
        (b"gone\x1b[27;5;117~", ""),
        (b"gone\x1b\x1b", ""),
    ],
)
def test_editing_keys_are_followed(keys, text):
    draft = typed(keys)
    assert (draft.text, draft.is_exact) == (text, True)


@pytest.mark.parametrize(
    "report",
    [
        b"\x1b[I",
        b"\x1b[O",
        b"\x1b[<35;10;5M",
        b"\x1b[12;1R",
        b"\x1b[?62;4c",
        b"\x1b]11;rgb:00/00/00\x1b\\",
        b"\x1b[?1u",
    ],
)
def test_what_nobody_typed_is_no_key(report):
    draft = typed(report)
    assert (draft.text, draft.last_key_at) == ("", 0)


@pytest.mark.parametrize("enter", [b"\r", b"\x1b[13u"])
def test_enter_sends_the_draft(enter):
    draft = typed(b"Add VAT.", enter)
    assert (draft.is_open(1000), draft.sent.text, draft.sent.is_exact) == (False, "Add VAT.", True)


def test_after_an_arrow_the_text_is_not_trusted():
    assert not typed(b"drop it\x1b[H", b"do not ", b"\r").sent.is_exact


def test_answers_to_dialogs_are_no_draft():
    assert not typed(b"1", b"y", pause_seconds=30).is_open(1040)
    assert typed(b"1", b"Go on.", pause_seconds=30).text == "Go on."


@given(st.text(st.characters(exclude_categories=["Cc", "Cs"])), st.integers(2, 40))
def test_a_paste_is_whole_wherever_a_read_cuts_it(text, cut):
    data = f"\x1b[200~{text}\x1b[201~".encode()
    assert typed(data[:cut], data[cut:], b"!").text == f"{text}!"


@given(st.lists(st.binary(max_size=12) | st.sampled_from([b"\x1b[", b"\x1b[55296u", b"\x1b[9999999;9u"])))
def test_no_bytes_break_it(reads):
    assert typed(*reads).text.encode() is not None


@pytest.mark.parametrize(
    ("before", "sent"),
    [("Then the tests.", "Then the tests."), ("See @src/ca", None), ("/comp", None), ("", None)],
)
def test_an_agents_queue_key_sends_the_draft_unless_it_completes_a_word(before, sent):
    draft = Draft()
    draft.queue_key = "\t"
    for key in KeyReader().keys_in(f"{before}\t".encode()):
        draft.press(key, 1000)
    assert (draft.sent and draft.sent.text, draft.is_exact) == (sent, sent is not None)
