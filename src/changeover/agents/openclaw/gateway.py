"""Calls to OpenClaw's gateway, through its CLI. Each takes seconds.

Its database is never opened: that also holds the user's keys.
"""

import json
import os
import subprocess
from collections.abc import Mapping

from changeover.agents.openclaw import AGENT
from changeover.core.errors import UserError
from changeover.fastpath.values import object_at, objects_in, parse_object, text
from changeover.redaction.secrets import redact
from changeover.system.programs import find_program, startable
from changeover.system.stored import Json

_TIMEOUT_SECONDS = 60
_MAX_SESSIONS = 500


class Gateway:
    def __init__(self, home: str, env: Mapping[str, str] = os.environ) -> None:
        # Naming even the usual folder changes where OpenClaw looks for skills (2026.9.6).
        self._env = {**env} if home == AGENT.home(env) else {**env, AGENT.home_variable or "": home}
        self._executable = find_program(AGENT.executables[0], self._env.get("PATH"))

    def call(self, method: str, **params: object) -> Json:
        if self._executable is None:
            raise UserError(f"OpenClaw is not on PATH. Install it with `{AGENT.install_hint}`.")
        argv = [self._executable, "gateway", "call", method, "--params", json.dumps(params), "--json"]
        try:
            done = subprocess.run(
                startable(argv, self._env),
                env=self._env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            cause = "no answer"
        else:
            answer = parse_object(done.stdout)
            if done.returncode == 0 and answer is not None and answer.get("ok") is not False:
                return answer
            cause = text(object_at(answer, "error").get("message")) or done.stderr.decode("utf-8", "replace")
        cause = redact(cause).strip().partition("\n")[0][:200] or "no answer"
        raise UserError(f"OpenClaw's {method} failed ({cause}). Check it with `openclaw gateway status`.")

    def sessions(self) -> list[Json]:
        """The rows of those that a person talks to, the latest first."""
        if self._executable is None:
            return []
        rows = objects_in(self.call("sessions.list", limit=_MAX_SESSIONS).get("sessions"))
        return [row for row in rows if text(row.get("sessionId")) and _is_personal(row)]

    def agents(self) -> dict[str | None, Json]:
        """OpenClaw's own agents by id, each with its workspace and models. None is the default one."""
        listed = self.call("agents.list")
        agents = {text(agent.get("id")): agent for agent in objects_in(listed.get("agents"))}
        return agents | {None: agents.get(text(listed.get("defaultId")), {})}


def _is_personal(row: Json) -> bool:
    key = text(row.get("key"))
    is_automatic = row.get("isBackground") or {"cron", "subagent"} & set((key or "").split(":")[2:3])
    return key is not None and not is_automatic and not row.get("archived")
