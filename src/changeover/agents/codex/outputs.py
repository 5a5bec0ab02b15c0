"""How a command ended, from the text that Codex showed the model."""

import re
from functools import cache

from msgspec import Struct

from changeover.agents.codex.records import OUTCOME
from changeover.storage.stream import decode

_REFUSALS = (
    "patch rejected",
    "apply_patch verification failed",
    "failed ",
    "execution error",
    "exec command rejected",
    "exec_command failed",
)


class Output(Struct, gc=False):
    text: str
    failed: bool = False
    exit_code: int | None = None
    running_as: str | None = None
    """The id by which the model polls a command that has not ended."""

    @property
    def patched(self) -> bool:
        """Whether this is the output of a patch that applied."""
        return self.exit_code == 0 or (self.exit_code is None and self.text.startswith(("Success", "Done")))


def parse_output(text: str) -> Output:
    """JSON up to 0.39 and in code mode, `Exit code:` in 0.66, and `Process exited` from `exec_command`."""
    if header := _header().match(text):
        code = int(header["code"]) if header["code"] else None
        return Output(text[header.end() :] if code else "", bool(code), code, header["session"])
    if text.startswith("{") and (outcome := decode(text, OUTCOME)):
        code = (outcome.metadata or outcome).exit_code
        return Output(outcome.output, bool(code), code)
    return Output(text, failed=text.startswith(_REFUSALS))


@cache
def _header() -> re.Pattern[str]:
    return re.compile(
        r"(?:(?:Command|Chunk ID|Wall time): .*\n){0,3}"
        r"(?:(?:Exit code:|Process exited with code) (?P<code>-?\d{1,10})"
        r"|Process running with session ID (?P<session>\w+))"
        r"(?:\n(?:Wall time|Original token count|Total output lines): .*){0,3}(?:\nOutput:)?\n?"
    )
