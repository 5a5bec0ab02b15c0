"""Folds one session's events into turns as they stream by, in bounded memory. Text is not yet redacted."""

from collections import deque
from collections.abc import Iterable

from msgspec import Raw, Struct
from msgspec.structs import replace

from changeover.agents.engine.hook_events import OUR_MARK
from changeover.core import events
from changeover.core.events import Call, Deferred, Prompt, Reply, UserCommand
from changeover.core.tasks import Session
from changeover.handoff.quoting import raw_ends
from changeover.redaction.sources import labelled, may_disclose

RESULT_CHARS = 4000
"""The most that is shown of a command or its output."""
SEARCHED_CHARS = 60_000
"""How far into each end of a long text its telling lines are looked for."""
TURNS_WITH_STEPS = 8
TURNS_WITH_REPLIES = 300
_KEPT_STEPS = 500
# Far more than anybody types. Beyond it, turns are dropped from the middle of the session.
_KEPT_TURNS = 20_000
# An output that is not yet decoded keeps its block of the file in memory, so only this many stay so.
_UNDECODED_STEPS = 32
_KEPT_IMAGES = 20
_KEPT_COMMANDS = 300
_KEPT_DEAD_ENDS = 100
# After more steps than this, what the agent says is no longer about the command that failed.
_STEPS_TO_CONCLUDE = 3
# Once the prompts come to this, only the ends of further ones are kept after their turn.
_KEPT_PROMPT_CHARS = 8 << 20
_BULKY_LANDMARKS = (events.Procedure, UserCommand)


class Logged(Struct, gc=False):
    """Calls as an earlier handoff told them."""

    text: str


Step = Call | Reply | Logged
Landmark = Prompt | events.Plan | events.Summary | events.Procedure | events.Mention | UserCommand


class Turn(Struct, gc=False):
    """A prompt and what one session did about it, up to the next prompt."""

    prompt: str | None = None
    """None for work that goes on with the request before it."""
    at: float | None = None
    session: Session | None = None
    outcome: str | None = None
    error: str | None = None
    is_carried: bool = False
    """Whether the prompt came through us, so that another record of it may exist."""
    ours: tuple[str, ...] = ()
    """Text of ours that came with the prompt, as context or an attached file."""
    launch: str | None = None
    """In place of a prompt: our launch line, or a handoff that the user pasted."""

    steps: list[Step] = []
    """The latest remarks and calls. Only a session's last few turns keep any."""
    first_step: int = 0
    """The position of `steps[0]` among all the steps of the turn."""
    reply: Reply | None = None
    """The last thing that the agent said."""
    reply_position: int = 0
    landmarks: list[tuple[int, Landmark]] = []
    """What outlasts the steps, each with the position of the step that came next."""
    dead_ends: tuple[dict[int, Step], ...] = ()
    """Commands that failed and never passed, each with the remarks around it, by position."""
    images: tuple[events.Image, ...] = ()
    edits: dict[str, str] | None = None
    todos: tuple[events.Todo, ...] | None = None
    goal: events.Goal | None = None

    @property
    def end(self) -> int:
        """The position after the last step."""
        return self.first_step + len(self.steps)

    @property
    def asides(self) -> list[tuple[int, Prompt]]:
        """What the user said during the turn."""
        return [(at, mark) for at, mark in self.landmarks if type(mark) is Prompt and mark.text]

    def has_work(self, start: int = 0) -> bool:
        """Whether a model responded, from that position on. A background job ends without one."""
        later = self.steps[max(start - self.first_step, 0) :]
        return start < self.first_step or any(type(s) is not Call or not s.is_background for s in later)

    def ends_with_users_command(self) -> bool:
        """Whether the user has run a command since the agent's last step."""
        return any(at == self.end and type(mark) is UserCommand for at, mark in self.landmarks[-1:])

    def add_reply(self, reply: Reply) -> None:
        self.reply, self.reply_position = reply, self.first_step + len(self.steps)
        self.steps.append(reply)

    def add_landmark(self, landmark: Landmark) -> None:
        self.landmarks.append((self.end, landmark))


