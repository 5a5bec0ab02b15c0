"""Every config key, with its range, its default and the sentence that the manual gives it."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

Percent = Annotated[float, Meta(ge=0, le=100)]
Count = Annotated[int, Meta(ge=0)]
Channel = Literal["none", "telegram", "discord", "slack", "desktop"]

MIN_BUDGET_TOKENS = 200
RANKED_KEYS = ("primary", "secondary", "tertiary", "local")


def keys_in_order(names: list[str]) -> list[str]:
    """Choose keys under `models` that keep `names` in order. `local` is skipped, as it implies Ollama."""
    return [*RANKED_KEYS[:3][: len(names)], *names[3:]]


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A part of the config. The docstring under each key is its entry in the manual."""


class ModelEntry(Section, frozen=True):
    name: str | None = None
    """A label, for `--chain` and `switch`. `opus`, `sonnet`, `haiku` and `fable` select that model."""
    cli: str | None = None
    """The agent that runs it."""
    model: str | None = None
    """The model id to pass to the agent. Without it the agent chooses."""
    args: tuple[str, ...] = ()
    """More arguments for the agent."""
    env: dict[str, str] = field(default_factory=dict)
    """More environment variables, such as a second account's folder. Paths may use `~` and `$NAME`."""
    enabled: bool = True
    """`false` keeps the entry but sends it no work, under any name."""
    command: tuple[str, ...] = ()
    """Any other CLI, as a list of arguments in which `{prompt}` stands for the prompt."""
    provider: Literal["ollama"] | None = None
    """A local model server to point the agent at."""
    endpoint: str = "http://localhost:11434"
    """The address of that server."""
    usage_check: str = "cli"
    """`none` means that the model's CLI is never asked for its usage."""
    refusal: tuple[str, ...] = ()
    """More wordings of a usage limit. They are looked for in the model's errors, and nowhere else."""
    guardrails: Literal["enforce", "ignore"] = "enforce"
    """`ignore` sends the model work even if its agent cannot enforce what you denied to an earlier one."""


class Thresholds(Section, frozen=True):
    warn: Percent = 80
    """Tell the user when a window is this full."""
    switch_to_secondary: Annotated[float, Meta(gt=0, le=100)] = 95
    """Send the next prompt to the next model when a window is this full."""
    switch_back: Percent = 50
    """A model that was left counts as recovered below this."""
    min_switch_interval: Annotated[float, Meta(ge=0)] = 300
    """Seconds between switches. A refusal, an outage and your own `switch` do not wait for it."""


class Limits(Section, frozen=True):
    mode: Literal["auto_handoff", "ask"] = "auto_handoff"
    """At the threshold, hand off, or have the model ask the user first."""
    auto_handoff_on_hard_limit: bool = True
    """`false` writes the handoff at a refusal and only tells the user."""
    outage_seconds: Annotated[float, Meta(ge=0, le=86_400)] | None = 120
    """A turn that died of an outage is taken up within this time. `null` leaves it where it stopped."""


class Context(Section, frozen=True):
    bands: tuple[Count, Count, Count, Count] = (40_000, 90_000, 150_000, 250_000)
    """The working sets at which YELLOW, ORANGE, RED and BLACK begin. Early compaction lowers them."""
    fresh_at: Literal["red", "black"] | None = None
    """From this band on, the next prompt goes to a new session of the same model."""

    def __post_init__(self) -> None:
        if list(self.bands) != sorted(set(self.bands)):
            raise ValueError("`context.bands` must rise from left to right")


class Safety(Section, frozen=True):
    check_tasks_before_return: bool = True
    """A task noted as `in_progress` delays a return."""
    check_subagents: bool = True
    """Running subagents and background tasks delay a switch."""
    wait_if_busy: bool = True
    """`false` lets nothing delay a switch."""
    max_wait_heartbeats: Count = 10
    """Tell the user once this many prompts have passed a delayed switch."""


class UsageCache(Section, frozen=True):
    safe_ttl_ms: Count = 900_000
    """How long a reading is good for before the agent's CLI is asked again."""
    near_limit_ttl_ms: Count = 60_000
    """How long a reading is good for near a limit."""
    near_limit_percent: Percent = 75
    """A window that is this full counts as near its limit."""


class HandoffExtraction(Section, frozen=True):
    budget_tokens: Annotated[int, Meta(ge=MIN_BUDGET_TOKENS)] = 16000
    """The most that a handoff may take, counted as UTF-8 bytes / 3."""
    include_git_diff: bool = True
    """Whether the handoff shows the uncommitted diff."""
    max_diff_chars: Count = 8000
    """The most that the diff may take."""


class Carry(Section, frozen=True):
    instructions: bool = True
    """Give the next agent the instructions and the memory that the first one loads."""
    skills: bool = True
    """Give it the first agent's skills and custom commands."""
    mcp: bool = True
    """Give it the first agent's MCP servers."""
    folders: bool = True
    """Give it the folders that you added."""


class Paths(Section, frozen=True):
    context_dir: str | None = None
    """Moves the state folder. It may use `~` and `$NAME`. A relative path starts at the project's root."""
    workspace_files: tuple[str, ...] = ("AGENTS.md", "MEMORY.md", "memory/*.md")
    """The project's memory files, which every agent is shown."""


class Memory(Section, frozen=True):
    budget_tokens: Count = 3000
    """The most that the memory files may take at the start of a session."""
    retention_days: Annotated[int, Meta(ge=1)] | None = 180
    """How long `recall` keeps what was said. `null` keeps it for good."""
    semantic: bool = False
    """Merge matches by meaning into `recall`. Needs the `semantic` extra."""


class Telegram(Section, frozen=True):
    chat_id: str = ""
    """The chat to write to."""
    bot_token: str = ""
    """The token of the bot that writes. Without it, `$TELEGRAM_BOT_TOKEN` is used."""
    api_url: str = "https://api.telegram.org"
    """The Bot API server."""


class Webhook(Section, frozen=True):
    webhook_url: str = ""
    """The channel's incoming webhook."""


class Events(Section, frozen=True):
    on_switch: bool = True
    """The work moved to another model."""
    on_return: bool = True
    """The work came back."""
    on_error: bool = True
    """A launch failed, every model is spent, or an outage lasts."""
    on_threshold_warning: bool = True
    """A window passed `thresholds.warn`."""
    on_attention: bool = True
    """An agent has waited a minute for an approval or an answer."""
    on_finish: bool = True
    """Work that nobody was watching has ended."""


class Notifications(Section, frozen=True):
    enabled: bool = True
    """`false` silences every channel."""
    channel: Channel | tuple[Channel, ...] = "none"
    """`telegram`, `discord`, `slack`, `desktop`, or a list of them."""
    telegram: Telegram = Telegram()
    discord: Webhook = Webhook()
    slack: Webhook = Webhook()
    events: Events = Events()


class Config(Section, frozen=True):
    models: dict[str, str | ModelEntry] = field(default_factory=dict)
    """The chain: `primary`, `secondary`, `tertiary`, `local`, then any other keys in file order."""
    thresholds: Thresholds = Thresholds()
    limits: Limits = Limits()
    context: Context = Context()
    safety: Safety = Safety()
    usage_cache: UsageCache = UsageCache()
    handoff_extraction: HandoffExtraction = HandoffExtraction()
    carry: Carry = Carry()
    paths: Paths = Paths()
    memory: Memory = Memory()
    notifications: Notifications = Notifications()
    projects: dict[str, dict[str, Any]] = field(default_factory=dict)
    """A project's path, with any of these keys for that project and its worktrees alone."""
