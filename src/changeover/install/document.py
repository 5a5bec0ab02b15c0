"""Edits one JSON or TOML settings file. After each change the text is parsed again and checked."""

import json
import os
import tomllib
from collections.abc import Iterable
from typing import Any

from changeover.agents.engine.installation import Keys, SettingsFile
from changeover.core.errors import UserError
from changeover.install import json_splice, toml_splice
from changeover.system.stored import Json

MAX_SETTINGS_BYTES = 2 << 20
MAX_NESTING = 64

_BOM = "\ufeff"


def read_settings(path: str) -> str | None:
    """Return a file's text with its BOM and line ends unchanged, or None if there is no such file."""
    if not os.path.exists(path):
        return None
    if not os.path.isfile(path):
        raise UserError(f"{path} is not a file. Move it away and try again.")
    with open(path, "rb") as file:
        content = file.read(MAX_SETTINGS_BYTES + 1)
    _check_size(path, content)
    try:
        return content.decode("utf-8")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8. Save it as UTF-8 and try again.") from None


class Document:
    def __init__(self, file: SettingsFile, text: str | None) -> None:
        self._file = file
        self._is_toml = file.path.endswith(".toml")
        self._splice = toml_splice if self._is_toml else json_splice
        self._bom = _BOM if text and text.startswith(_BOM) else ""
        self._body = (text or "").removeprefix(_BOM)
        if self._bom and not file.allows_bom:
            raise UserError(f"{file.path} starts with a BOM, which its agent cannot read. Save it without.")
        self.text = text
        self.diff: list[str] = []
        """What was changed, by key. A diff of lines would show the user's own, and any secret in them."""
        if not self._is_toml and not self._body.strip():
            self._body = "{}" + (self._body or "\n")
        self._tree = self._parsed(self._body)

    def get(self, keys: Keys) -> Any:
        """Return the value at `keys`, or None if there is none."""
        value: Any = self._tree
        for key in keys:
            if isinstance(value, list) and isinstance(key, int):
                value = value[key] if key < len(value) else None
            else:
                value = value.get(key) if isinstance(value, dict) else None
        return value

    def expect(self, keys: Keys, kind: type[Json] | type[list[Any]]) -> Any:
        """Return the object or list at `keys`, empty if it is missing. Anything else there is an error."""
        value = self.get(keys)
        if value is not None and not isinstance(value, kind):
            wanted = "a list" if kind is list else "a set of keys"
            raise UserError(f"{self._file.path}: `{_name(keys)}` should be {wanted}. Fix it and try again.")
        return value or kind()

    def put(self, keys: Keys, value: Any, *, shown: str | None = None) -> None:
        """Set a value, creating its parents.

        An index past the end appends. The diff shows `shown` if given.
        """
        if self.get(keys) != value:
            self.diff.append(f"+ {_name(keys)} = {shown or json.dumps(value, ensure_ascii=False)}")
            self._put(keys, value)

    def delete(self, keys: Keys) -> None:
        """Delete a value, and any parents that this leaves empty."""
        if self.get(keys) is None:
            return
        self.diff.append(f"- {_name(keys)}")
        while len(keys) > 1 and len(self.get(keys[:-1])) == 1:
            if not self._is_toml and json_splice.has_comments(self._body, keys[:-1]):
                break
            keys = keys[:-1]
        del self.get(keys[:-1])[keys[-1]]
        self._accept(self._splice.delete(self._body, keys))

    def rename(self, keys: Keys, new: str) -> None:
        """Give a TOML table another key, where it stands."""
        self.diff += [f"- {_name(keys)}", f"+ {_name((*keys[:-1], new))} = (the same, moved)"]
        parent = self.get(keys[:-1])
        parent[new] = parent.pop(keys[-1])
        self._accept(toml_splice.rename(self._body, str(keys[-1]), new))

    def _put(self, keys: Keys, value: Any) -> None:
        parent, last = self.get(keys[:-1]), keys[-1]
        self.expect(keys[:-1], list if isinstance(last, int) else dict)
        if parent is None:
            self._put(keys[:-1], [value] if isinstance(last, int) else {last: value})
            return
        if last == len(parent):
            parent.append(None)
        parent[last] = value
        self._accept(self._splice.put(self._body, keys, value))

    def _accept(self, body: str) -> None:
        """Take the edited text, if it parses to exactly the tree that was intended."""
        _check_size(self._file.path, (self._bom + body).encode())  # or `uninstall` could not read it
        try:
            tree = self._parsed(body)
        except UserError:
            tree = None
        if tree is None or repr(_sorted(tree)) != repr(_sorted(self._tree)):
            raise UserError(f"{self._file.path} cannot be edited safely. Is a key in it written twice?")
        self._tree, self._body, self.text = tree, body, self._bom + body

    def _parsed(self, body: str) -> Json:
        file = self._file
        too_deep = UserError(f"{file.path} is nested more than {MAX_NESTING} levels deep. Simplify it.")
        try:
            if self._is_toml:
                tree = tomllib.loads(body)
            else:
                commas = file.allows_trailing_commas
                tree = json_splice.parse(body, comments=file.allows_comments, trailing_commas=commas)
        except RecursionError:
            raise too_deep from None
        except ValueError as error:
            syntax = "TOML" if self._is_toml else "JSON"
            raise UserError(f"{file.path} is not valid {syntax} ({error}). Fix it and try again.") from None
        if not isinstance(tree, dict):
            raise UserError(f"{file.path} should hold one JSON object. Fix it and try again.")
        level: list[Any] = [tree]
        for _ in range(MAX_NESTING + 1):
            level = [child for value in level for child in _children(value)]
        if level:
            raise too_deep
        return tree


def _check_size(path: str, content: bytes) -> None:
    if len(content) > MAX_SETTINGS_BYTES:
        raise UserError(f"{path} is, or would be, over {MAX_SETTINGS_BYTES >> 20} MB. Trim it and try again.")


def _name(keys: Keys) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).removeprefix(".")


def _children(value: Any) -> Iterable[Any]:
    return value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()


def _sorted(value: Any) -> Any:
    """Sort keys at every level, for comparing.

    Compare the `repr`, since TOML's `nan` is unequal to itself.
    """
    if isinstance(value, dict):
        return {key: _sorted(value[key]) for key in sorted(value)}
    return [_sorted(item) for item in value] if isinstance(value, list) else value
