"""Reads what `recall` searches: sessions, held prompts, notes and memory files.

Each of these is a source. A source holds entries, and an entry is cut into passages short enough to show
whole.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise, zip_longest

from msgspec import Struct

from changeover.agents.engine.hook_events import OUR_MARK
from changeover.agents.engine.sessions import Wanted
from changeover.agents.engine.writing import copied_count
from changeover.agents.registry import ADAPTER_NAMES, agent_named
from changeover.core import events
from changeover.core.errors import UserError
from changeover.core.tasks import Session, Task
from changeover.fastpath.transcripts import last_records
from changeover.memory.denied_files import DeniedFiles
from changeover.memory.files import clean, find_files, read_memory_file
from changeover.memory.repository import Repository
from changeover.project.workspace import Workspace
from changeover.redaction.known_secrets import env_files, learn_secrets
from changeover.redaction.sources import labelled, may_disclose
from changeover.state.layout import Layout
from changeover.state.tasks import load_tasks, task_files

_MIN_PASSAGE_CHARS = 200
# Up to 800 characters: all that is left, or else up to a line break, or a space, or the limit.
_PASSAGE = rf"(?s).{{1,800}}\Z|.{{{_MIN_PASSAGE_CHARS},800}}\n|.{{{_MIN_PASSAGE_CHARS},800}}\s|.{{1,800}}"
_MAX_POSSIBLE_COMMANDS = 32
_HEADING = r"#{1,6} "
_MAX_HEADING_CHARS = 200  # A heading is repeated above each of its paragraphs.
_LIST_ITEM = r"(?:[-*+]|\d+[.)]) "
_FAILED = "(Failed)"
_MAX_DISCLOSURES = 300  # How many outputs of one session, such as that of `env`, are searched for secrets.

FILE_KEY = "file:"  # How the key of a memory file starts.


class Entry(Struct, frozen=True, gc=False):
    """One thing that was said or written."""

    role: str
    """`user`, `agent`, `command`, `plan`, `summary`, `note` or `memory`."""
    text: str
    at: float | None = None
    line: int | None = None


class Source(Struct, frozen=True, kw_only=True):
    """Something that holds entries: a session, the held prompt of a leg, a note or a memory file."""

    key: str
    place: str
    """The path of the transcript or notes, or a memory file's name in the project."""
    changed_at: float
    read: Callable[[], Iterable[Entry] | None]
    """Returns None if the source has gone since it was listed."""
    agent: str | None = None
    session: str | None = None
    is_redacted: bool = False
    may_settle: bool = True
    """False for a copy from another index, which its transcript should replace if that still exists."""


def command_text(command: str, failure: str | None) -> str:
    """Write the text of a `command` entry. `failure` is the output of a command that failed."""
    return f"$ {command}" if failure is None else f"$ {command}\n{_FAILED}\n{failure}"


def possible_commands(passages: Sequence[str]) -> list[str] | None:
    """List each command that the passages of a `command_text` may stand for. None if there are too many.

    Passages do not record the white space at which they were cut, and to a shell it matters.
    """
    # A command may itself hold the line that marks a failure, so only the last one is sure to be past it.
    command_chars = len("\n".join(passages).rsplit(f"\n{_FAILED}\n", 1)[0])
    commands, cut_at = [passages[0][:command_chars]], 0
    for before, after in pairwise(passages):
        cut_at += len(before) + 1
        if cut_at >= command_chars:
            break
        rest = after[: command_chars - cut_at]
        commands = [start + gap + rest for start in commands for gap in _possible_gaps(before)]
        if len(commands) > _MAX_POSSIBLE_COMMANDS:
            return None
    return [command.removeprefix("$ ") for command in commands]


def _possible_gaps(passage: str) -> list[str]:
    """List what `split` may have dropped after a passage. It prefers a line break, and then a space."""
    end = passage[_MIN_PASSAGE_CHARS:]
    # After a backslash that touches a word, only the next line's indent keeps two words apart.
    gaps = ["\n", "\n "] if re.search(r"\S\\\Z", passage) else ["\n"]
    if "\n" not in end:
        gaps.append(" ")
    if end and not re.search(r"\s", end):
        gaps.append("")
    return gaps


def split(text: str) -> list[str]:
    """Cut text into passages. Redact it first, because a secret that is cut in two is not recognised."""
    return [passage for piece in re.findall(_PASSAGE, text) if (passage := piece.strip())]


def markdown_entries(text: str) -> Iterator[Entry]:
    """Yield each paragraph and list item with its heading, and each heading that has neither under it."""
    heading, blocks = "", list(_blocks(text))
    for (line, block), (_, following) in zip_longest(blocks, blocks[1:], fillvalue=(0, "")):
        if not re.match(_HEADING, block):
            yield Entry("memory", f"{heading}\n{block}".strip(), line=line)
            continue
        heading = block.partition("\n")[0][:_MAX_HEADING_CHARS]
        if "\n" in block or not following or re.match(_HEADING, following):
            yield Entry("memory", block.strip(), line=line)


def _blocks(text: str) -> Iterator[tuple[int, str]]:
    """Yield each heading, paragraph and list item with its line number. Fenced code is never split."""
    block: list[str] = []
    in_code = False
    for number, line in enumerate([*text.split("\n"), ""], 1):
        if block and not in_code and (not line.strip() or re.match(f"{_HEADING}|{_LIST_ITEM}", line)):
            yield number - len(block), "\n".join(block)
            block = []
        in_code ^= line.count("```") % 2 == 1
        if block or line.strip():
            block.append(line)
    if block:
        yield number + 1 - len(block), "\n".join(block)


