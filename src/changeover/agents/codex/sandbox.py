"""Codex's sandbox: the paths that a permission profile walls off, and the level of a launch (0.177.4).

`--sandbox` and the bypass flag set the user's profile aside, with all that it denies. So wherever a path
is denied, the level is given as a profile that restates the denials.
"""

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from changeover.agents.codex.layers import Layers, as_options, overrides_in
from changeover.agents.engine.arguments import option_values, without_options
from changeover.agents.engine.settings import merged, texts_in
from changeover.fastpath.values import object_at, text
from changeover.guardrails.patterns import as_glob, joined, matches_path, split_at_wildcard, with_slashes
from changeover.guardrails.rules import Rule
from changeover.system.stored import Json

if TYPE_CHECKING:
    from changeover.agents.engine.launching import Launch


_BYPASS = "--dangerously-bypass-approvals-and-sandbox"
_FULL = "danger-full-access"
LEVEL_FLAGS = {_BYPASS: _FULL, "--yolo": _FULL, "--approve-for-me": "workspace-write"}
_LEVELS = {"read-only": "read-only", "edit": "workspace-write", "full": _FULL}
_BUILT_IN_PROFILES = {":read-only": "read-only", ":workspace": "workspace-write", f":{_FULL}": _FULL}
_WORKSPACE_KEYS = (":workspace_roots", ":project_roots")
_TEMPORARY_FOLDERS = {"exclude_slash_tmp": ":slash_tmp", "exclude_tmpdir_env_var": ":tmpdir"}
_OUR_PROFILE = "changeover"


def level_in(args: Sequence[str]) -> str | None:
    """The sandbox mode that flags choose."""
    modes = [
        *option_values(args, "-s", "--sandbox"),
        *(LEVEL_FLAGS[word] for word in args if word in LEVEL_FLAGS),
    ]
    return modes[-1] if modes else None


def chosen_level(args: Sequence[str], layers: Layers) -> str | None:
    """The sandbox mode that flags or settings choose. A profile of the user's own has none."""
    profile = _selected(layers)
    configured = _BUILT_IN_PROFILES.get(profile) if profile else text(layers.config.get("sandbox_mode"))
    return level_in(args) or configured


def profile_rules(layers: Layers, folder: str) -> Iterator[Rule]:
    """What the selected profile denies. Of several entries for a path, the most specific one counts."""
    entries: dict[str, str] = {}
    domains: Json = {}
    for profile in reversed(_profiles(layers)):
        if profile.get("extends") == ":workspace":
            entries[joined(folder, "")] = "write"
        entries |= _entries(object_at(profile, "filesystem"), folder)
        domains |= object_at(profile, "network", "domains")
    for pattern, access in entries.items():
        inside = {
            other: given
            for other, given in entries.items()
            if other != pattern and matches_path(pattern, other)
        }
        is_denied = access in ("deny", "none")
        if is_denied:
            readable = tuple(other for other, given in inside.items() if given in ("read", "write"))
            yield Rule("read", pattern, sandboxed=True, exceptions=readable)
        # Outside what is writable, `read` grants something and takes nothing away.
        is_in_writable = any(
            given == "write" and matches_path(outer, pattern) for outer, given in entries.items()
        )
        if is_denied or (access == "read" and is_in_writable):
            writable = tuple(other for other, given in inside.items() if given == "write")
            yield Rule("edit", pattern, sandboxed=True, exceptions=writable)
    for domain in (name for name, access in domains.items() if access == "deny"):
        # `**.name` is the name and its subdomains.
        for pattern in (domain[1:], domain[3:]) if domain.startswith("**.") else (domain,):
            yield Rule("domain", pattern.lower(), sandboxed=True)


def required_rules(requirements: Json, folder: str) -> Iterator[Rule]:
    for path in texts_in(object_at(requirements, "permissions", "filesystem").get("deny_read")):
        yield from (Rule(kind, _pattern(path, folder), sandboxed=True) for kind in ("read", "edit"))
    for domain in texts_in(object_at(requirements, "experimental_network").get("denied_domains")):
        yield Rule("domain", domain.lower(), sandboxed=True)


