"""Time Changeover beside its peers: `uv run python -m benchmarks [PART...]`. Prints Markdown tables."""

import argparse

from benchmarks import commands, field, handoffs, hooks, redaction, setup, switch

IN_THE_FIELD = {
    "hooks": hooks.measure,
    "handoffs": handoffs.measure,
    "small": handoffs.measure_small,
    "growth": handoffs.measure_growth,
    "commands": commands.measure,
}
ON_THEIR_OWN = {"switch": switch.measure, "setup": setup.measure, "redaction": redaction.measure}
PARTS = [*IN_THE_FIELD, *ON_THEIR_OWN]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
parser.add_argument("--installed", action="store_true", help="use what the last run installed")
options = parser.parse_args()

if not options.installed and not {"setup", "redaction"} >= set(options.parts or PARTS):
    field.install()
for part in options.parts or PARTS:
    if part in ON_THEIR_OWN:
        ON_THEIR_OWN[part]()
    else:
        with field.prepared_field() as prepared:
            IN_THE_FIELD[part](prepared)
