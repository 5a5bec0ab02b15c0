"""Changes the user's config file, either by setting values in it or by opening it in their editor."""

import contextlib
import io
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import CommentMark, YAMLError
from ruamel.yaml.scalarstring import DoubleQuotedScalarString
from ruamel.yaml.tokens import CommentToken

from changeover.config.document import read_yaml
from changeover.config.parse import parse_tree, read_content
from changeover.config.schema import RANKED_KEYS
from changeover.core.errors import UserError
from changeover.state import layout
from changeover.system import files
from changeover.system.locks import Lock
from changeover.system.programs import find_program, startable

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
_BOM = "\ufeff"
_COMMENT = re.compile(r"(?<![^\s\ufeff])#")
_FALLBACK_EDITORS = ("notepad",) if sys.platform == "win32" else ("editor", "nano", "vi")


def set_values(changes: Mapping[tuple[str, ...], object]) -> None:
    """Set each value at its path of keys, all or none. Comments, order and quotes are kept."""
    path = layout.config_file()
    with Lock(os.path.join(layout.cache_folder(), "config")):
        content = read_content(path) or _HEADER.encode()
        parse_tree(content, path)  # A mistake that is already there is reported as it stands.
        try:
            text = content.decode("utf-8")
        except UnicodeDecodeError:
            raise UserError(f"{path} is not UTF-8. Save it as UTF-8, then try again.") from None
        for keys, value in changes.items():
            text = _changed(text, keys, value, path)
        parse_tree(text.encode(), path)
        files.write_atomically(os.path.realpath(path), text, durable=True)


def open_in_editor() -> None:
    """Open the config in the user's editor. Whatever they save is kept, valid or not."""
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
    """Set one value in `text`. The result is read back, to be sure that nothing else has changed."""
    wanted = _with_value(read_yaml(text), keys, read_yaml(json.dumps(value, ensure_ascii=False)))
    with contextlib.suppress(UserError, YAMLError, ValueError):
        changed = _round_trip(text.removeprefix(_BOM).replace("\r\n", "\n"), keys, value)
        # ruamel drops a few comments, such as one between brackets.
        if read_yaml(changed) == wanted and len(_COMMENT.findall(changed)) >= len(_COMMENT.findall(text)):
            bom = _BOM if text.startswith(_BOM) else ""
            return bom + (changed.replace("\n", "\r\n") if "\r\n" in text else changed)
    raise UserError(
        f"{path}: `{'.'.join(keys)}` cannot be set without changing something else, "
        "such as an alias or a comment. Set it with `changeover config --edit`."
    )


def _round_trip(text: str, keys: Sequence[str], value: object) -> str:
    yaml = _writer_like(text)
    tree = yaml.load(text)
    # ruamel keeps no comments of a file that has no keys, nor those above a `---`.
    header = re.match(r"(?:(?:[ ]*#.*)?\n)*---.*\n", text)
    if tree is None:
        start = text if text.endswith("\n") or not text else f"{text}\n"
    else:
        start = header[0] if header else ""
    output = io.StringIO()
    if isinstance(value, str) and not re.fullmatch(r"[A-Za-z][\w-]*", value):
        value = DoubleQuotedScalarString(value)
    yaml.dump(_with_value(tree, keys, value), output)
    return start + output.getvalue()


def _writer_like(text: str) -> YAML:
    """Make a round-trip loader that writes with the indentation of `text`, and folds no lines."""
    nested_key = re.search(r"^[^\s#].*\n(?:[ ]*(?:#.*)?\n)*( +)[^\s#-]", text, re.MULTILINE)
    item = re.search(r"^( *)[^\s#-].*\n(?:[ ]*(?:#.*)?\n)*\1( *)- ", text, re.MULTILINE)
    dash_offset = len(item[2]) if item else 2
    yaml = YAML(pure=True)
    yaml.indent(mapping=len(nested_key[1]) if nested_key else 2, sequence=dash_offset + 2, offset=dash_offset)
    yaml.preserve_quotes = True
    yaml.width = sys.maxsize
    return yaml


def _with_value(old: Any, keys: Sequence[str], value: Any, parent: str = "") -> Any:
    """Put `value` at the path `keys` in `old`, which is the value of the key `parent`, and return the result.

    Sections and lists are changed in place, so that their comments are kept.
    """
    if keys:
        section = old if isinstance(old, dict) else CommentedMap()
        key = _key_as_written(section, keys[0], parent)
        lines_below = "" if key in section else _take_lines_below(section)
        section[key] = _with_value(section.get(key), keys[1:], value, keys[0])
        if lines_below:
            holder, last = _last_entry(section)
            holder.ca.items[last] = [None, None, CommentToken(f"\n{lines_below}", CommentMark(0)), None]
        return section
    if isinstance(old, CommentedSeq) and isinstance(value, list):
        for index, item in enumerate(value[: len(old)]):
            old[index] = item
        while len(old) > len(value):
            old.pop()
        for item in value[len(old) :]:
            old.append(item)
        return old
    return value


def _key_as_written(section: dict[str, Any], key: str, parent: str) -> Any:
    """Find `key` in a section. Letter case matters only in names that the user chose, such as paths."""
    is_users_name = parent in ("projects", "env") or (parent == "models" and key not in RANKED_KEYS)
    matches = (
        written for written in section if key == (str(written) if is_users_name else str(written).lower())
    )
    return next(matches, key)


def _take_lines_below(section: dict[str, Any]) -> str:
    """Detach the comment lines that follow a section, so that a new key can go above them.

    They usually introduce the next section, but ruamel holds them in the comment of the last value.
    """
    if not (isinstance(section, CommentedMap) and section):
        return ""
    holder, last = _last_entry(section)
    comment = holder.ca.items.get(last, [None] * 4)[2]
    if comment is None:
        return ""
    own_line, _, below = str(comment.value).partition("\n")
    comment.value = f"{own_line}\n"
    return below


def _last_entry(section: Any) -> tuple[Any, Any]:
    """Return the innermost section at the end of `section`, and its last key."""
    last = next(reversed(section))
    value = section[last]
    is_block = isinstance(value, CommentedMap) and value and not value.fa.flow_style()
    return _last_entry(value) if is_block else (section, last)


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
