"""Everything in a handoff besides the user's words, redacted and in order of claim on the budget."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice

from changeover.events import Todo
from changeover.handoff import outline
from changeover.handoff.budget import Block, Section
from changeover.handoff.facts import Facts, Request
from changeover.handoff.git import Repository
from changeover.handoff.lessons import dead_ends, decisions
from changeover.handoff.quoting import CUT, MARGIN_CHARS, excerpt, head_of, line, redacted
from changeover.handoff.turns import DETAIL_CHARS
from changeover.notes import Note, current_entries
from changeover.redaction.files import redact_diff
from changeover.redaction.inert import printable

_OTHER_FILES = 200
_DIFF_FILES = 20


def essential_sections(
    facts: Facts, notes: list[Note], repository: Repository | None, room: int
) -> list[Section]:
    """What the next agent cannot get from the repository."""
    return _filled(
        Section(outline.NOTES, 0.06, [_notes(notes)]),
        Section(outline.TODOS, 0.1, _todos(facts)),
        Section(outline.STANDING, 0.12, _standing(facts)),
        Section(outline.FILES, 0.14, _files(facts, repository, room)),
        Section(outline.PLAN, 0.1, _plans(facts, room)),
        Section(outline.LAST_WORDS, 0.08, _last_words(facts)),
        Section(outline.DEAD_ENDS, 0.12, [dead_ends(facts)]),
        Section(outline.REPOSITORY, 0.03, [_repository(repository)] if repository else []),
    )


def further_sections(
    facts: Facts, diff: str, passages: Sequence[tuple[str, str]], room: int
) -> list[Section]:
    summary = []
    if facts.summary:
        text, request = facts.summary
        summary = [
            Block(f"Written during {_during(request)}; later work is not in it", "agent", excerpt(text, room))
        ]
    memory = [Block("", "memory", f"{line(source, 200)}\n{text}") for source, text in passages]
    return _filled(
        Section(outline.DECISIONS, 0.06, [decisions(facts)]),
        Section(outline.SUMMARY, 0.1, summary),
        Section(outline.DIFF, 0.08, [Block("", "diff", diff)]),
        Section(outline.ANSWERS, 0, _answers(facts)),
        Section(outline.MEMORY, 0, memory),
    )


def _filled(*sections: Section) -> list[Section]:
    for section in sections:
        section.blocks = [block for block in section.blocks if block.text or block.entries]
    return [section for section in sections if section.blocks]


def _during(request: Request) -> str:
    return f"request {request.number}" if request.number else "earlier work"


def _notes(notes: list[Note]) -> Block:
    """The newest are kept first, since a note can take back an older one."""
    entries = [f"{kind.capitalize()}: {line(text, DETAIL_CHARS)}" for kind, text in current_entries(notes)]
    return Block("Oldest first", "notes", entries=list(enumerate(entries))[::-1])


def _todos(facts: Facts) -> list[Block]:
    def block(label: str, todos: Iterable[Todo]) -> Block:
        lines = [f"{outline.TODO_MARKS[todo.status]} {line(todo.text, 1000)}" for todo in todos]
        return Block(label, "agent", entries=list(enumerate(lines)))

    still_open = [todo for todo in facts.todos if todo.status != "completed"]
    done = len(facts.todos) - len(still_open)
    return [
        block(f"Still open in the agent's list ({done} more done)" if done else "Still open", still_open),
        block("Left open in an earlier session's list, and perhaps done since", facts.older_todos),
    ]


def _standing(facts: Facts) -> list[Block]:
    blocks = []
    if facts.failing:
        failure, request = facts.failing.failure, facts.failing.request
        code = f"exit {failure.exit_code}, " if failure.exit_code is not None else ""
        doubt = (
            "; the agent finished that request, so it may be fixed" if request.outcome == "answered" else ""
        )
        label = f"{outline.FAILING}, with its output ({code}in {_during(request)}{doubt})"
        blocks += [Block(label, "command", excerpt(failure.command, 600))]
        blocks += [Block("", "output", excerpt(failure.output, DETAIL_CHARS))]
    calls = "\n".join(f"{line(call.tool, 60)}: {line(call.subject, 400)}" for call in facts.cut_offs[-5:])
    cut_off = Block("Cut off with no result, so check what it did before you repeat it", "command", calls)
    error = Block(
        "The other agent stopped at this error, which is not yours", "output", line(facts.error or "", 300)
    )
    return [cut_off, *blocks, error]


def _files(facts: Facts, repository: Repository | None, room: int) -> list[Block]:
    edits = list(facts.edits.items())[::-1]
    edited = [f"{action} {file_name(path)}" for path, action in edits[: room // 12]]
    changes = sorted((repository.changes if repository else {}).items(), key=lambda c: c[1] == "untracked")
    in_git = [f"{file_name(path)} ({change})" for path, change in changes[:_OTHER_FILES]]
    return [
        Block(
            "By the agent's tools, latest first",
            "files",
            "",
            list(enumerate(edited)),
            len(edits) - len(edited),
        ),
        Block("Uncommitted, by anyone", "git", "", list(enumerate(in_git)), len(changes) - len(in_git)),
    ]


def file_name(path: str) -> str:
    return redacted(path, 500).replace("\n", "\\n")


def _plans(facts: Facts, room: int) -> list[Block]:
    blocks = []
    for plan, request in facts.plans:
        standing = outline.APPROVED if plan.approved else "Proposed, and NOT approved,"
        finished = ", which is finished" if request.outcome == "answered" and plan.approved else ""
        blocks.append(Block(f"{standing} in {_during(request)}{finished}", "agent", excerpt(plan.text, room)))
    return blocks


def _repository(repository: Repository) -> Block:
    lines = [f"On branch {repository.branch}", *(repository.commits or ["No commits yet"])]
    return Block("", "git", entries=list(enumerate(line(text, 120) for text in lines)))


def _last_words(facts: Facts) -> list[Block]:
    spoken_in = (r for r in reversed(facts.requests) if any(t.replies is facts.last_words for t in r.turns))
    text = excerpt("\n\n".join(facts.last_words), 2 * DETAIL_CHARS)
    return [Block(f"In {_during(request)}", "agent", text) for request in islice(spoken_in, 1)]


def _answers(facts: Facts) -> list[Block]:
    answers = [
        (request, replies[-1])
        for request in facts.requests[-8:]
        if request.outcome == "answered"
        and (replies := next((turn.replies for turn in reversed(request.turns) if turn.replies), None))
        and replies is not facts.last_words
    ]
    return [Block(f"To {_during(request)}", "agent", excerpt(text, 700)) for request, text in answers[:-6:-1]]


def shortened_diff(diff: str, edited: Iterable[str], chars: int) -> str:
    """Each file gets a like part, and those that the agent edited come first."""
    headers = tuple(f" b/{path}" for path in edited)
    patches = [patch for patch in re.split(r"(?m)^(?=diff --git )", diff) if patch]
    patches.sort(key=lambda patch: not patch.partition("\n")[0].endswith(headers))
    chosen = [printable(redact_diff(_start_of(patch, chars))).rstrip("\n") for patch in patches[:_DIFF_FILES]]
    chars -= len(CUT) + 1
    for done, index in enumerate(sorted(range(len(chosen)), key=lambda index: len(chosen[index]))):
        part = chars // (len(chosen) - done) - 1
        if len(chosen[index]) > part:
            chosen[index] = f"{head_of(chosen[index], part - len(CUT) - 1)}\n{CUT}" if part > 50 else ""
        chars -= len(chosen[index]) + 1
    return "\n".join([*filter(None, chosen), *[CUT] * (len(patches) > _DIFF_FILES and any(chosen))])


def _start_of(patch: str, chars: int) -> str:
    """Whole lines only, so that no secret is cut in two, and well past what can be shown."""
    limit = chars + MARGIN_CHARS
    return patch if len(patch) <= limit else patch[: patch.rfind("\n", 0, limit) + 1] + CUT
