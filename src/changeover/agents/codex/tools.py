"""Codex's tools, and how their calls ended.

Newer releases report each command and patch in an item or an event of its own. That report is told in place
of the call and its output. In older ones, the text that the model was shown is all that there is to go by.
"""

import re
from collections.abc import Callable
from functools import cache, lru_cache

from msgspec import Raw, Struct
from msgspec.structs import replace

from changeover.agents.codex import code_mode
from changeover.agents.codex.rollout import (
    ARGUMENTS,
    JSON_OUTPUT,
    OUTPUT,
    PART,
    TEXT,
    JsonOutput,
    Payload,
    decoded_text,
)
from changeover.agents.engine.conversation import Conversation, OpenCall
from changeover.agents.engine.tools import (
    Arguments,
    Tool,
    file_change,
    first_question,
    patch_edits,
    resolve,
    todo_list,
)
from changeover.core.events import Call, Deferred, Edit, Outcome, Prompt, UserCommand
from changeover.fastpath.values import epoch_seconds, object_at, objects_in, text
from changeover.system.stream import decode

_PATCH_OPENING = "*** Begin Patch"
_PATCH_INVOCATION = r"""\s*(?:cd\s+["']?([^\n&"']+)["']?\s*&&\s*)?apply_?patch\b"""
_LONG_OUTPUT_BYTES, _END_BYTES = 2000, 300
_HEADER_OPENINGS = ("Command: ", "Chunk ID: ", "Wall time: ")
# How an output in JSON ends, as it stands inside the rollout's own JSON.
_JSON_ENDING = rb'\\"metadata\\":\{\\"exit_code\\":(-?\d{1,10})[^{}]*+\}\}"\Z'
_REFUSALS = (
    "patch rejected",
    "apply_patch verification failed",
    "failed ",
    "execution error",
    "exec command rejected",
    "exec_command failed",
)


def _command_in(arguments: Arguments) -> str:
    command = arguments.get("cmd") or arguments.get("command")
    return _unwrapped(tuple(map(str, command))) if isinstance(command, list) else text(command) or ""


def _patch_in(arguments: Arguments) -> str:
    return text(arguments.get("input")) or ""


def _patched_files(arguments: Arguments) -> str:
    return _paths(patch_edits(_patch_in(arguments), None))


def _script_summary(arguments: Arguments) -> str:
    script = text(arguments.get("input")) or ""
    return "; ".join(code_mode.commands(script)) or script


TOOLS = {
    **dict.fromkeys(
        ("shell", "shell_command", "exec_command", "container.exec", "local_shell"),
        Tool("command", _command_in),
    ),
    "apply_patch": Tool("edit", _patched_files),
    "exec": Tool("other", _script_summary),
    "view_image": Tool("read", "path"),
    "update_plan": Tool("plan", "explanation", todos=("plan", "step")),
    "request_user_input": Tool("question", first_question),
    "spawn_agent": Tool("subagent", "task_name", job="message"),
}


