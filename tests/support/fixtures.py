"""Fixtures for tests that drive the real agents."""

import os
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from changeover.demo.clis import install
from changeover.demo.home import throwaway_home
from changeover.system.locks import Lock
from tests.support.desk import Desk
from tests.support.logins import LOGINS
from tests.support.rehearsal import Rehearsal
from tests.support.subscriptions import ChatGpt, ClaudePlan
from tests.support.terminal import open_terminal

# Read now, before a test's environment is scrubbed.
GIVEN_CLIS = os.environ.get("CHANGEOVER_TEST_CLIS")
# pi needs a newer Node.js than many systems have. This one lands beside the agents, so first on their PATH.
NODE = {"node": "22.24.0"}


def require(program):
    if shutil.which(program) is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"this test needs {program}, which is not on PATH")


@pytest.fixture(scope="session")
def clis(pytestconfig):
    """The folder with the pinned agents: $CHANGEOVER_TEST_CLIS, or else installed once in the checkout."""
    if os.name == "nt":
        pytest.skip("the scripted models ask the real agents for POSIX commands")
    if GIVEN_CLIS:
        return Path(GIVEN_CLIS).resolve()
    require("npm")
    cache = pytestconfig.rootpath / ".clis_cache"
    with Lock(str(cache / "install"), patience_seconds=1800):  # every worker comes here
        return install(LOGINS, cache, NODE)


@pytest.fixture
def rehearsal(clis):
    """A `Rehearsal` in which every agent is logged in to a scripted model of its own."""
    with throwaway_home(LOGINS, clis=clis, projects=("shop", "blog"), logins=LOGINS) as home:
        # Copilot CLI unpacks 235 MB of itself, which would otherwise happen in every home.
        home.env["COPILOT_PKG_CACHE_HOME"] = str(clis.parent / ".copilot")
        yield Rehearsal(home)


@pytest.fixture
def chatgpt(rehearsal):
    """The rehearsal's Codex is logged in to a ChatGPT plan. Ask for this before a terminal."""
    require("openssl")
    with ExitStack() as cleanup:
        yield ChatGpt(rehearsal, cleanup)


@pytest.fixture
def claude_plan(rehearsal):
    """The rehearsal's Claude Code has a login of its own, which it refreshes and can ask about."""
    require("openssl")
    if sys.platform == "darwin":
        pytest.skip("Claude Code would keep this login in the Keychain")
    with ExitStack() as cleanup:
        yield ClaudePlan(rehearsal, cleanup)


@pytest.fixture
def new_terminal(rehearsal):
    """A function that opens a `Terminal` with the rehearsal's environment as it is at that moment."""
    require("tmux")
    with ExitStack() as cleanup:
        yield lambda cwd=rehearsal.project: cleanup.enter_context(open_terminal(rehearsal.env, cwd))


@pytest.fixture
def terminal(new_terminal):
    """A `Terminal` in the rehearsal's project."""
    return new_terminal()


@pytest.fixture
def desk(isolated_home, monkeypatch):
    """A `Desk`: the isolated home, with no real agent on PATH."""
    return Desk(monkeypatch)
