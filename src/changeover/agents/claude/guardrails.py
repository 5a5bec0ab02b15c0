"""How Claude Code enforces another agent's rules: as permission rules of one launch.

The guard hook stands behind them. It keeps the rules that they cannot state, and all the rules if a policy
that we could not see beforehand sets them aside.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from changeover.agents.claude import AGENT
from changeover.agents.claude.layers import Layer, is_policy, layers_of, runs_hooks
from changeover.agents.claude.rules import chosen_tools, spellings
from changeover.agents.claude.sandbox import sandbox_settings
from changeover.agents.engine.enforcing import Lapse, Seat, guard_command
from changeover.agents.engine.tool_calls import Use, actions_of_call
from changeover.fastpath.values import object_at
from changeover.guardrails.rules import Action, Guardrails
from changeover.system.stored import Json

if TYPE_CHECKING:
    from changeover.agents.engine.launching import Launch


_USES = {
    **dict.fromkeys(("Bash", "PowerShell", "Monitor"), Use("runs", ["command"])),
    **dict.fromkeys(("Read", "Grep", "Glob"), Use("reads", ["file_path", "path"])),
    **dict.fromkeys(("Edit", "MultiEdit", "NotebookEdit"), Use("edits", ["file_path", "notebook_path"])),
    "Write": Use("creates", ["file_path"]),
    "WebFetch": Use("fetches", ["url"]),
}


def unenforced(needed: Guardrails, seat: Seat) -> Lapse | None:
    layers = layers_of(AGENT.home(seat.env), seat.args, seat.folder)
    if is_policy(layers, "allowManagedPermissionRulesOnly"):
        return Lapse(needed, "your organisation lets Claude Code follow only its own rules")
    unstated = Guardrails.of(rule for rule in needed if not (spellings(rule) or rule.agent))
    if unstated and not runs_hooks(layers, seat.args, seat.env):
        return Lapse(unstated, "Claude Code's hooks are turned off")
    return None


def with_guardrails(
    settings: Json, args: Sequence[str], launch: "Launch", layers: Sequence[Layer]
) -> tuple[Json, list[str]]:
    """The settings and arguments of a launch, with what enforces its guardrails added."""
    guardrails = launch.guardrails
    permissions = {
        "deny": [entry for rule in guardrails if not rule.asks for entry in spellings(rule)],
        "ask": [entry for rule in guardrails if rule.asks for entry in spellings(rule)],
    }
    # The hook can only deny, so it leaves the asking to Claude Code.
    hooked = Guardrails.of(rule for rule in guardrails if not (rule.asks and spellings(rule)))
    guard = {"hooks": [{"type": "command", "command": guard_command(launch, hooked)}]}
    added = [{"permissions": permissions}, {"hooks": {"PreToolUse": [guard]}}]
    sandbox = sandbox_settings(guardrails, [*layers, Layer(settings, launch.folder)], launch.env)
    for more in (*added, *({"sandbox": each} for each in sandbox)):
        settings = _merged(settings, more)
    lists = [set(rule.exceptions) for rule in guardrails if rule.agent and rule.exceptions]
    if lists:
        own = chosen_tools(args)
        tools = set.intersection(*lists, *([] if own is None else [set(own)]))
        from changeover.agents.claude.command_line import COMMAND_LINE  # Reading rules does not need it.

        args = [*COMMAND_LINE.without(args, "--tools"), f"--tools={','.join(sorted(tools))}"]
    return settings, list(args)


def actions(payload: Json) -> Iterator[Action]:
    given = {"command": ":"} | object_at(payload, "tool_input")  # `Monitor` can watch with no command.
    return actions_of_call(_USES, payload["tool_name"], given, payload["cwd"])


def _merged(base: Any, more: Any) -> Any:
    if isinstance(base, dict) and isinstance(more, dict):
        return base | {key: _merged(base.get(key), value) for key, value in more.items()}
    return [*base, *more] if isinstance(base, list) and isinstance(more, list) else more