def all_sources(
    workspace: Workspace, repository: Repository, denied: DeniedFiles, is_wanted: Wanted | None = None
) -> list[Source]:
    """List the sessions and notes of every worktree, and the memory files of the current one.

    With `is_wanted`, the transcripts that it turns down and the tasks past their retention are not opened.
    """
    sessions: list[Session] = []
    others: list[Source] = []
    for layout in repository.worktrees:
        learn_secrets(env_files(layout.root))
        paths = task_files([layout.project_folder], repository.oldest_kept if is_wanted else 0)
        for _, task in load_tasks(paths):
            sessions += task.sessions
            others += _held_prompts(layout, task)
        others += _notes(layout.notes_file)
    for agent, home in workspace.searched_homes():
        sessions += agent.transcripts.find_sessions(home, workspace.root, is_wanted, repository.other_roots)
    return [*session_sources(sessions), *others, *file_sources(workspace, denied)]


def session_sources(sessions: Iterable[Session]) -> Iterator[Source]:
    for session in sessions:
        if session.agent in ADAPTER_NAMES and (changed_at := _modified_at(session)) is not None:
            yield Source(
                key=f"session:{session.agent}:{session.id}",
                place=session.path,
                changed_at=changed_at,
                read=partial(_read_session, session),
                agent=session.agent,
                session=session.id,
            )


def file_sources(workspace: Workspace, denied: DeniedFiles) -> Iterator[Source]:
    for path, name in find_files(workspace.root, workspace.config.paths.workspace_files).items():
        if denied.hides(name):
            continue
        yield Source(
            key=FILE_KEY + clean(name),
            place=name,
            changed_at=os.path.getmtime(path),
            read=partial(_read_file, path),
            is_redacted=True,  # The file is redacted whole, because a key can span paragraphs.
        )


def _held_prompts(layout: Layout, task: Task) -> Iterator[Source]:
    """Yield the prompts that were held at a switch. No transcript has them as the user's own words."""
    for number, leg in enumerate(task.legs):
        if leg.request:
            yield Source(
                key=f"request:{task.id}:{number}:{leg.session and leg.session.id}",
                place=leg.session.path if leg.session else layout.task_file(task.id),
                changed_at=leg.started_at,
                read=[Entry("user", leg.request, leg.started_at)].copy,
                agent=leg.session.agent if leg.session else None,
                session=leg.session.id if leg.session else None,
            )


def _notes(path: str) -> Iterator[Source]:
    for note in last_records(path):
        if isinstance(at := note.pop("at", None), float):
            parts = (kind for kind, text in note.items() if isinstance(text, str) and kind != "task_id")
            entry = Entry("note", "\n".join(f"{kind.capitalize()}: {note[kind]}" for kind in parts), at)
            yield Source(key=f"note:{at}:{len(entry.text)}", place=path, changed_at=at, read=[entry].copy)


def _read_file(path: str) -> Iterator[Entry]:
    return markdown_entries(read_memory_file(path) or "")


def _modified_at(session: Session) -> float | None:
    return agent_named(session.agent).transcripts.modified_at(session)


def _read_session(session: Session) -> list[Entry] | None:
    try:
        entries = entries_of(agent_named(session.agent).transcripts.read_events(session))
    except (OSError, UserError):  # one session that cannot be read must not hide the others
        return None
    return None if _modified_at(session) is None else entries


def entries_of(transcript: Iterable[events.Event]) -> list[Entry]:
    """List what was said and run, without the turns that were taken back and the text that we put in."""
    entries: list[Entry] = []
    turn_starts: list[int] = []
    disclosed: list[str] = []
    at, copies_left = None, 0
    for event in transcript:
        if isinstance(event, events.Call) and len(disclosed) < _MAX_DISCLOSURES and _may_show_secrets(event):
            disclosed.append(labelled(event.subject, event.output))
        at = getattr(event, "at", None) or at
        if isinstance(event, events.Prompt) and event.kind == "typed":
            turn_starts.append(len(entries))
            # A session that we wrote opens with exchanges that are indexed where they happened.
            copies_left = copied_count(event.text) or max(copies_left - 1, 0)
        elif isinstance(event, events.Rewind) and event.turns > 0 and turn_starts:
            del entries[turn_starts[-event.turns :][0] :], turn_starts[-event.turns :]
        if not copies_left and (said := _said(event)) and not said[1].lstrip().startswith(OUR_MARK):
            entries.append(Entry(*said, at))
    # `learn_secrets` reads a limited amount per call, so long outputs get a call of their own.
    learn_secrets(disclosed)
    learn_secrets(entry.text for entry in entries)
    return entries


def _may_show_secrets(call: events.Call) -> bool:
    return call.kind in ("command", "read") and may_disclose(call.subject)


def _said(event: events.Event) -> tuple[str, str] | None:
    """Return the role and text of an event, or None if it is not worth searching."""
    match event:
        case events.Prompt(text=text, question=question):
            return "user", f"(Asked: {question})\n{text}" if question else text
        case events.Reply(text=text):
            return "agent", text
        # An agent's earlier search would be the best hit for the same words.
        case events.Call(kind="command", outcome="ok" | "failed") if "changeover recall" not in event.subject:
            return "command", command_text(event.subject, event.output if event.outcome == "failed" else None)
        case events.Plan(text=text, approved=approved):
            return "plan", text if approved else f"(Not approved)\n{text}"
        case events.Todos(items=items):
            return "plan", "\n".join(f"- {todo.text}" for todo in items)
        case events.Summary(text=text):
            return "summary", text
    return None
