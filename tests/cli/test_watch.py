from pathlib import Path

import pytest

from changeover.core.decisions import WARNED
from changeover.demo.exchange import Response
from changeover.demo.server import serve
from changeover.handoff.bundle import latest_bundle
from changeover.project.workspace import Workspace
from tests.support.desk import Rollout
from tests.support.hooks import ClaudeSession
from tests.support.story import TASK, each_agent, state_folder, work_then_refuse
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def posts(desk, monkeypatch):
    """The texts that reach the user's Slack."""
    texts = []

    def respond(request):
        texts.append(request.body["text"])
        return Response(200, "{}")

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serve(respond) as url:
        desk.configure(notifications={"channel": "slack", "slack": {"webhook_url": f"{url}/hook"}})
        yield texts


def handoff_text():
    bundle = latest_bundle(Workspace().layout)
    return bundle.prompt if bundle else ""


def test_each_step_towards_the_limit_is_told_once(desk, posts):
    with desk.start("watch") as output:
        rollout = Rollout().reply(10_000, used_percent=10)
        output.wait_for("GREEN")
        rollout.reply(60_000, used_percent=82)
        output.wait_for("YELLOW")
        output.wait_for("82% of its 5h limit")
        assert not handoff_text()

        rollout.reply(61_000, used_percent=96)
        output.wait_for("changeover pickup")
        assert "Add VAT to the cart." in handoff_text()

        rollout.prompt("Round half up.")
        rollout.reply(62_000, used_percent=97)
        wait_until(lambda: "Round half up." in handoff_text(), "a fresh handoff")

        rollout.refuse()
        output.wait_for("hit its usage limit")
        wait_until(lambda: len(posts) >= 2, "the notifications")
    assert len(output.text.splitlines()) == 6
    assert len(posts) == 2  # a warning and an error
    assert len(list(Path(Workspace().layout.handoffs_folder).iterdir())) == 1


def test_warning_that_a_hook_has_sent_is_printed_but_not_sent_again(desk, posts):
    rollout, workspace = Rollout().reply(1000, used_percent=96), Workspace()
    desk.record("codex", 96)
    workspace.ledger.mark(workspace.model_named("codex").account, ["five_hour"], WARNED)
    with desk.start("watch") as output:
        output.wait_for("96%")
        rollout.refuse()
        wait_until(lambda: any("hit its usage limit" in post for post in posts), "the refusal's notification")
    assert len(posts) == 1


def test_sessions_that_run_into_one_limit_notify_once_with_the_watcher(desk, posts):
    with desk.start("watch") as output:
        for name in ("one", "two"):
            session = ClaudeSession(name)
            session.error("You've hit your limit")
            session.hook("StopFailure")
        output.wait_for("hit its usage limit")
        Rollout().reply(1000, used_percent=82)
        wait_until(lambda: any("82%" in post for post in posts), "a later notification")
    assert sum("hit its usage limit" in post for post in posts) == 1


def test_newer_session_is_followed(desk):
    Rollout()
    with desk.start("watch", "--from", "codex") as output:
        output.wait_for("session 0001")
        Rollout("0002")
        output.wait_for("session 0002")


def test_session_under_a_run_is_left_to_it(desk):
    session = Rollout().reply(1000, used_percent=96).session
    desk.record("codex", 96)
    with desk.live_run(current="codex", session=session), desk.start("watch") as output:
        output.wait_for("96%")
    assert not handoff_text()


def test_unknown_agent_is_a_wrong_call(desk):
    assert desk.call("watch", "--from", "nobody").returncode == 2


@each_agent
def test_refusal_of_a_real_agent_writes_the_handoff(rehearsal, terminal, agent):
    rehearsal.models[agent].script(*work_then_refuse())
    terminal.run("changeover", "watch")
    terminal.wait_for("Ctrl-C ends this")
    rehearsal.run(agent, {"claude": "-p", "codex": "exec"}[agent], TASK)
    terminal.wait_for(f"{agent} hit its usage limit")
    terminal.press("C-c")
    assert terminal.exit_status() == 0
    [handoff] = state_folder(rehearsal).glob("projects/*/handoff-prompt.md")
    assert TASK in handoff.read_text(encoding="utf-8")
