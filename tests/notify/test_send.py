import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from changeover.notify.notice import Notice
from changeover.notify.send import notify, problems, send_test
from changeover.state.faults import faults_since
from changeover.state.layout import fault_log_file
from tests.support.waiting import wait_until

SWITCH = Notice("switch", "claude hit its usage limit", "claude", "codex")
CALLER = """
import sys
from changeover.project.workspace import Workspace
from changeover.notify.notice import Notice
from changeover.notify.send import notify
before = set(sys.modules)
notify(Workspace(), Notice("switch", "a reason"))
print(*set(sys.modules) - before)
"""


def run_caller():
    return subprocess.run([sys.executable, "-P", "-c", CALLER], capture_output=True, text=True, check=True)


def test_each_channel_gets_the_notice_once(services):
    notify(services.workspace("slack", "discord", "telegram", "slack"), SWITCH)
    wait_until(lambda: all(services.posted.values()))
    assert sorted(services.calls) == ["discord", "slack", "telegram"]
    assert f"{Path.cwd().name}: switched from claude to codex" in services.posted["slack"][0]["text"]


def test_sending_outlives_a_caller_that_does_not_wait_for_it(services):
    Path("msgspec.py").write_text("raise SystemExit('imported from the project')", encoding="utf-8")
    services.script["slack"] = ["hang"]
    services.workspace("slack")
    run_caller()
    wait_until(lambda: services.calls)
    assert not services.posted["slack"]
    services.released.set()
    wait_until(lambda: services.posted["slack"])


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has such containers")
@pytest.mark.parametrize("first_process", ["getpid", "getppid"], ids=["alone", "under an init"])
def test_a_caller_whose_exit_ends_its_container_waits_for_the_message(services, first_process):
    services.script["slack"] = [500]
    services.workspace("slack")

    in_container = f"import os; os.{first_process} = lambda: 1{CALLER}"
    subprocess.run([sys.executable, "-P", "-c", in_container], capture_output=True, check=True)

    assert services.posted["slack"]


def test_the_sending_process_is_no_part_of_the_run_and_shows_no_secret(services, monkeypatch):
    monkeypatch.setenv("CHANGEOVER_RUN_ID", "1")
    services.script["slack"] = ["hang"]
    others = psutil.Process().children()
    notify(services.workspace("slack"), SWITCH)
    wait_until(lambda: services.calls)
    (sender,) = [child for child in psutil.Process().children() if child not in others]
    assert sender.cmdline()[1:] == ["-P", "-m", "changeover.notify.delivery"]
    assert "CHANGEOVER_RUN_ID" not in sender.environ()
    assert sys.platform == "win32" or os.getsid(sender.pid) == sender.pid
    services.released.set()
    wait_until(lambda: not sender.is_running())


@pytest.mark.parametrize(
    "settings", [{"enabled": False}, {"channel": "none"}, {"events": {"on_switch": False}}]
)
def test_silenced_notice_starts_nothing(services, monkeypatch, settings):
    monkeypatch.setattr(sys, "executable", "missing")  # so that a start would be logged
    notify(services.workspace(**settings), SWITCH)
    assert faults_since(0) == []


def test_no_channel_imports_nothing():
    assert run_caller().stdout.split() == []


def test_failure_to_start_is_logged_and_not_raised(services, monkeypatch):
    monkeypatch.setattr(sys, "executable", "missing")
    notify(services.workspace(), SWITCH)
    assert [fault.where for fault in faults_since(0)] == ["notify"]


def test_failure_to_send_is_logged_with_its_fix_and_no_url(services):
    services.script["discord"] = [404]
    notify(services.workspace("discord"), SWITCH)
    (fault,) = wait_until(lambda: faults_since(0))
    assert "--discord-webhook" in fault.message
    assert "s3cret" not in Path(fault_log_file()).read_text(encoding="utf-8")


def test_test_message_reports_each_channel(services):
    outcomes = dict(send_test(services.workspace("slack", "discord", discord={})))
    assert outcomes["slack"] is None
    assert "--discord-webhook" in outcomes["discord"]
    assert services.calls == ["slack"]


def test_problems_name_what_a_chosen_channel_lacks(services, monkeypatch):
    config = services.workspace("telegram", "slack", telegram={}, discord={}).config
    assert ["--telegram-bot-token" in line for line in problems(config)] == [True]
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", "1:s3cret")
    assert ["--telegram-chat-id" in line for line in problems(config)] == [True]
