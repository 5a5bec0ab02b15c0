"""An `openclaw` that answers as 2026.9.6 does, from a JSON file that it shares with the test."""

import json
import os
import sys
from pathlib import Path

file = Path(os.environ["STAND_IN_STATE"])
state = json.loads(file.read_bytes())
args = sys.argv[1:]


def option(name):
    return args[args.index(name) + 1]


def call(method, params):
    if method == state["failing"]:
        return {"ok": False, "error": {"message": "gateway closed"}}
    if method == "sessions.patch":
        row = next(row for row in state["sessions"] if row["key"] == params["key"])
        row["modelProvider"], row["model"] = (params["model"] or "a/main").split("/")
        row["modelOverrideSource"] = params["model"] and "user"
    newest_first = state["messages"][::-1]
    end = params.get("offset", 0) + 3
    page = {
        "messages": newest_first[end - 3 : end][::-1],
        "hasMore": end < len(newest_first),
        "nextOffset": end,
    }
    return {
        "agents.list": {"defaultId": "main", "agents": [state["agent"]]},
        "chat.history": page,
        "sessions.list": {"sessions": state["sessions"]},
        "sessions.patch": {"ok": True},
        "usage.status": {"providers": state["providers"]},
    }[method]


state["calls"].append(args)
match args:
    case ["--version"]:
        print("OpenClaw 2026.9.6")
    case ["gateway", "call", method, *_]:
        print(json.dumps(call(method, json.loads(option("--params")))))
    case ["automations", "list", *_]:
        print(json.dumps({"jobs": state["jobs"]}))
    case ["automations", "create", *_]:
        payload = {"kind": "command", "argv": json.loads(option("--command-argv"))}
        state["jobs"].append({"id": "new", "name": option("--name"), "enabled": True, "payload": payload})
    case ["automations", "rm", job_id]:
        state["jobs"] = [job for job in state["jobs"] if job["id"] != job_id]
    case ["agent", "exec", *_]:
        print(f"Asked: {sys.stdin.read()}")
file.write_text(json.dumps(state), encoding="utf-8")
