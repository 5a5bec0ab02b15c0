"""The neutral value that every agent's rules are read into, and enforced from."""

import os
from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from changeover.guardrails.patterns import (
    literal_path,
    matches_domain,
    matches_path,
    matches_text,
    split_at_wildcard,
)

Kind = Literal["command", "read", "edit", "domain", "tool"]

# The tools that several agents have. Those of an MCP server are named `mcp__SERVER__TOOL`.
WEB_SEARCH = "web search"
SUBAGENTS = "subagents"
MCP_PREFIX = "mcp__"

_VERBS = {"command": "run", "read": "read", "edit": "change", "domain": "fetch from", "tool": "use"}


class Action(Struct, frozen=True):
    """One thing that a tool call is about to do."""

    kind: Kind
    target: str
    """A simple command, an absolute path, a host name or a tool's name."""


class Rule(Struct, frozen=True, omit_defaults=True):
    kind: Kind
    pattern: str
    """See `patterns`. A path's pattern is absolute."""
    asks: bool = False
    """The user may still approve the action."""
    sandboxed: bool = False
    """It binds every program that the agent starts, and not only the calls that name the target."""
    exceptions: tuple[str, ...] = ()
    """Patterns of paths that it leaves alone."""
    agent: str | None = None
    """For a tool that only this agent has. The pattern is then in that agent's own words."""

    def __str__(self) -> str:
        return f"{_VERBS[self.kind]} `{self.pattern}`{' without asking' if self.asks else ''}"

    def covers(self, action: Action) -> bool:
        if action.kind != self.kind or self.agent:
            return False
        if self.kind == "domain":
            return matches_domain(self.pattern, action.target)
        if self.kind in ("command", "tool"):
            return matches_text(self.pattern, action.target)
        # A link is covered by its own name and by that of its target.
        paths = {os.path.normpath(action.target), os.path.realpath(action.target)}
        return any(
            _names(self.pattern, path) and not any(_names(spared, path) for spared in self.exceptions)
            for path in paths
        )


class Guardrails(Struct, frozen=True):
    rules: tuple[Rule, ...] = ()

    @classmethod
    def of(cls, rules: Iterable[Rule]) -> "Guardrails":
        return cls(tuple(dict.fromkeys(rules)))

    def __bool__(self) -> bool:
        return bool(self.rules)

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rules)

    def without(self, other: "Guardrails") -> "Guardrails":
        known = set(other)
        return Guardrails.of(rule for rule in self if rule not in known)

    def broken_by(self, actions: Iterable[Action]) -> Rule | None:
        """The rule that stands against one of `actions`. One that denies comes before one that asks."""
        broken = (rule for action in dict.fromkeys(actions) for rule in self if rule.covers(action))
        return min(broken, key=lambda rule: rule.asks, default=None)

    def hides(self, absolute_path: str) -> bool:
        """Whether the path may not be read, or only after asking."""
        return self.broken_by([Action("read", absolute_path)]) is not None

    def names_hidden(self, command: str, folder: str) -> bool:
        """Whether a shell command, run in `folder`, names a path that may not be read."""
        if not any(rule.kind == "read" for rule in self):
            return False
        from changeover.guardrails.commands import actions_of
        from changeover.guardrails.shell import TooIntricateError

        try:
            return self.broken_by(a for a in actions_of(command, folder) if a.kind == "read") is not None
        except TooIntricateError:
            return True


def _names(pattern: str, path: str) -> bool:
    """Also where the pattern itself leads through a link, as `/tmp` does on macOS."""
    if matches_path(pattern, path):
        return True
    fixed, rest = split_at_wildcard(pattern)
    real = os.path.realpath(fixed)
    return real != fixed and matches_path(f"{literal_path(real)}/{rest}".rstrip("/"), path)
