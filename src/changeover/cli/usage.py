"""`usage`: the limits of each model."""

import contextlib
import math
import time
from argparse import ArgumentTypeError
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from changeover.cli.command import Argument, command, flag
from changeover.cli.options import JSON_OPTION, model_names
from changeover.cli.showing import print_json
from changeover.core.errors import WrongCallError
from changeover.core.limits import Reading
from changeover.core.models import Model
from changeover.core.windows import FIVE_HOURS, Window
from changeover.project.usage import one_for_each_account, read_tails, refresh_limits
from changeover.project.workspace import Workspace
from changeover.system.messages import say
from changeover.views.limits import found_models, model_report, usage_fields


def _percent(given: str) -> float:
    percent = math.nan
    with contextlib.suppress(ValueError):
        percent = float(given.strip().removesuffix("%"))
    if not 0 <= percent <= 100:
        raise ArgumentTypeError(f"`{given}` is not a number from 0 to 100.")
    return percent


@command(
    Argument("--from", dest="name", metavar="NAME", completer=model_names, help="Only this model."),
    flag("--refresh", help="Ask each agent's CLI now, however fresh the readings are."),
    Argument("--set", dest="percent", metavar="PERCENT", type=_percent, help="Give the five-hour figure."),
    JSON_OPTION,
    example="changeover usage --from codex --refresh",
)
def usage(name: str | None, refresh: bool, percent: float | None, as_json: bool) -> None:
    """Show how much of each limit every model has used, and when it resets.

    An agent's own CLI is asked when the readings are stale. That makes no model call.
    """
    if refresh and percent is not None:
        raise WrongCallError("Give either --set or --refresh, not both.")
    workspace = Workspace()
    if name:
        models = [workspace.model_named(name)]
    else:
        models = [model for model in workspace.models or found_models(workspace) if model.enabled]
    if percent is None:
        _refresh(workspace, models, force=refresh)
    else:
        models = models if name else [_model_meant(workspace, models)]
        _set(workspace, models[0], percent)
    now = time.time()
    reports = [model_report(workspace, model, now) for model in models]
    if as_json:
        print_json({report.name: usage_fields(report) for report in reports})
    elif not reports:
        say("no model is enabled or installed. `changeover doctor` says what is missing.")
    else:
        from changeover.views.drawing import draw_limits, open_console, show

        console = open_console()
        show(console, draw_limits(reports, now, console.width, sources=True))


def _refresh(workspace: Workspace, models: Sequence[Model], *, force: bool) -> None:
    accounts = one_for_each_account(models)

    def refresh(model: Model) -> None:
        began = time.time()
        try:
            limits = refresh_limits(workspace, model, force=force)
        except OSError as error:
            say(f"{model.name} could not be brought up to date: {error.strerror or error}.")
        else:
            if force and limits.exact_at < began <= limits.asked_at:
                say(f"{model.name}'s CLI gave no figures, so what was known stands.")

    with ThreadPoolExecutor(len(accounts) or 1) as pool:
        list(pool.map(refresh, accounts))


def _model_meant(workspace: Workspace, models: Sequence[Model]) -> Model:
    from changeover.views.report import working_model

    if model := working_model(workspace) or next(iter(models), None):
        return model
    raise WrongCallError("No model is configured or installed. Say whose figure this is with --from.")


def _set(workspace: Workspace, model: Model, percent: float) -> None:
    read_tails(workspace, model)  # so that the figure keeps the window's reset time
    now = time.time()
    window = Window(length_seconds=FIVE_HOURS, used_percent=percent, seen_at=now)
    workspace.ledger.record(model.account, Reading(source="manual", windows=[window]), now)
