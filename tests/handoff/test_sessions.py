import json
import os
from pathlib import Path

import pytest

from changeover.core.errors import UserError
from changeover.handoff.sessions import choose_session
from changeover.project.workspace import Workspace


@pytest.fixture
def sessions(project, tmp_path):
    """Oldest first: two of Claude, one of Codex, and one in another project."""
    project.commit()
    for age, (agent, cwd) in enumerate(
        [("claude", None), ("claude", None), ("codex", None), ("claude", tmp_path)]
    ):
        with project.session(agent, cwd=cwd) as session:
            session.prompt("Add VAT.")
        os.utime(session.session.path, (age + 1, age + 1))
    return [leg.session for leg in project.legs]


def test_the_worktrees_latest_session_is_found_from_a_subfolder(project, sessions):
    project.write("src/cart.py", "")
    assert choose_session(Workspace("src")) == sessions[2]


def test_a_session_is_chosen_by_agent_model_id_or_file(project, sessions):
    for options in ({"agent": "claude"}, {"agent": "Opus"}):
        assert choose_session(project.workspace, **options) == sessions[1]
    for session in sessions:
        assert choose_session(project.workspace, session_id=session.id) == session
        assert choose_session(project.workspace, transcript=session.path) == session


def test_an_agent_that_calls_us_gets_its_own_session_if_it_is_this_projects(project, sessions, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", sessions[0].id)
    assert choose_session(project.workspace) == sessions[0]
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", sessions[3].id)
    assert choose_session(project.workspace) == sessions[2]


def test_claudes_headless_helper_is_passed_over(project, sessions):
    helper = Path(sessions[1].path)
    records = (json.loads(line) | {"entrypoint": "sdk-ts"} for line in helper.read_bytes().splitlines())
    helper.write_bytes("".join(f"{json.dumps(record)}\n" for record in records).encode())
    os.utime(helper, (10, 10))
    assert choose_session(project.workspace) == sessions[2]


def test_claudes_session_is_found_in_the_place_of_a_renamed_project(project, tmp_path):
    with project.session("claude") as here:
        here.prompt("Add VAT.")
    with project.session("claude", cwd=tmp_path / "old-name") as moved:
        moved.prompt("Add VAT.")
    os.replace(moved.session.path, here.session.path)
    assert choose_session(project.workspace) == here.session


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "There is no session for"),
        ({"session_id": "nope"}, "No session has the id"),
        ({"transcript": "missing.jsonl"}, "does not exist"),
        ({"transcript": "notes.txt"}, "is not a transcript of"),
        ({"transcript": "empty.jsonl"}, "is empty"),
        ({"agent": "clod"}, "no model called"),
    ],
)
def test_a_session_that_is_not_there_gets_a_clear_error(project, options, message):
    project.write("notes.txt", "Shopping list\n")
    project.write("empty.jsonl", "")
    with pytest.raises(UserError, match=message):
        choose_session(project.workspace, **options)


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_after_a_bare_rename_the_error_names_the_session_of_the_old_folder(project, tmp_path, agent):
    with project.session(agent, cwd=tmp_path / "old-name") as moved:
        moved.prompt("Add VAT.")
    with project.session(agent, cwd=tmp_path) as elsewhere:
        elsewhere.prompt("Rename the logo.")
    with pytest.raises(UserError, match=f"old-name, which is gone.*`--session {moved.session.id}`"):
        choose_session(project.workspace)


def test_the_error_names_a_session_that_claude_resumed_here_and_left_in_its_old_place(project, tmp_path):
    project.git("init")
    with project.session("claude", cwd=tmp_path / "old-name") as moved:
        moved.prompt("Add VAT.")
    with open(moved.session.path, "a", encoding="utf-8") as file:
        print(json.dumps({"type": "attachment", "cwd": project.workspace.root}), file=file)
    with pytest.raises(UserError, match=f"last worked in this one.*`--session {moved.session.id}`"):
        choose_session(project.workspace)
