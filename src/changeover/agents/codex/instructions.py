"""The SessionStart hook that gives Codex the carried standing instructions: `python -m … FILE`.

It runs when a session starts or is resumed, and straight after each compaction, which drops what hooks
have said (0.177.4).
"""

import json
import sys

from changeover.agents.setup.standing import unseen


def main(path: str) -> None:
    with open(path, "rb") as file:
        sections = json.load(file)
    event = json.load(sys.stdin.buffer)
    if event.get("source") != "compact":
        sections = unseen(sections, event.get("transcript_path") or "", since=b'"type":"compacted"')
    if sections:
        output = {"hookEventName": "SessionStart", "additionalContext": "\n\n".join(sections)}
        print(json.dumps({"hookSpecificOutput": output}))


if __name__ == "__main__":
    main(sys.argv[1])
