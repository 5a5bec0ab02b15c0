"""What a headless run writes: the answer, our own events, or the format of an agent's print mode."""

import contextlib
import sys
import time
from collections.abc import Iterable, Sequence

from changeover.agents.engine.formats import Ending
from changeover.agents.engine.launching import Output
from changeover.agents.registry import agent_named
from changeover.core.decisions import Decision
from changeover.core.models import Model
from changeover.fastpath.values import parse_object, to_json
from changeover.redaction.secrets import redact
from changeover.redaction.terminal_text import one_line, printable
from changeover.supervisor.machine import RunningAgent

_STEP_COLUMNS = 76


class Report:
    """Prints the answer, and shows progress if standard error is a terminal.

    The methods are in the order in which a run calls them.
    """

    def __init__(self, *, answer_file: str | None = None) -> None:
        self._answer_file = answer_file
        self._shows_progress = True
        self._model: Model | None = None
        self._has_printed = False
        self._answer: str | None = None
        self.agent: RunningAgent | None = None
        """The one that was started last."""

    def format_for(self, model: Model) -> str | None:
        """The format of its own print mode in which `model` is to write, if any."""
        return None

    def launching(self, model: Model, reason: str) -> None:
        """`reason` is why the work goes to this model."""
        self._model, self._has_printed, self.agent = model, False, None

    def printed(self, line: str, output: Output | None) -> None:
        """Take a line of the agent's standard output, with its meaning. This runs in the reader's thread."""
        if self._shows_progress and self._model and sys.stderr.isatty():
            if not self._has_printed:
                _tell(f"changeover: {self._model.name} is working.")
            if output and output.step:
                _tell(f"  {one_line(redact(output.step), _STEP_COLUMNS)}")
        self._has_printed = True

    def waiting(self, decision: Decision) -> None:
        """The run is about to sleep until a reset."""

    def finished(self, answer: str | None, error: str | None) -> None:
        """The agent has ended by itself, and no other follows."""
        self._answer = None if error else answer
        self._show_outcome(error)
        if self._answer_file and self._answer is not None:
            try:
                with open(self._answer_file, "w", encoding="utf-8", errors="replace", newline="") as file:
                    file.write(self._answer)
            except OSError as problem:
                _tell(f"changeover: the answer was not written to {self._answer_file}: {problem.strerror}.")

    def close(self, status: int, problem: str | None = None) -> int:
        """Write what comes last, and return the exit status. `problem` is an error that ended the run."""
        return status

    def _show_outcome(self, error: str | None) -> None:
        if error:
            self._tell_error(error)
        elif self._answer is not None:
            _print_text(self._answer)

    def _tell_error(self, error: str) -> None:
        assert self._model
        _tell(f"changeover: {agent_named(self._model.agent).title}: {one_line(redact(error), 1000)}")


class EventReport(Report):
    """Writes the JSON Lines of `run --headless --json`."""

    def __init__(self) -> None:
        super().__init__()
        self._shows_progress = self._has_waited = False

    def launching(self, model: Model, reason: str) -> None:
        if self._model and self._model.name != model.name:
            self._write("switch", {"from": self._model.name, "to": model.name, "reason": reason})
        elif self._model is None or self._has_waited:
            self._write("start", {"model": model.name})
        self._has_waited = False
        super().launching(model, reason)

    def waiting(self, decision: Decision) -> None:
        self._has_waited = True
        self._write("wait", {"model": decision.target, "until": decision.until})

    def close(self, status: int, problem: str | None = None) -> int:
        name = self._model.name if self._model else None
        self._write("result", {"model": name, "answer": self._answer, "exit_status": status})
        return status

    def _show_outcome(self, error: str | None) -> None:
        if error:
            self._tell_error(error)

    def _write(self, event: str, fields: dict[str, object]) -> None:
        _print_json([{"event": event, "at": round(time.time(), 3), **fields}])


