"""Gemini CLI's tools, and how their calls ended."""

import os
import re
from typing import Any

from msgspec import Raw
from msgspec.json import Decoder

from changeover.agents.engine.conversation import Conversation
from changeover.agents.engine.tools import Tool, first_question, resolve
from changeover.agents.gemini.records import ToolCall
from changeover.core.events import Deferred, Edit, Outcome, Procedure, Prompt
from changeover.fastpath.values import object_at, objects_in, parse_object, text
from changeover.system.files import read_text
from changeover.system.stream import decode

TOOLS = {
    **dict.fromkeys(("replace", "write_file"), Tool("edit", "file_path")),
    **dict.fromkeys(
        ("glob", "grep_search", "search_file_content"), Tool("search", "pattern", place="dir_path")
    ),
    "run_shell_command": Tool("command", "command"),
    "read_file": Tool("read", "file_path"),
    "list_directory": Tool("search", "dir_path"),
    "web_fetch": Tool("web", "prompt"),
    "google_web_search": Tool("web", "query"),
    "invoke_agent": Tool("subagent", "agent_name", job="prompt"),
    "write_todos": Tool("plan", todos=("todos", "description")),
    "exit_plan_mode": Tool("plan", plan="plan"),
    "ask_user": Tool("question", first_question),
    "activate_skill": Tool("other", "name"),
}
FINISHED = ("success", "error", "cancelled")
PLAN_APPROVED = "Plan approved: "

_WRAPPING = re.compile(r"\A<untrusted_context>\n|\n</untrusted_context>(?:\s*<hook_context>[^<]*<[^<]*)?\Z")
_STATUS_LINE = re.compile(r"(Exit Code|Signal|Background PIDs|Process Group PGID): (.*)|Error: \(none\)|")
# The signal with which Gemini CLI ends its command when it is stopped itself.
_TERMINATED = "15"
_FEEDBACK = "Plan rejected. User feedback: "
_PARTS: Decoder[Any] = Decoder()


def end_call(conversation: Conversation, key: str, call: ToolCall) -> Outcome:
    """Tell a call that has finished, and return how it did."""
    output = Deferred(call.result, _output)
    if call.status == "cancelled":
        conversation.end_call(key, "cut_off")
        return "cut_off"
    if call.name == "run_shell_command":
        outcome, printed, exit_code = _command_result(call)
        if outcome == "ok" and call.args.get("is_background") is True:
            conversation.move_to_background(key, key)
            return "running"
        conversation.end_call(key, outcome, printed, exit_code)
        return outcome
    if call.status != "success":
        conversation.end_call(key, "failed", output)
        return "failed"
    if call.name == "exit_plan_mode":
        call.args["plan"] = _approved_plan(call)
    edits = _edits(call, conversation.folder) if call.name in ("replace", "write_file") else []
    conversation.end_call(key, "ok", output, edits=edits)
    conversation.events += _instructions_in(call)
    return "ok"


def _edits(call: ToolCall, folder: str | None) -> list[Edit]:
    shown = object_at(call.result_display)
    path = text(shown.get("filePath")) or text(call.args.get("file_path"))
    is_new = shown.get("isNewFile") or _output(call.result).startswith(
        ("Successfully created", "Created new")
    )
    return [Edit(resolve(path, folder), "created" if is_new else "edited")] if path else []


def _instructions_in(call: ToolCall) -> list[Prompt | Procedure]:
    """Return what a result gave the model to follow: the user's answers, or a skill."""
    if call.name == "activate_skill":
        return [Procedure(text(call.args.get("name")) or "skill", _output(call.result))]
    if call.name == "ask_user":
        answers = object_at(parse_object(_output(call.result).encode()), "answers")
        return [
            Prompt(answer, kind="answer", question=text(question.get("question")))
            for index, question in enumerate(objects_in(call.args.get("questions")))
            if (answer := text(answers.get(str(index))))
        ]
    if call.name == "exit_plan_mode" and (output := _output(call.result)).startswith(_FEEDBACK):
        feedback = output.removeprefix(_FEEDBACK).partition("\n\nThe plan is stored at")[0]
        return [Prompt(feedback, kind="answer", question="Is the plan approved?")]
    return []


def _approved_plan(call: ToolCall) -> str | None:
    """The transcript has only the plan's path, so its text is read from that file."""
    shown = text(call.result_display) or ""
    if not shown.startswith(PLAN_APPROVED):
        return None
    path = shown.removeprefix(PLAN_APPROVED)
    is_plan = path.endswith(".md") and os.path.isfile(path)
    return (read_text(path) if is_plan else None) or f"The plan was in {path}."


def _output(result: Raw) -> str:
    parts = objects_in(decode(result, _PARTS))
    responses = (object_at(part, "functionResponse", "response") for part in parts)
    output = "".join(text(each.get("output")) or text(each.get("error")) or "" for each in responses)
    return _WRAPPING.sub("", output)


def _command_result(call: ToolCall) -> tuple[Outcome, str, int | None]:
    """A command that fails still has the status `success`. Only the last lines of its output tell."""
    lines, status = _output(call.result).split("\n"), dict[str, str]()
    while lines and (found := _STATUS_LINE.fullmatch(lines[-1])) and found[1] not in status:
        if found[1]:
            status[found[1]] = found[2]
        lines.pop()
    code = status.get("Exit Code", "")
    exit_code = int(code) if re.fullmatch(r"-?\d{1,10}", code) else None
    before, label, after = "\n".join(lines).partition("Output: ")
    output, signal = after if label else before, status.get("Signal", "0")
    if signal == _TERMINATED:
        return "cut_off", output, None
    if call.status == "error" or exit_code or signal not in ("0", "(none)"):
        return "failed", output, exit_code
    return "ok", output, None
