"""`changeover account`: set up another account of an agent."""

import click

from changeover.agents.registry import agent_named, all_agents
from changeover.install.accounts import add_account


@click.group(epilog="Example: changeover account add work --cli claude")
def account() -> None:
    """Set up another account of an agent, with limits of its own."""


@account.command(epilog="Example: changeover account add work --cli claude")
@click.argument("name")
@click.option(
    "--cli",
    required=True,
    type=click.Choice([agent.name for agent in all_agents() if agent.login_arguments], case_sensitive=False),
    help="The agent that the account is for.",
)
def add(name: str, cli: str) -> None:
    """Make the account's folder, run the agent's own login there, and add the model NAME to the config."""
    chain = add_account(name, agent_named(cli))
    click.echo(f"Added `{name}`. The chain is now: {', '.join(chain)}.")
