import subprocess
from random import Random

import pytest

from changeover.redaction.files import LEFT_OUT, is_secret_file, redact_diff
from tests.redaction.fakes import key_lines, marker


@pytest.mark.parametrize(
    "path",
    [
        ".env",
        "app/.ENV.local",
        "prod.env",
        r"C:\Users\a\.npmrc",
        ".ssh/id_rsa",
        "tls.key",
        ".aws/credentials",
    ],
)
def test_a_file_of_secrets_is_known_by_its_name(path):
    assert is_secret_file(path)


@pytest.mark.parametrize(
    "path",
    [".env.example", ".env.local.sample", "id_rsa.pub", "secrets.py", "env.ts", ".env.d.ts", ".env/a.py"],
)
def test_templates_and_code_are_not_secret_files(path):
    assert not is_secret_file(path)


def diff_of(folder, before, after):
    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=folder, encoding="utf-8")

    def write(files):
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8")

    git("init", "-q")
    write(before)
    git("add", ".")
    write(after)
    return git("diff")


@pytest.mark.parametrize("name", [".env", "my app.env", "clé.pem"])
def test_a_secret_file_loses_its_hunks_and_its_neighbours_keep_theirs(tmp_path, name):
    before = {name: "A=plain\n", "a.py": "", "z.py": ""}
    after = {name: "A=ordinary\n", "a.py": "first = 1\n", "z.py": "last = 2\n"}
    redacted = redact_diff(diff_of(tmp_path, before, after))
    assert "plain" not in redacted
    assert "ordinary" not in redacted
    assert all(kept in redacted for kept in (LEFT_OUT, "+first = 1\n", "+last = 2\n"))
    assert redact_diff(redacted) == redacted


def test_a_diff_without_git_headers_is_split_into_files_too():
    diff = "--- .env\t2026\n+++ .env\t2026\n@@ -1 +1 @@\n-A=b\n+A=c\n--- a\n+++ a\n@@ -0,0 +1 @@\n+kept\n"
    assert redact_diff(diff) == diff.replace("@@ -1 +1 @@\n-A=b\n+A=c\n", LEFT_OUT)


def test_a_key_whose_markers_lie_outside_the_hunk_is_redacted(tmp_path):
    random = Random(1)
    old = [line for _ in range(4) for line in key_lines(random)[:5]]
    new = [*old[:10], key_lines(random)[0], *old[11:]]
    files = [{"a.txt": "\n".join([marker("BEGIN"), *lines, marker("END")])} for lines in (old, new)]
    redacted = redact_diff(diff_of(tmp_path, *files))
    assert not any(line[10:20] in redacted for line in old + new)
