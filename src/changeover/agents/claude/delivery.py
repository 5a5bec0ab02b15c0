"""How the handoff and the prompt reach Claude Code.

The surest way is a pipe, but the interface shows all that is piped, which would bury the earlier turns. So a
session that we wrote holds the handoff unseen, and a short one comes to a resumed session through our hook.
An attached file is the last choice. It is dropped without a word in bare mode, under a rule that denies
reading it, or if its path has a `#` or a `"` (2.1.358).
"""

import os
import re

from msgspec.structs import replace

from changeover.agents.claude.writing import add_hidden_message
from changeover.agents.engine.launching import LAUNCH_LINE, Delivery, Launch
from changeover.agents.engine.prompts import (
    arrival_test,
    as_argument,
    backup_prompt,
    fits_an_argument,
    in_parts,
)
from changeover.core.errors import UserError

_BACKGROUND_FLAGS = frozenset({"--bg", "--background"})
# A file of more than about 25,000 tokens is silently not attached (2.1.358).
_ATTACHMENT_BYTES = 48_000
# Of a longer context from a hook, the model gets only the start (2.1.358).
_HOOK_CONTEXT_CHARS = 10_000
# A mention follows a space or a CJK punctuation mark, and ends with a quote or its last ASCII word character.
_MENTION = re.compile(r'(?<![^\s\u3001\u3002\uff01\uff1f])@(?="([^"]{1,4096})"|(\S{0,4096}[A-Za-z0-9_]))')


def deliver(launch: Launch, has_hooks: bool) -> Delivery:
    """Choose the carriers for one launch. `has_hooks` is whether our hooks are believed to run."""
    if not _BACKGROUND_FLAGS.isdisjoint(launch.args):
        # The daemon would start the session after the run had ended and deleted its files (2.1.358).
        raise UserError("A session in Claude Code's daemon cannot be followed. Leave out --bg.")
    if launch.handoff is None:
        is_too_long = os.name != "nt" and not fits_an_argument(launch, launch.held_prompt or "")
        if launch.headless or is_too_long:
            return Delivery(stdin=launch.held_prompt)
        return Delivery(prompt=as_argument(launch, launch.held_prompt))
    if launch.resume and launch.resume_kind == "written":
        add_hidden_message(launch.resume, launch.folder, launch.handoff, launch.images)
        return _sent(launch, LAUNCH_LINE, None)
    images = "".join(f' @"{path}"' for path in launch.deliver_images())
    is_short = len(launch.handoff.encode("utf-16", "replace")) // 2 <= _HOOK_CONTEXT_CHARS
    if launch.resume and not launch.headless and has_hooks and is_short:
        opening = backup_prompt(launch, images.strip(), lambda text: _without_mentions(text, launch.folder))
        sent = _sent(launch, opening, None)
        return replace(sent, hook_context=launch.handoff, has_arrived=arrival_test(launch.handoff))
    return _sent(launch, LAUNCH_LINE + images, launch.handoff)


def _sent(launch: Launch, opening: str, handoff: str | None) -> Delivery:
    """One message: `opening`, the handoff unless it travels otherwise, and the held prompt."""
    if not launch.headless and os.name == "nt":
        return _attached(launch, opening, handoff)
    # The held prompt is left as it was typed, so the files that the user mentions in it are attached.
    parts = (handoff and _without_mentions(handoff, launch.folder), launch.headed_prompt)
    piped = "\n\n".join(filter(None, parts))
    if launch.headless:
        return Delivery(stdin="\n\n".join(filter(None, (opening, piped))))
    # It adds what is piped to its prompt, and then reads the keyboard from /dev/tty (2.1.358).
    return Delivery(prompt=opening, stdin=piped or None)


def _attached(launch: Launch, opening: str, handoff: str | None) -> Delivery:
    """The same as attached files, for a Windows terminal, which has no /dev/tty to read after a pipe."""
    texts = list(filter(None, (handoff, launch.headed_prompt)))
    if not texts:
        return Delivery(prompt=opening)
    parts = (part for text in texts for part in in_parts(text, _ATTACHMENT_BYTES))
    paths = [launch.deliver_file(part, f"{number}.md") for number, part in enumerate(parts, 1)]
    images = [] if launch.resume_kind == "written" else launch.deliver_images()
    mentions = " ".join(f'@"{path}"' for path in (*paths, *images))
    prompt = backup_prompt(launch, mentions, lambda text: _without_mentions(text, launch.folder))
    return Delivery(prompt=prompt, has_arrived=arrival_test(texts[0]))


def _without_mentions(text: str, folder: str) -> str:
    """Put a backslash before each `@` that would attach something. Others, such as a decorator's, stay."""
    return _MENTION.sub(lambda at: "\\@" if _is_attachable(at[1] or at[2], folder) else "@", text)


def _is_attachable(name: str, folder: str) -> bool:
    """Whether `@name` stands for a file, a folder or an MCP server's resource."""
    if "://" in name or name.startswith(("\\\\", "//")):  # Looking for a share would contact its host.
        return True
    path = name.partition("#")[0]
    path = os.path.expanduser("~") + path[1:] if path.startswith("~/") else path
    return os.path.exists(os.path.join(folder, path))
