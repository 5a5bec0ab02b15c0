"""A task's turns, from all of its legs, in the order in which they happened."""

from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from changeover.agents.registry import agent_named
from changeover.core.errors import UserError
from changeover.core.tasks import Leg, Session, Task
from changeover.handoff import outline
from changeover.handoff.earlier import Unpacked, recovered_turns, unpack
from changeover.handoff.quoting import line, redacted
from changeover.handoff.turns import Fold, Turn
from changeover.system.jsonl import first_records

# Some agents write whole seconds.
_CLOCK_SLACK_SECONDS = 2
_OPENING_RECORDS = 100


class History(Struct):
    turns: list[Turn]
    gaps: list[str]
    """What could not be read, as sentences."""
    unshown: list[str] = []
    """Commands and settings that no handoff carries, but that may name a secret."""


def read_history(task: Task, request: str | None = None) -> History:
    """`request` is a held prompt, which no transcript has yet."""
    models = (line(leg.model, 40) for leg in task.legs if leg.session is None)
    history = History([], [f"A launch of {model} left no transcript." for model in models])
    for session in task.sessions:
        history.turns += _read_session(session, history)
    has_every_leg = {_key(turn.session) for turn in history.turns} >= {_key(s) for s in task.sessions}
    launches = _attach_legs(task, history.turns)
    _fill_in_times(task, history.turns)
    turns: list[Turn] = []
    for turn in sorted(history.turns, key=lambda turn: turn.at or 0):
        _unpack_ours(turn, turns, is_known=has_every_leg and id(turn) in launches)
        _append(turns, turn)
    if request is not None:
        held = Turn(prompt=request, is_carried=True)
        _unpack_ours(held, turns, is_known=False)
        _append(turns, held)
    return History(turns, [*dict.fromkeys(history.gaps)], history.unshown)


def turns_since(turns: list[Turn], session: Session) -> int:
    """The index of the first turn that `session` has not seen."""
    return next((i + 1 for i in reversed(range(len(turns))) if _key(turns[i].session) == _key(session)), 0)


def _key(session: Session | None) -> tuple[str, str] | None:
    return (session.agent, session.id) if session else None


def _read_session(session: Session, history: History) -> list[Turn]:
    agent, gaps = agent_named(session.agent), history.gaps
    fold = Fold(session)
    is_there = agent.transcripts.modified_at(session) is not None
    if is_there:
        fold.read(agent.transcripts.read_events(session))
    if not fold.turns and is_there and (fold.skipped or _is_foreign(session)):
        raise UserError(
            f"Nothing in {session.path} reads as a conversation of {agent.title}. "
            "Upgrade Changeover if the agent is newer, or choose another session with --session."
        )
    if not fold.turns:
        gaps.append(f"A transcript of {agent.title} is {'empty' if is_there else 'missing'}.")
    elif fold.skipped:
        gaps.append(f"{fold.skipped} of {agent.title}'s records could not be read.")
    history.unshown += [*fold.disclosures, *fold.commands]
    return fold.turns


def _is_foreign(session: Session) -> bool:
    """A session that has only just begun holds a few of its agent's records, but no conversation yet."""
    records = sum(1 for _ in islice(first_records(session.path), _OPENING_RECORDS))
    if records in (0, _OPENING_RECORDS):
        return bool(records)
    return agent_named(session.agent).transcripts.session_at(session.path) is None


def _attach_legs(task: Task, turns: list[Turn]) -> set[int]:
    """Put each leg's request in the turn that launched it. Returns the ids of the later legs' launches."""
    unclaimed = [turn for turn in turns if turn.launch]
    claimed = set()
    for index, leg in enumerate(task.legs):
        if index == 0 and leg.request is None:
            continue
        earliest = leg.started_at - _CLOCK_SLACK_SECONDS
        latest = task.legs[index + 1].started_at if index + 1 < len(task.legs) else float("inf")
        own = (turn for turn in unclaimed if _key(turn.session) == _key(leg.session))
        launch = next((turn for turn in own if turn.at is None or earliest <= turn.at <= latest), None)
        if launch:
            unclaimed = [turn for turn in unclaimed if turn is not launch]
            launch.prompt, launch.is_carried, launch.at = leg.request, True, launch.at or leg.started_at
            if index:
                claimed.add(id(launch))
        elif leg.request is not None and not _was_typed(leg, turns, earliest if index else 0):
            turns.append(Turn(prompt=leg.request, at=leg.started_at, is_carried=True))
    return claimed


