"""How Claude Code takes another agent's set-up: through options of one launch (2.1.358)."""

import json
import os

from msgspec.structs import replace

from changeover.agents.claude import AGENT, places
from changeover.agents.claude.layers import MANAGED_FOLDER, is_policy, layers_of
from changeover.agents.engine.arguments import option_value
from changeover.agents.engine.enforcing import Seat
from changeover.agents.engine.launching import Launch
from changeover.agents.engine.settings import settings_text
from changeover.agents.setup.servers import private_command
from changeover.agents.setup.skills import install_skills
from changeover.agents.setup.slow_start import STARTUP_WAIT_MS
from changeover.agents.setup.standing import TAG_START
from changeover.agents.setup.values import Carrier, Parcel, Server
from changeover.fastpath.transcripts import last_records
from changeover.guardrails.patterns import literal_path


def take(launch: Launch, parcel: Parcel) -> Launch:
    setup, env = parcel.setup, launch.env
    args = [*launch.args, *(f"--add-dir={folder}" for folder in setup.folders)]
    if parcel.sections:
        args.append(_instruction_option(launch, parcel.text))
    if launch.resume and _would_replay_other_instructions(launch.resume.path, parcel):
        args.append("--system-prompt-snapshot=off")
    if setup.skills and _loads_plugins(Seat(env, launch.args, launch.folder)):
        args += _skill_options(launch, parcel)
    if setup.servers:
        table = {server.name: _entry(launch, server) for server in setup.servers}
        args.append(f"--mcp-config={launch.setup_file('mcp.json', json.dumps({'mcpServers': table}))}")
        # Otherwise print mode waits 30 seconds for a server that hangs.
        env = {"CLAUDE_CODE_MCP_STARTUP_WAIT_MS": str(STARTUP_WAIT_MS), **env}
    return replace(launch, args=args, env=env)


def _instruction_option(launch: Launch, text: str) -> str:
    """The system prompt outlasts a compaction. Only the last file counts, so ours starts with the user's."""
    if theirs := option_value(launch.args, "--append-system-prompt-file"):
        text = f"{settings_text(os.path.join(launch.folder, theirs))}\n\n{text}"
    return f"--append-system-prompt-file={launch.setup_file('instructions.md', text)}"


def _would_replay_other_instructions(transcript: str, parcel: Parcel) -> bool:
    """A session replays the system prompt that it recorded, which lacks ours or has those of another launch.

    Releases that record none lack the option that turns this off.
    """
    size = os.path.getsize(transcript) if os.path.isfile(transcript) else 0
    snapshot = next(last_records(transcript, b'"type":"prompt_snapshot"', limit_bytes=size), None)
    return snapshot is not None and (bool(parcel.sections) or TAG_START in json.dumps(snapshot))


def _skill_options(launch: Launch, parcel: Parcel) -> list[str]:
    """The skills as a plugin. The model may read their folders, as it may those of the user's own skills."""
    launch.setup_file("plugin/.claude-plugin/plugin.json", json.dumps({"name": "carried"}))
    plugin = install_skills(launch, parcel, runs_skills=True)
    own_folders = [os.path.dirname(skill.path) for skill in parcel.setup.skills if not skill.is_command]
    tops = dict.fromkeys(map(os.path.dirname, own_folders))
    return [f"--plugin-dir={plugin}", *(f"--allowedTools=Read(/{literal_path(top)}/**)" for top in tops)]


def _entry(launch: Launch, server: Server) -> dict[str, object]:
    if server.transport != "stdio":
        return {"type": server.transport, "url": server.url, "headers": dict(server.headers)}
    command, *args = private_command(launch, server)
    return {"command": command, "args": args}


def _forbids_additions(seat: Seat) -> bool:
    layers = layers_of(AGENT.home(seat.env), seat.args, seat.folder)
    return "--safe-mode" in seat.args or is_policy(layers, "disableSideloadFlags")


def _loads_plugins(seat: Seat) -> bool:
    return not (_forbids_additions(seat) or {"--bare", "--disable-slash-commands"} & set(seat.args))


def _refuses_servers(seat: Seat) -> str | None:
    is_managed = os.path.exists(os.path.join(MANAGED_FOLDER, "managed-mcp.json"))
    if is_managed or "--strict-mcp-config" in seat.args or _forbids_additions(seat):
        return "Claude Code is set to take no further servers"
    return None


CARRIER = Carrier(
    places=places.places,
    arguments=places.arguments,
    secret_arguments=("--mcp-config={", "--settings={"),
    added_folders=places.added_folders,
    take=take,
    takes_skills=_loads_plugins,
    takes_folders=True,
    refuses_servers=_refuses_servers,
)
