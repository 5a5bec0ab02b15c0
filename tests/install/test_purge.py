"""The places in `storage.layout` are found by reflection, so a new one fails here until it is purged."""

import inspect
import os
from pathlib import Path

import pytest

from changeover.install.purge import purge
from changeover.project.workspace import Workspace
from changeover.state import layout
from changeover.state.layout import Layout, unique_name
from changeover.system.files import write_atomically

NAME = unique_name("sample")
NOT_STATE = {"config_file", "project_config_file", "state_folder"}
PLACES = [
    name
    for name in [*vars(layout), *vars(Layout)]
    if name.endswith(("_file", "_folder")) and not name.startswith("_") and name not in NOT_STATE
]
# What the folders hold that have no `_file` of their own.
CONTENTS = {
    "project_folder": layout.SUMMARY_FILE,
    "projects_folder": f"{NAME}/{layout.MANIFEST_FILE}",
    "handoffs_folder": f"first/{layout.PROMPT_FILE}",
    "runs_folder": "first/run.json",
}


def write_sample(name, state):
    place = getattr(state if name in vars(Layout) else layout, name)
    path = place(*[NAME for _ in inspect.signature(place).parameters]) if callable(place) else place
    if name.endswith("_folder"):
        path = os.path.join(path, CONTENTS.get(name, f"{NAME}.json"))
    write_atomically(path, "{}")


@pytest.mark.parametrize("name", PLACES)
def test_each_kind_of_state_is_purged_even_when_alone(name):
    workspace = Workspace()
    write_sample(name, workspace.layout)
    purge(workspace)
    assert not os.path.exists(workspace.layout.state)
    assert not os.path.exists(layout.cache_folder())


def test_state_that_another_projects_entry_moved_is_purged():
    other, state = Path.home() / "other", Path.home() / "moved"
    other.mkdir()
    write_atomically(layout.config_file(), "projects: {~/other: {paths: {context_dir: ~/moved}}}")
    write_sample("notes_file", Workspace(str(other)).layout)
    assert state.exists()
    purge(Workspace())
    assert not state.exists()
