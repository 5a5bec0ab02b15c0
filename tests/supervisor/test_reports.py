"""What a headless run writes as the work moves."""

import json
from pathlib import Path

from changeover.agents.codex.launch import parse_output
from changeover.core.decisions import Decision
from changeover.core.models import Model
from changeover.supervisor.reports import EventReport, PrintModeReport

CLAUDE, CODEX = (Model(name=name, agent=name, account=name) for name in ("claude", "codex"))
REFUSED = [
    {"type": "thread.started", "thread_id": "t"},
    {"type": "error", "message": "Spent."},
    {"type": "turn.failed", "error": {"message": "Spent."}},
]


def written(capsys):
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def refused_codex():
    report = PrintModeReport(CODEX, "--json", [], answer_file="answer.txt", is_alone=False)
    report.launching(CODEX, "")
    for line in map(json.dumps, REFUSED):
        report.printed(f"{line}\n", parse_output(line, 0))
    return report


def test_a_failure_that_a_switch_makes_up_for_never_reaches_the_script(capsys):
    report = refused_codex()
    report.launching(CLAUDE, "codex hit its usage limit")
    report.finished("Done.", None)

    assert report.close(0) == 0

    kinds = [event["type"] for event in written(capsys)]
    assert kinds == ["thread.started", "item.completed", "turn.completed"]
    assert Path("answer.txt").read_text(encoding="utf-8") == "Done."


def test_a_failure_that_stands_is_passed_on_whole(capsys):
    assert refused_codex().close(75) == 75

    assert written(capsys) == REFUSED
    assert not Path("answer.txt").exists()


def test_a_run_that_starts_no_agent_still_ends_in_the_format(capsys):
    PrintModeReport(CLAUDE, "json", [], answer_file=None, is_alone=False).close(75, "All spent.")

    (result,) = written(capsys)
    assert (result["is_error"], result["result"]) == (True, "All spent.")


def test_events_tell_of_a_wait_and_of_the_start_after_it(capsys):
    report = EventReport()
    report.launching(CLAUDE, "")
    report.waiting(Decision(action="wait", reason="", target="claude", until=5))
    report.launching(CLAUDE, "")
    report.launching(CLAUDE, "")  # The same launch again, in another carrier.
    report.close(130)

    events = written(capsys)
    assert [event["event"] for event in events] == ["start", "wait", "start", "result"]
    assert (events[1]["until"], events[-1]["answer"], events[-1]["exit_status"]) == (5, None, 130)
