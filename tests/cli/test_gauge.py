from pathlib import Path

import pytest

from changeover.agents.codex import live
from changeover.cli.gauge import gauge
from changeover.core.errors import UserError
from changeover.project.workspace import Workspace
from changeover.state.memo import update_memo
from tests.support.desk import Rollout


def test_latest_session_is_gauged_by_its_working_set(desk):
    Rollout().reply(20_000).reply(148_000)
    assert desk.json("gauge") == {
        "agent": "codex",
        "session": "0001",
        "fill": 148_000,
        "floor": 20_000,
        "working": 128_000,
        "band": "ORANGE",
        "compacts_at": 360_000,
    }
    for words in ("ORANGE", "128K working", "41% to compaction", "Finish the piece in hand"):
        assert words in desk.text("gauge")


def test_session_with_no_reply_is_unknown(desk):
    Rollout()
    assert set(list(desk.json("gauge").values())[2:]) == {None}
    assert "unknown" in desk.text("gauge")
    assert "GREEN" not in desk.text("gauge")


def test_status_line_knows_the_compaction_point_unless_the_user_overrides_it(desk):
    Rollout().reply(20_000)
    update_memo(Workspace().layout, "codex", "0001", compacts_at=967_000)
    assert desk.json("gauge")["compacts_at"] == 967_000
    assert desk.json("gauge", CHANGEOVER_WINDOW="100k")["compacts_at"] == 90_000


@pytest.mark.parametrize("flag", ["--transcript", "--session-dir", "--signals"])
def test_each_path_flag_names_the_session(desk, flag):
    moved = Rollout().reply(20_000).path.rename("elsewhere.jsonl")
    assert desk.json("gauge", flag, moved)["fill"] == 20_000


@pytest.mark.parametrize("content", [b"", b'{"some": "thing"}\n', b"\xff\x00 not JSON"])
def test_unknown_format_is_an_error(desk, content):
    Path("odd.jsonl").write_bytes(content)
    result = desk.call("gauge", "--transcript", "odd.jsonl", "--json")
    assert (result.returncode, result.stdout) == (1, "")
    assert ("is not a transcript" if content else "is empty") in result.stderr


def test_two_sources_are_a_wrong_call(desk):
    assert desk.call("gauge", "--transcript", "a", "--self-test").returncode == 2


def test_self_test_passes_with_the_users_own_bands(desk):
    desk.configure(context={"bands": [10, 20, 30, 40]})
    report = desk.json("gauge", "--self-test")
    assert report["passed"]
    assert {"claude", "codex"} <= {check["agent"] for check in report["checks"]}


def test_self_test_catches_a_reader_that_takes_the_running_total(monkeypatch, capsys):
    counts = live.LIVE.table.ends.last[0].rules[0].take
    monkeypatch.setitem(counts, "fill", "payload.info.total_token_usage.total_tokens")
    with pytest.raises(UserError):
        gauge.call(["--self-test"])
    printed = capsys.readouterr().out
    assert "FAIL  codex" in printed
    assert "FAIL  claude" not in printed
