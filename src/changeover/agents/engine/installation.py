"""What `init` puts into an agent's settings, as data that its dry run, `uninstall` and `doctor` share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from changeover.system.stored import Json

Keys = tuple[str | int, ...]


@dataclass(frozen=True)
class SettingsFile:
    """A TOML or JSON file, by its extension. We refuse to edit one that the agent itself would reject."""

    path: str
    allows_comments: bool = False
    allows_trailing_commas: bool = False
    allows_bom: bool = True


@dataclass(frozen=True)
class Value:
    """One key and its value. Used as an edit, `init` sets the key and `uninstall` deletes it."""

    file: SettingsFile
    keys: Keys
    value: Any


@dataclass(frozen=True)
class Hooks:
    """Our entry for each event, in a JSON file that may hold the user's too."""

    file: SettingsFile
    table: Mapping[str, Sequence[Json]]
    """An entry is a handler, which has a `command`, or a group with handlers under `hooks`."""
    keys: Keys = ("hooks",)
    required: Json = field(default_factory=dict)
    """Top-level keys that the format demands, such as a version. Added if missing, and then left."""
    disabled_by: Sequence[Value] = ()
    """Settings with which the agent runs no hooks, for `doctor` to name."""
    merges_twins: bool = False
    """Whether the agent runs a hook once if two files list it. If not, we install it in only one."""


@dataclass(frozen=True)
class Trust:
    """The agent's record of which `hooks` may run, keyed by their position. List it after those hooks."""

    file: SettingsFile
    keys: Keys
    hooks: Hooks
    key_for: Callable[[str, int, int], str]
    """From the event, the group's index and the handler's index."""
    record_for: Callable[[str, Json], Json]
    """From the event and the handler: the fields that trust it."""
    switched_off: Json
    """The fields with which a record says that the user has turned its hook off."""


@dataclass(frozen=True)
class StatusLine:
    """A single slot, `{type: "command", command: …}`. A command of the user's there is wrapped."""

    file: SettingsFile
    keys: Keys
    inherits: Sequence[SettingsFile] = ()
    """Files whose slot this one hides, the strongest first."""


@dataclass(frozen=True)
class OwnFile:
    """A whole file, such as a skill or a plugin. Its content must have the word `changeover` in it."""

    path: str
    content: str


@dataclass(frozen=True)
class Job:
    """Something that only the agent's own CLI can make. Each argument list follows the executable."""

    title: str
    list_args: Sequence[str]
    find: Callable[[str], Mapping[str, bool]]
    """From the output of `list_args`: the id of each job of ours, and whether it is as we want it."""
    add_args: Sequence[str]
    remove_args: Callable[[str], Sequence[str]]


Edit = Hooks | Trust | StatusLine | Value | OwnFile | Job
