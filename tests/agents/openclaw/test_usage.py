from types import SimpleNamespace

import pytest

from changeover.agents.openclaw.host import provider_of, readings
from changeover.core.windows import DAY, HOUR, WEEK


@pytest.mark.parametrize(
    ("label", "length", "scope"),
    [
        ("Fable", WEEK, "fable"),
        ("Tokens (5h)", 5 * HOUR, None),
        ("Premium", 30 * DAY, None),
        ("Pro", DAY, "pro"),
    ],
)
def test_window_is_known_by_its_label_and_is_as_old_as_the_gateways_cache(label, length, scope):
    providers = [{"provider": "a", "windows": [{"label": label, "usedPercent": 80}]}]
    gateway = SimpleNamespace(call=lambda method: {"updatedAt": 1_700_000_000_000, "providers": providers})

    (window,) = readings(gateway)["a"].windows

    assert (window.length_seconds, window.scope, window.seen_at) == (length, scope, 1_700_000_000)


def test_two_ways_in_to_one_subscription_are_one_provider():
    assert provider_of("claude-cli/opus") == provider_of("anthropic/opus") == "anthropic"
    assert provider_of("minimax-portal/m2") == "minimax"
