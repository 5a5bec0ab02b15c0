"""What a supervisor publishes about itself, and the session that its hooks report back."""

import os
from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from changeover.core.decisions import Outage, Standing
from changeover.core.models import Model
from changeover.core.tasks import Session
from changeover.state.layout import RUNS_FOLDER, Layout, RunLayout
from changeover.state.settings import Settings
from changeover.system.files import list_folder, load_document, load_value, save_document
from changeover.system.locks import is_held
from changeover.system.stored import stored_value

# Holds the run's folder. It ties hooks to their supervisor, and marks every process that the agent starts.
RUN_VARIABLE = "CHANGEOVER_RUN"


class Run(Struct, frozen=True, kw_only=True):
    folder: str
    settings: Settings
    task_id: str
    headless: bool = False
    is_print_mode: bool = False
    """Whether the user asked for the agent's own headless mode, and not for ours."""
    current: str | None = None
    left: Mapping[str, Sequence[str]] = {}
    switched_at: float | None = None
    failing: Mapping[str, float] = {}
    """Models that failed to launch, each with the time at which it may be tried again."""
    spent: Mapping[str, float] = {}
    """Models whose refusal could not be saved in the ledger, each with the time of its reset."""
    outages: Mapping[str, Outage] = {}
    """Models whose last turn died of an outage."""
    waiting_until: float | None = None
    """When work that has stopped goes on by itself."""
    waiting_for: str | None = None
    """What the work waits for, in words that follow "waits for". They hold nothing of the conversation."""
    unready: Mapping[str, str] = {}
    """Models that could not start with nobody at the keyboard when they were last checked, and why."""
    is_prompt_sent: bool = False
    """Whether the held prompt went with the latest launch, rather than waiting for the next."""
    earlier_reply_at: float | None = None
    """The last reply that the session already had when it was resumed."""

    @property
    def id(self) -> str:
        return os.path.basename(self.folder)

    @property
    def files(self) -> RunLayout:
        return RunLayout(folder=self.folder)

    @property
    def is_alive(self) -> bool:
        return is_held(self.files.run_file)

    @property
    def model(self) -> Model | None:
        return next((model for model in self.settings.chain if model.name == self.current), None)

    def standing(self, model: Model, now: float) -> Standing:
        standing = self.settings.standing(model, now, available=self.failing.get(model.name, now) <= now)
        standing = replace(standing, outage=self.outages.get(model.name))
        until = self.spent.get(model.name, now)
        if until <= (standing.refused_until or now):
            return standing
        return replace(standing, refused_until=until, is_reset_guessed=True, may_pay=False)

    def has_stand_in_for(self, name: str, now: float) -> bool:
        """Whether an outage of the model `name` could move the work to another that is not down itself."""
        others = (self.standing(model, now) for model in self.settings.chain if model.name != name)
        return self.settings.rules.outage_seconds is not None and any(
            other.available and not (other.outage or other.name in self.unready or other.exhausted_until(now))
            for other in others
        )

    def save(self) -> None:
        save_document(self.files.run_file, self)

    def reported_session(self) -> Session | None:
        return load_value(self.files.session_file, Session)

    def report_session(self, session: Session) -> None:
        if session != self.reported_session():
            save_document(self.files.session_file, session)


def load_run(folder: str) -> Run | None:
    """Load the run in `folder`. Its stored folder is ignored, because `pickup` renames that folder."""
    return load_document(
        RunLayout(folder=folder).run_file, lambda run: stored_value(run | {"folder": folder}, Run)
    )


def enclosing_run() -> Run | None:
    """The live run whose agent started this process. An editor, and its variables, can outlive a run."""
    folder = os.environ.get(RUN_VARIABLE)
    run = load_run(folder) if folder else None
    return run if run and run.is_alive else None


def all_runs(layout: Layout) -> list[Run]:
    """This project's runs, oldest first. A run clears up as it ends, so a dead one was killed."""
    return _runs_in(layout.runs_folder)


def runs_everywhere(layout: Layout) -> list[Run]:
    """The runs of every project, killed ones too."""
    return [run for folder in layout.project_folders() for run in _runs_in(os.path.join(folder, RUNS_FOLDER))]


def _runs_in(runs_folder: str) -> list[Run]:
    return [run for name in list_folder(runs_folder) if (run := load_run(os.path.join(runs_folder, name)))]


def live_runs(layout: Layout) -> list[Run]:
    return [run for run in all_runs(layout) if run.is_alive]
