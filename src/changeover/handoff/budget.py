"""Sections of quoted text, and how they share what is left of the budget. All text here is redacted."""

from collections.abc import Callable

from msgspec import Struct

from changeover.handoff.quoting import quoted, size, without_middle, wrapped

_SHORTEST_TEXT = 120


class Block(Struct):
    """One quote. `label` is ours, and stands outside it."""

    label: str
    voice: str
    text: str = ""
    entries: list[tuple[int, str]] = []
    """In place of `text`: a list, the best entry first, each with its place in the order shown."""
    more: int = 0
    """How many further entries there are."""
    shorten: Callable[[str, int], str] = without_middle

    def render(self, room: int) -> tuple[str, bool]:
        """As much as fits, and whether that is all."""
        label = f"{self.label}:\n" if self.label else ""
        inner_room = room - size(label + quoted("", self.voice))
        while inner_room > 0:
            body, is_whole = self._list(inner_room) if self.entries else self._text(inner_room)
            if not body:
                break
            text = label + quoted(wrapped(body), self.voice)
            if size(text) <= room:
                return text, is_whole
            inner_room -= size(text) - room
        return "", False

    def _text(self, room: int) -> tuple[str, bool]:
        if size(self.text) <= room:
            return self.text, True
        return self.shorten(self.text, room) if room >= _SHORTEST_TEXT else "", False

    def _list(self, room: int) -> tuple[str, bool]:
        kept = []
        for entry in self.entries:
            if (room := room - size(entry[1]) - 1) < -1:
                break
            kept.append(entry)
        missing = len(self.entries) + self.more - len(kept)
        lines = [text for _, text in sorted(kept)] + [f"({missing} more)"] * bool(kept and missing)
        return "\n".join(lines), not missing


class Section(Struct):
    title: str
    share: float
    """Of the room, before any section gets more."""
    blocks: list[Block]

    def render(self, room: int) -> tuple[str, bool]:
        heading = f"\n## {self.title}\n"
        text, is_whole = heading, True
        for block in self.blocks:
            quote, is_whole = block.render(room - size(text))
            text += quote
            if not is_whole:
                break
        return "" if text == heading else text, is_whole


def share_out(sections: list[Section], room: int) -> dict[str, tuple[str, bool]]:
    """Each section gets its share, so that a long one starves none. What is left goes in order of claim."""
    shown = {section.title: section.render(int(room * section.share)) for section in sections}
    left = room - sum(size(text) for text, _ in shown.values())
    for section in sections:
        text, is_whole = shown[section.title]
        if not is_whole:
            shown[section.title] = section.render(size(text) + left)
            left -= size(shown[section.title][0]) - size(text)
    return shown
