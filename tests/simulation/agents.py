"""Simulated accounts and agents. They know the truth; the supervisor sees only what they write."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from changeover.agents.engine.observations import Failure, Observation
from changeover.core.limits import Reading, Refusal
from changeover.core.policy import decide
from changeover.core.windows import FIVE_HOURS, HOUR, WEEK, Window
from changeover.state import proposals
from changeover.state.run import load_run
from changeover.state.situation import situation_under_run
from changeover.system.files import save_document

# Each model's account and model id. The first and the last share an account.
MODELS = {"a": ("a", "opus"), "b": ("b", None), "c": ("c", None), "d": ("a", "sonnet")}


@dataclass
class Account:
    has_meter: bool
    tells_reset: bool
    used_percent: float = 0
    resets_at: float = 0
    in_doubt_until: float = 0
    """Until then the supervisor has reason to keep away."""
    down_until: float = 0
    logged_out_until: float = 0
    opus_spent_until: float = 0

    def can_serve(self, model_id, time):
        has_quota = self.used_percent < 100 or time >= self.resets_at
        own_limit = self.opus_spent_until if model_id == "opus" else 0
        return has_quota and time >= max(self.down_until, self.logged_out_until, own_limit)

    def spend(self, percent, time):
        """Returns whether there was any quota left."""
        if time >= self.resets_at:
            self.used_percent, self.resets_at = 0, time + FIVE_HOURS
        had_room = self.used_percent < 100
        self.used_percent = min(100, self.used_percent + percent)
        self.doubt(self.resets_at if self.tells_reset else time + FIVE_HOURS)
        return had_room

    def doubt(self, until):
        self.in_doubt_until = max(self.in_doubt_until, until)

    def all_windows(self, time, now):
        """What its CLI says. Only that lists a model's own window."""
        own = Window(
            length_seconds=WEEK, used_percent=100, seen_at=now, resets_at=self.opus_spent_until, scope="opus"
        )
        return [*self.windows(now), own] if time < self.opus_spent_until else self.windows(now)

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
    failure: Failure | None = None


class Agent:
    """A `RunningAgent`, together with its prompt hook."""

    has_hooks, error = True, None

    def __init__(self, world, run, model, session, in_view):
        self.world, self.run, self.model, self.in_view = world, run, model, in_view
        self.session, self.status, self.asking = None, None, None
        self.steps_left = world.random.randint(1, 4)
        self.is_doomed = world.happens("launches that died", 0.03)
        self.has_begun = False
        self.awaits = None
        """Why it needs its user: "approval", "cut off" or "finished"."""
        self._user_is_back_at = 0
        self._session, self._written = session, None
        self._transcript = world.transcripts[session.id]

    def observe(self):
        self.world.step()
        if self.session is None or self._written is self._transcript.reading:
            return []
        self._written = self._transcript.reading
        return [Observation(reading=self._written, failure=self._transcript.failure)]

    def exit_status(self):
        return self.status

    def has_blocked(self, prompt):
        return False

    def says_it_is_idle(self):
        return False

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
        elif self.awaits and world.time < self._user_is_back_at:
            world.sit_idle(self.awaits, self._user_is_back_at)
        elif self.awaits == "approval":
            self.awaits = None
            world.press_key()
        elif self.steps_left:
            self._ask_model()
        elif world.is_task_done():
            self.end(0)
        else:
            self.type_prompt()

    def _await_user(self, why):
        self.awaits = why
        self._user_is_back_at = self.world.time + self.world.random.expovariate(1 / 5400)
        self.world.begin_idling()

    def type_prompt(self):
        self.world.press_key()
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
        self.awaits = None
        self.steps_left = self.world.random.randint(1, 4)

    def _ask_model(self):
        world, model_id = self.world, MODELS[self.model][1]
        account = world.account_of(self.model)
        world.pass_time(world.random.uniform(2, 40))
        self._bring_trouble(account, model_id)
        if world.time < account.logged_out_until:
            self._fail("other")
        elif world.time < account.down_until:
            self._fail(world.random.choice(["outage", "throttled"]))
        elif model_id == "opus" and world.time < account.opus_spent_until:
            self._refuse(Refusal(at=world.now(), resets_at=account.opus_spent_until, scope="opus"), [])
        elif account.spend(world.random.uniform(1, 24), world.time):
            self._reply(account.windows(world.now()), model_id)
        else:
            refusal = Refusal(at=world.now(), resets_at=account.resets_at if account.tells_reset else None)
            self._refuse(refusal, account.windows(world.now()))

    def _bring_trouble(self, account, model_id):
        world = self.world
        if world.happens("quotas spent elsewhere", 0.02):
            account.spend(100, world.time)
        if world.happens("outages", 0.01):
            account.down_until = world.time + world.random.expovariate(1 / 1200)
        if model_id == "opus" and world.happens("limits of one model", 0.02):
            account.opus_spent_until = world.time + world.random.uniform(HOUR, 12 * HOUR)
            account.doubt(account.opus_spent_until)
        if world.happens("logouts", 0.005):
            victim = world.random.choice(list(world.accounts.values()))
            victim.logged_out_until = world.time + world.random.uniform(HOUR, 8 * HOUR)
            victim.doubt(victim.logged_out_until + 60)

    def _reply(self, windows, model_id):
        world, self.has_begun = self.world, True
        self._write(Reading(windows=windows, replied_at=world.now(), model_id=model_id))
        self.steps_left -= 1
        world.take_reply(self.model, self.in_view)
        if not self.steps_left:
            self._await_user("finished")
        elif world.happens("prompts typed mid-turn", 0.05):
            self.type_prompt()
        elif world.happens("approvals", 0.03):
            self._await_user("approval")

    def _refuse(self, refusal, windows):
        self.has_begun, self.steps_left = True, 0
        self._write(replace(self._transcript.reading, windows=windows, refusal=refusal))
        self.world.take_refusal(self.model, refusal)
        self._await_user("cut off")

    def _fail(self, kind):
        self.steps_left = 0
        failure = Failure(kind=kind, at=self.world.now(), message="")
        self._write(replace(self._transcript.reading, refusal=None), failure)
        self.world.take_failure(self.model, kind)
        self._await_user("cut off")

    def _write(self, reading, failure=None):
        self._transcript.reading, self._transcript.failure = reading, failure
