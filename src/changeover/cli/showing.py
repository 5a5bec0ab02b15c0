"""The `--json` option and its output."""

import json

import click
import msgspec

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def print_json(report: object, *, indent: int | None = 2) -> None:
    """Print JSON in ASCII, so that no control character in a name or a path reaches the terminal."""
    click.echo(json.dumps(msgspec.to_builtins(report), indent=indent))
