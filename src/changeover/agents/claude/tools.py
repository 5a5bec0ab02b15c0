"""Claude Code's tools, and what their results say beyond success or failure."""

import os
from collections.abc import Iterator

from changeover.agents.claude import prompts
from changeover.agents.claude.records import ENTRY, RESULT, Block, Entry, Result, result_text
from changeover.agents.engine.conversation import Conversation, OpenCall
from changeover.agents.engine.sessions import is_plain_id
from changeover.agents.engine.tools import Tool, first_question, resolve, todo_list
from changeover.core.events import Call, Deferred, Edit, EditAction, Outcome, Prompt
from changeover.fastpath.values import epoch_seconds, text
from changeover.system.stream import decode, read_records

TOOLS = {
    **dict.fromkeys(("Bash", "PowerShell"), Tool("command", "command")),
    **dict.fromkeys(("Write", "Edit", "MultiEdit"), Tool("edit", "file_path")),
    **dict.fromkeys(("Grep", "Glob"), Tool("search", "pattern", place="path")),
    **dict.fromkeys(("Agent", "Task"), Tool("subagent", "description", job="prompt")),
    **dict.fromkeys(("TaskCreate", "TaskUpdate", "TaskList"), Tool("plan", "subject")),
    "NotebookEdit": Tool("edit", "notebook_path"),
    "Read": Tool("read", "file_path"),
    "LS": Tool("search", "path"),
    "WebFetch": Tool("web", "url"),
    "WebSearch": Tool("web", "query"),
    "TodoWrite": Tool("plan", todos=("todos", "content")),
    "ExitPlanMode": Tool("plan", plan="plan"),
    "AskUserQuestion": Tool("question", first_question),
    "Skill": Tool("other", "skill"),
}
_NOTIFIED_OUTCOMES: dict[str, Outcome] = {"completed": "ok", "failed": "failed"}
# The result of a command that was moved to the background is shorter than this. Longer ones stay undecoded.
_SHORT_RESULT_BYTES = 400
_FINISHED_TASKS_KEPT = 20


