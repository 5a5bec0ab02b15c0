"""Claude Code's permission rules, read into neutral ones and written from them (2.1.358)."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Any

from msgspec.structs import replace

from changeover.agents.claude import AGENT
from changeover.agents.claude.layers import Layer, given_layer, is_policy, layers_of
from changeover.agents.claude.sandbox import binds_programs, sandbox_rules
from changeover.agents.engine.arguments import option_value
from changeover.agents.engine.settings import texts_in
from changeover.fastpath.values import object_at
from changeover.guardrails.patterns import joined, literal_text, matches_path, matches_text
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
from changeover.system.stored import serialize

_DENYING_OPTIONS = ("--disallowedTools", "--disallowed-tools")
_SHELL_TOOLS = ("Bash", "PowerShell") if sys.platform == "win32" else ("Bash",)
# What the loss of a whole tool means to another agent.
_WHOLE_TOOLS = {
    "Bash": Rule("command", "*"),
    "Edit": Rule("tool", FILE_EDITING),
    "Write": Rule("tool", FILE_CREATION),
    "WebFetch": Rule("domain", "*"),
    "WebSearch": Rule("tool", WEB_SEARCH),
    "Agent": Rule("tool", SUBAGENTS),
}
_FORMER_NAMES = {"Task": "Agent"}
# Claude Code now only warns of a path on `Write` or `MultiEdit`, but what the user meant by it is plain.
_PATH_TOOLS: dict[str, Kind] = {"Read": "read", "Edit": "edit", "Write": "edit", "MultiEdit": "edit"}
_RULE = r"(?s)([^(]+)\((.*)\)"
_LISTED_RULE = r"(?:[^\s,(]|\((?:[^()]|\([^()]*\))*\))+"


def read(home: str, args: Sequence[str], folder: str) -> Guardrails:
    layers = layers_of(home, args, folder)
    typed = {"deny": _listed(args, *_DENYING_OPTIONS)}
    sources = [*layers, Layer({"permissions": typed}, folder)]
    if is_policy(layers, "allowManagedPermissionRulesOnly"):
        sources = [layer for layer in layers if layer.is_managed]
    rules = [rule for layer in sources for key in ("deny", "ask") for rule in _rules_in(layer, key, folder)]
    if rules and binds_programs(layers):
        rules = [replace(r, sandboxed=r.is_about_paths and not r.asks) for r in rules]
    return Guardrails.of([*rules, *_unlisted_tools(args), *sandbox_rules(layers)])


def rule_arguments(args: Sequence[str], folder: str) -> list[str]:
    kept = [f"--disallowedTools={rule}" for rule in _listed(args, *_DENYING_OPTIONS)]
    if (tools := chosen_tools(args)) is not None:
        kept.append(f"--tools={','.join(tools)}")
    if "--restricted" in args:
        kept.append("--restricted")
    if (sources := option_value(args, "--setting-sources")) is not None:
        kept.append(f"--setting-sources={sources}")
    for option in ("--settings", "--managed-settings"):
        value = option_value(args, option) or ""
        if value.lstrip().startswith("{") and (layer := given_layer(value, folder)):
            keys = ("permissions", "sandbox", "allowManagedPermissionRulesOnly")
            kept.append(f"{option}={serialize({k: v for k, v in layer.settings.items() if k in keys})}")
        elif value:
            kept.append(f"{option}={os.path.join(folder, value)}")
    return kept


def spellings(rule: Rule) -> list[str]:
    """`rule` as entries of `permissions`. There are none for a rule that has exceptions."""
    if rule.exceptions or rule.kind == "unknown":
        return []
    if whole := [name for name, meaning in _WHOLE_TOOLS.items() if meaning == replace(rule, asks=False)]:
        return list(_SHELL_TOOLS) if rule.kind == "command" else whole
    content = re.sub(r"[\\()]", r"\\\g<0>", rule.pattern)
    if rule.kind == "command":
        return [f"{tool}({content})" for tool in _SHELL_TOOLS]
    if rule.is_about_paths:
        return [f"{rule.kind.title()}(/{content})"]
    return [f"WebFetch(domain:{content})" if rule.kind == "domain" else rule.pattern]


def with_absolute_rules(layer: Layer) -> dict[str, Any]:
    """The layer's settings for use in another file, where a rule's `/path` would start somewhere else."""

    def absolute(entry: object) -> object:
        name, content = _parts(entry) if isinstance(entry, str) else ("", "")
        if name not in _PATH_TOOLS or not re.match(r"/(?!/)", content):
            return entry
        return spellings(Rule(_PATH_TOOLS[name], joined(layer.anchor, content)))[0]

    permissions = object_at(layer.settings, "permissions")
    lists = {key: list(map(absolute, value)) for key, value in permissions.items() if isinstance(value, list)}
    return layer.settings | {"permissions": permissions | lists} if lists else layer.settings


def _rules_in(layer: Layer, key: str, folder: str) -> list[Rule]:
    rules: list[Rule] = []
    for entry in texts_in(object_at(layer.settings, "permissions").get(key)):
        name, content = _parts(entry)
        if name in _PATH_TOOLS and content.startswith("!"):
            spared = Rule(_PATH_TOOLS[name], _path_pattern(content[1:], layer.anchor, folder))
            rules = [_sparing(rule, spared) for rule in rules]
        elif name:
            rules += _meaning(entry.strip(), layer.anchor, folder)
    return [replace(rule, asks=key == "ask") for rule in rules]


def _parts(entry: str) -> tuple[str, str]:
    """The tool that an entry names, and what stands between its brackets."""
    found = re.fullmatch(_RULE, entry.strip())
    name, content = (found[1], re.sub(r"\\([\\()])", r"\1", found[2])) if found else (entry.strip(), "")
    return _FORMER_NAMES.get(name, name), content.strip()


def _meaning(entry: str, anchor: str, folder: str) -> Iterator[Rule]:
    name, content = _parts(entry)
    if name.startswith(MCP_PREFIX) and content in ("", "*"):
        is_server = "__" not in name.removeprefix(MCP_PREFIX) and not name.endswith("*")
        yield Rule("tool", f"{name}__*" if is_server else name)
    elif content in ("", "*"):
        yield from (rule for tool, rule in _WHOLE_TOOLS.items() if matches_text(name, tool))
        if name == "*":
            yield Rule("tool", f"{MCP_PREFIX}*")
        if name not in _WHOLE_TOOLS:
            yield Rule("tool", entry, agent=AGENT.name)
    elif name in _SHELL_TOOLS:
        yield Rule("command", f"{content[:-2].rstrip()} *" if content.endswith(":*") else content)
    elif name in _PATH_TOOLS:
        yield Rule(_PATH_TOOLS[name], _path_pattern(content, anchor, folder))
    elif name == "WebFetch" and content.startswith("domain:"):
        yield Rule("domain", content.removeprefix("domain:").strip().lower())
    else:
        yield Rule("tool", entry, agent=AGENT.name)


def _path_pattern(written: str, anchor: str, folder: str) -> str:
    if written.startswith("//"):
        return joined("/", written)
    if written == "~" or written.startswith("~/"):
        return joined(os.path.expanduser("~"), written[1:])
    if written.startswith("/"):
        return joined(anchor, written)
    # One name matches at any depth, even when it is written as `./name` or `name/**`.
    name = written.removeprefix("./").removesuffix("/**").rstrip("/")
    return joined(folder, name if "/" in name or name in ("", ".", "..", "**") else f"**/{name}")


def _sparing(rule: Rule, spared: Rule) -> Rule:
    """As in `.gitignore`, `!name` undoes an earlier pattern for that name, but not one for its folder."""
    example = spared.pattern.replace("/**/", "/")
    is_undone = matches_path(rule.pattern, example) and not matches_path(
        rule.pattern, os.path.dirname(example)
    )
    if rule.kind == spared.kind and is_undone:
        return replace(rule, exceptions=(*rule.exceptions, spared.pattern))
    return rule


def _unlisted_tools(args: Sequence[str]) -> Iterable[Rule]:
    """What `--tools` leaves out, or else what `--restricted` does."""
    tools = chosen_tools(args)
    if tools is None:
        return [_WHOLE_TOOLS["Bash"], _WHOLE_TOOLS["WebFetch"]] if "--restricted" in args else []
    others = Rule("tool", "*", exceptions=tuple(map(literal_text, tools)) or ("",), agent=AGENT.name)
    return [*(rule for name, rule in _WHOLE_TOOLS.items() if name not in tools), others]


def chosen_tools(args: Sequence[str]) -> list[str] | None:
    tools = [_parts(entry)[0] for entry in _listed(args, "--tools")]
    is_given = any(word.partition("=")[0] == "--tools" for word in args)
    return tools if is_given and "default" not in tools else None


def _listed(args: Sequence[str], *options: str) -> list[str]:
    """The entries of a list option: the words up to the next option, split at commas and spaces."""
    words: list[str] = []
    for index, word in enumerate(args):
        option, has_value, value = word.partition("=")
        if option in options:
            words += [value] if has_value else takewhile(lambda w: not w.startswith("-"), args[index + 1 :])
    return [entry for word in words for entry in re.findall(_LISTED_RULE, word)]
