"""Plays a headless Claude Code or Codex as $PLAY says. It calls the hooks that its arguments give it."""

import json
import os
import subprocess
import sys
import time
import tomllib
import uuid
from datetime import UTC, datetime
from pathlib import Path

AGENT, ARGS = Path(__file__).stem, sys.argv[1:]
SESSION_ID = ARGS[ARGS.index("--session-id") + 1] if "--session-id" in ARGS else str(uuid.uuid4())
# Editors start agents with a small drive letter.
FOLDER = os.getcwd()[0].lower() + os.getcwd()[1:]
SLUG = "".join(char if char.isascii() and char.isalnum() else "-" for char in FOLDER)
TRANSCRIPT = (
    Path.home()
    / {
        "claude": f".claude/projects/{SLUG}/{SESSION_ID}.jsonl",
        "codex": f".codex/sessions/2027/01/02/rollout-2027-01-02T00-00-00-{SESSION_ID}.jsonl",
    }[AGENT]
)


def record(**fields):
    TRANSCRIPT.parent.mkdir(parents=True, exist_ok=True)
    with TRANSCRIPT.open("a", encoding="utf-8") as file:  # as text, so with CRLF
        print(
            json.dumps({"timestamp": datetime.now(UTC).isoformat(), **fields}, ensure_ascii=False), file=file
        )


def claude_says(kind, content, model="claude-opus-5-6", **fields):
    message = {"role": kind, "model": model, "content": content, "usage": {"input_tokens": 9000}}
    record(type=kind, uuid=str(uuid.uuid4()), cwd=FOLDER, sessionId=SESSION_ID, message=message, **fields)


def given_hooks():
    if AGENT == "claude":
        return json.loads(Path(ARGS[ARGS.index("--settings") + 1]).read_bytes())["hooks"]
    return tomllib.loads("\n".join(ARGS[at + 1] for at, word in enumerate(ARGS) if word == "-c"))["hooks"]


def context_from(event, **fields):
    session = {"session_id": SESSION_ID, "transcript_path": str(TRANSCRIPT), "cwd": FOLDER}
    turn = {"turn_id": "1"} if AGENT == "codex" else {}
    payload = json.dumps({"hook_event_name": event, **session, **turn, **fields}, ensure_ascii=False)
    command = given_hooks()[event][0]["hooks"][0]["command"]
    done = subprocess.run(command, shell=True, input=payload.encode(), stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")


def tell(name, value):
    draft = Path.home() / f"{name}.tmp"
    draft.write_text(json.dumps(value), encoding="utf-8")
    draft.replace(draft.with_suffix(".json"))


def begin():
    prompt = sys.stdin.buffer.read().decode()
    context = context_from("UserPromptSubmit", prompt=prompt)
    if AGENT == "claude":
        claude_says("user", prompt)
    else:
        record(type="session_meta", payload={"id": SESSION_ID, "cwd": FOLDER})
        record(type="event_msg", payload={"type": "user_message", "message": prompt})
    tell(AGENT, {"prompt": prompt, "context": context})


def spawn():
    """Start a job, and go on without it."""
    sleeper = [sys.executable, "-c", "import time; time.sleep(600)"]
    job = subprocess.Popen(sleeper, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    tell("pids", [os.getpid(), job.pid])


def refuse():
    claude_says("assistant", [{"type": "text", "text": "The rate belongs in tarif.py."}])
    limit = [{"type": "text", "text": "You've hit your session limit · resets 5pm (Europe/Paris)"}]
    claude_says("assistant", limit, "<synthetic>", isApiErrorMessage=True, error="rate_limit")
    sys.exit(1)


def reply():
    answer = "Done: 20 € ✅"
    record(type="event_msg", payload={"type": "agent_message", "message": answer})
    print(json.dumps({"type": "item.completed", "item": {"type": "agent_message", "text": answer}}))


def hang():
    time.sleep(600)


if ARGS == ["--version"]:
    print("1.0.0")
elif "app-server" not in ARGS and "--input-format" not in ARGS:
    for action in ["begin", *os.environ[f"PLAY_{AGENT.upper()}"].split()]:
        globals()[action]()
