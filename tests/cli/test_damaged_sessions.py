"""A session whose file a crash has damaged."""

import pytest

from benchmarks.sessions import path_in, write_session


@pytest.mark.parametrize("agent", ["claude", "codex"])
@pytest.mark.parametrize("command", ["handoff", "gauge"])
def test_a_folder_with_nuls_in_its_name_counts_as_unknown(desk, isolated_home, agent, command):
    path = path_in(isolated_home / f".{agent}", agent)
    with write_session(agent, path, "/home/\0\0dev/shop") as session:
        session.prompt("Add VAT.")
        session.reply("Done.")

    assert desk.json(command, "--transcript", path)
