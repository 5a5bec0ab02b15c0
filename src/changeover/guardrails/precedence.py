"""Lists of rules in which a later entry overrules an earlier one, flattened into rules that stand alone."""

from collections.abc import Iterable
from typing import Literal

from msgspec.structs import replace

from changeover.guardrails.patterns import joined
from changeover.guardrails.rules import Rule

Decision = Literal["allow", "ask", "deny"]
Entry = tuple[Rule, Decision]


def in_force(entries: Iterable[Entry]) -> list[Rule]:
    """What `entries`, the weakest first, deny or ask about in the end.

    A milder entry removes the rules that it contains, and becomes an exception to those that contain it.
    One that only overlaps a rule leaves that rule whole, which is the safe side.
    """
    rules: list[Rule] = []
    for entry, decision in entries:
        if decision != "deny":
            rules = [
                replace(rule, exceptions=(*rule.exceptions, entry.pattern)) if rule.contains(entry) else rule
                for rule in rules
                if not entry.contains(rule)
            ]
        if decision != "allow":
            rules.append(replace(entry, asks=decision == "ask"))
    return rules


def ignored_paths(ignore_file_text: str, folder: str) -> list[Rule]:
    """The rules of a file in the format of `.gitignore` that hides paths from an agent's file tools."""
    entries: list[Entry] = []
    for line in map(str.strip, ignore_file_text.splitlines()):
        name = line.removeprefix("!").rstrip("/")
        if name and not line.startswith("#"):
            rule = Rule("read", joined(folder, name if "/" in name else f"**/{name}"), partial=True)
            entries.append((rule, "allow" if line.startswith("!") else "deny"))
    return in_force(entries)
