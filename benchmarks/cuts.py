"""Cuts real sessions in the middle of a turn, where a limit strikes, and scores the handoff of each cut.

python -m benchmarks.cuts FOLDER [--cuts 5] [--seed 0] [--budget 16000] [--keep FOLDER]

Every `.jsonl` session under FOLDER is cut at seeded points. What the agent went on to do is the answer key.
Each session is also handed off whole, within 8,000 tokens, to count its prompts, files and todos.
"""

import argparse
import os
import random
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from changeover.agents.registry import agent_named, all_agents
from changeover.core.events import Call, Edit, Event, Prompt, Reply, Rewind, Todos, TurnEnd
from changeover.core.tasks import Leg, Session, Task
from changeover.handoff.build import build_handoff
from changeover.handoff.quoting import redacted
from changeover.project.workspace import Workspace

CALLS = "The turn's last ten commands, searches and reads"
NAMES = "Names, already met in the turn, that the next ten calls use"
REPLY = "The reply that the open request answers, whole"
WHOLE = "Prompts, files and open todos of whole sessions"
TARGETS = {CALLS: 0.95, NAMES: 0.8, REPLY: 0.95, WHOLE: 0.98}

# A file's name, or an identifier in snake case or camel case.
_NAME = re.compile(r"[\w-]{2,}\.[a-z]{1,4}\b|\b[A-Za-z]\w*_\w+|\b[A-Za-z][a-z]+[A-Z]\w+")
_FEWEST_CALLS = 3
_TRIES_PER_CUT = 12
_NAMING_CHARS = 80


def session_at(path: Path) -> Session | None:
    return next(filter(None, (agent.transcripts.session_at(str(path)) for agent in all_agents())), None)


def events_of(session: Session) -> list[Event]:
    return list(agent_named(session.agent).transcripts.read_events(session))


def handoff_of(session: Session, budget_tokens: int) -> str:
    task = Task(id="cut", legs=[Leg(model=session.agent, started_at=0, session=session)])
    return build_handoff(Workspace(), task, reason="usage limit", budget_tokens=budget_tokens).prompt


def turns_of(events: Sequence[Event]) -> list[list[Event]]:
    turns: list[list[Event]] = [[]]
    for event in events:
        if isinstance(event, Rewind):
            del turns[max(len(turns) - event.turns, 1) :]
        elif isinstance(event, Prompt) and event.kind == "typed":
            turns.append([event])
        else:
            turns[-1].append(event)
    return turns


def cuts_of(
    path: Path, copy: Path, count: int, seed: int
) -> Iterator[tuple[Session, list[list[Event]], list[Event]]]:
    """Yield a cut copy of the session, its turns, and the events that came next in the last of them."""
    lines = path.read_bytes().splitlines(keepends=True)
    whole = turns_of(events_of(session)) if (session := session_at(path)) else []
    points = random.Random(f"{seed} {path.name}").sample(
        range(len(lines)), min(len(lines), count * _TRIES_PER_CUT)
    )
    seen = set()
    for point in points:
        copy.write_bytes(b"".join(lines[:point]))
        if len(seen) == count or not (cut := session_at(copy)):
            continue
        turns = turns_of(events_of(cut))
        done = [event for event in turns[-1] if isinstance(event, Call) and event.outcome != "cut_off"]
        is_comparable = len(turns) <= len(whole) and whole[len(turns) - 1][:1] == turns[-1][:1]
        if len(done) < _FEWEST_CALLS or not is_comparable or isinstance(turns[-1][-1], TurnEnd):
            continue
        real = whole[len(turns) - 1]
        calls = [index for index, event in enumerate(real) if isinstance(event, Call)]
        if len(calls) > len(done) and (len(turns), len(done)) not in seen:
            seen.add((len(turns), len(done)))
            yield cut, turns, real[calls[len(done) - 1] + 1 : calls[len(done) : len(done) + 10][-1] + 1]


