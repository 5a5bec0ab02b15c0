"""Where Codex finds the user's set-up, and how it takes another agent's for one launch (0.177.4)."""

import glob
import json
import os
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from changeover.agents.codex import AGENT
from changeover.agents.codex.layers import Layers, as_options, layers_of, overrides_in, why_hooks_are_off
from changeover.agents.codex.sandbox import level_in
from changeover.agents.engine.arguments import option_values
from changeover.agents.engine.enforcing import Seat
from changeover.agents.engine.launching import Launch
from changeover.agents.engine.settings import json_in, texts_in
from changeover.agents.setup.instructions import MAX_FILE_BYTES
from changeover.agents.setup.reading import left_hooks, left_subagents
from changeover.agents.setup.servers import (
    NEEDS_LOGIN,
    NO_ADDRESS,
    left_server,
    private_command,
    texts_by_name,
)
from changeover.agents.setup.slow_start import STARTUP_WAIT_MS
from changeover.agents.setup.standing import in_handoff, with_pointer
from changeover.agents.setup.values import Carrier, Instruction, Left, Parcel, Places, Server
from changeover.core.tasks import Session
from changeover.fastpath.transcripts import last_records
from changeover.fastpath.values import object_at, objects_in, text
from changeover.system.stored import Json
from changeover.system.worktrees import project_root

_FILES = ("AGENTS.override.md", "AGENTS.md")
_KEYS = ("mcp_servers", "developer_instructions", "project_doc", "sandbox_workspace_write", "skills")
# All of its own environment that Codex gives a server unasked.
_INHERITED = """HOME LOGNAME PATH SHELL USER LANG LC_ALL TERM TMPDIR TZ PATHEXT COMSPEC SYSTEMROOT SYSTEMDRIVE
USERNAME USERPROFILE PROGRAMFILES PROGRAMDATA LOCALAPPDATA APPDATA TEMP TMP""".split()  # noqa: SIM905


def arguments(args: Sequence[str], folder: str) -> list[str]:
    return [
        *(f"--config={each}" for each in overrides_in(args) if each.startswith(_KEYS)),
        *(f"--profile={name}" for name in option_values(args, "-p", "--profile")),
        *(f"--add-dir={os.path.join(folder, path)}" for path in option_values(args, "--add-dir")),
        *(word for word in args if word == "--ignore-user-config"),
    ]


def places(seat: Seat) -> Places:
    home = AGENT.home(seat.env)
    config = layers_of(home, seat.args, seat.folder).config
    servers = {name: object_at(entry) for name, entry in object_at(config, "mcp_servers").items()}
    skills = objects_in(object_at(config, "skills").get("config"))
    disabled = (text(each.get("path") or each.get("name")) for each in skills if each.get("enabled") is False)
    developers = text(config.get("developer_instructions"))
    memories = ["memories/memory_summary.md"] if object_at(config, "features").get("memories") else []
    fallbacks = texts_in(config.get("project_doc_fallback_filenames"))
    return Places(
        user_instructions=[
            tuple(os.path.join(glob.escape(home), name) for name in names) for names in (_FILES, memories)
        ],
        project_instructions=[(*_FILES, *(name for name in fallbacks if name == os.path.basename(name)))],
        inline_instructions=[Instruction("`developer_instructions`", developers)] if developers else [],
        skill_folders=[
            ".codex/skills",
            ".agents/skills",
            os.path.join(home, "skills"),
            os.path.expanduser("~/.agents/skills"),
        ],
        command_folders=[os.path.join(home, "prompts")],
        disabled_skills=[os.path.expanduser(each) for each in disabled if each],
        servers=[_server(name, entry, seat) for name, entry in servers.items() if entry.get("enabled", True)],
        taken_server_names=list(servers),
        folders=[*option_values(seat.args, "--add-dir"), *_writable_roots(config)],
        left=list(_left(home, config, seat.folder)),
    )


