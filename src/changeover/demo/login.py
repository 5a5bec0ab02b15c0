"""How a real agent is logged in to a scripted model: what a login is given, and what it provides."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from changeover.demo.exchange import Dialect
from changeover.demo.script import Call, Run, Write


@dataclass(frozen=True)
class Account:
    home: Path
    """The agent's own folder goes in here."""
    is_default: bool
    """False for a second account, whose folder the agent finds only through a variable."""
    url: str
    projects: Sequence[Path]

    def write(self, path: str, content: str) -> None:
        file = self.home / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content, encoding="utf-8")


class Login(Protocol):
    @property
    def DIALECT(self) -> Dialect: ...  # noqa: N802

    def log_in(self, account: Account) -> dict[str, str]:
        """Write the agent's files so that it works with no dialog, and return the variables it needs."""

    def tool_calls(self, step: Run | Write, *, project: Path) -> Sequence[Call]:
        """The step in the agent's own tools."""
