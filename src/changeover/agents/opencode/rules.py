"""OpenCode's `permission` settings, read into neutral rules (1.19.5). The last entry that matches wins."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from changeover.agents.engine.arguments import option_value
from changeover.agents.engine.settings import folders_down_to, json_in, merged, parse_jsonc, settings_text
from changeover.agents.opencode import MANAGED_FOLDER
from changeover.fastpath.values import object_at, text
from changeover.guardrails.patterns import joined, literal_path, matches_path, matches_text
from changeover.guardrails.precedence import Entry, in_force
from changeover.guardrails.rules import MCP_PREFIX, SUBAGENTS, WEB_SEARCH, Guardrails, Rule
from changeover.system.stored import Json

_FILES = ("opencode.json", "opencode.jsonc")
_EDITING_TOOLS = ("write", "edit", "patch")


def read(home: str, args: Sequence[str], folder: str) -> Guardrails:
    folders = folders_down_to(folder)
    config, agent_folders = merged_config(folders)
    name = option_value(args, "--agent") or text(config.get("default_agent")) or "build"
    agents = [object_at(config, key, name) for key in ("agent", "mode")]
    for place in agent_folders:
        agents += (_front_matter(os.path.join(place, each, f"{name}.md")) for each in ("agent", "agents"))
    permissions = [*_permissions(config), *_permissions(merged(*agents))]
    rules = in_force(_entries(permissions, folders[0], list(object_at(config, "mcp"))))
    # Asking about every command or edit is how OpenCode spells the approval mode that others start in.
    kept = (rule for rule in rules if not (rule.asks and rule.pattern in ("*", "/**")))
    return Guardrails.of([*kept, *_outside_rules(permissions, folders[0])])


def rule_arguments(args: Sequence[str], folder: str) -> list[str]:
    return [f"--agent={name}"] if (name := option_value(args, "--agent")) else []


def merged_config(folders: Sequence[str]) -> tuple[Json, list[str]]:
    """The merged settings, and the folders that may define agents."""
    env = os.environ
    users = os.path.join(env.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "opencode")
    projects = [] if env.get("OPENCODE_DISABLE_PROJECT_CONFIG", "").lower() in ("1", "true") else folders
    own = [os.path.join(each, ".opencode") for each in (*reversed(projects), os.path.expanduser("~"))]
    own += filter(None, [env.get("OPENCODE_CONFIG_DIR")])
    paths = [
        *(os.path.join(users, name) for name in ("config.json", *_FILES)),
        env.get("OPENCODE_CONFIG", ""),
        *(os.path.join(each, name) for each in (*projects, *own) for name in _FILES),
    ]
    layers = [
        *map(json_in, paths),
        parse_jsonc(env.get("OPENCODE_CONFIG_CONTENT", "")),
        *(json_in(os.path.join(MANAGED_FOLDER, name)) for name in _FILES),
        {"permission": parse_jsonc(env.get("OPENCODE_PERMISSION", ""))},
    ]
    return merged(*map(_with_permission_table, layers)), [users, *own]


def _with_permission_table(settings: Json) -> Json:
    is_one_word = isinstance(settings.get("permission"), str)
    return settings | {"permission": {"*": settings["permission"]}} if is_one_word else settings


def _front_matter(path: str) -> Json:
    found = re.match(r"---\s*\n(.*?)\n---", settings_text(path), re.DOTALL)
    if not found:
        return {}
    from ruamel.yaml import YAML  # Few users have such a file.
    from ruamel.yaml.error import YAMLError

    # OpenCode takes a colon in a description that YAML does not, so only the keys that matter are parsed.
    parts = re.findall(r"^(?:permission|tools):.*(?:\n(?:[ #].*|$))*", found[1], re.MULTILINE)
    try:
        return object_at(YAML(typ="safe").load("\n".join(parts)))
    except YAMLError:
        return {}


def _permissions(settings: Json) -> Iterator[tuple[str, str, object]]:
    """The tool, the pattern and the action of each entry, in order. `tools` is the older spelling."""
    tools = object_at(settings, "tools").items()
    older = {"edit" if tool in _EDITING_TOOLS else tool: "allow" if on else "deny" for tool, on in tools}
    for tool, rules in (older | object_at(_with_permission_table(settings), "permission")).items():
        for pattern, action in rules.items() if isinstance(rules, dict) else [("*", rules)]:
            yield str(tool), re.sub(r"^\$HOME", "~", str(pattern)), action


def _entries(
    permissions: Sequence[tuple[str, str, object]], root: str, servers: list[str]
) -> Iterator[Entry]:
    for tools, pattern, action in permissions:
        path = _path_pattern(pattern, root)
        meanings = {
            "bash": Rule("command", pattern),
            "read": Rule("read", path, partial=True),
            "edit": Rule("edit", path, partial=True),
            "webfetch": Rule("domain", re.sub(r"^[\w*]+://|/.*", "", pattern).lower()),
        }
        if pattern == "*":
            meanings |= {"websearch": Rule("tool", WEB_SEARCH), "task": Rule("tool", SUBAGENTS)}
        rules = [rule for tool, rule in meanings.items() if matches_text(tools, tool)]
        for server in servers:
            if tools.startswith(f"{server}_"):
                rules.append(Rule("tool", f"{MCP_PREFIX}{server}_{tools.removeprefix(server)}"))
            elif matches_text(tools, f"{server}_"):
                rules.append(Rule("tool", f"{MCP_PREFIX}{server}__*"))
        if action in ("allow", "deny") or (action == "ask" and tools != "*"):
            yield from ((rule, action) for rule in rules)


def _outside_rules(permissions: Sequence[tuple[str, str, object]], root: str) -> list[Rule]:
    """What `external_directory` denies. It asks by default, so an entry that asks says nothing new."""
    entries: list[Entry] = []
    for kind in ("read", "edit"):
        entries += (
            (Rule(kind, _path_pattern(pattern, root), partial=True), "deny" if action == "deny" else "allow")
            for tool, pattern, action in permissions
            if tool == "external_directory"
        )
    inside = tuple(map(literal_path, (root, "/dev", tempfile.gettempdir())))
    return [
        replace(rule, exceptions=(*rule.exceptions, *inside)) if matches_path(rule.pattern, root) else rule
        for rule in in_force(entries)
    ]


def _path_pattern(written: str, root: str) -> str:
    """OpenCode's `*` also crosses slashes."""
    if not written.strip("*"):
        return "/**"
    name = os.path.expanduser(re.sub(r"/\*+$", "", written))
    parts = [re.sub(r"\*+", "*", part) for part in name.split("/")]
    deep = "/".join("**" if part == "*" else f"**/{part}" if part.startswith("*") else part for part in parts)
    return joined("/" if name.startswith("/") else root, deep)