class Results:
    """Reads the results of tool calls into a conversation."""

    def __init__(self, conversation: Conversation, home: str) -> None:
        self._conversation = conversation
        self._tasks: dict[str, tuple[str, str]] = {}
        self._plans_folder = os.path.join(home, "plans").replace("\\", "/")
        self.plan_file: str | None = None
        self.plan_draft = ""
        """What was last written to the plan's file. `ExitPlanMode` does not always repeat it."""
        self.new_subagents: list[str] = []
        self.procedure: str | None = None
        """The name of a skill or slash command whose text is about to follow."""

    def read(self, result: Block, entry: Entry) -> None:
        conversation, call_id = self._conversation, result.tool_use_id
        call = conversation.open_calls.get(call_id)
        if call is None:
            return
        kind, output = call.tool.kind, Deferred(result.content, result_text)
        if result.is_error:
            self._fail(call_id, call, result_text(result.content), entry)
        elif kind == "command" and _went_to_background(call, entry):
            conversation.move_to_background(call_id, _result(entry).background_task_id or call_id)
        elif kind in ("command", "read", "search"):
            conversation.end_call(call_id, "ok", output)
        elif kind == "edit":
            conversation.end_call(call_id, "ok", output, None, self._edits(call, result, entry))
        elif kind == "subagent":
            details = _result(entry)
            self.new_subagents.append(details.agent_id)
            if details.is_async:
                conversation.move_to_background(call_id, details.agent_id)
            else:
                conversation.end_call(call_id, "ok", output)
        else:
            if call.name == "ExitPlanMode":
                call.arguments["plan"] = _result(entry).plan or call.arguments.get("plan")
            conversation.end_call(call_id, "ok", output)
            self._follow_up(call, result, entry)

    def notify(self, notice: str) -> None:
        """Read what a background task or a teammate reported in the user's role."""
        if notice.startswith("<teammate-message"):
            tag, _, rest = notice.partition(">")
            sender = tag.partition('teammate_id="')[2].partition('"')[0]
            report = rest.partition("</teammate-message>")[0].strip()
            if not report.startswith("{"):  # JSON is the team's own signalling, such as "I am idle"
                self._conversation.add(Call("Agent", "subagent", sender, "ok", None, report, True))
        elif notice.startswith("<task-notification>"):
            head = notice.partition("<result>")[0]
            task_id, status, summary = (
                prompts.inside_tag(head, tag) for tag in ("task-id", "status", "summary")
            )
            if outcome := _NOTIFIED_OUTCOMES.get(status):
                exit_code = _exit_code(summary.rpartition("exit code ")[2].rstrip(")"))
                report = prompts.inside_tag(notice, "result") or summary
                self._conversation.end_background(task_id, outcome, report, exit_code)

    def _follow_up(self, call: OpenCall, result: Block, entry: Entry) -> None:
        if call.name in ("TaskCreate", "TaskUpdate", "TaskList"):
            self._change_tasks(call, result, _result(entry))
        elif call.name == "AskUserQuestion":
            self._answer(result, entry)
        elif call.name == "Skill":
            self.procedure = call.tool.subject_of(call.arguments)
        elif call.name == "TaskOutput":
            if (task := _result(entry).task) and (outcome := _NOTIFIED_OUTCOMES.get(task.status)):
                handle = str(call.arguments.get("task_id"))
                self._conversation.end_background(handle, outcome, Deferred(result.content, result_text))
        elif call.name == "TaskStop":
            self._conversation.background_calls.pop(str(call.arguments.get("task_id")), None)

    def _fail(self, call_id: str, call: OpenCall, error: str, entry: Entry) -> None:
        conversation = self._conversation
        first, _, rest = error.partition("\n")
        is_rejected = entry.tool_denial_kind == "user-rejected" or error.startswith(prompts.REJECTED)
        is_denied = entry.permission_decision and entry.permission_decision.decision == "reject"
        if is_rejected and (said := prompts.feedback(error)):
            conversation.end_call(call_id, "declined")
            permission = f"Allow {call.name} {call.tool.subject_of(call.arguments)}".rstrip() + "?"
            question = "Go ahead with the plan?" if call.name == "ExitPlanMode" else permission
            conversation.add(Prompt(said, epoch_seconds(entry.timestamp), "answer", question))
        elif is_denied and not error.startswith(prompts.REJECTED):
            # A rule, a hook or the lack of anyone to ask stopped it, and the error says which.
            conversation.end_call(call_id, "declined", error)
        elif (is_rejected and entry.tool_denial_before_run) or prompts.NEVER_RAN in first:
            conversation.end_call(call_id, "declined")
        elif is_rejected or first.startswith(prompts.INTERRUPTED) or rest.startswith(prompts.INTERRUPTED):
            # Escape during a call is recorded as a rejection too, so the call may have run in part.
            conversation.end_call(call_id, "cut_off")
        else:
            exit_code = (
                _exit_code(first.removeprefix("Exit code ")) if first.startswith("Exit code ") else None
            )
            conversation.end_call(call_id, "failed", error if exit_code is None else rest, exit_code)

    def _edits(self, call: OpenCall, result: Block, entry: Entry) -> EditAction | list[Edit]:
        """Say what an editing tool did to its file. Writing the plan's file changes nothing of the user's."""
        path = resolve(call.tool.subject_of(call.arguments), entry.cwd)
        if (path == self.plan_file or "plans" in path) and self._is_plan(path, entry.cwd):
            self.plan_draft = text(call.arguments.get("content")) or self.plan_draft
            return []
        is_new = call.name == "Write" and (
            result_text(result.content).startswith("File created") or _result(entry).type == "create"
        )
        return "created" if is_new else "edited"

    def _is_plan(self, path: str, cwd: str | None) -> bool:
        folder = path.replace("\\", "/").rpartition("/")[0]
        projects_own = f"{cwd}/.claude/plans".replace("\\", "/")
        in_a_home = folder.endswith("/.claude/plans") and folder != projects_own
        return in_a_home or folder == self._plans_folder or path == self.plan_file

    def _change_tasks(self, call: OpenCall, result: Block, details: Result) -> None:
        subject, status = text(call.arguments.get("subject")), text(call.arguments.get("status"))
        if call.name == "TaskCreate":
            numbered = result_text(result.content).partition("#")[2].partition(" ")[0]
            task_id = str((details.task.id if details.task else numbered) or len(self._tasks) + 1)
            self._tasks[task_id] = (subject or text(call.arguments.get("description")) or "", "pending")
            self._forget_old_tasks()
        elif call.name == "TaskUpdate" and details.success:
            task_id = str(call.arguments.get("taskId"))
            old_subject, old_status = self._tasks.get(task_id, ("", "pending"))
            self._tasks[task_id] = (subject or old_subject, status or old_status)
        elif details.tasks:
            # Teammates change the list too, and only a listing shows that.
            listed = {str(task.id): (task.subject, task.status) for task in details.tasks}
            self._tasks = {key: listed[key] for key in self._tasks if key in listed} | listed
        else:
            return
        self._conversation.add(todo_list(self._tasks.values()))

    def _forget_old_tasks(self) -> None:
        """Each change tells the whole list, so finished tasks must not pile up in a long session."""
        done = [key for key, (_, status) in self._tasks.items() if status in ("completed", "deleted")]
        for key in done[:-_FINISHED_TASKS_KEPT]:
            del self._tasks[key]

    def _answer(self, result: Block, entry: Entry) -> None:
        at, details = epoch_seconds(entry.timestamp), _result(entry)
        if details.answers is None:
            said = (
                result_text(result.content)
                .partition("answered your questions: ")[2]
                .rpartition(". You can now")[0]
            )
            pairs = (pair.partition('"="') for pair in said[1:-1].split('", "'))
            details.answers = {question: answer for question, _, answer in pairs}
        for question, answer in details.answers.items():
            note = (details.annotations or {}).get(question)
            chosen = answer if isinstance(answer, str) else ", ".join(answer)
            if said := "\n".join(filter(None, (chosen, note.notes if note else ""))):
                self._conversation.add(Prompt(said, at, "answer", question))


