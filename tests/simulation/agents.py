"""Simulated accounts and agents. They know the truth; the supervisor sees only what they write."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from changeover.agents.engine.signals import Observation
from changeover.core.limits import Reading, Refusal
from changeover.core.policy import decide
from changeover.core.windows import FIVE_HOURS, Window
from changeover.state import proposals
from changeover.state.run import load_run
from changeover.state.situation import situation_under_run
from changeover.system.files import save_document


@dataclass
class Account:
    has_meter: bool
    tells_reset: bool
    used_percent: float = 0
    resets_at: float = 0
    in_doubt_until: float = 0
    """Until then the supervisor has reason to keep away."""

    def spend(self, percent, time):
        """Returns whether there was any quota left."""
        if time >= self.resets_at:
            self.used_percent, self.resets_at = 0, time + FIVE_HOURS
        had_room = self.used_percent < 100
        self.used_percent = min(100, self.used_percent + percent)
        self.in_doubt_until = self.resets_at if self.tells_reset else time + FIVE_HOURS
        return had_room

    def windows(self, now):
        window = Window(
            length_seconds=FIVE_HOURS, used_percent=self.used_percent, seen_at=now, resets_at=self.resets_at
        )
        return [window] if self.has_meter else []


@dataclass
class Transcript:
    model: str
    typed: set = field(default_factory=set)
    """Not a carried prompt: its transcript shows only the launch line."""
    reading: Reading = field(default_factory=lambda: Reading(source="transcript"))


class Agent:
    """A `RunningAgent`, together with its prompt hook."""

    has_hooks, error = True, None

    def __init__(self, world, run, model, session, in_view):
        self.world, self.run, self.model, self.in_view = world, run, model, in_view
        self.session, self.status, self.asking = None, None, None
        self.steps_left = world.random.randint(1, 4)
        self.is_doomed = world.happens("launches that died", 0.03)
        self.has_begun = False
        self._session, self._written = session, None
        self._transcript = world.transcripts[session.id]

    def observe(self):
        self.world.step()
        if self.session is None or self._written is self._transcript.reading:
            return []
        self._written = self._transcript.reading
        return [Observation(reading=self._written)]

    def exit_status(self):
        return self.status

    def is_read_only(self):
        return False

    def stop(self):
        self.world.step()
        self.end(-15)
        self.world.step()
        return []

    def finish(self):
        """An interactive agent has no answer to pass on."""

    def end(self, status):
        self.status = status if self.status is None else self.status
        self.asking = None

    def act(self):
        """One thing that it or its user does, after however long that takes."""
        world = self.world
        if self.is_doomed:
            world.pass_time(world.random.choice([1, 1, 1, 1200]))
            world.fail_launch(self.model)
            self.end(1)
        elif self.session is None:
            self.session = self._session
            self.run.report_session(self._session)
        elif self.has_begun and world.happens("agent crashes", 0.004):
            self.end(world.random.choice([1, -9]))
        elif self.steps_left:
            self._ask_model()
        elif world.is_task_done():
            self.end(0)
        else:
            world.pass_time(world.random.expovariate(1 / 5400))
            self.type_prompt()

    def type_prompt(self):
        prompt, run, now = self.world.new_prompt(), load_run(self.run.folder), self.world.now()
        situation = situation_under_run(run, "prompt", now, can_hold=not self.steps_left)
        is_moving = decide(situation, run.settings.rules, now).action == "switch"
        if not self.steps_left:
            self.world.check_return(is_moving)
        if not is_moving:
            self._accept(prompt)
            return
        self.asking = proposals.Proposal(moment="prompt", id=prompt, prompt=prompt)
        save_document(run.files.request_file, self.asking)
        if self.world.happens("hooks that gave up", 0.02):
            self.world.impatience = self.world.random.randint(1, 6)
        elif self.world.happens("agent crashes", 0.01):
            self.end(1)

    def collect_verdict(self):
        proposal, self.asking = self.asking, None
        verdict = proposals.collect(self.run, proposal)
        if verdict and verdict.action != "switch":
            self._accept(proposal.prompt)
        elif verdict:
            self.world.counts["prompts held"] += 1

    def _accept(self, prompt):
        self._transcript.typed.add(prompt)
        self.in_view.add(prompt)
        self.steps_left = self.world.random.randint(1, 4)

    def _ask_model(self):
        world, account = self.world, self.world.accounts[self.model]
        world.pass_time(world.random.uniform(2, 40))
        if world.happens("quotas spent elsewhere", 0.02):
            account.spend(100, world.time)
        has_room, now = account.spend(world.random.uniform(1, 24), world.time), world.now()
        reading = replace(self._transcript.reading, windows=account.windows(now), refusal=None)
        self.has_begun = True
        if has_room:
            self._transcript.reading = replace(reading, replied_at=now)
            self.steps_left -= 1
            world.take_reply(self.model, self.in_view)
            if self.steps_left and world.happens("prompts typed mid-turn", 0.05):
                self.type_prompt()
        else:
            refusal = Refusal(at=now, resets_at=account.resets_at if account.tells_reset else None)
            self._transcript.reading = replace(reading, refusal=refusal)
            self.steps_left = 0
            world.take_refusal(self.model, refusal)