def _was_typed(leg: Leg, turns: list[Turn], earliest: float) -> bool:
    """With no handoff to deliver, an agent gets the request as its own first prompt."""
    own = (t for t in turns if t.session and _key(t.session) == _key(leg.session))
    first = next((turn for turn in own if turn.prompt and (turn.at or earliest) >= earliest), None)
    if first and _is_same(first.prompt, leg.request):
        first.is_carried = True
        return True
    return False


def _is_same(prompt: str | None, other: str | None) -> bool:
    return redacted(prompt or "").strip() == redacted(other or "").strip()


def _fill_in_times(task: Task, turns: list[Turn]) -> None:
    """A session's own order outranks its clock."""
    starts = {_key(leg.session): leg.started_at for leg in reversed(task.legs)}
    for turn in reversed(turns):
        if turn.at is not None:
            starts[_key(turn.session)] = turn.at
    for turn in turns:
        if key := _key(turn.session):
            turn.at = starts[key] = max(turn.at or 0, starts[key])


def _unpack_ours(turn: Turn, earlier_turns: list[Turn], *, is_known: bool) -> None:
    """Take our own text out of `turn`. What it tells of legs that are not known joins `earlier_turns`."""

    def unpacked(text: str, *, recover: bool = True) -> Unpacked:
        found = unpack(text)
        if found.quotes and recover:
            _merge(earlier_turns, recovered_turns(found.quotes))
        return found

    if turn.launch:
        found = unpacked(turn.launch, recover=not is_known)
        is_pasted = turn.launch.lstrip().startswith(outline.FIRST_LINE) and not is_known
        turn.prompt = turn.prompt or (found.users_part if is_pasted else found.held_prompt)
        turn.is_carried |= found.held_prompt is not None
    for text in turn.carried:
        held_prompt = unpacked(text, recover=not is_known).held_prompt
        if held_prompt and turn.prompt is None:
            turn.prompt, turn.is_carried = held_prompt, True
    if turn.prompt and outline.FIRST_LINE in turn.prompt:
        turn.prompt = unpacked(turn.prompt).users_part
    for index, aside in enumerate(turn.asides):
        if outline.FIRST_LINE in aside.text:
            turn.asides[index] = replace(aside, text=unpacked(aside.text).users_part or "")


def _merge(turns: list[Turn], recovered: list[Turn]) -> None:
    """Put each recovered turn that is new before the known one that followed it."""
    openings = [line(turn.prompt, 80) if turn.prompt else None for turn in turns]
    position = len(turns)
    for turn in reversed(recovered):
        opening = line(turn.prompt, 80) if turn.prompt else None
        known = [i for i in range(position) if opening and openings[i] == opening]
        if not known:
            turns.insert(position, turn)
            continue
        position = known[-1]
        twin = turns[position]
        said = {line(aside.text, 80) for other in turns[position:] for aside in other.asides}
        twin.asides += [aside for aside in turn.asides if line(aside.text, 80) not in said]
        twin.outcome = turn.outcome or twin.outcome


def _append(turns: list[Turn], turn: Turn) -> None:
    """A prompt that we carried on, because it had no answer, is the same request still."""
    if turn.prompt is not None and turns:
        start = len(turns) - 1
        while start and turns[start].prompt is None:
            start -= 1
        last = turns[start]
        if (turn.is_carried or last.is_carried) and last.prompt is not None:
            is_answered = any(later.outcome == "answered" for later in turns[start:])
            if not is_answered and _is_same(last.prompt, turn.prompt):
                turn.prompt = None
    turns.append(turn)
