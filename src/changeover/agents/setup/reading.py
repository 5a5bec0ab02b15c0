"""From the places that an agent declares to the set-up that it has."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping

from changeover.agents.engine.commands import is_own_command
from changeover.agents.setup.instructions import InstructionReader
from changeover.agents.setup.skills import read_skills
from changeover.agents.setup.values import Instruction, Left, Places, Server, Setup, Skill
from changeover.fastpath.values import objects_in, text
from changeover.system.files import list_folder


def read_setup(
    places: Places,
    folder: str,
    subfolders: Iterable[str] = (),
    is_denied: Callable[[str], bool] = lambda path: False,
) -> Setup:
    """Read what an agent in `folder` has, once its work has reached `subfolders`. No text is redacted yet."""
    found = [
        *InstructionReader(places, folder, is_denied).read(subfolders),
        *read_skills(places, folder, is_denied),
        *places.servers,
        *places.left,
    ]
    added = (os.path.realpath(os.path.join(folder, os.path.expanduser(path))) for path in places.folders)
    folders = [path for path in dict.fromkeys(added) if _is_added(path, folder)]
    found += [
        Left("folders", f"the folder {path}", "a rule denies it") for path in folders if is_denied(path)
    ]
    return Setup(
        instructions=[each for each in found if isinstance(each, Instruction)],
        skills=[each for each in found if isinstance(each, Skill)],
        servers=[each for each in found if isinstance(each, Server)],
        folders=[path for path in folders if not is_denied(path)],
        left=[each for each in found if isinstance(each, Left)],
    )


def _is_added(path: str, folder: str) -> bool:
    """A sandbox lists the working folder too, and for full access the root, which nobody added."""
    return os.path.isdir(path) and path not in (folder, os.path.dirname(path))


def left_hooks(table: Mapping[str, object]) -> Iterator[Left]:
    """Name the user's hooks in a table of the form that Claude Code brought in and others have adopted."""
    for event, groups in table.items():
        for hook in (hook for group in objects_in(groups) for hook in objects_in(group.get("hooks"))):
            if not is_own_command(command := text(hook.get("command")) or ""):
                yield Left("other", f"the {event} hook `{command}`" if command else f"a {event} hook")


def left_subagents(*tops: str) -> Iterator[Left]:
    """Name the subagents that are defined in the `agents` folder of each of `tops`."""
    for name in (name for top in tops for name in list_folder(os.path.join(top, "agents"))):
        if name.endswith((".md", ".toml")):
            yield Left("other", f"the subagent `{name.partition('.')[0]}`")
