"""How the handoff and the prompt reach Codex.

Headless, it reads them from a pipe. Its interface takes no pipe, so there our prompt hook brings them, and
the launch prompt is enough to go on if a workspace's policy has silenced that hook (0.177.4).
"""

from changeover.agents.launching import Delivery, Launch
from changeover.agents.shared.prompts import (
    arrival_test,
    as_argument,
    backup_prompt,
    pointer_prompt,
    whole_prompt,
)


def deliver(launch: Launch, has_hooks: bool) -> Delivery:
    """Choose the carriers for one launch. `has_hooks` is whether our hooks are believed to run."""
    if launch.headless:
        return Delivery(stdin=whole_prompt(launch))
    if has_hooks and launch.handoff:
        prompt = backup_prompt(launch)
        return Delivery(prompt=prompt, hook_context=launch.delivery, has_arrived=arrival_test(launch.handoff))
    return Delivery(prompt=as_argument(launch, pointer_prompt(launch)))
