import json
import os
from pathlib import Path

import pytest
from msgspec.structs import replace

from changeover.agents.codex import app_server
from changeover.agents.codex.delivery import deliver
from changeover.agents.codex.launch import COMMAND_LINE
from changeover.agents.engine.launching import Launch
from changeover.agents.engine.observations import Observation
from changeover.core.limits import Reading
from changeover.core.models import Model
from changeover.core.tasks import Session
from changeover.state.layout import RunLayout
from changeover.supervisor.arrival import Arrival

HANDOFF, HELD = "[Changeover] Handoff of a coding task.\nIt went well.", "Now the invoices."
STARTED_AT = 1000.0


class Scene:
    """A launch of Codex's interface, whose handoff and held prompt are left for our hook."""

    def __init__(self, folder, has_hooks=True):
        self.files = RunLayout(folder=str(folder))
        model = Model(name="codex", agent="codex", account="codex")
        launch = Launch(
            model=model,
            executable="codex",
            folder=os.getcwd(),
            env={},
            files=self.files,
            headless=False,
            handoff=HANDOFF,
            held_prompt=HELD,
        )
        self._started = replace(
            COMMAND_LINE.invocation(launch, [], deliver(launch, has_hooks)), hooks="launched"
        )
        self._session = Session(agent="codex", id="1", path=str(folder / "rollout.jsonl"))
        self.arrival = Arrival(launch, self._started, STARTED_AT)

    def submit(self, *, with_hooks):
        records = [("event_msg", {"type": "user_message", "message": self._started.argv[-1]})]
        if with_hooks:
            Path(self.files.session_file).touch()
            content = [{"type": "input_text", "text": self._started.hook_context}]
            records.append(("response_item", {"type": "message", "role": "developer", "content": content}))
        records.append(("event_msg", {"type": "agent_message", "message": "Looking."}))
        with open(self._session.path, "a", encoding="utf-8") as file:
            file.writelines(json.dumps({"type": kind, "payload": body}) + "\n" for kind, body in records)

    def reply(self, at=STARTED_AT + 1, idle=False):
        seen = Observation(reading=Reading(source="transcript", replied_at=at), idle=idle)
        return self.arrival.check(self._session, [seen])

    @property
    def backup(self):
        return Path(self.files.launch_folder, "handoff.md").read_text("utf-8")


@pytest.fixture(autouse=True)
def no_workspace_policy(monkeypatch):
    monkeypatch.setattr(app_server, "ask", lambda *_: {})


@pytest.fixture
def scene(tmp_path):
    return Scene(tmp_path)


def test_once_it_has_arrived_nothing_is_said_and_only_the_handoff_stays(scene):
    scene.submit(with_hooks=True)

    assert scene.reply() is None
    assert not scene.arrival.hooks_are_silent
    assert scene.backup.strip() == HANDOFF


def test_a_loss_is_told_once_and_the_prompt_can_be_read_until_the_turn_ends(scene):
    scene.submit(with_hooks=False)

    assert "without the handoff and your prompt" in scene.reply()
    assert scene.arrival.hooks_are_silent
    assert HELD in scene.backup
    assert scene.reply(STARTED_AT + 2, idle=True) is None
    assert HELD not in scene.backup


def test_a_prompt_that_the_launch_itself_held_is_erased_at_the_first_reply(tmp_path):
    scene = Scene(tmp_path, has_hooks=False)

    assert scene.reply() is None
    assert scene.backup.strip() == HANDOFF


def test_what_an_earlier_launch_brought_to_the_session_does_not_count(scene):
    scene.submit(with_hooks=True)
    scene.submit(with_hooks=False)

    assert scene.reply()


def test_a_reply_from_before_the_launch_proves_nothing(scene):
    assert scene.reply(STARTED_AT - 60, idle=True) is None
    assert not scene.arrival.hooks_are_silent
    assert HELD in scene.backup
