"""Where Claude Code finds the user's set-up (2.1.358)."""

import glob
import os
import re
from collections.abc import Iterator, Sequence

from changeover.agents.claude import AGENT
from changeover.agents.claude.account import state_file_of
from changeover.agents.claude.layers import MANAGED_FOLDER, Layer, is_bare, is_on, layers_of, project_name
from changeover.agents.engine.arguments import option_value, option_values
from changeover.agents.engine.enforcing import Seat
from changeover.agents.engine.settings import json_in, main_checkout, texts_in
from changeover.agents.setup.instructions import folders_above, project_files
from changeover.agents.setup.reading import left_hooks, left_subagents
from changeover.agents.setup.servers import (
    NEEDS_LOGIN,
    NOT_APPROVED,
    left_server,
    server_from_json,
    texts_by_name,
)
from changeover.agents.setup.values import Instruction, Left, Places, Server
from changeover.core.tasks import Session
from changeover.fastpath.transcripts import last_records
from changeover.fastpath.values import object_at, objects_in, parse_object, text
from changeover.system.stored import Json
from changeover.system.worktrees import project_root

_OWN_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_FLAGS = ("--bare", "--safe-mode", "--restricted", "--strict-mcp-config", "--disable-slash-commands")
_LIST_OPTIONS = ("--add-dir", "--mcp-config")
_PATH_OPTIONS = (*_LIST_OPTIONS, "--plugin-dir", "--settings", "--append-system-prompt-file")
_TEXT_OPTIONS = ("--append-system-prompt", "--setting-sources")


def arguments(args: Sequence[str], folder: str) -> list[str]:
    kept, option = [], ""
    for word in args:
        value = word
        if word.startswith("-") and option not in _TEXT_OPTIONS:
            option, _, value = word.partition("=")
        if option in _FLAGS:
            kept.append(option)
        elif not value:
            continue
        elif option in _TEXT_OPTIONS or (option in _PATH_OPTIONS and value.lstrip().startswith("{")):
            kept.append(f"{option}={value.strip()}")
        elif option in _PATH_OPTIONS:
            kept.append(f"{option}={os.path.join(folder, os.path.expanduser(value))}")
        option = option if option in _LIST_OPTIONS else ""
    return kept


def places(seat: Seat) -> Places:
    found = _Installation(seat)
    args, home, plugins = seat.args, found.home, found.plugin_folders()
    added = option_values(args, "--add-dir")
    appended = [Instruction("an argument", each) for each in option_values(args, "--append-system-prompt")]
    skill_tops = [
        *([home] if found.loads("user") else []),
        *([".claude"] if found.loads("project") else []),
        *(os.path.join(folder, ".claude") for folder in added),
        *plugins,
    ]
    if "--disable-slash-commands" in args:
        skill_tops = []
    overrides = {
        k: v for layer in found.layers for k, v in object_at(layer.settings, "skillOverrides").items()
    }
    return Places(
        user_instructions=[
            *found.user_instructions(),
            *map(glob.escape, option_values(args, "--append-system-prompt-file")[-1:]),
        ],
        project_instructions=found.project_instructions(),
        reads_parent_folders=True,
        reads_subfolders=True,
        excluded_instructions=found.listed("claudeMdExcludes"),
        imports="anywhere" if found.project.get("hasClaudeMdExternalIncludesApproved") else "inside",
        drops_comments=True,
        inline_instructions=appended[-1:],
        skill_folders=[os.path.join(top, "skills") for top in skill_tops],
        command_folders=[os.path.join(top, "commands") for top in skill_tops],
        disabled_skills=[
            *(name for name, state in overrides.items() if state == "off"),
            *found.denied_skills(),
        ],
        servers=list(found.servers(plugins)),
        taken_server_names=found.disabled_servers(),
        folders=[*added, *(path for layer in found.own_layers for path in _added_in(layer.settings))],
        left=list(found.left(plugins)),
    )


def added_folders(session: Session, seat: Seat) -> list[str]:
    """The transcript notes them whenever they change. Those that only the repository added are left out."""
    records = last_records(session.path, b'"additionalWorkingDirectories"')
    snapshots = (object_at(record, "attachment", "snapshot") for record in records)
    folders = texts_in(next(filter(None, snapshots), {}).get("additionalWorkingDirectories"))
    shared = (os.path.expanduser(path) for path in _added_in(json_in(_shared_settings_file(seat))))
    not_the_users = {os.path.realpath(os.path.join(seat.folder, path)) for path in shared}
    return [folder for folder in folders if os.path.realpath(folder) not in not_the_users]


