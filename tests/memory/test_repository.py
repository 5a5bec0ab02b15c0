"""`recall` and `forget` reach every worktree of a repository, and no other project."""

import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from changeover.agents.engine import sessions
from changeover.memory.database import open_for_writing, store
from changeover.memory.index import forget, update_index
from changeover.memory.search import recall
from changeover.memory.sources import Entry, Source, command_text
from changeover.system.files import save_document


def git(folder, *args):
    identity = ["-c", "user.name=Dev", "-c", "user.email=dev@example.com"]
    subprocess.run(["git", *identity, *args], cwd=folder, check=True, capture_output=True)


def at(project, root):
    return type(project)(root, project.home)


def found(project, query="zebra"):
    return sorted(hit.text for hit in recall(project.workspace, query))


def write_released_index(project, **entries_by_session):
    """Write an index as version 0.1.0 did: in schema 1, and in the worktree's own state."""
    with closing(open_for_writing(str(project.index))) as database:
        for session, entry in entries_by_session.items():
            key, now = f"session:claude:{session}", os.path.getmtime(project.index)
            source = Source(key=key, place="gone", changed_at=now, read=list, agent="claude", session=session)
            store(database, source, [entry], settled=True)
        database.executescript("DROP TABLE vectors; DROP TABLE skipped_files; PRAGMA user_version = 1;")


@pytest.fixture
def second(project):
    shutil.rmtree(project.root / ".git")
    git(project.root, "init")
    git(project.root, "commit", "--allow-empty", "--message", "Start")
    git(project.root, "worktree", "add", "../second")
    return at(project, project.root.with_name("second"))


def test_each_worktree_recalls_the_others_and_no_neighbour(project, second):
    project.talk("s1", ("First zebra.", "Done."))
    second.talk("s2", ("Second zebra.", "Done."))
    at(project, project.root.with_name("second-hand")).talk("s3", ("Foreign zebra.", "Done."))
    assert found(project) == found(second) == ["First zebra.", "Second zebra."]


def test_a_removed_worktree_is_recalled_with_its_subfolders(project, second):
    update_index(project.workspace, [])
    at(project, second.root / "src").talk("s2", ("Second zebra.", "Done."))
    git(project.root, "worktree", "remove", "../second")
    assert found(project) == ["Second zebra."]


def test_a_removed_worktrees_folder_that_another_project_took_is_not_searched(project, second):
    found(project)
    git(project.root, "worktree", "remove", "../second")
    git(project.root, "init", "../second")
    second.talk("s2", ("Foreign zebra.", "Done."))
    assert found(project) == []


@pytest.mark.parametrize("is_relative", [False, True])
def test_a_worktree_with_its_own_state_folder_stays_apart(project, second, is_relative):
    config = {"projects": {str(second.root): {"paths": {"context_dir": "~/apart"}}}}
    if is_relative:
        config = {"paths": {"context_dir": ".state"}}
    project.write(project.home / ".config/changeover/config.yaml", json.dumps(config))
    second.talk("s2", ("Second zebra.", "Done."))
    assert (found(project), found(second)) == ([], ["Second zebra."])
    git(project.root, "worktree", "remove", "--force", "../second")
    assert found(project) == []


@pytest.mark.parametrize("session_id", ["s2", None])
def test_forget_reaches_what_recall_reaches(project, second, session_id):
    write_released_index(second, s2=Entry("user", "Old zebra."))
    second.talk("s2", ("Second zebra.", "Done."))
    forget(project.workspace, session_id)
    assert found(project) == found(second) == []
    state = [path.read_bytes() for path in project.index.parents[1].rglob("*") if path.is_file()]
    assert state
    assert b"zebra" not in b"".join(state)


def test_released_indexes_and_forget_lists_open_whole(project, second):
    write_released_index(project, s1=Entry("user", "First zebra."), s3=Entry("user", "Forgotten zebra."))
    write_released_index(second, s2=Entry("user", "Second zebra."))
    save_document(second.workspace.layout.forgotten_file, {"until": {"s3": 1e18}})
    second.talk("s3", ("Forgotten zebra.", "Done."))
    assert found(second) == found(project) == ["First zebra.", "Second zebra."]


def test_a_released_index_is_kept_while_the_shared_one_cannot_be_written(project, second):
    write_released_index(second, s2=Entry("user", "Second zebra."))
    os.makedirs(f"{project.index}.lock")
    assert found(project) == ["Second zebra."]
    with closing(sqlite3.connect(second.index)) as database:
        assert database.execute("SELECT count(*) FROM passages").fetchone() == (1,)


@pytest.mark.parametrize("denied_in", ["shop", "second"])
def test_a_file_denied_in_one_worktree_is_hidden_in_all(project, second, denied_in):
    commands = {"s1": "cat pay.csv", "s2": f"cat {second.root.as_posix()}/pay.csv", "s3": "cat open.csv"}
    write_released_index(
        second, **{s: Entry("command", command_text(c, "zebra")) for s, c in commands.items()}
    )
    assert len(found(project)) == 3
    rules = {"permissions": {"deny": ["Read(./pay.csv)"]}}
    at(project, project.root.with_name(denied_in)).write(".claude/settings.local.json", json.dumps(rules))
    assert found(project) == found(second) == [command_text("cat open.csv", "zebra")]


def test_another_projects_transcript_is_opened_once_until_it_changes(project, monkeypatch):
    neighbour, opened = at(project, project.root.with_name("shop-2")), []
    session = neighbour.talk("s1", ("Foreign zebra.", "Done."))
    real_open = sessions.open_unpacked
    monkeypatch.setattr(sessions, "open_unpacked", lambda path: opened.append(path) or real_open(path))
    assert found(project) == found(project) == []
    assert opened == [session.path]
    neighbour.talk("s1", ("More.", "Done."), seconds_ago=30)
    found(project)
    assert opened == [session.path] * 2
