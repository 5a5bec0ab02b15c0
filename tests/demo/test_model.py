import json
import time

import pytest

from changeover.demo.dialects import anthropic
from changeover.demo.exchange import Request
from changeover.demo.model import Model
from changeover.demo.script import Call, Fail, Limit, Say


@pytest.fixture
def model():
    return Model(anthropic, tool_calls=None)


@pytest.fixture
def clock(monkeypatch):
    now = [1000]
    monkeypatch.setattr(time, "time", lambda: now[0])
    return now


def ask(model, tools=("Bash",)):
    body = {"model": "any", "tools": tools, "messages": [{"role": "user", "content": "Hello"}]}
    return model.respond(Request("/v1/messages", {}, body, time.time()))


def said(model):
    return json.loads(ask(model).content)["content"][0].get("text")


def test_last_answer_repeats_until_the_script_is_extended(model):
    model.script(Say("one"), Say("two"))
    assert [said(model) for _ in range(3)] == ["one", "two", "two"]
    model.extend(Say("three"))
    assert said(model) == "three"


def test_last_tool_call_does_not_loop(model):
    model.script(Call("Bash", {"command": "ls"}))
    assert [said(model), said(model)] == [None, "OK"]


def test_side_request_takes_no_step(model):
    model.script(Say("one"), Say("two"))
    ask(model, tools=())
    assert said(model) == "one"
    assert [request.kind for request in model.requests(None)] == ["side", "main"]


def test_reset_time_stays_fixed_until_it_passes(model, clock):
    model.script(*(Say("OK", limits={"five_hour": Limit(used, resets_in=60)}) for used in (80, 96)))
    ask(model)
    clock[0] += 30
    headers = ask(model).headers
    assert headers["anthropic-ratelimit-unified-5h-utilization"] == "0.96"
    assert headers["anthropic-ratelimit-unified-5h-reset"] == "1060"
    clock[0] += 30
    assert ask(model).headers == {}


def test_refusal_names_the_window_that_is_full(model, clock):
    model.script(Fail("usage_limit", limits={"five_hour": Limit(20), "weekly": Limit(100, resets_in=9000)}))
    headers = ask(model).headers
    assert headers["anthropic-ratelimit-unified-representative-claim"] == "seven_day"
    assert headers["anthropic-ratelimit-unified-reset"] == "10000"
    assert model.refused_at == 1000


def test_waiting_for_a_request_that_never_comes_says_how_many_did(model):
    ask(model)
    with pytest.raises(TimeoutError, match=r"main request 2 did not come .* 1 did"):
        model.wait_for_request(2, timeout=0)
