"""The invocation that follows from a command line's description."""

import os

import pytest
from msgspec.structs import replace

from changeover.agents.engine.command_line import CommandLine
from changeover.agents.engine.launching import Launch
from changeover.core.errors import UserError
from changeover.core.models import Model
from changeover.core.tasks import Session
from changeover.state.layout import RunLayout

LINE = CommandLine(
    valued="--model -m --mode --format --note --id",
    optionally_valued="--resume -r",
    list_valued="--image",
    model="--model -m",
    resume="--resume -r",
    continue_latest="-c",
    first_launch_only="--image",
    permission_options="--mode --yolo",
    permissions={"read-only": "--mode plan", "full": "--yolo"},
    read_only_when=("--mode plan",),
    print_mode="-p",
    output_format="--format",
    headless_arguments="-p --format json",
)
SESSION = Session(agent="toy", id="s1", path="")


@pytest.fixture
def start(tmp_path):
    def invocation(args="", line=LINE, model_id=None, headless=False, **fields):
        launch = Launch(
            model=Model(name="toy", agent="toy", account="toy", model_id=model_id),
            executable="toy",
            folder=os.getcwd(),
            env={},
            files=RunLayout(folder=str(tmp_path)),
            headless=headless,
            args=args.split(),
            **fields,
        )
        return line.invocation(launch, line.arguments(launch))

    return invocation


@pytest.mark.parametrize(
    ("args", "fields", "expected"),
    [
        ("", {"model_id": "big"}, "--model big"),
        ("-msmall", {"model_id": "big"}, "-msmall"),
        ("-c --image a.png", {}, "-c --image a.png"),
        ("-c --image a.png b.png --fast", {"resume": SESSION}, "--fast --resume s1"),
        ("-r --fast -rold --resume=old -r old", {"resume": SESSION}, "--fast --resume s1"),
        ("--note -right", {"resume": SESSION}, "--note -right --resume s1"),
        ("--yolo --mode=ask", {"permissions": "read-only"}, "--mode plan"),
        ("-p --format text --fast", {"headless": True}, "-p --format json --fast"),
    ],
)
def test_users_arguments_are_edited_for_the_launch(start, args, fields, expected):
    assert start(args, **fields).argv == ["toy", *expected.split()]


def test_values_are_read_however_they_are_attached():
    line = replace(LINE, valued="-x -xt", list_valued="--image")
    args = ["-xt", "a", "-xb", "--image", "c", "d", "-xt=e", "-x", "f", "--image=g"]

    assert [line.values(args, name) for name in ("-xt", "-x", "--image")] == [
        ["a", "e"],
        ["b", "f"],
        ["c", "d", "g"],
    ]


def test_level_of_permissions_that_the_agent_lacks_is_refused(start):
    with pytest.raises(UserError, match="toy cannot be held to `edit`"):
        start(permissions="edit")


def test_read_only_mode_is_seen_in_the_users_own_arguments(start):
    assert start("--mode=plan").stays_read_only
    assert not start("--mode plan --mode ask").stays_read_only


def test_new_session_is_named_unless_the_user_chose_one(start):
    line = replace(LINE, new_session="--id")
    started = start("-c", line, handoff="So far.")

    assert started.argv[1:3] == ["--id", started.session_id]
    assert start("-c", line).session_id is None


@pytest.mark.parametrize(
    ("changes", "headless", "last_words", "stdin"),
    [
        ({}, True, ["json"], "-do it"),
        ({}, False, ["--", "-do it"], None),
        ({"prompt_option": "--note"}, False, ["--note=-do it"], None),
        ({"print_mode": "--note", "headless_prompt": "argument"}, True, ["--note=-do it"], None),
    ],
)
def test_prompt_takes_its_carrier_and_is_never_an_option(start, changes, headless, last_words, stdin):
    started = start(line=replace(LINE, **changes), headless=headless, held_prompt="-do it")

    assert (started.argv[-len(last_words) :], started.stdin) == (last_words, stdin)