class PrintModeReport(Report):
    """Writes what the agent of `model` would write alone, in the format that the user asked of it.

    While that agent has the work, its JSON is passed on unchanged. Another agent's answer is put into the
    same shape. A failure is held back until the run ends, because a switch may still make up for it.
    """

    def __init__(
        self, model: Model, name: str | None, args: Sequence[str], *, answer_file: str | None, is_alone: bool
    ) -> None:
        """`is_alone` says that the chain has no other model. Even a limit then has the agent's status."""
        super().__init__(answer_file=answer_file)
        formats = agent_named(model.agent).launcher.command_line.formats
        self._owner, self._name = model.agent, name or next(iter(formats))
        self._format, self._args, self._is_alone = formats[self._name], args, is_alone
        self._shows_progress = self._format.shows_progress and self._format.kind == "text"
        self._started_at = time.monotonic()
        self._held: list[str] = []
        self._has_failed = self._has_begun = self._is_in_remark = False

    def format_for(self, model: Model) -> str | None:
        return self._name if model.agent == self._owner else None

    def launching(self, model: Model, reason: str) -> None:
        self._held, self._has_failed = [], False
        self._print_remark(None)
        super().launching(model, reason)

    def printed(self, line: str, output: Output | None) -> None:
        super().printed(line, output)
        if self._prints_remarks:
            self._print_remark(output)
        if not self._passes_on:
            return
        self._held.append(line)
        self._has_failed |= bool(output and output.error)
        # An event that tells of an error is followed either by a retry or by the failure of the turn.
        event = (parse_object(line.encode()) if '"error"' in line else None) or {}
        may_fail = event.get("type") == "error" or event.get("error")
        if self._format.kind == "stream" and not (self._has_failed or may_fail):
            self._release()

    def close(self, status: int, problem: str | None = None) -> int:
        error = self.agent.error if self.agent and status else None
        self._print_remark(None)
        if self._passes_on:
            self._release()
        elif self._format.kind != "text":
            _print_json(self._format.render(self._ending(status, error or problem)))
        elif error and self._format.prints_errors and self.agent and self.agent.session:
            _print_text(error)  # Before it has a session, it tells of a mistake on standard error by itself.
        own_status = self.agent.exit_status() if self.agent and self._is_alone else None
        return own_status if status and own_status and own_status > 0 else status

    @property
    def _passes_on(self) -> bool:
        return self._format.kind != "text" and self._is_with_owner

    @property
    def _prints_remarks(self) -> bool:
        return self._format.after_remark is not None and self._is_with_owner

    @property
    def _is_with_owner(self) -> bool:
        return self._model is not None and self._model.agent == self._owner

    def _print_remark(self, output: Output | None) -> None:
        """A remark that comes in parts ends at the first line that is not one of them."""
        whole, part = (output.answer, output.answer_part) if output else (None, None)
        ending = self._format.after_remark if whole or (self._is_in_remark and not part) else None
        self._is_in_remark = bool(part)
        text = f"{whole or part or ''}{ending or ''}"
        _write(printable(text) if sys.stdout.isatty() else text)

    def _show_outcome(self, error: str | None) -> None:
        is_shown_elsewhere = self._format.prints_errors if error else self._prints_remarks
        if self._format.kind == "text" and not is_shown_elsewhere:
            super()._show_outcome(error)

    def _release(self) -> None:
        held, self._held, self._has_begun = self._held, [], True
        _write("".join(held))

    def _ending(self, status: int, error: str | None) -> Ending:
        session = self.agent.session if self.agent else None
        return Ending(
            answer=self._answer or "",
            error=redact(error or f"The run ended with status {status}.") if status else None,
            session_id=session.id if session else "",
            seconds=time.monotonic() - self._started_at,
            args=self._args,
            has_begun=self._has_begun,
        )


def _print_text(text: str) -> None:
    print(printable(text) if sys.stdout.isatty() else text, flush=True)


def _print_json(values: Iterable[object]) -> None:
    _write("".join(f"{to_json(value)}\n" for value in values))


def _write(text: str) -> None:
    with contextlib.suppress(OSError):  # A reader that has had enough must not end the work.
        print(text, end="", flush=True)


def _tell(line: str) -> None:
    with contextlib.suppress(OSError):
        print(line, file=sys.stderr, flush=True)
