"""What Codex's tool calls did.

Newer releases report each command and patch in an item or an event. Where one does, its call is passed over.
"""

from collections.abc import Callable
from functools import lru_cache

from msgspec import Raw

from changeover.agents.codex import patches, scripts
from changeover.agents.codex.outputs import Output, parse_output
from changeover.agents.codex.records import (
    ARGUMENTS,
    OUTCOME,
    PART,
    TEXT,
    Arguments,
    Outcome,
    Payload,
)
from changeover.agents.fields import epoch_seconds
from changeover.agents.shared.transcribing import resolve, todo_list
from changeover.events import Command, CutOff, Disclosure, Event, Prompt
from changeover.redaction.sources import may_disclose
from changeover.storage.stream import decode

_SHELLS = frozenset({"shell", "shell_command", "exec_command", "container.exec", "local_shell"})
_OPEN_CALLS_LIMIT = 128


class Tools:
    def __init__(self, events: list[Event], on_subagent: Callable[[str], None]) -> None:
        self._events, self._on_subagent = events, on_subagent
        self._open: dict[str | None, Payload] = {}
        self._running: dict[str, Payload] = {}
        """Commands that outlasted their call, by the id with which the model polls them."""
        self._last_finished: str | None = None
        self._reports_commands = self._reports_patches = False
        self.folder: str | None = None

    def start(self, call: Payload) -> None:
        if call.name == "update_plan":
            if (plan := _arguments(call).plan) is not None:
                self._events.append(todo_list((step.step, step.status) for step in plan))
            return
        if call.action:
            call.name = "local_shell"
        elif (
            call.name == "exec"
            and scripts.PLANNING in call.input
            and (steps := scripts.plan_steps(call.input))
        ):
            self._events.append(todo_list(steps))
        if len(self._open) >= _OPEN_CALLS_LIMIT:
            self._cut_off(self._open.pop(next(iter(self._open))))
        self._open[call.call_id] = call

    def finish(self, result: Payload, timestamp: str | None) -> None:
        call = self._open.pop(result.call_id, None)
        if call is None:
            return
        if call.name == "exec" and isinstance(result.output, tuple):
            if not (self._reports_commands and self._reports_patches):
                self._script(call.input, result.output)
            return
        text = result.output if isinstance(result.output, str) else "\n".join(_texts(result.output or ()))
        if _was_aborted(text):
            self._cut_off(call)
        elif call.name in _SHELLS:
            self._shell(call, parse_output(text))
        elif call.name == "write_stdin":
            output = parse_output(text)
            if output.exit_code is not None and (
                began := self._running.pop(str(_arguments(call).session_id), None)
            ):
                self._shell(began, output)
        elif call.name == "apply_patch":
            self._last_finished = call.call_id
            if parse_output(text).patched:
                self._patch(call.input or _arguments(call).input, self.folder)
        elif call.name == "exec":
            self._script(call.input, text)
        elif call.name == "request_user_input":
            self._answer(call, decode(text, OUTCOME) or Outcome(), epoch_seconds(timestamp))
        elif call.name == "spawn_agent" and (spawned := decode(text, OUTCOME)) and spawned.agent_id:
            self._on_subagent(spawned.agent_id)

    def report_command(self, report: Payload) -> None:
        self._reports_commands = True
        if self._claim(report) and report.status != "declined" and report.source != "user_shell":
            failed = bool(report.exit_code) or report.status == "failed"
            command = _script_of(report.command)
            output = (decode(report.aggregated_output, TEXT) or "") if failed or may_disclose(command) else ""
            self._ran(command, self.folder, failed, report.exit_code, output)

    def report_patch(self, report: Payload) -> None:
        self._reports_patches = True
        if self._claim(report) and report.success is not False and report.status in (None, "completed"):
            self._events += patches.edits(report.changes or {}, self.folder)

    def abandon(self, *, answered: bool) -> None:
        """The turn is over. What an answered one left running, such as a server, was meant to run on."""
        if not (self._open or self._running):
            return
        for call in (*(() if answered else self._running.values()), *self._open.values()):
            if call.name != "write_stdin":
                self._cut_off(call)
        self._open.clear()
        if not answered:
            self._running.clear()

    def _claim(self, report: Payload) -> bool:
        """Whether the report is news. If so, its call's output is not."""
        call_id = report.call_id or report.id
        self._open.pop(call_id, None)
        if self._running:
            self._running = {key: call for key, call in self._running.items() if call.call_id != call_id}
        return call_id is None or call_id != self._last_finished

    def _shell(self, call: Payload, output: Output) -> None:
        if output.running_as:
            if len(self._running) >= _OPEN_CALLS_LIMIT:
                del self._running[next(iter(self._running))]
            self._running[output.running_as] = call
            return
        self._last_finished = call.call_id
        given = _arguments(call)
        if command := _script_of(given.cmd or given.command):
            folder = resolve(given.workdir, self.folder) if given.workdir else self.folder
            self._ran(command, folder, output.failed, output.exit_code, output.text)

    def _ran(
        self, command: str, folder: str | None, failed: bool, exit_code: int | None, output: str
    ) -> None:
        if patches.BEGIN in command:
            applied_in = patches.applied_in(command, folder)
            if not failed and ("apply_patch" in command or "applypatch" in command):
                self._patch(command, applied_in or folder)
            if applied_in is not None:
                return
        self._events.append(Command(command, failed, exit_code, output if failed else ""))
        if output and not failed and may_disclose(command):
            self._events.append(Disclosure(output))

    def _patch(self, patch: str, folder: str | None) -> None:
        self._events += patches.edits(patches.changes_in(patch), folder)

    def _script(self, script: str, output: str | tuple[Raw, ...]) -> None:
        """Without reports, the script and what it printed are all that there is to go by."""
        if not self._reports_patches and "tools.apply_patch" in script:
            status = output if isinstance(output, str) else "".join(_texts(output[:1]))
            if status.startswith("Script completed"):
                for _, text in scripts.literals(script):
                    self._patch(text, self.folder)
        if not self._reports_commands and isinstance(output, tuple):
            ended = [
                printed for printed in map(parse_output, _texts(output)) if printed.exit_code is not None
            ]
            if ended and len(commands := scripts.commands(script)) == len(ended):
                for command, printed in zip(commands, ended, strict=True):
                    self._ran(command, self.folder, printed.failed, printed.exit_code, printed.text)

    def _answer(self, call: Payload, outcome: Outcome, at: float | None) -> None:
        questions = {question.id: question.question for question in _arguments(call).questions}
        for key, answer in (outcome.answers or {}).items():
            if text := "\n".join(part.removeprefix("user_note: ") for part in answer.answers):
                self._events.append(Prompt(text, at, "answer", questions.get(key)))

    def _cut_off(self, call: Payload) -> None:
        given = _arguments(call)
        subject = _script_of(given.cmd or given.command)
        if call.name == "exec":
            subject = "; ".join(scripts.commands(call.input)) or call.input
        elif call.name == "apply_patch":
            subject = ", ".join(patches.changes_in(call.input or given.input))
        elif given.questions:
            subject = given.questions[0].question
        self._events.append(CutOff(call.name, subject))


def _was_aborted(text: str) -> bool:
    return text.startswith("aborted") or (text.startswith("Wall time") and "\naborted by user" in text[:50])


def _texts(parts: tuple[Raw, ...]) -> list[str]:
    return [part.text for raw in parts if (part := decode(raw, PART))]


def _arguments(call: Payload) -> Arguments:
    if call.arguments and isinstance(call.arguments, str):
        return decode(call.arguments, ARGUMENTS) or Arguments()
    return call.action or Arguments()


def _script_of(command: str | tuple[str, ...]) -> str:
    """A command as the model wrote it, without the shell that Codex wraps it in."""
    if isinstance(command, str):
        return command
    if len(command) >= 3 and command[-2] in ("-lc", "-c", "-Command", "/c") and _is_shell(command[0]):
        return command[-1]
    import shlex

    return shlex.join(command)


@lru_cache
def _is_shell(program: str) -> bool:
    return program.removesuffix(".exe").endswith(("sh", "powershell", "cmd"))
