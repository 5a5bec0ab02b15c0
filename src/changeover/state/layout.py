"""Names every file and folder of our state. No other module knows their names."""

import os

from msgspec import Struct

from changeover.fastpath.files import absolute as absolute
from changeover.fastpath.files import cache_folder as cache_folder
from changeover.fastpath.files import comparable as comparable
from changeover.fastpath.files import (
    session_file_name,
    xdg_folder,
)
from changeover.fastpath.files import unique_name as unique_name

PROMPT_FILE = "handoff-prompt.md"
SUMMARY_FILE = "rolling-summary.md"
CONTEXT_FILE = "relevant-context.md"
MANIFEST_FILE = "handoff.json"
BUNDLE_FILES = (PROMPT_FILE, SUMMARY_FILE, CONTEXT_FILE, MANIFEST_FILE)

WORKTREE_FILE = "worktree.json"
TASKS_FOLDER = "tasks"
RUNS_FOLDER = "runs"
_SESSIONS_FOLDER = "sessions"


def config_file() -> str:
    folder = os.environ.get("CHANGEOVER_CONFIG_HOME") or xdg_folder("XDG_CONFIG_HOME", ".config")
    return os.path.join(absolute(folder), "config.yaml")


def project_config_file(root: str) -> str:
    return os.path.join(root, ".changeover", "config.yaml")


def settings_snapshot_file(root: str, caller: str) -> str:
    """The hooks' copy of the settings. It is in the cache, since the config can move the state folder."""
    return os.path.join(cache_folder(), "snapshots", f"{unique_name(root)}-{caller}.json")


def first_folders_file(home: str) -> str:
    """The cache of where each session in an agent's home began."""
    return os.path.join(cache_folder(), "folders", f"{unique_name(home)}.json")


def fault_log_file() -> str:
    """The log of our own failures. The config cannot move it, since the config may be what failed."""
    return os.path.join(state_folder(None), "faults.jsonl")


def receipts_folder() -> str:
    """The records of what `init` changed. The config cannot move them, so `uninstall` needs none."""
    return os.path.join(state_folder(None), "installed")


def backups_folder() -> str:
    return os.path.join(state_folder(None), "backups")


def state_folder(configured: str | None) -> str:
    chosen = os.environ.get("CHANGEOVER_STATE_HOME") or configured
    return absolute(chosen) if chosen else xdg_folder("XDG_STATE_HOME", ".local", "state")


def is_unique_name(name: str) -> bool:
    """Whether `unique_name` could have made `name`."""
    return name[-9:-8] == "-" and set(name[-8:]) <= set("0123456789abcdef")


def owner_file(project_folder: str, agent: str, session_id: str) -> str:
    """Names the task that a session belongs to."""
    return os.path.join(project_folder, _SESSIONS_FOLDER, f"{unique_name(session_id, agent)}.task")


