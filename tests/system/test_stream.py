import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import Struct
from msgspec.json import Decoder

from changeover.core.errors import UserError
from changeover.system import stream


class Note(Struct):
    text: str = ""
    tags: tuple[int, ...] = ()


def read(folder, data):
    path = folder / "notes.jsonl"
    path.write_bytes(data)
    return list(stream.read_records(str(path), Decoder(Note)))


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b'\xef\xbb\xbf{"text":"a"}\r\n\r\n  \n{"text":"b"}\r\n', [Note("a"), Note("b")]),
        (b'{"text":"a"}\n{"text":"b"}', [Note("a"), Note("b")]),
        (b'{"text":"a"}\n{"text":"being writ', [Note("a")]),
        (b'{"text":"cut\n{"text":"b"}\n', [None, Note("b")]),
        (b'[1]\nnull\n{"text":"b"}\n', [None, None, Note("b")]),
        (b'{"text":"a\\ud83d b"}\n', [Note("a? b")]),
        (b'{"text":"a\xff b"}\n', [Note("a\ufffd b")]),
        (b'{"text":"a","tags":[1,"x",2]}\n{"text":7,"tags":[3]}\n', [Note("a", (1, 2)), Note("", (3,))]),
        pytest.param(
            b'{"x":' + b"[" * 5**9 + b"]" * 5**9 + b'}\n{"text":"b"}\n', [None, Note("b")], id="deep"
        ),
        (b"", []),
    ],
)
def test_damage_loses_nothing_else(tmp_path, data, expected):
    assert read(tmp_path, data) == expected


def test_line_past_the_limit_is_counted_and_passed_over(tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "LINE_LIMIT_BYTES", 400_000)
    lines = (json.dumps({"text": "x" * size}).encode() + b"\n" for size in (399_000, 2_000_000, 1))

    assert read(tmp_path, b"".join(lines)) == [Note("x" * 399_000), None, Note("x")]
    assert read(tmp_path, b'{"text":"a"}\n' + b"x" * 500_000) == [Note("a"), None]


@given(st.lists(st.integers(0, 40_000), max_size=20))
def test_lines_arrive_whole_wherever_blocks_end(tmp_path_factory, sizes):
    data = "".join(f'{{"text":"{"é" * size}"}}\n' for size in sizes).encode()

    assert read(tmp_path_factory.getbasetemp(), data) == [Note("é" * size) for size in sizes]


def test_missing_file_is_named(tmp_path):
    with pytest.raises(UserError, match=r"Cannot read .*gone"):
        list(stream.read_records(str(tmp_path / "gone"), Decoder(Note)))
