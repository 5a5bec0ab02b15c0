import json
import os
import sys
import time
from pathlib import Path

import pytest
from msgspec.structs import replace

from changeover.handoff.bundle import latest_bundle, write_bundle
from changeover.handoff.digest import rolling_summary
from changeover.state.notes import Note, add_note

FILES = {"handoff-prompt.md", "rolling-summary.md", "relevant-context.md", "handoff.json"}


@pytest.fixture
def layout(project):
    with project.session() as session:
        session.prompt("Add VAT.")
        session.edit("cart.py")
        project.write("cart.py", "")
        session.todos([("Test it", "pending")])
        session.command("pytest", "E AssertionError", exit_code=1)
        session.say("Nearly there.")
        session.refusal()
    return project.workspace.layout


def test_the_manifest_has_every_field(project, layout):
    project.legs[-1] = replace(project.legs[-1], used_percent=97)
    folder = Path(write_bundle(layout, project.handoff(target="codex")))
    manifest = json.loads((folder / "handoff.json").read_bytes())
    expected = {
        "version": 1,
        "task": {
            "id": project.task.id,
            "description": "Add VAT.",
            "status": "in_progress",
            "complexity": "low",
        },
        "model": {
            "current": "codex",
            "previous": "claude",
            "switch_reason": "usage limit",
            "usage_percent": 97,
        },
        "recent_actions": [{"action": "edited", "file": "cart.py", "summary": "Edited cart.py"}],
        "open_requests": ["Add VAT."],
        "blockers": ["`pytest` failed: E AssertionError"],
        "next_steps": ["Test it"],
        "notes": {"claude": "Nearly there."},
    }
    assert {key: manifest[key] for key in expected} == expected
    assert {*manifest["context_refs"].values(), "handoff.json"} == FILES
    assert time.strptime(manifest["timestamp"], "%Y-%m-%dT%H:%M:%SZ")
    assert sys.platform == "win32" or {(folder / name).stat().st_mode & 0o777 for name in FILES} == {0o600}


def test_the_last_fifty_are_kept_and_a_refresh_adds_none(project, layout):
    handoff = project.handoff()
    for count in range(1, 54):
        handoff.built_at += 1
        write_bundle(layout, handoff, replace_latest=count == 2)
        assert len(os.listdir(layout.handoffs_folder)) == min(max(count - 1, 1), 50)
    assert all(set(os.listdir(folder)) == FILES for folder in Path(layout.handoffs_folder).iterdir())


def test_the_latest_bundle_can_be_read_again_and_knows_when_the_work_moves_on(project, layout):
    assert latest_bundle(layout) is None
    handoff, session = project.handoff(), project.legs[0].session
    write_bundle(layout, handoff)
    bundle = latest_bundle(layout)
    assert bundle == latest_bundle(layout)
    assert (bundle.prompt, bundle.task_id, bundle.session) == (handoff.prompt, project.task.id, session)
    assert not bundle.has_moved_on
    os.utime(session.path, (1, 1))
    assert latest_bundle(layout).has_moved_on
    os.remove(session.path)
    assert not latest_bundle(layout).has_moved_on
    add_note(layout, Note(at=time.time() + 1, decision="Cents."))
    assert latest_bundle(layout).has_moved_on


def test_the_rolling_summary_stays_under_400_tokens(project, layout):
    for number in range(9):
        long = f"{number} " + "長い文章 " * 300
        add_note(layout, Note(at=time.time(), task=long, decision=long, question=long, next=long))
    summary = rolling_summary(project.handoff(request="別の依頼 " * 300))
    assert len(summary.encode()) < 1200
    titles = [line[3:] for line in summary.splitlines() if line.startswith("## ")]
    assert titles == ["Current Focus", "Recent Progress", "Key Decisions", "Open Questions"]
