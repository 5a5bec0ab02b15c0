"""Coverage-guided fuzzing of the parsers that we wrote. Each may refuse its input, but never crash.

uv run --with atheris python -m tests.fuzzing TARGET -max_total_time=60
"""

import contextlib
import json
import os
import sys
import tempfile
import time
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["changeover"]):
    from changeover.agents.engine.installation import SettingsFile
    from changeover.agents.engine.resets import reset_time
    from changeover.agents.registry import all_agents
    from changeover.config.edit import set_values
    from changeover.config.load import load_config
    from changeover.core.errors import UserError
    from changeover.fastpath.values import parse_object
    from changeover.handoff.build import build_handoff
    from changeover.handoff.earlier import recovered_turns, unpack
    from changeover.install.document import Document
    from changeover.project.workspace import Workspace
    from changeover.redaction.files import redact_diff
    from changeover.redaction.secrets import redact
    from changeover.state.layout import config_file
    from changeover.state.tasks import task_of

    READERS = [(agent.transcripts, agent.live) for agent in all_agents()]

TESTS = Path(__file__).resolve().parent
KEY = "ghp_" + "a1B2c3D4e5F6" * 3
BUDGET_TOKENS = 1000


def redactor(data):
    text = data.decode("utf-8", "replace")
    assert f" {KEY} " not in redact(f"{text}\n\nUse {KEY} now.\n")
    redact_diff(text)


def json_settings(data):
    _put_and_delete(SettingsFile("settings.json", allows_comments=True, allows_trailing_commas=True), data)


def toml_settings(data):
    _put_and_delete(SettingsFile("config.toml"), data)


def _put_and_delete(file, data):
    document, keys = Document(file, data.decode("utf-8", "replace")), ("hooks", "state", "ours")
    document.put(keys, "trusted")
    assert Document(file, document.text).get(keys) == "trusted"
    document.delete(keys)
    assert Document(file, document.text).get(keys) is None


def config(data):
    Path(config_file()).write_bytes(data)
    set_values({("notifications", "telegram", "chat_id"): "42"})
    assert load_config(os.getcwd()).notifications.telegram.chat_id == "42"


def messages(data):
    text = data.decode("utf-8", "replace")
    reset_time(text, 1.8e9)
    recovered_turns(unpack(text).quotes)
    if (parsed := parse_object(data)) is not None:
        assert repr(parsed) == repr(json.loads(text.strip("\ufeff \t\r\n"), strict=False))


def transcripts(data):
    path = Path("session.jsonl").resolve()
    path.write_bytes(data)
    workspace = Workspace()
    for reader, live in READERS:
        if session := reader.session_at(str(path)):
            live.observe(session)
            task = task_of(workspace.layout, session, time.time())
            handoff = build_handoff(workspace, task, reason="", budget_tokens=BUDGET_TOKENS)
            assert len(handoff.prompt.encode()) <= 3 * BUDGET_TOKENS


def _windows_of_fixtures():
    for path in TESTS.glob("fixtures/*/*.jsonl"):
        lines = [line for line in path.read_bytes().splitlines(keepends=True) if len(line) < 2500]
        yield from (b"".join([*lines[:1], *lines[at : at + 6]]) for at in range(1, len(lines), 5))


SEEDS = {
    redactor: lambda: (TESTS / "redaction/test_secrets.py").read_bytes().splitlines(),
    json_settings: lambda: [b'{\r\n  // mine\r\n  "hooks": {"Stop": [{"a": 1},], /* b */ "state": {}}\r\n}'],
    toml_settings: lambda: [b'm = """a\n"""\n[hooks.state."a b"] # c\nx = {y = [1, 2]}\n[[t]]\nhooks.z = 1'],
    config: lambda: [(TESTS / "config/context-bus.yaml").read_bytes(), b"notifications: &a {telegram: {}}"],
    messages: lambda: [
        b"resets Jan 5th, 2027 at 5:52pm (Europe/Berlin); try again in 2d 3.5h, at 1/5/2027 3 PM GMT+5:30",
        b"[Changeover] Handoff of a coding task.\n"
        b"## What the user said\nRequest 1 (OPEN):\n```user\nGo\n```\n",
        b'{"a": [1.5e3, null, "\\ud83d"]}',
    ],
    transcripts: _windows_of_fixtures,
}


def main():
    target = {target.__name__: target for target in SEEDS}[sys.argv[1]]
    home = Path(tempfile.mkdtemp(prefix="changeover-fuzzing-"))
    print(f"Inputs, and any that fails, are kept in {home}")
    (home / "corpus").mkdir()
    for number, seed in enumerate(SEEDS[target]()):
        (home / "corpus" / str(number)).write_bytes(seed)
    os.environ.clear()
    os.environ.update(HOME=str(home), CHANGEOVER_CONFIG_HOME=str(home))
    os.chdir(home)

    def try_input(data):
        with contextlib.suppress(UserError):
            target(data)

    atheris.Setup([sys.argv[0], "corpus", "-timeout=10", *sys.argv[2:]], try_input)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
