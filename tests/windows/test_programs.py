import json
import subprocess
import sys
from pathlib import Path

import pytest

from changeover.core.errors import UserError
from changeover.system.programs import find_program, startable
from tests.support.programs import NPM_HEAD, install_npm_script, install_script

ECHO = "import json, sys; print(json.dumps(sys.argv[1:]))"
ON_ONE_LINE = [
    'say "hi" & echo owned> owned',
    "a|b",
    "^",
    "(x)",
    "",
    "!PATH!",
    "C:\\my dir\\",
    "é",
    'k={"a\\"b"}',
]
ANY_TEXT = [*ON_ONE_LINE, "%PATH%", "100%", "one\r\ntwo\n", "店 ✅", "x" * 10_000]


def arguments_received(name, arguments):
    output = subprocess.check_output(startable([find_program(name), *arguments]))
    assert not Path("owned").exists()
    return json.loads(output)


def test_any_text_passes_an_npm_launcher(programs):
    install_npm_script(programs, "agent", ECHO)
    assert arguments_received("agent", ANY_TEXT) == ANY_TEXT


def test_npm_launcher_of_an_exe_is_passed_by(programs):
    (programs / "agent.cmd").write_text(NPM_HEAD + '"%dp0%\\bin\\agent.exe"   %*\n', encoding="utf-8")
    assert startable([find_program("agent"), "%"]) == [str(programs / "bin/agent.exe"), "%"]


def test_one_line_stays_text_through_any_other_batch_file(programs):
    install_script(programs, "agent", ECHO)
    assert arguments_received("agent", ON_ONE_LINE) == ON_ONE_LINE


@pytest.mark.parametrize("text", ["%PATH%", "one\ntwo", "x" * 9000], ids=["percent", "lines", "long"])
def test_what_a_batch_file_would_change_is_refused(programs, text):
    install_script(programs, "agent", ECHO)
    with pytest.raises(UserError, match="is a batch file"):
        startable([find_program("agent"), text])


def test_a_program_is_never_taken_from_the_project(programs):
    install_script(Path.cwd(), "agent", ECHO)
    assert find_program("agent") is None
    assert find_program("agent", f".;;{programs}") is None
    assert find_program(".\\agent") == str(Path.cwd() / "agent.cmd")
    assert find_program(sys.executable) == sys.executable
