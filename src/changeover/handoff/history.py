"""A task's turns, from all of its legs, in the order in which they happened. Text is not yet redacted."""

import os
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from changeover.agents.engine.writing import copied_count
from changeover.agents.registry import agent_named
from changeover.core.errors import UserError
from changeover.core.events import Prompt
from changeover.core.tasks import Leg, Session, Task
from changeover.fastpath.transcripts import first_records
from changeover.handoff import outline
from changeover.handoff.earlier import Unpacked, recovered_turns, unpack
from changeover.handoff.quoting import line, redacted
from changeover.handoff.turns import TURNS_WITH_STEPS, Fold, Turn
from changeover.redaction.secrets import REDACTED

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
    """Read and merge the task's transcripts. `request` is a held prompt, which none of them has yet."""
    models = (line(leg.model, 40) for leg in task.legs if leg.session is None)
    history = History([], [f"A launch of {model} left no transcript." for model in models])
    sessions = [_read_session(session, history) for session in task.sessions]
    has_every_leg = all(sessions)
    for index, own in enumerate(sessions):
        copies = _take_copies(own)
        history.turns += own if index and has_every_leg else [*_new_among(copies, history.turns), *own]
    history.turns += _later_turns_of_copies(task)
    _mark_cancelled(task, history.turns)
    launches = _attach_legs(task, history.turns)
    if len(task.legs) > 1 or any(leg.request for leg in task.legs):
        _fill_in_times(task, history.turns)
        history.turns.sort(key=lambda turn: turn.at or 0)
    if request is not None:
        history.turns.append(Turn(request, is_carried=True))
    turns: list[Turn] = []
    for turn in history.turns:
        if turn.launch or turn.ours or turn.landmarks or outline.FIRST_LINE in (turn.prompt or ""):
            _unpack_ours(turn, turns, is_known=has_every_leg and id(turn) in launches)
        if turn.prompt and turns and (turn.is_carried or turns[-1].is_carried):
            turn.prompt = _new_part(turn, turn.prompt, turns)
        turns.append(turn)
    return History(turns, [*dict.fromkeys(history.gaps)], history.unshown)


def unanswered_prompts(turns: list[Turn]) -> list[str]:
    """The user's last messages, to which no model has responded at all. Oldest first."""
    texts: list[str] = []
    for turn in turns[: -TURNS_WITH_STEPS - 1 : -1]:
        # The outcome is unknown for what was read back from a handoff, which is not as it was typed.
        if turn.outcome in ("answered", "interrupted", "unknown"):
            break
        texts += [a.text for at, a in reversed(turn.asides) if a.kind == "queued" and not turn.has_work(at)]
        if turn.has_work():
            break
        if turn.prompt:
            texts.append(turn.prompt)
    return list(dict.fromkeys(reversed(texts)))  # A refused prompt is often sent again.


def as_typed(turns: list[Turn], held: str | None) -> str | None:
    """Join the unanswered prompts into one text, preferring whichever copy of `held` is not redacted."""
    text = "\n\n".join(unanswered_prompts(turns))
    is_held_better = held and REDACTED not in held and _is_same(text, held)
    return held if is_held_better or not text else text


def first_unseen_turn(turns: list[Turn], session: Session) -> int:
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
    if fold.dropped_turns:
        gaps.append(f"{fold.dropped_turns} requests from the middle of a very long session are not here.")
    history.unshown += [*fold.disclosures, *fold.commands]
    return fold.turns


def _later_turns_of_copies(task: Task) -> Iterator[Turn]:
    """What the user went on to do in one account's copy of a session, after the work had left that one."""
    current = task.sessions
    left_at = {leg.session: leg.ended_at for leg in task.legs if leg.session and leg.session not in current}
    for copy, ended_at in left_at.items():
        transcripts, since = agent_named(copy.agent).transcripts, (ended_at or 0) + _CLOCK_SLACK_SECONDS
        is_same_file = any(os.path.realpath(copy.path) == os.path.realpath(s.path) for s in current)
        if ended_at and not is_same_file and (transcripts.modified_at(copy) or 0) > since:
            fold = Fold(copy)
            fold.read(transcripts.read_events(copy))
            yield from (replace(turn, session=None) for turn in fold.turns if (turn.at or 0) > since)


def _is_foreign(session: Session) -> bool:
    """Whether a file with no conversation is in an unknown format, and not a session that just began."""
    records = sum(1 for _ in islice(first_records(session.path), _OPENING_RECORDS))
    if records in (0, _OPENING_RECORDS):
        return bool(records)
    return agent_named(session.agent).transcripts.session_at(session.path) is None