def _server(name: str, entry: Json, seat: Seat) -> Server | Left:
    if command := text(entry.get("command")):
        names = (*_INHERITED, *texts_in(entry.get("env_vars")))
        env = {name: seat.env[name] for name in names if name in seat.env} | texts_by_name(entry.get("env"))
        folder = os.path.normpath(os.path.join(seat.folder, text(entry.get("cwd")) or "."))
        return Server(name, "stdio", [command, *texts_in(entry.get("args"))], env, folder)
    if entry.keys() & {"oauth", "oauth_resource", "scopes", "http_headers_helper"}:
        return left_server(name, NEEDS_LOGIN)
    variables = texts_by_name(entry.get("env_http_headers"))
    headers = texts_by_name(entry.get("http_headers"))
    headers |= {header: seat.env[variable] for header, variable in variables.items() if variable in seat.env}
    if token := seat.env.get(text(entry.get("bearer_token_env_var")) or ""):
        headers["Authorization"] = f"Bearer {token}"
    if url := text(entry.get("url")):
        return Server(name, "http", url=url, headers=headers)
    return left_server(name, NO_ADDRESS)


def _left(home: str, config: Json, folder: str) -> Iterator[Left]:
    tops = (home, os.path.join(project_root(folder), ".codex"))
    files = (json_in(os.path.join(top, "hooks.json")) for top in tops)
    for settings in (config, *files):
        yield from left_hooks(object_at(settings, "hooks"))
    yield from left_subagents(*tops)
    roles = (name for name, role in object_at(config, "agents").items() if isinstance(role, dict))
    yield from (Left("other", f"the subagent `{name}`") for name in roles)
    for name, plugin in object_at(config, "plugins").items():
        if object_at(plugin).get("enabled"):
            yield Left("other", f"the plugin `{name}`")


def _writable_roots(config: Json) -> list[str]:
    return texts_in(object_at(config, "sandbox_workspace_write").get("writable_roots"))


def added_folders(session: Session, seat: Seat) -> list[str]:
    contexts = (r for r in last_records(session.path, b'"turn_context"') if r.get("type") == "turn_context")
    roots = texts_in(object_at(next(contexts, {}), "payload", "sandbox_policy").get("writable_roots"))
    return [root for root in roots if not root.startswith(AGENT.home(seat.env))]


def take(launch: Launch, parcel: Parcel) -> Launch:
    layers = layers_of(AGENT.home(launch.env), launch.args, launch.folder)
    # It would cut the files that it loads by itself at 32 KiB, and those are not sent a second time.
    wanted: Json = {"project_doc_max_bytes": MAX_FILE_BYTES}
    for server in parcel.setup.servers:
        # Its own `env_vars` and `env_http_headers` would show the keys to the model's shell.
        command, *args = private_command(launch, server)
        wanted[f"mcp_servers.{server.name}"] = {"command": command, "args": args}
        wanted["mcp_optional_startup_grace_ms"] = STARTUP_WAIT_MS
    settings = {key: value for key, value in wanted.items() if key not in layers.config}
    options = [*as_options(settings), *_folder_options(launch, layers, parcel.setup.folders)]
    launch = replace(launch, args=[*launch.args, *options])
    if why_hooks_are_off(layers) or not parcel.sections:
        return in_handoff(launch, parcel)
    # A resumed session ignores new `developer_instructions`, so a hook brings them. See `instructions`.
    path = launch.setup_file("instructions.json", json.dumps(parcel.sections))
    return with_pointer(replace(launch, instructions_file=path), parcel)


def _folder_options(launch: Launch, layers: Layers, folders: Sequence[str]) -> list[str]:
    """Codex can read every folder. It writes to these only at a level where it writes to the project."""
    if not folders:
        return []
    level = launch.permissions or level_in(launch.args) or layers.config.get("default_permissions")
    has_profile = "default_permissions" in layers.config and level not in ("read-only", ":read-only")
    roots = as_options(
        {"sandbox_workspace_write.writable_roots": [*_writable_roots(layers.config), *folders]}
    )
    # A permission profile ignores that setting. The option is no substitute: a read-only start rejects it.
    return [*roots, *(f"--add-dir={folder}" for folder in folders if has_profile)]


CARRIER = Carrier(
    places=places,
    arguments=arguments,
    secret_arguments=("--config=mcp_servers",),
    added_folders=added_folders,
    take=take,
    takes_folders=True,
    refuses_servers=lambda seat: None,
)
