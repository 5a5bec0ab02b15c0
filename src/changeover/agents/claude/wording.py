"""Telling the user's words from the text that Claude Code writes in their role."""

from changeover.agents.claude.live import without_paste_tags
from changeover.agents.claude.records import Content, texts_of

INTERRUPTED = "[Request interrupted by user"
REJECTED = "The user doesn't want to"
CONTINUED = "This session is being continued from a previous conversation"
STOPPED_BY_HOOK = "Operation stopped by hook"
NEVER_RAN = "<tool_use_error>Sibling tool call errored"
"""The result of a call that was dropped because a parallel one failed (2.1.33)."""

_BESIDE_A_PROMPT = (
    "system-reminder",
    "ide_opened_file",
    "ide_selection",
    "ide_diagnostics",
    "browser_instruction",
)
_IN_PLACE_OF_A_PROMPT = (
    *("<local-command-", "<bash-input>", "<bash-stdout>", "<bash-stderr>", "<task-notification>"),
    *("<bash-notification>", "<agent-notification>", "<teammate-message", "<cross-session-message"),
    *("<user-prompt-submit-hook>", "<session-start-hook>", "<post-tool-use-hook>", "<tick>"),
    *("Caveat: The messages below were generated", "Stop hook feedback:", STOPPED_BY_HOOK),
    *("UserPromptSubmit operation blocked by hook", "Unknown slash command: ", "Unknown skill: "),
    *("[Image: source: ", "[Image: original ", INTERRUPTED),
)
_IN_PLACE_OF_FEEDBACK = ("The user wants to clarify these questions", "The user has indicated they have")
_AFTER_A_SUMMARY = (
    "\nIf you need specific details from before compaction",
    "\nThe messages after this summary are the most recent",
    "\nRecent messages are preserved verbatim",
    "\nPlease continue the conversation from where we left",
    "\nContinue the conversation from where it left off",
)


def typed_text(content: Content, *, from_human: bool = False) -> str:
    """What the user typed of a message, if anything. `from_human` is the record's own word for that."""
    parts = []
    for text in texts_of(content):
        text = _without_context(text)
        if "<pasted_content " in text:
            text = without_paste_tags(text).strip()
        if text.startswith(("<command-message>", "<command-name>")):
            # A command that prompts the model opens with its message, and a built-in one with its name.
            text = _command(text) if from_human or text.startswith("<command-message>") else ""
        elif text.startswith("<user-memory-input>"):
            text = _inside(text, "user-memory-input")
        if text and (from_human or not text.startswith(_IN_PLACE_OF_A_PROMPT)):
            parts.append(text)
    return "\n".join(parts)


def feedback(rejection: str) -> str:
    """What the user typed into the dialog in which they turned a tool or a plan down."""
    for lead in ("the user said:", "reason for the rejection:"):
        said = rejection.partition(lead)[2].lstrip()
        if said and not said.startswith(_IN_PLACE_OF_FEEDBACK):
            return _without_context(said.partition("\n\nNote: The user's next message may contain")[0])
    return ""


def summary(text: str) -> str:
    """The summary alone: without the analysis that leads up to it, or the instructions around it."""
    _, heading, body = text.partition("\nSummary:\n")
    if not heading:
        body = text.partition("\n")[2] if text.startswith(CONTINUED) else text
    for closing in _AFTER_A_SUMMARY:
        body = body.rpartition(closing)[0] or body
    return body.strip()


def transcript_name(summary: str) -> str:
    """The name of the file that a summary refers the model to."""
    path = summary.rpartition("read the full transcript at: ")[2].partition("\n")[0]
    return path.replace("\\", "/").rpartition("/")[2].strip()


def _without_context(text: str) -> str:
    """Strip the tagged blocks at either end. One in the middle is something that the user quoted."""
    text = text.strip()
    if text[:1] != "<" and text[-1:] != ">":
        return text
    start, end = 0, len(text)
    while tag := next((tag for tag in _BESIDE_A_PROMPT if text.startswith(f"<{tag}>", start)), None):
        closing = text.find(f"</{tag}>", start)
        if closing < 0:
            break
        start = closing + len(f"</{tag}>")
        while start < end and text[start].isspace():
            start += 1
    while tag := next((tag for tag in _BESIDE_A_PROMPT if text.endswith(f"</{tag}>", start, end)), None):
        opening = text.rfind(f"<{tag}>", start, end)
        if opening < 0:
            break
        end = opening
        while end > start and text[end - 1].isspace():
            end -= 1
    return text[start:end]


def _command(text: str) -> str:
    name = _inside(text, "command-name").removeprefix("/")
    return f"/{name} {_inside(text, 'command-args')}".rstrip() if name else ""


def _inside(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")[0].strip()
