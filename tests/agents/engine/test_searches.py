import os
import subprocess

import pytest

from changeover.agents.engine.searches import actions_of_search


@pytest.mark.parametrize(
    ("path", "glob", "expected"),
    [
        (".", None, {"key.pem", "cart.py"}),
        ("src", None, {"cart.py"}),
        (".", "*.py", {"cart.py"}),
        (".", ".env", {".env"}),
        (".", "{.env,x}", {".env", "key.pem", "cart.py"}),
        ("build", None, {"token.txt"}),
    ],
)
def test_a_search_reads_ignored_files_only_if_it_names_them(tmp_path, path, glob, expected):
    files = (".env", "key.pem", "src/cart.py", "build/token.txt")
    for name in files:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / ".gitignore").write_text(".env\nbuild/\n", encoding="utf-8")
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)

    read = {os.path.basename(action.target) for action in actions_of_search(path, glob, str(tmp_path))}

    assert read & set(map(os.path.basename, files)) == expected
