"""Expands the variables in the config's paths, because no shell reads that file."""

import os
import re
import sys

from changeover.core.errors import UserError
from changeover.state import layout

_VARIABLE = r"\$([A-Za-z_]\w*)|\$\{([^}]+)\}" + (r"|%(\w+)%" if sys.platform == "win32" else "")
_SECRET_ENDINGS = ("KEY", "TOKEN", "SECRET", "PASS", "PASSWD", "PASSWORD", "PASSPHRASE", "PWD")
_FOLDER_ENDINGS = ("_DIR", "HOME")


def expanded_path(written: str, key: str) -> str:
    """Expand the value of `key`. A variable with no value is an error, as the path would lead elsewhere."""

    def value_of(variable: re.Match[str]) -> str:
        if value := os.environ.get("".join(variable.groups(""))):
            return value
        raise UserError(
            f"`{key}` uses `{variable[0]}`, which has no value here. "
            f"Set that variable, or write the path out in {layout.config_file()}."
        )

    return re.sub(_VARIABLE, value_of, written)


def expanded_env_value(name: str, written: str, section: str) -> str:
    """Expand a value in a model's `env` if it is a path. Any other may be a password with a `$` in it."""
    if name.upper().endswith(_SECRET_ENDINGS):
        return written
    is_folder = name.upper().endswith(_FOLDER_ENDINGS)
    try:
        expanded = expanded_path(written, f"{section}.{name}")
    except UserError:
        if is_folder:
            raise
        return written
    return expanded if is_folder or os.path.isabs(os.path.expanduser(expanded)) else written
