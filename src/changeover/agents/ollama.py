"""A model on an Ollama server, and whether it can take the work. Nothing here downloads one."""

import contextlib
import ipaddress
import json
from collections.abc import Mapping
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

from changeover.agents.engine.launching import LocalModel
from changeover.agents.registry import agent_named
from changeover.core.errors import UserError
from changeover.core.models import Model
from changeover.fastpath.values import count, object_at, objects_in, parse_object, text
from changeover.system.stored import Json

# For the project's instruction files, and for the reply.
_HEADROOM_TOKENS = 3_000
_ADVISED_TOKENS = 64_000
_ANSWER_SECONDS = 5.0
_MAX_ANSWER_BYTES = 16 << 20


def ready_model(model: Model, prompt_tokens: int, load_seconds: float = 120) -> LocalModel:
    """Check that the model can work on a prompt of this size, or raise a `UserError` that gives the fix.

    Ollama cuts a prompt that is too long and still answers 200, so nothing later would notice (0.24.0).
    """
    endpoint = model.endpoint or ""
    name, is_remote = _served_model(endpoint, model.model_id or model.name)
    shown = _ask(endpoint, "show", {"model": name})
    if "tools" not in (shown.get("capabilities") or ()):
        raise UserError(f"{name} cannot call tools. Choose a model for which `ollama show` lists `tools`.")
    needed = agent_named(model.agent).overhead_tokens + prompt_tokens + _HEADROOM_TOKENS
    info = object_at(shown, "model_info")
    trained = count(info.get(f"{info.get('general.architecture')}.context_length"))
    if trained and trained < needed:
        raise UserError(
            f"{name} is made for a context of {trained} tokens, and the first request needs about {needed}. "
            "Choose a model with a longer one."
        )
    if is_remote:  # It is never loaded here, and this server's default context does not apply to it.
        return LocalModel(endpoint=endpoint, name=name, context_tokens=trained or _ADVISED_TOKENS)
    size = _own_context(shown) or _loaded_context(endpoint, name, load_seconds)
    if size < needed:
        advised = max(needed, _ADVISED_TOKENS)
        raise UserError(
            f"Ollama gives {name} a context of {size} tokens, and the first request needs about {needed}. "
            + (
                f"Create it again with `PARAMETER num_ctx {advised}`."
                if _own_context(shown)
                else f"Restart Ollama with OLLAMA_CONTEXT_LENGTH={advised}."
            )
        )
    return LocalModel(endpoint=endpoint, name=name, context_tokens=min(size, trained or size))


def proxy_exemption(local: LocalModel, env: Mapping[str, str]) -> dict[str, str]:
    """The variables that keep an agent's requests to a server on this machine away from any proxy."""
    if not _is_on_this_machine(local.endpoint):
        return {}
    listed = [env.get("no_proxy"), env.get("NO_PROXY"), urlsplit(local.endpoint).hostname]
    hosts = "*" if "*" in listed else ",".join(dict.fromkeys(filter(None, listed)))
    return dict.fromkeys(("NO_PROXY", "no_proxy"), hosts)


def _is_on_this_machine(endpoint: str) -> bool:
    host = urlsplit(endpoint).hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def _served_model(endpoint: str, wanted: str) -> tuple[str, bool]:
    """The model's name with its tag, as the server lists it, and whether it runs in Ollama's cloud."""
    for entry in objects_in(_ask(endpoint, "tags").get("models")):
        name = text(entry.get("name")) or ""
        if name.lower() in (wanted.lower(), f"{wanted.lower()}:latest"):
            return name, bool(entry.get("remote_host"))
    if wanted.lower().endswith((":cloud", "-cloud")):  # It needs no pull, so it may not be listed (0.24.0).
        return wanted, True
    raise UserError(f"Ollama has no model {wanted}. Download it with `ollama pull {wanted}`.")


def _own_context(shown: Json) -> int | None:
    settings = (line.split() for line in (text(shown.get("parameters")) or "").splitlines())
    return next((int(w[-1]) for w in settings if w[:1] == ["num_ctx"] and w[-1].isdecimal()), None)


def _loaded_context(endpoint: str, name: str, load_seconds: float) -> int:
    """Load the model and return its context size. The server's default shows only for a loaded model."""
    with contextlib.suppress(UserError):
        _ask(endpoint, "generate", {"model": name}, load_seconds)  # with no prompt, it only loads
    for entry in objects_in(_ask(endpoint, "ps").get("models")):
        if entry.get("name") == name and (size := count(entry.get("context_length"))):
            return size
    raise UserError(f"Ollama did not load {name}, so its context is unknown. Try `ollama run {name}`.")


def _ask(endpoint: str, topic: str, body: Json | None = None, seconds: float = _ANSWER_SECONDS) -> Json:
    opener = build_opener(ProxyHandler({} if _is_on_this_machine(endpoint) else None))
    data = None if body is None else json.dumps(body).encode()
    request = Request(f"{endpoint}/api/{topic}", data, {"Content-Type": "application/json"})
    try:
        with opener.open(request, timeout=seconds) as response:
            answer = parse_object(response.read(_MAX_ANSWER_BYTES))
    except HTTPError as error:
        error.close()
        answer = None
    except (OSError, HTTPException):
        raise UserError(f"Ollama does not answer at {endpoint}. Start it with `ollama serve`.") from None
    if answer is None:
        raise UserError(f"{endpoint} does not answer /api/{topic} as Ollama does. Check the `endpoint`.")
    return answer
