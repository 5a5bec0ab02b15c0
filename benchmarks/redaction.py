"""Score the redactor on made-up, model-labelled cases: `uv run python -m benchmarks redaction`.

Each file in `redaction_sets` has a `# secret` and a `# keep` section, with one case on each line. The value
under test stands in ⟦brackets⟧. `⏎` is a line end, `⇥` a tab, and `«a20»` is filled with random characters.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

from benchmarks.timing import print_table
from changeover.redaction.secrets import redact
from tests.redaction.fakes import fill

SETS = sorted(Path(__file__).with_name("redaction_sets").glob("*.txt"), key=lambda path: int(path.stem))
DRAWS = 10  # Each set is scored this many times, with other random characters.
LEAKED_CHARS = 6


@dataclass(frozen=True)
class Case:
    shape: str
    is_secret: bool

    def is_handled(self, draw: int = 0) -> bool:
        """Whether no piece of a secret is left, or a value to keep is left whole."""
        text = fill(self.shape, Random(f"{draw}{self.shape}")).replace("⏎", "\n").replace("⇥", "\t")
        before, value, after = text.replace("⟧", "⟦").split("⟦")
        redacted = redact(before + value + after)
        if not self.is_secret:
            return value in redacted
        starts = range(max(1, len(value) - LEAKED_CHARS + 1))
        pieces = (value[start : start + LEAKED_CHARS] for start in starts)
        return not any(piece in redacted and piece not in before + after for piece in pieces)


def cases_in(path: Path) -> Iterator[Case]:
    is_secret = True
    for line in path.read_text(encoding="utf-8").splitlines():
        if line in ("# secret", "# keep"):
            is_secret = line == "# secret"
        else:
            yield Case(line, is_secret)


def measure() -> None:
    columns: dict[str, dict[str, str]] = {"Secrets missed": {}, "Needed values removed": {}}
    for path in SETS:
        for column, is_secret in zip(columns.values(), (True, False), strict=True):
            cases = [case for case in cases_in(path) if case.is_secret == is_secret]
            wrong = sum(not case.is_handled(draw) for case in cases for draw in range(DRAWS))
            column[path.stem] = f"{wrong / DRAWS:.1f} of {len(cases)}"
    print_table("Set", columns)
