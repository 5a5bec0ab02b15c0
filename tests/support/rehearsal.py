import json
import shutil
import subprocess

from tests.support.waiting import TIMEOUT_SECONDS


class Rehearsal:
    """A throwaway home, with ways to run programs in it.

    rehearsal.models["claude"].script(Run("make test"), Fail("usage_limit"))
    rehearsal.models["codex"].script(Say("Done."))
    result = rehearsal.changeover("run", "--headless", "--chain", "claude,codex", "Add VAT.")
    assert "Add VAT." in rehearsal.models["codex"].wait_for_request(1).text
    """

    def __init__(self, home):
        self.home = home
        self.root, self.env, self.models = home.root, home.env, home.models
        self.project, self.other_project = home.projects

    def run(self, program, *args, stdin="", env=None, cwd=None, timeout=2 * TIMEOUT_SECONDS):
        """Run a program to its end, in the project and with no terminal. `env` adds to the home's."""
        env = self.env | (env or {})
        return subprocess.run(
            [shutil.which(program, path=env["PATH"]) or program, *args],
            input=stdin,
            env=env,
            cwd=cwd or self.project,
            timeout=timeout,
            capture_output=True,
            encoding="utf-8",
        )

    def changeover(self, *args, **options):
        return self.run("changeover", *args, **options)

    def write_config(self, config):
        """Write the user's config.yaml, from YAML text or a dict."""
        path = self.root / ".config" / "changeover" / "config.yaml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(config if isinstance(config, str) else json.dumps(config), encoding="utf-8")
        return path
