import pytest

from benchmarks.cuts import TARGETS, measure
from benchmarks.sessions import generate


@pytest.mark.slow
def test_a_session_that_is_cut_mid_turn_meets_every_target(agent, tmp_path):
    path = tmp_path / "sessions" / "session.jsonl"
    generate(agent, path, 1_000_000)
    for figure, (found, total) in measure([path], cuts=6, seed=0, budget=16_000, keep=None).items():
        assert total and found >= total * TARGETS[figure], figure
