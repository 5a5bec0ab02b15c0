import os
import shutil
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from changeover.core.errors import UserError
from changeover.core.tasks import Leg
from changeover.core.windows import DAY
from changeover.memory import database as store
from changeover.memory.database import MIGRATIONS, version
from changeover.memory.index import forget, update_index
from changeover.memory.search import recall
from changeover.state.tasks import new_task, save_task

ZEBRA, YAK = ("Paint the zebra.", "Done."), ("Shave the yak.", "Done.")


def found(project, query="zebra yak"):
    return sorted(hit.text for hit in recall(project.workspace, query))


def state_bytes(project):
    return b"".join(path.read_bytes() for path in project.index.parent.iterdir() if path.is_file())


def run_sql(project, script):
    project.index.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(project.index)) as database:
        database.executescript(script)
        return version(database)


def indexed_transcript(project):
    session = project.talk("s1", ZEBRA)
    update_index(project.workspace, [session])
    return session.path


def test_an_unchanged_session_is_not_read_and_nothing_is_written(project):
    path = Path(project.talk("s1", ZEBRA).path)
    found(project)
    before, status = project.index.read_bytes(), path.stat()
    path.write_bytes(path.read_bytes().replace(b"zebra", b"horse"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    assert found(project) == [ZEBRA[0]]
    assert project.index.read_bytes() == before


def test_only_the_new_part_of_a_grown_session_is_redacted(project, monkeypatch):
    session = project.talk("s1", ZEBRA)
    found(project)
    project.talk("s1", YAK, seconds_ago=30)
    cleaned = []
    monkeypatch.setattr(store, "clean", lambda text: cleaned.append(text) or text)

    assert found(project) == [ZEBRA[0], YAK[0]]
    assert cleaned == [session.path, *YAK]


def test_turns_that_a_session_no_longer_has_go(project):
    path = project.talk("s1", ZEBRA).path
    found(project)
    os.remove(path)
    project.talk("s1", YAK, seconds_ago=30)
    assert found(project) == [YAK[0]]


def test_a_session_outlives_its_transcript_but_a_memory_file_does_not(project):
    session, memory = project.talk("s1", ZEBRA), project.write("MEMORY.md", "No yak.")
    update_index(project.workspace, [session])
    os.remove(session.path)
    assert found(project) == ["No yak.", ZEBRA[0]]
    memory.write_bytes(b"One yak.")
    assert found(project) == ["One yak.", ZEBRA[0]]
    memory.unlink()
    assert found(project) == [ZEBRA[0]]


def test_retention_removes_old_sessions_and_keeps_old_memory_files(project):
    project.talk("s1", ZEBRA, seconds_ago=400 * DAY)
    os.utime(project.write("MEMORY.md", "No yak."), (1, 1))
    project.configure(retention_days=None)
    assert found(project) == ["No yak.", ZEBRA[0]]
    project.configure()
    assert found(project) == ["No yak."]
    assert b"zebra" not in state_bytes(project)


def test_the_index_is_private_and_holds_no_secret(project):
    token = "ghp_" + "aB3x" * 9
    project.talk("s1", (f"{'x ' * 390}zebra {token}", f"Got {token[:9]}\x1b[0m{token[9:]}"))
    assert "[REDACTED]" in "".join(found(project, "zebra redacted"))
    assert b"ab3xab3x" not in state_bytes(project).lower()
    if sys.platform != "win32":
        assert {path.stat().st_mode & 0o777 for path in project.index.parent.iterdir()} == {0o600}


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"not a database",
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:4096] + b"\xff" * (len(data) - 4096),
        lambda data: data.replace(b"CREATE TABLE sources", b"CREATE TABLE sourcez"),
        lambda data: data.replace(b"CREATE TABLE sources", b"CREATE \xff\xfeBLE sources"),
        lambda data: data[:47] + b"\x63" + data[48:],
        lambda data: data.replace(b"Paint", b"\xff\xfeint"),
    ],
)
def test_a_damaged_index_is_rebuilt(project, damage):
    project.talk("s1", ZEBRA)
    found(project)
    project.index.write_bytes(damage(project.index.read_bytes()))
    assert found(project) == [ZEBRA[0]]
    assert ZEBRA[0].encode() in project.index.read_bytes()


def test_an_older_schema_is_migrated_with_its_rows(project):
    os.remove(indexed_transcript(project))
    run_sql(project, "DROP TABLE vectors; PRAGMA user_version = 1;")
    assert found(project) == [ZEBRA[0]]
    assert run_sql(project, "SELECT * FROM vectors") == len(MIGRATIONS)


def test_a_newer_schema_is_refused_and_left_alone(project):
    run_sql(project, "PRAGMA user_version = 999")
    with pytest.raises(UserError, match="newer Changeover"):
        found(project)
    assert run_sql(project, "") == 999


def test_an_index_that_cannot_be_written_still_answers_with_old_and_new(project):
    os.remove(indexed_transcript(project))
    project.talk("s2", YAK)
    lock, before = Path(f"{project.index}.lock"), project.index.read_bytes()
    lock.unlink()
    lock.mkdir()  # stops root too, which permissions do not

    assert found(project) == [ZEBRA[0], YAK[0]]
    assert project.index.read_bytes() == before


def test_a_forgotten_session_leaves_no_trace_and_never_comes_back(project):
    session = project.talk("zeta-1", ZEBRA)
    leg = Leg(model="opus", started_at=time.time(), session=session, request="Feed the zebra.")
    save_task(project.workspace.layout, replace(new_task(time.time()), legs=[leg]))
    project.talk("yota-1", YAK)
    assert len(found(project)) == 3

    forget(project.workspace, "zeta")

    assert b"zebra" not in state_bytes(project)
    project.talk("zeta-1", ZEBRA, seconds_ago=-1)
    assert found(project) == [YAK[0]]
    project.index.unlink()
    assert found(project) == [YAK[0]]


def test_a_forgotten_project_remembers_only_what_comes_later(project):
    indexed_transcript(project)
    project.talk("never-indexed", ("Feed the zebra.", "Done."))

    forget(project.workspace, None)

    assert b"zebra" not in state_bytes(project)
    project.talk("s1", YAK, seconds_ago=-1)
    assert found(project) == [YAK[0]]


@pytest.mark.parametrize("session_id", ["s", "other", ""])
def test_forget_refuses_an_id_that_is_not_one_session(project, session_id):
    project.talk("s1", ZEBRA)
    project.talk("s2", YAK)
    with pytest.raises(UserError, match="sessions of this project match"):
        forget(project.workspace, session_id)
    assert len(found(project)) == 2


def test_an_older_copy_does_not_replace_a_session_that_is_unchanged(project):
    path = Path(project.talk("s1", ZEBRA, seconds_ago=90).path)
    copy = path.parent.with_name(f"{path.parent.name}-copy") / path.name
    copy.parent.mkdir()
    shutil.copy2(path, copy)
    project.talk("s1", YAK)

    assert found(project) == found(project) == [ZEBRA[0], YAK[0]]
