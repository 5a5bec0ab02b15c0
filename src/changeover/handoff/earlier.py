"""Reading our own text back out of a transcript, so that a handoff is never nested in another."""

import re
from collections.abc import Iterator

from msgspec import Struct

from changeover.agents.engine.launching import REQUEST_HEADING
from changeover.core import events
from changeover.handoff import outline
from changeover.handoff.turns import Failure, Turn


class Quote(Struct):
    section: str
    label: str
    voice: str
    text: str


class Unpacked(Struct):
    quotes: list[Quote]
    """Those of the handoffs in the text."""
    around: str
    """What stands before and after them."""
    held_prompt: str | None = None

    @property
    def users_part(self) -> str | None:
        """If it was the user who pasted the text."""
        return "\n\n".join(filter(None, (self.around, self.held_prompt))) or None


def unpack(text: str) -> Unpacked:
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


def open_request_in(handoff: str) -> str | None:
    requests = (quote for quote in unpack(handoff).quotes if quote.label.startswith(outline.REQUEST))
    return next((quote.text for quote in requests if f"({outline.OPEN})" in quote.label), None)


def _joined(parts: list[str]) -> str:
    """A part that is only the fence round a paste says nothing."""
    return "\n\n".join(part.strip() for part in parts if part.strip("`~ \r\n"))


def _read_handoff(text: str) -> tuple[list[Quote], str | None]:
    """The quotes up to the handoff's end, and the text after it: None if this is no handoff after all."""
    quotes: list[Quote] = []
    section = label = ""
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
            quotes.append(Quote(section, label, fence[2], "\n".join(body)))
            label = ""
        elif line.startswith("## "):
            section = line[3:]
        elif line:
            label = line
    is_cut_short = any(quote.section == outline.WORDS for quote in quotes)
    return quotes, text[after_quote:] if is_cut_short else None


def recovered_turns(quotes: list[Quote]) -> list[Turn]:
    """The turns that a handoff tells of. The last has no prompt, and holds all the work."""
    turns: list[Turn] = []
    work = Turn(outcome="unknown")
    outcomes = {state: outcome for outcome, state in outline.STATES.items()}
    question = None
    for quote in quotes:
        if quote.section != outline.WORDS:
            _recover_work(work, quote)
        elif quote.voice != "user":
            question = quote.text
        elif quote.label.startswith(outline.REQUEST):
            state = quote.label.partition("(")[2].partition(")")[0]
            turns.append(Turn(prompt=quote.text, is_carried=True, outcome=outcomes.get(state)))
        else:
            turns = turns or [Turn()]
            is_queued = quote.label.startswith(outline.QUEUED)
            turns[-1].asides.append(
                events.Prompt(quote.text, None, "queued" if is_queued else "answer", question)
            )
            question = None
    return [*turns, work]


def _recover_work(work: Turn, quote: Quote) -> None:
    lines = quote.text.split("\n")
    match quote.section:
        case outline.PLAN:
            work.plans.append(events.Plan(quote.text, approved=quote.label.startswith(outline.APPROVED)))
        case outline.TODOS:
            work.todos = (*(work.todos or ()), *_todos(lines))
        case outline.FILES if quote.voice == "files":
            entries = (line.partition(" ") for line in reversed(lines))
            work.edits |= {path: action for action, _, path in entries if action.isalpha()}
        case outline.STANDING if quote.label.startswith(outline.FAILING):
            work.failures.append(Failure(quote.text))
        case outline.STANDING if quote.voice == "output" and work.failures and not quote.label:
            work.failures[-1].output = quote.text
        case outline.DEAD_ENDS:
            _recover_dead_ends(work, lines)
        case outline.DECISIONS:
            work.decisions += [line[2:] for line in lines if line.startswith("- ")]
        case outline.LAST_WORDS:
            work.replies.append(quote.text)
        case outline.SUMMARY:
            work.summary = quote.text


def _todos(lines: list[str]) -> Iterator[events.Todo]:
    for line in lines:
        for status, mark in outline.TODO_MARKS.items():
            if line.startswith(mark):
                yield events.Todo(line.removeprefix(mark).strip(), status)


def _recover_dead_ends(work: Turn, lines: list[str]) -> None:
    failures = work.failures
    for line in lines:
        if line.startswith("$ "):
            failures.append(Failure(line[2:]))
        elif failures and line.startswith(outline.ERROR_PREFIX):
            failures[-1].output = line.removeprefix(outline.ERROR_PREFIX)
        elif failures and line.startswith(outline.CONCLUSION_PREFIX):
            failures[-1].conclusion = line.removeprefix(outline.CONCLUSION_PREFIX)
        elif failures and line == outline.PASSED_LATER:
            work.passed[hash(failures[-1].command)] = len(failures)
