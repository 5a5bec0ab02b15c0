import json
import os
import stat
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from changeover.core.errors import UserError
from changeover.fastpath.transcripts import first_records, last_records
from changeover.fastpath.values import parse_object
from changeover.system.files import load_document, save_document
from changeover.system.locks import Lock, LockBusyError, is_held
from changeover.system.stored import serialize

scalars = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
)
values = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8
)
objects = st.dictionaries(st.text(), values, max_size=4)


@given(objects, st.booleans())
def test_fast_json_agrees_with_json(value, ascii_only):
    assert parse_object(json.dumps(value, ensure_ascii=ascii_only).encode()) == value
    assert json.loads(serialize(value)) == value


@given(objects, st.integers(1, 50))
def test_half_an_object_is_none(value, cut):
    assert parse_object(json.dumps(value).encode()[:-cut]) is None


def test_bad_json_is_none_where_json_itself_was_never_imported():
    code = "from changeover.fastpath.values import parse_object as p; print(p(b'{\"a\" 1}'), p(b'[' * 10**6))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["None", "None"]


@given(st.lists(st.integers(0, 40_000), max_size=6), st.sampled_from(["\n", "\r\n", "\n\n"]))
def test_both_ends_give_the_same_records(tmp_path_factory, sizes, ending):
    records = [{"text": "é" * size} for size in sizes]
    path = tmp_path_factory.mktemp("lines") / "log.jsonl"
    text = "".join(json.dumps(record, ensure_ascii=False) + ending for record in records)
    path.write_bytes(f'\ufeff{text}{{"cut": "mid'.encode())
    assert list(first_records(str(path))) == records
    assert list(last_records(str(path))) == records[::-1]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_state_is_private_and_versioned(tmp_path):
    path = tmp_path / "a" / "b" / "state.json"
    save_document(str(path), {"x": 1})
    assert json.loads(path.read_bytes()) == {"version": 1, "x": 1}
    assert [stat.S_IMODE(p.stat().st_mode) for p in (path, path.parent, path.parent.parent)] == [
        0o600,
        0o700,
        0o700,
    ]


def test_a_damaged_document_is_set_aside_and_a_newer_one_is_left_alone(tmp_path):
    path = tmp_path / "state.json"
    path.write_bytes(b'{"version": 1, "x"')
    assert load_document(str(path), dict) is None
    assert os.listdir(tmp_path) == ["state.json.damaged"]

    path.write_bytes(b'{"version": 2}')
    with pytest.raises(UserError, match="newer"):
        load_document(str(path), dict)
    assert path.exists()


def test_a_lock_shows_its_holder_and_never_hangs_a_second(tmp_path):
    path = str(tmp_path / "run")
    with Lock(path):
        with pytest.raises(LockBusyError), Lock(path, patience_seconds=0):
            pytest.fail("the block ran without its lock")
        assert is_held(path)
    assert not is_held(path)
