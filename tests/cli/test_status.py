import json
import os
import re
import time
from pathlib import Path

import pytest

from changeover.core.limits import Refusal
from changeover.core.tasks import Leg, Task
from changeover.core.wording import clock_time
from changeover.demo.script import Limit, Say
from changeover.project.workspace import Workspace
from changeover.state.tasks import save_task
from tests.support.desk import HOSTILE, Rollout
from tests.support.story import TASK, work_then_refuse


@pytest.fixture
def desk(desk):
    desk.install("claude")
    desk.install("codex")
    return desk


def save_legs(*legs):
    save_task(Workspace().layout, Task(id="task-1", legs=legs))


def test_empty_home_stays_empty_and_no_cli_is_asked(desk):
    assert desk.json("status")["working"] == desk.json("history") == []
    assert "`changeover run` starts with claude." in desk.text("status")
    assert desk.starts("claude") == desk.starts("codex") == 0
    assert os.listdir(Path.home()) == ["bin"]


def test_with_no_run_the_latest_session_and_handoff_are_shown(desk):
    rollout = Rollout().reply(10_000).reply(170_000, used_percent=90)
    desk.record("claude", refusal=Refusal(at=time.time(), resets_at=time.time() + 600))
    desk.text("handoff", "--reason", "going home")
    text = desk.text("status")
    for words in ("RED", "160K working", "90%", "runs out", "spent until", "going home"):
        assert words in text
    assert f"resets {clock_time(rollout.resets_at, time.time())}" in text
    assert "starts with codex: claude is out of quota" in text


def test_a_refusal_without_figures_is_not_called_spent_beside_an_older_bar(desk):
    desk.record("claude", 85, age=60)
    desk.record("claude", refusal=Refusal(at=time.time(), resets_at=time.time() + 600))
    text = desk.text("status")
    assert "refusing work until" in text
    assert "spent" not in text


def test_the_latest_session_is_told_from_one_whose_run_has_ended(desk):
    started_at, session = time.time(), Rollout().reply(1000).session
    assert "outside `changeover run`" in desk.text("status")
    save_legs(Leg(model="codex", started_at=started_at - 1, ended_at=time.time(), session=session))
    assert "its run has ended" in desk.text("status")


def test_models_that_cannot_work_say_why(desk):
    for file in desk.bin.glob("claude*"):
        file.unlink()
    desk.configure(models={"primary": "opus", "secondary": {"name": "codex", "enabled": False}})
    report = desk.json("status")
    assert [model["state"] for model in report["models"]] == ["not installed", "disabled"]
    assert report["next"]["reason"] == "no model can be launched"


@pytest.mark.parametrize(
    ("claude", "codex", "config", "expected"),
    [
        (10, 10, {}, "The work stays with claude: claude has room. If claude refuses, codex takes over."),
        (96, 10, {}, "Your next prompt goes to codex: claude has used 96% of its 5h limit"),
        (96, 97, {}, "The work stays with claude: claude has used 96%"),
        (10, 100, {}, "no other model takes over"),
        (96, 10, {"limits": {"mode": "ask"}}, "You are asked"),
        (96, 10, {"thresholds": {"min_switch_interval": 9000}}, "The move to codex waits"),
    ],
)
def test_what_happens_next_is_what_the_policy_decides(desk, claude, codex, config, expected):
    desk.configure(**config)
    desk.record("claude", claude)
    desk.record("codex", codex)
    with desk.live_run(current="claude", switched_at=time.time() - 1000):
        assert expected in " ".join(desk.json("status")["next"]["sentences"])


def test_return_is_foretold_with_its_time(desk):
    window = desk.record("claude", 100)
    with desk.live_run(current="codex", left={"claude": ["five_hour"]}):
        moment = clock_time(window.resets_at, time.time())
        assert f"After {moment} it goes back to claude." in desk.text("status")


