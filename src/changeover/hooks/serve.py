"""Takes the calls that the fast path does not. Whatever goes wrong, the agent carries on."""

import subprocess
import time
from collections.abc import Callable

from changeover.agents.engine.commands import through_shell, unpacked
from changeover.agents.registry import AGENT_NAMES, Agent, agent_named
from changeover.core.errors import UserError
from changeover.fastpath.entry import MAX_PAYLOAD_BYTES, print_line
from changeover.fastpath.values import parse_object
from changeover.hooks.call import Call
from changeover.hooks.events import answer_event
from changeover.hooks.guard import verdict
from changeover.hooks.plan import leave_plan
from changeover.hooks.statusline import status_line
from changeover.state.faults import log_fault
from changeover.system.stored import Json, serialize


def serve_in_full(command: str, agent_name: str, data: bytes, *, per_launch: bool) -> None:
    """Answer a hook or draw the status line, and leave a plan by which the fast path can do so next time."""

    def produce() -> str | None:
        agent, payload = _agent(agent_name), _payload(data)
        if command == "hook":
            return _answer_hook(agent, payload, per_launch=per_launch)
        return status_line(agent, payload, time.time())

    _print_safely(f"{command} {agent_name}", produce)


def serve_guard(agent_name: str, rules_file: str, data: bytes) -> None:
    _print_safely(
        f"guard {agent_name}", lambda: verdict(_agent(agent_name), rules_file, lambda: _payload(data))
    )


def serve_users_status_line(agent_name: str, command: str, data: bytes) -> None:
    """Run the user's own status line where the fast path cannot, as on Windows."""

    def produce() -> str:
        argv = through_shell(unpacked(command), agent_named(agent_name).shell_variable)
        done = subprocess.run(argv, input=data, stdout=subprocess.PIPE, timeout=30, check=False)
        return done.stdout.decode("utf-8", "replace").rstrip("\r\n")

    _print_safely("your own status line", produce)


def _print_safely(where: str, produce: Callable[[], str | None]) -> None:
    try:
        print_line(produce())
    except KeyboardInterrupt:
        return  # The agent has stopped listening.
    except Exception as error:
        log_fault(where, error)


def _agent(name: str) -> Agent:
    if name not in AGENT_NAMES:
        raise UserError(f"A hook names an unknown agent, `{name}`. Run `changeover init` again.")
    return agent_named(name)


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
    call = Call(agent, event.session, event.folder, time.time())
    answer = answer_event(call, event, per_launch=per_launch)
    leave_plan(call, payload)
    output = answer and agent.live.render_answer(event, answer)
    return serialize(output) if output else None
