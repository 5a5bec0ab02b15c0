"""What `--permissions` adds to OpenCode's rules. It takes none of the user's denials away.

OpenCode reads its rules in order, and the last one that matches wins. When it merges settings, a value
replaces the one under the same key, so ours must never use a key that may hold the user's (1.19.5).
"""

import subprocess
from fnmatch import fnmatchcase

from changeover.agents.engine.arguments import option_value
from changeover.agents.engine.launching import Launch
from changeover.core.errors import UserError
from changeover.fastpath.values import object_at, parse_object, text
from changeover.system.programs import startable
from changeover.system.stored import Json

# A tool's name is a pattern. These match `edit`, `bash` and `task` under keys that nobody else uses, so
# they come after all of the user's rules.
_EDIT, _BASH, _TASK = "edi?", "bas?", "tas?"
_PATIENCE_SECONDS = 30


def for_reading(launch: Launch) -> Json:
    """The plan agent's rules: those of the agent that it stands in for, then a ban on every change.

    By itself it may run commands, and a user's `edit: allow` outranks its ban on edits.
    """
    config = _resolved_config(launch)
    usual = option_value(launch.args, "--agent") or text(config.get("default_agent")) or "build"
    own = object_at(config, "agent", "plan", "permission")
    inherited = {}
    for tool, rules in object_at(config, "agent", usual, "permission").items():
        denials = {pattern: action for pattern, action in _by_pattern(rules).items() if action == "deny"}
        if denials and tool in own:  # The trailing `*` makes a new key, which leaves the plan agent's alone.
            inherited[f"{tool}*"] = denials
        elif tool not in own:
            inherited[tool] = rules
    return inherited | dict.fromkeys((_EDIT, _BASH, _TASK), "deny")


def for_editing(launch: Launch) -> Json:
    """Rules that allow edits where the user's only ask about all of them. Those about paths still hold."""
    in_force: Json = {}
    for tool, rules in object_at(_resolved_config(launch), "permission").items():
        for pattern, action in _by_pattern(rules).items() if fnmatchcase("edit", tool) else ():
            earlier = {} if pattern == "*" else {key: old for key, old in in_force.items() if key != pattern}
            in_force = earlier | {pattern: action}
    return {_EDIT: in_force | {"*": "allow"}} if in_force.get("*") == "ask" else {}


def _by_pattern(rules: object) -> Json:
    return rules if isinstance(rules, dict) else {"*": rules}


def _resolved_config(launch: Launch) -> Json:
    """Ask OpenCode, since its settings come from many files, some of them on a server."""
    argv = startable([launch.executable, "debug", "config", "--pure"], launch.env)
    try:
        printed = subprocess.run(
            argv,
            cwd=launch.folder,
            env={**launch.env, "PWD": launch.folder},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PATIENCE_SECONDS,
            check=False,
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        printed = b""
    config = parse_object(printed)
    if config is None:
        raise UserError("OpenCode's rules could not be read for --permissions. See `opencode debug config`.")
    return config
