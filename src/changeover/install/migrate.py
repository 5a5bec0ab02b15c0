"""Imports a first config from context-bus or agent-baton. Their files are only read."""

import io
import os
from typing import Any

import msgspec
from ruamel.yaml import YAML

from changeover.agents.engine.installation import SettingsFile
from changeover.agents.registry import AGENT_NAMES
from changeover.config.parse import parse_tree
from changeover.config.schema import Config, keys_in_order
from changeover.core.errors import UserError
from changeover.install.document import Document, read_settings
from changeover.install.plan import Change, Plan
from changeover.project.chain import configured_models
from changeover.state.layout import absolute, config_file

# agent-baton 0.3.1's keys and ours. Of two with one target, the later wins.
_BATON_KEYS = {
    "thresholds.rate_limit_percent": "thresholds.switch_to_secondary",
    "limits.handoff_percent": "thresholds.switch_to_secondary",
    "limits.mode": "limits.mode",
    "limits.auto_handoff_on_hard_limit": "limits.auto_handoff_on_hard_limit",
    "storage.state_root": "paths.context_dir",
    "usage_cache.safe_ttl_ms": "usage_cache.safe_ttl_ms",
    "usage_cache.near_limit_ttl_ms": "usage_cache.near_limit_ttl_ms",
    "usage_cache.near_limit_percent": "usage_cache.near_limit_percent",
    "handoff_extraction.include_git_diff": "handoff_extraction.include_git_diff",
    "handoff_extraction.max_diff_chars": "handoff_extraction.max_diff_chars",
}


class _BatonAgent(msgspec.Struct):
    enabled: bool = True
    priority: float = float("inf")


def plan_import(plan: Plan) -> None:
    """Add the import to `plan`, if we have no config yet and one of them has."""
    if os.path.lexists(config_file()):
        return
    sources = [(path, _from_context_bus) for path in _config_paths("context-bus", "config.yaml")]
    sources += [(path, _from_baton) for path in _baton_paths()]
    for path, convert in sources:
        try:
            if (text := read_settings(path)) is None:
                continue
            content = convert(path, text)
            config = msgspec.convert(parse_tree(content.encode(), path), Config, strict=False)
            chain = [model.name for model in configured_models(config.models) if model.enabled]
        except (UserError, msgspec.ValidationError) as error:
            plan.notes.append(f"{path} is not imported: {error}")
            continue
        diff = [f"+ the settings in {path}", *([f"+ models: {', '.join(chain)}"] if chain else [])]
        plan.changes.append(Change(config_file(), None, content, diff))
        return


def _config_paths(tool: str, name: str) -> list[str]:
    folders = [os.environ.get("XDG_CONFIG_HOME"), os.environ.get("APPDATA"), "~/.config"]
    return list(dict.fromkeys(os.path.join(absolute(folder), tool, name) for folder in folders if folder))


def _baton_paths() -> list[str]:
    folder = os.environ.get("AGENT_BATON_CONFIG_HOME")
    return (
        [os.path.join(absolute(folder), "config.json")]
        if folder
        else _config_paths("agent-baton", "config.json")
    )


def _from_context_bus(path: str, text: str) -> str:
    return text  # its format is ours


def _from_baton(path: str, text: str) -> str:
    baton = Document(SettingsFile(path), text)
    agents = msgspec.convert(baton.expect(("agents",), dict), dict[str, _BatonAgent])
    names = sorted(
        agents.keys() & AGENT_NAMES, key=lambda name: (not agents[name].enabled, agents[name].priority, name)
    )
    entries = (name if agents[name].enabled else {"name": name, "enabled": False} for name in names)
    models = dict(zip(keys_in_order(names), entries, strict=True))
    tree: dict[str, Any] = {"models": models} if models else {}
    for theirs, ours in _BATON_KEYS.items():
        if (value := baton.get(tuple(theirs.split(".")))) is not None:
            section, key = ours.split(".")
            tree.setdefault(section, {})[key] = value
    if baton.get(("limits", "mode")) == "warn_only":
        tree["limits"]["mode"] = "ask"  # the nearest: nothing moves at the threshold without a yes
    output = io.StringIO()
    YAML().dump(tree, output)
    return f"# Imported from agent-baton.\n{output.getvalue()}"
