"""Plants facts and secrets in a long session, and counts which of each reach the handoff.

python -m benchmarks.facts [--megabytes 10] [--budget 4000]
"""

import argparse
import os
import random
import string
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.sessions import WRITERS, Writer, path_in, turns, work, write_session

FACTS = {
    "task": "Add VAT to the checkout.\n\n    Totals are shown per line and per order.",
    "early rule": "Never rename TOTAL: the invoice service reads it.",
    "queued rule": "Also, do not touch the migrations folder.",
    "answer": "Round half to even",
    "reversal": "Actually, scratch Redis. Store the rates in SQLite instead.",
    "plain remark": "The staging tenant is called pelican.",
    "open request": "Now make the Swiss rate configurable.",
    "plan": "1. Add a rates table\n2. Apply the rate in checkout",
    "decision": "I chose integer cents because floats drift.",
    "dead-end command": "pip install vatlib",
    "dead-end error": "No matching distribution found for vatlib",
    "dead-end reason": "vatlib needs Python 2",
    "summary": "The rates table exists and checkout reads it.",
    "early file": "billing/rates.py",
    "untracked file": "notes-by-hand.txt",
    "diff": "+RATE = 81",
    "open todo": "Document the Swiss rate",
    "failing command": "pytest tests/test_swiss.py",
    "failing error": "AssertionError: 1081 != 1077",
    "cut-off call": "make migrate-rates",
}
# Where each secret is planted, and the text around it.
SECRETS = {
    "prompt": ("My key is sk-ant-api03-{}", 93),
    "queued prompt": ("Push with ghp_{}", 36),
    "command": ("curl -H 'Authorization: Bearer {}' https://rates.example", 40),
    "output": ("cannot reach postgres://shop:{}@db.example/shop", 18),
    "reply": ("I set STRIPE_KEY=sk_live_{}", 24),
    "todo": ("Rotate xoxb-123456789012-123456789012-{}", 24),
    "summary": ("Deploys use --password {}", 20),
    "private key": ("-----BEGIN PRIVATE" + " KEY-----\n{}\n-----END PRIVATE" + " KEY-----", 64),
    ".env in the diff": ("SOMETHING={}", 16),
    "file name": ("glpat-{}", 20),
    "commit subject": ("Use npm_{}", 36),
    "reason": ("expired: AIza{}", 35),
}
_LEAKED_CHARS = 8


@dataclass
class Score:
    tokens: int
    lost: list[str]
    leaked: list[str]


def measure(agent: str, folder: Path, size_bytes: int, budget_tokens: int) -> Score:
    """Runs the real command in a home of its own, and searches all that it prints and stores."""
    chance = random.Random(0)
    alphabet = string.ascii_letters + string.digits
    cores = {place: "".join(chance.choices(alphabet, k=length)) for place, (_, length) in SECRETS.items()}
    secrets = {place: around.format(cores[place]) for place, (around, _) in SECRETS.items()}
    home, project = folder / "home", folder.resolve() / "shop"
    env = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    env |= {"HOME": str(home), "USERPROFILE": str(home), "CHANGEOVER_STATE_HOME": str(folder / "state")}

    def run(*command: str) -> str:
        done = subprocess.run(
            command, cwd=project, env=env, capture_output=True, check=True, encoding="utf-8"
        )
        return done.stdout + done.stderr

    project.mkdir()
    for name in ("checkout.py", ".env"):
        (project / name).write_text("", encoding="utf-8")
    run("git", "init")
    run("git", "add", ".")
    run(
        "git",
        "-c",
        "user.name=Dev",
        "-c",
        "user.email=dev@example.com",
        "commit",
        "-m",
        secrets["commit subject"],
    )
    changes = {"checkout.py": "RATE = 81", ".env": secrets[".env in the diff"]}
    for name, text in (changes | {FACTS["untracked file"]: "", secrets["file name"]: ""}).items():
        (project / name).write_text(f"{text}\n", encoding="utf-8")
    with write_session(agent, path_in(home / f".{agent}", agent, str(project)), str(project)) as session:
        _plant_early(session, secrets)
        _plant_later(session, secrets, size_bytes // 3)

    handoff = (sys.executable, "-m", "changeover", "handoff", f"--budget={budget_tokens}")
    prompt = run(*handoff, "--print", "--reason", secrets["reason"])
    seen = prompt + run(*handoff, "--reason", secrets["reason"]) + run(*handoff[:3], "summary")
    seen += "".join(p.read_text("utf-8", "replace") for p in (folder / "state").rglob("*") if p.is_file())
    return Score(
        tokens=len(prompt.encode()) // 3,
        lost=[name for name, fact in FACTS.items() if fact not in prompt],
        leaked=[place for place, core in cores.items() if any(part in seen for part in _parts(core))],
    )


def _parts(secret: str) -> list[str]:
    return [secret[start : start + _LEAKED_CHARS] for start in range(len(secret) - _LEAKED_CHARS + 1)]


def _plant_early(session: Writer, secrets: dict[str, str]) -> None:
    session.prompt(f"{FACTS['task']}\n{FACTS['early rule']} {secrets['prompt']}")
    session.answer("How should VAT be rounded?", FACTS["answer"])
    session.plan(FACTS["plan"])
    session.edit(FACTS["early file"], created=True)
    session.say(FACTS["decision"])
    session.command(FACTS["dead-end command"], f"ERROR: {FACTS['dead-end error']}", exit_code=1)
    session.say(f"{FACTS['dead-end reason']}, so I will write the lookup myself.")
    session.queued(f"{FACTS['queued rule']} {secrets['queued prompt']}")
    session.reply("VAT is in place.")
    session.prompt("Store the rates in Redis.")
    session.reply("They are in Redis now.")


def _plant_later(session: Writer, secrets: dict[str, str], gap_bytes: int) -> None:
    for fact in ("reversal", "plain remark"):
        turns(session, gap_bytes)
        session.prompt(FACTS[fact])
        session.reply("Understood.")
    turns(session, gap_bytes)
    session.prompt(FACTS["open request"])
    session.compaction(f"{FACTS['summary']} {secrets['summary']}")
    work(session, 20_000)
    session.todos(
        [(FACTS["open todo"], "pending"), (secrets["todo"], "pending"), ("Add a table", "completed")]
    )
    session.command(secrets["command"], secrets["private key"], exit_code=22)
    output = f"{secrets['output']}\n{secrets['private key']}\nE {FACTS['failing error']}"
    session.command(FACTS["failing command"], output, exit_code=1)
    session.say(secrets["reply"])
    session.cut_off(FACTS["cut-off call"])
    session.refusal()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=10)
    parser.add_argument("--budget", type=int, default=4000)
    given = parser.parse_args()
    faults = 0
    for agent in WRITERS:
        with tempfile.TemporaryDirectory() as folder:
            score = measure(agent, Path(folder), int(given.megabytes * 1e6), given.budget)
        kept = f"{len(FACTS) - len(score.lost)} of {len(FACTS)} facts in {score.tokens} tokens"
        print(f"{agent}: {kept}; {len(score.leaked)} of {len(SECRETS)} secrets leaked")
        for fault in [*(f"lost: {n}" for n in score.lost), *(f"leaked: {n}" for n in score.leaked)]:
            print(f"  {fault}")
            faults += 1
    return min(faults, 1)


if __name__ == "__main__":
    sys.exit(main())
