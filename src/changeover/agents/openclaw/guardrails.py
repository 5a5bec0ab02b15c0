"""The tools that OpenClaw's config denies. Its gateway runs them, so no launch can add a rule."""

import os
import re
from collections.abc import Sequence

from changeover.agents.engine.enforcing import Lapse, Seat, lapse_without_enforcement
from changeover.agents.engine.settings import parse_jsonc, settings_text, texts_in
from changeover.agents.openclaw import AGENT
from changeover.fastpath.values import object_at
from changeover.guardrails.patterns import matches_text
from changeover.guardrails.rules import FILE_CREATION, FILE_EDITING, SUBAGENTS, WEB_SEARCH, Guardrails, Rule

# Each tool and its group, with what its loss means to another agent.
_TOOLS = {
    ("exec", "group:runtime"): Rule("command", "*"),
    ("write", "group:fs"): Rule("tool", FILE_CREATION),
    ("edit", "group:fs"): Rule("tool", FILE_EDITING),
    ("web_search", "group:web"): Rule("tool", WEB_SEARCH),
    ("web_fetch", "group:web"): Rule("domain", "*"),
    ("sessions_spawn", "group:sessions"): Rule("tool", SUBAGENTS),
}
# The file is JSON5, which also has single quotes and keys without any.
_JSON5_TOKEN = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:[^"\\]|\\.)*"|'([^']*)'|([\w$]+)(?=\s*:)""", re.DOTALL)


def read(home: str, args: Sequence[str], folder: str) -> Guardrails:
    document = settings_text(os.environ.get("OPENCLAW_CONFIG_PATH") or os.path.join(home, "openclaw.json"))
    tools = object_at(parse_jsonc(_JSON5_TOKEN.sub(_as_json, document)), "tools")
    denied = [name.lower() for name in texts_in(tools.get("deny"))]
    if object_at(tools, "exec").get("security") == "deny":
        denied.append("exec")
    return Guardrails.of(
        rule
        for (tool, group), rule in _TOOLS.items()
        if any(e == group or matches_text(e, tool) for e in denied)
    )


def rule_arguments(args: Sequence[str], folder: str) -> list[str]:
    return []


def unenforced(needed: Guardrails, seat: Seat) -> Lapse | None:
    return lapse_without_enforcement(AGENT, needed, seat)


def _as_json(token: re.Match[str]) -> str:
    return token[0] if token.lastindex is None else '"' + token[token.lastindex].replace('"', '\\"') + '"'
