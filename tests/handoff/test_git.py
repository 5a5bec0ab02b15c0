import os
import sys
import time

import pytest

from changeover.handoff.git import read_repository

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs a shell, or odd file names")


def read(project):
    return read_repository(str(project.root), with_diff=True)


def test_staged_unstaged_and_untracked_changes_are_told_apart(project):
    project.commit(staged="a\n", unstaged="b\n", gone="c\n", old="d\n")
    for name in ("staged", "unstaged", "new folder/naïve.txt"):
        project.write(name, f"new {name}\n")
    os.remove("gone")
    project.git("add", "staged")
    project.git("mv", "old", "moved")
    repository = read(project)
    assert repository.changes == {
        "staged": "modified, staged",
        "unstaged": "modified, unstaged",
        "gone": "deleted, unstaged",
        "moved": "renamed, staged",
        "old": "renamed away",
        "new folder/naïve.txt": "untracked",
    }
    assert (repository.branch, repository.commits[0].split(" ", 1)[1]) == ("trunk", "Start the shop")
    assert "+new staged" in repository.diff
    assert "+new unstaged" in repository.diff


def test_a_repository_with_no_commits_shows_its_files_as_they_now_are(project):
    project.git("init")
    project.write("cart.py", "TOTAL = 1\n")
    project.git("add", ".")
    project.write("cart.py", "TOTAL = 2\n")
    assert "+TOTAL = 2" in read(project).diff


def test_no_repository_and_no_git_are_no_error(project, monkeypatch):
    assert read(project) is None
    project.commit()
    monkeypatch.setenv("PATH", "")
    assert read(project) is None


@posix_only
def test_no_monitor_or_diff_program_is_run_and_the_index_is_not_written(project):
    project.commit(code="a\n", touched="b\n", converted="", **{".gitattributes": "converted diff=x\n"})
    for key in ("core.fsmonitor", "diff.external", "diff.x.textconv", "diff.x.command", "core.pager"):
        project.git("config", key, "touch ran; cat")
    project.write("code", "z\n")
    project.write("converted", "y\n")
    os.utime("touched", (1, 1))
    index = (project.root / ".git/index").read_bytes()
    assert "+z" in read(project).diff
    assert not (project.root / "ran").exists()
    assert (project.root / ".git/index").read_bytes() == index


@posix_only
def test_odd_file_names_stay_on_their_line(project):
    project.commit()
    project.write("two\nlines\x1b[31m", "")
    assert "two\\nlines (untracked)" in project.handoff().prompt


def test_huge_changes_do_not_crowd_out_the_file_that_the_agent_edited(project):
    names = [f"a{number}.lock" for number in range(5)]
    project.commit(**dict.fromkeys([*names, "cart.py"], ""))
    for name in names:
        project.write(name, "generated line\n" * 60_000)
    project.write("cart.py", "RATE = 20\n")
    with project.session() as session:
        session.prompt("Add VAT.")
        session.edit("cart.py")
    prompt = project.handoff().prompt
    assert "+RATE = 20" in prompt
    assert len(prompt) < 10_000


@posix_only
@pytest.mark.parametrize("kind", ["clean", "process"])
def test_a_filter_in_the_repositorys_own_config_is_not_run(project, kind):
    project.commit(cart="old\n")
    project.write(".git/info/attributes", "* filter=a=b\n")
    project.git("config", f"filter.a=b.{kind}", "touch ran; cat")
    project.git("config", "filter.a=b.required", "true")
    project.write("cart", "new\n")
    assert "cart" in read(project).changes
    assert not os.path.exists("ran")


def test_a_file_that_a_shell_changed_and_committed_arrives(project):
    with project.session() as session:
        session.prompt("Generate the settings.")
    project.commit(**{"generated.ini": "[a]\n"})
    assert "```git\ngenerated.ini\n```" in project.handoff().prompt


@pytest.mark.parametrize("count", [0, 1, 4, 5, 7])
def test_the_paths_of_every_commit_since_the_task_began_are_named(project, monkeypatch, count):
    with monkeypatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
        project.commit(older="a\n")
    for number in range(count):
        project.commit(**{f"file {number}": "a\n", "twice": f"{number}\n"})

    repository = read_repository(str(project.root), with_diff=False, since=time.time() - 3600)

    expected = {f"file {number}" for number in range(count)} | ({"twice"} if count else set())
    assert sorted(repository.committed) == sorted(expected)
    assert len(repository.commits) == min(count + 1, 5)


def test_what_a_merge_brought_in_is_not_among_the_tasks_commits(project):
    project.commit(ours="a\n")
    project.git("checkout", "-b", "upstream")
    project.commit(theirs="a\n")
    project.git("checkout", "trunk")
    project.git("merge", "--no-ff", "-m", "Merge", "upstream")

    assert read_repository(str(project.root), with_diff=False, since=1).committed == ["ours"]


def test_a_detached_head_is_no_branch(project):
    project.commit()
    project.git("checkout", "--detach")
    assert read(project).branch == ""