def test_a_return_is_not_foretold_for_a_time_within_the_cooldown(desk):
    desk.configure(thresholds={"min_switch_interval": 30_000})
    desk.record("claude", 100)
    now = time.time()
    with desk.live_run(current="codex", left={"claude": ["five_hour"]}, switched_at=now):
        assert f"After {clock_time(now + 30_000, now)} it goes back" in desk.text("status")


def test_a_wait_for_a_reset_is_told_once(desk):
    window = desk.record("claude", 100)
    desk.record("codex", refusal=Refusal(at=time.time(), resets_at=window.resets_at + 600))
    with desk.live_run(current="codex", waiting_for="claude's reset", waiting_until=window.resets_at):
        (sentence,) = desk.json("status")["next"]["sentences"]
    assert "goes on by itself" in sentence


def test_several_runs_are_told_apart_by_id(desk):
    with desk.live_run("run-1", current="claude"), desk.live_run("run-2", current="codex"):
        text = desk.text("status")
    assert "claude · run run-1" in text
    assert "codex · run run-2" in text


def test_killed_run_is_offered_until_the_user_moves_on(desk):
    session = Rollout().session
    save_legs(Leg(model="codex", started_at=1, session=session))
    with desk.live_run(current="codex", session=session):
        assert desk.json("status")["killed"] is None
        assert desk.json("history")[0]["working"]
    assert "`changeover pickup` resumes it" in desk.text("status")
    assert "the run was killed" in desk.text("history")
    os.utime(session.path, (1, 1))
    Rollout("0002").reply(1000)
    assert desk.json("status")["killed"] is None


@pytest.mark.posix
@pytest.mark.parametrize("command", ["status", "history", "usage", "gauge"])
def test_foreign_text_stays_text(desk, monkeypatch, command):
    folder = Path(HOSTILE.replace("/", ""))
    folder.mkdir()
    monkeypatch.chdir(folder)
    desk.configure(models={"primary": {"name": HOSTILE, "cli": "codex"}})
    Rollout(HOSTILE.replace("/", "")).reply(1000, used_percent=5)
    save_legs(Leg(model=HOSTILE, started_at=1, ended_at=2, reason=HOSTILE))
    coloured = desk.text(command, FORCE_COLOR="1", TERM="xterm")
    assert "\x1b[" in coloured
    plain = desk.text(command, FORCE_COLOR="1", TERM="xterm", NO_COLOR="1")
    assert "[red]:smile:" in plain
    for text in (re.sub("\x1b\\[[0-9;]*m", "", coloured), plain, desk.text(command, "--json")):
        assert text.replace("\n", "").isprintable()


def test_json_is_printed_without_loading_rich(desk):
    assert " rich" not in desk.call("status", "--json", PYTHONPROFILEIMPORTTIME="1").stderr


def test_watch_with_json_prints_a_line_for_each_change(desk):
    with desk.start("status", "--watch", "--json") as output:
        output.wait_for("\n")
        desk.record("claude", 42)
        output.wait_for('"used_percent": 42')
    assert json.loads(output.text.splitlines()[0])["models"][0]["windows"] == []


def test_real_switch_shows_in_history_and_the_live_view(rehearsal, terminal):
    rehearsal.models["claude"].script(*work_then_refuse())
    rehearsal.models["codex"].script(Say("Done.", limits={"five_hour": Limit(31)}))
    terminal.run("changeover", "status", "--watch")
    terminal.wait_for("no session yet")

    rehearsal.changeover("run", "--headless", "--chain", "claude,codex", TASK)
    first, second = json.loads(rehearsal.changeover("history", "--json").stdout)
    assert (first["model"], first["cause"], first["next_model"]) == ("claude", "refusal", "codex")
    assert second["model"] == "codex"
    for words in ("spent until", "31%", "codex context", "codex 5h"):
        terminal.wait_for(words)

    terminal.press("C-c")
    assert terminal.exit_status() == 0
    assert (terminal.state("alternate_on"), terminal.state("cursor_flag")) == ("0", "1")
    assert "Limits" not in terminal.screen()
