"""What the commands that show things share."""

import json

import click
import msgspec

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def print_json(report: object, *, indent: int | None = 2) -> None:
    """In ASCII, so that no control character in a name or a path reaches the terminal."""
    click.echo(json.dumps(msgspec.to_builtins(report), indent=indent))
