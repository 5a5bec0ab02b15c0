"""The tools that a user took from pi, and the guard hook's view of its tool calls.

pi has no rules about commands or paths of its own. Our extension gives it those of other agents.
"""

from collections.abc import Iterator, Sequence

from changeover.agents.engine.arguments import option_values
from changeover.agents.engine.enforcing import Lapse, Seat, lapse_without_sandbox
from changeover.agents.engine.searches import actions_of_search
from changeover.agents.engine.tool_calls import Use, actions_of_call
from changeover.agents.pi import AGENT
from changeover.guardrails.patterns import matches_text
from changeover.guardrails.rules import FILE_CREATION, FILE_EDITING, MCP_PREFIX, Action, Guardrails, Rule
from changeover.system.stored import Json

_EXCLUDING, _CHOOSING = ("--exclude-tools", "-xt"), ("--tools", "-t")
_EXCLUDING_ALL = ("--no-tools", "-nt", "--no-builtin-tools", "-nbt")
# What the loss of a whole tool means to another agent.
_WHOLE_TOOLS = {
    "bash": Rule("command", "*"),
    "edit": Rule("tool", FILE_EDITING),
    "write": Rule("tool", FILE_CREATION),
}
_USES = {
    **dict.fromkeys(("bash", "powershell"), Use("runs", ["command"])),
    "read": Use("reads", ["path"]),
    "edit": Use("edits", ["path"]),
    "write": Use("creates", ["path"]),
}


def read(home: str, args: Sequence[str], folder: str) -> Guardrails:
    chosen = _names(args, _CHOOSING)
    excluded = _names(args, _EXCLUDING) + [name[1:] for name in chosen if name.startswith("-")]
    # Plain names replace pi's usual tools, whereas `+name` and `-name` adjust them.
    if any(name[0] not in "+-" for name in chosen) or set(args) & set(_EXCLUDING_ALL):
        excluded += [
            tool for tool in _WHOLE_TOOLS if not any(matches_text(name.lstrip("+"), tool) for name in chosen)
        ]
    rules = [
        rule for tool, rule in _WHOLE_TOOLS.items() if any(matches_text(name, tool) for name in excluded)
    ]
    others = (name for name in excluded if name not in _WHOLE_TOOLS)
    rules += [
        Rule("tool", name, agent=None if name.startswith(MCP_PREFIX) else AGENT.name) for name in others
    ]
    return Guardrails.of(rules)


def rule_arguments(args: Sequence[str], folder: str) -> list[str]:
    lists = [f"{options[0]}={name}" for options in (_EXCLUDING, _CHOOSING) for name in _names(args, options)]
    return lists + [word for word in args if word in _EXCLUDING_ALL]


def unenforced(needed: Guardrails, seat: Seat) -> Lapse | None:
    return lapse_without_sandbox(needed)


def actions(payload: Json) -> Iterator[Action]:
    tool, given, folder = payload["tool_name"], payload["tool_input"], payload["cwd"]
    if isinstance(path := given.get("path"), str):  # pi also takes `@path` and a `file:` URL.
        if (path := path.removeprefix("@")).startswith("file://"):
            from urllib.parse import urlsplit
            from urllib.request import url2pathname  # It is slow to import, and seldom needed.

            path = url2pathname(urlsplit(path).path)
        given = {**given, "path": path}
    yield from actions_of_call(_USES, tool, given, folder)
    if tool == "grep":
        yield from actions_of_search(path or ".", given.get("glob"), folder)


def _names(args: Sequence[str], options: Sequence[str]) -> list[str]:
    return ",".join(option_values(args, *options)).replace(",", " ").split()
