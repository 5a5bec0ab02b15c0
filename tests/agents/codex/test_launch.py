import pytest

from changeover.agents.codex import app_server, launch
from changeover.core.models import Model
from changeover.demo.script import Say, Write
from tests.support.story import TASK, work_then_refuse


def first_request_after_a_refusal(rehearsal, args):
    rehearsal.write_config({"models": {"primary": "claude", "secondary": {"cli": "codex", "args": args}}})
    rehearsal.models["claude"].script(*work_then_refuse())
    rehearsal.models["codex"].script(Say("Done."))
    assert rehearsal.changeover("run", "--headless", TASK).stdout == "Done.\n"
    return rehearsal.models["codex"].wait_for_request(1).text


@pytest.mark.parametrize(
    "args",
    [
        ["--disable", "hooks", "--disable", "apps"],
        ["--disable=codex_hooks"],
        ["-c", "features.hooks = false"],
        ["--config", 'hooks.UserPromptSubmit=[{hooks=[{type="command",command="true"}]}]'],
    ],
)
def test_without_our_hooks_the_handoff_is_still_in_the_first_request(rehearsal, args):
    first = first_request_after_a_refusal(rehearsal, args)

    assert TASK in first and "ZeroDivisionError" in first
    assert rehearsal.changeover("handoff", "--print").stdout.count(TASK) == 1


@pytest.mark.parametrize("args", [[], ["-p", "quiet"]], ids=["project", "profile"])
def test_hooks_turned_off_in_a_further_config_file_do_not_cost_the_handoff(rehearsal, args):
    file = rehearsal.root / ".codex/quiet.config.toml" if args else rehearsal.project / ".codex/config.toml"
    file.parent.mkdir(exist_ok=True)
    file.write_text("[features]\nhooks = false\n", encoding="utf-8")

    assert TASK in first_request_after_a_refusal(rehearsal, args)


def test_permissions_hold_for_a_session_that_the_user_resumes_headless(rehearsal):
    model = rehearsal.models["codex"]
    model.script(Say("One."), Write("vat.py", "RATE = 20\n"), Say("I could not write."))
    rehearsal.run("codex", "exec", "The first task.")

    options = ("--headless", "--chain", "codex", "--permissions", "read-only")
    result = rehearsal.changeover("run", *options, TASK, "--", "resume", "--last")

    assert result.stdout == "I could not write.\n", result.stderr
    assert "The first task." in model.wait_for_request(2).text
    assert not (rehearsal.project / "vat.py").exists()


@pytest.mark.parametrize(
    ("is_allowed", "used_percent", "is_believed"), [(None, 10, True), (False, 10, False), (False, 100, True)]
)
def test_a_low_meter_is_no_sign_of_quota_while_the_server_allows_no_usage(
    monkeypatch, is_allowed, used_percent, is_believed
):
    limits = {"limitId": "codex", "primary": {"usedPercent": used_percent, "windowDurationMins": 300}}
    answer = {"result": {"ordinaryUsageAllowed": is_allowed, "rateLimits": limits}}
    monkeypatch.setattr(app_server, "first_answer", lambda *_: answer)

    reading = launch.ask_usage(Model(name="codex", agent="codex", account="codex"), "codex", {})

    assert (reading is not None) == is_believed
