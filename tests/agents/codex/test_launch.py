from changeover.rehearsal.script import Say
from tests.support.story import TASK, work_then_refuse


def test_with_hooks_off_the_prompt_has_the_request_and_the_handoffs_path(rehearsal):
    codex = {"cli": "codex", "args": ["--disable", "hooks"]}
    rehearsal.write_config({"models": {"primary": "claude", "secondary": codex}})
    rehearsal.models["claude"].script(*work_then_refuse())
    rehearsal.models["codex"].script(Say("Done."))

    assert rehearsal.changeover("run", "--headless", TASK).stdout == "Done.\n"

    first = rehearsal.models["codex"].wait_for_request(1).text
    assert TASK in first and "handoff.md" in first
    assert rehearsal.changeover("handoff", "--print").stdout.count(TASK) == 1
