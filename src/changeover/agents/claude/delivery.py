"""How the handoff and the prompt reach Claude Code."""

import os

from changeover.agents.launching import LAUNCH_LINE, Delivery, Launch
from changeover.agents.shared.arguments import in_parts
from changeover.agents.shared.prompts import as_argument, pointer_prompt

# One UTF-16 unit more, and the model gets only the first 2,000 (2.1.358).
_HOOK_CONTEXT_UNITS = 10_000
# A file of more than about 25,000 tokens is silently not attached (2.1.358).
_ATTACHMENT_BYTES = 48_000


def deliver(launch: Launch, has_hooks: bool) -> Delivery:
    """Choose the carriers for one launch. `has_hooks` is whether our hooks are believed to run."""
    prompt, hook_context, piped = _opening(launch, has_hooks)
    if launch.headless:
        return Delivery(stdin="\n".join(filter(None, (prompt, piped))), hook_context=hook_context)
    return Delivery(prompt=prompt, stdin=piped, hook_context=hook_context)


def _opening(launch: Launch, has_hooks: bool) -> tuple[str | None, str | None, str | None]:
    """The prompt, what our hook adds to it, and what a pipe does."""
    if launch.handoff is None:
        return launch.request, None, None
    # It adds what is piped to its prompt, and then reads the keyboard from /dev/tty (2.1.358).
    can_pipe = launch.headless or os.name != "nt"
    if is_bare(launch) and can_pipe:
        return LAUNCH_LINE, None, launch.delivery
    if is_bare(launch):
        return as_argument(launch, pointer_prompt(launch)), None, None
    request = launch.headed_request or ""
    if has_hooks and len(request.encode("utf-16", "replace")) // 2 < _HOOK_CONTEXT_UNITS:
        return _attaching(launch, launch.handoff), request or None, None
    if can_pipe:
        return _attaching(launch, launch.handoff), None, request or None
    return _attaching(launch, launch.handoff, request), None, None


def _attaching(launch: Launch, *texts: str) -> str:
    """Attached files arrive with line numbers, so a held prompt goes in one only as the last resort."""
    parts = (part for each in texts if each for part in in_parts(each, _ATTACHMENT_BYTES))
    paths = (launch.deliver_file(part, f"{number}.md") for number, part in enumerate(parts, 1))
    return " ".join([LAUNCH_LINE, *(f'@"{path}"' for path in paths)])


def is_bare(launch: Launch) -> bool:
    """Bare mode runs no hook, and silently attaches no file (2.1.358)."""
    by_variable = launch.env.get("CLAUDE_CODE_SIMPLE", "").lower() in ("1", "true", "yes", "on")
    return by_variable or "--bare" in launch.args
