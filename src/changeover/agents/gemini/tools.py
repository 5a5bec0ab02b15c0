"""What each of Gemini CLI's tool calls comes to."""

import os
import re
from collections.abc import Iterator

from changeover.agents.fields import object_at, objects_in, text
from changeover.agents.gemini.records import ToolCall
from changeover.agents.shared.transcribing import resolve, todo_list
from changeover.events import Command, CutOff, Disclosure, Edit, Event, Plan, Prompt
from changeover.redaction.sources import may_disclose
from changeover.storage.fastjson import parse_object
from changeover.storage.files import read_text

FINISHED = ("success", "error", "cancelled")
PLAN_APPROVED = "Plan approved: "

_WRAPPING = re.compile(r"\A<untrusted_context>\n|\n</untrusted_context>(?:\s*<hook_context>[^<]*<[^<]*)?\Z")
_STATUS_LINE = re.compile(r"(Exit Code|Signal|Background PIDs|Process Group PGID): (.*)|Error: \(none\)|")
# The signal with which Gemini CLI ends its command when it is stopped itself.
_TERMINATED = "15"
_FEEDBACK = "Plan rejected. User feedback: "


def events_of(call: ToolCall, folder: str | None) -> Iterator[Event]:
    """For a call that has finished."""
    if call.status == "cancelled":
        yield cut_off(call)
    elif call.name == "run_shell_command":
        yield from _command(call)
    elif call.status != "success":
        return
    elif call.name == "read_file":
        if may_disclose(str(call.args.get("file_path") or call.args.get("absolute_path"))):
            yield Disclosure(_output(call))
    elif call.name in ("replace", "write_file"):
        shown = object_at(call.result_display)
        if path := text(shown.get("filePath")) or text(call.args.get("file_path")):
            is_new = shown.get("isNewFile") or _output(call).startswith(
                ("Successfully created", "Created new")
            )
            yield Edit(resolve(path, folder), "created" if is_new else "edited")
    elif call.name == "write_todos":
        todos = objects_in(call.args.get("todos"))
        yield todo_list((text(todo.get("description")) or "", str(todo.get("status"))) for todo in todos)
    elif call.name == "ask_user":
        answers = object_at(parse_object(_output(call).encode()), "answers")
        for index, question in enumerate(objects_in(call.args.get("questions"))):
            if answer := text(answers.get(str(index))):
                yield Prompt(answer, kind="answer", question=text(question.get("question")))
    elif call.name == "exit_plan_mode":
        yield from _verdict_on_plan(call)


def cut_off(call: ToolCall) -> CutOff:
    subjects = (text(call.args.get(key)) for key in ("command", "file_path", "dir_path", "pattern", "prompt"))
    return CutOff(call.name, next(filter(None, subjects), ""))


def _output(call: ToolCall) -> str:
    responses = (object_at(part, "functionResponse", "response") for part in objects_in(call.result))
    output = "".join(text(each.get("output")) or text(each.get("error")) or "" for each in responses)
    return _WRAPPING.sub("", output)


def _command(call: ToolCall) -> Iterator[Event]:
    """A command that fails is still a `success`: only the last lines of its output tell."""
    command = text(call.args.get("command")) or ""
    lines, status = _output(call).split("\n"), dict[str, str]()
    while lines and (found := _STATUS_LINE.fullmatch(lines[-1])) and found[1] not in status:
        if found[1]:
            status[found[1]] = found[2]
        lines.pop()
    code = status.get("Exit Code", "")
    exit_code = int(code) if re.fullmatch(r"-?\d{1,10}", code) else None
    before, label, after = "\n".join(lines).partition("Output: ")
    output, signal = after if label else before, status.get("Signal", "0")
    if signal == _TERMINATED:
        yield cut_off(call)
    elif call.status == "error" or exit_code or signal not in ("0", "(none)"):
        yield Command(command, True, exit_code, output)
    else:
        yield Command(command)
        if may_disclose(command):
            yield Disclosure(output)


def _verdict_on_plan(call: ToolCall) -> Iterator[Event]:
    """The plan itself is only in a file."""
    shown, output = text(call.result_display) or "", _output(call)
    if shown.startswith(PLAN_APPROVED):
        path = shown.removeprefix(PLAN_APPROVED)
        is_plan = path.endswith(".md") and os.path.isfile(path)
        yield Plan((read_text(path) if is_plan else None) or f"The plan was in {path}.")
    elif output.startswith(_FEEDBACK):
        feedback = output.removeprefix(_FEEDBACK).partition("\n\nThe plan is stored at")[0]
        yield Prompt(feedback, kind="answer", question="Is the plan approved?")
