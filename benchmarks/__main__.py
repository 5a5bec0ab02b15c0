"""Time Changeover beside its peers: `uv run python -m benchmarks [PART...]`. Prints Markdown tables."""

import argparse

from benchmarks import commands, field, handoffs, hooks, switch

IN_THE_FIELD = {
    "hooks": hooks.measure,
    "handoffs": handoffs.measure,
    "small": handoffs.measure_small,
    "growth": handoffs.measure_growth,
    "commands": commands.measure,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(IN_THE_FIELD)}, switch")
parser.add_argument("--installed", action="store_true", help="use what the last run installed")
options = parser.parse_args()

if not options.installed:
    field.install()
for part in options.parts or [*IN_THE_FIELD, "switch"]:
    if part == "switch":
        switch.measure()
    else:
        with field.prepared_field() as prepared:
            IN_THE_FIELD[part](prepared)
