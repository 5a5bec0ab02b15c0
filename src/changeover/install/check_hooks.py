"""`doctor`'s checks of what `init` installed in one place."""

import os
import shlex
from collections.abc import Iterator

from changeover.agents.engine.commands import (
    hook_command,
    is_own_command,
    status_line_command,
    wrapped_status_line,
)
from changeover.agents.engine.setup import Hooks, Job, StatusLine, Trust
from changeover.core.errors import UserError
from changeover.install import entries
from changeover.install.draft import Draft
from changeover.install.findings import Finding
from changeover.install.jobs import calls_for
from changeover.install.places import Place
from changeover.install.trial import failure_of

# A project's settings can arrive with a cloned repository, so nothing that they name is run.
_NOT_RUN = "it is not this installation's command"


def check_place(place: Place, folder: str) -> Iterator[Finding]:
    fix = f"Run `changeover init{' --project' if place.project else ''}`."
    draft = Draft()
    try:
        for edit in place.edits():
            match edit:
                case Hooks():
                    yield from _check_hooks(draft, edit, place, folder, fix)
                case Trust():
                    yield from _check_trust(draft, edit, place, fix)
                case StatusLine():
                    yield from _check_status_line(draft, edit, place, folder, fix)
                case Job() if calls_for(place, edit, wanted=True):
                    yield Finding("FAIL", f"{place.title}: {edit.title} is missing or out of date.", fix)
        draft.set(place, wanted=True)
    except UserError as error:
        yield Finding("FAIL", str(error))
        return
    if stale := draft.changed_paths():
        yield Finding("warn", f"{place.title}: not as this installation writes it: {', '.join(stale)}", fix)


def _check_hooks(draft: Draft, hooks: Hooks, place: Place, folder: str, fix: str) -> Iterator[Finding]:
    ours = draft.own_handlers(hooks)
    if missing := [event for event in hooks.table if all(handler.event != event for handler in ours)]:
        yield Finding("FAIL", f"{place.title}: no hook for {', '.join(missing)} in {hooks.file.path}.", fix)
    for setting in hooks.disabled_by:
        if draft.document(setting.file).get(setting.keys) == setting.value:
            key = ".".join(map(str, setting.keys))
            text = f"{place.title}: `{key}` in {setting.file.path} turns all hooks off."
            yield Finding("FAIL", text, "Remove that key.")
    failures: dict[str, list[str]] = {}
    for handler in ours:
        command = handler.fields["command"]
        if place.project and command != hook_command(place.agent_name):
            failure: str | None = _NOT_RUN
        else:
            failure = _missing_program(command) or failure_of(command, place, handler.event, folder)
        if failure:
            failures.setdefault(failure, []).append(handler.event)
    for failure, events in failures.items():
        yield Finding("FAIL", f"{place.title}: the hook for {', '.join(events)} fails: {failure}", fix)
    if ours and not failures:
        yield Finding("ok", f"{place.title}: ran {len(ours)} hooks from {hooks.file.path}")


def _check_trust(draft: Draft, trust: Trust, place: Place, fix: str) -> Iterator[Finding]:
    document = draft.document(trust.file)
    records = [(h, document.get((*trust.keys, h.key_in(trust)))) for h in draft.own_handlers(trust.hooks)]
    if events := [
        h.event for h, found in records if not entries.holds(found, trust.record_for(h.event, h.fields))
    ]:
        yield Finding("FAIL", f"{place.title}: the hook for {', '.join(events)} is not trusted.", fix)
    if events := [h.event for h, found in records if entries.holds(found, trust.switched_off)]:
        text = f"{place.title}: the hook for {', '.join(events)} is disabled."
        yield Finding("FAIL", text, f"Turn it on again in {trust.file.path}.")


def _check_status_line(
    draft: Draft, line: StatusLine, place: Place, folder: str, fix: str
) -> Iterator[Finding]:
    command = entries.status_command(draft.document(line.file), line)
    if not command or not is_own_command(command):
        yield Finding("warn", f"{place.title}: the status line is not ours, so it records no readings.", fix)
        return
    if not place.project:
        failure = _missing_program(command) or failure_of(command, place, None, folder)
    elif command == status_line_command(place.agent_name, wrapped_status_line(command)):
        failure = failure_of(status_line_command(place.agent_name), place, None, folder)
    else:
        failure = _NOT_RUN
    if failure:
        yield Finding("FAIL", f"{place.title}: the status line fails: {failure}", fix)
    else:
        yield Finding("ok", f"{place.title}: ran the status line")


def _missing_program(command: str) -> str | None:
    program = shlex.split(command)[0]
    return f"{program} no longer exists" if os.path.isabs(program) and not os.path.exists(program) else None
