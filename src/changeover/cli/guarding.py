"""The question, at the start of a run, about models that cannot enforce the user's guardrails."""

from collections.abc import Mapping, Sequence

from changeover.models import Model
from changeover.workspace import Workspace


def ask_about_guardrails(
    workspace: Workspace, chain: Sequence[Model], args: Mapping[str, Sequence[str]], *, can_ask: bool
) -> list[Model]:
    """Returns the chain as it now stands. `args` are those typed for this run, by the model's name."""
    return list(chain)
