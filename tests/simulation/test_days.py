import pytest

from tests.simulation.days import simulate

pytestmark = pytest.mark.slow

EVENTS = (
    *("refusals", "prompts held", "prompts typed mid-turn", "second prompts during a switch"),
    *("returns", "returns that were due", "launches that failed", "launches that died"),
    *("agent crashes", "supervisor kills", "laptop sleeps", "clock jumps"),
    *("outages", "approvals", "limits of one model", "early resets", "logouts"),
    *("waits that ended by themselves", "calls to the user", "logged-out models passed over"),
)


@pytest.mark.parametrize("seed", [1, 2])
def test_each_prompt_is_answered_once_and_no_work_idles_untold_whatever_goes_wrong(seed):
    counts = simulate(days=100, seed=seed)

    assert counts["prompts answered"] == counts["prompts"]
    assert [event for event in EVENTS if not counts[event]] == []