def can_hold(rule: Rule) -> bool:
    """Whether a profile can state `rule`. Only a denial may have wildcards, and not from the root."""
    if not (rule.sandboxed and rule.is_about_paths) or rule.exceptions:
        return False
    fixed, rest = split_at_wildcard(rule.pattern)
    return not rest or (rule.kind == "read" and os.path.dirname(fixed) != fixed)


def with_sandbox(args: Sequence[str], launch: "Launch", layers: Layers) -> list[str]:
    """`args` with the level that `--permissions` asks for, and the paths that the launch's rules deny."""
    carried = [rule for rule in launch.guardrails if can_hold(rule)]
    if not (carried or launch.permissions):
        return list(args)
    asked = _LEVELS[launch.permissions] if launch.permissions else None
    never_asks = launch.permissions == "full" or (not asked and bool({_BYPASS, "--yolo"} & set(args)))
    approvals = ["-a", "--ask-for-approval"] if never_asks else []
    others = without_options(args, list(LEVEL_FLAGS), ["-s", "--sandbox", *approvals])
    own = [] if level_in(args) else list(profile_rules(layers, launch.folder))
    if not (carried or own):
        assert asked
        flags = [_BYPASS] if asked == _FULL else ["-s", asked]
        # The user's own arguments may hold a `resume`, after which `exec` rejects -s.
        return [*flags, *others] if launch.headless else [*others, *flags]
    level = asked or level_in(args)
    # A session remembers its profile by name, and resumes only where that is defined. So if the user's
    # config defines the one in force, it is amended under its own name.
    name = None if level_in(args) else _selected(layers)
    theirs = object_at(layers.config, "permissions", name or "")
    if level:
        profile = merged(_lowered(theirs, level), _at_level(level, layers.config))
    else:
        profile = theirs or _as_configured(layers, launch)
    paths = _denials([rule for rule in (*own, *carried) if rule.is_about_paths], level)
    profile = merged(profile, {"filesystem": paths})
    if domains := {rule.pattern: "deny" for rule in own if rule.kind == "domain"}:
        profile = merged(profile, {"network": {"domains": domains}})
    name = name if theirs else _OUR_PROFILE
    settings = {"default_permissions": name, f"permissions.{name}": profile}
    return [*others, *as_options(settings | ({"approval_policy": "never"} if never_asks else {}))]


def own_permissions(args: Sequence[str], launch: "Launch", layers: Layers) -> list[str]:
    """Options that state what a new session would be allowed, where `args` do not.

    A resumed session keeps the permissions that it last had, unless the command line says otherwise.
    """
    config = layers.config
    settings: Json = {}
    if not set(LEVEL_FLAGS) & set(args):
        settings["approval_policy"] = config.get("approval_policy", "on-request")
        settings["approvals_reviewer"] = config.get("approvals_reviewer", "user")
    if level_in(args) or any(each.startswith("default_permissions") for each in overrides_in(args)):
        return as_options(settings)
    if name := _selected(layers):
        return as_options(settings | {"default_permissions": name})
    return as_options(settings | {"sandbox_mode": _configured_level(layers, launch)})


def advice_on(args: Sequence[str]) -> str | None:
    """What the user needs to know of a launch with these arguments."""
    if as_options({"default_permissions": _OUR_PROFILE})[1] not in args:
        return None
    return (
        "Codex's sandbox keeps your rules for this launch. To resume its session on your own, pass --sandbox."
    )


def _lowered(profile: Json, level: str) -> Json:
    """`profile` without the grants to write that go beyond `level`."""

    def lowered(path: str, access: Any) -> Any:
        if isinstance(access, dict):
            return {below: lowered(below, each) for below, each in access.items()}
        is_beyond = level == "read-only" or (level != _FULL and path == ":root")
        return "read" if access == "write" and is_beyond else access

    return profile | {"filesystem": lowered("", object_at(profile, "filesystem"))}


