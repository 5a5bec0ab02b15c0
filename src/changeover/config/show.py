"""Writes the effective config as YAML that is safe to paste into a bug report."""

import io
import re
from itertools import pairwise
from typing import Any

import msgspec
from ruamel.yaml import YAML

from changeover.config.schema import Config
from changeover.redaction.secrets import REDACTED, redact

_SECRET_NAME = r"(?:key|token(?!s)|secret|pass|pwd|auth(?!or(?!iz))|cred|cookie|header|webhook|dsn|_pat\b)"
_FLAG = rf"-[\w.-]{{0,40}}{_SECRET_NAME}[\w.-]{{0,40}}"
# What follows `api_key=`, `Authorization:`, `--token ` or `Bearer ` inside one value.
_NAMED_VALUE = rf"(?is)({_SECRET_NAME}[\w.-]{{0,40}}[\"']? ?[=:]|(?:{_FLAG}|bearer) ).+"
# The login in `https://user@host`, or in `user:password@host`, as a proxy may be written.
_URL_LOGIN = re.compile(r"(?:(?<=://)|^[\w.%-]+:)[^/\s]+(?=@)")
_LONG_RUN = re.compile(r"[A-Za-z0-9]{20,}")


def render(config: Config) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style = False
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.width = 10_000
    yaml.indent(mapping=2, sequence=4, offset=2)
    text = io.StringIO()
    yaml.dump(_shown("", msgspec.to_builtins(config)), text)
    return text.getvalue()


def _shown(key: str, value: Any) -> Any:
    """Return the value of `key` as it is to be shown, with its secrets replaced."""
    match key, value:
        case "bot_token" | "webhook_url", str():
            return value and REDACTED
        case "endpoint" | "api_url", str():
            return _scrubbed(value)
        case "env", dict() if all(isinstance(text, str) for text in value.values()):
            return {
                k: REDACTED if re.search(_SECRET_NAME, k, re.I) else _scrubbed(v) for k, v in value.items()
            }
        case "args" | "command", list() | tuple():
            pairs = pairwise(["", *value])
            return [REDACTED if _is_secret_after(flag, word) else _scrubbed(word) for flag, word in pairs]
        case _, float() if value.is_integer():
            return int(value)
        case _, dict():
            return {name: _shown(name, item) for name, item in value.items()}
    return redact(value) if isinstance(value, str) else value


def _is_secret_after(flag: str, word: str) -> bool:
    return bool(re.fullmatch(_FLAG, flag, re.I)) and not word.startswith("--") and word != "{prompt}"


def _scrubbed(text: str) -> str:
    """Replace the secrets in `text`. Unlike the redactor, this also hides what may be a hash or an id."""
    if not text.startswith(("/", "~")) and not all(run.isalpha() for run in _LONG_RUN.findall(text)):
        return REDACTED
    return re.sub(_NAMED_VALUE, rf"\1{REDACTED}", _URL_LOGIN.sub(REDACTED, redact(text)))
