"""Seeded Claude Code and Codex sessions of any size, for benchmarks and tests.

    with write_session("codex", path, cwd="/home/dev/shop") as session:
        session.prompt("Add VAT. Never rename TOTAL.")
        work(session, 1_000_000)
        session.command("pytest", "1 failed", exit_code=1)
        session.refusal()

Both writers have `prompt`, `queued`, `answer`, `context` (from a hook), `say` (mid-turn), `reply` (ends
the turn), `read`, `command`, `cut_off`, `edit`, `todos`, `plan`, `compaction`, `interrupt`, `rewind` and
`refusal`.

    python -m benchmarks.sessions claude 100 session.jsonl
"""

import argparse
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zlib import crc32

from benchmarks.writers.claude import ClaudeWriter
from benchmarks.writers.codex import CodexWriter
from benchmarks.writers.log import Log

Writer = ClaudeWriter | CodexWriter
WRITERS = {"claude": ClaudeWriter, "codex": CodexWriter}
FOLDER = "/home/dev/shop"

# Long real sessions have 14 to 42 prompts and one or two compactions in 2 to 4 MB.
_TURN_BYTES = 100_000
_COMPACTION_BYTES = 2_000_000


def session_id(seed: int) -> str:
    return str(uuid.UUID(int=crc32(str(seed).encode()) << 96 | seed, version=4))


def path_in(home: Path, agent: str, cwd: str = FOLDER, seed: int = 0) -> Path:
    """Where the agent, with `home` as its own folder, would keep the session of this seed."""
    if agent == "claude":
        return home / "projects" / re.sub("[^A-Za-z0-9]", "-", cwd) / f"{session_id(seed)}.jsonl"
    return home / "sessions/2027/01/02" / f"rollout-2027-01-02T14-26-40-{session_id(seed)}.jsonl"


@contextmanager
def write_session(
    agent: str, path: Path, cwd: str = FOLDER, seed: int = 0, **meta: object
) -> Iterator[Writer]:
    """`meta` overrides fields of Codex's header."""
    log = Log(path, seed)
    with log.file:
        yield WRITERS[agent](log, session_id(seed), cwd, **meta)


def work(session: Writer, size_bytes: int) -> None:
    """Add about this much routine work to the turn: reads, commands that pass, edits and remarks."""
    log = session.log
    end = log.size + size_bytes
    while log.size < end:
        log.pause()
        if log.random.random() < 0.6:
            session.think()
        if log.random.random() < 0.3:
            session.say(log.prose(120))
        path, choice = f"src/module_{log.random.randrange(40)}.py", log.random.random()
        if choice < 0.3:
            session.read(path, log.code(2000))
        elif choice < 0.85:
            session.command(f"grep -n total {path}", log.code(500))
        else:
            session.edit(path, log.code(300))
        session.bookkeeping()


def turns(session: Writer, size_bytes: int) -> None:
    """Add about this much of whole, answered turns, with failing tests, todos and compactions among them."""
    log = session.log
    end, compacted_at = log.size + size_bytes, log.size
    while log.size < end:
        session.prompt(log.prose(100))
        work(session, min(end - log.size, int(log.random.expovariate(1 / _TURN_BYTES))))
        if log.random.random() < 0.4:
            session.command("pytest -q", log.code(800), exit_code=1)
            session.say(log.prose(150))
            session.command("pytest -q", "42 passed")
        if log.random.random() < 0.3:
            session.todos([(log.prose(30), "completed") for _ in range(4)])
        if log.size - compacted_at > _COMPACTION_BYTES:
            session.compaction(log.prose(8000))
            compacted_at = log.size
        session.reply(log.prose(600))


def generate(agent: str, path: Path, size_bytes: int, cwd: str = FOLDER, seed: int = 0) -> None:
    """A session that is refused at its usage limit in the middle of a turn."""
    with write_session(agent, path, cwd, seed) as session:
        turns(session, size_bytes)
        session.prompt("Add VAT to the cart. Never rename TOTAL.")
        session.edit("cart.py")
        session.command("pytest -q", "FAILED test_cart.py::test_vat - assert 100 == 120", exit_code=1)
        session.refusal()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write a seeded session.")
    parser.add_argument("agent", choices=WRITERS)
    parser.add_argument("megabytes", type=float)
    parser.add_argument("path", type=Path)
    parser.add_argument("--cwd", default=FOLDER)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    generate(given.agent, given.path, int(given.megabytes * 1e6), given.cwd, given.seed)
