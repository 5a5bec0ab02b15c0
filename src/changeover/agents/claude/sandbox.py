"""Claude Code's sandbox, which holds a rule against every program that a command starts (2.1.358)."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from changeover.agents.claude.layers import Layer
from changeover.agents.engine.settings import texts_in
from changeover.fastpath.values import object_at
from changeover.guardrails.patterns import as_glob, joined, matches_path
from changeover.guardrails.rules import Guardrails, Rule
from changeover.system.programs import find_program

# What it is given where we turn it on, so that it narrows no more than the rules ask for.
_OTHERWISE_OPEN = {
    "enabled": True,
    "autoAllowBashIfSandboxed": False,
    "filesystem": {"allowWrite": ["/"]},
    "network": {"allowedDomains": ["*"], "allowAllUnixSockets": True, "allowLocalBinding": True},
}


def binds_programs(layers: Sequence[Layer]) -> bool:
    """Whether the sandbox is at work. It then takes in the `Read` and `Edit` rules too."""
    return _is_enabled(layers) and _is_available(os.environ)


def sandbox_rules(layers: Sequence[Layer]) -> Iterator[Rule]:
    if not _is_enabled(layers):
        return
    allowed = [pattern for layer in layers for pattern in _paths(layer, "allowRead")]
    for layer in layers:
        for pattern in _paths(layer, "denyRead"):
            spared = tuple(path for path in allowed if matches_path(pattern, path))
            yield Rule("read", pattern, sandboxed=True, exceptions=spared)
        yield from (Rule("edit", pattern, sandboxed=True) for pattern in _paths(layer, "denyWrite"))
        for domain in texts_in(object_at(layer.settings, "sandbox", "network").get("deniedDomains")):
            yield Rule("domain", domain.lower(), sandboxed=True)


def sandbox_settings(guardrails: Guardrails, layers: Sequence[Layer], env: Mapping[str, str]) -> list[Any]:
    """The `sandbox` settings to add for those of `guardrails` that a sandbox held at home."""
    rules = [rule for rule in guardrails if rule.sandboxed]
    if not (rules and _is_available(env)):
        return []
    reads = [rule for rule in rules if rule.kind == "read"]
    filesystem = {
        "denyRead": [as_glob(rule.pattern) for rule in reads],
        "allowRead": [as_glob(path) for rule in reads for path in rule.exceptions],
        "denyWrite": [as_glob(rule.pattern) for rule in rules if rule.kind == "edit" and not rule.exceptions],
    }
    network = {"deniedDomains": [rule.pattern for rule in rules if rule.kind == "domain"]}
    denials = {"allowUnsandboxedCommands": False, "filesystem": filesystem, "network": network}
    return [denials] if _is_enabled(layers) else [denials, _OTHERWISE_OPEN]


def _is_enabled(layers: Sequence[Layer]) -> bool:
    choices = (object_at(layer.settings, "sandbox").get("enabled") for layer in reversed(layers))
    return next((choice for choice in choices if choice is not None), False) is True


def _is_available(env: Mapping[str, str]) -> bool:
    has_tools = all(find_program(name, env.get("PATH")) for name in ("bwrap", "socat"))
    return sys.platform == "darwin" or (sys.platform == "linux" and has_tools)


def _paths(layer: Layer, key: str) -> Iterator[str]:
    """Here, unlike in a permission rule, `/path` is absolute."""
    for path in texts_in(object_at(layer.settings, "sandbox", "filesystem").get(key)):
        if path == "~" or path.startswith("~/"):
            yield joined(os.path.expanduser("~"), path[1:])
        else:
            yield joined("/" if path.startswith("/") else layer.anchor, path)
