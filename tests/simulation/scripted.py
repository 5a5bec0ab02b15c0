"""The simulated machine without chance: each agent follows a script, so a test can show one behaviour.

A script is a generator function. It is given its agent, and yields the seconds to let pass.
"""

import os
from types import SimpleNamespace

from msgspec.structs import replace

from changeover.agents.engine.observations import Failure, Observation
from changeover.core.errors import UserError
from changeover.core.limits import Reading, Refusal
from changeover.core.models import Model
from changeover.core.policy import decide
from changeover.core.tasks import Session
from changeover.core.windows import DAY, FIVE_HOURS, HOUR, Window
from changeover.project.workspace import Workspace
from changeover.state import proposals
from changeover.state.situation import situation_without_run
from changeover.supervisor.local_machine import Options
from changeover.supervisor.start import Work, run_on
from changeover.system.files import save_document
from changeover.system.keys import Typing
from tests.simulation.world import World


class ScriptedAgent:
    has_hooks, error, holds_keys = True, None, False

    def __init__(self, machine, run, session, script):
        self.machine, self.run, self.session = machine, run, session
        self.status = self.verdict = None
        self.jobs, self.read_only, self.activity = [], False, None
        self._unread, self._steps, self._wakes_at = [], script(self), 0

    def observe(self):
        unread, self._unread = self._unread, []
        return unread

    def exit_status(self):
        return self.status

    def has_blocked(self, prompt):
        return False

    def says_it_is_idle(self):
        return False

    def is_read_only(self):
        return self.read_only

    def stop(self):
        self.status = -15 if self.status is None else self.status
        if not self.holds_keys:
            self.machine.keyboard = replace(self.machine.keyboard, sent=None)
        return self.jobs

    def finish(self):
        """An interactive agent has no answer to print."""

    def go_on(self):
        if self.machine.time >= self._wakes_at:
            self._wakes_at = self.machine.time + next(self._steps, 0)

    def reply(self, used_percent=10):
        now = self.machine.time
        window = Window(
            length_seconds=FIVE_HOURS, used_percent=used_percent, seen_at=now, resets_at=now + HOUR
        )
        self._write(Reading(replied_at=now, windows=[window]))

    def refuse(self, for_seconds=HOUR):
        self._write(Reading(refusal=Refusal(at=self.machine.time, resets_at=self.machine.time + for_seconds)))

    def fail(self, kind="outage"):
        failure = Failure(kind=kind, at=self.machine.time, message="Overloaded")
        self._unread.append(Observation(failure=failure))

    def submit(self, prompt):
        """Do as the prompt hook does: propose a switch, and wait for the verdict."""
        proposal = proposals.Proposal(id="1", prompt=prompt)
        save_document(self.run.files.request_file, proposal)
        while os.path.exists(self.run.files.request_file):
            yield 0
        self.verdict = proposals.collect(self.run, proposal)

    def _write(self, reading):
        self.machine.transcripts[self.session.id] = reading
        self._unread.append(Observation(reading=reading))


class ScriptedMachine(World):
    def __init__(self, *scripts):
        """Each launch takes the next script. None in its place makes that launch fail."""
        super().__init__(seed=0)
        self._scripts, self._deadline = list(scripts), self.time + DAY
        self.draft = ""
        self.launches, self.launch_times, self.lines, self.notices = [], [], [], []
        self.hindered = {}
        self.task, self.handoff_error = None, None

    @property
    def models(self):
        return [plan.model for plan in self.launches]

    @property
    def screen(self):
        return "\n".join(self.lines)

    def supervise(self, chain="ab", prompt=None, **options):
        models = [Model(name=name, agent="simulated", account=name) for name in chain]
        settings = replace(Workspace().settings([]), chain=models)
        decision = decide(situation_without_run(settings, "start", self.time), settings.rules, self.time)
        status, self.task = run_on(self, settings, decision, Options(**options), Work(held_prompt=prompt))
        return status

    def type(self, draft):
        self.keyboard, self.draft = Typing(last_key_at=self.time, has_draft=True), draft

    def sleep(self, seconds):
        assert self.time < self._deadline, "the run does not end"
        if self.agent and self.agent.status is None:
            self.time += max(seconds, 1, min(10, (self.agent._wakes_at - self.time) / 2))
            self.agent.go_on()
        else:
            self.time += 1 if self.time < self.launch_times[-1] + 60 else 10

    def check_quota(self, model, patience_seconds):
        """No CLI knows more than the scripts have written."""

    def hindrances(self, model, task):
        return [self.hindered[model]] if model in self.hindered else []

    def hindrances_found(self):
        return {model: [hindrance] for model, hindrance in self.hindered.items()}

    def activity(self):
        return self.agent.activity

    def take_draft(self):
        draft, self.keyboard, self.draft = self.draft, Typing(), ""
        return draft

    def tell(self, line, *, lasting=False):
        self.lines.append(line)

    def notify(self, notice):
        self.notices.append(notice.kind)

    def log_fault(self, where, error):
        if error is not self.handoff_error:
            super().log_fault(where, error)

    def last_reading(self, session):
        return self.transcripts.get(session.id, Reading())

    def write_handoff(self, task, reason, target, held_prompt, *, again=False):
        if self.handoff_error:
            raise self.handoff_error
        return SimpleNamespace(for_delivery=lambda resuming: "the handoff", prompt_to_send=lambda held: held)

    def start(self, run, task, plan):
        assert self.agent is None or self.agent.status is not None, "two agents run at once"
        self.launches.append(plan)
        self.launch_times.append(self.time)
        if (script := self._scripts.pop(0)) is None:
            raise UserError("It is not on PATH.")
        session = plan.resume or Session(agent="simulated", id=f"s{len(self.launches)}", path="")
        self.agent = ScriptedAgent(self, run, session, script)
        return self.agent
