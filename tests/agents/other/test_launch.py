import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from changeover.agents.engine.own_transcripts import keep
from changeover.demo.script import Say
from changeover.supervisor import plain_output
from tests.support.programs import changeover, write_config
from tests.support.story import NO_COOLDOWN, TASK, work_then_refuse
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

ECHO = "import json, sys; print(json.dumps([sys.argv[1:], sys.stdin.read()]))"
# Prints its prompt, and then the handoff that the prompt names.
READER = r"""import re, sys
print(sys.argv[1], "\n=====")
print(open(re.search(r" in (.+?handoff\.md)", sys.argv[1])[1], encoding="utf-8").read())"""
WORKER = "import pathlib, time; pathlib.Path('vat.py').write_text('RATE = 20'); time.sleep(60)"


def command(source, *words):
    return {"command": [sys.executable, "-c", source, *words]}


def run(prompt, status=0):
    return changeover("run", "--headless", stdin=prompt, status=status)


def received(prompt, *words):
    write_config(models={"mine": command(ECHO, *words)})
    return json.loads(run(prompt).stdout)


def test_prompt_stays_text_inside_one_argument():
    prompt = """Fix {prompt} {0} "a b" 'c'; $(touch x) `id`\nand é"""

    assert received(prompt, "{x}", "--ask={prompt}") == [
        ["{x}", f"--ask={prompt}".replace("\n", os.linesep)],
        "",
    ]


def test_leading_dash_is_no_option():
    assert received("--yolo", "{prompt}")[0] == [" --yolo"]
    assert received("--yolo", "x", "--", "{prompt}")[0] == ["x", "--", "--yolo"]


def test_without_a_placeholder_the_prompt_goes_on_stdin():
    assert received(TASK, "chat") == [["chat"], TASK]


@pytest.mark.parametrize("prompt", ["long " * 40_000, "a\0b"], ids=["long", "nul"])
def test_prompt_that_no_argument_can_carry_goes_in_a_file(prompt):
    source = "import re, sys; print(open(re.search(r' in (.+[.]md)', sys.argv[1])[1]).read())"
    write_config(models={"mine": command(source, "{prompt}")})

    assert run(prompt).stdout == f"{prompt}\n"


def test_whole_output_and_exit_status_are_passed_on():
    write_config(models={"mine": command(r"print('one\n\ntwo'); exit(3)"), "next": command("print('next')")})

    assert run(TASK, status=3).stdout == "one\n\ntwo\n"


def test_later_handoff_has_the_prompt_and_the_answer_but_no_secret(isolated_home):
    key = "ghp_" + "a1B2c3D4e5F6" * 3
    write_config(models={"mine": command("print('The rate is 20.')")})
    run(f"{TASK} Use {key}")

    handoff = changeover("handoff", "--print").stdout

    assert (handoff.count(TASK), "The rate is 20." in handoff) == (1, True)
    assert "The rate is 20." in changeover("recall", "rate").stdout
    assert not any(key.encode() in file.read_bytes() for file in isolated_home.rglob("*.json*"))
    changeover("uninstall", "--purge")
    assert not list(isolated_home.rglob("*.json*"))


def test_read_only_work_is_not_given_to_it():
    write_config(models={"mine": command("open('ran', 'w')")})

    assert "read-only" in changeover("run", "--permissions", "read-only", TASK, status=1).stderr
    assert not Path("ran").exists()


def test_switch_carries_the_work_on_past_a_command_that_fails_at_once():
    subprocess.run(["git", "init", "--quiet"], check=True)
    models = {"a": command(WORKER), "b": command("exit(2)"), "c": command(READER, "{prompt}")}
    write_config(models=models, **NO_COOLDOWN)
    argv = [sys.executable, "-m", "changeover", "run", "--headless", TASK]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8") as process:
        wait_until(Path("vat.py").exists, "the first command's work")
        changeover("switch")
        output, errors = process.communicate(timeout=30)

    prompt, handoff = output.split("=====")
    assert (process.returncode, "b did not start" in errors) == (0, True)
    # The request is looked for in the prompt, because the first reply erases it from the file.
    assert TASK in prompt
    assert "vat.py" in handoff


def test_silent_command_that_lasts_has_taken_the_work(monkeypatch):
    output = plain_output.PlainOutput(keep("other", "1", "/", []))
    assert output.observe(None) == output.observe(-9) == []

    monkeypatch.setattr(plain_output, "SETTLING_SECONDS", -1)

    assert output.observe(None)[0].reading.replied_at
    assert output.observe(None) == []


@pytest.mark.parametrize(
    ("status", "errors", "is_refusal"),
    [
        (1, b"Error: no \x1b[1mbeans\x1b[0m left\r\n", True),
        (1, b"Error: insufficient balance\n", True),
        (0, b"Error: no beans left\n", False),
        (130, b"Error: no beans left\n", False),
        (1, b"grep: no beans left\n" + b"working\n" * 9 + b"Error: bad flag\n", False),
    ],
)
def test_command_is_refused_only_by_the_error_with_which_it_fails(status, errors, is_refusal):
    output = plain_output.PlainOutput(keep("other", "1", "/", []), ["no beans left"])
    output.lines.append("A reply that says: no beans left\n")

    assert any(seen.reading.refusal for seen in output.observe(status, errors)) == is_refusal


def test_command_at_its_limit_hands_over():
    spent = command("import sys; sys.exit('No beans left.')") | {"refusal": ["no beans left"]}
    write_config(models={"a": spent, "b": command("print('b here')")})

    assert run(TASK).stdout == "b here\n"


def test_refused_agent_hands_over_to_it_and_it_hands_back(rehearsal):
    rehearsal.write_config({"models": {"primary": "claude", "mine": command(READER, "{prompt}")}})
    rehearsal.models["claude"].script(*work_then_refuse())
    rehearsal.models["codex"].script(Say("Done."))

    result = rehearsal.changeover("run", "--headless", TASK)
    prompt, handoff = result.stdout.split("=====")
    assert TASK in prompt
    assert "ZeroDivisionError" in handoff

    assert rehearsal.changeover("pickup", "--to", "codex").stdout == "Done.\n"
    assert "ZeroDivisionError" in rehearsal.models["codex"].wait_for_request(1).text


def test_in_a_terminal_it_has_the_keyboard(rehearsal, terminal):
    source = "import sys; print(sys.argv[1:], 'ready'); print('got', input()); exit(4)"
    rehearsal.write_config({"models": {"mine": command(source, "{prompt}")}})

    terminal.run("changeover", "run")
    terminal.wait_for(re.compile(r"\[\] ready"))
    terminal.submit("hello")

    terminal.wait_for("got hello")
    assert terminal.exit_status() == 4
