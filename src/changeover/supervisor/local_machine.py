"""The real `Machine`: this computer, with its clock, its terminal and its agents."""

import contextlib
import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Mapping, Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from changeover.agents.engine.enforcing import Seat
from changeover.agents.engine.folders import working_folder
from changeover.agents.engine.hook_events import OUR_MARK
from changeover.agents.engine.launching import Invocation, Launch, LocalModel, Permissions
from changeover.agents.engine.readiness import Activity, Hindrance
from changeover.agents.registry import Agent, agent_named
from changeover.core import policy
from changeover.core.decisions import Carrier
from changeover.core.errors import UserError
from changeover.core.limits import Reading
from changeover.core.models import Model
from changeover.core.tasks import Session, Task
from changeover.handoff.build import Handoff, build_handoff
from changeover.handoff.bundle import write_bundle
from changeover.handoff.earlier import open_request_in
from changeover.handoff.quoting import BYTES_PER_TOKEN
from changeover.handoff.setup.carrying import Carrying
from changeover.notify.notice import Notice
from changeover.notify.send import notify
from changeover.project.chain import environment, find_executable
from changeover.project.enforcement import carried_to, why_unenforced, with_rules_told
from changeover.project.guardrails import note_launch
from changeover.project.usage import is_stale, refresh_limits
from changeover.project.workspace import Workspace
from changeover.state.faults import log_fault
from changeover.state.run import RUN_VARIABLE, Run
from changeover.supervisor.agent_process import AgentProcess
from changeover.supervisor.carriers import Carriers, remove_unused_session
from changeover.supervisor.chain_check import ChainCheck
from changeover.supervisor.machine import Handoff as Deliverable
from changeover.supervisor.machine import LaunchPlan
from changeover.supervisor.preloading import Preloader
from changeover.supervisor.reports import Report
from changeover.supervisor.welcome import left_behind, what_came_along
from changeover.system import files
from changeover.system.keys import Typing
from changeover.system.terminal import Terminal

if sys.platform == "win32":
    from changeover.system.windows import KEYBOARD_SIGNALS, STOP_SIGNALS, no_orphans
else:
    from changeover.system.posix import KEYBOARD_SIGNALS, STOP_SIGNALS, no_orphans

_CLEARED_SECONDS = 10
_READ_ONLY_NOTE = (
    f"{OUR_MARK} This session is read-only, as the user chose for this work. Read, plan and answer, but "
    "change nothing, and do not try to get around that. Say what you would change."
)


class Options(Struct, frozen=True, kw_only=True):
    headless: bool = False
    is_print_mode: bool = False
    wait: bool | None = None
    """True for `--wait`, False for `--no-wait`, and None for neither."""
    permissions: Permissions | None = None
    args: Mapping[str, Sequence[str]] = {}
    """Arguments from the command line, by the name of the one model that they are for."""
    report: Report = field(default_factory=Report)