def _take_copies(turns: list[Turn]) -> list[Turn]:
    """Remove and return the exchanges with which we began a session that we wrote."""
    start = next((i for i, turn in enumerate(turns[:2]) if copied_count(turn.launch or "")), None)
    if start is None:
        return []
    first = turns[start].launch or ""
    turns[start].prompt, turns[start].launch = first.partition("\n")[2].strip(), None
    span = slice(start, start + copied_count(first))
    copies = turns[span]
    del turns[span]
    return copies


def _new_among(copies: list[Turn], known: list[Turn]) -> list[Turn]:
    openings = set(map(_opening, known)) if copies else set()
    return [turn for turn in copies if _opening(turn) not in openings]


def _opening(turn: Turn) -> str | None:
    """Enough of the prompt to know it again in a handoff, which may have cut it."""
    return line(turn.prompt, 80) if turn.prompt else None


def _mark_cancelled(task: Task, turns: list[Turn]) -> None:
    """Mark each prompt that an idle agent had left without any response as interrupted.

    An agent may write nothing when the user cancels a prompt early, and it must not be sent again for them.
    """
    for leg in task.legs:
        if leg.ended_idle:
            own = (turn for turn in reversed(turns) if _key(turn.session) == _key(leg.session))
            last = next((turn for turn in own if (turn.at or 0) <= (leg.ended_at or float("inf"))), None)
            if last and last.prompt and last.outcome is None and not last.has_work():
                last.outcome = "interrupted"


def _attach_legs(task: Task, turns: list[Turn]) -> set[int]:
    """Put each leg's request in the turn that launched it. Return the `id` of each later leg's turn."""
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
            turns.append(Turn(leg.request, at=leg.started_at, is_carried=True))
    return claimed


def _was_typed(leg: Leg, turns: list[Turn], earliest: float) -> bool:
    """Whether the leg's request is its session's first prompt, which is then marked as carried.

    That happens when there was no handoff to deliver with it.
    """
    own = (t for t in turns if t.session and _key(t.session) == _key(leg.session))
    first = next((turn for turn in own if turn.prompt and (turn.at or earliest) >= earliest), None)
    if first and _is_same(first.prompt, leg.request):
        first.is_carried = True
        return True
    return False


def _is_same(prompt: str | None, other: str | None) -> bool:
    return redacted(prompt or "").strip() == redacted(other or "").strip()


def _fill_in_times(task: Task, turns: list[Turn]) -> None:
    """Give every turn a time to sort by. Within a session times never fall, even if its clock did."""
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

    held = None
    if turn.launch:
        found = unpacked(turn.launch, recover=not is_known)
        if turn.launch.lstrip().startswith(outline.FIRST_LINE) and not is_known:  # The user pasted it.
            turn.prompt = turn.prompt or found.users_part
        held = found.held_prompt
    for text in turn.ours:
        held = unpacked(text, recover=not is_known).held_prompt or held
    if held:
        # The leg has the same prompt, but redacted.
        is_better = turn.prompt is None or _is_same(held, turn.prompt)
        turn.prompt, turn.is_carried = held if is_better else turn.prompt, True
    if turn.prompt and outline.FIRST_LINE in turn.prompt:
        turn.prompt = unpacked(turn.prompt).users_part
    turn.landmarks = [
        (at, replace(mark, text=unpacked(mark.text).users_part or ""))
        if type(mark) is Prompt and outline.FIRST_LINE in mark.text
        else (at, mark)
        for at, mark in turn.landmarks
    ]


def _merge(turns: list[Turn], recovered: list[Turn]) -> None:
    """Put each recovered turn that is new before the known one that followed it."""
    openings = [*map(_opening, turns)]
    position = len(turns)
    for turn in reversed(recovered):
        opening = _opening(turn)
        known = [i for i in range(position) if opening and openings[i] == opening]
        if not known:
            turns.insert(position, turn)
            continue
        position = known[-1]
        twin = turns[position]
        said = {line(aside.text, 80) for other in turns[position:] for _, aside in other.asides}
        for _, aside in turn.asides:
            if line(aside.text, 80) not in said:
                twin.add_landmark(aside)
        twin.outcome = turn.outcome or twin.outcome


def _new_part(turn: Turn, prompt: str, turns: list[Turn]) -> str | None:
    """Return what `prompt` adds to the unanswered prompts before it, or None if it only repeats them."""
    for earlier in reversed(turns):
        if earlier.outcome == "answered":
            break
        if earlier.prompt is not None:
            if _is_same(earlier.prompt, prompt):
                return None
            break
    # Several unanswered prompts travel as the paragraphs of one.
    whole = rest = f"\n\n{redacted(prompt).strip()}\n\n"
    for text in unanswered_prompts(turns) if turn.is_carried else ():
        rest = rest.replace(f"\n\n{redacted(text).strip()}\n\n", "\n\n", 1)
    return prompt if rest == whole else rest.strip() or None
