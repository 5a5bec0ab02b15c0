"""What a finished tool call of Grok Build amounts to."""

from collections.abc import Iterator

from msgspec import Struct

from changeover.agents.grok.records import INPUT, RESULT, Input, Result, Update
from changeover.events import Command, CutOff, Disclosure, Edit, Event, Plan, Prompt
from changeover.redaction.sources import may_disclose
from changeover.storage.stream import decode

_EDIT_TOOLS = ("search_replace", "write")
_NOBODY_ANSWERED = "No user is available"


class Call(Struct, gc=False):
    tool: str
    input: Input

    @property
    def cut_off(self) -> CutOff:
        given = self.input
        subject = given.command or given.file_path or given.target_file or given.description
        return CutOff(self.tool, subject or "")


def begin_call(update: Update) -> Call:
    tool = update.meta.tool.name if update.meta and update.meta.tool else update.title
    return Call(tool or "tool", decode(update.raw_input, INPUT) or Input())


def end_call(call: Call, update: Update, folder: str) -> Iterator[Event]:
    """`folder` is the session's own, where Grok Build keeps its plan."""
    result = decode(update.raw_output, RESULT) or Result()
    blocks = update.content if isinstance(update.content, list) else []
    shown = "\n".join(block.content.text for block in blocks if block.content)
    if shown and may_disclose(call.input.command or call.input.target_file or ""):
        yield Disclosure(shown)
    if call.tool == "run_terminal_command" and call.input.command:
        failed = bool(update.status == "failed" or result.exit_code or result.timed_out or result.signal)
        if result.type != "BackgroundTaskStarted":
            output = shown or result.output_for_prompt or ""
            yield Command(call.input.command, failed, result.exit_code, output if failed else "")
    elif update.status == "failed":
        return
    elif result.plan_ready:
        yield Plan(result.plan_ready.plan_content)
    elif result.user_answered and not result.user_answered.message.startswith(_NOBODY_ANSWERED):
        asked = " ".join(each.question for each in call.input.questions)
        yield Prompt(result.user_answered.message, kind="answer", question=asked or None)
    else:
        paths = [block.path for block in blocks if block.type == "diff"]
        said = result.edits_applied.tool_output_for_prompt if result.edits_applied else ""
        for path in paths or ([call.input.file_path] if call.tool in _EDIT_TOOLS else []):
            if path and not path.startswith(folder):
                yield Edit(path, "created" if said.endswith("has been created.") else "edited")
