"""The status line and the everyday hooks, as `init` installs them, beside the peers' status lines."""

import json
import shlex
import subprocess

from benchmarks.field import AGENTS, SIZES, Field
from benchmarks.sessions import turns, write_session
from benchmarks.timing import Call, print_table

ROUNDS = 31
_SETTINGS = {"claude": ".claude/settings.json", "codex": ".codex/hooks.json"}


def measure(field: Field) -> None:
    home = field.home
    subprocess.run(
        field.changeover("init", "--yes").argv,
        env=home.env,
        cwd=home.project,
        capture_output=True,
        check=True,
    )
    settings = {agent: json.loads((home.root / _SETTINGS[agent]).read_bytes()) for agent in AGENTS}
    columns = {}
    for label, size_bytes in SIZES.items():
        payloads = {agent: _payload(field, agent, size_bytes) for agent in AGENTS}
        status = json.dumps(payloads["claude"] | {"model": {"id": "claude-opus-5-6", "display_name": "Opus"}})
        calls = {"Status line": Call(shlex.split(settings["claude"]["statusLine"]["command"]), status)}
        for agent in AGENTS:
            for event in ("UserPromptSubmit", "PostToolUse"):
                command = settings[agent]["hooks"][event][-1]["hooks"][0]["command"]
                payload = payloads[agent] | {
                    "hook_event_name": event,
                    "prompt": "Go on.",
                    "tool_name": "Bash",
                }
                calls[f"{event} hook, {agent}"] = Call(shlex.split(command), json.dumps(payload))
        calls["context-gauge"] = Call([field.scripts / "context-gauge"], status)
        calls["CCometixLine"] = Call([field.ccline], status)
        starts = field.in_starts(calls, ROUNDS)
        columns[label] = {name: f"{ratio:.2f}" for name, ratio in starts.items()}
        best_peer = min(starts["context-gauge"], starts["CCometixLine"])
        columns[label]["Our status line / the best peer's"] = f"{starts['Status line'] / best_peer:.2f}"
    print_table("CPU, in interpreter starts", columns)


def _payload(field: Field, agent: str, size_bytes: int) -> dict[str, object]:
    project = str(field.home.project)
    path = field.home.root / f"everyday-{agent}.jsonl"
    with write_session(agent, path, project, size_bytes) as session:
        turns(session, size_bytes)
    places = {"cwd": project, "workspace": {"current_dir": project}}
    return {"session_id": f"{agent}-{size_bytes}", "transcript_path": str(path), **places}
