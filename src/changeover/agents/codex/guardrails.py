"""How Codex enforces another agent's rules: by the guard hook, by its sandbox, and by leaving tools out.

A rule goes to the sandbox only if a sandbox held it at home, since there it would stop an app too.
"""

from collections.abc import Iterator, Sequence

from changeover.agents.codex import AGENT
from changeover.agents.codex.layers import Layers, as_options, layers_of, overrides_in, why_hooks_are_off
from changeover.agents.codex.sandbox import can_hold
from changeover.agents.engine.arguments import without_options
from changeover.agents.engine.enforcing import Lapse, Seat
from changeover.agents.engine.tool_calls import Use, actions_of_call
from changeover.fastpath.values import object_at, objects_in, text
from changeover.guardrails.patterns import matches_name
from changeover.guardrails.rules import (
    MCP_PREFIX,
    SUBAGENTS,
    WEB_SEARCH,
    Action,
    Guardrails,
    Rule,
)
from changeover.system.stored import Json

_USES = {
    "Bash": Use("runs", ["command"]),
    "apply_patch": Use("patches", ["command"]),
    "view_image": Use("reads", ["path"]),
}


def unenforced(needed: Guardrails, seat: Seat) -> Lapse | None:
    layers = layers_of(AGENT.home(seat.env), seat.args, seat.folder)
    hooked = Guardrails.of(r for r in for_the_hook(needed) if not can_hold(r) and _has_tool(layers, r))
    if not hooked:
        return None
    cause = why_hooks_are_off(layers) or (seat.executable and _why_hooks_do_not_load(seat.executable, seat))
    return Lapse(hooked, cause) if cause else None


def for_the_hook(guardrails: Guardrails) -> Guardrails:
    """All but the rules that are kept by leaving a tool out. It denies those that ask, as it cannot ask."""
    return Guardrails.of(
        rule
        for rule in guardrails
        if (rule.kind, rule.sandboxed) != ("domain", False) and _tool_of(rule) not in (WEB_SEARCH, SUBAGENTS)
    )


def with_tools_denied(args: Sequence[str], guardrails: Guardrails, layers: Layers) -> list[str]:
    """`args` with the tools turned off that no hook sees (0.177.4)."""
    tools, settings = set(map(_tool_of, guardrails)), dict[str, object]()
    if WEB_SEARCH in tools:
        settings["web_search"] = "disabled"
    elif any(rule.kind == "domain" for rule in guardrails) and layers.config.get("web_search") != "disabled":
        settings["web_search"] = "cached"  # A live search fetches pages, and takes no list of denied domains.
    if SUBAGENTS in tools:
        settings["agents.enabled"] = False
    if any(rule.kind == "command" or (rule.is_about_paths and not can_hold(rule)) for rule in guardrails):
        # What is typed into a running shell passes no hook. Without a terminal, nothing can be typed.
        settings["features.unified_exec_tty"] = False
    return [*without_options(args, ["--search"] if "web_search" in settings else []), *as_options(settings)]


def actions(payload: Json) -> Iterator[Action]:
    # `cwd` is the call's own `workdir`, if it has one.
    tool, given = payload["tool_name"], object_at(payload, "tool_input")
    yield from actions_of_call(_USES, tool, given, payload["cwd"])
    if "mcp_resource" in tool and (server := text(given.get("server"))):
        yield Action("tool", f"{MCP_PREFIX}{server}__{tool}")


def _tool_of(rule: Rule) -> str | None:
    return rule.pattern if rule.kind == "tool" else None


def _has_tool(layers: Layers, rule: Rule) -> bool:
    servers = object_at(layers.config, "mcp_servers")
    return rule.server is None or any(matches_name(rule.server, name) for name in servers)


def _why_hooks_do_not_load(executable: str, seat: Seat) -> str | None:
    """Offer Codex a hook as a launch would, and see whether it is listed. A policy can drop it."""
    from changeover.agents.codex.app_server import ask
    from changeover.agents.codex.hooks import trusted_options

    probe = {"PreToolUse": [{"hooks": [{"type": "command", "command": "changeover"}]}]}
    options = [*trusted_options(probe), *(word for each in overrides_in(seat.args) for word in ("-c", each))]
    places = objects_in(ask(executable, seat.env, "hooks/list", options, cwds=[seat.folder]).get("data"))
    if not places:
        return "Codex did not say whether it would run our hooks"
    ours = (hook for hook in objects_in(places[0].get("hooks")) if hook.get("source") == "sessionFlags")
    is_loaded = any(hook.get("enabled") and hook.get("trustStatus") == "trusted" for hook in ours)
    return None if is_loaded else "your organisation's policy turns our hooks off in Codex"
