"""The shorter views of a handoff: the manifest, the rolling summary and the matching memory."""

import time
from typing import Any

import msgspec

from changeover.handoff.abridging import is_error
from changeover.handoff.build import Handoff
from changeover.handoff.quoting import BYTES_PER_TOKEN, excerpt, line, quoted, shortened, size
from changeover.handoff.requests import is_nudge
from changeover.handoff.standing import file_name
from changeover.state import layout
from changeover.state.notes import current_entries, latest_status

_SUMMARY_BYTES = 400 * BYTES_PER_TOKEN - 10
_RECENT_ACTIONS = 20


def manifest_text(handoff: Handoff) -> str:
    return msgspec.json.format(msgspec.json.encode(_manifest(handoff))).decode() + "\n"


def _manifest(handoff: Handoff) -> dict[str, Any]:
    edits, legs, reply = handoff.state.edits, handoff.task.legs, _last_reply(handoff)
    left = line(legs[-1].model, 100) if legs else None
    files = len(edits)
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
            for path, action in list(edits.items())[-_RECENT_ACTIONS:]
        ],
        "open_requests": handoff.open_requests,
        "blockers": _blockers(handoff),
        "next_steps": _next_steps(handoff),
        "notes": {left: excerpt(reply, 2000)} if left and reply else {},
        "built_at": handoff.built_at,
        "sessions": [
            {"agent": session.agent, "id": session.id, "path": session.path, "modified_at": modified_at}
            for session, modified_at in zip(handoff.task.sessions, handoff.modified_at, strict=True)
        ],
        "last_session": next((leg.session.id for leg in reversed(legs) if leg.session), None),
    }


def rolling_summary(handoff: Handoff) -> str:
    edits = handoff.state.edits
    focus = [_description(handoff)]
    for request in handoff.open_requests[-1:]:
        if line(request, 300) != shortened(focus[0], 300):
            focus.insert(0, f"Open request: {line(request, 300)}")
    progress = [f"Changed {', '.join(map(file_name, list(edits)[:-9:-1]))}"] if edits else []
    progress.append(line(_last_reply(handoff), 300))
    parts = {
        "Current Focus": focus + [f"Next: {step}" for step in _next_steps(handoff)],
        "Recent Progress": progress,
        "Key Decisions": _noted(handoff, "decision")[::-1],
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
    asked = (line(r.text, 1000) for r in handoff.requests if r.text and not is_nudge(r.text))
    return next(iter(_noted(handoff, "task")), None) or next(asked, "")


def _has_work_left(handoff: Handoff) -> bool:
    return bool(handoff.open_requests or _next_steps(handoff))


def _next_steps(handoff: Handoff) -> list[str]:
    todos = [line(todo.text, 1000) for todo in handoff.state.todos if todo.status != "completed"]
    return _noted(handoff, "next") + todos


def _blockers(handoff: Handoff) -> list[str]:
    blockers = _noted(handoff, "blocker")
    check = handoff.state.check
    is_recent = check and (check.request.is_current or check.request is handoff.requests[-1])
    if check and is_recent and check.call.outcome == "failed":
        command, output = handoff.story.redacted_call(check.call)
        lines = output.split("\n")
        error = next(filter(is_error, reversed(lines)), lines[-1])
        blockers.append(f"`{line(command, 200)}` failed: {line(error, 240)}")
    return blockers


def _last_reply(handoff: Handoff) -> str:
    turns = (turn for request in reversed(handoff.requests) for turn in reversed(request.turns))
    return next((turn.reply.text for turn in turns if turn.reply), "")
