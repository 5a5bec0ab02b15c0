"""Files that a finished or killed run does not leave, with fields that a later release added.

`tests/upgrades` has the others.
"""

import json
from pathlib import Path

import pytest
from msgspec import ValidationError
from msgspec.structs import asdict, replace

from changeover.core.decisions import Decision
from changeover.core.tasks import Task
from changeover.project.workspace import Workspace
from changeover.state import proposals
from changeover.state.faults import faults_since, log_fault
from changeover.state.layout import fault_log_file
from changeover.system.files import save_document
from changeover.system.stored import stored_value
from tests.support.desk import Rollout

LATER = {"later": {"x": [1]}}


def test_a_request_and_its_verdict_are_read(desk):
    model = Workspace().model_named("codex").without_secrets()
    with desk.live_run() as run:
        fields = {"moment": "eclipse", "id": "1", "prompt": "Go on.", "model": asdict(model) | LATER}
        save_document(run.files.request_file, fields | LATER)
        save_document(
            run.files.verdict_file("1"), {"action": "switch", "reason": "", "cause": "eclipse"} | LATER
        )

        request = proposals.pending_proposal(run)

        assert (request.prompt, request.model.account) == ("Go on.", model.account)
        assert proposals.collect(run, request) == Decision(action="switch", reason="")


def test_faults_are_read_past_a_damaged_line():
    log_fault("hook", ValueError("first"))
    log = Path(fault_log_file())
    log.write_text(json.dumps(json.loads(log.read_bytes()) | LATER) + '\n{"at": "noon"}\n', encoding="utf-8")

    assert [fault.message for fault in faults_since(0)] == ["ValueError: first"]


@pytest.mark.slow
def test_what_was_forgotten_stays_forgotten(desk):
    Rollout()
    assert "Add VAT" in desk.text("recall", "VAT")
    desk.text("forget", "--session", "0001")
    layout = Workspace().layout
    file = Path(layout.forgotten_file)
    save_document(str(file), json.loads(file.read_bytes()) | LATER)
    Path(layout.index_file).unlink()

    assert "Add VAT" not in desk.call("recall", "VAT").stdout


@pytest.mark.slow
def test_status_shows_a_live_run_of_an_unknown_agent(desk):
    with desk.live_run(session=replace(Rollout().session, agent="newcomer"), current="codex") as run:
        chain = [replace(model, agent="newcomer") for model in run.settings.chain]
        replace(run, settings=replace(run.settings, chain=chain)).save()

        assert desk.json("status")["current"] == "codex"


@pytest.mark.parametrize(
    "fields", [{}, {"id": 7}, {"id": "a", "legs": [7]}, {"id": "a", "legs": [{"model": "m"}]}]
)
def test_a_known_field_that_is_missing_or_of_the_wrong_type_is_still_damage(fields):
    with pytest.raises(ValidationError):
        stored_value(fields, Task)
