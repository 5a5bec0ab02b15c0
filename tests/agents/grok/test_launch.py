import json
import subprocess
import sys
from pathlib import Path

import pytest

from changeover.agents.grok.launch import _OpenSession

EARLIER, LATER, LATEST = (f"{year}-01-01T00:00:00.5Z" for year in (2001, 2998, 2999))


@pytest.mark.posix
@pytest.mark.parametrize(
    ("listed", "open_file", "followed"),
    [
        ({"ours": LATER, "theirs": LATEST}, "events.jsonl", ["ours"]),
        ({"theirs": LATEST}, "events.jsonl", []),
        ({"theirs": EARLIER}, "other.log", []),
        ({"ours": LATER}, "other.log", ["ours"]),
    ],
    ids=["both", "only theirs", "theirs from before a restart", "ours in leader mode"],
)
def test_a_session_that_another_container_lists_under_our_agents_pid_is_not_followed(
    new_session, listed, open_file, followed
):
    home, ours = Path.home() / ".grok", new_session("ours")
    new_session("theirs")

    with (
        open(ours.folder / open_file, "wb") as file,
        subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", "input()"], stdin=subprocess.PIPE, stderr=file
        ) as grok,
    ):
        entries = [{"session_id": name, "pid": grok.pid, "opened_at": at} for name, at in listed.items()]
        (home / "active_sessions.json").write_text(json.dumps(entries), encoding="utf-8")

        assert [output.session_id for output in _OpenSession(str(home), None).poll(100, False)] == followed
