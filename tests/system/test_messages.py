import os
from pathlib import Path

import pytest

from changeover.system.messages import home_relative, say
from changeover.system.terminal import Terminal

LINE = "the run was stopped, so `changeover pickup` carries on."


@pytest.fixture
def narrow(monkeypatch):
    monkeypatch.setattr(os, "get_terminal_size", lambda _: os.terminal_size((50, 24)))


def test_a_pipe_gets_the_line_whole(capfd):
    say(LINE * 5)
    assert capfd.readouterr().err == f"changeover: {LINE * 5}\n"


def test_a_terminal_gets_whole_words_and_whole_commands(capfd, narrow):
    say(LINE)
    rows = capfd.readouterr().err.splitlines()
    assert rows == ["changeover: the run was stopped, so", "`changeover pickup` carries on."]


def test_a_short_line_over_an_agent_erases_all_of_the_one_before(capfd, narrow, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    terminal = Terminal(interactive=False)
    terminal.is_lent = True
    for line in (LINE, "Cancelled."):
        terminal.tell(line)
        assert capfd.readouterr().out.count("\x1b[K") == 2


def test_only_a_path_that_starts_in_the_home_folder_is_shortened():
    inside = Path.home().resolve() / "shop"
    assert home_relative(f"in {inside}, not /mnt{inside}") == f"in ~{os.sep}shop, not /mnt{inside}"
