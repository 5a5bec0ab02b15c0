"""One agent's process: it is lent the terminal, and we follow what it writes."""

import contextlib
import itertools
import os
import queue
import subprocess
import sys
import threading
import time
from typing import IO

import psutil
from msgspec.structs import replace

from changeover.agents.engine.failures import with_own_wordings
from changeover.agents.engine.launching import Invocation, Launch, Output, remove_outside_file
from changeover.agents.engine.signals import Failure, Observation
from changeover.agents.registry import agent_named
from changeover.core.limits import Reading
from changeover.core.tasks import Session
from changeover.redaction.secrets import redact
from changeover.redaction.terminal_text import printable
from changeover.state.run import Run
from changeover.supervisor.arrival import Arrival
from changeover.supervisor.ending import end_agent, end_orphans, ended_among, jobs_of
from changeover.supervisor.plain_output import PlainOutput
from changeover.system.files import stamp
from changeover.system.processes import SESSION_VARIABLE, family_of, session_of
from changeover.system.programs import startable
from changeover.system.terminal import Terminal

_SEARCH_EVERY_SECONDS = 1.0
_EARLIER_SESSIONS_NOTED = 50
_STDERR_BYTES_KEPT = 4000


class AgentProcess:
    def __init__(self, run: Run, launch: Launch, invocation: Invocation, terminal: Terminal) -> None:
        self.has_hooks = invocation.hooks == "launched"
        self.session = invocation.kept or launch.resume
        self._own_wordings = launch.model.refusal_wordings
        self._plain = PlainOutput(invocation.kept, self._own_wordings) if invocation.kept else None
        self._last_errors = b""
        self.error: str | None = None
        self._stays_read_only = invocation.stays_read_only
        self._run, self._terminal = run, terminal
        self._agent = agent_named(launch.model.agent)
        self._home = self._agent.home(launch.env)
        self._session_id = invocation.session_id
        self._earlier = (
            set()
            if self._session_id or self.has_hooks or self._plain
            else {s.id for s in self._recent_sessions()}
        )
        self._searched_at = 0.0
        self._report_stamp: list[int] | None = None
        self._changes: list[float | None] = [None, None]
        self._answer: str | None = None
        self._is_answering = False
        self._invocation = invocation
        self._has_polled_refusal = False
        self._printed_refusal: Reading | None = None
        self._outputs: queue.SimpleQueue[Output] = queue.SimpleQueue()
        self._readers: list[threading.Thread] = []
        self._jobs: dict[psutil.Process, str] = {}
        self._jobs_noted_at = time.monotonic()
        self._arrival = Arrival(launch, invocation, time.time())
        self._process = _start(launch, invocation, terminal)
        if self._process.stdin:
            threading.Thread(target=_feed, args=(self._process.stdin, invocation.stdin), daemon=True).start()
        for read, stream in ((self._read, self._process.stdout), (self._read_errors, self._process.stderr)):
            if stream:
                self._readers.append(threading.Thread(target=read, args=(stream,), daemon=True))
                self._readers[-1].start()

    def exit_status(self) -> int | None:
        if self._process.poll() is None:
            if self._terminal.device:
                self._terminal.device.follow_suspension(self._process.pid)
            return None
        self._terminal.take_back(reset=False)
        self._erase_delivery()
        for reader in self._readers:
            reader.join(timeout=2)  # a process that it left behind may hold the pipe open
        return self._process.returncode

    def observe(self) -> list[Observation]:
        seen = self._read_session()
        if line := self._arrival.check(self.session, seen):
            self._terminal.tell(line)
        if self._invocation.hooks == "launched":
            self.has_hooks = not self._arrival.hooks_are_silent
        if self._terminal.device and self._terminal.is_lent:
            is_listening = self._report_stamp is not None or self._arrival.has_reached_model
            self._terminal.device.release_keys(is_listening=is_listening)
        return seen

    def _read_session(self) -> list[Observation]:
        if self._plain:
            device = self._terminal.device
            errors = device.last_output if device else self._last_errors
            return self._plain.observe(self._process.returncode, errors)
        outputs = [self._outputs.get() for _ in range(self._outputs.qsize())]
        for output in outputs:
            self._session_id = self._session_id or output.session_id
            self._answer, self.error = output.answer or self._answer, output.error or self.error
            if output.answer_part:
                self._answer = f"{self._answer if self._is_answering else ''}{output.answer_part}"
            self._is_answering = bool(output.answer_part)
        polled = self._poll()
        self._find_session()
        readings = [output.reading for output in outputs if output.reading]
        self._printed_refusal = next((r for r in readings if r.refusal), self._printed_refusal)
        seen = [Observation(reading=reading) for reading in readings if not reading.refusal]
        has_ended = self._process.returncode is not None
        if self.session:
            changed_at = self._agent.transcripts.modified_at(self.session)
            # Once more after each change: two writes can share one timestamp.
            if self._changes != [changed_at, changed_at] or has_ended:
                self._changes = [self._changes[1], changed_at]
                seen.append(self._with_own_wordings(self._agent.live.observe(self.session)))
        if self._has_polled_refusal:
            return seen + polled
        # The transcript's record of the same refusal is the better one: it has the reset to the second.
        if has_ended and not any(each.reading.refusal for each in seen):
            printed = Observation(reading=self._printed_refusal or Reading(source="hook"))
            if self._process.returncode and not self._printed_refusal:
                error = self.error or self._last_errors.decode("utf-8", "replace")
                failure = Failure(kind="other", at=time.time(), message=error)
                printed = self._with_own_wordings(replace(printed, failure=failure))
            if printed.reading.refusal:
                seen.append(printed)
        return seen

    def _with_own_wordings(self, seen: Observation) -> Observation:
        return seen.ending_in(seen.failure and with_own_wordings(seen.failure, self._own_wordings))

    def is_read_only(self) -> bool:
        if self._stays_read_only:
            return True
        return self.session is not None and self._agent.launcher.was_read_only(self.session)

    def stop(self) -> list[str]:
        device, ended_jobs = self._terminal.device, []
        if device:
            device.hold_keys()
        family = family_of(self._process.pid) if self._process.poll() is None else []
        if family:
            is_behind_leader = device is not None and device.has_session_leader and len(family) > 1
            ended_jobs = end_agent(family[1] if is_behind_leader else family[0])
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(timeout=1)
            self._process.kill()
        elif self._process.wait() < 0:  # it had no chance to end its parts, or was only a wrapper
            end_orphans(self._run.folder)
        self._process.wait()
        ended_jobs, self._jobs = ended_jobs or ended_among(self._jobs), {}
        self._erase_delivery()
        self._terminal.take_back(reset=True)
        return ended_jobs

    def finish(self) -> None:
        if self._plain:
            self._answer = self._plain.conclude(self._process.returncode)
        if self.error:
            self._terminal.tell(f"{self._agent.title}: {redact(self.error)}")
        elif self._answer is not None:
            print(printable(self._answer) if sys.stdout.isatty() else self._answer, flush=True)

    def _erase_delivery(self) -> None:
        self._arrival.close()
        remove_outside_file(self._run.files)

    def _poll(self) -> list[Observation]:
        poll, seen = self._invocation.poll, []
        for output in poll(time.time(), self._process.returncode is not None) if poll else ():
            if output.session_id and not (self.session and self.session.id == output.session_id):
                self._session_id, self.session, self._searched_at = output.session_id, None, 0.0
            if output.read_only is not None:
                self._stays_read_only = output.read_only
            if output.reading and output.reading.refusal:
                self._has_polled_refusal = True
                seen.append(Observation(reading=output.reading))
        return seen

    def _read(self, stdout: IO[bytes]) -> None:
        parse = self._agent.launcher.parse_output
        with stdout:
            for line in stdout:
                text = line.decode("utf-8", "replace")
                if self._plain:
                    self._plain.lines.append(text)
                elif parse and (output := parse(text, time.time())):
                    self._outputs.put(output)
                    self._note_jobs(urgent=output.error is not None)

    def _note_jobs(self, *, urgent: bool) -> None:
        """A headless agent exits by itself at a refusal, and then nothing shows which jobs it had."""
        if urgent or time.monotonic() > self._jobs_noted_at + _SEARCH_EVERY_SECONDS:
            self._jobs_noted_at = time.monotonic()
            for agent in family_of(self._process.pid)[:1]:
                self._jobs = jobs_of(agent)

    def _read_errors(self, stderr: IO[bytes]) -> None:
        with stderr:
            for line in stderr:
                self._last_errors = (self._last_errors + line)[-_STDERR_BYTES_KEPT:]
                with contextlib.suppress(OSError):
                    os.write(2, line)
        if (parse := self._agent.launcher.parse_errors) and self._process.wait():
            failure = parse(self._last_errors.decode("utf-8", "replace"), time.time())
            self._outputs.put(Output(reading=Reading(source="hook", refusal=failure.refusal)))

    def _find_session(self) -> None:
        """Our hooks say which it is. Without them: by its id, or else the first that was not there before."""
        report_stamp = stamp(self._run.files.session_file)
        if report_stamp != self._report_stamp:
            self._report_stamp = report_stamp
            self.session = self._run.reported_session() or self.session
            self.has_hooks |= self._invocation.hooks == "installed"
        if self.session:
            return
        may_be_last = self._process.returncode is not None or os.path.exists(self._run.files.request_file)
        if not may_be_last and time.monotonic() < self._searched_at + _SEARCH_EVERY_SECONDS:
            return
        self._searched_at = time.monotonic()
        if self._session_id:
            self.session = self._agent.transcripts.session_by_id(self._home, self._session_id)
        elif not self.has_hooks:
            self.session = next((s for s in self._recent_sessions(1) if s.id not in self._earlier), None)

    def _recent_sessions(self, count: int = _EARLIER_SESSIONS_NOTED) -> list[Session]:
        found = self._agent.transcripts.find_sessions(self._home, self._run.settings.layout.root)
        return list(itertools.islice(found, count))


def _start(launch: Launch, invocation: Invocation, terminal: Terminal) -> subprocess.Popen[bytes]:
    env = {**launch.env, **invocation.env, SESSION_VARIABLE: str(session_of(0) or "")}
    argv, folder = startable(invocation.argv, env), invocation.folder or launch.folder
    if terminal.device:
        piped, files_folder = bool(invocation.stdin), launch.files.launch_folder
        process = terminal.device.start(argv, folder, env, piped=piped, files_folder=files_folder)
        terminal.is_lent = True
        return process
    reads_errors = invocation.kept or agent_named(launch.model.agent).launcher.parse_errors
    errors = subprocess.PIPE if reads_errors else None
    return subprocess.Popen(
        argv, cwd=folder, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors
    )


def _feed(stdin: IO[bytes], text: str | None) -> None:
    with contextlib.suppress(OSError), stdin:  # an agent that fails at once never reads it
        stdin.write(os.fsencode(text or ""))
