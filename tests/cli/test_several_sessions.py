"""`status --all`, and which work `pickup`, `switch --run` and `--session` mean when there is a choice."""

import os
import time
from pathlib import Path

import pytest

from changeover.agents.engine.sessions import listed_once
from changeover.cli.asking import confirm
from changeover.core.errors import UserError
from changeover.core.tasks import Leg, Task
from changeover.handoff.sessions import choose_session, is_helper
from changeover.project.workspace import Workspace
from changeover.state.tasks import load_task, save_task
from changeover.supervisor.continuing import latest_task
from changeover.supervisor.manual_switch import run_to_ask
from changeover.supervisor.pickup import (
    brought_up_to_date,
    task_named,
    tasks_to_offer,
    work_on,
    work_to_pick_up,
)
from tests.support.desk import HOSTILE, Rollout


@pytest.fixture
def elsewhere(tmp_path):
    folder = tmp_path / "elsewhere"
    folder.mkdir()
    return folder


def aged(rollout, seconds):
    os.utime(rollout.path, (time.time() - seconds,) * 2)
    return rollout


def stored(rollout, cause, task_id=None):
    """Save a task whose run has just ended, or with no cause, is still open."""
    leg = Leg(
        model="codex",
        started_at=time.time() - 600,
        ended_at=time.time() if cause else None,
        session=rollout.session,
        cause=cause,
        reason=cause and f"it ended by {cause}",
        folder=os.getcwd(),
    )
    task = Task(id=task_id or f"20270102-000000-{rollout.session.id}", legs=[leg])
    save_task(Workspace().layout, task)
    return task


def picked_up():
    return work_to_pick_up(Workspace()).task.sessions[0].id


def finish(rollout):
    stored(rollout.reply(1000).finish(), "exit")


def test_runs_and_stranded_tasks_of_every_project_are_listed(desk, monkeypatch, elsewhere):
    desk.install("codex")
    rollout, project = Rollout("a1").reply(1000), Workspace().root
    task = stored(rollout, None)
    stored(Rollout("b2", f"Feed badgers. {HOSTILE} token=ghp_{'a1B2' * 9}"), "refusal")
    finish(Rollout("c3", "Tally cicadas."))
    with desk.live_run(session=rollout.session, task_id=task.id, current="codex", waiting_for="an approval"):
        monkeypatch.chdir(elsewhere)
        report, text = desk.json("status", "--all"), desk.text("status", "--all")
    (run,), (stranded,) = report["runs"], report["stranded"]
    assert (run["project"], run["task"], run["band"]) == (project, "Add VAT to the cart.", "GREEN")
    assert (stranded["project"], stranded["reason"]) == (project, "it ended by refusal")
    assert "waits for an approval" in text
    assert "Feed badgers." in text
    assert "ghp_" not in text
    assert text.replace("\n", "").isprintable()


def test_a_run_is_reached_from_anywhere_by_the_start_of_its_id(desk, monkeypatch, elsewhere):
    with desk.live_run("20270102-000000-abc123"), desk.live_run("20270102-000001-abd456"):
        monkeypatch.chdir(elsewhere)
        for start in ("abc", "20270102-000000", "20270102-000000-abc123"):
            assert run_to_ask(Workspace(), start).id.endswith("abc123")
        for start, message in [("ab", "ambiguous"), ("zz", "No run has"), ("", "No run has")]:
            with pytest.raises(UserError, match=message):
                run_to_ask(Workspace(), start)


def test_stranded_tasks_are_picked_up_in_turn_whether_or_not_a_run_had_them():
    plain, under_run = Rollout("a1"), Rollout("b2")
    plain.refuse()
    aged(plain, 60)
    stored(under_run, "refusal")
    assert [each.task.sessions[0].id for each in tasks_to_offer(Workspace())] == ["b2", "a1"]
    for rollout in (under_run, plain):
        assert picked_up() == rollout.session.id
        finish(rollout)
    assert tasks_to_offer(Workspace()) == []


def test_each_killed_run_is_picked_up_in_turn(desk):
    rollouts = [Rollout(name).reply(1000).finish() for name in ("c3", "b2", "a1")]
    for age, rollout in enumerate(rollouts, 1):
        rollout.prompt("And the tests.")
        aged(rollout, age / 5)
        with desk.live_run(f"run-{rollout.session.id}", rollout.session, task_id=stored(rollout, None).id):
            pass
    for rollout in rollouts:
        work = work_to_pick_up(Workspace())
        assert work.task.sessions == [rollout.session]
        if work.killed:
            os.rename(work.killed.folder, Path.home() / rollout.session.id)
        finish(rollout)


def test_the_session_in_hand_comes_before_an_older_stranded_task():
    stored(aged(Rollout("a1"), 600), "refusal")
    Rollout("b2").reply(1000)
    assert picked_up() == "b2"
    assert [each.reason for each in tasks_to_offer(Workspace())] == [
        "your latest session",
        "it ended by refusal",
    ]


def test_a_terminal_that_was_closed_on_finished_work_strands_nothing():
    stored(Rollout("a1").reply(1000).finish(), "failure")
    assert tasks_to_offer(Workspace()) == []


