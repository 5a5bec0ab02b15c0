"""A headless Codex that follows $PLAY, for faults to which the real one adds nothing."""

import json
import os
import signal
import subprocess
import sys
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

SESSION_ID = sys.argv[sys.argv.index("resume") + 1] if "resume" in sys.argv else str(uuid.uuid4())
ROLLOUT = Path(
    os.environ["CODEX_HOME"], f"sessions/2027/01/02/rollout-2027-01-02T00-00-00-{SESSION_ID}.jsonl"
)
RUN = Path(os.environ["CHANGEOVER_RUN"])
LOG = Path.home() / "launches.jsonl"


def append(path, record):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.write(json.dumps(record) + "\n")


def record(kind="event_msg", /, **payload):
    append(ROLLOUT, {"timestamp": datetime.now(UTC).isoformat(), "type": kind, "payload": payload})


def begin():
    record("session_meta", id=SESSION_ID, cwd=os.getcwd())
    record(type="user_message", message=PROMPT)
    session = {"version": 1, "agent": "codex", "id": SESSION_ID, "path": str(ROLLOUT)}
    append(RUN / "session.tmp", session)
    (RUN / "session.tmp").replace(RUN / "session.json")  # as our hook would
    print(json.dumps({"type": "thread.started", "thread_id": SESSION_ID}), flush=True)


def reply():
    record(type="agent_message", message="Done.")
    print(
        json.dumps({"type": "item.completed", "item": {"type": "agent_message", "text": "Done."}}), flush=True
    )


def refuse():
    error = {"message": "You’ve hit your usage limit.", "codex_error_info": "usage_limit_exceeded"}
    record(type="task_complete", error=error)


def change_format():
    ROLLOUT.write_text('{"v": 9, "entry": {"said": "Hello."}}\n' * 200, encoding="utf-8")


def resist():
    """Ignore SIGTERM, and start a job that does so too, in a session of its own."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sleeper = [sys.executable, "-c", "import time; time.sleep(600)"]
    subprocess.Popen(sleeper, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True)


def pause():
    (Path.home() / "paused").touch()
    while not (Path.home() / "go").exists():
        time.sleep(0.02)


def fail():
    sys.exit(1)


def crash():
    os.kill(os.getpid(), signal.SIGKILL)


PROMPT = sys.stdin.read()
delivery = RUN / "delivery" / "hook-context.md"
given = delivery.read_text(encoding="utf-8") if delivery.exists() else PROMPT
append(LOG, {"model": Path(os.environ["CODEX_HOME"]).name, "given": given, "args": sys.argv[1:]})
for action in os.environ["PLAY"].split():
    globals()[action]()
