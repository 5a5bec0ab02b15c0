"""A throwaway home in which the real agents work against scripted models, and reach nothing else."""

import os
import subprocess
import sysconfig
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import psutil

from changeover.demo.exchange import Request, Response
from changeover.demo.login import Account, Login
from changeover.demo.logins import claude, codex
from changeover.demo.model import Model
from changeover.demo.server import serve
from changeover.system.processes import environment_of

DEMO_LOGINS: Mapping[str, Login] = {"claude": claude, "codex": codex}
CART = "TOTAL = 0\n\n\ndef add(price):\n    global TOTAL\n    TOTAL += price\n"
_GIT_CONFIG = "[user]\nname = Rehearsal\nemail = rehearsal@example.invalid\n[init]\ndefaultBranch = main\n"
_WINDOWS_ESSENTIALS = ("COMSPEC", "PATHEXT", "PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "WINDIR")


class Home:
    """A home folder with its projects, the environment to run in it, and a scripted model for each account.

    Start a program with `cwd=home.project, env=home.env`, and script `home.models[agent]`.
    """

    def __init__(
        self,
        root: Path,
        projects: Sequence[str],
        clis: Path | None,
        logins: Mapping[str, Login],
        cleanup: ExitStack,
    ) -> None:
        self.root = root
        self.projects = [root / name for name in projects]
        self.project = self.projects[0]
        self.models: dict[str, Model] = {}
        self.blocked: list[str] = []
        """The outside addresses that something tried to reach."""
        self._logins = logins
        self._cleanup = cleanup
        self.env = _environment(root, clis, proxy=cleanup.enter_context(serve(self._block)))

    def add_agent(self, agent: str) -> None:
        self.env |= self._log_in(agent, agent, self.root)

    def add_account(self, agent: str, name: str) -> dict[str, str]:
        """Set up a second account, served by `models[name]`. Returns the variables that select it."""
        return self._log_in(agent, name, self.root / "accounts" / name)

    def processes(self) -> list[psutil.Process]:
        """Every living process that was started in this home, orphans included."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                is_inside = Path(process.cwd()).is_relative_to(self.root)
                if is_inside and environment_of(process).get("HOME") == str(self.root):
                    found.append(process)
        return found

    def _log_in(self, agent: str, name: str, home: Path) -> dict[str, str]:
        login = self._logins[agent]
        model = self.models[name] = Model(login.DIALECT, partial(login.tool_calls, project=self.project))
        url = self._cleanup.enter_context(serve(model.respond))
        return login.log_in(Account(home, home == self.root, url, self.projects))

    def _block(self, request: Request) -> Response:
        self.blocked.append(request.path)
        return Response(403, "{}")


@contextmanager
def throwaway_home(
    agents: Iterable[str],
    *,
    clis: Path | None = None,
    projects: Sequence[str] = ("shop",),
    logins: Mapping[str, Login] = DEMO_LOGINS,
) -> Iterator[Home]:
    """Make a home with these agents logged in, and git projects that they trust, each holding a `cart.py`.

    `clis` is a folder to put first on the PATH. On exit, the home's processes and files are gone.
    """
    with ExitStack() as cleanup:
        folder = tempfile.TemporaryDirectory(prefix="rehearsal-", ignore_cleanup_errors=True)
        home = Home(Path(cleanup.enter_context(folder)).resolve(), projects, clis, logins, cleanup)
        (home.root / "tmp").mkdir(mode=0o700)
        (home.root / ".gitconfig").write_text(_GIT_CONFIG, encoding="utf-8")
        for project in home.projects:
            _create_project(project, home.env)
        for agent in agents:
            home.add_agent(agent)
        try:
            yield home
        finally:
            _end_processes(home)


def _environment(root: Path, clis: Path | None, proxy: str) -> dict[str, str]:
    path = [clis, sysconfig.get_path("scripts"), os.environ.get("PATH")]
    return {
        **{name: os.environ[name] for name in _WINDOWS_ESSENTIALS if name in os.environ},
        **dict.fromkeys(("HOME", "USERPROFILE"), str(root)),
        **dict.fromkeys(("APPDATA", "LOCALAPPDATA"), str(root / "AppData")),
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP", "XDG_RUNTIME_DIR"), str(root / "tmp")),
        # Agents call their vendors whatever the model's address is. This proxy turns them away.
        **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), proxy),
        **dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1,localhost"),
        "PATH": os.pathsep.join(str(entry) for entry in path if entry),
        "GIT_CONFIG_NOSYSTEM": "1",
        "LANG": "C.UTF-8",
        "TERM": "xterm-256color",
    }


def _create_project(project: Path, env: dict[str, str]) -> None:
    project.mkdir()
    (project / "cart.py").write_text(CART, encoding="utf-8")
    for args in (["init"], ["add", "."], ["commit", "--message", "Add the cart"]):
        subprocess.run(["git", *args], cwd=project, env=env, check=True, capture_output=True)


def _end_processes(home: Home) -> None:
    # A process can start another just before it ends, so look again.
    while processes := home.processes():
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
