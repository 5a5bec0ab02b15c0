"""How Gemini CLI enforces another agent's rules: as a policy file of one launch.

A launch can bring no hook, so each rule becomes regular expressions over the JSON of a call's arguments.
Gemini CLI holds each command of a shell line against them, in every approval mode (0.72.0).
"""

import json
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from changeover.agents.engine.arguments import option_value
from changeover.agents.engine.enforcing import Lapse, Seat, beyond_plain_patterns, lapse_of, may_have_tool
from changeover.agents.engine.launching import Launch
from changeover.agents.gemini import AGENT, configuration
from changeover.agents.gemini.rules import SHELL, WHOLE_TOOLS, admin_paths, policies_in, read, rule_arguments
from changeover.core.errors import UserError
from changeover.guardrails.expressions import (
    command_expression,
    escaped,
    host_expression,
    naming_expressions,
    path_expression,
)
from changeover.guardrails.patterns import literal_path, matches_path
from changeover.guardrails.rules import MCP_PREFIX, Guardrails, Rule
from changeover.system.programs import find_program
from changeover.system.stored import Json

__all__ = ["read", "rule_arguments", "unenforced"]

# A policy whose expression compiles to over 2,000 instructions is skipped. A character takes about one.
_MAX_EXPRESSION_CHARS = 1800
_GIT_PATIENCE_SECONDS = 10
_LIST_FILES = ("-c", "core.fsmonitor=false", "ls-files", "-zco", "--exclude-standard")
_MAX_WALKED_FILES = 20_000
_EDITING_TOOLS = ["write_file", "replace"]
# It runs a command that it knows to be harmless even if a policy asks, so only others can be asked about.
_CAN_BE_ASKED = re.compile(
    r"git (push|commit|reset|rebase|merge|checkout|clean)|(rm|sudo|np[mx]|curl|docker) |\./"
)
# The arguments come in the order of their names, so this is a search that has no `dir_path`.
_NO_FOLDER_GIVEN = r'(?:^\{|\x00"[a-c][^\x00]*\x00,)\x00"[e-z]'
_SEARCH_ADVICE = "This search would show a file that the user denied. Give a narrower dir_path."


def unenforced(needed: Guardrails, seat: Seat) -> Lapse | None:
    if configuration.starts_container(seat):
        return Lapse(needed, "its sandbox cannot see a policy of ours")
    if any(policy.get("decision") == "allow" for _, policy in policies_in(admin_paths(seat), seat.folder)):
        return Lapse(needed, "your organisation's policy would outrank ours in Gemini CLI")
    return lapse_of(needed, lambda rule: _obstacle(rule, seat))


def policy_arguments(launch: Launch) -> list[str]:
    """The options that hold a launch to its guardrails, and to read-only work if that was asked for."""
    seat = Seat(launch.env, launch.args, launch.folder)
    policies = _policies(launch.guardrails, seat) if launch.guardrails else []
    if launch.permissions == "read-only":
        # Plan mode still runs commands that the user allows. Headless, the model can also end it.
        tools = [SHELL, *(["exit_plan_mode"] if launch.headless else [])]
        policies.append({"toolName": tools, "modes": ["plan"], "decision": "deny"})
    if not policies:
        return []
    paths = [launch.support_file("policy.toml", "".join(map(_as_toml, policies)))]
    if not option_value(launch.args, "--policy"):  # The option takes the place of the user's own rules.
        paths += configuration.policy_paths(seat)
    if split := next((path for path in paths if "," in path), None):
        raise UserError(f"Gemini CLI cannot be given a policy, because of the comma in {split}.")
    return [f"--policy={path}" for path in paths]


def _policies(guardrails: Guardrails, seat: Seat) -> list[Json]:
    # Ours outrank the user's own, so one that asks could undo one of theirs that denies.
    denies_commands = any(
        rule.kind in ("command", "unknown") and not rule.asks
        for rule in read(AGENT.home(seat.env), seat.args, seat.folder)
    )
    policies: list[Json] = []
    for rule in (rule for rule in guardrails if not rule.exceptions):
        if rule.asks and rule.kind == "command" and _CAN_BE_ASKED.match(rule.pattern) and not denies_commands:
            decision: Json = {"decision": "ask_user", "modes": ["default", "autoEdit", "yolo"]}
        else:
            decision = {
                "decision": "deny",
                "denyMessage": f"For this task, the user has a rule not to {rule}.",
            }
        policies += (condition | decision for condition in _conditions(rule, seat.folder))
    for expression in _revealing_searches(guardrails, seat):
        search = {"toolName": "grep_search", "argsPattern": expression}
        policies.append(search | {"decision": "deny", "denyMessage": _SEARCH_ADVICE})
    # Of two policies with one priority, the first wins.
    return sorted(policies, key=lambda policy: policy["decision"] != "deny")