class Subagents:
    """Finds the files that subagents changed. Their other steps are no part of the conversation."""

    def __init__(self, transcript: str, home: str) -> None:
        self._beside = os.path.dirname(transcript)
        self._folder = os.path.join(os.path.splitext(transcript)[0], "subagents")
        self._conversation = Conversation(TOOLS)
        self._results = Results(self._conversation, home)
        self._read: set[str] = set()

    def edits_in(self, entry: Entry) -> list[Edit]:
        conversation = self._conversation
        conversation.work_in(entry.cwd)
        if entry.message and isinstance(entry.message.content, tuple):
            for block in entry.message.content:
                if block.type == "tool_result":
                    self._results.read(block, entry)
                elif block.name in TOOLS and TOOLS[block.name].kind == "edit":
                    conversation.begin_call(block.id, block.name, block.input or {})
        edits = [event for event in conversation.events if isinstance(event, Edit)]
        conversation.events.clear()
        return edits

    def edits_by(self, agent_id: str) -> Iterator[Edit]:
        if is_plain_id(agent_id):
            # 2.0 kept these files beside the session's own.
            for folder in (self._folder, self._beside):
                yield from self._edits_at(os.path.join(folder, f"agent-{agent_id}.jsonl"))

    def other_edits(self) -> Iterator[Edit]:
        """Yield the edits of teammates, and of subagents that were cut off before a result named them."""
        for folder, _, names in sorted(os.walk(self._folder)):
            for name in sorted(names):
                if name.endswith(".jsonl"):
                    yield from self._edits_at(os.path.join(folder, name))

    def _edits_at(self, path: str) -> Iterator[Edit]:
        if path not in self._read and os.path.isfile(path) and os.access(path, os.R_OK):
            self._read.add(path)
            for entry in filter(None, read_records(path, ENTRY)):
                yield from self.edits_in(entry)


def _result(entry: Entry) -> Result:
    return decode(entry.tool_use_result, RESULT) or Result()


def _went_to_background(call: OpenCall, entry: Entry) -> bool:
    """Whether the model asked for that, or the command was moved there because it took long."""
    details = entry.tool_use_result
    was_moved = len(details) < _SHORT_RESULT_BYTES and b'"backgroundTaskId"' in bytes(details)
    return was_moved or call.arguments.get("run_in_background") is True


def _exit_code(digits: str) -> int | None:
    return int(digits) if digits.isdecimal() and len(digits) < 12 else None