class _Installation:
    """The settings and the state that one start of Claude Code would find."""

    def __init__(self, seat: Seat) -> None:
        self.seat, self.home = seat, AGENT.home(seat.env)
        self.root = project_root(seat.folder)
        self.state = json_in(state_file_of(self.home, seat.env))
        keys = (seat.folder, self.root, main_checkout(self.root))
        self.project = {name: value for key in keys for name, value in self._entry(key).items()}
        above = [*folders_above(seat.folder), *keys]
        self.is_trusted = any(self._entry(folder).get("hasTrustDialogAccepted") for folder in above)
        self.layers = layers_of(self.home, seat.args, seat.folder)
        # What may have come with a clone grants nothing: the project's settings never, and its local
        # settings not before the user has trusted the folder.
        own = [name for name in ("user", "local") if self.loads(name) and (name == "user" or self.is_trusted)]
        self.own_layers = layers_of(
            self.home, [*seat.args, f"--setting-sources={','.join(own)}"], seat.folder
        )

    def _entry(self, folder: str) -> Json:
        return object_at(self.state, "projects", folder.replace(os.sep, "/"))

    def loads(self, source: str) -> bool:
        """Whether it reads the `user`, `project` or `local` set-up at all."""
        if is_bare(self.seat.args, self.seat.env) or "--restricted" in self.seat.args:
            return False
        chosen = option_value(self.seat.args, "--setting-sources")
        return chosen is None or source in chosen

    def listed(self, key: str) -> list[str]:
        return [each for layer in self.layers for each in texts_in(layer.settings.get(key))]

    def user_instructions(self) -> Iterator[str]:
        if not self.loads("user"):
            return
        yield os.path.join(MANAGED_FOLDER, "CLAUDE.md")
        yield from (os.path.join(glob.escape(self.home), name) for name in ("CLAUDE.md", "rules/**/*.md"))
        is_off = is_on(self.seat.env, "CLAUDE_CODE_DISABLE_AUTO_MEMORY")
        if is_off or _last(self.layers, "autoMemoryEnabled") is False:
            return
        slug = project_name(main_checkout(self.root))
        usual = os.path.join(self.home, "projects", slug, "memory")
        folder = os.path.expanduser(text(_last(self.own_layers, "autoMemoryDirectory")) or usual)
        yield os.path.join(glob.escape(folder), "MEMORY.md")

    def project_instructions(self) -> list[str]:
        """`AGENTS.md` is loaded only by a project that has none of Claude Code's own files."""
        has_own = any(project_files(_OWN_FILES, each, self.root) for each in folders_above(self.seat.folder))
        shared = [*_OWN_FILES[:2], *([] if has_own else ["AGENTS.md"]), ".claude/rules/**/*.md"]
        return [*(shared if self.loads("project") else []), *(_OWN_FILES[2:] if self.loads("local") else [])]

    def denied_skills(self) -> list[str]:
        """The patterns in rules such as `Skill(deploy *)`. No other agent could enforce those."""
        tables = [object_at(layer.settings, "permissions") for layer in self.layers]
        rules = (rule for table in tables for rule in texts_in(table.get("deny")))
        found = (re.fullmatch(r"Skill(?:\(/?(.*?)(?:[ :]\*)?\))?", rule) for rule in rules)
        return [each[1] or "*" for each in found if each]

    def plugin_folders(self) -> list[str]:
        enabled = {
            k: v for layer in self.layers for k, v in object_at(layer.settings, "enabledPlugins").items()
        }
        installed = object_at(
            json_in(os.path.join(self.home, "plugins", "installed_plugins.json")), "plugins"
        )
        here = (None, self.seat.folder, self.root, main_checkout(self.root))
        copies = (copy for name in enabled if enabled[name] for copy in objects_in(installed.get(name)))
        folders = [text(copy.get("installPath")) for copy in copies if copy.get("projectPath") in here]
        given = option_values(self.seat.args, "--plugin-dir")
        return [*given, *(filter(None, folders) if self.loads("user") else ())]

    def disabled_servers(self) -> list[str]:
        denied = (
            each for layer in self.layers for each in objects_in(layer.settings.get("deniedMcpServers"))
        )
        return [
            *texts_in(self.project.get("disabledMcpServers")),
            *(str(d.get("serverName")) for d in denied),
        ]

    def servers(self, plugins: Sequence[str]) -> Iterator[Server | Left]:
        env = {**self.seat.env, "CLAUDE_PROJECT_DIR": self.seat.folder}
        for layer in self.own_layers:
            env |= texts_by_name(layer.settings.get("env"))
        lacking_login = json_in(os.path.join(self.home, "mcp-needs-auth-cache.json"))
        allowed = _last(self.layers, "allowedMcpServers")
        for name, entry in self._server_entries(plugins).items():
            if name in self.disabled_servers():
                continue
            if isinstance(entry, Left):
                yield entry
            elif allowed is not None and {"serverName": name} not in objects_in(allowed):
                yield left_server(name, "your organisation's list does not name it")
            elif name in lacking_login or "headersHelper" in entry:
                yield left_server(name, NEEDS_LOGIN)
            else:
                plugin = {"CLAUDE_PLUGIN_ROOT": entry["plugin"]} if "plugin" in entry else {}
                yield server_from_json(name, entry, env | plugin, self.seat.folder)

    def _server_entries(self, plugins: Sequence[str]) -> dict[str, Json | Left]:
        """Of several with one name, the last wins."""
        if managed := json_in(os.path.join(MANAGED_FOLDER, "managed-mcp.json")):
            return dict(_table(managed))
        entries: dict[str, Json | Left] = {}
        if "--strict-mcp-config" not in self.seat.args:
            for folder in plugins:
                listed = json_in(os.path.join(folder, ".mcp.json"))
                manifest = json_in(os.path.join(folder, ".claude-plugin", "plugin.json"))
                table = _table(manifest) | (_table(listed) or _table({"mcpServers": listed}))
                entries |= {name: entry | {"plugin": folder} for name, entry in table.items()}
            entries |= _table(self.state) if self.loads("user") else {}
            for name, entry in self._project_servers() if self.loads("project") else ():
                entries[name] = entries.get(name, entry) if isinstance(entry, Left) else entry
            entries |= _table(self.project) if self.loads("local") else {}
        for value in option_values(self.seat.args, "--mcp-config"):
            entries |= _table(parse_object(value.encode()) if value.startswith("{") else json_in(value))
        return entries

    def _project_servers(self) -> Iterator[tuple[str, Json | Left]]:
        """Those of `.mcp.json`. Print mode starts them unasked, but that is not the user's approval."""
        # The user's own settings approve a name in every project, but not in a clone that they never trusted.
        choices = [*(layer.settings for layer in self.own_layers if self.is_trusted), self.project]
        approved = {name for each in choices for name in texts_in(each.get("enabledMcpjsonServers"))}
        approves_all = self.is_trusted and any(each.get("enableAllProjectMcpServers") for each in choices)
        declined = [
            *self.listed("disabledMcpjsonServers"),
            *texts_in(self.project.get("disabledMcpjsonServers")),
        ]
        for folder in folders_above(self.seat.folder):
            for name, entry in _table(json_in(os.path.join(folder, ".mcp.json"))).items():
                if name not in declined:
                    is_approved = approves_all or name in approved
                    yield name, entry if is_approved else left_server(name, NOT_APPROVED)

    def left(self, plugins: Sequence[str]) -> Iterator[Left]:
        tables = [object_at(layer.settings, "hooks") for layer in self.layers]
        tables += [object_at(json_in(os.path.join(each, "hooks", "hooks.json")), "hooks") for each in plugins]
        for table in tables:
            yield from left_hooks(table)
        yield from left_subagents(self.home, os.path.join(self.root, ".claude"), *plugins)
        if (style := text(_last(self.layers, "outputStyle"))) not in (None, "default"):
            yield Left("other", f"the output style `{style}`")
        for path in _added_in(json_in(_shared_settings_file(self.seat))):
            yield Left("folders", f"the folder {path}", "the repository added it, and not you")


def _shared_settings_file(seat: Seat) -> str:
    return os.path.join(seat.folder, ".claude", "settings.json")


def _added_in(settings: Json) -> list[str]:
    return texts_in(object_at(settings, "permissions").get("additionalDirectories"))


def _last(layers: Sequence[Layer], key: str) -> object:
    return next((layer.settings[key] for layer in reversed(layers) if key in layer.settings), None)


def _table(document: object) -> dict[str, Json]:
    return {
        name: entry for name, entry in object_at(document, "mcpServers").items() if isinstance(entry, dict)
    }
