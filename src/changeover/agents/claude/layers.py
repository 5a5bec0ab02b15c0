"""The settings that Claude Code loads for one launch, and its folder for a project."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any
from unicodedata import normalize

from msgspec import Struct

from changeover.agents.engine.arguments import option_value
from changeover.agents.engine.settings import files_in, main_checkout, settings_text
from changeover.fastpath.values import parse_object
from changeover.system.files import read_bytes
from changeover.system.worktrees import project_root

MANAGED_FOLDER = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": r"C:\Program Files\ClaudeCode",
}.get(sys.platform, "/etc/claude-code")
SLUG_LIMIT = 200


class Layer(Struct, frozen=True):
    settings: dict[str, Any]
    anchor: str
    """The folder at which a rule's `/path` starts."""
    is_managed: bool = False


def layers_of(home: str, args: Sequence[str], folder: str) -> list[Layer]:
    """Every source of settings, the weakest first."""
    root = project_root(folder)
    local_folders = dict.fromkeys([main_checkout(root), root, folder])
    sources = {
        "user": [(os.path.join(home, "settings.json"), home)],
        "project": [(os.path.join(folder, ".claude", "settings.json"), folder)],
        "local": [(os.path.join(each, ".claude", "settings.local.json"), folder) for each in local_folders],
    }
    chosen = "" if "--restricted" in args else option_value(args, "--setting-sources")
    names = sources if chosen is None else [name.strip() for name in chosen.split(",")]
    layers = [
        Layer(_load(path), anchor) for name in sources if name in names for path, anchor in sources[name]
    ]
    if (value := option_value(args, "--settings")) and (given := given_layer(value, folder)):
        layers.append(given)
    managed = [
        parse_object((option_value(args, "--managed-settings") or "").encode()) or {},
        _load(os.path.join(MANAGED_FOLDER, "managed-settings.json")),
        *map(_load, files_in(os.path.join(MANAGED_FOLDER, "managed-settings.d"), ".json")),
        _load(os.path.join(home, "remote-settings.json")),  # what the organisation's server last sent
    ]
    return [*layers, *(Layer(settings, folder, is_managed=True) for settings in managed if settings)]


def given_layer(value: str, folder: str, *, reads_pipes: bool = False) -> Layer | None:
    """What `--settings` names, or None if that is not JSON. A pipe can be read only once, by the launch."""
    if value.lstrip().startswith("{"):
        data, anchor = value.encode(), folder
    else:
        path = os.path.normpath(os.path.join(folder, value))
        data = (read_bytes(path) or b"") if reads_pipes else settings_text(path).encode()
        anchor = os.path.dirname(path)
    settings = parse_object(data)
    return None if settings is None else Layer(settings, anchor)


def is_policy(layers: Sequence[Layer], key: str) -> bool:
    """Whether the organisation has turned `key` on."""
    return any(layer.is_managed and layer.settings.get(key) is True for layer in layers)


def runs_hooks(layers: Sequence[Layer], args: Sequence[str], env: Mapping[str, str]) -> bool:
    """Whether the hooks of a launch run. A policy that its server has not sent yet can still silence them."""
    if is_bare(args, env):
        return False
    choices = [layer.settings["disableAllHooks"] for layer in layers if "disableAllHooks" in layer.settings]
    is_forbidden = is_policy(layers, "disableAllHooks") or is_policy(layers, "allowManagedHooksOnly")
    return not (is_forbidden or any(choices[-1:]))


def is_bare(args: Sequence[str], env: Mapping[str, str]) -> bool:
    """Whether it starts without hooks, and without the user's instructions, skills and servers."""
    has_flag = "--bare" in args or "--safe-mode" in args
    return has_flag or is_on(env, "CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")


def is_on(env: Mapping[str, str], *names: str) -> bool:
    """Whether any of these variables has a value that Claude Code takes for true."""
    return any(env.get(name, "").strip().lower() in ("1", "true", "yes", "on") for name in names)


def project_name(folder: str) -> str:
    """The name of the folder in `projects/` for sessions that start in `folder`, as JavaScript makes it."""
    units = memoryview(normalize("NFC", folder).encode("utf-16", "surrogatepass")).cast("H")[1:]
    slug = re.sub(r"[^A-Za-z0-9]", "-", "".join(map(chr, units)))
    if len(slug) <= SLUG_LIMIT:
        return slug
    digest = 0
    for unit in units:
        digest = (digest * 31 + unit) % 2**32
    digest, digits = min(digest, 2**32 - digest), ""  # the magnitude of a signed 32-bit number
    while digest:
        digest, digit = divmod(digest, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return f"{slug[:SLUG_LIMIT]}-{digits or 0}"


def _load(path: str) -> dict[str, Any]:
    text = settings_text(path)
    return (parse_object(text.encode()) or {}) if text else {}
