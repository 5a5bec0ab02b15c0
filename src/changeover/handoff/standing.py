"""Where the work stands now: todos, files, git, the latest check, and what was cut off or ended.

Whatever comes from a request that is over says so, in order that old state never reads as current.
"""

import os
import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from changeover.core.events import Call, Todo
from changeover.handoff import outline
from changeover.handoff.abridging import first_lines
from changeover.handoff.budget import Claim, Piece
from changeover.handoff.git import Repository
from changeover.handoff.quoting import excerpt, line, redacted
from changeover.handoff.requests import Request
from changeover.handoff.story import SHORT_BYTES, Story
from changeover.handoff.turns import RESULT_CHARS, TURNS_WITH_STEPS, record_edit
from changeover.memory.denied_files import DeniedFiles

STATE = 2
"""The first part of the place of each piece here."""

_OTHER_FILES = 200
_CUT_OFFS = 10
_SHORTEST_FILE_LINE = 10
# Programs that test, build or lint, and those that do so with one of these subcommands.
_CHECKERS = "pytest unittest tox mypy pyright ruff tsc eslint jest vitest rspec phpunit ctest make mvn gradle"
_TASK_RUNNERS = "npm pnpm yarn bun deno cargo go dotnet swift mix just mise"
_CHECKING_TASKS = "test build check lint clippy vet typecheck"
_CHECKING_WORDS = (*_CHECKERS.split(), *_CHECKING_TASKS.split())
# Such a command, at the start of a line or after another command.
_CHECK = (
    r"(?m)(?:^|[;&|(] *)(?:\w+=\S* |timeout \S+ |time |npx |bunx "
    r"|(?:uv|poetry) run |bundle exec |\S*python\S* -m )*"
    rf"(?:\S*/)?(?:{_CHECKERS.replace(' ', '|')}|gradlew"
    rf"|(?:{_TASK_RUNNERS.replace(' ', '|')})(?: run)? (?:{_CHECKING_TASKS.replace(' ', '|')}))\b"
)
# These fail as a way of answering "no".
_PROBE = (
    r"(?:cd \S+ *(?:&&|;) *)?(?:e?grep|rg|ls|find|cat|head|tail|sed|which|command|test|\[|diff|pgrep|lsof) "
)


class Check(Struct):
    call: Call
    request: Request
    is_outdated: bool
    """Whether a file was edited after it."""


class State(Struct):
    """Where the work stands, as the transcripts tell it. Text is not yet redacted."""

    edits: dict[str, str] = {}
    """What became of each file, by its path from the project's root. The latest is last."""
    todos: list[Todo] = []
    todos_from: Request | None = None
    older_todos: list[Todo] = []
    """Left open in another session's list, and absent from the latest."""
    check: Check | None = None
    """The latest test, build or lint, or a command of the current requests that failed since."""
    cut_offs: list[Call] = []
    error: str | None = None


def state_of(requests: list[Request], root: str, denied: DeniedFiles, *, is_on_disk: bool) -> State:
    """Work out the state. `is_on_disk` is false if the folder is gone, so that no file can be checked."""
    state = State(_edits(requests, root, denied, is_on_disk=is_on_disk))
    _add_todos(state, requests)
    recent = requests[-TURNS_WITH_STEPS:]
    state.check = _latest_check(recent)
    turns = [turn for request in recent for turn in request.turns]
    state.error = next((turn.error for turn in reversed(turns) if turn.session), None)
    for turn in reversed(turns):
        calls = (step for step in turn.steps if type(step) is Call and step.outcome == "cut_off")
        state.cut_offs[:0] = [call for call in calls if call.is_background or turn.outcome != "answered"]
        if turn.has_work():
            break
    return state


def _edits(requests: list[Request], root: str, denied: DeniedFiles, *, is_on_disk: bool) -> dict[str, str]:
    edits: dict[str, str] = {}
    for changes in [turn.edits for request in requests for turn in request.turns if turn.edits]:
        for path, action in changes.items():
            record_edit(edits, path, action)
    prefix = os.path.join(root, "")
    checked: dict[str, str] = {}
    for path, action in edits.items():
        if os.path.normcase(path).startswith(os.path.normcase(prefix)):
            path = path[len(prefix) :].replace(os.sep, "/")
        # Looking for a file on a network share would contact its host.
        if is_on_disk and not path.startswith(("\\\\", "//")):
            is_there = os.path.lexists(os.path.join(root, path))
            action = "deleted" if not is_there else "edited" if action == "deleted" else action
        if not denied.hides(path):
            record_edit(checked, path, action)
    return checked


def _add_todos(state: State, requests: list[Request]) -> None:
    sessions: set[str | None] = set()
    known: set[str] = set()
    listed = [(request, turn) for request in requests for turn in request.turns if turn.todos is not None]
    for request, turn in reversed(listed):
        if (session := turn.session.id if turn.session else None) not in sessions:
            todos = [t for t in turn.todos or () if t.text not in known]
            if sessions:
                state.older_todos += [todo for todo in todos if todo.status != "completed"]
            else:
                state.todos, state.todos_from = todos, request
            sessions.add(session)
            known.update(todo.text for todo in todos)


