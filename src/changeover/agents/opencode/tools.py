"""What OpenCode's tool calls did."""

from collections.abc import Iterator

from changeover.agents.fields import object_at, objects_in, text
from changeover.agents.protocols import Json
from changeover.agents.shared.transcribing import resolve, todo_list
from changeover.events import Command, CutOff, Disclosure, Edit, Event, Prompt
from changeover.redaction.sources import may_disclose

_SUBJECTS = ("command", "filePath", "description", "pattern", "url")
_FEEDBACK = "with the following feedback: "


def tool_events(part: Json, folder: str | None) -> Iterator[Event]:
    tool, state = text(part.get("tool")) or "tool", object_at(part, "state")
    given, outcome = object_at(state, "input"), object_at(state, "metadata")
    error, output = text(state.get("error")) or "", text(state.get("output")) or ""
    if output and may_disclose(text(given.get("command")) or text(given.get("filePath")) or ""):
        yield Disclosure(output)
    is_aborted = outcome.get("interrupted") or error == "Tool execution aborted"
    if is_aborted or state.get("status") not in ("completed", "error") or _was_stopped(outcome, output):
        yield CutOff(tool, next(filter(None, (text(given.get(key)) for key in _SUBJECTS)), ""))
    elif error.startswith("The user rejected"):
        if feedback := error.partition(_FEEDBACK)[2]:
            yield Prompt(feedback, kind="answer", question=f"May I use {tool}?")
    elif tool == "bash" and (command := text(given.get("command"))):
        # A command that failed is still "completed", and one that timed out has a null `exit`.
        exit_code = outcome["exit"] if isinstance(outcome.get("exit"), int) else None
        failed = bool(error) or outcome.get("exit", 0) != 0
        yield Command(command, failed, exit_code, error or output if failed else "")
    elif state.get("status") == "completed":
        yield from _results(tool, given, outcome, folder)


def _was_stopped(outcome: Json, output: str) -> bool:
    return outcome.get("exit", 0) is None and "User aborted the command" in output


def _results(tool: str, given: Json, outcome: Json, folder: str | None) -> Iterator[Event]:
    if tool in ("write", "edit", "multiedit") and (path := text(given.get("filePath"))):
        yield Edit(resolve(path, folder), "created" if outcome.get("exists") is False else "edited")
    elif tool == "apply_patch":
        for change in objects_in(outcome.get("files")):
            yield from _patched(change)
    elif tool == "todowrite":
        items = objects_in(given.get("todos"))
        yield todo_list((text(item.get("content")) or "", str(item.get("status"))) for item in items)
    elif tool == "question" and isinstance(answers := outcome.get("answers"), list):
        for question, chosen in zip(objects_in(given.get("questions")), answers, strict=False):
            if isinstance(chosen, list) and chosen:
                yield Prompt(", ".join(map(str, chosen)), None, "answer", text(question.get("question")))


def _patched(change: Json) -> Iterator[Edit]:
    kind, moved_to = change.get("type"), text(change.get("movePath"))
    if path := text(change.get("filePath")):
        yield Edit(
            path, "deleted" if moved_to or kind == "delete" else "created" if kind == "add" else "edited"
        )
    if moved_to:
        yield Edit(moved_to, "created")
