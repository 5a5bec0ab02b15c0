"""A state folder that is full, read-only, damaged, or written by many at once."""

import json
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from changeover.project.workspace import Workspace
from changeover.state.memo import load_memo
from tests.support.desk import COMMAND, Rollout
from tests.support.story import TASK

MOUNT, UMOUNT = shutil.which("mount"), shutil.which("umount")
COLLECTIONS = ("limits", "payers", "sessions")


def retyped(path):
    def wrong(value):
        return 7 if isinstance(value, str | list | dict) else "seven"

    fields = json.loads(path.read_bytes())
    fields |= {key: wrong(value) for key, value in fields.items() if not isinstance(value, list | dict)}
    path.write_text(json.dumps(fields | {"version": 1}), encoding="utf-8")


DAMAGES = {
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:20]),
    "empty": lambda path: path.write_bytes(b""),
    "of the wrong types": retyped,
}
OBSTRUCTIONS = {
    "a folder": lambda path: (path.unlink(), path.mkdir()),
    "a newer version": lambda path: path.write_bytes(b'{"version": 99}'),
}


@pytest.fixture
def killed(cast):
    """The state of a run that was killed while its second agent had yet to reply."""
    cast.plays(one="begin refuse fail", two="begin pause")
    with cast.paused_run() as run:
        run.kill()
        run.communicate()
    cast.plays(one="begin refuse fail", two="begin reply")
    return cast


@pytest.fixture
def small_disk(cast):
    """The state folder, on a disk of its own."""
    cast.state.mkdir(parents=True)
    mount = [MOUNT, "-t", "tmpfs", "-o", "size=1m", "tmpfs", cast.state]
    if not MOUNT or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this test needs the right to mount a tmpfs")
    yield cast.state
    subprocess.run([UMOUNT, "--lazy", cast.state], check=True)


@contextmanager
def full(folder):
    with pytest.raises(OSError, match="No space"):
        (folder / "ballast").write_bytes(bytes(2 << 20))
    yield "No space left"
    (folder / "ballast").unlink()


@contextmanager
def read_only(folder):
    """Root ignores permissions, but not a read-only view of the disk."""
    subprocess.run([MOUNT, "--bind", "-o", "ro", folder, folder], check=True)
    try:
        yield "Read-only file system"
    finally:
        subprocess.run([UMOUNT, "--lazy", folder], check=True)


def each_document(cast):
    """Every kind of JSON file in turn, each time in the state as it was at first."""
    folders = (cast.state, Path.home() / "two")
    pristine = {folder: shutil.copytree(folder, Path.home() / "pristine" / folder.name) for folder in folders}
    paths = (path for path in sorted(cast.state.rglob("*.json")) if "handoffs" not in path.parts)
    for path in {path.parent if path.parent.name in COLLECTIONS else path: path for path in paths}.values():
        yield path
        for folder, copy in pristine.items():
            shutil.rmtree(folder)
            shutil.copytree(copy, folder)


@pytest.mark.parametrize("damage", DAMAGES)
def test_pickup_delivers_the_prompt_whichever_file_is_damaged(killed, damage):
    for path in each_document(killed):
        DAMAGES[damage](path)

        result = killed.call("pickup")

        assert result.stdout == "Done.\n", (path, result.stderr)
        assert killed.launches()[-1]["given"].endswith(TASK), path


@pytest.mark.parametrize("obstruction", OBSTRUCTIONS)
def test_a_file_that_cannot_be_replaced_is_named_and_the_prompt_is_kept(killed, obstruction):
    for path in each_document(killed):
        OBSTRUCTIONS[obstruction](path)

        result = killed.call("pickup")

        if result.returncode:
            assert path.name in result.stderr.splitlines()[-1]
            named = path if path.exists() else next(killed.state.rglob(path.name))  # its run has moved
            (named.rmdir if named.is_dir() else named.unlink)()
            result = killed.call("pickup")
        assert result.stdout == "Done.\n", (path, result.stderr)
        assert killed.launches()[-1]["given"].endswith(TASK), path


def test_a_session_that_was_killed_before_its_first_reply_gets_the_whole_handoff(cast):
    cast.plays(one="begin reply refuse fail", two="begin pause")
    with cast.paused_run() as run:
        run.kill()
        run.communicate()
    cast.plays(one="fail", two="begin reply")

    assert cast.call("pickup").stdout == "Done.\n"
    assert TASK in cast.launches()[-1]["given"]


def test_refusals_that_cannot_be_recorded_do_not_go_round(cast):
    cast.plays(one="begin pause refuse fail", two="begin refuse fail")

    with cast.paused_run() as run:
        shutil.rmtree(cast.state / "limits", ignore_errors=True)
        (cast.state / "limits").touch()

    assert (run.returncode, cast.launched()) == (75, ["one", "two"])


@pytest.mark.parametrize("fault", [full, read_only])
def test_a_disk_that_fails_before_a_switch_is_told_and_pickup_goes_on(cast, small_disk, fault):
    cast.plays(one="begin pause refuse fail", two="begin reply")

    with ExitStack() as faults:
        with cast.paused_run() as run:
            words = faults.enter_context(fault(small_disk))
        too_soon = cast.call("pickup")

    assert (run.returncode, cast.launched()) == (1, ["one"])
    assert f"one hit its usage limit, but the work was not moved: {words}" in run.told.splitlines()[-1]
    assert (too_soon.returncode, too_soon.stderr.count("\n"), words in too_soon.stderr) == (1, 1, True)
    assert cast.call("pickup").stdout == "Done.\n"
    assert cast.launches()[-1]["given"].count(TASK) == 1


@pytest.mark.parametrize("fault", [full, read_only])
def test_when_the_disk_fails_hooks_let_the_agent_work(small_disk, fault):
    with fault(small_disk):
        hook = start_hook(Rollout().reply(1000, used_percent=97), "UserPromptSubmit", prompt="Go on.")

        assert (*hook.communicate(), hook.returncode) == (b"", b"", 0)


def test_hooks_that_write_at_once_lose_nothing(cast):
    rollouts = [Rollout(f"{number:04}").reply(1000, used_percent=10 + number) for number in range(12)]
    names = [f"subagent-{number}" for number in range(12)]

    hooks = [start_hook(rollout, "Stop") for rollout in rollouts]
    hooks += [start_hook(rollouts[0], "SubagentStart", agent_id=name) for name in names]

    assert {(*hook.communicate(), hook.returncode) for hook in hooks} == {(b"", b"", 0)}
    workspace = Workspace()
    assert sorted(load_memo(workspace.layout, "codex", "0000").background) == sorted(names)
    assert workspace.ledger.load(workspace.model_named("codex").account).windows[0].used_percent == 21


def start_hook(rollout, event, **fields):
    session = {"session_id": rollout.session.id, "transcript_path": rollout.session.path}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    hook = subprocess.Popen([*COMMAND, "hook", "codex"], **pipes)
    with hook.stdin:
        hook.stdin.write(json.dumps({"hook_event_name": event, **session, **fields}).encode())
    hook.stdin = None
    return hook
