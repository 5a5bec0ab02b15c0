"""Writes a rollout in the shape that Codex 0.177.4 does, in code mode."""

import json
from collections.abc import Sequence

from benchmarks.writers.log import Log

_TOKENS = {
    "input_tokens": 60_000,
    "cached_input_tokens": 58_000,
    "output_tokens": 120,
    "reasoning_output_tokens": 40,
    "total_tokens": 60_120,
}
_PROVENANCE = "internal_chat_message_metadata_passthrough"


class CodexWriter:
    def __init__(self, log: Log, session_id: str, cwd: str, **meta: object) -> None:
        self.log, self.id, self.cwd = log, session_id, cwd
        self.ordinal = 0
        self._turn = ""
        origin = {
            "originator": "codex-tui",
            "cli_version": "0.177.4",
            "source": "cli",
            "thread_source": "user",
        }
        header = {"id": session_id, "timestamp": log.timestamp(), "cwd": cwd, "history_mode": "paginated"}
        self.record("session_meta", **header | origin | meta)
        context = f"<environment_context>\n  <cwd>{cwd}</cwd>\n</environment_context>"
        self.message("user", context, "environments.environment_context")

    def record(self, kind: str, /, **payload: object) -> None:
        self.log.write(
            {"timestamp": self.log.timestamp(), "ordinal": self.ordinal, "type": kind, "payload": payload}
        )
        self.ordinal += 1

    def event(self, kind: str, /, **fields: object) -> None:
        self.record("event_msg", type=kind, turn_id=self._turn, **fields)

    def item(self, kind: str, /, **fields: object) -> None:
        self.event("item_completed", thread_id=self.id, item={"type": kind, "id": self.log.uuid()} | fields)

    def message(self, role: str, text: str, label: str | None = None) -> None:
        content = [{"type": "output_text" if role == "assistant" else "input_text", "text": text}]
        labels = {_PROVENANCE: {"content_item_kinds": [label]}} if label else {}
        self.record("response_item", type="message", role=role, content=content, **labels)

    def call(self, name: str, **arguments: object) -> str:
        call_id = self.log.id("call")
        self.record(
            "response_item", type="function_call", name=name, arguments=json.dumps(arguments), call_id=call_id
        )
        return call_id

    def script(self, source: str) -> str:
        call_id = self.log.id("call")
        self.record("response_item", type="custom_tool_call", call_id=call_id, name="exec", input=source)
        return call_id

    def result(self, call_id: str, text: str) -> None:
        self.record("response_item", type="function_call_output", call_id=call_id, output=text)

    def printed(self, call_id: str, *values: object) -> None:
        texts = ["Script completed\nWall time 1.0 seconds\nOutput:\n", *map(json.dumps, values)]
        output = [{"type": "input_text", "text": text} for text in texts]
        self.record("response_item", type="custom_tool_call_output", call_id=call_id, output=output)

    def prompt(self, text: str) -> None:
        self._turn = self.log.uuid()
        self.event("task_started", model_context_window=258_400, collaboration_mode_kind="default")
        self.record("turn_context", cwd=self.cwd, approval_policy="on-request", model="gpt-6.3-astra")
        self.queued(text)

    def queued(self, text: str) -> None:
        self.log.pause()
        self.message("user", text, "user.text")
        self.item("UserMessage", content=[{"type": "text", "text": text, "text_elements": []}])

    def answer(self, question: str, text: str) -> None:
        call_id = self.call("request_user_input", questions=[{"id": "choice", "question": question}])
        self.result(call_id, json.dumps({"answers": {"choice": {"answers": [text]}}}))

    def context(self, text: str) -> None:
        self.message("developer", text)

    def think(self) -> None:
        self.record("response_item", type="reasoning", summary=[], encrypted_content=self.log.cipher(1200))

    def say(self, text: str, phase: str = "commentary") -> None:
        self.item("AgentMessage", content=[{"type": "Text", "text": text}], phase=phase)
        self.message("assistant", text)

    def reply(self, text: str) -> None:
        self.say(text, "final_answer")
        self.bookkeeping()
        self.event("task_complete", last_agent_message=text)

    def read(self, path: str, text: str) -> None:
        self.command(f"cat {path}", text)

    def command(self, command: str, output: str = "", exit_code: int = 0) -> None:
        call_id = self.cut_off(command)
        self.item(
            "CommandExecution",
            command=["/bin/bash", "-lc", command],
            cwd=f"file://{self.cwd}",
            status="failed" if exit_code else "completed",
            aggregated_output=output,
            exit_code=exit_code,
        )
        self.printed(call_id, {"exit_code": exit_code, "output": output})

    def cut_off(self, command: str) -> str:
        return self.script(f"text(await tools.exec_command({{cmd:{json.dumps(command)}}}));")

    def edit(self, path: str, text: str = "pass\n", *, created: bool = False) -> None:
        added = "".join(f"+{line}\n" for line in text.splitlines())
        patch = f"*** Begin Patch\n*** {'Add' if created else 'Update'} File: {path}\n{added}*** End Patch"
        call_id = self.script(f"text(await tools.apply_patch({json.dumps(patch)}));")
        change = {"type": "add", "content": text} if created else {"type": "update", "unified_diff": added}
        self.item("FileChange", changes={f"{self.cwd}/{path}": change}, status="completed")
        self.printed(call_id, {})

    def todos(self, items: Sequence[tuple[str, str]]) -> None:
        steps = ", ".join(f'{{step: {json.dumps(text)}, status: "{status}"}}' for text, status in items)
        self.printed(self.script(f"await tools.update_plan({{plan: [{steps}]}});"))

    def plan(self, text: str) -> None:
        """Codex ends the turn at a plan, and the user's approval is a prompt."""
        self.item("Plan", text=text)
        self.message("assistant", f"<proposed_plan>\n{text}\n</proposed_plan>")
        self.event("task_complete")
        self.prompt("Implement the plan.")

    def compaction(self, summary: str) -> None:
        self.message("assistant", summary)
        lead = "Another language model started to solve this problem."
        self.record("compacted", message=f"{lead}\n{summary}", replacement_history=[])
        self.item("ContextCompaction")

    def interrupt(self) -> None:
        self.event("turn_aborted", reason="interrupted")

    def rewind(self, turns: int = 1) -> None:
        self.event("thread_rolled_back", num_turns=turns)

    def refusal(self, resets_at: int = 1_796_920_000) -> None:
        self._count_tokens(100, resets_at)
        error = {"message": "You’ve hit your usage limit.", "codex_error_info": "usage_limit_exceeded"}
        self.event("task_complete", error=error)

    def bookkeeping(self) -> None:
        sums = dict.fromkeys(("usage", "turn_token_usage", "thread_token_usage"), _TOKENS)
        self.record("token_usage_record", response_id=self.log.id("resp"), model="gpt-6.3-astra", **sums)
        self._count_tokens(40, 1_796_920_000)

    def _count_tokens(self, used_percent: float, resets_at: int) -> None:
        info = {"total_token_usage": _TOKENS, "last_token_usage": _TOKENS, "model_context_window": 258_400}
        window = {"used_percent": used_percent, "window_minutes": 300, "resets_at": resets_at}
        self.event(
            "token_count", info=info, rate_limits={"limit_id": "codex", "primary": window, "secondary": None}
        )
