"""One folder under two names, as macOS has them: through a link, and with an accent composed or loose."""

import json
import sys

import pytest

from changeover.agents.claude.transcript import SESSIONS
from changeover.state.layout import unique_name
from changeover.system.worktrees import project_root

COMPOSED, LOOSE = "caf\u00e9s", "cafe\u0301s"

pytestmark = pytest.mark.posix


@pytest.fixture(autouse=True)
def macos(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")


def test_a_project_has_one_state_folder(tmp_path):
    (tmp_path / "private").mkdir()
    (tmp_path / "var").symlink_to("private")
    folders = (tmp_path / "var" / COMPOSED, tmp_path / "private" / LOOSE)
    assert len({unique_name(project_root(str(folder))) for folder in folders}) == 1


def test_session_filed_under_composed_accents_is_found_from_loose_ones(tmp_path):
    folder = str(tmp_path / COMPOSED)
    slug = "".join(char if char.isascii() and char.isalnum() else "-" for char in folder)
    path = tmp_path / "projects" / slug / "one.jsonl"
    path.parent.mkdir(parents=True)
    record = {"type": "user", "uuid": "1", "cwd": folder, "message": {"role": "user", "content": "Add VAT."}}
    path.write_text(json.dumps(record) + "\n", encoding="utf-8")

    assert [session.id for session in SESSIONS.find_sessions(str(tmp_path), str(tmp_path / LOOSE))] == ["one"]
