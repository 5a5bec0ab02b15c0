"""Grok Build's permission rules: read into neutral ones, and given to one launch with `--deny` (1.0.41)."""

import os
import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from changeover.agents.engine.arguments import option_value, option_values
from changeover.agents.engine.enforcing import Lapse, Seat, beyond_plain_patterns, lapse_of
from changeover.agents.engine.settings import (
    folders_down_to,
    json_in,
    merged,
    parse_toml,
    settings_text,
    texts_in,
)
from changeover.agents.grok import ADMIN_FOLDER, CLAUDES_POLICY
from changeover.fastpath.values import object_at, objects_in, text
from changeover.guardrails.patterns import joined, literal_path
from changeover.guardrails.rules import (
    FILE_CREATION,
    FILE_EDITING,
    MCP_PREFIX,
    SUBAGENTS,
    WEB_SEARCH,
    Guardrails,
    Rule,
)
from changeover.system.stored import Json

_DENYING_OPTIONS = ("--deny", "--disallowedTools")
_RULE_OPTIONS = (*_DENYING_OPTIONS, "--disallowed-tools", "--tools", "--sandbox")
_NO_WEB = (Rule("tool", WEB_SEARCH), Rule("domain", "*"))
_FLAGS = {"--disable-web-search": _NO_WEB, "--no-subagents": (Rule("tool", SUBAGENTS, partial=True),)}
# What the loss of a whole tool means to another agent.
_TOOLS = {
    "run_terminal_command": Rule("command", "*"),
    "search_replace": Rule("tool", FILE_EDITING),
    "web_search": Rule("tool", WEB_SEARCH),
    "web_fetch": Rule("domain", "*"),
    "Agent": Rule("tool", SUBAGENTS),
}
# Its rules do not tell creating a file from editing one.
_TOOL_ARGUMENTS = {
    WEB_SEARCH: "--deny=WebSearch",
    FILE_CREATION: "--deny=Edit",
    FILE_EDITING: "--deny=Edit",
}


def read(home: str, args: Sequence[str], folder: str) -> Guardrails:
    folders = folders_down_to(folder)
    managed = ("managed_config.toml", "requirements.toml")
    own = [
        _toml(home, "config.toml"),
        *(_toml(each, name) for each in (ADMIN_FOLDER, home) for name in managed),
    ]
    projects = [_toml(each, ".grok", "config.toml") for each in folders]
    claudes = [
        json_in(os.path.join(each, ".claude", name))
        for each in (os.path.expanduser("~"), *folders)
        for name in ("settings.json", "settings.local.json")
        if os.path.isdir(home)  # For a user who has never run Grok Build, they are Claude Code's alone.
    ]
    tables = [{"deny": option_values(args, *_DENYING_OPTIONS)}, *(object_at(c, "permission") for c in own)]
    rules = [rule for table in tables for rule in _rules_in(table, folder)]
    others = [object_at(config, "permission") for config in projects]
    others += (object_at(settings, "permissions") for settings in (*claudes, json_in(CLAUDES_POLICY)))
    # It loads a project's rules only once the project is trusted, and spells paths otherwise than Claude
    # Code. So a launch states these rules again, except where that would turn a question into a denial.
    is_trusted = object_at(_toml(home, "trusted_folders.toml"), "folders", folders[0]).get("trusted") is True
    for rule in (rule for table in others for rule in _rules_in(table, folder)):
        rules.append(replace(rule, partial=not (is_trusted and rule.asks and rule.kind == "command")))
    config = merged(*own)
    return Guardrails.of([*rules, *_lost_tools(config, args), *_sandbox_rules(config, home, args, folder)])


def rule_arguments(args: Sequence[str], folder: str) -> list[str]:
    valued = [f"{option}={value}" for option in _RULE_OPTIONS for value in option_values(args, option)]
    return [*valued, *(flag for flag in _FLAGS if flag in args)]


def unenforced(needed: Guardrails, seat: Seat) -> Lapse | None:
    return lapse_of(needed, beyond_plain_patterns)


def with_guardrails(args: Sequence[str], guardrails: Guardrails, folder: str) -> list[str]:
    """No option asks, so a rule that asks denies."""
    added = dict.fromkeys(word for rule in guardrails for word in _arguments(rule, folder))
    return [*args, *(word for word in added if word not in args)]


def guarding_variables(guardrails: Guardrails) -> dict[str, str]:
    """A headless run ignores `--no-subagents`, but not this. Workflows start subagents too."""
    is_denied = any(map(_is_about_subagents, guardrails))
    return {"GROK_SUBAGENTS": "0", "GROK_WORKFLOWS": "0"} if is_denied else {}


def _is_about_subagents(rule: Rule) -> bool:
    return (rule.kind, rule.pattern) == ("tool", SUBAGENTS)


def _arguments(rule: Rule, folder: str) -> list[str]:
    pattern = rule.pattern
    if rule.exceptions or rule.kind == "unknown" or _is_about_subagents(rule):
        return []
    if rule.kind == "tool":
        return [_TOOL_ARGUMENTS.get(pattern) or f"--deny={pattern}"]
    if rule.kind == "command":
        entries = [f"Bash({glob})" for glob in _command_globs(pattern)]
    elif rule.is_about_paths:
        entries = [f"{rule.kind.title()}({glob})" for glob in _path_globs(pattern, folder)]
    elif "*" in pattern:
        entries = [f"WebFetch(*://{pattern}{rest})" for rest in ("", "/*", ":*")]
    else:
        entries = [f"WebFetch(domain:{pattern})"]
    return [f"--deny={entry.replace(',', '?')}" for entry in entries]  # A comma would start another rule.


