import json
import os

import pytest

from changeover.state.tasks import load_tasks, task_files


@pytest.fixture
def layout(project):
    with project.session() as session:
        session.prompt("Add VAT.")
    return project.workspace.layout


def test_print_json_and_path_write_nothing(project, layout):
    assert "Add VAT." in project.run("handoff", "--print").stdout
    assert json.loads(project.run("handoff", "--json").stdout)["task"]["description"] == "Add VAT."
    assert project.run("handoff", "--path").stdout.strip() == layout.project_folder
    assert not os.path.exists(layout.state)
    assert not os.listdir(project.root)


def test_handoffs_of_one_session_belong_to_one_saved_task(project, layout):
    for _ in range(2):
        assert project.run("handoff").stdout.strip() == layout.project_folder
    assert [task.sessions for _, task in load_tasks(task_files([layout.project_folder]))] == [
        project.task.sessions
    ]


@pytest.mark.parametrize(
    "call", ["handoff --budget 199", "handoff --print --json", "handoff --session a --transcript b", "note"]
)
def test_a_wrong_call_gets_one_line_and_status_2(project, layout, call):
    done = project.run(*call.split())
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)


def test_a_note_reaches_the_summary_the_handoff_and_on_request_the_memory(project, layout):
    project.run("note", "--decision", "Prices are in cents.", "--remember")
    project.run("note", "--question", "Is food exempt?")
    for text in (project.run("summary").stdout, project.run("handoff", "--print").stdout):
        assert "Prices are in cents." in text
        assert "Is food exempt?" in text
    memory = (project.root / "MEMORY.md").read_text(encoding="utf-8")
    assert "Prices are in cents." in memory
    assert "food" not in memory