def _selected(layers: Layers) -> str | None:
    if "sandbox_mode" in layers.overrides and "default_permissions" not in layers.overrides:
        return None
    names = (text(layer.get("default_permissions")) for layer in (layers.config, *layers.requirements))
    return next(filter(None, names), None)


def _profiles(layers: Layers) -> list[Json]:
    """The selected profile, and then each that it extends."""
    found: dict[str, Json] = {}
    name = _selected(layers)
    while name and name not in found:
        tables = (object_at(layer, "permissions", name) for layer in (*layers.requirements, layers.config))
        found[name] = next(filter(None, tables), {})
        name = text(found[name].get("extends"))
    return list(found.values())


def _entries(filesystem: Json, folder: str) -> dict[str, str]:
    """Each path's pattern with its access. Special paths, such as `:minimal`, set a level and not a rule."""
    entries = {}
    for key, value in filesystem.items():
        if key.startswith(":") and key not in _WORKSPACE_KEYS and (key, value) != (":root", "write"):
            continue
        base = {":root": "/"}.get(key, "." if key in _WORKSPACE_KEYS else key)
        for below, access in (value if isinstance(value, dict) else {".": value}).items():
            if isinstance(access, str):
                entries[_pattern(f"{base}/{below}", folder)] = access
    return entries


def _pattern(path: str, folder: str) -> str:
    if path.startswith("~"):
        return joined(os.path.expanduser("~"), with_slashes(path[1:]))
    path = with_slashes(path)
    return joined("/" if path.startswith("/") else folder, path)


def _as_configured(layers: Layers, launch: "Launch") -> Json:
    """A profile that allows what the user's own settings do."""
    name = _selected(layers)
    if name and name not in _BUILT_IN_PROFILES:
        return {"extends": name}
    return _at_level(_BUILT_IN_PROFILES.get(name or "") or _configured_level(layers, launch), layers.config)


def _configured_level(layers: Layers, launch: "Launch") -> str:
    """With no setting at all, only the interface may write."""
    return text(layers.config.get("sandbox_mode")) or ("read-only" if launch.headless else "workspace-write")


def _at_level(level: str, config: Json) -> Json:
    if level == _FULL:
        return {"filesystem": {":root": "write"}, "network": {"enabled": True}}
    if level != "workspace-write":
        return {"extends": ":read-only"}
    extras = object_at(config, "sandbox_workspace_write")
    excluded = (path for key, path in _TEMPORARY_FOLDERS.items() if extras.get(key))
    roots = texts_in(extras.get("writable_roots"))
    return {
        "extends": ":workspace",
        "filesystem": dict.fromkeys(excluded, "read") | dict.fromkeys(roots, "write"),
        "network": {"enabled": True} if extras.get("network_access") else {},
    }


def _denials(rules: Sequence[Rule], level: str | None) -> dict[str, str]:
    """The `filesystem` entries that give each path in `rules` the least access that any of them leaves it."""
    entries = {}
    for pattern in dict.fromkeys(each for rule in rules for each in (rule.pattern, *rule.exceptions)):
        kinds = {rule.kind for rule in rules if _reaches(rule, pattern)}
        is_writable = "edit" not in kinds and level != "read-only"
        access = "deny" if "read" in kinds else "write" if is_writable else "read"
        entries[as_glob(pattern)] = access
        if access == "deny" and split_at_wildcard(pattern)[1]:
            entries[f"{as_glob(pattern)}/**"] = access  # A wildcard matches files, and not folders.
    return entries


def _reaches(rule: Rule, pattern: str) -> bool:
    def holds(outer: str) -> bool:
        return outer == pattern or matches_path(outer, pattern)

    return holds(rule.pattern) and not any(map(holds, rule.exceptions))
