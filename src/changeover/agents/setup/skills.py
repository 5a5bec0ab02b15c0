"""Finding an agent's skills and custom commands, and laying them out for another agent."""

import contextlib
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase

from changeover.agents.engine.launching import Launch
from changeover.agents.engine.settings import settings_text
from changeover.agents.setup.instructions import MAX_FILE_BYTES, folders_above
from changeover.agents.setup.values import Left, Parcel, Places, Skill
from changeover.system.files import make_folder
from changeover.system.links import is_below, may_follow
from changeover.system.worktrees import project_root

_HEAD_CHARS = 8000
_DESCRIPTION_CHARS = 1024
_MAX_DEPTH = 4
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?\n)---[ \t]*(?:\n|\Z)", re.DOTALL)
# Agents accept front matter that a YAML parser would reject, such as a description with a colon in it.
_FIELD = re.compile(r"^([\w-]+)[ \t]*[:=][ \t]*(?:[>|][-+]?$)?(.*(?:\n+[ \t]+.*)*)", re.MULTILINE)


def read_skills(places: Places, folder: str, is_denied: Callable[[str], bool]) -> Iterator[Skill | Left]:
    root = project_root(folder)
    project_folders = folders_above(folder, root)[::-1]
    names: set[str] = set()
    for entries, is_command in ((places.skill_folders, False), (places.command_folders, True)):
        for top, is_users in _tops(entries, project_folders):
            if not is_users and os.path.isdir(top) and not may_follow(top, root):
                yield Left("skills", top, "it links out of the project")
                continue
            for path, default_name in _commands_in(top) if is_command else _skills_in(top):
                if is_denied(path):
                    yield Left("skills", f"the skill `{default_name}`", "you denied reading it")
                elif not (is_users or may_follow(path, root)):
                    yield Left("skills", f"the skill `{default_name}`", "it links out of the project")
                elif (skill := _skill(path, default_name, is_command)) and skill.name not in names:
                    names.add(skill.name)
                    if not _is_disabled(skill, places):
                        yield skill


def _is_disabled(skill: Skill, places: Places) -> bool:
    paths = (skill.path, os.path.dirname(skill.path))
    return any(each in paths or fnmatchcase(skill.name, each) for each in places.disabled_skills)


def _tops(entries: Sequence[str], project_folders: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """Each folder to search, and whether it is the user's own and not the project's."""
    seen = set()
    for entry in entries:
        for top in (os.path.normpath(os.path.join(folder, entry)) for folder in project_folders):
            if top not in seen:
                seen.add(top)
                yield top, os.path.isabs(entry)


def _skills_in(folder: str, depth: int = 1) -> Iterator[tuple[str, str]]:
    for entry in _entries(folder):
        if os.path.isfile(path := os.path.join(entry.path, "SKILL.md")):
            yield path, entry.name
        elif depth < _MAX_DEPTH and entry.is_dir(follow_symlinks=False):
            yield from _skills_in(entry.path, depth + 1)


def _commands_in(folder: str, prefix: str = "") -> Iterator[tuple[str, str]]:
    """A command in a subfolder is named `subfolder:command`."""
    for entry in _entries(folder):
        name, suffix = os.path.splitext(entry.name)
        if suffix in (".md", ".toml") and os.path.isfile(entry.path):
            yield entry.path, prefix + name
        elif prefix.count(":") < _MAX_DEPTH and entry.is_dir(follow_symlinks=False):
            yield from _commands_in(entry.path, f"{prefix}{entry.name}:")


def _entries(folder: str) -> list[os.DirEntry[str]]:
    """Hidden ones are left out: that is where agents keep their built-in skills."""
    try:
        with os.scandir(folder) as entries:
            return sorted((entry for entry in entries if entry.name[0] != "."), key=lambda entry: entry.name)
    except OSError:
        return []


def _skill(path: str, default_name: str, is_command: bool) -> Skill | None:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            head = file.read(_HEAD_CHARS)
    except OSError:
        return None
    front = _FRONT_MATTER.match(head)
    header = front[1] if front else head if path.endswith(".toml") else ""
    fields = {key: " ".join(value.split()).strip("\"'") for key, value in _FIELD.findall(header)}
    first_line = head[front.end() if front else 0 :].strip().partition("\n")[0].lstrip("# ")
    return Skill(
        name=default_name if is_command else fields.get("name") or default_name,
        description=(fields.get("description") or first_line)[:_DESCRIPTION_CHARS],
        path=path,
        is_command=is_command,
        only_on_request=fields.get("disable-model-invocation", "").lower() == "true",
    )


def install_skills(launch: Launch, parcel: Parcel, *, runs_skills: bool = False) -> str:
    """Lay the skills out as `skills/NAME/SKILL.md` in a folder that can be a plugin, and return that folder.

    A file that was harmless text at home could allow tools here, or run commands if the agent `runs_skills`.
    So only the user's own skills are linked as they are. Any other gets a stand-in.
    """
    plugin, root = os.path.join(launch.files.setup_folder, "plugin"), project_root(launch.folder)
    for skill in parcel.setup.skills:
        name = re.sub(r"[^\w-]", "-", skill.name)
        is_plain = not (runs_skills or skill.is_command or skill.only_on_request)
        may_link = (parcel.is_from_same_agent or is_plain) and not is_below(skill.path, root)
        if not os.path.lexists(folder := os.path.join(plugin, "skills", name)):
            if may_link:
                _link(skill, folder)
            if not os.path.exists(os.path.join(folder, "SKILL.md")):
                launch.setup_file(f"plugin/skills/{name}/SKILL.md", _stand_in(skill, name, runs_skills))
    return plugin


def _link(skill: Skill, folder: str) -> None:
    link = os.path.join(folder, "SKILL.md") if skill.is_command else folder
    make_folder(os.path.dirname(link))
    with contextlib.suppress(OSError):  # Windows may not allow links.
        target = skill.path if skill.is_command else os.path.dirname(skill.path)
        os.symlink(target, link, target_is_directory=not skill.is_command)


def _stand_in(skill: Skill, name: str, runs_skills: bool) -> str:
    """An agent that runs skills attaches the real file. Any other would have to ask before reading it."""
    fields = {
        "name": name,
        "description": skill.description,
        "disable-model-invocation": skill.only_on_request,
    }
    front = "".join(f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items())
    path = re.sub(r'[`"\r\n]', "?", skill.path)
    if runs_skills:
        return f'---\n{front}---\nFollow @"{path}" (read it if it is not attached).\n'
    from changeover.redaction.secrets import redact  # A session's start seldom needs the redactor.

    # With the space, no agent takes it for a command to run.
    text = redact(settings_text(skill.path)[:MAX_FILE_BYTES]).replace("!`", "! `")
    return f"---\n{front}---\nFollow this text, which is that of {path}.\n\n{text}"
