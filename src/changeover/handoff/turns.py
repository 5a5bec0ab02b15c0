"""One session's events, folded into turns as they stream by. Text here is not yet redacted."""

from collections import deque
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from changeover.agents.engine.signals import OUR_MARK
from changeover.core import events
from changeover.core.tasks import Session
from changeover.handoff.cues import ALL_STEMS, QUICK_STEMS, is_decision
from changeover.handoff.quoting import raw_ends
from changeover.redaction.sources import may_disclose

DETAIL_CHARS = 2000
"""The most that is shown of a command, its output, or a remark on it."""
OUTPUT_CHARS = 60_000
"""How far into each end of a recent failure's output its error is looked for."""
_LAST_REPLIES = 3
_RECENT_COMMANDS = 300
_RECENT = 50
_REACTION_CHARS = 200
_TURNS_WITH_REACTIONS = 300
# Past this much of the agent's words, fewer cues are looked for, since each one costs a scan.
_CLOSELY_READ_CHARS = 300_000
# After more commands than this, what the agent says is no longer about the one that failed.
_STEPS_TO_CONCLUDE = 3
# Once the prompts, or the failures that are no longer recent, come to this, further ones are kept in part.
_KEPT_CHARS = 8 << 20


class Failure(Struct, gc=False):
    command: str
    exit_code: int | None = None
    output: str = ""
    conclusion: str = ""
    """What the agent said next."""


class Turn(Struct, gc=False):
    prompt: str | None = None
    """None for work that goes on with the request before it."""
    at: float | None = None
    session: Session | None = None
    is_carried: bool = False
    """Whether the prompt came through us, so that another record of it may exist."""
    launch: str | None = None
    """In place of a prompt: our launch line, or a handoff that the user pasted."""
    carried: list[str] = []
    asides: list[events.Prompt] = []
    outcome: str | None = None
    error: str | None = None
    replies: list[str] = []
    decisions: list[str] = []
    edits: dict[str, str] = {}
    failures: list[Failure] = []
    passed: dict[int, int] = {}
    """The hash of each command that succeeded, with how many of `failures` came before it last did."""
    cut_offs: list[events.Call] = []
    todos: tuple[events.Todo, ...] | None = None
    plans: list[events.Plan] = []
    summary: str | None = None
    reaction: str = ""
    """How the first reply began. It often names what a curt prompt takes back."""
    checklist: str | None = None
    """The last reply that has boxes to tick."""


class Fold:
    def __init__(self, session: Session) -> None:
        self.turns: list[Turn] = []
        self.skipped = 0
        self.disclosures: deque[str] = deque(maxlen=_RECENT_COMMANDS)
        self.commands: deque[str] = deque(maxlen=_RECENT_COMMANDS)
        """Neither is shown, but both may name a secret that stands bare elsewhere."""
        self._session = session
        self._unexplained: Failure | None = None
        self._successes = 0
        """Since that failure."""
        self._recent_failures: deque[Failure] = deque()
        self._prompt_chars = self._failure_chars = self._reply_chars = 0

    def read(self, stream: Iterable[events.Event]) -> None:
        turns = self.turns
        for event in stream:
            if type(event) is events.Call and turns:  # most events are calls, so they take the short way
                self._add_call(turns[-1], event)
            elif type(event) is events.Prompt and event.kind == "typed":
                self._begin(event)
            elif type(event) is events.Skipped:
                self.skipped += event.count
            elif type(event) is events.Rewind:
                del turns[max(len(turns) - event.turns, 0) :]
            elif turns:
                self._add(turns[-1], event)
            elif not isinstance(event, events.Folder | events.Goal):  # these alone are no conversation
                turns.append(Turn(session=self._session))
                self._add(turns[-1], event)

    def _begin(self, prompt: events.Prompt) -> None:
        turn = Turn(at=prompt.at, session=self._session)
        if prompt.text.lstrip().startswith(OUR_MARK):
            turn.launch = prompt.text
        else:
            self._prompt_chars += len(prompt.text)
            is_too_much = self._prompt_chars > _KEPT_CHARS
            turn.prompt = raw_ends(prompt.text, DETAIL_CHARS) if is_too_much else prompt.text
        self.turns.append(turn)
        self._unexplained = None
        if len(self.turns) > _RECENT:
            self.turns[-_RECENT].replies.clear()

    def _add(self, turn: Turn, event: events.Event) -> None:
        if type(event) is events.Reply:
            self._add_reply(turn, event.text)
        elif type(event) is events.Edit:
            record_edit(turn.edits, event.path, event.action)
        elif type(event) is events.TurnEnd:
            turn.outcome, turn.error = event.outcome, event.error
        elif type(event) is events.Todos:
            turn.todos = event.items
        elif type(event) is events.Prompt:
            turn.outcome = None
            turn.asides.append(event)
        elif type(event) is events.Plan:
            turn.plans.append(event)
        elif type(event) is events.Summary:
            turn.summary = event.text
        elif type(event) is events.Call:
            self._add_call(turn, event)
        elif type(event) is events.Carried:
            turn.carried.append(event.text)

    def _add_call(self, turn: Turn, call: events.Call) -> None:
        kind, outcome = call.kind, call.outcome
        if kind == "command" and call.subject:
            if outcome == "ok":
                turn.passed[hash(call.subject)] = len(turn.failures)
                self._successes += 1
                self.commands.append(call.subject)
            elif outcome == "failed":
                self._add_failure(turn, call)
        if outcome == "cut_off" and kind != "plan" and not (kind == "subagent" and call.is_background):
            turn.cut_offs.append(replace(call, stored_output=""))
        if kind in ("command", "read") and may_disclose(call.subject) and (output := call.output):
            self.disclosures.append(output[:OUTPUT_CHARS])

    def _add_reply(self, turn: Turn, text: str) -> None:
        turn.outcome = None
        if not turn.replies and len(self.turns) < _TURNS_WITH_REACTIONS:
            turn.reaction = text[:_REACTION_CHARS]
        turn.replies.append(text)
        del turn.replies[:-_LAST_REPLIES]
        self._reply_chars += len(text)
        if "[" in text and (" [ ] " in text or " [x] " in text):
            turn.checklist = text
        failure, self._unexplained = self._unexplained, None
        if failure and self._successes <= _STEPS_TO_CONCLUDE:
            failure.conclusion = raw_ends(text, DETAIL_CHARS)
        elif is_decision(text, ALL_STEMS if self._reply_chars < _CLOSELY_READ_CHARS else QUICK_STEMS):
            turn.decisions.append(text)

    def _add_failure(self, turn: Turn, event: events.Call) -> None:
        command, output = raw_ends(event.subject, DETAIL_CHARS), raw_ends(event.output, OUTPUT_CHARS)
        self._unexplained = Failure(command, event.exit_code, output)
        self._successes = 0
        turn.failures.append(self._unexplained)
        self._recent_failures.append(self._unexplained)
        if len(self._recent_failures) > _RECENT:
            old = self._recent_failures.popleft()
            old.output = raw_ends(old.output, DETAIL_CHARS)
            self._failure_chars += len(old.output) + len(old.conclusion)
            if self._failure_chars > _KEPT_CHARS:
                old.output = ""
                old.conclusion = old.conclusion if is_decision(old.conclusion) else ""


def record_edit(edits: dict[str, str], path: str, action: str) -> None:
    """Keeps the latest file last. A new file stays new when it is edited."""
    earlier = edits.pop(path, None)
    edits[path] = "created" if earlier == "created" and action == "edited" else action
