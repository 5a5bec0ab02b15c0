"""Where an agent calls us. Whatever goes wrong here, the agent sees exit status 0 and carries on."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable

from changeover.agents.registry import AGENT_NAMES, Agent, agent_named
from changeover.core.errors import UserError
from changeover.state.settings import are_hooks_disabled
from changeover.system.fastjson import Json, parse_object, serialize

# Far above a tool result or a pasted prompt, which agents cap at a few megabytes.
MAX_PAYLOAD_BYTES = 64 << 20


def serve(command: str, agent_name: str, *options: str) -> None:
    if options[:1] == ("--guard",):
        from changeover.hooks.guardrails import verdict

        _print_safely(f"guard {agent_name}", lambda: verdict(_agent(agent_name), options[1], _read_payload))
        return
    data = b""

    def ours() -> str | None:
        nonlocal data
        data = sys.stdin.buffer.read(MAX_PAYLOAD_BYTES)
        if are_hooks_disabled():
            return None
        agent, payload = _agent(agent_name), _payload(data)
        if command == "hook":
            return _answer_hook(agent, payload, per_launch="--launched" in options)
        from changeover.hooks.statusline import status_line

        return status_line(agent, payload, time.time())

    _print_safely(f"{command} {agent_name}", ours)
    if options[:1] == ("--also",):
        _print_safely("your own status line", lambda: _users_status_line(agent_name, options[1], data))


def _print_safely(where: str, produce: Callable[[], str | None]) -> None:
    try:
        if line := produce():
            with open(1, "wb", closefd=False) as stdout:  # bytes, because a Windows pipe is not UTF-8
                stdout.write(f"{line}\n".encode("utf-8", "replace"))
    except (BrokenPipeError, KeyboardInterrupt):
        return  # the agent has stopped listening
    except Exception as error:
        from changeover.state.faults import log_fault

        log_fault(where, error)


def _agent(name: str) -> Agent:
    if name not in AGENT_NAMES:
        raise UserError(f"A hook names an unknown agent, `{name}`. Run `changeover init` again.")
    return agent_named(name)


def _read_payload() -> Json:
    return _payload(sys.stdin.buffer.read(MAX_PAYLOAD_BYTES))


def _payload(data: bytes) -> Json:
    payload = parse_object(data)
    if payload is None:
        raise UserError(
            f"The input was not a JSON object of under {MAX_PAYLOAD_BYTES >> 20} MB. It was skipped."
        )
    return payload


def _answer_hook(agent: Agent, payload: Json, *, per_launch: bool) -> str | None:
    event = agent.live.parse_hook(payload)
    if event is None:
        return None
    from changeover.hooks.events import answer_event

    answer = answer_event(agent, event, time.time(), per_launch=per_launch)
    output = answer and agent.live.render_answer(event, answer)
    return serialize(output) if output else None


def _users_status_line(agent_name: str, command: str, payload: bytes) -> str:
    import subprocess

    from changeover.agents.engine.commands import through_shell, unpacked

    argv = through_shell(unpacked(command), agent_named(agent_name).shell_variable)
    done = subprocess.run(argv, input=payload, stdout=subprocess.PIPE, timeout=30, check=False)
    return done.stdout.decode("utf-8", "replace").rstrip("\r\n")
