"""How the handoff and the prompt reach Codex."""

from changeover.agents.launching import LAUNCH_LINE, Delivery, Launch
from changeover.agents.shared.prompts import pointer_prompt


def deliver(launch: Launch, has_hooks: bool) -> Delivery:
    """Choose the carriers for one launch. `has_hooks` is whether our hooks are believed to run."""
    by_hook = has_hooks and launch.handoff is not None
    prompt = LAUNCH_LINE if by_hook else pointer_prompt(launch)
    hook_context = launch.delivery if by_hook else None
    if launch.headless:
        return Delivery(stdin=prompt, hook_context=hook_context)
    return Delivery(prompt=prompt, hook_context=hook_context)
