"""How fast `recall` indexes and answers, and what search by meaning adds.

python -m benchmarks.recall [--turns 100000] [--semantic]
"""

import argparse
import importlib
import inspect
import os
import random
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import accumulate
from pathlib import Path

from benchmarks.sessions import path_in, write_session
from changeover.agents.registry import all_agents
from changeover.core.tasks import Task
from changeover.memory.database import open_for_reading, open_in_memory, store
from changeover.memory.for_handoff import relevant_passages
from changeover.memory.search import recall, search
from changeover.memory.sources import Entry, Source
from changeover.project.workspace import Workspace

TURNS_PER_SESSION = 500
# Frequencies fall off by Zipf's law, so the first few are in almost every turn.
WORDS = ["".join(random.Random(rank).choices("bcdfghklmnprtvwz", k=7)) for rank in range(30_000)]
WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
QUERIES = {
    "a rare word": WORDS[20_000],
    "an absent word": "zebra",
    "a question": f"why did we {WORDS[3000]} the {WORDS[40]} in {WORDS[700]}.{WORDS[5]}?",
    "the commonest word": WORDS[0],
    "the 8 commonest words": " ".join(WORDS[:8]),
    "8 fairly common words": " ".join(WORDS[50:58]),
    "a 40-word paragraph": " ".join(random.Random(0).choices(WORDS, cum_weights=WEIGHTS, k=40)),
}
DISTRACTING_MODULES = ("argparse", "asyncio", "decimal", "logging", "os", "pathlib", "ssl", "threading")


def cpu_seconds(action: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        action()
        times.append(time.process_time() - start)
    return statistics.median(times)


def project_with(folder: Path, turns: int) -> Workspace:
    """Half of the turns are Claude Code's and half are Codex's. A third run a command."""
    for agent in all_agents():
        os.environ.pop(agent.home_variable or "", None)
    for name in ("HOME", "USERPROFILE", "XDG_CACHE_HOME", "CHANGEOVER_CONFIG_HOME", "CHANGEOVER_STATE_HOME"):
        os.environ[name] = str(folder)
    root, chance = folder / "shop", random.Random(0)
    root.mkdir()

    def words(count: int) -> str:
        return " ".join(chance.choices(WORDS, cum_weights=WEIGHTS, k=count))

    for seed in range(turns // TURNS_PER_SESSION):
        agent = ("claude", "codex")[seed % 2]
        path = path_in(folder / f".{agent}", agent, str(root), seed)
        with write_session(agent, path, str(root), seed) as session:
            for turn in range(TURNS_PER_SESSION):
                session.prompt(words(15))
                if turn % 3 == 0:
                    session.command(f"grep {words(2)}", words(20), exit_code=turn % 2)
                session.reply(words(50))
        os.utime(path, (time.time() - 60,) * 2)
    return Workspace(str(root))


def measure_speed(turns: int) -> None:
    seconds = []
    for size in (turns // 10, turns):
        with tempfile.TemporaryDirectory() as folder:
            workspace = project_with(Path(folder).resolve(), size)
            seconds.append(cpu_seconds(partial(recall, workspace, "")))
            megabytes = os.path.getsize(workspace.layout.index_file) / 1e6
            print(f"Indexing {size:,} turns: {seconds[-1]:.2f} s, {megabytes:.0f} MB")
            if size == turns:
                print(f"Ten times as much takes {seconds[1] / seconds[0]:.1f} times as long.\n")
                measure_queries(workspace)


def measure_queries(workspace: Workspace) -> None:
    print(f"{'CPU ms, median of 7':24}{'search':>8}{'with the check for changes':>28}{'in a handoff':>14}")
    for name, query in QUERIES.items():
        with closing(open_for_reading(workspace.layout.index_file, 1)) as database:
            alone = cpu_seconds(partial(search, database, query, 10), 7)
        whole = cpu_seconds(partial(recall, workspace, query), 7)
        handoff = cpu_seconds(partial(relevant_passages, workspace, Task(id="new"), query, 1000), 7)
        print(f"{name:24}{1000 * alone:8.1f}{1000 * whole:28.1f}{1000 * handoff:14.1f}")


def measure_meaning() -> None:
    """Model-labelled project facts, hidden among docstrings of the standard library."""
    from changeover.memory.semantic import embedder

    lines = Path(__file__).with_name("paraphrases.tsv").read_text(encoding="utf-8").splitlines()
    facts, keywords, paraphrases = zip(*(line.split("\t") for line in lines[1:]), strict=True)
    modules = map(importlib.import_module, DISTRACTING_MODULES)
    docstrings = (inspect.getdoc(member) for module in modules for member in vars(module).values())
    texts = dict.fromkeys([*(text.split("\n\n")[0] for text in docstrings if text), *facts])
    source, model = Source(key="facts", place="facts", changed_at=0, read=list), embedder()
    with closing(open_in_memory()) as database:
        store(database, source, [Entry("user", text) for text in texts], settled=True)
        seconds = cpu_seconds(partial(model.catch_up, database))
        print(
            f"{len(facts)} facts among {len(texts)} passages, embedded in {seconds:.1f} s. In the top three:"
        )
        for name, queries in {"keyword queries": keywords, "paraphrases": paraphrases}.items():
            plain, merged = (
                sum(
                    fact in [hit.text for hit in search(database, query, 3, used)]
                    for fact, query in zip(facts, queries, strict=True)
                )
                for used in (None, model)
            )
            print(f"{name:18}{plain:3} by keyword alone, {merged:3} with meaning merged in")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Measure recall.")
    parser.add_argument("--turns", type=int, default=100_000)
    parser.add_argument(
        "--semantic", action="store_true", help="Measure search by meaning, on the real model."
    )
    given = parser.parse_args()
    measure_meaning() if given.semantic else measure_speed(given.turns)
