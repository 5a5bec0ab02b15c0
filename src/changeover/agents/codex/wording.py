"""Telling the user's words from the text that Codex writes in their role."""

from changeover.agents.codex.records import Payload, texts_of

_SUMMARY_LEAD = "Another language model started to solve this problem"
_IN_PLACE_OF_A_PROMPT = (
    *(
        "# AGENTS.md instructions",
        "<environment_context>",
        "<user_instructions>",
        "<skill>",
        "<image",
        "</image>",
    ),
    *("Warning: apply_patch was requested via", "Warning: The maximum number of unified exec"),
    *(
        "Warning: Your account was flagged",
        "You were originally given instructions from a user",
        _SUMMARY_LEAD,
    ),
)
_BEFORE_A_REQUEST = (
    "# Context from my IDE setup",
    "# Files mentioned by the user",
    "# In app browser",
    "# Selected text",
)


def typed_parts(message: Payload) -> list[str]:
    """Of a message in the user's role. 0.177 labels each part, and before that only the wording tells."""
    kinds = message.provenance.content_item_kinds if message.provenance else ()
    if kinds and isinstance(message.content, tuple) and len(kinds) == len(message.content):
        labelled = zip(message.content, kinds, strict=True)
        return [
            part.text
            for part, kind in labelled
            if part.text and (kind == "user.text" or (kind == "unknown" and not _is_injected(part.text)))
        ]
    return [text for text in texts_of(message.content) if not _is_injected(text)]


def request(text: str) -> str:
    """Without the open tabs and files that the IDE extension and the desktop app put first."""
    if text.startswith(_BEFORE_A_REQUEST):
        for heading in ("## My request for Codex:", "## My request:"):
            if heading in text:
                return text.partition(heading)[2].strip()
    return text


def summary(text: str) -> str:
    return (text.partition("\n")[2] if text.startswith(_SUMMARY_LEAD) else text).strip()


def split_plan(reply: str) -> tuple[str, str]:
    """Return a reply without the plan that it proposes, and that plan."""
    before, _, rest = f"\n{reply}".partition("\n<proposed_plan>")
    plan, closing, after = rest.rpartition("</proposed_plan>")
    return ((before + after).strip(), plan.strip()) if closing else (reply, "")


def approves_plan(prompt: str) -> bool:
    """The terminal UI and the desktop app send these when the user accepts a plan."""
    return prompt.startswith(("Implement the plan", "PLEASE IMPLEMENT THIS PLAN"))


def stated_folder(text: str) -> str:
    if not text.startswith("<environment_context>"):
        return ""
    tagged = text.partition("<cwd>")[2].partition("</cwd>")[0]
    return tagged or text.partition("Current working directory: ")[2].partition("\n")[0]


def _is_injected(text: str) -> bool:
    """Each release adds kinds of context, and wraps each in a tag with a name of several words."""
    text = text.strip()
    tag = text[1:60].partition(">")[0].partition(" ")[0] if text.startswith("<") else ""
    return text.startswith(_IN_PLACE_OF_A_PROMPT) or ("_" in tag and text.endswith(f"</{tag}>"))