class Fold:
    """Collects one session's events into `turns`. The older a turn is, the less of it is kept."""

    def __init__(self, session: Session) -> None:
        self.turns: list[Turn] = []
        self.skipped = self.dropped_turns = 0
        self.disclosures: deque[str] = deque(maxlen=_KEPT_COMMANDS)
        """The latest outputs that are likely to hold secrets."""
        self.commands: deque[str] = deque(maxlen=_KEPT_COMMANDS)
        """The latest commands. Like `disclosures`, they are kept only to teach the redactor secrets."""
        self._session = session
        self._failure: tuple[int, Call] | None = None
        """The latest failed command and its position, until the agent says something."""
        self._dead_ends: dict[str, tuple[Turn, dict[int, Step]]] = {}
        self._prompt_chars = 0

    def read(self, stream: Iterable[events.Event]) -> None:
        turn = opening = Turn(session=self._session)
        # The kinds of event are tested in order of frequency, since this loop runs for every one.
        for event in stream:
            if type(event) is Call:
                self._add_call(turn, event)
            elif type(event) is Reply:
                if self._failure:
                    self._add_dead_end(turn, *self._failure, event)
                turn.outcome = None
                turn.add_reply(event)
            elif type(event) is events.TurnEnd:
                # A model may be asked to remark on the user's command. If it cannot, its answer stands.
                if turn.outcome != "answered" or not turn.ends_with_users_command():
                    turn.outcome, turn.error = event.outcome, event.error
            elif type(event) is Prompt and event.kind == "typed":
                turn = self._begin(event)
            elif type(event) is events.Edit:
                turn.edits = record_edit(turn.edits or {}, event.path, event.action)
            elif type(event) is events.Rewind:
                del self.turns[max(len(self.turns) - event.turns, 0) :]
                turn, self._failure = self.turns[-1] if self.turns else opening, None
            else:
                self._add_other(turn, event)
        for turn, steps in self._dead_ends.values():
            turn.dead_ends += (steps,)
        if opening.end or opening.landmarks or opening.edits or opening.todos or opening.ours:
            self.turns.insert(0, opening)

    def _begin(self, prompt: Prompt) -> Turn:
        turns, turn = self.turns, Turn(prompt.text, prompt.at, self._session)
        if OUR_MARK in prompt.text and prompt.text.lstrip().startswith(OUR_MARK):
            turn.prompt, turn.launch = None, prompt.text
        turns.append(turn)
        self._failure = None
        self._prompt_chars += len(prompt.text)
        if len(turns) > TURNS_WITH_STEPS:
            old = turns[-TURNS_WITH_STEPS - 1]
            old.first_step += len(old.steps)
            old.steps.clear()
            old.images = ()
            if self._prompt_chars > _KEPT_PROMPT_CHARS and old.prompt:
                old.prompt = raw_ends(old.prompt, RESULT_CHARS)
            if len(turns) > TURNS_WITH_REPLIES:
                old = turns[-TURNS_WITH_REPLIES - 1]
                old.reply = None
                if old.landmarks:
                    old.landmarks = [m for m in old.landmarks if type(m[1]) not in _BULKY_LANDMARKS]
        if len(turns) > _KEPT_TURNS:
            del turns[_KEPT_TURNS // 4 : _KEPT_TURNS // 2]
            self.dropped_turns += _KEPT_TURNS // 4
        return turn

    def _add_call(self, turn: Turn, call: Call) -> None:
        kind, subject, steps = call.kind, call.subject, turn.steps
        if kind == "command":
            self.commands.append(subject)
            if call.outcome == "failed" or (call.outcome == "declined" and call.output):
                self._failure = (turn.end, call)
            elif self._dead_ends and call.outcome == "ok":
                self._dead_ends.pop(subject, None)
        if kind in ("command", "read") and may_disclose(subject) and (output := call.output):
            self.disclosures.append(labelled(subject, output[:SEARCHED_CHARS]))
        if kind == "plan":  # The todos or the plan that came of it are told instead.
            return
        if turn.outcome == "answered" and not call.is_background and call.outcome == "cut_off":
            turn.outcome = None
        steps.append(call)
        if len(steps) > _UNDECODED_STEPS:
            if type(old := steps[-_UNDECODED_STEPS - 1]) is Call:
                steps[-_UNDECODED_STEPS - 1] = _detached(old)
            if len(steps) > _KEPT_STEPS:
                turn.first_step += len(steps) - _KEPT_STEPS
                del steps[:-_KEPT_STEPS]

    def _add_dead_end(self, turn: Turn, position: int, call: Call, conclusion: Reply) -> None:
        self._failure = None
        if turn.end - position > _STEPS_TO_CONCLUDE + 1:
            return
        steps: dict[int, Step] = {position: _detached(call), turn.end: conclusion}
        if turn.reply and turn.reply_position == position - 1:  # It says what the command was to achieve.
            steps[position - 1] = turn.reply
        dead_ends = self._dead_ends
        dead_ends.pop(call.subject, None)
        dead_ends[call.subject] = (turn, steps)
        if len(dead_ends) > _KEPT_DEAD_ENDS:  # The earliest and the latest stay.
            del dead_ends[list(dead_ends)[_KEPT_DEAD_ENDS // 2]]

    def _add_other(self, turn: Turn, event: events.Event) -> None:
        if type(event) is UserCommand:
            call = event.call
            self.commands.append(call.subject)
            self.disclosures.append(labelled(call.subject, call.output[:SEARCHED_CHARS]))
            turn.add_landmark(UserCommand(_detached(call)))
        elif isinstance(event, Landmark):
            turn.add_landmark(event)
            if type(event) is Prompt:
                turn.outcome = None
        elif type(event) is events.Todos:
            turn.todos = event.items
            if event.explanation:
                turn.steps.append(Reply(event.explanation))
        elif type(event) is events.Image:
            turn.images = (*turn.images, event)[-_KEPT_IMAGES:]
        elif type(event) is events.Goal:
            turn.goal = event
        elif type(event) is events.Carried:
            turn.ours += (event.text,)
        elif type(event) is events.Skipped:
            self.skipped += event.count


def _detached(call: Call) -> Call:
    """The call with as much of its output as may be shown, and no hold on the file."""
    if call.outcome == "ok" and call.kind in ("read", "edit"):
        return replace(call, stored_output="")
    stored = call.stored_output
    if type(stored) is Deferred and type(stored.source) is Raw and len(stored.source) < SEARCHED_CHARS:
        # Most calls are never shown, and a copy is several times cheaper than decoding.
        return replace(call, stored_output=Deferred(stored.source.copy(), stored.decode))
    chars = SEARCHED_CHARS if call.kind == "subagent" else RESULT_CHARS
    return replace(call, stored_output=raw_ends(call.output, chars))


def record_edit(edits: dict[str, str], path: str, action: str) -> dict[str, str]:
    """Update and return `edits`, with the latest file last. A new file stays new when it is edited."""
    earlier = edits.pop(path, None)
    edits[path] = "created" if earlier == "created" and action == "edited" else action
    return edits
