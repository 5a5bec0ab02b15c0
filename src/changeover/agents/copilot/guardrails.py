"""Copilot CLI's own denials, and the guard hook's view of its tool calls."""

import os
import re
from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

from changeover.agents.copilot import AGENT
from changeover.agents.copilot.command_line import COMMAND_LINE
from changeover.agents.engine.enforcing import Lapse, Seat, lapse_without_sandbox
from changeover.agents.engine.searches import actions_of_search
from changeover.agents.engine.settings import folders_down_to, json_in, texts_in
from changeover.agents.engine.tool_calls import Use, actions_of_call
from changeover.guardrails.patterns import joined, literal_path, literal_text
from changeover.guardrails.rules import (
    FILE_CREATION,
    FILE_EDITING,
    MCP_PREFIX,
    SUBAGENTS,
    WEB_SEARCH,
    Action,
    Guardrails,
    Rule,
)
from changeover.system.stored import Json
from changeover.system.worktrees import project_root

_RULE_OPTIONS = ("--deny-tool", "--deny-url", "--excluded-tools", "--available-tools")
_POLICY_FILE = "/etc/github-copilot/managed-settings.json"
_PATTERN = re.compile(r"([^(,\s]+)(?:\((.*?)\)(?=\s*(?:,|$)))?")
# What the loss of a whole tool means to another agent.
_WHOLE_TOOLS = {
    "powershell" if os.name == "nt" else "bash": Rule("command", "*"),
    "create": Rule("tool", FILE_CREATION),
    "edit": Rule("tool", FILE_EDITING),
    "web_fetch": Rule("domain", "*"),
    "web_search": Rule("tool", WEB_SEARCH),
    "task": Rule("tool", SUBAGENTS),
}
# Hooks see the built-in tools under Claude Code's names, with Copilot's own arguments.
_USES = {
    "Bash": Use("runs", ["command"]),
    "Read": Use("reads", ["path"]),
    "Write": Use("creates", ["path"]),
    "Edit": Use("edits", ["path"]),
    "WebFetch": Use("fetches", ["url"]),
    "apply_patch": Use("patches", ["patch"]),
}
_SHARED_NAMES = {
    "Agent": SUBAGENTS,
    "WebSearch": WEB_SEARCH,
    "web_search": WEB_SEARCH,
    "web_fetch": "WebFetch",
}


def read(home: str, args: Sequence[str], folder: str) -> Guardrails:
    project = os.path.join(project_root(folder), ".github", "copilot")
    files = (f"{home}/settings.json", f"{project}/settings.json", f"{project}/settings.local.json")
    urls = [url for path in files for url in texts_in(json_in(path).get("deniedUrls"))]
    rules = [_url_rule(url) for url in urls + [name for name, _ in _listed(args, "--deny-url")]]
    rules += [_denial(kind, argument.strip(), folder) for kind, argument in _listed(args, "--deny-tool")]
    for name, _ in _listed(args, "--excluded-tools"):
        rules.append(_WHOLE_TOOLS.get(name) or Rule("tool", name, agent=AGENT.name))
    if available := dict(_listed(args, "--available-tools")):
        rules += [rule for name, rule in _WHOLE_TOOLS.items() if name not in available]
    return Guardrails.of(rules)


def rule_arguments(args: Sequence[str], folder: str) -> list[str]:
    return [f"{option}={value}" for option in _RULE_OPTIONS for value in COMMAND_LINE.values(args, option)]


def unenforced(needed: Guardrails, seat: Seat) -> Lapse | None:
    if needed and json_in(_POLICY_FILE).get("allowManagedHooksOnly"):
        return Lapse(needed, "your organisation's policy turns our hooks off in Copilot CLI")
    if needed and (path := _file_that_disables_hooks(seat.folder)):
        return Lapse(needed, f"`disableAllHooks` in {path} turns our hooks off in Copilot CLI")
    return lapse_without_sandbox(needed)


def actions(payload: Json) -> Iterator[Action]:
    tool, given, folder = payload["tool_name"], payload["tool_input"], payload["cwd"]
    if isinstance(given, str):  # A patch comes as an `Edit` whose whole input is the patch.
        tool, given = "apply_patch", {"patch": given}
    yield from actions_of_call(_USES, _SHARED_NAMES.get(tool) or tool, given, folder)
    if tool == "Grep":
        paths = given.get("paths") or "."
        for path in [paths] if isinstance(paths, str) else paths:
            yield from actions_of_search(path, given.get("glob"), folder)
    # An MCP tool is named `SERVER-TOOL`, and either name may have hyphens of its own.
    for hyphen in re.finditer("-", tool):
        yield Action("tool", f"{MCP_PREFIX}{tool[: hyphen.start()]}__{tool[hyphen.end() :]}")


def _file_that_disables_hooks(folder: str) -> str | None:
    """A project's setting silences a plugin's hooks, even in Claude Code's files (1.0.102)."""
    paths = (
        os.path.join(each, *top, name)
        for each in folders_down_to(folder)
        for top in ((".github", "copilot"), (".claude",))
        for name in ("settings.json", "settings.local.json")
    )
    return next((path for path in paths if json_in(path).get("disableAllHooks") is True), None)


def _listed(args: Sequence[str], option: str) -> list[tuple[str, str]]:
    """The name and the bracketed argument of each pattern that was given for `option`."""
    return [pattern for value in COMMAND_LINE.values(args, option) for pattern in _PATTERN.findall(value)]


def _denial(kind: str, argument: str, folder: str) -> Rule:
    if kind == "shell":
        return Rule("command", f"{literal_text(argument.removesuffix(':*'))} *" if argument else "*")
    if kind in ("read", "write"):
        path = literal_path(argument)
        pattern = path if os.path.isabs(argument) else joined("/", f"**/{path}")
        return Rule("read" if kind == "read" else "edit", pattern, partial=True)
    if kind == "url":
        return _url_rule(argument or "*")
    return Rule("tool", f"{MCP_PREFIX}{kind}__{argument or '*'}")


def _url_rule(url: str) -> Rule:
    return Rule("domain", urlsplit(f"//{url.split('://')[-1].strip('[')}").hostname or "*")
