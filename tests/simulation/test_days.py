import pytest

from tests.simulation.days import simulate

pytestmark = pytest.mark.slow

EVENTS = (
    *("refusals", "prompts held", "prompts typed mid-turn", "second prompts during a switch"),
    *("returns", "returns that were due", "launches that failed", "launches that died"),
    *("agent crashes", "supervisor kills", "laptop sleeps", "clock jumps"),
)


@pytest.mark.parametrize("seed", [1, 2])
def test_each_prompt_is_answered_once_whatever_goes_wrong(seed):
    counts = simulate(days=100, seed=seed)

    assert counts["prompts answered"] == counts["prompts"]
    assert [event for event in EVENTS if not counts[event]] == []
