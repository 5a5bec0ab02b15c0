"""Gemini CLI's policy files, tool settings and `.geminiignore`, read into neutral rules (0.72.0)."""

import glob
import os
import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from changeover.agents.engine.enforcing import Seat
from changeover.agents.engine.settings import files_in, json_in, parse_toml, settings_text, texts_in
from changeover.agents.gemini import AGENT, SYSTEM_FOLDER, configuration
from changeover.agents.gemini.command_line import COMMAND_LINE
from changeover.fastpath.values import count, object_at, objects_in, text
from changeover.guardrails.expressions import as_wildcards
from changeover.guardrails.patterns import joined, literal_text
from changeover.guardrails.precedence import Decision, Entry, ignored_paths, in_force
from changeover.guardrails.rules import (
    FILE_CREATION,
    FILE_EDITING,
    MCP_PREFIX,
    SUBAGENTS,
    WEB_SEARCH,
    Guardrails,
    Kind,
    Rule,
)
from changeover.system.stored import Json

SHELL = "run_shell_command"
# What the loss of a whole tool means to another agent.
WHOLE_TOOLS = {
    SHELL: Rule("command", "*"),
    "write_file": Rule("tool", FILE_CREATION),
    "replace": Rule("tool", FILE_EDITING),
    "web_fetch": Rule("domain", "*"),
    "google_web_search": Rule("tool", WEB_SEARCH),
    "invoke_agent": Rule("tool", SUBAGENTS),
}
_CLASS_NAMES = {
    "ShellTool": SHELL,
    "WriteFileTool": "write_file",
    "EditTool": "replace",
    "WebFetchTool": "web_fetch",
    "WebSearchTool": "google_web_search",
}
_PATH_TOOLS: dict[str, Kind] = {"read_file": "read", "write_file": "edit", "replace": "edit"}
_DECISIONS: dict[object, Decision] = {"allow": "allow", "ask_user": "ask", "deny": "deny"}
_EXTENSION_TIER, _USER_TIER, _ADMIN_TIER = 2000, 4000, 5000

Ranked = tuple[int, Entry]


def read(home: str, args: Sequence[str], folder: str) -> Guardrails:
    seat = Seat({**os.environ, AGENT.home_variable or "": os.path.dirname(home)}, args, folder)
    layers = configuration.layers_in_force(seat)
    extensions = glob.glob(os.path.join(glob.escape(home), "extensions", "*"))
    tiers = {
        _EXTENSION_TIER: [os.path.join(each, "policies") for each in extensions],
        _USER_TIER: _paths(args, "--policy", folder) or configuration.policy_paths(seat),
        _ADMIN_TIER: admin_paths(seat),
    }
    ranked = [each for tier, paths in tiers.items() for each in _policy_entries(tier, paths, folder)]
    manifests = [json_in(os.path.join(each, "gemini-extension.json")) for each in extensions]
    ranked += _settings_entries(layers, manifests)
    rules = in_force(entry for _, entry in sorted(ranked, key=lambda each: each[0]))
    # It asks about each of these tools by default, so a rule that only says so again is not the user's wall.
    rules = [
        r for r in rules if not (r.asks and replace(r, asks=False, exceptions=()) in WHOLE_TOOLS.values())
    ]
    return Guardrails.of([*rules, *_ignored(layers, folder)])


def rule_arguments(args: Sequence[str], folder: str) -> list[str]:
    options = ("--policy", "--admin-policy")
    return [f"{option}={path}" for option in options for path in _paths(args, option, folder)]


def admin_paths(seat: Seat) -> list[str]:
    """Policies in the system's folder shut out those that an argument or a setting names."""
    if system := files_in(os.path.join(SYSTEM_FOLDER, "policies"), ".toml"):
        return system
    layers = configuration.layers_in_force(seat)
    listed = [path for layer in layers for path in texts_in(layer.get("adminPolicyPaths"))]
    return _paths(seat.args, "--admin-policy", seat.folder) or listed


def policies_in(paths: Sequence[str], folder: str) -> Iterator[tuple[str, Json]]:
    """Each rule in these files and folders, with the file that holds it."""
    for path in (os.path.join(folder, os.path.expanduser(each)) for each in paths):
        for file in files_in(path, ".toml") or [path]:
            yield from ((file, rule) for rule in objects_in(parse_toml(settings_text(file)).get("rule")))


def _paths(args: Sequence[str], option: str, folder: str) -> list[str]:
    names = (name.strip() for value in COMMAND_LINE.values(args, option) for name in value.split(","))
    return [os.path.join(folder, os.path.expanduser(name)) for name in names if name]


def _policy_entries(tier: int, paths: Sequence[str], folder: str) -> Iterator[Ranked]:
    for file, policy in policies_in(paths, folder):
        decision = _DECISIONS.get(text(policy.get("decision")))
        if not decision or policy.get("modes") == ["plan"] or "subagent" in policy:
            continue
        if decision == "allow" and (tier == _EXTENSION_TIER or "toolAnnotations" in policy):
            continue
        for tool in _one_or_more(policy.get("toolName")) or ["*"]:
            rules = _meaning(tool, policy, folder)
            for rule in [Rule("unknown", file)] if rules is None else rules:
                yield tier + (count(policy.get("priority")) or 0), (rule, decision)


