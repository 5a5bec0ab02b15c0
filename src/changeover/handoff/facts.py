"""What a run of turns comes to: the requests, and where the work stands. Text is not yet redacted."""

import os
import re
from itertools import pairwise

from msgspec import Struct

from changeover.core import events
from changeover.handoff.cues import is_go_on
from changeover.handoff.turns import Failure, Turn, record_edit

# These fail as a way of answering "no".
_PROBE = (
    r"(?:cd \S+ *(?:&&|;) *)?"
    r"(?:e?grep|rg|ls|find|cat|head|tail|sed -n|nl|which|command -v|test|\[|diff|pgrep|lsof) "
)


class Request(Struct, gc=False):
    number: int
    text: str | None
    """None for work that came before any prompt."""
    turns: list[Turn]
    outcome: str | None = None

    @property
    def asides(self) -> list[events.Prompt]:
        return [aside for turn in self.turns for aside in turn.asides if aside.text]


class Attempt(Struct, gc=False):
    failure: Failure
    request: Request
    passed_later: bool


class Facts(Struct):
    requests: list[Request] = []
    open_request: Request | None = None
    plans: list[tuple[events.Plan, Request]] = []
    """The latest that was approved, and a later one that was not."""
    todos: list[events.Todo] = []
    older_todos: list[events.Todo] = []
    """Left open in another session's list, and absent from the latest."""
    checklist: tuple[str, Request] | None = None
    edits: dict[str, str] = {}
    """Paths from the project's root, the latest last."""
    attempts: list[Attempt] = []
    failing: Attempt | None = None
    cut_offs: list[events.Call] = []
    decisions: list[str] = []
    last_words: list[str] = []
    summary: tuple[str, Request] | None = None
    error: str | None = None


def gather_facts(turns: list[Turn], root: str, since: int = 0) -> Facts:
    """`since` leaves out the turns before that index, but never the open request."""
    requests = _requests(turns)
    facts = Facts()
    if requests and requests[-1].outcome != "answered" and (requests[-1].text or requests[-1].asides):
        facts.open_request = requests[-1]
    seen = {id(turn) for turn in turns[:since]}
    for request in requests:
        request.turns = [turn for turn in request.turns if id(turn) not in seen] if seen else request.turns
        if request.turns or request is facts.open_request:
            facts.requests.append(request)
        for turn in request.turns:
            _add_turn(facts, turn, request)
    facts.edits = _from_root(facts.edits, root)
    _add_todos(facts, turns[since:])
    _add_attempts(facts)
    return facts


def _requests(turns: list[Turn]) -> list[Request]:
    requests: list[Request] = []
    for turn in turns:
        if turn.prompt is not None or not requests:
            number = (requests[-1].number if requests else 0) + (turn.prompt is not None)
            requests.append(Request(number, turn.prompt, [turn], turn.outcome))
            continue
        request = requests[-1]
        if request.outcome != "answered" or turn.asides:
            request.outcome = request.outcome if turn.outcome == "unknown" else turn.outcome
        elif turn.launch and not (turn.edits or turn.passed or turn.failures):
            continue  # an agent that took over with nothing to do, and said that it was ready
        request.turns.append(turn)
    for request, following in reversed(list(pairwise(requests))):
        if request.outcome != "answered" == following.outcome and is_go_on(following.text or ""):
            request.outcome = "answered"
    return requests


def _add_turn(facts: Facts, turn: Turn, request: Request) -> None:
    for path, action in turn.edits.items():
        record_edit(facts.edits, path, action)
    for plan in turn.plans:
        approved = [entry for entry in facts.plans if entry[0].approved and not plan.approved]
        facts.plans = [*approved, (plan, request)]
    facts.decisions += turn.decisions
    if turn.checklist:
        facts.checklist = (turn.checklist, request)
    if turn.summary:
        facts.summary = (turn.summary, request)
    facts.last_words = turn.replies or facts.last_words
    if turn.replies or turn.edits or turn.passed or turn.failures or turn.cut_offs:
        facts.cut_offs = turn.cut_offs if turn.outcome != "answered" else []
    if turn.session:
        facts.error = turn.error


def _from_root(edits: dict[str, str], root: str) -> dict[str, str]:
    prefix = os.path.join(root, "")
    relative: dict[str, str] = {}
    for path, action in edits.items():
        if os.path.normcase(path).startswith(os.path.normcase(prefix)):
            path = path[len(prefix) :].replace(os.sep, "/")
        record_edit(relative, path, action)
    return relative


def _add_todos(facts: Facts, turns: list[Turn]) -> None:
    lists: dict[str | None, tuple[events.Todo, ...]] = {}
    for turn in turns:
        if turn.todos is not None:
            session_id = turn.session.id if turn.session else None
            lists.pop(session_id, None)
            lists[session_id] = turn.todos
    latest, *older = [*reversed(lists.values())] or [()]
    facts.todos = list(latest)
    known = {todo.text for todo in latest}
    for todos in older:
        facts.older_todos += [t for t in todos if t.status != "completed" and t.text not in known]
        known.update(todo.text for todo in todos)


def _add_attempts(facts: Facts) -> None:
    passed: set[int] = set()
    for request in reversed(facts.requests):
        for turn in reversed(request.turns):
            for index in reversed(range(len(turn.failures))):
                failure = turn.failures[index]
                key = hash(failure.command)
                facts.attempts.append(
                    Attempt(failure, request, key in passed or turn.passed.get(key, 0) > index)
                )
            passed.update(turn.passed)
    unresolved = (a for a in facts.attempts if not a.passed_later and not is_probe(a.failure))
    facts.failing = next(unresolved, None)
    facts.attempts.reverse()


def is_probe(failure: Failure) -> bool:
    command = failure.command
    return re.match(_PROBE, command) is not None and command.count("&&") <= command.startswith("cd ")
