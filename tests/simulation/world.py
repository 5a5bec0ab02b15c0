"""A `Machine` with a clock of its own, which injects the faults and asserts the invariants as it goes."""

import contextlib
import os
from collections import Counter
from random import Random
from types import SimpleNamespace

from msgspec.structs import replace

from changeover.agents.engine.readiness import Hindrance
from changeover.core.errors import UserError
from changeover.core.limits import Reading
from changeover.core.tasks import Session
from changeover.core.windows import DAY, FIVE_HOURS, HOUR
from changeover.state.run import load_run
from changeover.supervisor.leg import POLL_SECONDS
from changeover.system.keys import Typing
from changeover.system.locks import is_held
from tests.simulation.agents import MODELS, Account, Agent, Transcript

COOLDOWN_SECONDS = 300
_OUTAGE_SECONDS = 120
_LONGEST_PAUSE_SECONDS = 30 * 60
_RELAUNCH_SECONDS, _LONGEST_RELAUNCH_SECONDS = 15 * 60, 4 * HOUR
# Idle time passes in this many short steps, each followed by a poll, and then in long ones.
_SHORT_STEPS, _SHORT_STEP_SECONDS, _LONG_STEP_SECONDS = 4, 35, HOUR
_SETTLED_SECONDS = 12 * HOUR


class Killed(BaseException):
    """SIGKILL. Every later step raises it again, so no clean-up has any effect."""


