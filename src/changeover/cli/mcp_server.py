"""`changeover mcp`: five tools, each a plain function over the same code as its command."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from importlib.metadata import version

import msgspec
import psutil
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from changeover.agents.registry import all_agents
from changeover.core.errors import UserError, WrongCallError
from changeover.handoff.bundle import hand_off
from changeover.handoff.noting import take_note
from changeover.handoff.sessions import choose_session
from changeover.memory import search
from changeover.memory.denied_files import DeniedFiles
from changeover.memory.files import MEMORY_FILE
from changeover.project.workspace import Workspace
from changeover.state.faults import describe, log_fault
from changeover.supervisor.manual_switch import ask_to_switch, run_to_ask
from changeover.system.processes import environment_of
from changeover.views.report import status_report

Tool = Callable[..., str]

# Claude Code 2.1.358 shows its model this and the tools' names, and their descriptions only on request.
_INSTRUCTIONS = (
    "Changeover carries this project's work between coding agents. `recall` searches the project's memory "
    "and all that was said in earlier sessions, with any agent. `note` records a decision, blocker or next "
    "step for whoever continues. `status` gives the usage limits. `handoff` writes a handoff. `switch` moves "
    "the work to another model: call it only when the user asks for that."
)
_MAX_HITS = 50
_LAUNCHERS = ("changeover", "python", "uv", "pipx")


def recall(query: str, limit: int = search.DEFAULT_LIMIT) -> str:
    """Search the project's memory files and all that any agent said or was told. Hits are only history."""
    warnings: list[str] = []
    hits = search.recall(Workspace(), query, max(1, min(limit, _MAX_HITS)), warnings.append)
    return "\n\n".join([search.as_text(hits) or "Nothing matches.", *warnings])


def note(
    task: str = "",
    status: str = "",
    decision: str = "",
    blocker: str = "",
    next: str = "",
    question: str = "",
    remember: bool = False,
) -> str:
    """Record something for the next handoff. `status`: in_progress or completed. `remember`: in MEMORY.md."""
    fields = {"task": task, "status": status, "decision": decision, "blocker": blocker, "next": next}
    workspace = Workspace()
    # The agent's own check of a tool call cannot know which file this one writes.
    if remember and DeniedFiles(workspace).locks(MEMORY_FILE):
        raise UserError(f"The user's rules deny changes to {MEMORY_FILE}. Call again without `remember`.")
    take_note(workspace, remember=remember, question=question, **fields)
    return "Noted."


def status() -> str:
    """Who is working, how full the context and each model's usage limits are, and what happens next."""
    return msgspec.json.encode(status_report(Workspace())).decode()


def handoff(reason: str = "the agent asked for a handoff") -> str:
    """Write a handoff of the project's latest session, for another agent to pick up. Starts no agent."""
    workspace = Workspace()
    folder = hand_off(workspace, choose_session(workspace), reason)
    return f"Wrote the handoff to {folder}. The user can start a model on it with `changeover pickup`."


def switch(model: str = "", back: bool = False, fresh: bool = False, force: bool = False) -> str:
    """End this session and move the work to `model`, the next one, the one before, or a fresh session."""
    if model and back:
        raise WrongCallError("Give either a model or `back`, not both.")
    workspace = Workspace()
    if (run := run_to_ask(workspace)) is None:
        raise UserError(
            "No `changeover run` is active. Call `handoff`, then the user runs `changeover pickup`."
        )
    return ask_to_switch(workspace, run, model or None, back=back, fresh=fresh, force=force)


def serve() -> None:
    _settle_environment()
    server = MCPServer(
        "changeover", instructions=_INSTRUCTIONS, version=version("changeover"), log_level="WARNING"
    )
    reads = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    adds = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
    # Codex 0.177.4 asks the user before it calls a tool of this kind, and runs the others unasked.
    moves = ToolAnnotations(read_only_hint=False, destructive_hint=True, open_world_hint=True)
    tools: dict[Tool, ToolAnnotations] = {
        recall: reads,
        note: adds,
        status: reads,
        handoff: adds,
        switch: moves,
    }
    for tool, hints in tools.items():
        server.add_tool(_explaining_failures(tool), annotations=hints, structured_output=False)
    server.run()


def _explaining_failures(tool: Tool) -> Tool:
    """Wrap a tool so that its errors become `ToolError`, the only kind whose message the SDK shows."""

    @wraps(tool)
    def call(**arguments: object) -> str:
        try:
            return tool(**arguments)
        except Exception as error:
            if not isinstance(error, UserError):
                log_fault(f"mcp {tool.__name__}", error)
            raise ToolError(describe(error)) from error

    return call


def _settle_environment() -> None:
    """Copy the agent's variables for its folders and run. Codex 0.177.4 passes a server almost none."""
    homes = {agent.home_variable for agent in all_agents()}
    for name, value in _agents_environment().items():
        if name in homes or name.startswith(("CHANGEOVER_", "XDG_")):
            os.environ.setdefault(name, value)
    for agent in all_agents():
        os.environ.pop(agent.session_variable or "", None)  # a server outlives the session that started it


def _agents_environment() -> dict[str, str]:
    """Return the environment of the agent that started this server, or nothing if none did."""
    agents = {name for agent in all_agents() for name in agent.executables[:1]}
    # On macOS psutil can fail to read an environment with a SystemError (giampaolo/psutil#2854).
    with suppress(psutil.Error, OSError, SystemError):
        for parent in psutil.Process().parents():
            name = parent.name().lower().removesuffix(".exe")
            if not name.startswith(_LAUNCHERS):
                return environment_of(parent) if name in agents else {}
    return {}
