import os
import shutil
import subprocess
import sys
from pathlib import Path

import changeover


def test_the_cache_is_used_and_never_outlives_its_source(tmp_path):
    package = tmp_path / "changeover"
    shutil.copytree(Path(changeover.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))

    def status_line():
        argv = [sys.executable, "-c", "from changeover.__main__ import main; main()", "statusline", "claude"]
        env = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.check_output(argv, input='{"session_id": "s"}', env=env, encoding="utf-8")

    assert [status_line() for _ in range(3)] == ["⚪ context unknown\n"] * 3
    (cache,) = package.glob("__pycache__/hook-path.*")
    assert b"context unknown" in cache.read_bytes()

    source = package / "hooks" / "statusline.py"
    source.write_bytes(source.read_bytes().replace(b"context unknown", b"no idea"))
    assert status_line() == "⚪ no idea\n"

    cache.write_bytes(cache.read_bytes()[:1000])
    assert status_line() == "⚪ no idea\n"
