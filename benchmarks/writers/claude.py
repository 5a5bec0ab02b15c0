"""Writes a session in the shape that Claude Code 2.1.358 does."""

from collections.abc import Sequence

from benchmarks.writers.log import Log

_MODEL = "claude-opus-5-6"
_USAGE = {
    "input_tokens": 3,
    "cache_creation_input_tokens": 2000,
    "cache_read_input_tokens": 58_000,
    "output_tokens": 120,
    "server_tool_use": {"web_search_requests": 0, "web_fetch_requests": 0},
    "service_tier": "standard",
    "cache_creation": {"ephemeral_1h_input_tokens": 2000, "ephemeral_5m_input_tokens": 0},
}


class ClaudeWriter:
    def __init__(self, log: Log, session_id: str, cwd: str) -> None:
        self.log, self.id, self.cwd = log, session_id, cwd
        self.parent: str | None = None
        self._forks: list[str | None] = []
        log.write({"type": "permission-mode", "permissionMode": "default", "sessionId": session_id})
        self.attach(type="environment", snapshot={"workingDirectory": cwd})

    def record(self, kind: str, **fields: object) -> None:
        chain = {"parentUuid": self.parent, "isSidechain": False, "type": kind}
        self.parent = self.log.uuid()
        stamp = {"uuid": self.parent, "timestamp": self.log.timestamp(), "userType": "external"}
        place = {"cwd": self.cwd, "sessionId": self.id, "version": "2.1.358", "gitBranch": "main"}
        self.log.write(chain | stamp | place | fields)

    def user(self, content: object, **fields: object) -> None:
        self.record("user", message={"role": "user", "content": content}, **fields)

    def assistant(
        self, block: object, stop_reason: str | None, model: str = _MODEL, **fields: object
    ) -> None:
        head = {"id": self.log.id("msg"), "type": "message", "role": "assistant", "model": model}
        usage = _USAGE if model == _MODEL else {"input_tokens": 0, "output_tokens": 0}
        message = head | {"content": [block], "stop_reason": stop_reason, "usage": usage}
        self.record("assistant", message=message, requestId=self.log.id("req"), **fields)

    def attach(self, **attachment: object) -> None:
        self.record("attachment", attachment=attachment)

    def operate(self, operation: str, content: object = None) -> None:
        record = {"type": "queue-operation", "operation": operation, "timestamp": self.log.timestamp()}
        self.log.write(record | {"sessionId": self.id} | ({"content": content} if content else {}))

    def call(self, name: str, **arguments: object) -> str:
        call_id = self.log.id("toolu")
        self.assistant({"type": "tool_use", "id": call_id, "name": name, "input": arguments}, "tool_use")
        return call_id

    def result(self, call_id: str, text: str, outcome: object = None, *, failed: bool = False) -> None:
        block = {"tool_use_id": call_id, "type": "tool_result", "content": text, "is_error": failed}
        self.user([block], toolUseResult=f"Error: {text}" if failed else outcome or {})

    def prompt(self, text: str) -> None:
        self.log.pause()
        self.log.write({"type": "file-history-snapshot", "snapshot": {"trackedFileBackups": {}}})
        self._forks.append(self.parent)
        self.user(text, origin={"kind": "human"}, promptSource="typed", permissionMode="default")

    def queued(self, text: str) -> None:
        self.operate("enqueue", text)
        self.operate("remove", text)
        self.attach(type="queued_command", prompt=text, commandMode="prompt", origin={"kind": "human"})

    def answer(self, question: str, text: str) -> None:
        call_id = self.call("AskUserQuestion", questions=[{"question": question}])
        self.result(
            call_id,
            f'User has answered your questions: "{question}"="{text}".',
            {"answers": {question: text}},
        )

    def context(self, text: str) -> None:
        self.attach(type="hook_additional_context", content=[text], hookEvent="UserPromptSubmit")

    def think(self) -> None:
        block = {"type": "thinking", "thinking": self.log.prose(250), "signature": self.log.cipher(600)}
        self.assistant(block, "tool_use")

    def say(self, text: str) -> None:
        self.assistant({"type": "text", "text": text}, "tool_use")

    def reply(self, text: str) -> None:
        self.assistant({"type": "text", "text": text}, "end_turn")
        self.record("system", subtype="turn_duration", durationMs=9000, isMeta=False)

    def read(self, path: str, text: str) -> None:
        path = f"{self.cwd}/{path}"
        outcome = {"type": "text", "file": {"filePath": path, "content": text}}
        self.result(self.call("Read", file_path=path), text, outcome)

    def command(self, command: str, output: str = "", exit_code: int = 0) -> None:
        call_id = self.call("Bash", command=command, description="Run a command")
        text = f"Exit code {exit_code}\n{output}" if exit_code else output
        self.result(call_id, text, {"stdout": output, "stderr": ""}, failed=bool(exit_code))

    def cut_off(self, command: str) -> None:
        self.call("Bash", command=command)

    def edit(self, path: str, text: str = "pass\n", *, created: bool = False) -> None:
        path = f"{self.cwd}/{path}"
        if created:
            outcome = {"type": "create", "filePath": path, "content": text}
            self.result(self.call("Write", file_path=path, content=text), f"File created at: {path}", outcome)
        else:
            call_id = self.call("Edit", file_path=path, old_string=self.log.code(150), new_string=text)
            outcome = {"filePath": path, "newString": text, "originalFile": self.log.code(6000)}
            self.result(call_id, f"The file {path} has been updated.", outcome)

    def todos(self, items: Sequence[tuple[str, str]]) -> None:
        todos = [{"content": text, "status": status, "activeForm": text} for text, status in items]
        self.result(self.call("TodoWrite", todos=todos), "Todos have been modified.", {"newTodos": todos})

    def plan(self, text: str) -> None:
        self.result(self.call("ExitPlanMode"), "User has approved your plan.", {"plan": text})

    def compaction(self, summary: str) -> None:
        sizes = {"trigger": "auto", "preTokens": 370_000, "postTokens": 21_000}
        links = {"parentUuid": None, "logicalParentUuid": self.parent}
        self.record("system", subtype="compact_boundary", compactMetadata=sizes, **links)
        lead = "This session is being continued from a previous conversation that ran out of context."
        self.user(f"{lead}\n\nSummary:\n{summary}", isCompactSummary=True)

    def interrupt(self) -> None:
        self.user([{"type": "text", "text": "[Request interrupted by user]"}])

    def rewind(self, turns: int = 1) -> None:
        self.parent = self._forks[-turns]
        del self._forks[-turns:]

    def refusal(self, resets_at: int = 1_796_920_000) -> None:
        self.assistant(
            {"type": "text", "text": "You've hit your 5-hour limit · resets 8pm (UTC)"},
            "stop_sequence",
            "<synthetic>",
            isApiErrorMessage=True,
            error="rate_limit",
            apiError="usage_limit_reached",
            quotaLimits={"resetsAt": resets_at, "rateLimitType": "five_hour"},
        )

    def bookkeeping(self) -> None:
        self.attach(type="hook_success", hookEvent="PostToolUse", content="", stdout=self.log.prose(150))
        if self.log.random.random() < 0.3:
            message = {"role": "user", "content": self.log.prose(300)}
            self.log.write({"type": "api-request-blob", "hash": self.log.id("sha"), "message": message})
