"""The fast path must give what the full hook would, and leave the state as that would."""

import json
import os
import random
import shutil
import time

import pytest
from msgspec.structs import replace

from changeover.core.limits import Reading, Refusal
from changeover.fastpath.everyday import answer
from changeover.fastpath.state import NotCoveredError
from changeover.hooks.serve import serve_in_full
from changeover.project.workspace import Workspace
from changeover.state.memo import load_memo
from changeover.state.run import RUN_VARIABLE, Run
from changeover.system.files import stamp
from changeover.system.locks import Lock
from tests.support.hooks import ClaudeSession, write_config

RESETS_AT = int(time.time()) + 7200


@pytest.fixture
def session():
    session = ClaudeSession()
    session.reply(20_000)
    return session


def status(session, used):
    limits = {"five_hour": {"used_percentage": used, "resets_at": RESETS_AT}}
    return "statusline", "claude", session.payload(rate_limits=limits).encode()


def hook(session, event, **fields):
    return "hook", "claude", session.payload(hook_event_name=event, prompt="Go on.", **fields).encode()


def fast(call):
    return answer(*call, time.time(), per_launch=True) or ""


def in_full(call):
    serve_in_full(*call, per_launch=True)


def recorded_use():
    workspace = Workspace()
    limits = workspace.ledger.load(workspace.model_named("claude").account)
    return [window.used_percent for window in limits.windows]


@pytest.mark.slow
def test_a_whole_session_gives_the_same_with_and_without_it(capfd):
    def play(*, with_fast_path):
        session, chance, outputs, used = ClaudeSession(), random.Random(1), [], 1
        fill, fast_calls = 20_000, 0
        for _ in range(60):
            fill, used = fill + chance.randrange(7000), min(93, used + chance.randrange(-1, 6))
            session.reply(fill)
            event = chance.choice(["UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", None, None])
            call = hook(session, event, permission_mode="plan") if event else status(session, used)
            try:
                if not with_fast_path:
                    raise NotCoveredError
                output, fast_calls = fast(call), fast_calls + 1
            except NotCoveredError:
                in_full(call)
                output = capfd.readouterr().out.rstrip("\n")
            memo = load_memo(Workspace().layout, "claude", session.name)
            kept = (memo.told_band, memo.read_only, memo.compacts_at, len(memo.fills))
            outputs.append((output.partition("(runs out")[0], recorded_use(), kept))
        session.path.unlink()
        shutil.rmtree(Workspace().layout.state)
        return outputs, fast_calls

    (with_it, fast_calls), (without_it, _) = play(with_fast_path=True), play(with_fast_path=False)
    assert with_it == without_it
    assert fast_calls > 45


def test_its_reading_is_seen_at_once_and_wakes_those_who_watch_the_file(session):
    in_full(status(session, 10))
    workspace = Workspace()
    file = workspace.layout.limits_file(workspace.model_named("claude").account)
    os.utime(file, (0, 0))
    before = stamp(file)

    assert "5h 20%" in fast(status(session, 20))
    idle = ClaudeSession("idle")
    idle.reply(20_000)
    in_full(hook(idle, "SessionStart"))
    assert "5h 20%" in fast(status(idle, 15))
    assert recorded_use() == [20]
    assert stamp(file) != before


def test_a_warning_that_has_been_given_is_an_everyday_matter(session):
    in_full(status(session, 85))
    in_full(hook(session, "PostToolUse"))
    in_full(status(session, 86))
    assert "5h 88%" in fast(status(session, 88))
    assert fast(hook(session, "PostToolUse")) == ""


def refuse():
    workspace, now = Workspace(), time.time()
    reading = Reading(refusal=Refusal(at=now, resets_at=now + 600))
    workspace.ledger.record(workspace.model_named("claude").account, reading, now)


@pytest.mark.parametrize(
    "change",
    [
        lambda session: in_full(status(session, 96)),
        lambda session: refuse(),
        lambda session: session.error("You've hit your limit"),
        lambda session: write_config("thresholds: {warn: 70}"),
    ],
    ids=["threshold", "refusal elsewhere", "error", "config"],
)
def test_it_leaves_the_next_prompt_to_the_full_hook_after_a_change(session, change):
    prompt = hook(session, "UserPromptSubmit")
    in_full(prompt)
    assert fast(prompt) == ""
    change(session)
    with pytest.raises(NotCoveredError):
        fast(prompt)


def test_under_a_run_it_serves_only_while_the_run_lives_unchanged(session, monkeypatch, tmp_path):
    workspace = Workspace()
    settings = replace(workspace.settings([]), chain=[workspace.model_named("claude")])
    run = Run(folder=str(tmp_path / "run"), settings=settings, task_id="task", current="claude")
    run.save()
    monkeypatch.setenv(RUN_VARIABLE, run.folder)
    prompt = hook(session, "UserPromptSubmit")
    with Lock(run.files.run_file):
        in_full(prompt)
        session.reply(70_000)
        assert answer(*prompt, time.time(), per_launch=False) is None
        assert "YELLOW, at 50K" in json.loads(fast(prompt))["hookSpecificOutput"]["additionalContext"]
        with pytest.raises(NotCoveredError, match="not heard"):
            fast(hook(ClaudeSession("cleared"), "UserPromptSubmit"))
        run.save()
        with pytest.raises(NotCoveredError, match="sources"):
            fast(prompt)
        in_full(prompt)
    with pytest.raises(NotCoveredError, match="sources"):
        fast(prompt)
