"""The output of `--json`."""

import json

import msgspec


def print_json(report: object, *, indent: int | None = 2) -> None:
    """Print JSON in ASCII, so that no control character in a name or a path reaches the terminal."""
    text = json.dumps(msgspec.to_builtins(report))  # With an indent, `json` is several times slower.
    print(msgspec.json.format(text, indent=indent) if indent else text)
