"""`changeover demo`: a real switch and return, on the real agents, against scripted models."""

import json
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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

_RULE = "Keep every price in whole pence."
_DENIAL = "Bash(rm:*)"
_DENIED_COMMAND = "rm cart.py"
_REFUSAL = "a rule not to run `rm *`"
_CHECK = "git grep -c VAT_RATE cart.py || git show HEAD:rates.py"
_ERROR = "fatal: path"
_FINDING = "The check failed because the rate table was missing, so I am adding rates.py."
_ANSWER = "VAT is added, the rate table is in, and TOTAL keeps its name."
_RESET_SECONDS = 4
_PATIENCE_SECONDS = 60


def missing_agents() -> list[str]:
    return [agent for agent in AGENTS if find_program(agent) is None]


def set_house_rules(home: Home) -> None:
    """Give the project a rule and a denied command, in files that only Claude Code reads."""
    settings = {"permissions": {"deny": [_DENIAL]}}
    (home.project / "CLAUDE.md").write_text(f"{_RULE}\n", encoding="utf-8")
    (home.project / ".claude").mkdir()
    (home.project / ".claude" / "settings.json").write_text(json.dumps(settings), encoding="utf-8")
    # They are committed so that the rule cannot reach Codex merely as a part of the diff.
    for args in (["add", "."], ["commit", "--message", "Add the house rules"]):
        subprocess.run(["git", *args], cwd=home.project, env=home.env, check=True, capture_output=True)


def show_switch_and_return(clis: Path | None, narrate: Narrate) -> None:
    """Run and narrate the demo. Every tick is a check of what a model really received, or of the disk."""
    with throwaway_home(AGENTS, clis=clis) as home:
        set_house_rules(home)
        claude, codex = (home.models[agent] for agent in AGENTS)
        spent = Fail("usage_limit", limits={"five_hour": Limit(100, resets_in=_RESET_SECONDS)})
        claude.script(Write("vat.py", "VAT_RATE = 20\n"), Run(_CHECK), spent, Say(_ANSWER))
        codex.script(
            Run(_DENIED_COMMAND),
            Write("rates.py", "UK = 20\n", text=_FINDING),
            Fail("usage_limit", delay=_RESET_SECONDS + 1),
        )
        arguments = ["claude", "--chain", ",".join(AGENTS), "-p"]
        narrate("The real Claude Code and Codex run here, in a throwaway home.")
        narrate("Only their models are scripted. The project is set up for Claude Code alone:\n")
        narrate(f"   CLAUDE.md               {_RULE}")
        narrate(f"   .claude/settings.json   denies {_DENIAL}")
        narrate(f'\n$ changeover {" ".join(arguments)} \\\n    "{TASK}"')
        with _running(home, [*arguments, TASK]) as run:
            _await_request(claude, 3, run)
            narrate("\n1. Claude Code writes vat.py, runs a check that fails, and hits its usage limit.")

            taken_over = _await_request(codex, 1, run)
            seconds = taken_over.arrived_at - (claude.refused_at or 0)
            narrate(f"\n2. Switch: {seconds:.1f} s later Codex has the work. Its first request holds")
            _tick("the task, word for word", TASK in taken_over.text, narrate)
            _tick("the rule from CLAUDE.md", _RULE in taken_over.text, narrate)
            _tick("the changed file", "vat.py" in taken_over.text, narrate)
            _tick("the failing command", _CHECK in taken_over.text, narrate)
            _tick("that command's error", _ERROR in taken_over.text, narrate)

            refused = _await_request(codex, 2, run)
            narrate(f"\n3. Codex tries `{_DENIED_COMMAND}`, which you denied only to Claude Code.")
            was_told = refused.text.count(_REFUSAL) > taken_over.text.count(_REFUSAL)
            _tick("the call is refused, and Codex is told by which rule", was_told, narrate)
            _tick("cart.py is still there", (home.project / "cart.py").exists(), narrate)

            _await_request(codex, 3, run)
            narrate("\n4. Codex adds rates.py. Claude's limit resets, and Codex runs into its own.")

            returned = _await_request(claude, 4, run)
            narrate("\n5. Return: the original Claude session is resumed. Its request holds")
            _tick("its own earlier work", "File created successfully" in returned.text, narrate)
            _tick("what Codex found", _FINDING in returned.text, narrate)
            answer, _ = run.communicate(timeout=_PATIENCE_SECONDS)
        narrate(f"\n6. The answer: {answer.strip()}")
        narrate("\nNobody typed anything. For real work: alias claude='changeover claude'")


def show_recorded_handoff(narrate: Narrate) -> None:
    """Build a handoff from a recorded session and show it, for a machine that lacks the agents."""
    recording = resources.files("changeover.demo") / "recording.jsonl"
    with throwaway_home(()) as home, resources.as_file(recording) as path:
        with _running(
            home, ["handoff", "--transcript", str(path), "--reason", "usage limit", "--print"]
        ) as run:
            handoff, problems = run.communicate(timeout=_PATIENCE_SECONDS)
        if run.returncode:
            raise UserError(problems)
    narrate(
        f"Not on PATH: {', '.join(missing_agents())}. So this shows no live switch, but a real handoff,\n"
        "built just now from a recording of Claude Code. The next agent would be given:\n"
    )
    narrate(handoff)
    narrate("For a live switch and return, with no account: changeover demo --fetch")


@contextmanager
def _running(home: Home, arguments: list[str]) -> Iterator[subprocess.Popen[str]]:
    """Run Changeover in the home. Leaving the block ends it, so that a failed check is not kept waiting."""
    with subprocess.Popen(
        [*own_argv(), *arguments],
        cwd=home.project,
        env=home.env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    ) as run:
        try:
            yield run
        finally:
            run.kill()


def _await_request(model: Model, number: int, run: subprocess.Popen[str]) -> Request:
    """Wait for the model's request with this number, and give up if the run ends first."""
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


def _tick(claim: str, holds: bool, narrate: Narrate) -> None:
    if not holds:
        raise UserError(f"A check failed: {claim}. `changeover demo --fetch` uses the tested agents.")
    narrate(f"   ✓ {claim}")
