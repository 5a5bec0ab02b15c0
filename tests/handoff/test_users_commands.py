"""What a handoff tells of the commands that the user ran with `!`."""

import json
from xml.sax.saxutils import escape

import pytest

TOKEN = "9f3c1a7be05d4c2a8e61b7d09c54f3a2e8d17b60"


def run(session, command, output):
    session.user(f"<bash-input>{command}</bash-input>")
    session.user(f"<bash-stdout>{escape(output)}</bash-stdout><bash-stderr></bash-stderr>")


def test_each_stands_with_its_own_output_between_the_requests(project):
    with project.session() as session:
        session.prompt("Add VAT.")
        session.reply("It is in.")
        for number in range(5):
            run(session, f"./check {number}", f"total < {number}")
        session.prompt("Fix that.")
    handoff = project.handoff()
    told = ["It is in.", *(f"$ ./check {number}\n  total < {number}" for number in range(5)), "Fix that."]
    assert sorted(told, key=handoff.prompt.index) == told
    assert handoff.open_requests == ["Fix that."]
    assert handoff.prompt_to_send(None) == "Fix that."


def test_work_that_the_agent_began_on_its_output_is_open(project):
    with project.session() as session:
        session.prompt("Add VAT.")
        session.reply("It is in.")
        run(session, "make test", "1 failed")
        session.command("grep -n round tax.py", "12: halfup(x)")
        session.refusal()
    assert project.handoff().open_requests == ["Add VAT."]


@pytest.mark.parametrize(
    ("command", "output", "hidden"),
    [
        ("gh auth token", TOKEN, TOKEN),
        ("cat .env", "COLOUR=quillfeather", "quillfeather"),
        ("printenv", "DB_PASSWORD=Tr0ub&4dor-xk39", "4dor-xk39"),
        ("head payroll/q3.csv", "quillfeather,91000", "quillfeather"),
    ],
)
def test_secrets_and_denied_files_stay_out(project, command, output, hidden):
    project.write(".claude/settings.json", json.dumps({"permissions": {"deny": ["Read(./payroll/**)"]}}))
    with project.session() as session:
        run(session, command, output)
        session.prompt("Why is that wrong?")
    text = project.handoff().prompt
    assert f"$ {command}" in text
    assert hidden not in text
