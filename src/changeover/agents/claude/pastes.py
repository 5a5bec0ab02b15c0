"""Pasted text in a prompt, as both the hooks and the transcript show it."""


def without_paste_tags(prompt: str) -> str:
    """Claude Code puts each paste between tags, and those on lines of their own (2.1.358)."""
    typed, *pastes = prompt.split('<pasted_content id="')
    for paste in pastes:
        paste_id, _, rest = paste.partition('">\n')
        content, closed, after = rest.partition(f'\n</pasted_content id="{paste_id}">')
        if not closed:
            return prompt
        typed, after = typed.removesuffix("\n\n"), after.removeprefix("\n\n")
        # The tags hide whether a line break stood there. Words must not run together.
        typed += content if not typed or typed[-1].isspace() else f"\n{content}"
        typed += after if not after or after[0].isspace() else f"\n{after}"
    return typed
