"""Calling our hooks as an agent does, in a session that no run supervises."""

import json
import os
import subprocess
import time
from datetime import UTC, datetime
from pathlib import Path

from changeover.agents.engine.commands import own_argv


def call(*arguments, stdin="", **env):
    done = subprocess.run(
        [*own_argv(), *arguments],
        input=stdin if isinstance(stdin, bytes) else stdin.encode(),
        env=os.environ | env,
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def write_config(text):
    path = Path(os.environ["XDG_CONFIG_HOME"], "changeover", "config.yaml")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


class ClaudeSession:
    """A transcript that a test adds to, with the payloads that Claude Code would send for it."""

    def __init__(self, name="one", model="claude-opus-5-6"):
        self.name, self.model = name, model
        slug = "".join(char if char.isalnum() else "-" for char in os.getcwd())
        self.path = Path.home() / ".claude" / "projects" / slug / f"{name}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.add(type="user", message={"role": "user", "content": "Add VAT."})

    def add(self, **record):
        with self.path.open("a", encoding="utf-8") as file:
            stamped = {"timestamp": datetime.now(UTC).isoformat(), "cwd": os.getcwd(), "sessionId": self.name}
            print(json.dumps({"uuid": os.urandom(8).hex(), "parentUuid": None} | stamped | record), file=file)

    def reply(self, *fills, **usage):
        for fill in fills:
            usage |= {"input_tokens": 3, "cache_read_input_tokens": fill - 3}
            content = [{"type": "text", "text": "Done."}]
            self.add(type="assistant", message={"model": self.model, "content": content, "usage": usage})

    def error(self, text, **fields):
        message = {
            "model": "<synthetic>",
            "content": [{"type": "text", "text": text}],
            "usage": {"input_tokens": 0},
        }
        self.add(type="assistant", isApiErrorMessage=True, error="rate_limit", message=message, **fields)

    def payload(self, **fields):
        return json.dumps(
            {"session_id": self.name, "transcript_path": str(self.path), "cwd": os.getcwd()} | fields
        )

    def hook(self, event, **fields):
        output = call("hook", "claude", stdin=self.payload(hook_event_name=event, **fields))
        answer = json.loads(output or "{}")
        return answer.pop("hookSpecificOutput", {}) | answer

    def status_line(self, used=None, *arguments, resets_at=None, env=None, **fields):
        if used is not None:
            window = {"used_percentage": used, "resets_at": resets_at or time.time() // 60 * 60 + 3600}
            fields["rate_limits"] = {"five_hour": window}
        return call("statusline", "claude", *arguments, stdin=self.payload(**fields), **env or {}).rstrip()