def _latest_check(requests: list[Request]) -> Check | None:
    """Find the latest test, build or lint, or a current command that failed with no success after it."""
    passed: set[str] = set()
    is_outdated = False
    for request in reversed(requests):
        for call in reversed([step for turn in request.turns for step in turn.steps if type(step) is Call]):
            is_outdated |= call.kind == "edit" and call.outcome == "ok"
            if call.kind != "command" or call.outcome not in ("ok", "failed") or call.subject in passed:
                continue
            start = call.subject[:SHORT_BYTES]
            is_last_word = request.is_current and not passed and call.outcome == "failed"
            if (is_last_word and not re.match(_PROBE, start)) or _is_check(start):
                return Check(call, request, is_outdated)
            if call.outcome == "ok":
                passed.add(call.subject)
    return None


def _is_check(command: str) -> bool:
    return any(map(command.__contains__, _CHECKING_WORDS)) and re.search(_CHECK, command) is not None


def state_claims(
    state: State, story: Story, repository: Repository | None, ended_jobs: list[str], room: int
) -> list[Claim]:
    return [
        Claim("what was cut off", 0.06, _stopped(state, story, ended_jobs)),
        Claim("todos", 0.08, _todos(state)),
        Claim("the latest check", 0.05, _check(state.check, story)),
        Claim("files", 0.12, _files(state, room)),
        Claim("git's state", 0.04, _git(repository, state) if repository else ()),
    ]


def file_name(path: str) -> str:
    return redacted(path, 500).replace("\n", "\\n")


def _listing(order: int, label: str, voice: str, lines: Iterable[str]) -> Piece:
    return Piece((STATE, order), voice, "\n".join(lines), label, first_lines)


def _todos(state: State) -> Iterator[Piece]:
    def lines(todos: list[Todo]) -> list[str]:
        return [f"{outline.TODO_MARKS[todo.status]} {line(todo.text, 1000)}" for todo in todos]

    still_open = [todo for todo in state.todos if todo.status != "completed"]
    if still_open and (request := state.todos_from):
        done = len(state.todos) - len(still_open)
        label = (
            f"Todos still open ({done} more {'is' if done == 1 else 'are'} done)"
            if done
            else "Todos still open"
        )
        if not request.is_current:
            label += f", as last updated in {request.name}, so perhaps done or dropped since"
        yield _listing(0, label, "agent", lines(still_open))
    label = "Todos left open in an earlier session's list, and perhaps done since"
    yield _listing(1, label, "agent", lines(state.older_todos))


def _files(state: State, room: int) -> Iterator[Piece]:
    latest_first = list(state.edits.items())[::-1][: room // _SHORTEST_FILE_LINE]
    lines = (f"{action} {file_name(path)}" for path, action in latest_first)
    yield _listing(2, "Files that the agents' tools changed in this task, latest first", "files", lines)


def _git(repository: Repository, state: State) -> Iterator[Piece]:
    def capped(lines: list[str]) -> list[str]:
        more = [f"(and {len(lines) - _OTHER_FILES} others)"] if len(lines) > _OTHER_FILES else []
        return [*map(file_name, lines[:_OTHER_FILES]), *more]

    if repository.denied_changes:
        yield _listing(
            5, "Changed, but denied to you by the user", "git", [f"{repository.denied_changes} not named"]
        )
    changes = sorted(repository.changes.items(), key=lambda change: change[1] == "untracked")
    yield _listing(3, "Uncommitted, by anyone", "git", capped([f"{path} ({how})" for path, how in changes]))
    place = f"On branch {repository.branch}" if repository.branch else "On no branch (detached HEAD)"
    commits = [place, *(repository.commits if repository.has_commits else ["No commits yet"])]
    yield _listing(6, "The repository", "git", (line(text, 120) for text in commits))
    committed = [path for path in repository.committed if path not in state.edits]
    yield _listing(4, "Also in commits made since the task began", "git", capped(committed))


def _check(check: Check | None, story: Story) -> Iterator[Piece]:
    if check:
        piece = story.step((STATE, 7), check.call, SHORT_BYTES)
        verdict = "failed" if check.call.outcome == "failed" else "ended without an error"
        piece.label = f"The latest check {verdict}, in {check.request.name}"
        if not check.request.is_current:
            piece.label += ", which is over, so it may no longer hold"
        elif check.is_outdated:
            piece.label += ", and files were edited after it"
        yield piece


def _stopped(state: State, story: Story, ended_jobs: list[str]) -> Iterator[Piece]:
    calls = state.cut_offs[-_CUT_OFFS:]
    told = "\n".join(story.step((), call, 0).text for call in calls)
    yield Piece((STATE, 8), "log", told, "Cut off with no result, so check what it did before you repeat it")
    label = "Was running and ended with the agent, so start it again if it is still needed"
    yield _listing(10, label, "command", (line(job, 400) for job in reversed(ended_jobs)))
    label = "The other agent stopped at this error, which is not yours"
    yield Piece((STATE, 11), "output", line(state.error or "", 300), label)
    for order, call in enumerate(calls):
        yield Piece(
            (STATE, 9, order),
            "agent",
            excerpt(call.job, RESULT_CHARS),
            "The job of a subagent that was cut off",
        )
