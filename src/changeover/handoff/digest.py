"""The shorter views of a handoff: the manifest, the rolling summary and the matching memory."""

import time
from typing import Any

import msgspec

from changeover.handoff.build import Handoff
from changeover.handoff.cues import is_go_on
from changeover.handoff.lessons import decisions, error_line
from changeover.handoff.quoting import BYTES_PER_TOKEN, excerpt, line, quoted, shortened, size
from changeover.handoff.sections import file_name
from changeover.state import layout
from changeover.state.notes import current_entries, latest_status

_SUMMARY_BYTES = 400 * BYTES_PER_TOKEN - 10
_RECENT_ACTIONS = 20


def manifest_text(handoff: Handoff) -> str:
    return msgspec.json.format(msgspec.json.encode(_manifest(handoff))).decode() + "\n"


def _manifest(handoff: Handoff) -> dict[str, Any]:
    facts, legs = handoff.facts, handoff.task.legs
    left = line(legs[-1].model, 100) if legs else None
    files = len(facts.edits)
    return {
        "version": 1,
        "timestamp": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(handoff.built_at)),
        "task": {
            "id": handoff.task.id,
            "description": _description(handoff),
            "status": latest_status(handoff.notes)
            or ("in_progress" if _has_work_left(handoff) else "completed"),
            "complexity": "high" if files > 10 else "medium" if files > 2 else "low",
        },
        "model": {
            "current": line(handoff.target, 100) if handoff.target else left,
            "previous": left if handoff.target else line(legs[-2].model, 100) if legs[1:] else None,
            "switch_reason": handoff.reason,
            "usage_percent": legs[-1].used_percent if legs else None,
        },
        "context_refs": {
            "handoff_prompt": layout.PROMPT_FILE,
            "rolling_summary": layout.SUMMARY_FILE,
            "relevant_context": layout.CONTEXT_FILE,
        },
        "recent_actions": [
            {"action": action, "file": file_name(path), "summary": f"{action.capitalize()} {file_name(path)}"}
            for path, action in list(facts.edits.items())[-_RECENT_ACTIONS:]
        ],
        "blockers": _blockers(handoff),
        "next_steps": _next_steps(handoff),
        "notes": {left: excerpt(facts.last_words[-1], 2000)} if left and facts.last_words else {},
        "built_at": handoff.built_at,
        "sessions": [
            {"agent": session.agent, "id": session.id, "path": session.path, "modified_at": modified_at}
            for session, modified_at in zip(handoff.task.sessions, handoff.modified_at, strict=True)
        ],
        "last_session": next((leg.session.id for leg in reversed(legs) if leg.session), None),
    }


def rolling_summary(handoff: Handoff) -> str:
    facts = handoff.facts
    request = facts.open_request
    focus = [_description(handoff)]
    if request and request.text and line(request.text, 300) != shortened(focus[0], 300):
        focus.insert(0, f"Open request: {line(request.text, 300)}")
    progress = [f"Changed {', '.join(map(file_name, list(facts.edits)[:-9:-1]))}"] * bool(facts.edits)
    progress += [line(text, 300) for text in facts.last_words[-1:]]
    decided = _noted(handoff, "decision")[::-1] + [text[2:] for _, text in decisions(facts).entries]
    parts = {
        "Current Focus": focus + [f"Next: {step}" for step in _next_steps(handoff)],
        "Recent Progress": progress,
        "Key Decisions": decided,
        "Open Questions": _noted(handoff, "question")[::-1] + _blockers(handoff)[::-1],
    }
    for longest in (300, 200, 140, 110, 85, 70):
        text = "\n".join(
            f"## {title}\n"
            + "".join(f"- {shortened(item, longest)}\n" for item in [*filter(None, items)][:3] or ["None"])
            for title, items in parts.items()
        )
        if size(text) <= _SUMMARY_BYTES:
            break
    return text


def relevant_context(handoff: Handoff) -> str:
    quotes = [quoted(f"{line(source, 200)}\n{text}", "memory") for source, text in handoff.passages]
    return "\n".join(["# Relevant context\n", *(quotes or ["Nothing in memory matches this task.\n"])])


def _noted(handoff: Handoff, kind: str) -> list[str]:
    return [line(text, 1000) for found, text in current_entries(handoff.notes) if found == kind]


def _description(handoff: Handoff) -> str:
    asked = (line(r.text, 1000) for r in handoff.facts.requests if r.text and not is_go_on(r.text))
    return next(iter(_noted(handoff, "task")), None) or next(asked, "")


def _has_work_left(handoff: Handoff) -> bool:
    return bool(handoff.facts.open_request or _next_steps(handoff))


def _next_steps(handoff: Handoff) -> list[str]:
    todos = [line(todo.text, 1000) for todo in handoff.facts.todos if todo.status != "completed"]
    return _noted(handoff, "next") + todos


def _blockers(handoff: Handoff) -> list[str]:
    blockers = _noted(handoff, "blocker")
    failing, requests = handoff.facts.failing, handoff.facts.requests
    if failing and (failing.request is requests[-1] or failing.request.outcome != "answered"):
        blockers.append(
            f"`{line(failing.failure.command, 200)}` failed: {error_line(failing.failure.output)}"
        )
    return blockers
