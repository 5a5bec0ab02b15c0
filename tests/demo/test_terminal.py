import pytest


def test_terminal_reports_each_commands_own_status(terminal):
    terminal.run("sh", "-c", 'read word; echo "got $word"; exit 3')
    terminal.type("é;")
    terminal.press("Enter")
    terminal.wait_for("got é;")
    assert terminal.exit_status() == 3

    terminal.run("true")
    assert terminal.exit_status() == 0


def test_failed_wait_shows_the_screen(terminal):
    with pytest.raises(TimeoutError, match=r"shell\$"):
        terminal.wait_for("absent", timeout=0)
