"""A new task whose first model is at its limit keeps the mode that the user chose for that model."""

import time
from pathlib import Path

import pytest

from changeover.project.workspace import Workspace
from changeover.state.tasks import new_task
from changeover.supervisor.local_machine import LocalMachine, Options

PLANNING = {".claude/settings.json": '{"permissions": {"defaultMode": "plan"}}'}
READING = {".codex/config.toml": 'sandbox_mode = "read-only"'}


@pytest.mark.parametrize(
    ("first", "typed", "settings", "explicit", "expected"),
    [
        ("claude", "", {}, None, None),
        ("claude", "--permission-mode plan", {}, None, "read-only"),
        ("claude", "", PLANNING, None, "read-only"),
        ("claude", "--permission-mode=acceptEdits", PLANNING, None, None),
        ("claude", "", PLANNING, "edit", "edit"),
        ("codex", "", {}, None, None),
        ("codex", "-s read-only", {}, None, "read-only"),
        ("codex", "", READING, None, "read-only"),
        ("codex", "--yolo", READING, None, None),
        ("cursor", "--plan", {}, None, "read-only"),
    ],
)
def test_the_model_that_stands_in_is_read_only_if_the_first_would_have_been(
    monkeypatch, first, typed, settings, explicit, expected
):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    for name, content in settings.items():
        (Path.home() / name).parent.mkdir(exist_ok=True)
        (Path.home() / name).write_text(content)
    workspace = Workspace()
    chain = [workspace.model_named(name) for name in (first, "grok")]
    options = Options(headless=True, permissions=explicit, args={first: typed.split()})

    machine = LocalMachine(workspace, chain, options)

    assert machine._permissions(chain[1], new_task(time.time()), workspace.folder) == expected
