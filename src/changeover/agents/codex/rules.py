"""What the user or their organisation denied to Codex, read into neutral rules (0.177.4)."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from msgspec.structs import replace

from changeover.agents.codex import ADMIN_FOLDER
from changeover.agents.codex.layers import (
    Layers,
    as_options,
    is_trusted,
    layers_of,
    overrides_in,
    parse_override,
    project_folders,
)
from changeover.agents.codex.sandbox import LEVEL_FLAGS, level_in, profile_rules, required_rules
from changeover.agents.engine.arguments import option_values
from changeover.agents.engine.settings import files_in, merged, settings_text, texts_in
from changeover.fastpath.values import object_at, objects_in
from changeover.guardrails.patterns import literal_text
from changeover.guardrails.rules import MCP_PREFIX, SUBAGENTS, WEB_SEARCH, Guardrails, Rule
from changeover.system.stored import Json

# A config with none of these words has no rules.
_RULE_WORDS = re.compile(
    r"permissions|prefix_rules|web_search|abled_tools|approval_mode|shell_tool|agents?\b"
)
_RULE_KEYS = ("default_permissions", "permissions", "projects", "sandbox_mode", "web_search")
_RULE_KEYS_IN_TABLES = {"agents": ("enabled",), "features": ("shell_tool",)}
_SERVER_KEYS = ("disabled_tools", "enabled_tools", "tools")
_MAX_PREFIXES = 10_000


def read(home: str, args: Sequence[str], folder: str) -> Guardrails:
    layers = layers_of(home, args, folder, about=_RULE_WORDS)
    rules = _rules_under(ADMIN_FOLDER)
    if "--ignore-rules" not in args:
        rules += [*_rules_under(home), *_project_rules(home, args, folder)]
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
    settings = _rule_settings(merged(*map(parse_override, overrides_in(args))))
    return [*kept, *as_options(settings)]


def _rule_settings(overrides: Json) -> Json:
    """The part of `overrides` that `read` looks at. The rest, such as a server's `env`, may hold secrets."""
    settings = _only(overrides, _RULE_KEYS)
    for name, keys in _RULE_KEYS_IN_TABLES.items():
        settings[name] = _only(overrides.get(name), keys)
    servers = object_at(overrides, "mcp_servers").items()
    settings["mcp_servers"] = {name: kept for name, entry in servers if (kept := _only(entry, _SERVER_KEYS))}
    return {key: value for key, value in settings.items() if value != {}}


def _only(table: object, keys: Sequence[str]) -> Json:
    return {key: value for key, value in object_at(table).items() if key in keys}


def _project_rules(home: str, args: Sequence[str], folder: str) -> list[Rule]:
    """An account loads these only if it trusts the project, so otherwise they must be given to it."""
    rules = [rule for each in project_folders(folder) for rule in _rules_under(each)]
    if rules and not is_trusted(layers_of(home, args, folder).config, folder):
        return [replace(rule, partial=True) for rule in rules]
    return rules


def _rules_under(folder: str) -> list[Rule]:
    paths = files_in(os.path.join(folder, "rules"), ".rules")
    return [rule for path in paths for rule in _rules_in_file(path)]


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
