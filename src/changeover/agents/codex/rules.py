"""What the user or their organisation denied to Codex, read into neutral rules (0.177.4)."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from changeover.agents.codex.layers import ADMIN_FOLDER, Layers, layers_of, overrides_in, project_folders
from changeover.agents.codex.sandbox import LEVEL_FLAGS, level_in, profile_rules, required_rules
from changeover.agents.engine.arguments import option_values
from changeover.agents.engine.enforcing import files_in, settings_text, texts_in
from changeover.fastpath.values import object_at, objects_in
from changeover.guardrails.patterns import literal_text
from changeover.guardrails.rules import MCP_PREFIX, SUBAGENTS, WEB_SEARCH, Guardrails, Rule

# A config with none of these words has no rules.
_RULE_WORDS = re.compile(
    r"permissions|prefix_rules|web_search|abled_tools|approval_mode|shell_tool|agents?\b"
)
# The keys that `read` looks at. Others, such as an MCP server's `env`, may hold secrets.
_RULE_KEY = re.compile(
    r"\s*(default_permissions|permissions\b[^=]*|sandbox_mode|web_search|agents\.enabled|features\.\w+"
    r"|mcp_servers\.[^=]+(abled_tools|approval_mode))\s*="
)
_MAX_PREFIXES = 10_000


def read(home: str, args: Sequence[str], folder: str) -> Guardrails:
    layers = layers_of(home, args, folder, about=_RULE_WORDS)
    own = [] if "--ignore-rules" in args else [home, *project_folders(folder)]
    paths = (
        path for each in (ADMIN_FOLDER, *own) for path in files_in(os.path.join(each, "rules"), ".rules")
    )
    rules = [rule for path in paths for rule in _rules_in_file(path)]
    for requirements in layers.requirements:
        for entry in objects_in(object_at(requirements, "rules").get("prefix_rules")):
            pattern = [word.get("token") or word.get("any_of") for word in objects_in(entry.get("pattern"))]
            rules += _commands(pattern, entry.get("decision"))
        rules += required_rules(requirements, folder)
    if level_in(args) is None:  # Such a flag sets the permission profile aside.
        rules += profile_rules(layers, folder)
    return Guardrails.of([*rules, *_tools(layers)])


def rule_arguments(args: Sequence[str], folder: str) -> list[str]:
    kept = [word for word in args if word in ("--ignore-rules", "--ignore-user-config", *LEVEL_FLAGS)]
    kept += [f"--profile={name}" for name in option_values(args, "-p", "--profile")]
    kept += [f"--sandbox={mode}" for mode in option_values(args, "-s", "--sandbox")]
    return [*kept, *(f"--config={each}" for each in overrides_in(args) if _RULE_KEY.match(each))]


def _rules_in_file(path: str) -> list[Rule]:
    source = settings_text(path)
    if "forbidden" not in source and "prompt" not in source:
        return []  # Codex writes the user's approvals into such a file too.
    from changeover.agents.codex.starlark import prefix_rules

    try:
        calls = prefix_rules(source)
        return [rule for call in calls for rule in _commands(call["pattern"], call.get("decision"))]
    except (ValueError, KeyError, TypeError):
        return [Rule("unknown", path)]


def _commands(pattern: list[Any], decision: object) -> list[Rule]:
    """Each word of a pattern is a string, or a list of alternatives."""
    if decision not in ("forbidden", "prompt") or not pattern:
        return []
    choices = [[word] if isinstance(word, str) else texts_in(word) for word in pattern]
    if math.prod(map(len, choices)) > _MAX_PREFIXES:
        return [Rule("unknown", "a prefix rule with too many alternatives")]
    prefixes = (literal_text(" ".join(words)) for words in product(*choices))
    return [Rule("command", f"{prefix} *", asks=decision == "prompt") for prefix in prefixes]


def _tools(layers: Layers) -> Iterator[Rule]:
    config = layers.config
    allowed_searches = (each.get("allowed_web_search_modes") for each in layers.requirements)
    if config.get("web_search") == "disabled" or any(
        modes in ([], ["disabled"]) for modes in allowed_searches
    ):
        yield Rule("tool", WEB_SEARCH)
    if object_at(config, "agents").get("enabled") is False:
        yield Rule("tool", SUBAGENTS)
    if object_at(config, "features").get("shell_tool") is False:
        yield Rule("command", "*")
    for name in object_at(config, "mcp_servers"):
        server, prefix = object_at(config, "mcp_servers", name), f"{MCP_PREFIX}{name}__"
        yield from (Rule("tool", prefix + tool) for tool in texts_in(server.get("disabled_tools")))
        if "enabled_tools" in server:
            enabled = tuple(prefix + tool for tool in texts_in(server["enabled_tools"]))
            yield Rule("tool", f"{prefix}*", exceptions=enabled)
        for tool in object_at(server, "tools"):
            if object_at(server, "tools", tool).get("approval_mode") == "prompt":
                yield Rule("tool", prefix + tool, asks=True)
