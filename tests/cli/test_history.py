import json
import os
import time
from pathlib import Path

from msgspec.structs import replace

from changeover.core.tasks import Leg, Task
from changeover.project.workspace import Workspace
from changeover.state.tasks import save_task
from changeover.supervisor.change_recorder import ChangeRecorder
from tests.support.desk import HOSTILE, Rollout


def leg_from(started_at, rollout):
    return Leg(model="codex", started_at=started_at, session=rollout.session, folder=os.getcwd())


def test_each_stay_in_one_session_has_its_own_request_tokens_and_words(desk):
    rollout = Rollout(request="Asked before the run.").reply(1000, text="Old words.")
    rollout.path.write_text(rollout.path.read_text().replace(time.strftime("%Y-", time.gmtime()), "2001-"))
    legs = []
    for name, fill in [("First", 2000), ("Second", 3000)]:
        legs.append(leg_from(time.time(), rollout))
        rollout.prompt(f"{name} request.")
        rollout.reply(fill, text=f"{name} words.").reply(fill + 1, text=f"{name} last words.").finish()
    save_task(Workspace().layout, Task(id="task-1", legs=legs))
    assert [(leg["request"], leg["tokens"]["input"], leg["last_words"]) for leg in desk.json("history")] == [
        ("First request.", 4001, "First last words."),
        ("Second request.", 6001, "Second last words."),
    ]


def test_a_session_that_was_only_reopened_was_asked_nothing(desk):
    rollout = Rollout(request="Add VAT.").reply(1000, text="Done.").finish()
    first = replace(leg_from(time.time() - 60, rollout), cause="exit", reason="the session ended")
    save_task(Workspace().layout, Task(id="task-1", legs=[first, leg_from(time.time() + 60, rollout)]))
    assert [leg["request"] for leg in desk.json("history")] == ["Add VAT.", None]
    assert "→" not in desk.text("history")


def test_no_secret_denied_file_or_escape_is_shown(desk):
    Path(".env").write_bytes(b"DB_PASSWORD=quokka-Zx81-marble\n")
    (Path.home() / ".claude").mkdir()
    (Path.home() / ".claude/settings.json").write_text(
        json.dumps({"permissions": {"deny": ["Read(payroll*)"]}})
    )
    started_at, layout = time.time(), Workspace().layout
    rollout = Rollout().reply(1000, text=f"I logged in with quokka-Zx81-marble. {HOSTILE}")
    task, recorder = Task(id="task-1", legs=[leg_from(started_at, rollout)]), ChangeRecorder(layout)
    save_task(layout, task)
    recorder.note(task)
    time.sleep(0.02)  # A file's date can lag the clock by a tick.
    for name in ("payroll.csv", "cart.py"):
        Path(name).touch()
    recorder.finish()
    (leg,), text = desk.json("history"), desk.text("history")
    assert (leg["files"], leg["unlisted_files"]) == (["cart.py"], 1)
    assert "I logged in with" in text
    assert "quokka" not in text + json.dumps(leg)
    assert text.replace("\n", "").isprintable()


def test_earlier_tasks_are_counted_in_the_text_and_outlined_in_json(desk, monkeypatch, tmp_path):
    layout = Workspace().layout
    for number in (1, 2):
        legs = [leg_from(time.time(), Rollout(f"{number}", f"Job {number}."))]
        save_task(layout, Task(id=f"task-{number}", legs=legs))
        os.utime(layout.task_file(f"task-{number}"), (number, number))
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    legs, text = desk.json("history", "--all", "--limit", 1), desk.text("history", "--all", "--limit", 1)
    assert [(leg["project"], leg["request"]) for leg in legs] == [
        (layout.root, None),
        (layout.root, "Job 2."),
    ]
    assert "Earlier tasks: 1." in text
    assert desk.json("history") == []
