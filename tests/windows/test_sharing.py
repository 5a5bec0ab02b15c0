import os
import subprocess
import sys
import threading

import pytest

from changeover.system import files
from changeover.system.locks import Lock, LockBusyError, is_held
from tests.support.waiting import wait_until


def python(source, *args, **options):
    return subprocess.Popen([sys.executable, "-c", f"import sys; {source}", *map(str, args)], **options)


@pytest.mark.parametrize("content", [b"new\n\x1a\r\n", None], ids=["replaced", "removed"])
def test_a_change_waits_for_a_reader(tmp_path, content):
    path = str(tmp_path / "state.json")
    files.write_atomically(path, "old")
    with open(path, "rb") as reader:
        with pytest.raises(PermissionError):
            os.remove(path)
        threading.Timer(0.1, reader.close).start()
        files.write_atomically(path, content) if content else files.remove(path)
    assert files.read_bytes(path) == content


def test_lines_appended_by_several_processes_are_all_kept(tmp_path):
    source = "from changeover.system.files import *; [append_line(*sys.argv[1:]) for _ in range(300)]"
    writers = [python(source, tmp_path / "log", name) for name in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert sorted((tmp_path / "log").read_bytes().splitlines()) == sorted([b"a", b"b", b"c"] * 300)


def test_a_lock_is_held_until_its_holder_is_killed(tmp_path):
    path = str(tmp_path / "run.json")
    source = "from changeover.system.locks import Lock; Lock(sys.argv[1]).__enter__(); input()"
    with python(source, path, stdin=subprocess.PIPE) as holder:
        wait_until(lambda: is_held(path))
        with pytest.raises(LockBusyError), Lock(path, patience_seconds=0):
            pytest.fail("the block ran without its lock")
        holder.kill()
        wait_until(lambda: not is_held(path))