class World:
    def __init__(self, seed):
        self.random, self.counts = Random(seed), Counter()
        self.time, self._skew = 1_800_000_000.0, 0
        self.accounts = {
            "a": Account(has_meter=True, tells_reset=True),
            "b": Account(has_meter=False, tells_reset=True),
            "c": Account(has_meter=False, tells_reset=False),
        }
        self.transcripts, self.unanswered = {}, set()
        self.agent = self.task_id = self.settings = None
        self.keyboard = Typing()
        self.is_supervising = self.is_killed = False
        self.impatience = 0
        """The supervisor's steps until the waiting hook gives up."""
        self._steps_to_kill = 0
        self._jumped_at = self._launched_at = self._task_began_at = 0
        self._failed_at, self._refusals, self._owed = {}, {}, None
        self._failures, self._died_at = Counter(), {}
        self._idle_steps = 0
        self._told = set()
        """The kinds of notice that were sent since the agent began to idle."""

    def now(self):
        return self.time + self._skew

    def sleep(self, seconds):
        self.step()
        self.is_supervising, agent = False, self.agent
        if agent is None or agent.status is not None:
            self.pass_time(240)
            self._maybe_reset_early()
        elif agent.asking:
            if not os.path.exists(agent.run.files.request_file):
                agent.collect_verdict()
        elif seconds == POLL_SECONDS:
            agent.act()
        elif seconds > 0.01 and self.happens("second prompts during a switch", 0.15):
            agent.type_prompt()
        self.is_supervising = True

    def signal_received(self):
        return None

    def typing(self):
        return self.keyboard

    def take_draft(self):
        return ""

    def tell(self, line, *, lasting=False):
        self.step()

    def repeat_lasting_lines(self):
        """There is no screen to cover them."""

    def drop_input(self):
        """Nobody types."""

    def log_fault(self, where, error):
        raise AssertionError(f"the supervisor failed in {where}") from error

    def no_orphans(self, run_folder):
        return contextlib.nullcontext()

    def folder_for(self, task):
        return "/"

    def notify(self, notice):
        self.counts["returns"] += notice.kind == "return"
        self.counts["calls to the user"] += notice.kind == "attention"
        self._told.add(notice.kind)

    def check_quota(self, model, patience_seconds):
        self.step()
        account = self.account_of(model)
        if account.has_meter and self.time < account.resets_at:
            reading = Reading(source="cli", windows=account.all_windows(self.time, self.now()))
            self.settings.ledger.record(MODELS[model][0], reading, self.now())

    def obstacle(self, model, task, held_prompt, patience_seconds):
        return None

    def hindrances(self, model, task):
        if self.time >= self.account_of(model).logged_out_until:
            return []
        self.counts["logged-out models passed over"] += 1
        return [Hindrance("It is not logged in.", is_login=True)]

    def hindrances_found(self):
        return {}

    def activity(self):
        return {"approval": "approval", None: "busy"}.get(self.agent.awaits, "idle")

    def twins_of(self, model, task):
        return set()

    def load(self, run, carrier, plan, handoff):
        if carrier.kind == "written_session":
            return None
        return replace(plan, resume=carrier.session, handoff=handoff.for_delivery(carrier.session))

    def unload(self, run, *, is_unwanted):
        return None

    def last_reading(self, session):
        return self.transcripts[session.id].reading

    def write_handoff(self, task, reason, target, held_prompt, *, again=False):
        if target and not again and not self._steps_to_kill and self.random.random() < 0.1:
            self._steps_to_kill = self.random.randint(1, 45)
        self.step()
        typed = [prompt for session in task.sessions for prompt in self.transcripts[session.id].typed]
        text = " ".join(["handoff", *typed, *(leg.request for leg in task.legs if leg.request)])
        return SimpleNamespace(for_delivery=lambda resuming: text, prompt_to_send=lambda held: held)

    def start(self, run, task, plan):
        self.step()
        assert self.agent is None or self.agent.status is not None, "two agents run at once"
        carried = (plan.held_prompt or "").split()
        assert len(set(carried)) == len(carried), f"{carried} repeats itself"
        assert set(carried) <= self.unanswered, f"{carried} is delivered again"
        self._check_calm(run, plan.model)
        self.counts["launches"] += 1
        self.counts["waits that ended by themselves"] += bool(
            self._idle_steps and run.switched_at and self.agent and self.agent.awaits == "cut off"
        )
        self.task_id, self._launched_at = run.task_id, self.time
        if self.happens("launches that failed", 0.02):
            self.fail_launch(plan.model)
            raise UserError("It is not on PATH.")
        session = plan.resume or Session(agent="simulated", id=f"s{self.counts['launches']}", path="")
        transcript = self.transcripts.setdefault(session.id, Transcript(plan.model))
        assert transcript.model == plan.model, "another model's session is resumed"
        if plan.handoff is None:
            transcript.typed.update(carried)
        self.agent = Agent(self, run, plan.model, session, {*carried, *(plan.handoff or "").split()})
        return self.agent

    def step(self):
        """Called wherever the supervisor touches the world or the disk."""
        if not self.is_supervising:
            return
        if self.impatience:
            self.impatience -= 1
            if not self.impatience and self.agent.asking and not self.is_killed:
                self._give_up()
        if self._steps_to_kill:
            self._steps_to_kill -= 1
            self.is_killed = not self._steps_to_kill
        if self.is_killed:
            raise Killed

    def happens(self, event, chance):
        does = self.random.random() < chance
        self.counts[event] += does
        return does

    def pass_time(self, seconds):
        self.time += seconds
        if self.happens("laptop sleeps", 0.003):
            self.time += self.random.uniform(HOUR, 10 * HOUR)
        if self.happens("clock jumps", 0.05 if self._skew else 0.001):
            self._skew = 0 if self._skew else self.random.uniform(-6 * HOUR, 6 * HOUR)
            self._jumped_at = self.time

    def account_of(self, model):
        return self.accounts[MODELS[model][0]]

    def press_key(self):
        self.keyboard = Typing(last_key_at=self.now())

    def begin_idling(self):
        self._idle_steps, self._told = 0, set()

    def sit_idle(self, why, user_is_back_at):
        """Let some of the user's absence pass, and check that the supervisor has done what it should."""
        step, self._idle_steps = _LONG_STEP_SECONDS, self._idle_steps + 1
        if why == "finished":
            step = user_is_back_at - self.time
        elif self._idle_steps <= _SHORT_STEPS:
            step = _SHORT_STEP_SECONDS
        elif why == "approval":
            assert "attention" in self._told or not self._is_clock_settled(), "nobody is called to approve"
        elif until := self._check_cut_off_work():
            step = min(step, max(until - self.now(), 0) + 2)
        self.pass_time(min(step, user_is_back_at - self.time))
        self._maybe_reset_early()

    def _check_cut_off_work(self):
        """Work that a model could do does not idle untold, nor past its promised time, which is returned."""
        until = load_run(self.agent.run.folder).waiting_until
        if not self._is_clock_settled():
            return until
        if any(
            self.account_of(name).can_serve(model_id, self.time) for name, (_, model_id) in MODELS.items()
        ):
            assert until or self._told & {"error", "attention"}, "work sits idle, and the user is not told"
        assert not until or until > self.now(), "the work does not go on at the time that was promised"
        return until

    def _maybe_reset_early(self):
        for name, account in self.accounts.items():
            if (
                account.used_percent == 100
                and self.time < account.resets_at
                and self.happens("early resets", 0.01)
            ):
                account.used_percent, account.resets_at = 0, self.time + FIVE_HOURS
                self._refusals = {m: r for m, r in self._refusals.items() if MODELS[m][0] != name or r.scope}

    def begin_run(self):
        self.is_supervising, self.is_killed = True, False
        self._launched_at, self._owed, self.agent = 0, None, None
        self.impatience, self._failed_at, self._failures, self._died_at = 0, {}, Counter(), {}
        if self.random.random() < 0.03:
            self._steps_to_kill = self.random.randint(1, 20)

    def begin_task(self):
        assert not self.unanswered, f"{self.unanswered} is lost"
        self.task_id, self._task_began_at = None, self.time
        self.transcripts.clear()
        return self.new_prompt()

    def is_task_done(self):
        assert self.time < self._task_began_at + 10 * DAY, "the work is stuck"
        return self.time > self._task_began_at + DAY / 2 and not self.unanswered

    def new_prompt(self):
        self.counts["prompts"] += 1
        self.unanswered.add(prompt := f"p{self.counts['prompts']}.")
        return prompt

    def fail_launch(self, model):
        self._failed_at[model], self._launched_at = self.time, 0
        self._failures[model] += 1

    def take_reply(self, model, in_view):
        assert self.unanswered <= in_view, f"{self.unanswered - in_view} is lost"
        self.counts["prompts answered"] += len(self.unanswered)
        self.unanswered.clear()
        self._refusals.pop(model, None)
        if self._owed == model:
            self._owed = None

    def take_refusal(self, model, refusal):
        self.counts["refusals"] += 1
        self._refusals[model], self._launched_at = refusal, 0
        if model == "a" and self.agent.run.left == {}:
            self._owed = model

    def take_failure(self, model, kind):
        self._launched_at = 0
        if kind == "other":
            self._failures[model] += 1  # If it was just switched to, that counts as a failed launch.
            self.account_of(model).doubt(self.time + _LONGEST_RELAUNCH_SECONDS)
        else:
            self._died_at[model] = self.time
            self.account_of(model).doubt(self.time + _LONGEST_PAUSE_SECONDS)
        if kind != "other" and model == "a" and self.agent.run.left == {}:
            self._owed = model

    def check_return(self, is_moving):
        """At an idle prompt: the first model gets the work back once nothing stands in the way."""
        if self._owed and self.agent.model != self._owed and self._is_clock_settled():
            failed_at = max(self._failed_at.values(), default=0)
            rest = _RELAUNCH_SECONDS if self._failures[self._owed] < 2 else _LONGEST_RELAUNCH_SECONDS
            free_at = max(self.account_of(self._owed).in_doubt_until, failed_at + rest)
            if self.time > max(free_at, self.agent.run.switched_at + COOLDOWN_SECONDS) + 60:
                assert is_moving, "the work does not come back"
                self.counts["returns that were due"] += 1

    def _check_calm(self, run, model):
        if not self._is_clock_settled():
            return
        assert self.time >= self._failed_at.get(model, 0) + _RELAUNCH_SECONDS, f"{model} fails in a loop"
        if run.switched_at and self.agent and self.agent.run.switched_at:
            assert self.time >= self._launched_at + COOLDOWN_SECONDS, "a switch comes within the cooldown"
        # Only as the last resort after a failed launch is a spent or failing model's session opened again.
        if self._failures:
            return
        assert self.time >= self._died_at.get(model, 0) + _OUTAGE_SECONDS, f"{model}'s outage gets no pause"
        if refusal := self._refusals.get(model):
            assert self.now() >= (refusal.resets_at or refusal.at + 300), f"{model} is known to be spent"

    def _is_clock_settled(self):
        return self.time > self._jumped_at + _SETTLED_SECONDS and not self._skew

    def _give_up(self):
        """Not while the supervisor is writing its verdict, for which the real hook would wait."""
        if not is_held(self.agent.run.files.verdict_file("any")):
            self.is_supervising = False
            self.agent.collect_verdict()
            self.is_supervising = True
