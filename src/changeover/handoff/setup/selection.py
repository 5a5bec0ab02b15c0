"""Which parts of a set-up go to one agent, and which stay behind."""

import functools
import os
import re
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from changeover.agents.engine.enforcing import Seat
from changeover.agents.registry import Agent
from changeover.agents.setup.reading import read_setup
from changeover.agents.setup.values import Instruction, Left, Server, Setup, Skill
from changeover.config.schema import Carry
from changeover.guardrails.patterns import matches_name
from changeover.guardrails.rules import MCP_PREFIX, Guardrails, Rule
from changeover.redaction.secrets import known_secrets, redact
from changeover.redaction.terminal_text import one_line, printable

MAX_INSTRUCTION_BYTES = 400_000
MAX_SKILLS = 500
MAX_SERVERS = 50
_NAME_CHARS = 200
_ANY_TOOL = Guardrails.of([Rule("tool", "*")])


class Target(Struct, frozen=True):
    """The launch that a set-up is for."""

    agent: Agent
    seat: Seat
    guardrails: Guardrails
    is_denied: Callable[[str], bool]
    room_bytes: int = MAX_INSTRUCTION_BYTES


def select(setup: Setup, target: Target, carry: Carry, subfolders: Sequence[str] = ()) -> Setup:
    """What `target` lacks of `setup` and may be given, redacted. The rest of what it lacks is in `left`."""
    carrier, folder = target.agent.carrier, target.seat.folder
    places = carrier.places(replace(target.seat, args=carrier.arguments(target.seat.args, folder)))
    own = read_setup(places, folder, subfolders if places.reads_subfolders else (), target.is_denied)
    taken_names = {*places.taken_server_names, *(server.name for server in own.servers)}
    lacking_folders = [path for path in setup.folders if path not in own.folders]
    found = [
        *(_instructions(setup, own, target.room_bytes) if carry.instructions else ()),
        *(_skills(setup, own) if carry.skills else ()),
        *(_servers(setup, taken_names, target) if carry.mcp else ()),
        *(each for each in setup.left if each not in own.left),
    ]
    if not carrier.takes_folders:
        why = "this agent cannot be given access for one launch"
        found += [Left("folders", f"the folder {path}", why) for path in lacking_folders]
    left = (each for each in found if isinstance(each, Left) and getattr(carry, each.kind, True))
    return Setup(
        instructions=[each for each in found if isinstance(each, Instruction)],
        skills=[each for each in found if isinstance(each, Skill)],
        servers=[each for each in found if isinstance(each, Server)],
        folders=lacking_folders if carry.folders and carrier.takes_folders else [],
        left=[replace(each, what=one_line(cleaned(each.what), _NAME_CHARS)) for each in dict.fromkeys(left)],
    )


def cleaned(text: str) -> str:
    """Redact text. That is most of the work of carrying, so a run does it once, ahead of the switch."""
    text = _cleaned_before(text)
    has_newly_known_secret = any(secret in text for secret in tuple(known_secrets))
    return redact(text) if has_newly_known_secret else text


@functools.lru_cache(maxsize=4096)
def _cleaned_before(text: str) -> str:
    return printable(redact(text))


def _instructions(setup: Setup, own: Setup, room_bytes: int) -> Iterator[Instruction | Left]:
    """Yield each instruction file that the target lacks. One that does not fit is left behind whole."""
    own_files = {os.path.realpath(each.source) for each in own.instructions if os.path.isabs(each.source)}
    known = {(each.text, each.scope) for each in own.instructions}
    for each in setup.instructions:
        if os.path.realpath(each.source) in own_files or {(each.text, None), (each.text, each.scope)} & known:
            continue
        known.add((each.text, each.scope))
        if (size := len(each.text.encode("utf-8", "replace"))) > room_bytes:
            yield Left("instructions", each.source, "it is past the limit on the size of instructions")
        else:
            room_bytes -= size
            yield replace(each, text=cleaned(each.text))


def _skills(setup: Setup, own: Setup) -> Iterator[Skill | Left]:
    own_names = {skill.name for skill in own.skills}
    lacking = [skill for skill in setup.skills if skill.name not in own_names]
    for skill in lacking[:MAX_SKILLS]:
        name = one_line(skill.name, _NAME_CHARS)
        yield replace(skill, name=name, description=cleaned(skill.description))
    for skill in lacking[MAX_SKILLS:]:
        yield Left("skills", f"the skill `{skill.name}`", f"it is past the limit of {MAX_SKILLS}")


def _servers(setup: Setup, taken_names: set[str], target: Target) -> Iterator[Server | Left]:
    # Agents put these names into those of tools, which allow no other characters.
    servers = (
        replace(server, name=re.sub(r"[^\w-]", "_", server.name, flags=re.ASCII)) for server in setup.servers
    )
    lacking = [
        s for s, given in zip(servers, setup.servers, strict=True) if not {s.name, given.name} & taken_names
    ]
    refusal = target.agent.carrier.refuses_servers(target.seat) if lacking else None
    can_guard = functools.cache(
        lambda: target.agent.guard is not None and not target.agent.guard.unenforced(_ANY_TOOL, target.seat)
    )
    for count, server in enumerate(lacking):
        what = f"the MCP server `{server.name}`"
        rules = [rule for rule in target.guardrails if rule.server and matches_name(rule.server, server.name)]
        if refusal:
            yield Left("mcp", what, refusal)
        elif count >= MAX_SERVERS:
            yield Left("mcp", what, f"it is past the limit of {MAX_SERVERS}")
        elif any(map(_denies_every_tool, rules)):
            yield Left("mcp", what, "you denied its tools")
        elif rules and not can_guard():
            yield Left("mcp", what, "this agent cannot enforce your rules about its tools")
        else:
            yield server
            # Only the home agent's credentials, which we never open, would tell whether it has a login.
            if server.url and not (server.headers or "?" in server.url):
                yield Left("mcp", f"any login to {what}", "the server itself follows")


def _denies_every_tool(rule: Rule) -> bool:
    is_whole = rule.pattern in (f"{MCP_PREFIX}*", f"{MCP_PREFIX}{rule.server}__*")
    return is_whole and not (rule.asks or rule.exceptions)
