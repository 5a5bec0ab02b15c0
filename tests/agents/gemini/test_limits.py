import json
import os
from pathlib import Path

import pytest

from changeover.agents.engine.launching import Launch
from changeover.agents.gemini import launch
from changeover.agents.gemini.failures import parse_failure
from changeover.agents.gemini.telemetry import MAX_FILE_BYTES
from changeover.core.limits import Refusal
from changeover.core.models import Model
from changeover.state.layout import RunLayout


def body(quota, delay):
    return json.dumps({"error": {"details": [{"violations": [{"quotaId": quota}]}, {"retryDelay": delay}]}})


def invoke(tmp_path, model_id=None, **env):
    system = str(tmp_path / "system" / "settings.json")
    given = Launch(
        model=Model(name="gemini", agent="gemini", account="", model_id=model_id),
        executable="gemini",
        folder=str(tmp_path),
        env={"GEMINI_CLI_HOME": str(tmp_path / "home"), "GEMINI_CLI_SYSTEM_SETTINGS_PATH": system, **env},
        files=RunLayout(folder=str(tmp_path / "run")),
        headless=False,
    )
    return launch.start(given)


def record(name, **fields):
    usual = {"event.timestamp": 100, "interactive": True, "role": "main", "model": "gemini-3-pro"}
    return (
        json.dumps({"attributes": {"event.name": f"gemini_cli.{name}", **usual, **fields}}, indent=2) + "\n"
    )


def polled(invocation, text):
    with open(invocation.env["GEMINI_TELEMETRY_OUTFILE"], "a", encoding="utf-8", newline="") as file:
        file.write(text)
    return list(invocation.poll(102, False))


DAILY = record("api_error", error=body("RequestsPerDay", "20s"))


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (body("RequestsPerDay", "20s"), Refusal(at=0, scope="pro")),
        (body("RequestsPerMinute", "20s"), None),
        (body("RequestsPerMinute", "45s"), Refusal(at=0, resets_at=45, scope="pro")),
        (body("RequestsPerDay", "3s") + "QUOTA_EXHAUSTED", Refusal(at=0, resets_at=3, scope="pro")),
        (body("Requests", "900s"), Refusal(at=0, resets_at=900, scope="pro")),
        (
            "No capacity left. Your quota will reset after 1h30m0s.",
            Refusal(at=0, resets_at=5400, scope="pro"),
        ),
        ("No capacity left. Your quota will reset after 40s.", None),
        ("Usage limit reached for gemini-9-flash-lite.", Refusal(at=0, scope="flash-lite")),
        ("The project is over its spending cap.", Refusal(at=0)),
        ("The model is overloaded.", None),
        ("The input token count exceeds the maximum.", None),
    ],
)
def test_only_a_lasting_limit_is_a_refusal_and_of_one_family(error, expected):
    assert parse_failure(error, 0, "gemini-3-pro-preview").refusal == expected


def test_limit_on_flash_leaves_flash_lite_usable():
    refusal = parse_failure("Usage limit reached for gemini-9-flash.", 0).refusal

    assert refusal.covers("gemini-9-flash") and not refusal.covers("gemini-9-flash-lite")


def test_record_that_comes_in_pieces_is_told_once(tmp_path):
    invocation = invoke(tmp_path)

    told = [polled(invocation, piece) for piece in (DAILY[:70], DAILY[70:], "")]

    assert [[output.reading.refusal for output in each] for each in told] == [
        [],
        [Refusal(at=100, scope="pro")],
        [],
    ]


@pytest.mark.parametrize(
    "text",
    [
        DAILY + record("api_request", model="gemini-3-flash"),
        DAILY.replace('"main"', '"utility_router"'),
        DAILY.replace("true", "false"),
    ],
    ids=["the CLI fell back by itself", "a side request", "a nested CLI"],
)
def test_limit_that_does_not_stop_the_work_is_not_told(tmp_path, text):
    assert polled(invoke(tmp_path), text) == []


def test_asking_a_spent_model_again_is_no_fallback(tmp_path):
    (output,) = polled(invoke(tmp_path), DAILY + record("api_request"))

    assert output.reading.refusal.scope == "pro"


def test_refusal_covers_the_alias_that_was_launched(tmp_path):
    (output,) = polled(invoke(tmp_path, "auto"), DAILY)

    assert output.reading.refusal.covers("auto")


def test_file_is_emptied_as_it_grows_and_nothing_is_missed(tmp_path):
    invocation = invoke(tmp_path)
    polled(invocation, record("config", padding="x" * MAX_FILE_BYTES) + DAILY[:70])

    assert os.path.getsize(invocation.env["GEMINI_TELEMETRY_OUTFILE"]) == 0
    assert len(polled(invocation, DAILY[70:])) == 1


def test_change_to_plan_mode_is_told(tmp_path):
    (output,) = polled(invoke(tmp_path), record("plan.approval_mode_switch", to_mode="plan"))

    assert output.read_only is True


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "system/system-defaults.json",
            '// ours\n{"telemetry": {"enabled": true, "otlpEndpoint": "http://x"}}',
        ),
        ("home/.gemini/.env", "export GEMINI_TELEMETRY_ENABLED=true\r\n"),
    ],
)
def test_telemetry_that_is_in_use_keeps_its_destination_and_the_user_is_told(tmp_path, name, text):
    path = Path(tmp_path, name)
    path.parent.mkdir(parents=True)
    path.write_text(text, encoding="utf-8")

    invocation = invoke(tmp_path)

    assert invocation.env == {}
    assert "choose Stop" in invocation.advice
