"""What the release stored opens whole, and so does the same with all that a later release might add."""

import json
import shutil

import pytest

pytestmark = pytest.mark.slow
HELD_PROMPT = "Round the totals half up."


def with_later_fields(value):
    """A new field in every object, at every depth."""
    if isinstance(value, dict):
        return {key: with_later_fields(item) for key, item in value.items()} | {"later": {"x": [1]}}
    return [with_later_fields(item) for item in value] if isinstance(value, list) else value


def replacing(**values):
    """A change that gives these fields these values, at every depth."""

    def change(value):
        if isinstance(value, dict):
            return {key: values[key] if key in values else change(item) for key, item in value.items()}
        return [change(item) for item in value] if isinstance(value, list) else value

    return change


@pytest.fixture(params=["as released", "with later fields and values"])
def home(request, released):
    if request.param != "as released":
        released.edit("*.json", with_later_fields)
        released.edit("*.jsonl", with_later_fields)
        released.edit(
            "*.json", replacing(band="VIOLET", cause="outage", source="satellite", fresh_at="violet")
        )
        released.edit("installed/*.json", lambda r: r | {"places": [[*place, 1] for place in r["places"]]})
    return released


def test_history_status_and_usage_show_all_of_it(home):
    legs, status, usage = home.json("history"), home.json("status"), home.json("usage")

    assert [(leg["model"], leg["reason"]) for leg in legs] == [
        ("claude", "the session ended"),
        ("claude", "claude hit its usage limit"),
        ("codex", "the session ended"),
        ("codex", "the run was killed"),
    ]
    assert status["killed"]
    assert status["handoff"]["reason"] == "claude hit its usage limit"
    assert (usage["claude"]["exhausted"], usage["codex"]["windows"][0]["used_percent"]) == (True, 30)
    assert "the run was killed" in home.text("history")
    assert "holding your prompt" in home.text("status")


def test_limits_and_recall_need_no_transcript(home):
    shutil.rmtree(home.home / ".claude/projects")
    shutil.rmtree(home.home / ".codex/sessions")

    assert "Invoices now use the marzipan template." in home.text("recall", "marzipan")
    assert "Money is kept as Decimal." in home.text("recall", "decimal")
    assert "spent until" in home.text("usage")


def test_pickup_delivers_the_held_prompt_with_the_notes(home):
    given = home.text("pickup", "--to", "next", "--headless")

    assert HELD_PROMPT in given
    assert "Money is kept as Decimal." in given
    assert not home.json("status")["killed"]


def test_pickup_goes_on_from_the_bundle(home):
    shutil.rmtree(next(home.state.glob("projects/*/runs")))
    max(home.home.glob(".codex/sessions/**/*.jsonl")).unlink()

    given = home.text("pickup", "--to", "next", "--headless")

    assert "Port the invoices." in given
    assert "marzipan" in given


def test_the_installed_hook_lines_work(home):
    def call(command, transcript, **fields):
        payload = {
            "session_id": transcript.stem[-36:],
            "transcript_path": str(transcript),
            "cwd": str(home.project),
        }
        return home.run("/bin/sh", "-c", command, stdin=json.dumps(payload | fields))

    def prompt_hook(settings):
        return json.loads((home.home / settings).read_bytes())["hooks"]["UserPromptSubmit"][0]["hooks"][0]

    transcripts = home.home.glob(".claude/projects/*/*.jsonl")
    refused = max(transcripts, key=lambda path: path.stat().st_mtime)
    rollout = min(home.home.glob(".codex/sessions/**/*.jsonl"))
    prompt = {"hook_event_name": "UserPromptSubmit", "prompt": "Go on."}
    status_line = json.loads((home.home / ".claude/settings.json").read_bytes())["statusLine"]

    ours, users_own = call(status_line["command"], refused).splitlines()
    assert ("spent" in ours, users_own) == (True, "mine")
    assert "hit its usage limit" in call(prompt_hook(".claude/settings.json")["command"], refused, **prompt)
    call(prompt_hook(".codex/hooks.json")["command"], rollout, **prompt)
    assert not (home.state / "faults.jsonl").exists()


def test_doctor_passes_and_uninstall_puts_back_the_very_bytes(home):
    receipts = [json.loads(path.read_bytes()) for path in home.state.glob("installed/*.json")]

    report = home.text("doctor")
    home.text("uninstall", "--purge", "--yes")

    assert "Claude Code: ran" in report
    assert "Codex: ran" in report
    for receipt in receipts:
        path = home.home / receipt["path"]
        assert (path.read_text(encoding="utf-8") if path.exists() else None) == receipt["original"]
    assert not home.state.exists()


@pytest.mark.parametrize("is_killed", [True, False])
def test_an_agent_that_only_a_later_release_knows_stops_nothing(released, is_killed):
    if not is_killed:
        shutil.rmtree(next(released.state.glob("projects/*/runs")))
        shutil.rmtree(released.home / ".codex/sessions")
    released.edit("projects/**/*.json", codex_as_newcomer)
    released.edit(
        "installed/*.json", lambda r: r | {"places": [*r["places"], ["newcomer", "/nowhere", None]]}
    )

    assert [leg["agent"] for leg in released.json("history")] == ["claude", "claude", "newcomer", "newcomer"]
    assert "Handoff" in released.text("status")
    assert "marzipan" in released.text("recall", "marzipan")
    given = released.text("pickup", "--to", "next", "--headless")
    assert (HELD_PROMPT if is_killed else "Port the invoices.") in given
    released.text("doctor")
    released.text("uninstall")


def codex_as_newcomer(document):
    return json.loads(json.dumps(document).replace('"codex"', '"newcomer"'))