def wanted_at_cut(turns: list[list[Event]], following: list[Event]) -> dict[str, list[str]]:
    calls = [event for event in turns[-1] if isinstance(event, Call)]
    looks = [call for call in calls if call.kind in ("command", "search", "read") and call.subject]
    met = [text for call in calls for text in (call.subject, call.output)]
    met += [event.text for event in turns[-1] if isinstance(event, Prompt | Reply)]
    used = {name for event in following if isinstance(event, Call) for name in _NAME.findall(event.subject)}
    return {
        CALLS: [redacted(call.subject).strip().partition("\n")[0][:_NAMING_CHARS] for call in looks[-10:]],
        NAMES: sorted(used.intersection(_NAME.findall("\n".join(met)))),
        REPLY: [event.text for turn in turns[-2:-1] for event in turn if isinstance(event, Reply)][-1:],
    }


def wanted_of_whole(turns: list[list[Event]]) -> list[str]:
    events = [event for turn in turns for event in turn]
    todos = [event.items for event in events if isinstance(event, Todos)]
    return [
        *(event.text for event in events if isinstance(event, Prompt)),
        *{os.path.basename(event.path) for event in events if isinstance(event, Edit)},
        *(todo.text for items in todos[-1:] for todo in items if todo.status != "completed"),
    ]


def holds(handoff: str, text: str) -> bool:
    """White space is ignored, since a handoff wraps very long lines."""
    return "".join(redacted(text).split()) in "".join(handoff.split())


def answer_key(following: list[Event]) -> str:
    calls = (e for e in following if isinstance(e, Call | Reply))
    lines = (
        f"says: {e.text}" if isinstance(e, Reply) else f"{e.tool} [{e.outcome}]: {e.subject}" for e in calls
    )
    return "".join(f"- {redacted(line)[:1500]}\n" for line in lines)


def measure(
    paths: Sequence[Path], cuts: int, seed: int, budget: int, keep: Path | None
) -> dict[str, tuple[int, int]]:
    """For each figure, how many of the wanted texts the handoffs held, and how many there were."""
    found, total = Counter[str](), Counter[str]()

    def score(handoff: str, wanted: dict[str, list[str]]) -> None:
        for figure, texts in wanted.items():
            found[figure] += sum(holds(handoff, text) for text in texts)
            total[figure] += len(texts)

    for path in paths:
        if not (session := session_at(path)):
            continue
        score(handoff_of(session, 8000), {WHOLE: wanted_of_whole(turns_of(events_of(session)))})
        for number, (cut, turns, following) in enumerate(
            cuts_of(path, Path(path.name).resolve(), cuts, seed)
        ):
            score(handoff := handoff_of(cut, budget), wanted_at_cut(turns, following))
            if keep:
                (keep / f"{path.stem}.{number}.md").write_text(handoff, encoding="utf-8")
                (keep / f"{path.stem}.{number}.next").write_text(answer_key(following), encoding="utf-8")
    return {figure: (found[figure], total[figure]) for figure in TARGETS}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda name: Path(name).resolve())
    parser.add_argument("--cuts", type=int, default=5, help="for each session")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--budget", type=int, default=16_000)
    parser.add_argument(
        "--keep", type=lambda name: Path(name).resolve(), help="save each handoff and key here"
    )
    given = parser.parse_args()
    paths = sorted(path for path in given.folder.rglob("*.jsonl") if "subagents" not in path.parts)
    if given.keep:
        given.keep.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as home:
        # A home of its own, so that no setting, rule or note of the user's takes part.
        kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
        os.environ.clear()
        os.environ.update(kept, HOME=home, USERPROFILE=home)
        os.chdir(home)
        scores = measure(paths, given.cuts, given.seed, given.budget, given.keep)
        os.chdir(given.folder)
    for figure, (found, total) in scores.items():
        print(f"{figure}: {found} of {total}, {found / max(total, 1):.1%} (target {TARGETS[figure]:.0%})")
    return int(any(not total or found < total * TARGETS[figure] for figure, (found, total) in scores.items()))


if __name__ == "__main__":
    sys.exit(main())