def _obstacle(rule: Rule, seat: Seat) -> str | None:
    if not may_have_tool(AGENT, rule, seat):
        return None
    if cause := beyond_plain_patterns(rule):
        return cause
    conditions = list(_conditions(rule, seat.folder))
    is_too_long = any(len(each.get("argsPattern", "")) > _MAX_EXPRESSION_CHARS for each in conditions)
    return "its policies cannot express it" if is_too_long or not conditions else None


def _conditions(rule: Rule, folder: str) -> Iterator[Json]:
    """The calls that `rule` covers, as the conditions of policies."""
    whole = [tool for tool, meaning in WHOLE_TOOLS.items() if meaning == Rule(rule.kind, rule.pattern)]
    if whole or rule.agent:
        yield {"toolName": whole or rule.pattern}
    elif rule.kind == "command":
        yield _command(command_expression(rule.pattern))
    elif rule.kind == "domain":
        yield {"toolName": "web_fetch", "argsPattern": host_expression(rule.pattern)}
    elif rule.is_about_paths:
        named = rf'\x00"(?:file|dir)_path":"{path_expression(rule.pattern, folder)}["/]'
        readers = ["read_file", "grep_search", "list_directory", "glob"] if rule.kind == "read" else []
        yield {"toolName": [*readers, *_EDITING_TOOLS], "argsPattern": named}
        yield from map(_command, naming_expressions(rule, folder))
        if rule.kind == "read":
            yield {"toolName": SHELL, "argsPattern": named}
            # With a pattern the tool stays registered, which attaching the handoff needs.
            yield {"toolName": "read_many_files", "argsPattern": "include"}
    elif rule.server:
        tool = rule.pattern.removeprefix(MCP_PREFIX).partition("__")[2] or "*"
        is_plain = "*" not in rule.server + tool.removeprefix("*") and (tool == "*" or "*" not in tool)
        if is_plain or (rule.server, tool) == ("*", "*"):
            yield {"mcpName": rule.server, "toolName": tool}


def _command(expression: str) -> Json:
    return {"toolName": SHELL, "argsPattern": rf'\x00"command":"{expression}'}


def _revealing_searches(guardrails: Guardrails, seat: Seat) -> Iterator[str]:
    """Its search cannot leave a file out, so it is denied in each folder from which it would find one."""
    patterns = [rule.pattern for rule in guardrails if rule.kind == "read"]
    if not patterns:
        return
    yield r'\x00"no_ignore":true'
    names, above = _searched_files(seat), set()
    if names is None:
        yield "pattern"  # Every search has one.
    for name in names or ():
        if any(matches_path(pattern, os.path.join(seat.folder, name)) for pattern in patterns):
            parts = name.split("/")
            above |= {"/".join(parts[:depth]) for depth in range(len(parts))}
    if above:
        yield _NO_FOLDER_GIVEN
    start = rf"(?:{escaped(literal_path(seat.folder))}/?|\./?|)"
    yield from (rf'\x00"dir_path":"{start}{escaped(folder)}/?"' for folder in sorted(above))


def _searched_files(seat: Seat) -> list[str] | None:
    """The files below the folder that a search goes through, or None if there are too many to list."""
    git = find_program("git")
    if git and configuration.setting(seat, "context", "fileFiltering", "respectGitIgnore") is not False:
        with suppress(OSError, subprocess.SubprocessError):  # The folder may be in no repository.
            listed = subprocess.run(
                [git, *_LIST_FILES],
                cwd=seat.folder,
                capture_output=True,
                timeout=_GIT_PATIENCE_SECONDS,
                check=True,
            )
            return os.fsdecode(listed.stdout).split("\0")[:-1]
    walked = (os.path.join(place, name) for place, _, names in os.walk(seat.folder) for name in names)
    paths = list(islice(walked, _MAX_WALKED_FILES))
    if len(paths) == _MAX_WALKED_FILES:
        return None
    return [os.path.relpath(path, seat.folder).replace(os.sep, "/") for path in paths]


def _as_toml(policy: Json) -> str:
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in policy.items())
    return f"[[rule]]\npriority = 999\n{''.join(lines)}\n"
