"""The configuration that Codex loads for one launch, and the options that add to it (0.177.4)."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence

import msgspec

from changeover.agents.codex import ADMIN_FOLDER
from changeover.agents.engine.arguments import option_values
from changeover.agents.engine.settings import (
    folders_down_to,
    main_checkout,
    merged,
    parse_toml,
    settings_text,
)
from changeover.fastpath.values import object_at, objects_in, parse_object, text
from changeover.system.stored import Json
from changeover.system.worktrees import project_root

_HOOK_FEATURES = ("hooks", "codex_hooks")


class Layers(msgspec.Struct, frozen=True):
    config: Json
    """Every layer merged, the arguments included."""
    overrides: Json
    """What the arguments set."""
    requirements: list[Json]
    """What the machine's administrator and the account's workspace demand."""


def layers_of(home: str, args: Sequence[str], folder: str, *, about: re.Pattern[str] | None = None) -> Layers:
    """If no layer has a match for `about`, all are taken as empty, which saves parsing them."""
    profiles = (f"{name}.config.toml" for name in option_values(args, "-p", "--profile"))
    own = [] if "--ignore-user-config" in args else ["config.toml"]
    bundle = _workspace_bundle(home)
    base = [
        settings_text(os.path.join(ADMIN_FOLDER, "config.toml")),
        *_sent(bundle, "config_toml"),
        *(settings_text(os.path.join(home, name)) for name in (*own, *profiles)),
    ]
    project = [settings_text(os.path.join(each, "config.toml")) for each in project_folders(folder)]
    typed = list(overrides_in(args))
    managed = settings_text(os.path.join(ADMIN_FOLDER, "managed_config.toml"))
    required = [
        settings_text(os.path.join(ADMIN_FOLDER, "requirements.toml")),
        *_sent(bundle, "requirements_toml"),
    ]
    if about and not any(map(about.search, (*base, *project, *typed, managed, *required))):
        return Layers({}, {}, [])
    config, overrides = merged(*map(parse_toml, base)), merged(*map(parse_override, typed))
    if any(project) and is_trusted(merged(config, overrides), folder):
        config = merged(config, *map(parse_toml, project))
    return Layers(merged(config, overrides, parse_toml(managed)), overrides, list(map(parse_toml, required)))


def project_folders(folder: str) -> list[str]:
    """The `.codex` folders from the project's root down to `folder`."""
    return [os.path.join(each, ".codex") for each in folders_down_to(folder)]


def overrides_in(args: Sequence[str]) -> Iterator[str]:
    """The `key=value` of each argument that sets a key."""
    yield from option_values(args, "-c", "--config")
    yield from (f"features.{name}=true" for name in option_values(args, "--enable"))
    yield from (f"features.{name}=false" for name in option_values(args, "--disable"))
    if "--search" in args:
        yield 'web_search="live"'


def as_options(settings: Mapping[str, object]) -> list[str]:
    return [word for key, value in settings.items() for word in ("-c", f"{key}={_inline_toml(value)}")]


def why_hooks_are_off(layers: Layers) -> str | None:
    """As far as files tell. A workspace's policy is in them once Codex has run on that account."""
    if "hooks" in layers.overrides:
        return "your own `-c hooks` argument replaces the hooks that would check them"
    if any(each.get("allow_managed_hooks_only") or _turns_hooks_off(each) for each in layers.requirements):
        return "your organisation's policy turns our hooks off in Codex"
    return "hooks are turned off in Codex's settings" if _turns_hooks_off(layers.config) else None


def _turns_hooks_off(layer: Json) -> bool:
    return any(object_at(layer, "features").get(name) is False for name in _HOOK_FEATURES)


def _workspace_bundle(home: str) -> Json:
    cached = settings_text(os.path.join(home, "cloud-config-bundle-cache.json"))
    return object_at(cached and parse_object(cached.encode()), "signed_payload", "bundle")


def _sent(bundle: Json, key: str) -> list[str]:
    groups = object_at(bundle, key).values()
    return [text(part.get("contents")) or "" for group in groups for part in objects_in(group)]


def is_trusted(config: Json, folder: str) -> bool:
    """A linked worktree is trusted along with its main checkout."""
    root = project_root(folder)
    places = (folder, root, main_checkout(root))
    levels = (object_at(config, "projects", place).get("trust_level") for place in places)
    return next(filter(None, levels), None) == "trusted"


def parse_override(assignment: str) -> Json:
    """Codex takes a value that is not TOML as a string."""
    key, _, value = assignment.partition("=")
    tree = parse_toml(f"value={value}").get("value", value.strip().strip("\"'"))
    for name in reversed(re.findall(r'"[^"]*"|[^.]+', key.strip())):
        tree = {name.strip('"'): tree}
    return tree if isinstance(tree, dict) else {}


def _inline_toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_inline_toml(k)}={_inline_toml(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_inline_toml, value)) + "]"
    return msgspec.json.encode(value).decode()
