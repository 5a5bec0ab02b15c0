"""While another process keeps a lock, nothing is written under it, and nothing is lost."""

import time
from pathlib import Path

import pytest
from msgspec.structs import replace

from changeover.core.decisions import WAIVED, Decision
from changeover.core.limits import Refusal
from changeover.install.purge import purge
from changeover.project.workspace import Workspace
from changeover.state import proposals
from changeover.state import shared_files as shared
from changeover.state.memo import load_memo, note_subagent, update_memo
from changeover.system.locks import Lock
from tests.support.hooks import ClaudeSession


@pytest.fixture
def workspace(desk, monkeypatch):
    monkeypatch.setattr(shared, "_PATIENCE_SECONDS", 0)
    return Workspace()


def test_changes_to_the_limits_wait_for_the_lock_and_survive_the_holders_write(desk, workspace):
    ledger, account, now = workspace.ledger, workspace.model_named("codex").account, time.time()
    desk.record("codex", 96)
    file = Path(workspace.layout.limits_file(account))
    as_the_holder_read_it = file.read_bytes()

    with Lock(str(file)):
        desk.record("codex", refusal=Refusal(at=now, resets_at=now + 900))
        claims = [ledger.mark(account, ["five_hour"], WAIVED) for _ in range(2)]
        assert file.read_bytes() == as_the_holder_read_it
        file.write_bytes(as_the_holder_read_it)
    waiting = ledger.load(account)
    ledger.note_asked(account, now)

    assert claims == [True, False]
    assert (waiting.refused_until(now), waiting.windows[0].marks) == (now + 900, [WAIVED])
    assert replace(ledger.load(account), asked_at=0).refusals == waiting.refusals
    assert WAIVED in file.read_text(encoding="utf-8")
    assert not list(file.parent.glob("*.pending/*"))


def test_changes_to_a_memo_keep_their_order(workspace):
    session = workspace.layout, "codex", "s"

    with Lock(workspace.layout.memo_file("codex", "s")):
        for name, is_running in (("a", True), ("b", True), ("a", False)):
            note_subagent(*session, name, is_running=is_running)
        update_memo(*session, heartbeats=1, read_only=True)
        assert not Path(workspace.layout.memo_file("codex", "s")).exists()
    update_memo(*session, heartbeats=2)

    memo = load_memo(*session)
    assert (memo.background, memo.heartbeats, memo.read_only) == (["b"], 2, True)


def test_purge_removes_changes_that_wait(desk, workspace):
    with Lock(workspace.layout.limits_file(workspace.model_named("codex").account)):
        desk.record("codex", 50)

    purge(workspace)

    assert not Path(workspace.layout.state).exists()


@pytest.mark.slow
def test_a_hook_records_a_refusal_and_answers_though_its_locks_are_stuck(desk, workspace):
    session, account = ClaudeSession(), workspace.model_named("claude").account
    session.error("You've hit your session limit")

    with Lock(workspace.layout.limits_file(account)), Lock(workspace.layout.memo_file("claude", "one")):
        answer = session.hook("UserPromptSubmit", prompt="Go on.", permission_mode="plan")
        assert desk.json("usage")["claude"]["exhausted"]

    assert "hit its usage limit" in answer["systemMessage"]
    assert load_memo(workspace.layout, "claude", "one").read_only


@pytest.mark.parametrize("stuck", ["request", "verdict"])
def test_a_prompt_stays_with_its_agent_if_the_run_cannot_be_asked(desk, monkeypatch, stuck):
    monkeypatch.setattr(proposals, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(proposals, "Lock", lambda path, patience_seconds=0: Lock(path, 0))

    with desk.live_run() as run:
        with Lock(run.files.request_file if stuck == "request" else run.files.verdict_file("any")):
            verdict = proposals.propose(run, proposals.Proposal(moment="prompt", prompt="Go on."))

        assert verdict == Decision(action="stay", reason="the run did not answer")
        assert proposals.pending_proposal(run) is None
