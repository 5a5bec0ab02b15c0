"""Reading what a headless agent prints."""

import io
from types import SimpleNamespace

from changeover.agents.engine.launching import Output
from changeover.state.faults import faults_since
from changeover.supervisor.headless_output import HeadlessOutput


def test_a_line_that_breaks_the_parser_does_not_cost_the_answer():
    process = SimpleNamespace(stdout=io.BytesIO(b"odd\n42\n"), stderr=None)
    output = HeadlessOutput(process, lambda line: Output(answer=str(int(line))), None)

    output.wait_for_end()
    output.take_new()

    assert output.answer == "42"
    assert len(faults_since(0)) == 1
