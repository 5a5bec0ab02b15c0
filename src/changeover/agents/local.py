"""Pointing an agent at a local model: which agents can be, and what they all need."""

from collections.abc import Mapping

from changeover.agents.launching import LocalModel

# The preferred first, each with the tokens that its own instructions and tools take in a first request:
# a quarter of its bytes, in the versions tested.
OVERHEAD_TOKENS = {"codex": 10_000, "claude": 13_000, "opencode": 8_000}


def proxy_exemption(local: LocalModel, env: Mapping[str, str]) -> dict[str, str]:
    """The variables that keep an agent's requests to a server on this machine away from any proxy."""
    from urllib.parse import urlsplit  # slow to import, and every command loads this module

    if not is_on_this_machine(local.endpoint):
        return {}
    listed = [env.get("no_proxy"), env.get("NO_PROXY"), urlsplit(local.endpoint).hostname]
    hosts = "*" if "*" in listed else ",".join(dict.fromkeys(filter(None, listed)))
    return dict.fromkeys(("NO_PROXY", "no_proxy"), hosts)


def is_on_this_machine(endpoint: str) -> bool:
    import ipaddress
    from urllib.parse import urlsplit

    host = urlsplit(endpoint).hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified
