"""Which commands there are, and the help that lists them."""

from importlib import import_module

from changeover.agents.registry import AGENT_NAMES
from changeover.cli.command import Command
from changeover.core.errors import WrongCallError, did_you_mean

# The commands in the groups of `--help`, each with its module and its line there. A command is the value
# of the same name in that module, which is imported only when it is called.
_GROUPS = {
    "Work": {
        "run": ("run", "Run the first usable model, and switch as needed."),
        "switch": ("switch", "Move this project's run to another model."),
        "pickup": ("switch", "Launch a model on this project's latest work."),
    },
    "See how it goes": {
        "status": ("status", "Show who is working, the limits, and what happens next."),
        "history": ("status", "Show what each agent did, and why it stopped."),
        "usage": ("usage", "Show each model's limits, and when they reset."),
        "gauge": ("gauge", "Show how full a session's context is."),
        "watch": ("watch", "Follow a session, and write the handoff in time."),
    },
    "Handoffs and memory": {
        "handoff": ("handoff", "Write what the next agent needs to carry on."),
        "summary": ("handoff", "Refresh and print the task's rolling summary."),
        "note": ("note", "Record what a transcript cannot show, for the next handoff."),
        "recall": ("recall", "Search the memory files and all that was said."),
        "forget": ("recall", "Erase what was said from the index behind `recall`."),
    },
    "Set up": {
        "init": ("install", "Put the hooks and the status line into your agents."),
        "config": ("config", "Show or change the settings."),
        "account": ("account", "Set up another account of an agent."),
        "doctor": ("doctor", "Check everything, and say how to fix what fails."),
        "demo": ("demo", "Watch a real switch and return."),
        "completion": ("completion", "Print the completion script for a shell."),
        "uninstall": ("install", "Take out all that `init` put in."),
    },
    "Called by agents": {
        "answer": ("answer", "In `mode: ask`: go on past the threshold, or hand off."),
        "mcp": ("mcp", "Serve recall, note, status, handoff and switch over MCP."),
        "hook": ("callbacks", "Answer an agent's hook."),
        "statusline": ("callbacks", "Draw an agent's status line."),
        "tend": ("tend", "Move a host's sessions to a fallback, and back."),
    },
}
_MODULES = {name: module for group in _GROUPS.values() for name, (module, _) in group.items()}
COMMAND_NAMES = (*AGENT_NAMES, *_MODULES)


def command_named(name: str) -> Command:
    if name in _MODULES:
        command: Command = getattr(import_module(f"changeover.cli.{_MODULES[name]}"), name)
    elif name in AGENT_NAMES:
        command = import_module("changeover.cli.alias").agent_command(name)
    else:
        hint = did_you_mean(name, COMMAND_NAMES) or "See `changeover --help`."
        raise WrongCallError(f"There is no command `{name}`. {hint}")
    return command


def overview() -> str:
    """Return the text of `changeover --help`."""
    width = max(map(len, _MODULES))
    sections = [
        "usage: changeover [-h] [--version] COMMAND ...",
        "Carry a coding task to the next AI agent at a usage limit, and bring it back.",
        f"In place of an agent, with its own arguments:\n  {', '.join(AGENT_NAMES)}",
    ]
    for title, group in _GROUPS.items():
        rows = (f"  {name:{width}}  {line}" for name, (_, line) in group.items())
        sections.append("\n".join([f"{title}:", *rows]))
    return "\n\n".join([*sections, "Example: alias claude='changeover claude'"])
