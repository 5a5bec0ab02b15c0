"""The same job with no terminal."""

import json

from changeover.demo.script import Fail, Limit, Say
from tests.support.story import TASK, assert_knows_the_work, both_ways, each_agent, legs, work_then_refuse


def run(rehearsal, chain, *args, **options):
    return rehearsal.changeover("run", "--headless", "--chain", chain, *args, **options)


@both_ways
def test_refusal_moves_the_work_and_a_later_run_skips_the_spent_model(rehearsal, first, second):
    one, two = rehearsal.models[first], rehearsal.models[second]
    one.script(*work_then_refuse())
    two.script(Say("VAT is added."))

    result = run(rehearsal, f"{first},{second}", TASK)

    assert (result.returncode, result.stdout) == (0, "VAT is added.\n"), result.stderr
    assert_knows_the_work(two.wait_for_request(1))
    assert run(rehearsal, f"{first},{second}", stdin="Another task.").returncode == 0
    assert len(one.requests()) == 3
    assert TASK not in two.wait_for_request(2).text


@both_ways
def test_exit_75_when_every_model_is_spent(rehearsal, first, second):
    for name, resets_in in ((first, 1800), (second, 3600)):
        rehearsal.models[name].script(Fail("usage_limit", limits={"five_hour": Limit(100, resets_in)}))

    results = [run(rehearsal, f"{first},{second}", TASK) for _ in range(2)]

    assert [(result.returncode, result.stdout) for result in results] == [(75, "")] * 2
    assert all(f"{first} resets first" in result.stderr for result in results)
    assert [len(rehearsal.models[name].requests()) for name in (first, second)] == [1, 1]
    assert rehearsal.models[second].requests()[0].text.count(TASK) == 1


@both_ways
def test_wait_sleeps_until_a_reset_and_resumes_the_session(rehearsal, first, second):
    one = rehearsal.models[first]
    one.script(*work_then_refuse(resets_in=6), Say("Done after the reset."))
    rehearsal.models[second].script(Fail("usage_limit", limits={"five_hour": Limit(100, resets_in=3600)}))

    result = run(rehearsal, f"{first},{second}", "--wait", "--json", TASK)

    assert result.returncode == 0, result.stderr
    *_, back, last = map(json.loads, result.stdout.splitlines())
    assert (back["reason"], last["answer"]) == (f"{first}'s limit has reset", "Done after the reset.")
    assert one.wait_for_request(4).arrived_at - one.wait_for_request(3).arrived_at > 4
    assert legs(rehearsal)[0]["session"] == legs(rehearsal)[-1]["session"]


@both_ways
def test_a_login_failure_is_passed_on(rehearsal, first, second):
    rehearsal.models[first].script(Fail("auth"))

    result = run(rehearsal, f"{first},{second}", TASK)

    assert (result.returncode, result.stdout) == (1, "")
    assert not rehearsal.models[second].requests()


@both_ways
def test_pickup_goes_on_from_a_session_that_no_run_watched(rehearsal, first, second):
    rehearsal.models[first].script(*work_then_refuse())
    rehearsal.models[second].script(Say("VAT is added."))
    rehearsal.run(first, {"claude": "-p", "codex": "exec"}[first], TASK)

    result = rehearsal.changeover("pickup", "--to", second)

    assert (result.returncode, result.stdout) == (0, "VAT is added.\n"), result.stderr
    assert_knows_the_work(rehearsal.models[second].wait_for_request(1))


@each_agent
def test_a_second_account_has_limits_of_its_own(rehearsal, agent):
    env = rehearsal.home.add_account(agent, "work")
    rehearsal.write_config({"models": {"primary": agent, "work": {"cli": agent, "env": env}}})
    rehearsal.models[agent].script(*work_then_refuse())
    rehearsal.models["work"].script(Say("VAT is added."))

    result = rehearsal.changeover("run", "--headless", TASK)

    assert (result.returncode, result.stdout) == (0, "VAT is added.\n"), result.stderr
    assert_knows_the_work(rehearsal.models["work"].wait_for_request(1))