class Calls:
    """Reads calls, their outputs and their reports into a conversation."""

    def __init__(self, conversation: Conversation, on_subagent: Callable[[str], None]) -> None:
        self._conversation, self._on_subagent = conversation, on_subagent
        self._polled_call: dict[str, str | None] = {}
        """The call of each command that is still running, by the id with which the model polls it."""
        self._polls: dict[str | None, str] = {}
        """The id that each open poll asks about, by the poll's own call id."""
        self._last_finished: str | None = None
        self._last_search = ""
        self._reports_commands = self._reports_patches = False
        self._is_script_told = False
        """Whether something that the running script did has been told."""

    def begin(self, call: Payload) -> None:
        given = decode(call.arguments, ARGUMENTS) if isinstance(call.arguments, str) else call.arguments
        arguments = given or call.action or {"input": call.input}
        if call.name == "write_stdin":  # a poll is part of the command that it waits for
            self._polls[call.call_id] = str(arguments.get("session_id"))
            return
        if call.name == "exec":
            self._is_script_told = False
            if code_mode.PLANNING in call.input and (steps := code_mode.plan_steps(call.input)):
                self._conversation.add(todo_list(steps, code_mode.plan_explanation(call.input)))
                self._is_script_told = True
        self._conversation.begin_call(call.call_id, "local_shell" if call.action else call.name, arguments)

    def finish(self, result: Payload, timestamp: str | None) -> None:
        conversation, call_id = self._conversation, result.call_id
        call = conversation.open_calls.get(call_id)
        if call is None:
            if call_id in self._polls:
                self._finish_poll(self._polls.pop(call_id), _whole_output(result.output))
            return
        if call.tool.kind == "command" and (long := _long_output(result.output)):
            self._last_finished = call_id
            self._finish_command(call_id, call, long)
            return
        output = decode(result.output, OUTPUT)
        if call.name == "exec" and isinstance(output, tuple):
            self._finish_script(call_id, call, output)
            return
        self._last_finished = call_id
        shown = _joined(output)
        if _was_aborted(shown):
            conversation.end_call(call_id, "cut_off")
        elif call.tool.kind == "command":
            self._finish_command(call_id, call, _parse_output(shown))
        elif call.name == "apply_patch":
            edits = patch_edits(_patch_in(call.arguments), conversation.folder)
            conversation.end_call(
                call_id, "ok" if _parse_output(shown).patched else "failed", shown, None, edits
            )
        elif call.name == "exec":
            self._finish_script(call_id, call, shown)
        elif call.name == "spawn_agent":
            self._finish_spawn(call_id, shown)
        else:
            conversation.end_call(call_id, "failed" if shown.startswith(_REFUSALS) else "ok", shown)
            if call.name == "request_user_input":
                self._answer(call, shown, epoch_seconds(timestamp))
            elif call.name in ("wait", "wait_agent"):
                for subagent, status in object_at(decode(shown, ARGUMENTS), "status").items():
                    self.report_subagent_status(subagent, status)

    def report_command(self, report: Payload) -> None:
        self._reports_commands = True
        if report.source == "user_shell":
            printed = decoded_text(report.aggregated_output)
            self._conversation.add(UserCommand.of(_unwrapped(report.command), printed, report.exit_code))
        elif self._claim(report):
            output = Deferred(report.aggregated_output, decoded_text)
            outcome = _outcome_of(report)
            self._tell_command("exec_command", _unwrapped(report.command), outcome, report.exit_code, output)

    def report_patch(self, report: Payload) -> None:
        self._reports_patches = True
        if self._claim(report):
            edits = [
                edit
                for path, change in (report.changes or {}).items()
                for edit in file_change(change.type, path, change.move_path, self._conversation.folder)
            ]
            self._tell_patch(edits, _outcome_of(report))

    def report_mcp_call(self, report: Payload) -> None:
        """Outside code mode the call has records of its own, and those are told instead."""
        if report.id not in self._conversation.open_calls and report.id != self._last_finished:
            self._is_script_told = True
            arguments = report.arguments if isinstance(report.arguments, dict) else {}
            self._conversation.begin_call(report.id, f"mcp__{report.server}__{report.tool}", arguments)
            self._conversation.end_call(report.id, _outcome_of(report), Deferred(report.result, _mcp_text))

    def report_search(self, report: Payload) -> None:
        """A search of the web can be recorded twice in a row, as an item and as an event."""
        action = report.action or {}
        subject = text(action.get("query")) or text(action.get("url")) or report.query
        if subject and subject != self._last_search:
            self._last_search, self._is_script_told = subject, True
            self._conversation.add(Call("web_search", "web", subject, _outcome_of(report)))

    def report_subagent(self, name: str, report: str) -> None:
        if name in self._conversation.background_calls:
            self._conversation.end_background(name, "ok", report)
        else:  # it answers a later message, or was started from a script
            self._conversation.add(Call("spawn_agent", "subagent", name, "ok", None, report, True))

    def report_subagent_status(self, name: str, status: object) -> None:
        """Older releases give a subagent's last words in its status, and may do so more than once."""
        ended = object_at(status)
        if "completed" in ended:
            self._conversation.end_background(name, "ok", text(ended["completed"]) or "")
        elif "errored" in ended:
            self._conversation.end_background(name, "failed", text(ended["errored"]) or "")

    def _claim(self, report: Payload) -> bool:
        """Drop the call that a report stands for. Return False if that call has been told already."""
        call_id = report.call_id or report.id
        self._is_script_told = True
        self._conversation.open_calls.pop(call_id, None)
        was_running = self._conversation.background_calls.pop(call_id, None)
        return call_id is None or call_id != self._last_finished or was_running is not None

    def _finish_command(self, call_id: str | None, call: OpenCall, output: "_Output") -> None:
        conversation = self._conversation
        if output.running_as:
            conversation.move_to_background(call_id, call_id)
            running = conversation.background_calls
            self._polled_call = {key: each for key, each in self._polled_call.items() if each in running}
            self._polled_call[output.running_as] = call_id
            return
        del conversation.open_calls[call_id]
        command, workdir = _command_in(call.arguments), text(call.arguments.get("workdir"))
        self._tell_command(call.name, command, output.outcome, output.exit_code, output.text, workdir)

    def _finish_poll(self, polled: str, output: "_Output") -> None:
        if output.exit_code is not None and polled in self._polled_call:
            self._last_finished = self._polled_call.pop(polled)
            self._conversation.end_background(
                self._last_finished, output.outcome, output.text, output.exit_code
            )

    def _finish_spawn(self, call_id: str | None, shown: str) -> None:
        spawned = decode(shown, JSON_OUTPUT) or JsonOutput()
        if name := spawned.task_name or spawned.agent_id:
            self._conversation.move_to_background(call_id, name)
        else:
            self._conversation.end_call(call_id, "failed", shown)
        if spawned.agent_id:
            self._on_subagent(spawned.agent_id)

    def _finish_script(self, call_id: str | None, call: OpenCall, output: str | tuple[Raw, ...]) -> None:
        """Tell what a script did that no report has told, or failing that the script itself."""
        script = call.arguments.get("input") or ""
        if not self._reports_patches and "tools.apply_patch" in script and _has_completed(output):
            for _, literal in code_mode.literals(script):
                if edits := patch_edits(literal, self._conversation.folder):
                    self._tell_patch(edits, "ok")
        if not self._reports_commands and isinstance(output, tuple):
            ended = [each for each in map(_parse_output, _texts(output)) if each.exit_code is not None]
            if ended and len(commands := code_mode.commands(script)) == len(ended):
                for command, printed in zip(commands, ended, strict=True):
                    self._tell_command(
                        "exec_command", command, printed.outcome, printed.exit_code, printed.text
                    )
        if self._is_script_told:
            del self._conversation.open_calls[call_id]
        else:
            has_failed = _status_line(output).startswith("Script failed")
            self._conversation.end_call(call_id, "failed" if has_failed else "ok", Deferred(output, _joined))

    def _tell_command(
        self,
        tool: str,
        command: str,
        outcome: Outcome,
        exit_code: int | None,
        output: str | Deferred,
        workdir: str | None = None,
    ) -> None:
        """A command can apply a patch. If that is its first step, it counts as an edit alone."""
        self._is_script_told = True
        if _PATCH_OPENING in command and ("apply_patch" in command or "applypatch" in command):
            invocation = re.match(_PATCH_INVOCATION, command)
            folder = self._conversation.folder
            for step in (workdir, invocation and invocation[1]):
                folder = resolve(step.strip(), folder) if step else folder
            self._tell_patch(patch_edits(command, folder), outcome, output)
            if invocation:
                return
        if command:
            self._conversation.add(Call(tool, "command", command, outcome, exit_code, output))

    def _tell_patch(self, edits: list[Edit], outcome: Outcome, output: str | Deferred = "") -> None:
        self._is_script_told = True
        self._conversation.add(Call("apply_patch", "edit", _paths(edits), outcome, None, output))
        if outcome == "ok":
            self._conversation.events += edits

    def _answer(self, call: OpenCall, shown: str, at: float | None) -> None:
        asked = objects_in(call.arguments.get("questions"))
        questions = {text(each.get("id")): text(each.get("question")) for each in asked}
        for key, answer in ((decode(shown, JSON_OUTPUT) or JsonOutput()).answers or {}).items():
            if said := "\n".join(part.removeprefix("user_note: ") for part in answer.answers):
                self._conversation.add(Prompt(said, at, "answer", questions.get(key)))


