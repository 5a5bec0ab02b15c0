import sys

import pytest

from changeover.core.errors import UserError
from changeover.notify import delivery

TEXT = '-x "a" $(b) <i>c</i> \\n'
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs notify-send to be the program")


def test_text_is_never_part_of_a_script():
    assert delivery.desktop_command("darwin", TEXT) == [
        *delivery.desktop_command("darwin", "")[:-2],
        "--",
        TEXT,
    ]
    assert delivery.desktop_command("win32", TEXT) == delivery.desktop_command("win32", "")


@linux_only
def test_notify_send_gets_neither_options_nor_markup(tmp_path, monkeypatch):
    program = tmp_path / "notify-send"
    program.write_text('#!/bin/sh\nprintf "%s\\n" "$@" > "$0.arguments"\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    delivery.show_on_desktop(TEXT)
    arguments = program.with_suffix(".arguments").read_text().splitlines()
    assert arguments[1:] == ["--", "Changeover", '-x "a" $(b) &lt;i&gt;c&lt;/i&gt; \\\\n']


@linux_only
def test_missing_program_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match="needs `notify-send`"):
        delivery.show_on_desktop(TEXT)
