"""Everything in a handoff besides the user's words, redacted and in order of claim on the budget."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice

from changeover.core.events import Todo
from changeover.handoff import outline
from changeover.handoff.abridging import abridged_output, abridged_prose
from changeover.handoff.budget import Block, Section
from changeover.handoff.facts import Facts, Request
from changeover.handoff.git import Repository
from changeover.handoff.lessons import dead_ends, decisions
from changeover.handoff.quoting import excerpt, line, redacted, shortened
from changeover.handoff.turns import DETAIL_CHARS, OUTPUT_CHARS
from changeover.state.notes import Note, current_entries

_OTHER_FILES = 200
_SHORTEST_FILE_LINE = 10


def essential_sections(
    facts: Facts, notes: list[Note], repository: Repository | None, ended_jobs: list[str], room: int
) -> list[Section]:
    """What the next agent cannot get from the repository."""
    return _filled(
        Section(outline.NOTES, 0.06, [_notes(notes)]),
        Section(outline.TODOS, 0.1, _todos(facts)),
        Section(outline.STANDING, 0.12, [_jobs(ended_jobs), *_standing(facts)]),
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
        label = f"Written during {_during(request)}; later work is not in it"
        summary = [Block(label, "agent", redacted(text, room).strip(), shorten=abridged_prose)]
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
        return _listing(label, "agent", lines, len(lines))

    still_open = [todo for todo in facts.todos if todo.status != "completed"]
    done = len(facts.todos) - len(still_open)
    return [
        block(f"Still open in the agent's list ({done} more done)" if done else "Still open", still_open),
        block("Left open in an earlier session's list, and perhaps done since", facts.older_todos),
        *([_unticked(*facts.checklist)] if facts.checklist else []),
    ]


def _unticked(reply: str, request: Request) -> Block:
    items = re.findall(r"(?m)^[ \t]*+(?:[-*+]|\d++\.) \[ \] (.+)", redacted(reply, OUTPUT_CHARS))
    lines = [f"{outline.TODO_MARKS['pending']} {shortened(item, 1000)}" for item in items]
    return _listing(f"Unticked in {_during(request)}, and perhaps done since", "agent", lines, len(lines))


def _jobs(ended_jobs: list[str]) -> Block:
    label = "Was running and ended with the agent, so start it again if it is still needed"
    return _listing(label, "command", [line(job, 400) for job in ended_jobs[::-1]], len(ended_jobs))


def _standing(facts: Facts) -> list[Block]:
    blocks = []
    if facts.failing:
        failure, request = facts.failing.failure, facts.failing.request
        code = f"exit {failure.exit_code}, " if failure.exit_code is not None else ""
        doubt = (
            "; the agent finished that request, so it may be fixed" if request.outcome == "answered" else ""
        )
        label = f"{outline.FAILING} ({code}in {_during(request)}{doubt})"
        blocks += [Block(label, "command", excerpt(failure.command, 600))]
        output = abridged_output(redacted(failure.output, OUTPUT_CHARS).strip("\n").rstrip(), DETAIL_CHARS)
        blocks += [Block("", "output", output, shorten=abridged_output)]
    calls = "\n".join(f"{line(call.tool, 60)}: {line(call.subject, 400)}" for call in facts.cut_offs[-5:])
    cut_off = Block("Cut off with no result, so check what it did before you repeat it", "command", calls)
    error = Block(
        "The other agent stopped at this error, which is not yours", "output", line(facts.error or "", 300)
    )
    return [cut_off, *blocks, error]


def _files(facts: Facts, repository: Repository | None, room: int) -> list[Block]:
    edits = list(facts.edits.items())[::-1]
    edited = [f"{action} {file_name(path)}" for path, action in edits[: room // _SHORTEST_FILE_LINE]]
    changes = sorted((repository.changes if repository else {}).items(), key=lambda c: c[1] == "untracked")
    in_git = [f"{file_name(path)} ({change})" for path, change in changes[:_OTHER_FILES]]
    committed = [path for path in (repository.committed if repository else []) if path not in facts.edits]
    in_commits = [*map(file_name, committed[:_OTHER_FILES])]
    denied = repository.denied_changes if repository else 0
    return [
        _listing("By the agent's tools, latest first", "files", edited, len(edits)),
        _listing("Uncommitted, by anyone", "git", in_git, len(changes)),
        _listing("Also in commits made since the task began", "git", in_commits, len(committed)),
        Block("Changed, but denied to you by the user", "git", f"{denied} not named" if denied else ""),
    ]


def _listing(label: str, voice: str, lines: list[str], total: int) -> Block:
    return Block(label, voice, entries=list(enumerate(lines)), more=total - len(lines))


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
