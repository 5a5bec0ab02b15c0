from msgspec.structs import replace

from changeover.core.decisions import Outage
from changeover.core.models import Model
from changeover.project.workspace import Workspace
from changeover.state.run import Run


def test_a_stand_in_is_another_model_that_could_take_over_in_an_outage():
    chain = [Model(name=name, agent=name, account=name) for name in ("codex", "claude")]
    settings = replace(Workspace().settings([]), chain=chain)
    run = Run(folder="run", settings=settings, task_id="1")
    without_one = [
        replace(run, settings=replace(settings, chain=chain[:1])),
        replace(run, settings=replace(settings, rules=replace(settings.rules, outage_seconds=None))),
        replace(run, outages={"claude": Outage(since=1, deaths=1, at=2, until=3)}),
        replace(run, spent={"claude": 200}),
        replace(run, failing={"claude": 200}),
        replace(run, unready={"claude": "It is not logged in."}),
    ]

    assert run.has_stand_in_for("codex", 100)
    assert not any(each.has_stand_in_for("codex", 100) for each in without_one)
