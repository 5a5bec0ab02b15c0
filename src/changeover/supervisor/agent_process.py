"""One agent's process: it is lent the terminal, and we follow what it writes."""

import contextlib
import os
import subprocess
import threading
import time
from typing import IO

import psutil
from msgspec.structs import replace

from changeover.agents.engine.failures import classify, with_own_wordings
from changeover.agents.engine.launching import Invocation, Launch, Output, remove_launch_files
from changeover.agents.engine.observations import Failure, Observation
from changeover.agents.registry import agent_named
from changeover.core.limits import Reading
from changeover.core.tasks import Session
from changeover.state.run import Run
from changeover.supervisor.arrival import Arrival
from changeover.supervisor.ending import end_agent, end_orphans, ended_among, jobs_of
from changeover.supervisor.headless_output import HeadlessOutput
from changeover.supervisor.plain_output import PlainOutput
from changeover.supervisor.reports import Report
from changeover.supervisor.session_finder import SessionFinder
from changeover.system.processes import family_of, session_mark
from changeover.system.programs import startable
from changeover.system.terminal import Terminal

_NOTE_JOBS_EVERY_SECONDS = 1.0


class AgentProcess:
    """The real `RunningAgent`. Creating it starts the agent."""

    def __init__(
        self, run: Run, launch: Launch, invocation: Invocation, terminal: Terminal, report: Report
    ) -> None:
        self._report = report
        self._run, self._invocation, self._terminal = run, invocation, terminal
        self._agent = agent_named(launch.model.agent)
        self._own_wordings = launch.model.refusal_wordings
        self._plain = PlainOutput(invocation.kept, self._own_wordings) if invocation.kept else None
        self._stays_read_only = invocation.stays_read_only
        self._last_two_changes: list[float | None] = [None, None]
        self._has_polled_refusal = False
        self._jobs: dict[psutil.Process, str] = {}
        self._jobs_noted_at = time.monotonic()
        self._finder = SessionFinder(run, launch, invocation)
        self._arrival = Arrival(launch, invocation, time.time())
        self._process = _start(launch, invocation, terminal)
        if self._process.stdin:
            threading.Thread(target=_feed, args=(self._process.stdin, invocation.stdin), daemon=True).start()
        self._output = HeadlessOutput(self._process, self._parse_line, self._agent.launcher.parse_errors)
        report.agent = self

    @property
    def has_hooks(self) -> bool:
        return self._finder.has_hooks

    @property
    def session(self) -> Session | None:
        return self._finder.session

    @property
    def error(self) -> str | None:
        return self._output.error

    def exit_status(self) -> int | None:
        if self._process.poll() is None:
            if self._terminal.device:
                self._terminal.device.follow_suspension(self._process.pid)
            return None
        self._terminal.take_back(reset=False)
        self._erase_delivery()
        self._output.wait_for_end()
        return self._process.returncode

    def observe(self) -> list[Observation]:
        seen = self._read_session()
        if line := self._arrival.check(self.session, seen):
            self._terminal.tell(line)
        if self._invocation.hooks == "launched":
            self._finder.has_hooks = not self._arrival.hooks_are_silent
        if self._terminal.device and self._terminal.is_lent:
            is_listening = self._finder.has_hook_reported or self._arrival.has_reached_model
            self._terminal.device.release_keys(is_listening=is_listening)
        return seen

    def _read_session(self) -> list[Observation]:
        if self._plain:
            device = self._terminal.device
            errors = device.last_output if device else self._output.last_errors
            return self._plain.observe(self._process.returncode, errors)
        outputs, has_ended = self._output.take_new(), self._process.returncode is not None
        for output in outputs:
            self._finder.session_id = self._finder.session_id or output.session_id
        polled = self._poll()
        self._finder.update(has_ended=has_ended)
        seen = [Observation(reading=o.reading) for o in outputs if o.reading and not o.reading.refusal]
        if self.session:
            changed_at = self._agent.transcripts.modified_at(self.session)
            # The transcript is read once more after each change, because two writes can share one timestamp.
            if self._last_two_changes != [changed_at, changed_at] or has_ended:
                self._last_two_changes = [self._last_two_changes[1], changed_at]
                seen.append(self._with_own_wordings(self._agent.live.observe(self.session)))
        if self._has_polled_refusal:
            return seen + polled
        # A printed refusal is used only if the transcript has none, whose reset time is more exact.
        if has_ended and not any(each.reading.refusal for each in seen):
            printed = Observation(reading=self._output.refusal or Reading(source="hook"))
            if self._process.returncode and not self._output.refusal:
                error = self.error or self._output.last_errors.decode("utf-8", "replace")
                failure = Failure(kind="other", at=time.time(), message=error)
                printed = self._with_own_wordings(replace(printed, failure=failure))
            if printed.reading.refusal:
                seen.append(printed)
            elif self.error and not any(each.failure for each in seen):  # such as an outage
                seen.append(
                    replace(printed, failure=replace(classify(self.error, time.time()), refusal=None))
                )
        return seen

    def _with_own_wordings(self, seen: Observation) -> Observation:
        return seen.ending_in(seen.failure and with_own_wordings(seen.failure, self._own_wordings))

    def says_it_is_idle(self) -> bool:
        registry = self._agent.autoresume
        open_session = registry.open_session(self.session) if registry and self.session else None
        return open_session is not None and not open_session.is_busy

    def has_blocked(self, prompt: str) -> bool:
        was_blocked = self._agent.live.was_blocked
        return bool(was_blocked and self.session and was_blocked(self.session, prompt))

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
        elif self._process.wait() < 0:  # A signal ended it, so processes of its own may be left.
            end_orphans(self._run.folder)
        self._process.wait()
        ended_jobs, self._jobs = ended_jobs or ended_among(self._jobs), {}
        self._erase_delivery()
        self._terminal.take_back(reset=True)
        return ended_jobs

    def finish(self) -> None:
        answer = self._plain.conclude(self._process.returncode) if self._plain else self._output.answer
        self._report.finished(answer, self.error)

    def _erase_delivery(self) -> None:
        self._arrival.close()
        remove_launch_files(self._run.files)

    def _poll(self) -> list[Observation]:
        poll, seen = self._invocation.poll, []
        for output in poll(time.time(), self._process.returncode is not None) if poll else ():
            if output.session_id:
                self._finder.change_to(output.session_id)
            if output.read_only is not None:
                self._stays_read_only = output.read_only
            if output.reading and output.reading.refusal:
                self._has_polled_refusal = True
                seen.append(Observation(reading=output.reading))
        return seen

    def _parse_line(self, line: str) -> Output | None:
        """Take one line of standard output. This runs in the reader's thread."""
        if self._plain:
            self._plain.lines.append(line)
        parse = self._agent.launcher.parse_output
        output = parse(line, time.time()) if parse and not self._plain else None
        if output:
            self._note_jobs(urgent=output.error is not None)
        self._report.printed(line, output)
        return output

    def _note_jobs(self, *, urgent: bool) -> None:
        """Remember the running jobs. A headless agent exits at a refusal, and then it is too late to look."""
        if urgent or time.monotonic() > self._jobs_noted_at + _NOTE_JOBS_EVERY_SECONDS:
            self._jobs_noted_at = time.monotonic()
            for agent in family_of(self._process.pid)[:1]:
                self._jobs = jobs_of(agent)


def _start(launch: Launch, invocation: Invocation, terminal: Terminal) -> subprocess.Popen[bytes]:
    env = {**launch.env, **invocation.env, **session_mark()}
    argv, folder = startable(invocation.argv, env), invocation.folder or launch.folder
    launcher = agent_named(launch.model.agent).launcher
    if terminal.device:
        piped, files_folder = bool(invocation.stdin), launch.files.launch_folder
        terminal.device.set_queue_key(launcher.queue_key)
        process = terminal.device.start(argv, folder, env, piped=piped, files_folder=files_folder)
        terminal.is_lent = True
        return process
    reads_errors = invocation.kept or launcher.parse_errors
    errors = subprocess.PIPE if reads_errors else None
    return subprocess.Popen(
        argv, cwd=folder, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors
    )


def _feed(stdin: IO[bytes], text: str | None) -> None:
    with contextlib.suppress(OSError), stdin:  # an agent that fails at once never reads it
        stdin.write(os.fsencode(text or ""))
