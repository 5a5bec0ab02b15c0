"""The `--json` option and its output."""

import json

import click
import msgspec

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def print_json(report: object, *, indent: int | None = 2) -> None:
    """Print JSON in ASCII, so that no control character in a name or a path reaches the terminal."""
    text = json.dumps(msgspec.to_builtins(report))  # With an indent, `json` is several times slower.
    click.echo(msgspec.json.format(text, indent=indent) if indent else text)
