"""CPU time of whole processes, taken in shuffled rounds so that a busy machine weighs on all alike."""

import os
import random
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Call:
    argv: Sequence[str | Path]
    stdin: str = ""


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    peak_megabytes: float


def cost_of(call: Call, env: Mapping[str, str], cwd: Path) -> Cost:
    """User and system time, children included."""
    with subprocess.Popen(
        call.argv, env=env, cwd=cwd, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        assert process.stdin and process.stderr
        process.stdin.write(call.stdin.encode())
        process.stdin.close()
        problems = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{call.argv} failed: {problems}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def race(calls: Mapping[str, Call], env: Mapping[str, str], cwd: Path, rounds: int) -> dict[str, float]:
    """Each call's least CPU time, after a round that warms the caches. A busy host only ever adds to it."""
    samples: dict[str, list[float]] = {name: [] for name in calls}
    shuffler = random.Random(0)
    for _ in range(rounds + 1):
        for name in shuffler.sample(list(calls), len(calls)):
            samples[name].append(cost_of(calls[name], env, cwd).cpu_seconds)
    return {name: min(seconds[1:]) for name, seconds in samples.items()}


def print_table(corner: str, columns: Mapping[str, Mapping[str, str]]) -> None:
    print(f"\n| {corner} | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    for row in dict.fromkeys(row for cells in columns.values() for row in cells):
        print(f"| {row} | {' | '.join(cells.get(row, '') for cells in columns.values())} |", flush=True)
