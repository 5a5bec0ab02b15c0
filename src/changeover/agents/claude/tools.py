"""What Claude Code's tool calls did. Results join their calls by id, as parallel calls fork the chain."""

import os

from changeover.agents.claude import wording
from changeover.agents.claude.records import (
    CONTENT,
    FILE,
    INPUT,
    RESULT,
    Block,
    Entry,
    Input,
    Result,
    texts_of,
)
from changeover.agents.fields import epoch_seconds
from changeover.agents.shared.transcribing import resolve, todo_list
from changeover.events import Command, CutOff, Disclosure, Edit, Event, Plan, Prompt
from changeover.redaction.sources import may_disclose
from changeover.storage.stream import decode

EDITORS = frozenset({"Write", "Edit", "MultiEdit", "NotebookEdit"})
_SHELLS = frozenset({"Bash", "PowerShell"})
_OPEN_CALLS_LIMIT = 128


class Tools:
    def __init__(self, events: list[Event], home: str) -> None:
        self._events = events
        self._open: dict[str, Block] = {}
        self._tasks: dict[str, tuple[str, str]] = {}
        self._plans_folder = os.path.join(home, "plans").replace("\\", "/")
        self._draft = ""
        self.plan_file: str | None = None
        self.subagents: list[str] = []

    def start(self, call: Block) -> None:
        if len(self._open) >= _OPEN_CALLS_LIMIT:
            self._cut_off_oldest()
        self._open[call.id] = call

    def finish(self, result: Block, entry: Entry) -> None:
        call = self._open.pop(result.tool_use_id, None)
        if call is None:
            return
        if result.is_error:
            self._fail(call, _text(result), entry)
        elif call.name in _SHELLS:
            given = _input(call)
            if given.command and not given.run_in_background:
                self._events.append(Command(given.command))
                if may_disclose(given.command):
                    self._events.append(Disclosure(_text(result)))
        elif call.name == "Read":
            if may_disclose(_input(call).file_path or ""):
                self._events.append(Disclosure(_text(result)))
        elif call.name in EDITORS:
            self._edit(call, result, entry)
        elif call.name == "TodoWrite":
            self._write_todos(call)
        elif call.name in ("TaskCreate", "TaskUpdate", "TaskList"):
            self._change_tasks(call, result, _result(entry))
        elif call.name == "ExitPlanMode":
            self._propose(_result(entry).plan or _input(call).plan, approved=True)
        elif call.name == "AskUserQuestion":
            self._answer(result, entry)
        elif call.name in ("Agent", "Task"):
            self.subagents.append(_result(entry).agent_id)

    def abandon(self) -> None:
        """No result will come for the calls that are open."""
        while self._open:
            self._cut_off_oldest()

    def _cut_off_oldest(self) -> None:
        self._cut_off(self._open.pop(next(iter(self._open))))

    def _cut_off(self, call: Block) -> None:
        if call.name == "ExitPlanMode":
            self._propose(_input(call).plan, approved=False)
        elif call.name == "TodoWrite":
            self._write_todos(call)
        else:
            self._events.append(CutOff(call.name, _subject(call)))

    def _fail(self, call: Block, text: str, entry: Entry) -> None:
        first, _, rest = text.partition("\n")
        rejected = entry.tool_denial_kind == "user-rejected" or text.startswith(wording.REJECTED)
        if call.name == "ExitPlanMode":
            self._cut_off(call)
        if rejected and (said := wording.feedback(text)):
            question = (
                "Go ahead with the plan?"
                if call.name == "ExitPlanMode"
                else f"Allow {call.name} {_subject(call)}".rstrip() + "?"
            )
            self._events.append(Prompt(said, epoch_seconds(entry.timestamp), "answer", question))
        elif rejected or first.startswith(wording.INTERRUPTED) or rest.startswith(wording.INTERRUPTED):
            if call.name != "ExitPlanMode":
                self._cut_off(call)
        elif call.name in _SHELLS and wording.NEVER_RAN not in first and (command := _input(call).command):
            code = first.removeprefix("Exit code ")
            known = code != first and code.isdecimal() and len(code) < 12
            self._events.append(Command(command, True, int(code) if known else None, rest if known else text))

    def _edit(self, call: Block, result: Block, entry: Entry) -> None:
        given = _input(call)
        if not (path := given.file_path or given.notebook_path):
            return
        path = resolve(path, entry.cwd)
        if (path == self.plan_file or "plans" in path) and self._is_plan(path, entry.cwd):
            if call.name == "Write" and (written := decode(call.input, FILE)):
                self._draft = written.content
        elif call.name == "Write" and (
            _result(entry).type == "create" or _text(result).startswith("File created")
        ):
            self._events.append(Edit(path, "created"))
        else:
            self._events.append(Edit(path))

    def _is_plan(self, path: str, cwd: str | None) -> bool:
        folder = path.replace("\\", "/").rpartition("/")[0]
        projects_own = f"{cwd}/.claude/plans".replace("\\", "/")
        in_a_home = folder.endswith("/.claude/plans") and folder != projects_own
        return in_a_home or folder == self._plans_folder or path == self.plan_file

    def _propose(self, text: str | None, *, approved: bool) -> None:
        if text := text or self._draft:
            self._events.append(Plan(text, approved))

    def _write_todos(self, call: Block) -> None:
        if (todos := _input(call).todos) is not None:
            self._events.append(todo_list((todo.content, todo.status) for todo in todos))

    def _change_tasks(self, call: Block, result: Block, outcome: Result) -> None:
        given = _input(call)
        if call.name == "TaskCreate":
            task_id = outcome.task.id if outcome.task else _text(result).partition("#")[2].partition(" ")[0]
            self._tasks[str(task_id or len(self._tasks) + 1)] = (
                given.subject or given.description,
                "pending",
            )
            self._forget_old_tasks()
        elif call.name == "TaskUpdate" and outcome.success:
            subject, status = self._tasks.get(str(given.task_id), ("", "pending"))
            self._tasks[str(given.task_id)] = (given.subject or subject, given.status or status)
        elif outcome.tasks:
            # Teammates change the list too, and only a listing shows that.
            listed = {str(task.id): (task.subject, task.status) for task in outcome.tasks}
            self._tasks = {key: listed[key] for key in self._tasks if key in listed} | listed
        else:
            return
        self._events.append(todo_list(self._tasks.values()))

    def _forget_old_tasks(self) -> None:
        """Each change tells the whole list, so finished tasks must not pile up in a long session."""
        done = [key for key, (_, status) in self._tasks.items() if status in ("completed", "deleted")]
        for key in done[:-20]:
            del self._tasks[key]

    def _answer(self, result: Block, entry: Entry) -> None:
        at, outcome = epoch_seconds(entry.timestamp), _result(entry)
        if outcome.answers is None:
            said = _text(result).partition("answered your questions: ")[2].rpartition(". You can now")[0]
            pairs = (pair.partition('"="') for pair in said[1:-1].split('", "'))
            outcome.answers = {question: answer for question, _, answer in pairs}
        for question, answer in outcome.answers.items():
            note = (outcome.annotations or {}).get(question)
            chosen = answer if isinstance(answer, str) else ", ".join(answer)
            if text := "\n".join(filter(None, (chosen, note.notes if note else ""))):
                self._events.append(Prompt(text, at, "answer", question))


def _input(call: Block) -> Input:
    return decode(call.input, INPUT) or Input()


def _result(entry: Entry) -> Result:
    return decode(entry.tool_use_result, RESULT) or Result()


def _text(result: Block) -> str:
    return "\n".join(texts_of(decode(result.content, CONTENT)))


def _subject(call: Block) -> str:
    given = _input(call)
    asked = given.questions[0].question if given.questions else ""
    path = given.file_path or given.notebook_path
    return given.command or path or given.description or given.pattern or given.url or asked
