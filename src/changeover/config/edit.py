"""Changes to the user's config file, by us or in their editor."""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from changeover.config.document import compose, plain
from changeover.config.parse import parse_tree, read_content
from changeover.config.splice import with_value
from changeover.errors import UserError
from changeover.programs import find_program, startable
from changeover.storage import files, layout
from changeover.storage.locks import Lock

_HEADER = "# Changeover's settings. Every key is optional: `changeover config --show` lists them all.\n"
_STARTER = f"""{_HEADER}
# models:                      # in order of preference
#   primary: claude
#   secondary: codex
#   tertiary: {{name: second-account, cli: claude, env: {{CLAUDE_CONFIG_DIR: ~/.claude-second}}}}

# thresholds:                  # percent of a usage limit
#   warn: 80
#   switch_to_secondary: 95
#   switch_back: 50

# notifications:
#   channel: desktop           # telegram, discord, slack, desktop, or a list

# projects:                    # any of these keys, for one project alone
#   ~/code/shop:
#     models: {{primary: codex}}
"""
_FALLBACK_EDITORS = ("notepad",) if sys.platform == "win32" else ("editor", "nano", "vi")


def set_values(changes: Mapping[tuple[str, ...], object]) -> None:
    """Set each value at its path of keys, all or none. The rest of the file stays as it is."""
    path = layout.config_file()
    with Lock(os.path.join(layout.cache_folder(), "config")):
        content = read_content(path) or _HEADER.encode()
        parse_tree(content, path)
        try:
            text = content.decode("utf-8")
        except UnicodeDecodeError:
            raise UserError(f"{path} is not UTF-8. Save it as UTF-8, then try again.") from None
        for keys, value in changes.items():
            text = _changed(text, keys, value, path)
        parse_tree(text.encode(), path)
        files.write_atomically(os.path.realpath(path), text, durable=True)


def open_in_editor() -> None:
    """The editor works on the file itself, so whatever it saves is kept, valid or not."""
    path, editor = layout.config_file(), _editor()
    if not os.path.exists(path):
        files.write_atomically(os.path.realpath(path), _STARTER)
    try:
        status = subprocess.call(startable([*editor, path]))
    finally:
        if os.path.isfile(path) and os.access(path, os.W_OK):
            os.chmod(path, 0o600)  # some editors save by making a new file
    if status:
        raise UserError(f"Your editor ended with status {status}. Check that {path} holds your edit.")


def _changed(text: str, keys: Sequence[str], value: object, path: str) -> str:
    wanted = _put(
        plain(compose(text)), keys, plain(compose(json.dumps(value, default=dict, ensure_ascii=False)))
    )
    try:
        changed = with_value(text, keys, value)
        if plain(compose(changed)) == wanted:
            return changed
    except (UserError, ValueError):
        pass
    raise UserError(
        f"{path}: `{'.'.join(keys)}` cannot be set without changing something else, "
        "such as an alias. Set it with `changeover config --edit`."
    )


def _put(tree: Any, keys: Sequence[str], value: Any) -> Any:
    if not keys:
        return value
    section = tree if isinstance(tree, dict) else {}
    key = next((written for written in section if written.lower() == keys[0].lower()), keys[0])
    return section | {key: _put(section.get(key), keys[1:], value)}


def _editor() -> list[str]:
    chosen = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip()
    if not chosen:
        if sys.stdin.isatty() and (found := next(filter(None, map(find_program, _FALLBACK_EDITORS)), None)):
            return [found]
        raise UserError(f"No editor is set. Set $EDITOR, or open {layout.config_file()} yourself.")
    try:
        # A Windows path has backslashes, which are not escapes, and any path may have spaces.
        words = [chosen] if find_program(chosen) else shlex.split(chosen, posix=sys.platform != "win32")
    except ValueError:
        words = [chosen]
    if sys.platform == "win32":
        words = [word.strip('"') for word in words]
    if program := find_program(os.path.expanduser(words[0])):
        return [program, *words[1:]]
    raise UserError(f"The editor `{chosen}` was not found. Set $VISUAL or $EDITOR to one that is installed.")