def _path_globs(pattern: str, folder: str) -> list[str]:
    """Its search, and a command after `cd`, heed only a relative pattern. None covers a folder's content."""
    globs = []
    for spelling in dict.fromkeys((pattern, pattern.removeprefix(f"{literal_path(folder)}/"))):
        glob = re.sub(r"\\(.)|([{}])", lambda found: f"[{found[1] or found[2]}]", spelling)
        globs += [glob, f"{glob.removesuffix('/**')}/**"]
    return globs


def _command_globs(pattern: str) -> list[str]:
    """A pattern also matches as a prefix, unless brackets around its last character make it a glob alone."""
    glob = re.sub(r"\\([\\*])|([?\[])", lambda found: f"[{found[1] or found[2]}]", pattern)
    whole = re.sub(r"[^*\]!^]$", r"[\g<0>]", glob.removesuffix(" *"))
    return [whole, glob] if glob.endswith(" *") else [whole]


def _rules_in(table: Json, folder: str) -> Iterator[Rule]:
    for action in ("deny", "ask"):
        entries = [
            re.fullmatch(r"([^(]*)(?:\((.*)\))?", e.strip(), re.S) for e in texts_in(table.get(action))
        ]
        pairs = [(entry[1], entry[2]) for entry in entries if entry]
        tables = (each for each in objects_in(table.get("rules")) if each.get("action") == action)
        pairs += ((text(each.get("tool")) or "*", text(each.get("pattern"))) for each in tables)
        for tool, pattern in pairs:
            yield from (replace(r, asks=action == "ask") for r in _meaning(tool, pattern or "*", folder))


def _meaning(tool: str, pattern: str, folder: str) -> Iterator[Rule]:
    if tool.startswith(MCP_PREFIX):
        tool, pattern = "mcp", tool.removeprefix(MCP_PREFIX)
    is_prefix = pattern.endswith(":*") or not re.search(r"[*?\[]", pattern)
    server_and_tool = pattern if "__" in pattern or pattern.endswith("*") else f"{pattern}__*"
    meanings = {
        ("bash",): Rule("command", f"{pattern.removesuffix(':*').rstrip()} *" if is_prefix else pattern),
        ("read",): Rule("read", _path_pattern(pattern, folder)),
        ("edit", "write"): Rule("edit", _path_pattern(pattern, folder)),
        ("mcp", "mcptool"): Rule("tool", MCP_PREFIX + server_and_tool),
        ("websearch",): Rule("tool", WEB_SEARCH),
    }
    if not pattern.startswith("!"):
        yield from (rule for names, rule in meanings.items() if tool.lower() in (*names, "*"))
    if tool.lower() in ("webfetch", "*"):
        host = re.sub(r"^(domain:|[\w*]+://)|/.*", "", pattern).lower()
        yield Rule("domain", host)
        if pattern.startswith("domain:") and "*" not in host:
            yield Rule("domain", f"*.{host}")


def _path_pattern(written: str, folder: str) -> str:
    path = os.path.expanduser(written)
    return "/**" if path == "*" else joined("/" if path.startswith(("/", "**")) else folder, path)


def _lost_tools(config: Json, args: Sequence[str]) -> Iterator[Rule]:
    yield from (rule for flag, rules in _FLAGS.items() if flag in args for rule in rules)
    if config.get("disable_web_search") is True:
        yield Rule("tool", WEB_SEARCH)
    if object_at(config, "subagents").get("enabled") is False:
        yield Rule("tool", SUBAGENTS)
    for server, tools in object_at(config, "disabled_mcp_tools").items():
        yield from (Rule("tool", f"{MCP_PREFIX}{server}__{tool}") for tool in texts_in(tools))
    removed, kept = (
        re.findall(r"[^, ]+", (option_value(args, option) or "").replace("terminal_cmd", "terminal_command"))
        for option in ("--disallowed-tools", "--tools")
    )
    yield from (rule for tool, rule in _TOOLS.items() if tool in removed or (kept and tool not in kept))


def _sandbox_rules(config: Json, home: str, args: Sequence[str], folder: str) -> Iterator[Rule]:
    """What the selected profile denies, if it is one that the user wrote."""
    chosen = option_value(args, "--sandbox") or os.environ.get("GROK_SANDBOX")
    if name := chosen or text(object_at(config, "sandbox").get("profile")):
        profiles = merged(_toml(folder, ".grok", "sandbox.toml"), _toml(home, "sandbox.toml"))
        for path in texts_in(object_at(profiles, "profiles", name).get("deny")):
            pattern = joined("/" if path.startswith(("/", "~")) else folder, os.path.expanduser(path))
            yield from (Rule("read", pattern, sandboxed=True), Rule("edit", pattern, sandboxed=True))


def _toml(*path: str) -> Json:
    return parse_toml(settings_text(os.path.join(*path)))