def test_an_old_session_is_not_taken_for_a_run_that_is_still_empty(desk):
    desk.install("codex")
    aged(Rollout("a1").reply(1000), 600)
    save_task(Workspace().layout, Task(id="task-1", legs=[Leg(model="codex", started_at=time.time())]))
    with desk.live_run(current="codex"):
        for choose in (choose_session, work_to_pick_up):
            with pytest.raises(UserError, match="no conversation yet"):
                choose(Workspace())
    with pytest.raises(UserError, match="The killed run had no conversation"):
        picked_up()


def test_the_start_of_an_id_names_a_session_or_a_task(monkeypatch, elsewhere):
    first, second = Rollout("abc111"), Rollout("abd222")
    task, root = stored(second, "refusal", "20270102-000000-ffe000"), Workspace().root
    monkeypatch.chdir(elsewhere)
    for start, rollout in [("abc", first), (" ABC1", first), ("ffe", second), (task.id, second)]:
        assert choose_session(Workspace(), session_id=start) == rollout.session
        workspace, found = task_named(Workspace(), start)
        assert (workspace.root, found.sessions) == (root, [rollout.session])
    with pytest.raises(UserError, match="ambiguous"):
        choose_session(Workspace(), session_id="ab")
    own = Rollout("abe333")
    assert choose_session(Workspace(), session_id="ab") == own.session


@pytest.mark.parametrize(
    ("users_age", "refused", "expected"),
    [(30, [], "user"), (86_400, [], "script"), (30, ["script"], "script"), (30, ["script", "user"], "user")],
)
def test_a_headless_session_beside_the_users_is_a_helper(users_age, refused, expected):
    rollouts = {"user": Rollout("user"), "script": Rollout("script", source="exec")}
    for name in refused:
        rollouts[name].refuse()
    aged(rollouts["user"], users_age)
    assert picked_up() == expected
    assert is_helper(Workspace(), rollouts["script"].session) == (expected == "user")


def test_a_tasks_session_is_found_after_it_was_archived():
    rollout = Rollout("a1")
    task = stored(rollout, "refusal")
    archived = Path.home() / ".codex/archived_sessions" / rollout.path.name
    archived.parent.mkdir()
    rollout.path.rename(archived)
    for work in (work_to_pick_up(Workspace()), work_on(Workspace(), task)):
        assert brought_up_to_date(Workspace(), work).task.sessions[0].path == str(archived)


@pytest.mark.posix
def test_work_follows_a_renamed_folder(monkeypatch, elsewhere):
    monkeypatch.chdir(elsewhere)
    rollout = Rollout("a1")
    task, before = stored(rollout, "refusal"), Workspace().layout
    monkeypatch.chdir(elsewhere.rename(elsewhere.with_name("renamed")))
    assert task_named(Workspace(), "a1")[0].root == Workspace().root
    assert load_task(before, task.id) is None
    assert load_task(Workspace().layout, task.id).sessions == task.sessions
    rollout.resume_here()
    assert choose_session(Workspace()) == rollout.session


@pytest.mark.posix
@pytest.mark.parametrize("had_run", [False, True])
def test_after_a_bare_rename_the_session_is_taken_only_on_the_users_word(monkeypatch, elsewhere, had_run):
    monkeypatch.chdir(elsewhere)
    rollout, questions = Rollout("a1"), []
    task = stored(rollout, "refusal") if had_run else None
    monkeypatch.chdir(elsewhere.rename(elsewhere.with_name("renamed")))
    for decline in (None, questions.append):
        with pytest.raises(UserError, match="--session a1"):
            work_to_pick_up(Workspace(), decline)
    assert questions == [f"A Codex session worked in {elsewhere}, which is gone. Is it this project's?"]
    work = work_to_pick_up(Workspace(), lambda question: True)
    assert work.task.sessions == [rollout.session]
    assert task is None or load_task(Workspace().layout, task.id) == work.task


def test_continuing_lists_the_sessions_once(monkeypatch):
    rollout, listed, listdir = Rollout("a1"), [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda folder: listed.append(Path(folder)) or listdir(folder))
    assert latest_task(Workspace()).sessions == [rollout.session]
    assert listed.count(rollout.path.parent) == 1


def test_a_session_that_began_during_a_question_is_found(monkeypatch):
    earlier = aged(Rollout("a1"), 60)
    monkeypatch.setattr("builtins.input", lambda: Rollout("b2") and "y")
    with listed_once():
        assert choose_session(Workspace()) == earlier.session
        with listed_once():
            confirm("Go on?")
        assert choose_session(Workspace()).id == "b2"


def test_many_sessions_of_other_projects_are_opened_only_once(monkeypatch, elsewhere):
    own, project = aged(Rollout("own"), 600), Path.cwd()
    monkeypatch.chdir(elsewhere)
    others = [aged(Rollout(f"other{number}"), number) for number in range(420)]
    for rollout in others:
        times = (rollout.path.stat().st_mtime,) * 2
        rollout.path.write_bytes(rollout.path.read_bytes().replace(b'": "', b'":"'))
        os.utime(rollout.path, times)
    monkeypatch.chdir(project)
    assert choose_session(Workspace()) == own.session
    # A file that was opened again would now be taken.
    others[-1].path.write_bytes(own.path.read_bytes().replace(b"own", b"new"))
    aged(others[-1], 500)
    assert choose_session(Workspace()) == own.session
