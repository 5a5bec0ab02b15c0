"""Stand-ins for outside programs, and the real command line to run beside them."""

import json
import os
import subprocess
import sys
from pathlib import Path

from changeover.storage.layout import config_file


def install_script(folder, name, source):
    """Put a Python program called `name` into `folder`."""
    folder.mkdir(exist_ok=True)
    script = folder / name
    script.write_text(f"#!{sys.executable}\n{source}", encoding="utf-8")
    script.chmod(0o755)
    if os.name == "nt":
        script.with_suffix(".cmd").write_text(f'@"{sys.executable}" "{script}" %*\n', encoding="utf-8")


def write_config(**config):
    path = Path(config_file())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(config), encoding="utf-8")


def changeover(*args, status=0, stdin=""):
    command = [sys.executable, "-m", "changeover", *args]
    result = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8")
    assert result.returncode == status, result.stdout + result.stderr
    return result
