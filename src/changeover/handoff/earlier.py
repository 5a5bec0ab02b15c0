"""Reads an earlier handoff back out of a transcript, so that one is never nested in another."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from changeover.agents.engine.hook_events import REQUEST_HEADING
from changeover.core import events
from changeover.handoff import outline
from changeover.handoff.quoting import quoted
from changeover.handoff.turns import Logged, Turn


class Quote(Struct):
    label: str
    voice: str
    text: str


class Unpacked(Struct):
    quotes: list[Quote]
    """The quotes of every handoff in the text."""
    around: str
    """The text before, between and after the handoffs."""
    held_prompt: str | None = None

    @property
    def users_part(self) -> str | None:
        """The user's own words, supposing that the user pasted the text."""
        return "\n\n".join(filter(None, (self.around, self.held_prompt))) or None


def unpack(text: str) -> Unpacked:
    """Split a text into the quotes of any handoffs in it, the text around them, and a held prompt."""
    quotes: list[Quote] = []
    around = []
    while True:
        before, found, after = text.partition(outline.FIRST_LINE)
        if heading := re.search(rf"^{re.escape(REQUEST_HEADING)}\r?\n", before, re.MULTILINE):
            around.append(before[: heading.start()])
            return Unpacked(quotes, _joined(around), text[heading.end() :])
        inside, rest = _read_handoff(after)
        if not found or rest is None:
            return Unpacked(quotes, _joined([*around, text]) if around else text)
        quotes += inside
        around.append(before)
        text = rest


def open_requests_in(handoff: str) -> list[str]:
    """The open requests and what the user added to them, as the handoff quotes them."""
    texts, is_open = [], False
    for quote in unpack(handoff).quotes:
        if quote.label.startswith(outline.REQUEST):
            is_open = f"({outline.OPEN})" in quote.label
        if is_open and quote.label.startswith((outline.REQUEST, outline.QUEUED)):
            texts.append(quote.text)
    return texts


def open_request_in(handoff: str) -> str | None:
    """Join the handoff's open requests into one text."""
    return "\n\n".join(open_requests_in(handoff)) or None


def without_exchanges(handoff: str) -> tuple[list[tuple[str, str]], str]:
    """Take the requests before the first open one, and their replies, out of a stored handoff."""
    exchanges: list[tuple[str, list[str]]] = []
    rest, start = "", 0
    for quote in unpack(handoff).quotes:
        is_request = quote.label.startswith(outline.REQUEST)
        if is_request and f"({outline.OPEN})" in quote.label:
            break
        if not (is_request or (exchanges and quote.voice == "agent" and not quote.label)):
            continue
        block = (f"{quote.label}\n" if is_request else "") + quoted(quote.text, quote.voice)
        if (found := handoff.find(block, start)) < 0:  # The user has edited the file.
            return [], handoff
        rest, start = rest + handoff[start:found], found + len(block)
        if is_request:
            exchanges.append((quote.text, []))
        else:
            exchanges[-1][1].append(quote.text)
    rest += handoff[start:]
    if exchanges:
        rest = rest.replace(outline.FIRST_LINE, f"{outline.FIRST_LINE}\n{outline.COPIED_NOTE}", 1)
    return [(prompt, "\n\n".join(replies) or "[…]") for prompt, replies in exchanges], rest


def _joined(parts: list[str]) -> str:
    """Join the parts as paragraphs, dropping any that is only the code fence around a pasted handoff."""
    return "\n\n".join(part.strip() for part in parts if part.strip("`~ \r\n"))


def _read_handoff(text: str) -> tuple[list[Quote], str | None]:
    """The quotes up to the handoff's end, and the text after it: None if this is no handoff after all."""
    quotes: list[Quote] = []
    label = ""
    after_quote = len(text)
    lines = re.finditer(r"([^\r\n]*)(?:\r\n|\r|\n|$)", text)
    for match in lines:
        line = match[1].strip()
        if line.startswith(outline.LAST_LINE):
            return quotes, text[text.index(outline.LAST_LINE, match.start()) + len(outline.LAST_LINE) :]
        if fence := re.fullmatch(r"(`{3,}|~{3,})(\w+)", line):
            body = []
            for inner in lines:
                if inner[1].strip() == fence[1]:
                    after_quote = inner.end()
                    break
                body.append(inner[1])
            quotes.append(Quote(label, fence[2], "\n".join(body)))
            label = ""
        elif line:
            label = line if line.endswith(":") else ""
    is_cut_short = any(quote.label.startswith(outline.REQUEST) for quote in quotes)
    return quotes, text[after_quote:] if is_cut_short else None


def recovered_turns(quotes: list[Quote]) -> list[Turn]:
    """The turns that a handoff tells of. The last has no prompt, and holds the todos and the files."""
    turns = [Turn(outcome="unknown")]
    state = Turn(outcome="unknown")
    outcomes = {words: outcome for outcome, words in outline.STATES.items()}
    question = None
    for quote in quotes:
        label, text, turn = quote.label, quote.text, turns[-1]
        if quote.voice == "user" and label.startswith(outline.REQUEST):
            outcome = outcomes.get(label.partition("(")[2].partition(")")[0])
            turns.append(Turn(text, is_carried=True, outcome=outcome))
        elif quote.voice == "user":
            kind: Literal["queued", "answer"] = "queued" if label.startswith(outline.QUEUED) else "answer"
            turn.add_landmark(events.Prompt(text, None, kind, question))
        elif label.startswith((outline.APPROVED, outline.PROPOSED)):
            turn.add_landmark(events.Plan(text, approved=label.startswith(outline.APPROVED)))
        elif label.startswith(outline.SUMMARY):
            turn.add_landmark(events.Summary(text))
        elif quote.voice == "procedure":
            turn.add_landmark(events.Procedure("", text))
        elif quote.voice == "files":
            entries = (line.partition(" ") for line in reversed(text.split("\n")))
            state.edits = {path: action for action, _, path in entries if action.isalpha()}
        elif label and (todos := tuple(_todos(text))):
            state.todos = (*(state.todos or ()), *todos)
        elif quote.voice == "agent" and not label:
            turn.add_reply(events.Reply(text))
        elif quote.voice == "log" and not label:
            turn.steps.append(Logged(text))
        question = text if quote.voice == "question" else None
    return [turn for turn in turns if turn.prompt or turn.end or turn.landmarks] + [state]


def _todos(text: str) -> Iterator[events.Todo]:
    for line in text.split("\n"):
        for status, mark in outline.TODO_MARKS.items():
            if line.startswith(mark):
                yield events.Todo(line.removeprefix(mark).strip(), status)