class Layout(Struct, frozen=True, kw_only=True):
    """The state of one project, and the state that all projects share."""

    state: str
    root: str

    @property
    def limits_folder(self) -> str:
        return os.path.join(self.state, "limits")

    def limits_file(self, account: str) -> str:
        return os.path.join(self.limits_folder, f"{account}.json")

    def pins_file(self, account: str) -> str:
        """The sessions of an agent's own that we have moved to a fallback model."""
        return self.limits_file(unique_name(account, "pins"))

    @property
    def payers_folder(self) -> str:
        return os.path.join(self.state, "payers")

    def payer_file(self, agent: str, session_id: str) -> str:
        """Names the account that a session was launched on."""
        return os.path.join(self.payers_folder, session_file_name(agent, session_id))

    @property
    def transcripts_folder(self) -> str:
        """The transcripts that we write ourselves, for agents that leave none."""
        return os.path.join(self.state, "transcripts")

    @property
    def projects_folder(self) -> str:
        return os.path.join(self.state, "projects")

    @property
    def project_folder(self) -> str:
        """The state of this worktree, with its latest handoff at the top."""
        return os.path.join(self.projects_folder, unique_name(self.root))

    def project_folders(self) -> list[str]:
        """List the state folder of every project, this one's first."""
        names = sorted(os.listdir(self.projects_folder)) if os.path.isdir(self.projects_folder) else []
        others = (os.path.join(self.projects_folder, name) for name in names)
        return list(dict.fromkeys([self.project_folder, *others]))

    @property
    def handoffs_folder(self) -> str:
        return os.path.join(self.project_folder, "handoffs")

    @property
    def notes_file(self) -> str:
        return os.path.join(self.project_folder, "notes.jsonl")

    @property
    def index_file(self) -> str:
        return os.path.join(self.project_folder, "recall.sqlite")

    @property
    def forgotten_file(self) -> str:
        """What `forget` erased. It is kept outside the index, so that a rebuild does not bring it back."""
        return os.path.join(self.project_folder, "forgotten.json")

    @property
    def worktree_file(self) -> str:
        """Names the repository of a linked worktree, so that `recall` finds it after its removal."""
        return os.path.join(self.project_folder, WORKTREE_FILE)

    @property
    def tasks_folder(self) -> str:
        return os.path.join(self.project_folder, TASKS_FOLDER)

    def task_file(self, task_id: str) -> str:
        return os.path.join(self.tasks_folder, f"{task_id}.json")

    @property
    def guardrails_folder(self) -> str:
        return os.path.join(self.project_folder, "guardrails")

    def guardrails_file(self, task_id: str) -> str:
        """What the user denied to the agents that this task has been in."""
        return os.path.join(self.guardrails_folder, f"{task_id}.json")

    def changes_file(self, task_id: str) -> str:
        """The files that changed in each leg of this task."""
        return os.path.join(self.project_folder, "changes", f"{task_id}.json")

    def origin_file(self, task_id: str) -> str:
        """How this task's home agent was started, from which its set-up is read."""
        return os.path.join(self.project_folder, "origins", f"{task_id}.json")

    @property
    def sessions_folder(self) -> str:
        return os.path.join(self.project_folder, _SESSIONS_FOLDER)

    def memo_file(self, agent: str, session_id: str) -> str:
        return os.path.join(self.sessions_folder, session_file_name(agent, session_id))

    def owner_file(self, agent: str, session_id: str) -> str:
        return owner_file(self.project_folder, agent, session_id)

    @property
    def runs_folder(self) -> str:
        return os.path.join(self.project_folder, RUNS_FOLDER)


class RunLayout(Struct, frozen=True, kw_only=True):
    """The small files through which one supervisor and its agent's hooks talk."""

    folder: str

    @property
    def run_file(self) -> str:
        """Written by the supervisor, which also holds its lock for as long as it lives."""
        return os.path.join(self.folder, "run.json")

    @property
    def session_file(self) -> str:
        """Written by hooks: the session that the agent has open."""
        return os.path.join(self.folder, "session.json")

    @property
    def installed_hooks_flag(self) -> str:
        """Exists while the agent has no hooks from its launch, so that those from `init` serve the run."""
        return os.path.join(self.folder, "use-installed-hooks")

    @property
    def guardrails_file(self) -> str:
        """Written by the supervisor: the guardrails that hooks enforce in the running agent."""
        return os.path.join(self.folder, "guardrails.json")

    @property
    def request_file(self) -> str:
        return os.path.join(self.folder, "request.json")

    def verdict_file(self, request_id: str) -> str:
        return os.path.join(self.folder, f"verdict-{request_id}.json")

    @property
    def held_prompt_file(self) -> str:
        return os.path.join(self.folder, "held-prompt.txt")

    @property
    def delivery_folder(self) -> str:
        """What one launch hands to its agent. Deleted once the agent has replied."""
        return os.path.join(self.folder, "delivery")

    @property
    def hook_context_file(self) -> str:
        return os.path.join(self.delivery_folder, "hook-context.md")

    @property
    def welcome_file(self) -> str:
        """What our hook tells the user at the launch's first prompt."""
        return os.path.join(self.delivery_folder, "welcome.txt")

    @property
    def images_folder(self) -> str:
        """Images that the running agent has to open by itself. Deleted when that agent ends."""
        return os.path.join(self.folder, "images")

    @property
    def written_session_file(self) -> str:
        """Names the last session that we wrote, so that it can be deleted if it was never used."""
        return os.path.join(self.folder, "written-session.json")

    @property
    def setup_folder(self) -> str:
        """The set-up that was carried to the running agent, keys included. Deleted when that agent ends."""
        return os.path.join(self.folder, "setup")

    @property
    def sent_instructions_file(self) -> str:
        """Lists the files that the running agent was given as instructions, one on each line."""
        return os.path.join(self.setup_folder, "sent.txt")

    @property
    def outside_note_file(self) -> str:
        """Names a file that a launch had to put elsewhere, so that it is deleted even after a crash."""
        return os.path.join(self.folder, "outside-file.txt")

    @property
    def launch_folder(self) -> str:
        """Files that an agent needs for as long as it runs, such as its per-launch settings."""
        return os.path.join(self.folder, "launch")
