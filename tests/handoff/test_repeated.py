"""The speed benchmark must not time a reader that passes over the records of its sessions."""

import pytest

from benchmarks.repeated import SHAPES, repeat
from benchmarks.sessions import generate, session_id
from changeover.agents.registry import agent_named
from changeover.core.events import Call, Prompt, Rewind, Skipped


@pytest.mark.parametrize("shape", SHAPES)
def test_a_repeated_session_has_its_shape_and_no_record_is_lost(agent, shape, tmp_path):
    source, target = tmp_path / "source.jsonl", tmp_path / "target.jsonl"
    generate(agent, source, 20_000)
    repeat(source, target, 600_000, shape, str(tmp_path), session_id(1))

    transcripts = agent_named(agent).transcripts
    kinds = [type(event) for event in transcripts.read_events(transcripts.session_at(str(target)))]

    assert target.stat().st_size >= 600_000
    assert not {Rewind, Skipped} & {*kinds}
    assert (Call in kinds) == (shape != "short turns")
    assert shape == "huge outputs" or (kinds.count(Prompt) == 1) == (shape == "one turn")
