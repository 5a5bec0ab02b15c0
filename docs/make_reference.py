"""Write commands.md and config.md from the code: `uv run python docs/make_reference.py`."""

import ast
import inspect
import itertools
import json
from collections.abc import Iterator
from pathlib import Path

import msgspec

from changeover.agents.registry import AGENT_NAMES
from changeover.cli.table import COMMAND_NAMES, command_named
from changeover.config import schema

DOCS = Path(__file__).parent
NOTICE = "<!-- Written by make_reference.py. Change the code or that script, and run it again. -->"

COMMANDS_OPENING = """\
Results go to stdout, and everything else to stderr. In JSON, times are epoch seconds and an unknown figure
is `null`.

| Exit status | Means |
|---|---|
| 0 | Done |
| 1 | Failed |
| 2 | Wrong call |
| 75 | Every model is out of quota |
| Any other | From a run: the agent's own, or 128 plus the signal that ended it |
"""
CONFIG_OPENING = """\
The config is `changeover/config.yaml` under `$XDG_CONFIG_HOME` (by default `~/.config`). Every key is
optional. `changeover config --edit` opens it, and `changeover config --show` prints what is in force here.

```yaml
models:
  primary: opus                  # an agent, or a well-known name that implies one
  secondary: {name: codex, args: [--search]}
  work: {cli: claude, env: {CLAUDE_CONFIG_DIR: ~/.claude-work}}    # a second account
thresholds: {switch_to_secondary: 90}
notifications: {channel: desktop}
projects:
  ~/code/shop: {limits: {mode: ask}}
```

On the command line, a model goes by its name, its agent's name, or a well-known name with or without a
version (`opus`, `opus-4.5`, `gpt5`). If the config names accounts of that agent, these reach only those, and
are refused if the account is disabled. Any other name, such as `claude-work`, must be in the config.

A project's own `.changeover/config.yaml` can arrive with a cloned repository, so it may set only
`thresholds`, `context` and `handoff_extraction`. It overrides your file, and your entry under `projects`
overrides both. It cannot raise what you set under `handoff_extraction`. Nothing in it stops a command or a
hook: any other section, an unknown key or a wrong value is ignored, and so is the whole file if it is not
YAML. `run` says so as it starts, and so does `doctor`.
A running `run` keeps the config that it started with.

An entry under `projects` also holds in that repository's linked worktrees, except for `paths.context_dir`.
An entry for a worktree's own path overrides it.

`~`, `$NAME` and `${NAME}` are expanded in `paths.context_dir` and in the paths in a model's `env`. Other
values there, such as keys and passwords, stay as written.
"""
CONFIG_CLOSING = """\
## Environment

| Variable | Does |
|---|---|
| `CHANGEOVER_CONFIG_HOME` | The folder that holds `config.yaml` |
| `CHANGEOVER_STATE_HOME` | The state folder. It outranks `paths.context_dir` |
| `CHANGEOVER_DISABLE` | Silences our hooks and status line |
| `CHANGEOVER_WINDOW` | Overrides the context size, as in `200000` or `200k` |
| `NO_COLOR` | No colour in any output |
| `CLAUDE_CONFIG_DIR`, `CODEX_HOME`, `GEMINI_CLI_HOME`, `GROK_HOME` | Each agent's own folder |
| `COPILOT_HOME`, `PI_CODING_AGENT_DIR`, `OPENCLAW_STATE_DIR` | The same |
"""


def commands_page() -> str:
    sections = []
    for name in (name for name in COMMAND_NAMES if name not in AGENT_NAMES[1:]):
        title = ", ".join(AGENT_NAMES) if name in AGENT_NAMES else name
        sections.append(f"## {title}\n\n```\n{command_named(name).parser().format_help()}```\n")
    return "\n".join([f"# Commands\n\n{NOTICE}\n", COMMANDS_OPENING, *sections])


def config_page() -> str:
    heading = "| Key | Default | Means |\n|---|---|---|"
    keys = "\n".join(["## Keys\n", heading, *_rows(schema.Config, "")])
    model_keys = "\n".join(["## A model's keys\n", heading, *_rows(schema.ModelEntry, "")])
    return "\n".join(
        [f"# Config\n\n{NOTICE}\n", CONFIG_OPENING, f"{keys}\n", f"{model_keys}\n", CONFIG_CLOSING]
    )


def _rows(section: type[msgspec.Struct], prefix: str) -> Iterator[str]:
    body = ast.parse(inspect.getsource(section)).body[0].body
    sentences = {
        key.target.id: " ".join(following.value.value.split())
        for key, following in itertools.pairwise(body)
        if isinstance(key, ast.AnnAssign) and isinstance(following, ast.Expr)
    }
    for name, default in msgspec.structs.asdict(section()).items():
        if isinstance(default, msgspec.Struct):
            yield from _rows(type(default), f"{prefix}{name}.")
        else:
            yield f"| `{prefix}{name}` | `{json.dumps(default)}` | {sentences[name]} |"


PAGES = {"commands.md": commands_page, "config.md": config_page}

if __name__ == "__main__":
    for file, page in PAGES.items():
        (DOCS / file).write_text(page(), encoding="utf-8", newline="\n")
