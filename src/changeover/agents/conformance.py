"""For mypy alone: each adapter's modules satisfy the protocols. The registry loads them by name."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from changeover.agents.protocols import Launcher, Live, Setup, Transcripts

    def _adapter(live: Live, transcripts: Transcripts, launcher: Launcher, setup: Setup) -> None: ...

    def _claude() -> None:
        from changeover.agents.claude import launch, live, settings, transcript

        _adapter(live, transcript, launch, settings)

    def _codex() -> None:
        from changeover.agents.codex import launch, live, settings, transcript

        _adapter(live, transcript, launch, settings)

    def _gemini() -> None:
        from changeover.agents.gemini import launch, live, settings, transcript

        _adapter(live, transcript, launch, settings)

    def _grok() -> None:
        from changeover.agents.grok import launch, live, settings, transcript

        _adapter(live, transcript, launch, settings)

    def _cursor() -> None:
        from changeover.agents.cursor import launch, live, settings, transcript

        _adapter(live, transcript, launch, settings)

    def _opencode() -> None:
        from changeover.agents.opencode import launch, live, settings, transcript

        _adapter(live, transcript, launch, settings)

    def _openclaw() -> None:
        from changeover.agents.openclaw import launch, live, settings, transcript

        _adapter(live, transcript, launch, settings)