def _meaning(tool: str, policy: Json, folder: str) -> list[Rule] | None:
    """None if the policy says something that a neutral rule cannot."""
    expression = text(policy.get("argsPattern"))
    if prefixes := _one_or_more(policy.get("commandPrefix")):
        return [Rule("command", f"{literal_text(prefix.strip())} *") for prefix in prefixes]
    if command := text(policy.get("commandRegex")):
        tool, expression = SHELL, f'"command":"(?:{command})'
    if "toolAnnotations" in policy:
        return None
    if server := text(policy.get("mcpName")):
        return None if expression else [Rule("tool", f"{MCP_PREFIX}{server}__{tool}")]
    if not expression:
        return _whole(tool)
    if tool not in (SHELL, "web_fetch", "*", *_PATH_TOOLS) and not tool.startswith("mcp_"):
        return []  # No other agent has this tool.
    texts = as_wildcards(expression)
    tools = (SHELL, "read_file", "replace") if tool == "*" else (tool,)
    if texts is None or tool.startswith("mcp_"):
        return None
    return [rule for each in texts for name in tools if (rule := _about_argument(name, each, folder))]


def _about_argument(tool: str, wildcards: str, folder: str) -> Rule | None:
    """`wildcards` match somewhere in the JSON of a call's arguments."""
    named = re.fullmatch(r'\**"(\w+)": ?"(.*)', wildcards, re.DOTALL)
    if named and (named[1] == "command") != (tool == SHELL):
        return None
    value = named[2] if named else f"*{wildcards}"
    value = re.sub(r"\*+", "*", value.removesuffix('"') if value.endswith('"') else f"{value}*")
    if tool == SHELL:
        return Rule("command", value)
    if tool == "web_fetch":
        host = re.sub(r"^.*://|/.*", "", value).rstrip("*")
        return Rule("domain", re.sub(r"^\*\.?", "*", host).lower() or "*")
    anchor, name = ("/", value) if value.startswith("/") else (folder, re.sub(r"^\*/?", r"**/\g<0>", value))
    return Rule(_PATH_TOOLS[tool], joined(anchor, name.replace("**/*/", "**/")), partial=True)


def _whole(tool: str) -> list[Rule]:
    """For a tool as settings name it, which for the shell may be with a prefix in brackets."""
    name, _, prefix = tool.removesuffix(")").partition("(")
    name = _CLASS_NAMES.get(name, name)
    if prefix:
        return [Rule("command", f"{literal_text(prefix)} *", partial=True)] if name == SHELL else []
    if name == "*":
        return [*WHOLE_TOOLS.values(), Rule("tool", f"{MCP_PREFIX}*")]
    if name.startswith("mcp_"):
        return [Rule("tool", MCP_PREFIX + name.removeprefix("mcp_").replace("_", "__", 1))]
    return [WHOLE_TOOLS.get(name) or Rule("tool", name, agent=AGENT.name)]


def _settings_entries(layers: Sequence[Json], manifests: Sequence[Json]) -> Iterator[Ranked]:
    """The ranks are those that Gemini CLI gives each setting among the user's policies."""

    def listed(*keys: str) -> list[str]:
        return [name for layer in layers for name in texts_in(object_at(layer, *keys[:-1]).get(keys[-1]))]

    core = listed("tools", "core")
    excluded = [*listed("tools", "exclude"), *(t for m in manifests for t in texts_in(m.get("excludeTools")))]
    settings: list[tuple[int, Decision, Sequence[str]]] = [
        (240, "deny", list(WHOLE_TOOLS) if core else []),
        (250, "allow", core),
        (300, "allow", listed("tools", "allowed")),
        (350, "ask", listed("tools", "confirmationRequired")),
        (400, "deny", excluded),
    ]
    for rank, decision, tools in settings:
        yield from ((_USER_TIER + rank, (rule, decision)) for tool in tools for rule in _whole(tool))
    servers = [Rule("tool", f"{MCP_PREFIX}{name}__*") for name in listed("mcp", "excluded")]
    for name in dict.fromkeys(name for layer in layers for name in object_at(layer, "mcpServers")):
        start = f"{MCP_PREFIX}{name}__"
        servers += (Rule("tool", start + tool) for tool in listed("mcpServers", name, "excludeTools"))
        if included := listed("mcpServers", name, "includeTools"):
            servers.append(Rule("tool", f"{start}*", exceptions=tuple(start + tool for tool in included)))
    yield from ((_USER_TIER + 900, (rule, "deny")) for rule in servers)


def _ignored(layers: Sequence[Json], folder: str) -> list[Rule]:
    filtering = {
        k: v for layer in reversed(layers) for k, v in object_at(layer, "context", "fileFiltering").items()
    }
    names = [] if filtering.get("respectGeminiIgnore") is False else [".geminiignore"]
    names += texts_in(filtering.get("customIgnoreFilePaths"))
    return ignored_paths("\n".join(settings_text(os.path.join(folder, name)) for name in names), folder)


def _one_or_more(value: object) -> list[str]:
    return [value] if isinstance(value, str) else texts_in(value)
