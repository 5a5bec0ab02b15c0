"""The handoff shows no more of a repository than git itself would, and nothing of another one."""

import os
import shutil

import pytest

from changeover.handoff.git import read_repository

SALARY = "lead: 184000\n"


def read(root):
    return read_repository(str(root), with_diff=True)


@pytest.fixture
def encrypted(project):
    """A repository that stores `salaries` through a filter of its own, as git-crypt sets one up."""
    project.git("init", "-b", "trunk")
    project.git("config", "filter.crypt.clean", "base64")
    project.write("salaries", SALARY)
    os.utime("salaries", (1000, 1000))
    project.commit(cart="old\n", **{".gitattributes": "salaries filter=crypt\n"})
    project.write("cart", "newer\n")
    return project


@pytest.mark.posix
@pytest.mark.parametrize(
    ("change", "called"),
    [
        (lambda project: os.utime("salaries", (2000, 2000)), "touched, not compared"),
        (lambda project: os.utime(".git/index", (1000, 1000)), None),  # git then distrusts the file's time
        (lambda project: project.write("salaries", f"{SALARY}intern: 1\n"), "modified, unstaged"),
        (lambda project: project.git("mv", "salaries", "pay"), "renamed away"),
        (lambda project: os.remove("salaries"), "deleted, unstaged"),
    ],
)
def test_a_file_that_git_encrypts_is_never_shown_nor_called_modified_without_cause(encrypted, change, called):
    change(encrypted)
    repository = read(encrypted.root)
    assert repository.changes.get("salaries") == called
    assert "184000" not in repository.diff
    assert "+newer" in repository.diff


@pytest.mark.posix
def test_the_users_own_filter_is_applied_unless_the_repository_adds_a_program_to_it(project):
    project.git("config", "--global", "filter.lfs.clean", "grep -v output")
    project.commit(notebook="a\n", **{".gitattributes": "notebook filter=lfs\n"})
    project.write("notebook", "code\noutput\n")
    assert read(project.root).diff.endswith("-a\n+code")
    project.git("config", "lfs.extension.x.clean", "touch ran")
    assert read(project.root).diff == ""


@pytest.mark.parametrize(
    ("attribute", "setting"),
    [
        ("-diff", ()),
        ("binary", ()),
        ("diff=x", ("diff.x.binary", "true")),
        ("diff=x", ("diff.x.textconv", "cksum")),
        ("diff=x", ("--global", "diff.x.textconv", "cksum")),
        ("diff=x", ("diff.x.command", "true")),
        ("!diff", ("diff.default.textconv", "cksum")),
    ],
)
def test_text_that_git_diff_would_not_print_is_not_shown(project, attribute, setting):
    project.commit(salaries="", cart="", **{".gitattributes": f"salaries {attribute}\ncart diff=python\n"})
    if setting:
        project.git("config", *setting)
    project.write("salaries", SALARY)
    project.write("cart", "new\n")
    repository = read(project.root)
    assert "184000" not in repository.diff
    assert "+new" in repository.diff
    assert repository.changes["salaries"] == "modified, unstaged"


@pytest.mark.parametrize("flag", ["--skip-worktree", "--assume-unchanged"])
def test_a_local_change_that_git_was_told_to_overlook_is_not_shown(project, flag):
    project.commit(salaries="")
    project.write("salaries", "staged\n")
    project.git("add", "salaries")
    project.git("update-index", flag, "salaries")
    project.write("salaries", SALARY)
    assert read(project.root).diff.endswith("+staged")


@pytest.mark.parametrize(("mode", "listed"), [("no", []), ("normal", ["drafts/"])])
def test_untracked_files_are_listed_as_the_user_told_git_to(project, mode, listed):
    project.commit()
    project.git("config", "status.showUntrackedFiles", mode)
    project.write("drafts/settlement.pdf", "")
    assert list(read(project.root).changes) == listed


def test_a_broken_repository_does_not_lead_to_the_one_around_it(project):
    project.commit(salaries="")
    project.write("salaries", SALARY)
    project.git("init", "inner")
    project.write("inner/.git/HEAD", "damaged")
    assert read(project.root / "inner") is None
    shutil.rmtree("inner/.git")
    os.mkdir("inner/.git")
    assert read(project.root / "inner") is None


@pytest.mark.skipif(os.name == "nt", reason="A name on Windows holds no colon.")
def test_nor_does_it_in_a_folder_whose_name_git_would_read_as_a_list(project):
    project.commit(salaries="")
    project.write("a:b/inner/.git/HEAD", "damaged")
    assert read(project.root / "a:b/inner") is None


def test_a_repository_whose_worktree_is_elsewhere_is_not_read(project):
    project.commit()
    project.git("config", "core.worktree", str(project.home))
    assert read(project.root) is None


def test_variables_neither_redirect_git_nor_hide_its_config(project, monkeypatch, tmp_path):
    project.commit(cart="old\n", salaries="", **{".gitattributes": "salaries filter=crypt\n"})
    project.git("config", "filter.crypt.clean", "cat")
    project.git("init", str(tmp_path))
    project.write("cart", "new\n")
    project.write("salaries", SALARY)
    for name in ("GIT_DIR", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_WORK_TREE"):
        monkeypatch.setenv(name, str(tmp_path / ".git"))
    monkeypatch.setenv("GIT_CONFIG", str(tmp_path / ".git/config"))
    assert read(project.root).diff.endswith("-old\n+new")
