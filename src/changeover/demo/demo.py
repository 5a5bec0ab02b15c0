"""`changeover demo`: a real switch and return, on the real agents, against scripted models."""

import subprocess
import time
from collections.abc import Callable, Mapping
from importlib import resources
from pathlib import Path

from changeover.agents.engine.commands import own_argv
from changeover.core.errors import UserError
from changeover.demo.exchange import Request
from changeover.demo.home import Home, throwaway_home
from changeover.demo.model import Model
from changeover.demo.script import Fail, Limit, Run, Say, Write
from changeover.system.programs import find_program

Narrate = Callable[[str], None]

AGENTS = ("claude", "codex")
TASK = "Add VAT to the cart. Never rename TOTAL."

_CHECK = "git grep -c VAT_RATE cart.py || git show HEAD:rates.py"
_ERROR = "fatal: path"
_FINDING = "The check failed because the rate table was missing, so I am adding rates.py."
_ANSWER = "VAT is added, the rate table is in, and TOTAL keeps its name."
_RESET_SECONDS = 4
_PATIENCE_SECONDS = 60


def missing_agents() -> list[str]:
    return [agent for agent in AGENTS if find_program(agent) is None]


def show_switch_and_return(clis: Path | None, narrate: Narrate) -> None:
    """Every tick is a check of what the scripted model really received."""
    with throwaway_home(AGENTS, clis=clis) as home:
        first, second = (home.models[agent] for agent in AGENTS)
        spent = Fail("usage_limit", limits={"five_hour": Limit(100, resets_in=_RESET_SECONDS)})
        first.script(Write("vat.py", "VAT_RATE = 20\n"), Run(_CHECK), spent, Say(_ANSWER))
        second.script(
            Write("rates.py", "UK = 20\n", text=_FINDING), Fail("usage_limit", delay=_RESET_SECONDS + 1)
        )
        arguments = ["run", "--headless", "--chain", ",".join(AGENTS)]
        narrate(
            "The real Claude Code and Codex run here, in a throwaway home. Only their models are scripted."
        )
        narrate(f'\n$ changeover {" ".join(arguments)} "{TASK}"')
        with _start(home, [*arguments, TASK]) as run:
            _request(first, 3, run)
            narrate("\n1. Claude Code writes vat.py, runs a check that fails, and hits its usage limit.")

            taken_over = _request(second, 1, run)
            seconds = taken_over.arrived_at - (first.refused_at or 0)
            narrate(f"\n2. Switch: {seconds:.1f} s later Codex has the work. Its first request holds")
            facts = {
                "the task and its rule": TASK,
                "the changed file": "vat.py",
                "the failing command": _CHECK,
            }
            _tick(taken_over, {**facts, "that command's error": _ERROR}, narrate)

            _request(second, 2, run)
            narrate("\n3. Codex adds rates.py. Claude's limit resets, and Codex runs into its own.")

            returned = _request(first, 4, run)
            narrate("\n4. Return: the original Claude session is resumed. Its request holds")
            _tick(
                returned,
                {"its own earlier work": "File created successfully", "what Codex found": _FINDING},
                narrate,
            )
            answer, _ = run.communicate(timeout=_PATIENCE_SECONDS)
        narrate(f"\n5. The answer: {answer.strip()}")
        narrate("\nNobody typed anything. For real work: changeover run")


def show_recorded_handoff(narrate: Narrate) -> None:
    recording = resources.files("changeover.demo") / "recording.jsonl"
    with throwaway_home(()) as home, resources.as_file(recording) as path:
        with _start(
            home, ["handoff", "--transcript", str(path), "--reason", "usage limit", "--print"]
        ) as run:
            handoff, problems = run.communicate(timeout=_PATIENCE_SECONDS)
        if run.returncode:
            raise UserError(problems)
    narrate(
        f"Not on PATH: {', '.join(missing_agents())}. So this shows no live switch, but a real handoff, "
        "built just now from a recording of Claude Code. It is what the next agent would be given.\n"
    )
    narrate(handoff)
    narrate("For a live switch and return, with no account: changeover demo --fetch")


def _start(home: Home, arguments: list[str]) -> subprocess.Popen[str]:
    return subprocess.Popen(
        [*own_argv(), *arguments],
        cwd=home.project,
        env=home.env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    )


def _request(model: Model, number: int, run: subprocess.Popen[str]) -> Request:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while len(model.requests()) < number:
        if run.poll() is not None or time.monotonic() > deadline:
            run.terminate()
            said = run.communicate()[1].strip()[-400:]
            raise UserError(
                f"The demo stopped short ({said}). `changeover demo --fetch` uses the tested agents."
            )
        time.sleep(0.02)
    return model.requests()[number - 1]


def _tick(request: Request, facts: Mapping[str, str], narrate: Narrate) -> None:
    for name, text in facts.items():
        if text not in request.text:
            raise UserError(f"The request lacks {name}. `changeover demo --fetch` uses the tested agents.")
        narrate(f"   ✓ {name}")
