"""Agents that crash, hang, will not start, or write what we cannot read."""

from changeover.handoff.bundle import latest_bundle
from changeover.project.workspace import Workspace
from tests.support.story import TASK
from tests.support.waiting import wait_until


def test_a_crash_is_told_and_pickup_goes_on(cast):
    cast.plays(one="begin reply crash", two="begin reply")

    result = cast.call("run", TASK)

    assert result.returncode == 137
    assert result.stderr.startswith("changeover: one was ended by signal 9. The handoff is written")
    assert cast.call("pickup", "--to", "two").returncode == 0
    assert TASK in cast.launches()[-1]["given"]


def test_a_hung_agent_is_ended_with_all_that_it_started(cast):
    cast.plays(one="begin reply resist pause", two="begin reply")

    with cast.paused_run() as run:
        assert cast.call("switch", "--force").returncode == 0
        run.wait()

    assert (run.returncode, cast.launched()) == (0, ["one", "two"])
    assert not cast.survivors()


def test_killing_the_run_ends_even_an_agent_that_resists(cast):
    cast.plays(one="begin reply resist pause")

    with cast.paused_run() as run:
        run.kill()
        wait_until(lambda: not cast.survivors(), "the agent and its job to end")

    assert "the run was killed" in run.told


def test_a_headless_agent_that_hangs_after_its_refusal_is_left(cast):
    cast.plays(one="begin refuse pause", two="begin reply")

    assert cast.call("run", TASK).stdout == "Done.\n"


def test_a_headless_agent_that_gets_past_its_refusal_keeps_the_work(cast):
    cast.plays(one="begin refuse pause reply", two="begin reply")

    with cast.paused_run() as run:
        wait_until(lambda: any(cast.state.glob("limits/*.json")), "the refusal to be recorded")

    assert (run.returncode, cast.launched()) == (0, ["one"])


def test_a_failed_launch_passes_the_work_to_the_next(cast):
    cast.plays(one="begin refuse fail", two="begin crash", three="begin reply")

    result = cast.call("run", TASK)

    assert (result.stdout, cast.launched()) == ("Done.\n", ["one", "two", "three"])
    assert "two did not start: it was ended by signal 9. Over to three." in result.stderr
    assert TASK in cast.launches()[-1]["given"]


def test_when_all_fail_each_is_tried_once_in_each_carrier_and_the_prompt_is_kept(cast):
    cast.plays(one="begin refuse fail", two="fail", three="begin fail")

    result = cast.call("run", TASK)

    assert (result.returncode, cast.launched()) == (75, ["one", "two", "two", "three", "three"])
    cast.plays(one="fail", two="begin reply", three="fail")
    assert cast.call("pickup").stdout == "Done.\n"
    assert cast.launches()[-1]["given"].endswith(TASK)


def test_an_unknown_format_stops_a_switch_and_leaves_the_agent_running(cast):
    cast.plays(one="begin change_format pause", two="begin reply")

    with cast.paused_run() as run:
        result = cast.call("switch")
        assert run.poll() is None

    assert result.returncode == 1
    assert all("reads as a conversation of Codex" in told for told in (result.stderr, run.told))
    assert cast.launched() == ["one"]
    assert latest_bundle(Workspace().layout) is None