class LocalMachine:
    def __init__(self, workspace: Workspace, chain: Sequence[Model], options: Options) -> None:
        self._models = {model.name: model for model in chain}
        self._workspace, self._options = workspace, options
        self._home_model = chain[0]
        self._carrying = Carrying(workspace, chain[0], options.args.get(chain[0].name, ()))
        self._carriers = Carriers(workspace)
        self._terminal = Terminal(interactive=not options.headless)
        self._signal: int | None = None
        self._process: AgentProcess | None = None
        self._cleared: tuple[str, float] | None = None
        self._hooked_sessions: set[str] = set()
        self._checks: dict[str, threading.Thread] = {}
        self._chain_check = ChainCheck(self._find_hindrances)
        self._preloader = Preloader()
        for number in STOP_SIGNALS:
            # A handler, never SIG_IGN, which the agent would inherit. Under `nohup` it stays ignored.
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._on_signal)

    def now(self) -> float:
        return time.time()

    def sleep(self, seconds: float) -> None:
        time.sleep(self._preloader.spend(seconds))

    def signal_received(self) -> int | None:
        return self._signal

    def typing(self) -> Typing:
        return self._terminal.device.typing() if self._terminal.device else Typing()

    def take_draft(self) -> str:
        return self._terminal.device.take_draft() if self._terminal.device else ""

    def tell(self, line: str, *, lasting: bool = False) -> None:
        self._terminal.tell(line, lasting=lasting)

    def repeat_lasting_lines(self) -> None:
        self._terminal.repeat_lasting_lines()

    def drop_input(self) -> None:
        """Keys that were meant for an agent must not reach the shell, or answer another agent's question."""
        if self._terminal.device:
            self._terminal.device.drop_input()

    def log_fault(self, where: str, error: Exception) -> None:
        log_fault(where, error)

    def no_orphans(self, run_folder: str) -> contextlib.AbstractContextManager[object]:
        return no_orphans(run_folder)

    def notify(self, notice: Notice) -> None:
        notify(self._workspace, notice)

    def check_quota(self, model: str, patience_seconds: float) -> None:
        target = self._model(model)
        check = self._checks.get(model)
        if check is None or not check.is_alive():
            if not is_stale(self._workspace, self._workspace.ledger.load(target.account), time.time()):
                return
            check = self._checks[model] = threading.Thread(target=self._refresh, args=(target,), daemon=True)
            check.start()
        check.join(patience_seconds)

    def obstacle(
        self, model: str, task: Task, held_prompt: str | None, patience_seconds: float
    ) -> str | None:
        target = self._model(model)
        if problem := self._why_barred(target, task, self.folder_for(task)):
            return problem
        if not target.is_local:
            return None
        handoff = build_handoff(self._workspace, task, reason="", target=model, request=held_prompt)
        try:
            _local_model(target, handoff.for_delivery(None), held_prompt, patience_seconds)
        except UserError as error:
            return str(error)
        return None

    def hindrances(self, model: str, task: Task) -> Sequence[Hindrance]:
        return self._chain_check.hindrances(model, self.folder_for(task))

    def hindrances_found(self) -> Mapping[str, Sequence[Hindrance]]:
        return self._chain_check.found()

    def activity(self) -> Activity | None:
        session, device = self._process and self._process.session, self._terminal.device
        readiness = agent_named(session.agent).readiness if session else None
        return readiness.activity(session, device.title) if readiness and session and device else None

    def folder_for(self, task: Task) -> str:
        return working_folder(task) or self._workspace.folder

    def twins_of(self, model: str, task: Task) -> set[str]:
        target, twins = self._model(model), set()
        for name in {leg.model for leg in task.legs} - {model}:
            with contextlib.suppress(UserError):  # It has left the config.
                if policy.are_twins(target, self._model(name)):
                    twins.add(name)
        return twins

    def load(self, run: Run, carrier: Carrier, plan: LaunchPlan, handoff: Deliverable) -> LaunchPlan | None:
        if carrier.session and not self._can_resume(carrier.session):
            return None
        target = self._model(plan.model)
        seat = Seat(environment(target), self._args(target), plan.folder or self._workspace.folder)
        loaded: LaunchPlan | None = replace(plan, resume=carrier.session)
        try:
            if carrier.kind == "conversation" and carrier.owner:
                owner = self._model(carrier.owner)
                loaded = self._carriers.with_conversation(plan, carrier, owner, target, seat)
            elif carrier.kind == "written_session":
                loaded = self._carriers.with_written_session(run, plan, handoff, target, seat)
        except Exception as error:  # The next carrier will do.
            log_fault("carrying the conversation", error)
            self._carriers.take_back()
            return None
        return loaded and replace(
            loaded,
            handoff=loaded.handoff or handoff.for_delivery(loaded.resume),
            images=handoff.images(loaded.resume),
        )

    def unload(self, run: Run, *, is_unwanted: bool) -> Session | None:
        try:
            if is_unwanted:
                self._carriers.take_back()
            return remove_unused_session(run.files)
        except OSError as error:
            log_fault("taking a session back", error)
            return None
        finally:
            self._carriers.keep()

    def _can_resume(self, session: Session) -> bool:
        agent = agent_named(session.agent)
        self._note_hooks()
        if not agent.launcher.can_resume(self._options.headless, session.id in self._hooked_sessions):
            return False
        if not agent.resumes or agent.transcripts.modified_at(session) is None:
            return False
        # A resumed session can go on in the folder that it remembers, even if that has been renamed.
        folder = agent.transcripts.working_folder(session)
        return not agent.facts.is_archived(session) and (folder is None or os.path.isdir(folder))

    def last_reading(self, session: Session) -> Reading:
        return agent_named(session.agent).live.observe(session).reading

    def write_handoff(
        self, task: Task, reason: str, target: str | None, held_prompt: str | None, *, again: bool = False
    ) -> Handoff:
        handoff = build_handoff(self._workspace, task, reason=reason, target=target, request=held_prompt)
        write_bundle(self._workspace.layout, handoff, replace_latest=again)
        return handoff

    def start(self, run: Run, task: Task, plan: LaunchPlan) -> AgentProcess:
        model = self._model(plan.model)
        agent, executable = agent_named(model.agent), find_executable(model)
        if executable is None:
            raise UserError(f"{agent.title} is not on PATH. Install it with: {agent.install_hint}")
        folder, args = plan.folder or self._workspace.folder, self._args(model)
        if problem := self._why_barred(model, task, folder):
            raise UserError(problem)
        self._cleared = None
        guardrails = carried_to(self._workspace, task, model, folder, args)
        note_launch(self._workspace, task.id, model, args, folder)
        shutil.rmtree(run.files.delivery_folder, ignore_errors=True)
        permissions = "read-only" if plan.read_only else self._permissions(model, task, folder)
        handoff = with_rules_told(plan.handoff, model, guardrails)
        if handoff and permissions == "read-only":
            handoff = f"{handoff.rstrip()}\n\n{_READ_ONLY_NOTE}\n"
        if permissions == "read-only" and (handoff or self._options.permissions is None):
            self.tell(f"The work is read-only, so {model.name} is too.", lasting=True)
        launch = Launch(
            model=replace(model, model_id=plan.model_id or model.model_id),
            executable=executable,
            folder=folder,
            env={**environment(model), **_shell_folder(folder), RUN_VARIABLE: run.folder},
            files=run.files,
            headless=self._options.headless,
            output_format=self._options.report.format_for(model),
            permissions=permissions,
            args=args,
            guardrails=guardrails,
            resume=plan.resume,
            handoff=handoff,
            resume_kind=plan.resume_kind,
            images=plan.images,
            held_prompt=plan.held_prompt,
            has_stand_in=run.has_stand_in_for(model.name, time.time()),
            open_request=open_request_in(plan.handoff or ""),
            memory=lambda: _memory(run, task, agent),
        )
        if model.is_local:
            from changeover.agents.ollama import proxy_exemption

            local = _local_model(model, plan.handoff, plan.held_prompt)
            launch = replace(launch, local=local, env={**launch.env, **proxy_exemption(local, launch.env)})
        notices: list[str] = []
        launch = self._with_setup(launch, task, notices)
        for notice in notices:
            self.tell(notice)
            plan = replace(plan, welcome=f"{plan.welcome or ''} {notice}".lstrip())
        invocation = agent.launcher.invocation(launch)
        if invocation.advice:
            self.tell(invocation.advice)
        self._welcome(plan, launch, invocation)
        if invocation.hook_context:
            files.write_atomically(run.files.hook_context_file, invocation.hook_context)
        if invocation.hooks != "launched":
            files.write_atomically(run.files.installed_hooks_flag, "")
        else:
            files.remove(run.files.installed_hooks_flag)
        is_first = self._process is None
        if is_first and plan.handoff:
            self.drop_input()
        self._note_hooks()
        if line := left_behind(self._options.args, launch, self._model):
            self.tell(line)
        self._options.report.launching(model, plan.reason)
        self._process = AgentProcess(run, launch, invocation, self._terminal, self._options.report)
        if is_first:
            self._chain_check.begin([name for name in self._models if name != model.name], folder)
            if len(self._models) > 1:
                threading.Thread(target=self._prepare_setup, args=(task, folder), daemon=True).start()
        return self._process

    def _welcome(self, plan: LaunchPlan, launch: Launch, invocation: Invocation) -> None:
        """Have our hook say why the work moved. For an agent without one, we write over its screen."""
        if launch.headless or not plan.welcome:
            return
        if invocation.hooks == "launched":
            lines = f"Changeover: {plan.welcome} {what_came_along(launch, invocation)}"
            files.write_atomically(launch.files.welcome_file, lines.strip())
        else:
            self._terminal.tell_later(plan.welcome)

    def _with_setup(self, launch: Launch, task: Task, notices: list[str]) -> Launch:
        """Add the home agent's set-up to a launch, and to `notices` what the user must hear about that."""
        try:
            return self._carrying.equip(launch, task, notices.append)
        except Exception as error:  # The work can go on without it.
            log_fault("carrying the set-up", error)
            if task.sessions:
                notices.append("Your set-up could not be carried. `changeover doctor` says why.")
            return launch

    def _prepare_setup(self, task: Task, folder: str) -> None:
        try:
            self._carrying.prepare(task, folder)
        except Exception as error:
            log_fault("reading the set-up", error)

    def _model(self, name: str) -> Model:
        """Look a model up. One that `switch` names may have joined the config since the run began."""
        if name not in self._models:
            self._models[name] = Workspace(self._workspace.folder).model_named(name)
        return self._models[name]

    def _args(self, model: Model) -> list[str]:
        return [*model.args, *self._options.args.get(model.name, ())]

    def _why_barred(self, model: Model, task: Task, folder: str) -> str | None:
        """Why the model may not have this task: it has been disabled meanwhile, or cannot keep its rules."""
        # The check may start the agent's CLI, so a switch that has just passed it does not repeat it.
        if self._cleared and self._cleared[0] == model.name and time.monotonic() < self._cleared[1]:
            return None
        with contextlib.suppress(UserError, OSError):  # a config that is being edited changes nothing yet
            entries = Workspace(self._workspace.folder).models
            if any(entry.name == model.name and not entry.enabled for entry in entries):
                return f"`{model.name}` is now disabled in the config."
        if self._starts_away(model, task):
            note_launch(self._workspace, task.id, self._home_model, self._args(self._home_model), folder)
        problem = why_unenforced(self._workspace, task, model, self._args(model), folder)
        self._cleared = None if problem else (model.name, time.monotonic() + _CLEARED_SECONDS)
        return problem

    def _starts_away(self, model: Model, task: Task) -> bool:
        """Whether a new task starts in another model than the chain's first, whose rules still bind it."""
        return not task.sessions and model.name != self._home_model.name

    def _permissions(self, model: Model, task: Task, folder: str) -> Permissions | None:
        """Those of `--permissions`, or else read-only for a new task that was meant to start so."""
        if self._options.permissions is None and self._starts_away(model, task):
            home = self._home_model
            seat = Seat(environment(home), self._args(home), folder)
            if agent_named(home.agent).launcher.would_be_read_only(seat):
                return "read-only"
        return self._options.permissions

    def _find_hindrances(self, name: str, folder: str) -> list[Hindrance]:
        model = self._model(name)
        readiness, executable = agent_named(model.agent).readiness, find_executable(model)
        if readiness is None or executable is None:
            return []
        seat = Seat(environment(model), self._args(model), folder, executable)
        found = readiness.hindrances(seat, headless=self._options.headless)
        return [hindrance for hindrance in found if not (model.is_local and hindrance.is_login)]

    def _note_hooks(self) -> None:
        if self._process and self._process.session and self._process.has_hooks:
            self._hooked_sessions.add(self._process.session.id)

    def _refresh(self, model: Model) -> None:
        try:
            refresh_limits(self._workspace, model)
        except Exception as error:  # an unknown quota is no reason to stay
            log_fault(f"usage of {model.name}", error)

    def _on_signal(self, number: int, _frame: object) -> None:
        # While an agent has the terminal, Ctrl-C is meant for the agent and not for us.
        if not (number in KEYBOARD_SIGNALS and self._terminal.is_lent):
            self._signal = number


def _shell_folder(folder: str) -> dict[str, str]:
    """Some agents trust `$PWD` over their real folder."""
    return {} if os.path.realpath(os.environ.get("PWD", folder)) == folder else {"PWD": folder}


def _memory(run: Run, task: Task, agent: Agent) -> str | None:
    from changeover.memory.briefing import briefing

    settings = run.settings
    return briefing(
        settings.layout.root, settings.memory_files, agent, settings.memory_budget_tokens, task, run
    )


def _local_model(
    model: Model, handoff: str | None, held_prompt: str | None, seconds: float = 120
) -> LocalModel:
    from changeover.agents.ollama import ready_model  # few runs need an HTTP client

    size = len(f"{handoff or ''}{held_prompt or ''}".encode("utf-8", "replace"))
    return ready_model(model, size // BYTES_PER_TOKEN, seconds)
