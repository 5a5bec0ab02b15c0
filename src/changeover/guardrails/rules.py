"""The neutral value that every agent's rules are read into, and enforced from."""

import functools
import os
import re
from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from changeover.guardrails.patterns import (
    literal_path,
    matches_domain,
    matches_name,
    matches_path,
    matches_text,
    split_at_wildcard,
)

# `unknown` stands for rules that could not be read. No agent can enforce them for another.
Kind = Literal["command", "read", "edit", "domain", "tool", "unknown"]

# The tools that several agents have. Those of an MCP server are named `mcp__SERVER__TOOL`.
FILE_CREATION = "the tool that creates files"
FILE_EDITING = "the tool that edits files"
SUBAGENTS = "subagents"
WEB_SEARCH = "web search"
MCP_PREFIX = "mcp__"

_VERBS = {
    "command": "run",
    "read": "read",
    "edit": "change",
    "domain": "fetch from",
    "tool": "use",
    "unknown": "break the rules in",
}


class Action(Struct, frozen=True):
    """One thing that a tool call is about to do."""

    kind: Literal["command", "line", "read", "handle", "edit", "domain", "connection", "tool"]
    """A `line` is a whole shell line. A `connection` is to a host that a command names.

    To `handle` a path is to name it in a command that shows none of its content, such as `ls` or `rm`.
    """
    target: str
    """The command, the absolute path, the host or the tool's name."""
    written: str | None = None
    """The command as it was written, if `target` is another spelling of it."""


class Rule(Struct, frozen=True, omit_defaults=True):
    kind: Kind
    pattern: str
    """See `patterns`. A path's pattern is absolute."""
    asks: bool = False
    """The user may still approve the action."""
    sandboxed: bool = False
    """It binds every program that the agent starts, and not only the calls that name the target."""
    exceptions: tuple[str, ...] = ()
    """Patterns of the paths or tools that it leaves alone."""
    agent: str | None = None
    """For a tool that only this agent has. The pattern is then in that agent's own words."""
    partial: bool = False
    """Its own agent keeps it only in part, as an ignore file binds the file tools and not the shell.

    So it does not stand in for the same rule from another agent, and commands may still handle its paths.
    """

    def __str__(self) -> str:
        spared = f" (except {', '.join(self.exceptions)})" if self.exceptions else ""
        return f"{_VERBS[self.kind]} `{self.pattern}`{spared}{' without asking' if self.asks else ''}"

    @property
    def is_about_paths(self) -> bool:
        return self.kind in ("read", "edit")

    @property
    def server(self) -> str | None:
        """The pattern of the MCP servers whose tools it is about, if it is about any."""
        is_mcp = self.kind == "tool" and self.pattern.startswith(MCP_PREFIX)
        return self.pattern.removeprefix(MCP_PREFIX).partition("__")[0] if is_mcp else None

    def covers(self, action: Action) -> bool:
        if action.kind == "line":
            applies = self.kind == "command" and re.search(r"[|;&<>]", self.pattern) is not None
        elif action.kind == "connection":
            applies = self.kind == "domain" and self.sandboxed
        elif action.kind == "handle":
            applies = self.kind == "read" and not self.partial
        else:
            applies = self.kind == action.kind and self.agent is None
        names = (action.target, action.written or action.target)
        return (
            applies
            and self._matches(self.pattern, action.target)
            and not any(self._matches(spared, name) for spared in self.exceptions for name in names)
        )

    def contains(self, other: "Rule") -> bool:
        """Whether this rule's pattern matches all that the pattern of `other` does."""
        if (self.kind, self.agent) != (other.kind, other.agent) or self.kind == "unknown":
            return False
        return self.pattern == other.pattern or self._matches(self.pattern, other.pattern)

    def _matches(self, pattern: str, target: str) -> bool:
        if self.is_about_paths:
            return any(matches_path(spelling, target) for spelling in _with_links_followed(pattern))
        if self.kind == "domain":
            return matches_domain(pattern, target)
        if self.kind == "tool":
            return matches_name(pattern, target)
        # A simple command has lost its quotes.
        return matches_text(pattern, target) or matches_text(re.sub(r"['\"]", "", pattern), target)


class Guardrails(Struct, frozen=True):
    rules: tuple[Rule, ...] = ()

    @classmethod
    def of(cls, rules: Iterable[Rule]) -> "Guardrails":
        """Each rule once. A partial one adds nothing to the same rule in whole."""
        unique = dict.fromkeys(rules)
        return cls(tuple(r for r in unique if not (r.partial and replace(r, partial=False) in unique)))

    def __bool__(self) -> bool:
        return bool(self.rules)

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rules)

    def without(self, other: "Guardrails") -> "Guardrails":
        known = {*other, *(replace(rule, partial=True) for rule in other)}
        return Guardrails.of(rule for rule in self if rule not in known)

    def broken_by(self, actions: Iterable[Action]) -> Rule | None:
        """The rule that stands against one of `actions`. One that denies comes before one that asks."""
        named = dict.fromkeys(each for action in dict.fromkeys(actions) for each in _by_each_name(action))
        broken = (rule for action in named for rule in self if rule.covers(action))
        return min(broken, key=lambda rule: rule.asks, default=None)

    def hides(self, absolute_path: str) -> bool:
        """Whether the path may not be read, or only after asking."""
        return self.broken_by([Action("read", absolute_path)]) is not None


def _by_each_name(action: Action) -> list[Action]:
    """A link is covered by its own name and by that of its target."""
    if action.kind not in ("read", "handle", "edit"):
        return [action]
    return [Action(action.kind, resolve(action.target)) for resolve in (os.path.normpath, os.path.realpath)]


@functools.cache
def _with_links_followed(pattern: str) -> set[str]:
    """A pattern can lead through a link too, as `/tmp` does on macOS."""
    fixed, rest = split_at_wildcard(pattern)
    return {pattern, f"{literal_path(os.path.realpath(fixed))}/{rest}".rstrip("/")}
