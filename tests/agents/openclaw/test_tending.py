import json
import time
from pathlib import Path

import pytest

from changeover.agents.openclaw import AGENT, host
from changeover.core.errors import UserError
from changeover.project.workspace import Workspace
from changeover.supervisor import hosted_sessions as tending
from tests.support.programs import changeover, write_config

pytestmark = pytest.mark.slow


@pytest.fixture
def notices(monkeypatch):
    sent = []
    monkeypatch.setattr(tending, "notify", lambda workspace, notice: sent.append(notice.kind))
    return sent


def tend():
    return list(tending.HostedSessions(Workspace(), AGENT, host, AGENT.home()).move_as_needed())


def handoff_file():
    return Path(Workspace().layout.project_folder, "handoff-prompt.md")


@pytest.fixture
def moved(openclaw, notices):
    openclaw.use(96)
    tend()
    return openclaw


def test_threshold_moves_the_session_to_a_fallback_with_room_once(moved, notices):
    assert tend() == []

    assert (moved.pinned, notices) == ("b/backup", ["switch"])
    assert "Use TOOLS to add VAT" in handoff_file().read_text(encoding="utf-8")


def test_return_waits_for_an_idle_session_and_clears_the_pin(moved, notices):
    moved.use(1)
    for busy in ("hasActiveRun", "hasActiveSubagentRun"):
        moved.set_session(**{busy: True})
        assert tend() == []
        moved.set_session(**{busy: False})

    tend()

    assert (moved.pinned, notices) == (None, ["switch", "return"])


def test_a_pin_with_a_field_from_a_later_release_is_still_cleared(moved):
    (file,) = Path(Workspace().layout.limits_folder).glob("pins-*.json")
    stored = json.loads(file.read_bytes())
    pins = {key: pin | {"later": 1} for key, pin in stored["pins"].items()}
    file.write_text(json.dumps(stored | {"pins": pins, "later": 1}), encoding="utf-8")
    moved.use(1)

    tend()

    assert moved.pinned is None


def test_with_no_new_reading_the_clock_brings_it_back(moved, monkeypatch):
    moved.set(providers=[])
    assert tend() == []

    later = time.time() + 3601
    monkeypatch.setattr(time, "time", lambda: later)
    tend()

    assert moved.pinned is None


def test_task_in_progress_delays_the_return(moved):
    changeover("note", "--status", "in_progress")
    moved.use(1)

    assert tend() == []


@pytest.mark.parametrize("percent", [1, 96])
def test_users_own_pin_is_never_touched(moved, percent):
    moved.set_session(modelProvider="a", model="small")
    moved.use(percent)

    assert tend() == tend() == []
    assert moved.pinned == "a/small"


def test_user_who_goes_back_is_not_moved_again(moved):
    moved.set_session(modelOverrideSource=None)

    assert tend() == tend() == []


def test_move_that_failed_is_tried_again(openclaw):
    openclaw.use(96)
    openclaw.set(failing="sessions.patch")
    with pytest.raises(UserError):
        tend()

    openclaw.set(failing=None)
    tend()

    assert openclaw.pinned == "b/backup"


def test_unknown_usage_and_background_sessions_never_move(openclaw):
    assert tend() == []

    openclaw.use(96)
    openclaw.set_session(key="agent:main:cron:7")
    assert tend() == []


@pytest.mark.parametrize("cause", ["no fallback", "ask mode"])
def test_session_that_cannot_move_gets_a_handoff_and_one_warning(openclaw, notices, cause):
    if cause == "ask mode":
        write_config(limits={"mode": "ask"})
    else:
        openclaw.set(agent=openclaw["agent"] | {"model": {"primary": "a/main"}})
    openclaw.use(96)

    assert tend() == tend() == []
    assert (notices, handoff_file().exists()) == (["threshold_warning"], True)
