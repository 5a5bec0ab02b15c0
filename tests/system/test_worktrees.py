import shutil
import subprocess

import pytest

from changeover.project.workspace import Workspace
from changeover.state.layout import Layout, state_folder
from changeover.system.worktrees import project_root

pytestmark = pytest.mark.skipif(shutil.which("git") is None, reason="needs git")


def git(folder, *arguments):
    folder.mkdir(parents=True, exist_ok=True)
    identity = ["-c", "user.name=Dev", "-c", "user.email=dev@example.com"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)
    return folder.resolve()


def test_a_subfolder_belongs_to_its_repository_or_linked_worktree(tmp_path):
    shop = git(tmp_path / "shop", "init")
    git(shop, "commit", "--allow-empty", "-m", "Start")
    git(shop, "worktree", "add", "trees/vat")
    assert project_root(str(shop / "src/cart")) == str(shop)
    assert project_root(str(shop / "trees/vat/src")) == str(shop / "trees/vat")


def test_a_repository_in_the_home_folder_is_the_project_of_that_folder_alone(isolated_home):
    home = git(isolated_home, "init")
    shop = git(home / "code/shop", "init")
    assert project_root(str(home / "scratch/a")) == str(home / "scratch/a")
    assert project_root(str(home)) == str(home)
    assert project_root(str(shop / "src")) == str(shop)


def test_a_repository_around_the_home_folder_holds_only_what_is_outside_it(tmp_path, monkeypatch):
    top = git(tmp_path, "init")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(top / "home"))
    assert project_root(str(top / "home/scratch")) == str(top / "home/scratch")
    assert project_root(str(top / "homework")) == str(top)


@pytest.mark.parametrize("content", [None, b"", b"gitdir: ../gone\n", b"gitdir: \0\xff"])
def test_an_empty_or_broken_marker_makes_no_project(tmp_path, content):
    work = git(tmp_path, "init") / "work"
    work.mkdir()
    if content is None:
        (work / ".git").mkdir()
    else:
        (work / ".git").write_bytes(content)
    assert project_root(str(work / "a")) == str(work / "a")
    assert project_root(str(work)) == str(work)


def test_state_kept_for_a_dotfiles_repository_still_opens_in_the_home_folder(isolated_home):
    home = git(isolated_home, "init")
    assert Workspace(str(home)).layout == Layout(state=state_folder(None), root=str(home))
