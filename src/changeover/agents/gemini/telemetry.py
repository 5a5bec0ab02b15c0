"""Following Gemini CLI's telemetry in a local file: while its limit dialog is open, nothing else tells."""

import os
import re
from collections.abc import Iterator

from msgspec.structs import replace

from changeover.agents.engine.failures import with_own_wordings
from changeover.agents.engine.launching import Launch, Output
from changeover.agents.gemini import AGENT, configuration
from changeover.agents.gemini.failures import parse_failure
from changeover.agents.gemini.transcript import SESSIONS
from changeover.core.limits import Reading, Refusal
from changeover.fastpath.values import epoch_seconds, object_at, parse_object, text
from changeover.system.stored import Json

MAX_FILE_BYTES = 1 << 20
# Events are written in batches a second apart. After this long, no retry on another model is coming.
_SETTLE_SECONDS = 1.5
# The file is a row of indented JSON objects.
_RECORD_END = re.compile(rb"(?<=\n\})\n")
_WANTED = re.compile(rb'"gemini_cli\.(?:api_error|api_request|plan\.approval_mode_switch)"')


def is_in_use(launch: Launch) -> bool:
    """Whether the user or their organisation collects it. It has only one destination."""
    enabled = configuration.variable(launch, "GEMINI_TELEMETRY_ENABLED")
    if enabled is not None:
        return enabled.lower() in ("true", "1")
    return configuration.setting(launch, "telemetry", "enabled") not in (None, False)


class Telemetry:
    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._path = launch.support_file("telemetry.json", "")
        self._offset, self._partial = 0, b""
        self._session_id: str | None = None
        self._refusal: Refusal | None = None
        self._refused_models: set[str | None] = set()

    @property
    def env(self) -> dict[str, str]:
        return {
            "GEMINI_TELEMETRY_ENABLED": "true",
            "GEMINI_TELEMETRY_TARGET": "local",
            "GEMINI_TELEMETRY_OUTFILE": self._path,
            "GEMINI_TELEMETRY_LOG_PROMPTS": "false",
            # Otherwise every record has the command line, and with it the first prompt.
            "OTEL_NODE_RESOURCE_DETECTORS": "none",
        }

    def poll(self, now: float, has_ended: bool) -> Iterator[Output]:
        for event in self._new_events():
            # A Gemini CLI that the agent runs as a command writes here too.
            if self._launch.headless or event.get("interactive"):
                yield from self._take_in(event, now)
        if self._refusal and (has_ended or abs(now - self._refusal.at) > _SETTLE_SECONDS):
            refusal, self._refusal, self._refused_models = self._refusal, None, set()
            yield Output(reading=Reading(source="hook", refusal=refusal))

    def _take_in(self, event: Json, now: float) -> Iterator[Output]:
        model = text(event.get("model"))
        if mode := text(event.get("to_mode")):
            yield Output(read_only=mode == "plan")
        elif event.get("role") not in ("main", "subagent"):
            return  # The CLI goes on if a routing or title request fails.
        elif error := text(event.get("error")):
            at = epoch_seconds(event.get("event.timestamp")) or now
            failure = with_own_wordings(parse_failure(error, at, model), self._launch.model.refusal_wordings)
            if refusal := self._on_own_model(failure.refusal):
                self._refusal = self._refusal or refusal
                self._refused_models.add(model)
        # In plan mode the CLI keeps asking models that are spent, with no dialog.
        elif model not in self._refused_models:
            self._refusal = None
            yield from self._follow(text(event.get("session.id")))

    def _follow(self, session_id: str | None) -> Iterator[Output]:
        """`/clear` and `/resume` change the session. A change of model changes only the id."""
        if session_id and session_id != self._session_id and not self._launch.headless:
            self._session_id = session_id
            if SESSIONS.session_by_id(AGENT.home(self._launch.env), session_id):
                yield Output(session_id=session_id)

    def _on_own_model(self, refusal: Refusal | None) -> Refusal | None:
        """A name such as `auto` does not say which family serves it."""
        model_id = self._launch.model.model_id
        if refusal and model_id and not refusal.covers(model_id):
            return replace(refusal, scope=model_id.lower(), spared=f"{model_id.lower()}-lite")
        return refusal

    def _new_events(self) -> list[Json]:
        with open(self._path, "r+b", buffering=0) as file:
            file.seek(self._offset)
            data = file.read()
            self._offset += len(data)
            if MAX_FILE_BYTES < self._offset == os.fstat(file.fileno()).st_size:
                self._offset = file.truncate(0)  # the CLI appends, so it goes on from the start
        *records, self._partial = _RECORD_END.split(self._partial + data)
        return [object_at(parse_object(record), "attributes") for record in filter(_WANTED.search, records)]
