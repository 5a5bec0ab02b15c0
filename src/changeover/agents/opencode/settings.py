"""`init` puts nothing into OpenCode. A plugin makes each start wait for npm: 70 s when offline (1.19.5)."""

from changeover.agents.engine.setup import Edit, Json


def edits(home: str, project: str | None) -> list[Edit]:
    return []


def sample_payload(event: str | None, folder: str) -> Json:
    return {}
