import io

import pytest
from rich.console import Console

from changeover.project.workspace import Workspace
from changeover.views.drawing import bar
from changeover.views.live import area, draw_frame
from changeover.views.report import status_report
from tests.support.desk import Rollout


@pytest.mark.parametrize(("percent", "drawn"), [(0, "▁▁▁▁"), (1, "▆▁▁▁"), (99, "▆▆▆▁"), (140, "▆▆▆▆")])
def test_bar_is_empty_only_at_nothing_and_full_only_when_spent(percent, drawn):
    assert bar(percent, 4, "red").plain == drawn


def test_area_leaves_the_unknown_blank_and_shows_zero():
    assert area([None, 0, 25, 50, 75, 100], top=100, height=2) == ["    ▄█", " ▁▄███"]


@pytest.mark.parametrize(("columns", "rows"), [(60, 24), (80, 24), (80, 16), (160, 50)])
def test_live_frame_fits_the_terminal_with_nothing_cut(desk, columns, rows):
    Rollout().reply(10_000).reply(90_000, used_percent=85)
    desk.record("claude", 40, age=600)
    console = Console(file=io.StringIO(), width=columns, height=rows)
    console.print(draw_frame(status_report(Workspace()), console))
    text = console.file.getvalue()
    assert len(text.splitlines()) <= rows
    assert "codex context" in text
    assert "…" not in text
