import sys

import pytest

from changeover.core.errors import UserError
from changeover.demo import demo
from changeover.demo.exchange import Request


@pytest.mark.slow
def test_a_failed_check_ends_the_run_and_does_not_wait_for_it(monkeypatch):
    runs = []

    def empty_request(model, number, run):
        runs.append(run)
        return Request("/", {}, {}, arrived_at=0)

    monkeypatch.setattr(demo, "own_argv", lambda: [sys.executable, "-c", "import time; time.sleep(20)"])
    monkeypatch.setattr(demo, "_await_request", empty_request)
    with pytest.raises(UserError, match="A check failed: the task"):
        demo.show_switch_and_return(None, lambda line: None)
    assert runs[0].returncode not in (None, 0)
