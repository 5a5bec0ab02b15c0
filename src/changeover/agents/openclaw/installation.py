"""What `init` gives OpenClaw: a skill, and an automation that runs us with no model turn."""

import json
import os

from changeover.agents.engine.commands import own_argv, shell_line
from changeover.agents.engine.installation import Edit, Job, OwnFile
from changeover.agents.openclaw import AGENT
from changeover.fastpath.values import object_at, objects_in, parse_object

_JOB_NAME = "changeover"
# The gateway usually runs as a service, without the variables of the user's shell.
_FOLDER_VARIABLES = ("CHANGEOVER_CONFIG_HOME", "CHANGEOVER_STATE_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME")
_SKILL = """\
---
name: changeover
description: Check usage limits and context, or hand this work to another agent. Use when the user asks \
about quota, a full context, a handoff, or why the model changed.
---

# Changeover

Run these in your workspace.

| To | Run |
|---|---|
| See the usage limits | `{us} usage --from openclaw` |
| See how full this context is | `{us} gauge --from openclaw` |
| Record a decision or the next step | `{us} note --decision TEXT --next TEXT` |
| Write a handoff for another agent | `{us} handoff --from openclaw` |

An automation named `{job}` moves this session to the fallback model near a limit, and back after the
reset. Leave the model to it unless the user names one.
"""


def edits(home: str, project: str | None) -> list[Edit]:
    if project:
        return []
    skill = _SKILL.format(us=shell_line(own_argv()), job=_JOB_NAME)
    folders = (f"{name}={os.environ[name]}" for name in _FOLDER_VARIABLES if os.environ.get(name))
    job = Job(
        "the automation",
        list_args=["automations", "list", "--all", "--json"],
        find=_our_jobs,
        add_args=[
            *("automations", "create", "*/5 * * * *", "--name", _JOB_NAME, "--no-deliver"),
            *("--command-argv", json.dumps(_job_argv())),
            *(word for setting in folders for word in ("--command-env", setting)),
        ],
        remove_args=lambda job_id: ["automations", "rm", job_id],
    )
    return [OwnFile(os.path.join(home, "skills", "changeover", "SKILL.md"), skill), job]


def _job_argv() -> list[str]:
    return [*own_argv(), "tend", AGENT.name]


def _our_jobs(listing: str) -> dict[str, bool]:
    found = {}
    for job in objects_in((parse_object(listing.encode()) or {}).get("jobs")):
        argv = object_at(job, "payload").get("argv") or []
        if job.get("name") == _JOB_NAME and argv[-2:] == _job_argv()[-2:]:
            found[str(job.get("id"))] = argv == _job_argv() and job.get("enabled") is not False
    return found
