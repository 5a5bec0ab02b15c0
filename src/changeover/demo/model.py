"""A scripted model: its steps, its usage windows and the log of what it was asked."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from changeover.demo.exchange import Dialect, Kind, Reply, Request, Response, Window, Windows
from changeover.demo.script import Call, Fail, Limit, Run, Say, Step, WindowName, Write

DEFAULT_RESET_SECONDS = 3600


class Model:
    """Answers an agent's requests from a script, as its vendor's API would.

    Each request takes the next step of the script for its kind; a retry is a request too.
    When a script runs out, a final `Say` or `Fail` repeats, and anything else gets a stock answer.
    Every method may be called while an agent is running.
    """

    def __init__(self, dialect: Dialect, tool_calls: Callable[[Run | Write], Sequence[Call]]) -> None:
        self._dialect = dialect
        self._tool_calls = tool_calls
        self._changed = threading.Condition()
        self._scripts: defaultdict[Kind, deque[Step]] = defaultdict(deque)
        self._repeats: dict[Kind, Step | None] = {}
        self._windows: dict[WindowName, Window] = {}
        self._log: list[Request] = []

    def script(self, *steps: Step, kind: Kind = "main") -> None:
        """Replace what is left of the script."""
        with self._changed:
            self._scripts[kind] = deque(steps)
            self._repeats[kind] = None

    def extend(self, *steps: Step, kind: Kind = "main") -> None:
        with self._changed:
            self._scripts[kind].extend(steps)

    def set_limits(self, limits: Mapping[WindowName, Limit]) -> None:
        with self._changed:
            for name, limit in limits.items():
                window = self.windows.get(name)
                if window is None or limit.resets_in not in (None, window.length_seconds):
                    length = DEFAULT_RESET_SECONDS if limit.resets_in is None else limit.resets_in
                    window = Window(0, round(time.time()) + length, length)
                self._windows[name] = replace(window, used_percent=limit.used_percent)

    @property
    def windows(self) -> Windows:
        """The usage windows that have not reset yet."""
        with self._changed:
            return {name: window for name, window in self._windows.items() if window.resets_at > time.time()}

    def requests(self, kind: Kind | None = "main") -> list[Request]:
        """The requests of one kind so far, or with `None` all of them."""
        with self._changed:
            return [request for request in self._log if kind in (None, request.kind)]

    def wait_for_request(self, number: int = 1, *, kind: Kind = "main", timeout: float = 60) -> Request:
        """The request with this number, counted from 1, as soon as it has arrived."""
        with self._changed:
            if not self._changed.wait_for(lambda: len(self.requests(kind)) >= number, timeout):
                count = len(self.requests(kind))
                raise TimeoutError(f"{kind} request {number} did not come in {timeout:g} s; {count} did")
            return self.requests(kind)[number - 1]

    @property
    def refused_at(self) -> float | None:
        """When the latest usage-limit refusal was sent."""
        refusals = (request for request in self.requests(None) if _is_refusal(request.step))
        return max((request.answered_at for request in refusals if request.answered_at), default=None)

    def respond(self, request: Request) -> Response:
        request.kind = self._dialect.classify(request)
        with self._changed:
            step = request.step = None if request.kind == "other" else self._take_step(request)
            windows = self.windows
            self._log.append(request)
            self._changed.notify_all()
        if step is None:
            return self._dialect.look_up(request, windows)
        time.sleep(step.delay)
        request.answered_at = time.time()
        if isinstance(step, Fail):
            response = self._dialect.refuse(step.error, windows)
        else:
            reply = Reply(step.text, self._calls(step), step.input_tokens)
            response = self._dialect.answer(request, reply, windows)
        return replace(response, headers={**response.headers, **step.headers})

    def _take_step(self, request: Request) -> Step:
        if script := self._scripts[request.kind]:
            step = script.popleft()
            self._repeats[request.kind] = step if isinstance(step, Say | Fail) else None
            self.set_limits(step.limits)
        else:
            step = self._repeats.get(request.kind) or self._dialect.improvise(request)
        if _is_refusal(step) and all(window.used_percent < 100 for window in self.windows.values()):
            self.set_limits({"five_hour": Limit(100)})
        return step

    def _calls(self, step: Say | Run | Write | Call) -> Sequence[Call]:
        if isinstance(step, Say):
            return []
        return [step] if isinstance(step, Call) else self._tool_calls(step)


def _is_refusal(step: Step | None) -> bool:
    return isinstance(step, Fail) and step.error == "usage_limit"
