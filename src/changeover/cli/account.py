"""`changeover account`: set up another account of an agent."""

from changeover.agents.registry import agent_named, all_agents
from changeover.cli.command import Argument, command
from changeover.install.accounts import add_account


@command(
    Argument(
        "action", choices=["add"], help="Make the account's folder, log in there, and add it to the config."
    ),
    Argument("name", metavar="NAME", help="What the chain will call it."),
    Argument(
        "--cli",
        required=True,
        type=str.lower,
        choices=[agent.name for agent in all_agents() if agent.login_arguments],
        help="The agent that the account is for.",
    ),
    example="changeover account add work --cli claude",
)
def account(action: str, name: str, cli: str) -> None:
    """Set up another account of an agent, with limits of its own. The login is the agent's own."""
    chain = add_account(name, agent_named(cli))
    print(f"Added `{name}`. The chain is now: {', '.join(chain)}.")
