"""What a command writes into a file of secrets is in no bundle file."""

import pytest

from tests.handoff.test_denied_files import bundle, deny


def bundle_after(project, command, output=""):
    with project.session() as session:
        session.prompt("Set it up.")
        session.command(command, output, exit_code=1)
        session.cut_off(command)
    return bundle(project)


@pytest.mark.parametrize(
    "command",
    [
        "cat > .env <<'END'\nTENANT=quillfeather\nEND",
        "cat <<END >>'my app/.env.local'\nTENANT=quillfeather\nEND\nmake check",
        "echo TENANT=quillfeather>>.env",
        "printf '%s' quillfeather | sudo tee -a ~/.aws/credentials",
        "bash -lc 'echo quillfeather > tls.key'",
        "sed -i 's/^TENANT=.*/TENANT=quillfeather/' .env",
        'FILE=.env; echo TENANT=quillfeather > "$FILE"',
        "apply_patch <<END\n*** Begin Patch\n*** Add File: .env\n+TENANT=quillfeather\n*** End Patch\nEND",
        "Set-Content -Path .env -Value 'TENANT=quillfeather'",
    ],
)
def test_a_command_that_writes_a_file_of_secrets_is_left_out(project, command):
    text = bundle_after(project, command, "TENANT=quillfeather")
    assert "quillfeather" not in text
    assert "left out: it writes" in text


def test_it_is_left_out_when_the_file_is_denied_as_well(project):
    deny(project.root, "Read(./.env)")
    assert "quillfeather" not in bundle_after(project, "echo TENANT=quillfeather >> .env")


@pytest.mark.parametrize(
    "command",
    [
        "echo TENANT=quillfeather > .env.example",
        "cp .env.example .env && make quillfeather > log",
        "echo .env >> .gitignore && make quillfeather",
        "cat > quillfeather.js <<END\nrows.map(row => row.key)\nif (a > process.env) {}\nEND",
    ],
)
def test_a_command_that_only_mentions_one_is_shown(project, command):
    assert "quillfeather" in bundle_after(project, command)
