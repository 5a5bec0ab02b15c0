from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from changeover.fastpath.values import epoch_seconds


@given(st.datetimes(datetime(1971, 1, 1), datetime(2400, 12, 31), timezones=st.just(UTC)))
def test_times_agree_with_datetime(moment):
    for written in (moment.isoformat(), moment.isoformat().replace("+00:00", "Z")):
        assert epoch_seconds(written) == pytest.approx(moment.timestamp(), abs=1e-5, rel=0)


@pytest.mark.parametrize("value", [None, True, -1, float("nan"), "", "soon", "2027-01-02Txx:00:00Z", {}])
def test_anything_else_is_unknown(value):
    assert epoch_seconds(value) is None
