import os
import time

import pytest

from changeover.handoff import changed_files
from changeover.handoff.changed_files import changed_between, changed_during, take_snapshot


def snapshot(project):
    return take_snapshot(str(project.root), time.time())


def changed_since(project, before):
    return changed_between(before, snapshot(project), time.time())


def test_every_kind_of_change_is_found_and_the_users_earlier_work_is_not(project):
    project.commit(edited="1", deleted="1", reverted="1", mine="1", twice="1")
    for name in ("reverted", "mine", "twice", "untracked"):
        project.write(name, "22")
    before = snapshot(project)
    for name in ("edited", "twice", "new/file", "committed"):
        project.write(name, "333")
    os.remove("deleted")
    project.git("checkout", "reverted")
    project.git("add", "committed", "mine")
    project.git("commit", "-m", "More")
    expected = ["committed", "deleted", "edited", "new/file", "reverted", "twice"]
    assert changed_since(project, before) == expected


@pytest.mark.parametrize("has_git", [True, False])
def test_a_folder_without_a_commit_is_compared_too(project, has_git):
    if has_git:
        project.git("init")
    project.write("kept", "1")
    project.write("deleted", "1")
    before = snapshot(project)
    os.remove("deleted")
    project.write("src/new", "1")
    assert changed_since(project, before) == ["deleted", "src/new"]


def test_what_the_next_agent_wrote_before_the_snapshot_was_taken_is_its_own(project):
    project.commit()
    first, switched_at = snapshot(project), time.time() - 5
    project.write("quick", "1")
    second = take_snapshot(str(project.root), switched_at)
    assert changed_between(first, second, switched_at) == []
    assert changed_since(project, second) == ["quick"]


def test_a_huge_folder_outside_git_is_not_walked(project, monkeypatch):
    monkeypatch.setattr(changed_files, "_MOST_ENTRIES_OUTSIDE_GIT", 1)
    project.write("one", "")
    project.write("two", "")
    assert snapshot(project) is None
    assert changed_during(str(project.root), 0, time.time()) == []
