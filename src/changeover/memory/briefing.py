"""Writes the briefing: the memory files as an agent is shown them at the start of a session."""

import os
from collections.abc import Sequence

from changeover.agents.engine.hook_events import OUR_MARK
from changeover.agents.registry import Agent
from changeover.core.errors import UserError
from changeover.core.tasks import Task
from changeover.memory.files import clean, find_files, loaded_files, read_memory_file
from changeover.state.run import Run
from changeover.system.files import read_text

# Claude Code 2.1.358 and Codex 0.177.4 both cut a hook's context at about 10,000 characters.
_MAX_BYTES = 9000
_SMALLEST_EXCERPT_BYTES = 400
_LEFT_OUT_BYTES = 200
_OPENING = f"{OUR_MARK} This project's memory files, which all its agents share. Quoted lines are their text."
_CUT = "(Part of this file is left out here. Read the file for the rest.)"


def briefing(
    root: str,
    patterns: Sequence[str],
    agent: Agent,
    budget_tokens: int,
    task: Task | None = None,
    run: Run | None = None,
) -> str | None:
    """Quote the memory files that are not denied and that `agent` does not load itself, if any.

    Those that `run` has given the agent as instructions are left out too. A hook need not give the `task`,
    because the run around it names one.
    """
    found = find_files(root, patterns)
    loaded = loaded_files(root, agent) if found else []
    sent = (read_text(run.files.sent_instructions_file) or "").split("\n") if run else []
    wanted = {
        path: name
        for path, name in found.items()
        if path not in sent and not any(os.path.samefile(path, other) for other in loaded)
    }
    room = min(3 * budget_tokens, _MAX_BYTES) - _size(_OPENING) - _LEFT_OUT_BYTES
    if not wanted or room < 0:
        return None
    sections, left_out = _read_sections(_without_denied(wanted, root, task), room)
    if not sections and not left_out:
        return None
    return "\n\n".join([_OPENING, *_fit(sections, room), *([_left_out_line(left_out)] if left_out else [])])


def _without_denied(files: dict[str, str], root: str, task: Task | None) -> dict[str, str]:
    # Imported here, so that a session start with no memory to send loads neither the config nor any rules.
    from changeover.memory.denied_files import DeniedFiles
    from changeover.project.workspace import Workspace

    try:
        denied = DeniedFiles(Workspace(root), task, os.getcwd())
    except UserError:
        return {}  # With a broken config we cannot tell what is denied, so nothing is sent.
    return {path: name for path, name in files.items() if not denied.hides(name)}


def _read_sections(files: dict[str, str], room: int) -> tuple[list[str], list[str]]:
    """Quote as many files as have room for an excerpt each, and name the others."""
    sections, left_out = [], []
    for path, name in files.items():
        label = " ".join(clean(name).split())
        text = read_memory_file(path) if room > 0 else None
        if text is None:
            left_out.append(label)
        elif lines := text.strip().splitlines():
            section = "\n> ".join([f"{label}:", *lines])
            room -= min(_size(section), _SMALLEST_EXCERPT_BYTES + _size(label))
            if room >= 0:
                sections.append(section)
            else:
                left_out.append(label)
    return sections, left_out


def _fit(sections: list[str], room: int) -> list[str]:
    """Fit the sections into `room`. Short ones stay whole, and long ones share what is left evenly."""
    fitted = {}
    for done, (place, section) in enumerate(sorted(enumerate(sections), key=lambda item: _size(item[1]))):
        fitted[place] = _shorten(section, room // (len(sections) - done))
        room -= _size(fitted[place])
    return [fitted[place] for place in sorted(fitted)]


def _shorten(section: str, room: int) -> str:
    """Cut the middle out of a section. The end is kept because the newest memories are there."""
    if _size(section) <= room:
        return section
    data, half = section.encode(), max(1, (room - _size(_CUT)) // 2 - 3)
    start, end = data[:half].decode("utf-8", "ignore"), data[-half:].decode("utf-8", "ignore")
    # Cut at line breaks where there are any. A last line that is cut needs its quote mark back.
    start = start.rpartition("\n")[0] if start.count("\n") > 1 else start.rstrip("\n")
    return "\n".join([start, _CUT, end.partition("\n")[2] or f"> {end}"])


def _left_out_line(names: list[str]) -> str:
    line = f"Left out, for size or as unreadable ({len(names)}): {', '.join(names)}"
    if _size(line) <= _LEFT_OUT_BYTES:
        return line
    return line.encode()[: _LEFT_OUT_BYTES - _size("…")].decode("utf-8", "ignore") + "…"


def _size(text: str) -> int:
    """Count a text's bytes, with the blank line that sets it apart."""
    return len(text.encode()) + 2
