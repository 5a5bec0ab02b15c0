"""How the handoff and the prompt reach Codex.

Headless, it reads them from a pipe. Its interface takes no pipe, so there our prompt hook brings them, and
the launch prompt is enough to go on if a workspace's policy has silenced that hook (0.177.4).
"""

from changeover.agents.codex import AGENT, app_server
from changeover.agents.codex.layers import layers_of, why_hooks_are_off
from changeover.agents.engine.launching import Delivery, Launch
from changeover.agents.engine.prompts import (
    arrival_test,
    as_argument,
    backup_prompt,
    pointer_prompt,
    whole_prompt,
)
from changeover.redaction.secrets import redact


def deliver(launch: Launch, has_hooks: bool) -> Delivery:
    """Choose the carriers for one launch. `has_hooks` is whether our hooks are believed to run."""
    if launch.headless:
        return Delivery(stdin=whole_prompt(launch))
    # The backup prompt has the open request but not a held one, so for that we make sure of the hook.
    if has_hooks and launch.handoff and not (launch.held_prompt and _policy_forbids_hooks(launch)):
        prompt = backup_prompt(launch)
        return Delivery(prompt=prompt, hook_context=launch.delivery, has_arrived=arrival_test(launch.handoff))
    # Other users of the machine can see arguments, so a prompt with a secret in it is left to the file.
    if launch.handoff and launch.held_prompt and redact(launch.held_prompt) != launch.held_prompt:
        return Delivery(prompt=as_argument(launch, backup_prompt(launch)))
    return Delivery(prompt=as_argument(launch, pointer_prompt(launch)))


def _policy_forbids_hooks(launch: Launch) -> bool:
    """Have Codex fetch its workspace's policy, which is not cached before an account's first launch."""
    app_server.ask(launch.executable, launch.env, "configRequirements/read")
    return why_hooks_are_off(layers_of(AGENT.home(launch.env), launch.args, launch.folder)) is not None
