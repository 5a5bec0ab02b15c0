import pytest

from changeover.demo.script import Say
from tests.support.story import TASK, assert_knows_the_work, work_then_refuse

# Bare mode takes no subscription.
TOKEN = {"ANTHROPIC_AUTH_TOKEN": "dummy"}


def put_claude_second(rehearsal, args=(), env=None):
    claude = {"cli": "claude", "args": args, "env": TOKEN | (env or {})}
    rehearsal.write_config({"models": {"primary": "codex", "secondary": claude}})
    rehearsal.models["claude"].script(Say("Done."))


@pytest.mark.parametrize(("args", "env"), [(["--bare"], {}), ([], {"CLAUDE_CODE_SIMPLE": "1"})])
def test_bare_mode_gets_the_whole_handoff_though_it_attaches_no_file(rehearsal, args, env):
    put_claude_second(rehearsal, args, env)
    rehearsal.models["codex"].script(*work_then_refuse())

    assert rehearsal.changeover("run", "--headless", TASK).stdout == "Done.\n"

    assert_knows_the_work(rehearsal.models["claude"].wait_for_request(1))
    assert rehearsal.changeover("handoff", "--print").stdout.count(TASK) == 1


def test_so_it_does_in_a_terminal(rehearsal, terminal):
    put_claude_second(rehearsal, ["--bare"])
    rehearsal.models["codex"].script(*work_then_refuse())

    terminal.run("changeover", "run", TASK)

    assert_knows_the_work(rehearsal.models["claude"].wait_for_request(1))
