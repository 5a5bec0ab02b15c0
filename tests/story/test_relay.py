"""One task through four agents in turn."""

from changeover.demo.script import Fail, Run, Say, Write
from changeover.handoff.outline import FIRST_LINE
from tests.support.story import TASK, legs

CHAIN = ("gemini", "grok", "codex", "claude")
FILES = {"gemini": "vat.py", "grok": "rates.py", "codex": "invoice.py"}
CONCLUSIONS = {
    "gemini": "Floats lose pennies here, so I will keep prices in whole cents.",
    "grok": "The rate service is offline, so the rates go in a table.",
    "codex": "Rounding each line drifts, so I round only the invoice's sum.",
}


def test_last_agent_is_shown_every_leg_and_no_handoff_is_nested(rehearsal):
    for agent, file in FILES.items():
        rehearsal.models[agent].script(
            Write(file, "DONE = True\n"),
            Run(f"python3 -c 'import missing_in_{agent}'"),
            Run(f"cat {file}", text=CONCLUSIONS[agent]),
            Fail("usage_limit"),
        )
    rehearsal.models["claude"].script(Say("VAT is added."))

    result = rehearsal.changeover("run", "--headless", "--chain", ",".join(CHAIN), TASK)

    assert (result.returncode, result.stdout) == (0, "VAT is added.\n"), result.stderr
    assert tuple(leg["session"]["agent"] for leg in legs(rehearsal)) == CHAIN
    for position, agent in enumerate(CHAIN[1:], 1):
        shown = rehearsal.models[agent].wait_for_request(1).text
        assert (shown.count(FIRST_LINE), shown.count(TASK)) == (1, 1), agent
        handoff = shown.partition(FIRST_LINE)[2]
        for earlier in CHAIN[:position]:
            for fact in (FILES[earlier], f"missing_in_{earlier}", CONCLUSIONS[earlier]):
                assert fact in handoff, agent
