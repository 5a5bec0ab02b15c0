"""Who serves a launch of an agent, and who pays for it. Limits are stored by account.

No credential store is opened. A key that stands in a variable or a setting goes into a 32-bit digest, and
is never kept.
"""

import contextlib
import os
import re
from collections.abc import Mapping, Sequence
from typing import Protocol

from msgspec import Struct

from changeover.agents.registry import Agent
from changeover.state.layout import Layout, unique_name

# For an agent whose own variables we do not know, a model's variables with these endings choose the payer.
_CREDENTIAL_ENDINGS = ("KEY", "TOKEN", "URL")


class Sources(Struct, frozen=True):
    """What chose a payer. A hook reuses the answer for as long as these are unchanged."""

    variables: Sequence[str] = ()
    files: Sequence[str] = ()
    excerpts: Mapping[str, str] = {}
    """Files that change all the time, each with the text at which the part that matters begins."""


class Payer(Struct, frozen=True, kw_only=True):
    provider: str | None
    """The vendor, cloud or server that answers."""
    behind: str | None = None
    """Who answers in the end, if `provider` is only a proxy on this machine."""
    credentials: Sequence[str] = ()
    """What pays in place of the login in the agent's folder: keys, a key's command, a cloud project."""
    login: str | None = None
    """Who is logged in, if the agent says so outside its credential store."""
    sources: Sources = Sources()


class AccountPart(Protocol):
    """The `billing` part of an agent whose payer is chosen by more than variables."""

    def payer(self, home: str, args: Sequence[str], env: Mapping[str, str], folder: str) -> Payer: ...


class Account(Struct, frozen=True):
    name: str
    payer: Payer


def account_of(agent: Agent, args: Sequence[str], own_env: Mapping[str, str], folder: str) -> Account:
    """The account of `agent`, started in `folder` with `args`, and with `own_env` added to our variables."""
    env = {**os.environ, **own_env}
    if agent.provider is None:
        keys = sorted(f"{k}={v}" for k, v in own_env.items() if k.endswith(_CREDENTIAL_ENDINGS))
        return Account(agent.account(env, "".join(keys)), Payer(provider=None, credentials=keys))
    if agent.billing:
        payer = agent.billing.payer(agent.home(env), args, env, folder)
    else:
        payer = Payer(
            provider=server_name(env.get(agent.address_variable or "")) or agent.provider,
            credentials=assignments(env, agent.key_variables),
            sources=Sources([*agent.key_variables, *filter(None, [agent.address_variable])]),
        )
    owner = payer.login or os.path.realpath(agent.home(env))
    return Account(unique_name(repr((owner, payer.provider, *payer.credentials)), agent.name), payer)


def usual_account(agent: Agent, env: Mapping[str, str], folder: str) -> Account:
    """The account of `agent` when it is started with no arguments, in the home that `env` selects."""
    return account_of(agent, (), {k: v for k, v in env.items() if k == agent.home_variable}, folder)


def adopt_folder_limits(layout: Layout, agent: Agent, env: Mapping[str, str], folder: str) -> None:
    """Migrate the limits that the first release stored by the agent's folder to the login in that folder."""
    old = layout.limits_file(agent.account({**os.environ, **env}))
    if not os.path.exists(old):
        return
    account = usual_account(agent, env, folder)
    if agent.billing and account.payer.credentials:
        return  # A key is paying at the moment, and the stored limits are the login's.
    if not os.path.exists(new := layout.limits_file(account.name)):
        with contextlib.suppress(OSError):  # Another process has moved it, or a sandbox forbids it.
            os.replace(old, new)


def assignments(env: Mapping[str, str], names: Sequence[str]) -> list[str]:
    """`NAME=value` for each of `names` that is set."""
    return [f"{name}={env[name].strip()}" for name in names if env.get(name, "").strip()]


def server_name(address: str | None) -> str | None:
    """The host and port in an address. The rest of it may hold a secret."""
    authority = re.split(r"[/?#]", (address or "").strip().split("://", 1)[-1], maxsplit=1)[0]
    return authority.rpartition("@")[2].lower() or None


def is_on_this_machine(server: str | None) -> bool:
    """Whether a `server_name` is a loopback address."""
    return bool(server and re.fullmatch(r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?", server))