class _Output(Struct, gc=False):
    """How a command ended, according to the text that Codex showed the model."""

    text: str | Deferred
    outcome: Outcome = "ok"
    exit_code: int | None = None
    running_as: str | None = None
    """The id by which the model polls a command that has not ended."""

    @property
    def patched(self) -> bool:
        """Whether this is the output of a patch that applied."""
        says_so = isinstance(self.text, str) and self.text.startswith(("Success", "Done"))
        return self.exit_code == 0 or (self.exit_code is None and says_so)


def _whole_output(stored: Raw) -> _Output:
    return _parse_output(_joined(decode(stored, OUTPUT)))


def _long_output(stored: Raw) -> _Output | None:
    """Judge a long output by one of its ends, and leave the rest undecoded. None if that cannot be done."""
    if len(stored) < _LONG_OUTPUT_BYTES:
        return None
    text, view = Deferred(stored, _text_of_output), memoryview(stored)
    start = bytes(view[:_END_BYTES])
    if start.startswith(b'"{'):
        ending = re.search(_JSON_ENDING, view[-_END_BYTES:])
        return ending and _Output(text, "failed" if int(ending[1]) else "ok", int(ending[1]))
    whole_lines = start.rpartition(rb"\n")[0]
    if not (whole_lines.startswith(b'"') and (lines := decode(whole_lines + b'"', TEXT))):
        return None
    is_header_cut = lines.startswith(_HEADER_OPENINGS) and "\nOutput:" not in lines
    return None if is_header_cut or _was_aborted(lines) else replace(_parse_output(lines), text=text)


