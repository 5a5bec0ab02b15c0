"""Reads what an agent prints into pipes, in threads, so that it never blocks on a full one."""

import contextlib
import os
import queue
import subprocess
import threading
import time
from collections.abc import Callable
from typing import IO

from changeover.agents.engine.launching import Output
from changeover.agents.engine.observations import Failure
from changeover.core.limits import Reading
from changeover.state.faults import log_fault

_STDERR_BYTES_KEPT = 4000


class HeadlessOutput:
    """An agent in a terminal has no such pipes, and then this stays empty."""

    def __init__(
        self,
        process: subprocess.Popen[bytes],
        parse_line: Callable[[str], Output | None],
        parse_errors: Callable[[str, float], Failure] | None,
    ) -> None:
        self.answer: str | None = None
        self.error: str | None = None
        self.refusal: Reading | None = None
        self.last_errors = b""
        """The end of its standard error, all of which is also passed on to ours."""
        self._process, self._parse_line, self._parse_errors = process, parse_line, parse_errors
        self._is_answering = False
        self._outputs: queue.SimpleQueue[Output] = queue.SimpleQueue()
        self._readers = [
            threading.Thread(target=read, args=(stream,), daemon=True)
            for read, stream in ((self._read_lines, process.stdout), (self._read_errors, process.stderr))
            if stream
        ]
        for reader in self._readers:
            reader.start()

    def take_new(self) -> list[Output]:
        """Return what was printed since the last call, and update the answer, the error and the refusal."""
        outputs = [self._outputs.get() for _ in range(self._outputs.qsize())]
        for output in outputs:
            self.answer, self.error = output.answer or self.answer, output.error or self.error
            if output.answer_part:
                self.answer = f"{self.answer if self._is_answering else ''}{output.answer_part}"
            self._is_answering = bool(output.answer_part)
        self.refusal = next((o.reading for o in outputs if o.reading and o.reading.refusal), self.refusal)
        return outputs

    def wait_for_end(self) -> None:
        """Wait, once and briefly, because a process that the agent left behind may hold the pipes open."""
        while self._readers:
            self._readers.pop().join(timeout=2)

    def _read_lines(self, stdout: IO[bytes]) -> None:
        with stdout:
            for line in stdout:
                try:
                    if output := self._parse_line(line.decode("utf-8", "replace")):
                        self._outputs.put(output)
                except Exception as error:  # If we stopped reading, the closed pipe would end the agent.
                    log_fault("reading the agent's output", error)

    def _read_errors(self, stderr: IO[bytes]) -> None:
        with stderr:
            for line in stderr:
                self.last_errors = (self.last_errors + line)[-_STDERR_BYTES_KEPT:]
                with contextlib.suppress(OSError):
                    os.write(2, line)
        if self._parse_errors and self._process.wait():
            failure = self._parse_errors(self.last_errors.decode("utf-8", "replace"), time.time())
            self._outputs.put(Output(reading=Reading(source="hook", refusal=failure.refusal)))
