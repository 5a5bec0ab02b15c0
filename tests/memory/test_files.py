import pytest

from changeover.core.errors import UserError
from changeover.memory.files import remember


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"", b"# Memory\n\n- One\n  two\n"),
        (b"- Old", b"- Old\n- One\n  two\n"),
        (b"\xef\xbb\xbf- Old\r\n", b"\xef\xbb\xbf- Old\r\n- One\r\n  two\r\n"),
        (b"- Caf\xe9\r\n- Old", b"- Caf\xe9\r\n- Old\r\n- One\r\n  two\r\n"),
    ],
)
def test_remember_keeps_every_byte_and_the_line_endings(project, before, after):
    path = project.write("MEMORY.md", before)
    assert remember(project.workspace, "One\r\ntwo\n") == str(path)
    assert path.read_bytes() == after


def test_remember_creates_the_file_and_redacts(project):
    remember(project.workspace, "Deploy with ghp_" + "aB3x" * 9)
    assert (project.root / "MEMORY.md").read_bytes() == b"# Memory\n\n- Deploy with [REDACTED]\n"


def test_remember_uses_a_file_in_another_letter_case(project):
    path = project.write("Memory.md", "- Old\n")
    remember(project.workspace, "New")
    assert path.read_bytes() == b"- Old\n- New\n"


@pytest.mark.parametrize("target", ["../outside.md", "../absent.md", ".git/config", ".env"])
@pytest.mark.posix
def test_remember_refuses_a_link_that_it_should_not_follow(project, target):
    if "absent" not in target:
        project.write(target, "")
    (project.root / "MEMORY.md").symlink_to(target)
    with pytest.raises(UserError, match="links outside"):
        remember(project.workspace, "New")
    assert not (project.root / target).exists() or (project.root / target).read_bytes() == b""


def test_remember_refuses_to_mix_encodings(project):
    project.write("MEMORY.md", "- Old\n".encode("utf-16"))
    with pytest.raises(UserError, match="not UTF-8"):
        remember(project.workspace, "New")