def _text_of_output(stored: Raw) -> str:
    return str(_whole_output(stored).text)


def _parse_output(shown: str) -> _Output:
    """It is JSON up to 0.39 and in code mode, has `Exit code:` in 0.66, and `Process exited` after that."""
    if header := _header().match(shown):
        code = int(header["code"]) if header["code"] else None
        return _Output(shown[header.end() :], "failed" if code else "ok", code, header["session"])
    if shown.startswith("{") and (parsed := decode(shown, JSON_OUTPUT)):
        code = (parsed.metadata or parsed).exit_code
        return _Output(parsed.output, "failed" if code else "ok", code)
    return _Output(shown, "failed" if shown.startswith(_REFUSALS) else "ok")


@cache
def _header() -> re.Pattern[str]:
    return re.compile(
        r"(?:(?:Command|Chunk ID|Wall time): .*\n){0,3}"
        r"(?:(?:Exit code:|Process exited with code) (?P<code>-?\d{1,10})"
        r"|Process running with session ID (?P<session>\w+))"
        r"(?:\n(?:Wall time|Original token count|Total output lines): .*){0,3}(?:\nOutput:)?\n?"
    )


def _outcome_of(report: Payload) -> Outcome:
    if report.status == "declined":
        return "declined"
    return "failed" if report.exit_code or report.success is False or report.status == "failed" else "ok"


def _was_aborted(shown: str) -> bool:
    return shown.startswith("aborted") or (
        shown.startswith("Wall time") and "\naborted by user" in shown[:50]
    )


def _status_line(output: str | tuple[Raw, ...]) -> str:
    return output if isinstance(output, str) else _joined(output[:1])


def _has_completed(output: str | tuple[Raw, ...]) -> bool:
    return _status_line(output).startswith("Script completed")


def _paths(edits: list[Edit]) -> str:
    return ", ".join([edit.path for edit in edits])


def _joined(output: str | tuple[Raw, ...] | None) -> str:
    return output if isinstance(output, str) else "\n".join(_texts(output or ()))


def _mcp_text(result: Raw) -> str:
    blocks = objects_in(object_at(decode(result, ARGUMENTS)).get("content"))
    return "\n".join(filter(None, (text(block.get("text")) for block in blocks)))


def _texts(parts: tuple[Raw, ...]) -> list[str]:
    return [part.text for raw in parts if (part := decode(raw, PART))]


def _unwrapped(command: str | tuple[str, ...]) -> str:
    """Return a command as the model wrote it, without the shell that Codex wraps it in."""
    if isinstance(command, str):
        return command
    if len(command) >= 3 and command[-2] in ("-lc", "-c", "-Command", "/c") and _is_shell(command[0]):
        return command[-1]
    import shlex

    return shlex.join(command)


@lru_cache
def _is_shell(program: str) -> bool:
    return program.removesuffix(".exe").endswith(("sh", "powershell", "cmd"))
