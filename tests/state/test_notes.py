import time
from pathlib import Path

import pytest

from changeover.state.layout import Layout
from changeover.state.notes import Note, add_note, current_entries, notes_for, task_in_progress
from changeover.system.files import append_line

DAY = 24 * 3600


@pytest.fixture
def layout(tmp_path):
    return Layout(state=str(tmp_path / "state"), root=str(tmp_path))


def entries(layout, began_at):
    return [text for _, text in current_entries(notes_for(layout, "ours", began_at))]


def test_a_note_is_redacted_before_it_is_stored(layout):
    add_note(layout, Note(at=1, blocker="ghp_" + "Zq8Lm3Xv9Kt2Rb7Nw4Hy6Pc1Jd5Fg0SaUeIo is refused"))
    assert "Zq8Lm3" not in Path(layout.notes_file).read_text(encoding="utf-8")


def test_old_notes_and_those_of_other_tasks_are_left_out(layout):
    add_note(layout, Note(at=1 * DAY, decision="last month"))
    add_note(layout, Note(at=2 * DAY, task_id="ours", decision="ours"))
    add_note(layout, Note(at=30 * DAY, task_id="theirs", decision="theirs"))
    append_line(layout.notes_file, '{"version": 1, "at": 3')
    add_note(layout, Note(at=30 * DAY, decision="yesterday"))
    assert entries(layout, began_at=31 * DAY) == ["ours", "yesterday"]


def test_finishing_clears_the_next_steps_and_leaves_a_new_task_nothing(layout):
    add_note(layout, Note(at=1, status="in_progress", decision="cents", next="test it"))
    add_note(layout, Note(at=2, status="Done"))
    assert entries(layout, began_at=0) == ["cents", "done"]
    assert entries(layout, began_at=3) == []


def test_the_latest_status_says_whether_a_task_is_in_progress(layout):
    assert not task_in_progress(layout, "ours")
    add_note(layout, Note(at=time.time(), status="In progress"))
    add_note(layout, Note(at=time.time(), decision="cents"))
    assert task_in_progress(layout, "ours")
    add_note(layout, Note(at=time.time() - 1, status="completed"))
    assert not task_in_progress(layout, "ours")
