from collections import Counter
from random import Random

import pytest
from msgspec.structs import replace

from changeover.core import policy
from changeover.core.decisions import WAIVED, Decision, Outage, Rules, Situation, Standing
from changeover.core.policy import decide, left_after
from changeover.core.tasks import Leg, Session, Task
from changeover.core.windows import FIVE_HOURS, WEEK, Window

NOW = 1_000_000
RULES = Rules(
    warn_percent=80,
    switch_percent=95,
    recovered_percent=50,
    cooldown_seconds=300,
    ask_first=False,
    switch_on_refusal=True,
    wait_for_task=True,
    wait_for_subagents=True,
    wait_if_busy=True,
    max_heartbeats=10,
    fresh_at=None,
    outage_seconds=120,
)


def window(used, resets_in=3600, length=FIVE_HOURS, **fields):
    return Window(
        length_seconds=length, used_percent=used, seen_at=NOW - 60, resets_at=NOW + resets_in, **fields
    )


def used(percent, **fields):
    return {"windows": [window(percent, **fields)]}


def refused(for_seconds=3600):
    return {"refused_until": NOW + for_seconds}


def down(since=0, pause=120, deaths=1):
    return {"outage": Outage(since=NOW - since, deaths=deaths, at=NOW, until=NOW + pause)}


MISSING = {"available": False}
AWAY = {"current": "b", "left": {"a": ["five_hour"]}}


def situation(moment, a=None, b=None, c=None, **fields):
    chain = [Standing(name=name, **facts or {}) for name, facts in zip("abc", (a, b, c), strict=True)]
    return Situation(
        **{"moment": moment, "chain": chain, "current": "a", "can_hold": moment == "prompt"} | fields
    )


CASES = {
    "room stays": (situation("prompt", used(79)), {}, "stay", None),
    "near the limit warns": (situation("prompt", used(80)), {}, "warn", None),
    "1: a refusal switches": (situation("refusal", refused()), {}, "switch", "b"),
    "1: a refusal outranks the meter": (situation("refusal", used(1)), {}, "switch", "b"),
    "1: a refusal only tells if so set": (situation("refusal"), {"switch_on_refusal": False}, "warn", None),
    "1: a refusal switches in ask mode too": (situation("refusal"), {"ask_first": True}, "switch", "b"),
    "1: 100% switches at a tool": (situation("tool", used(100)), {}, "switch", "b"),
    "2: a threshold waits out the turn": (situation("tool", used(99)), {}, "warn", "b"),
    "2: a threshold leaves the answer": (situation("turn_end", used(99)), {}, "warn", "b"),
    "2: a threshold switches at a prompt": (situation("prompt", used(95)), {}, "switch", "b"),
    "2: a prompt that cannot be held stays": (situation("prompt", used(95), can_hold=False), {}, "warn", "b"),
    "2: ask mode asks": (situation("prompt", used(95)), {"ask_first": True}, "ask", "b"),
    "2: the answer holds": (situation("tool", used(100, marks=[WAIVED])), {"ask_first": True}, "warn", None),
    "2: a near reset is not fled": (situation("prompt", used(95, resets_in=45)), {}, "warn", None),
    "2: nor at a start": (situation("start", used(95, resets_in=45), current=None), {}, "switch", "a"),
    "2: unless the pace runs out first": (situation("prompt", used(99, resets_in=600)), {}, "switch", "b"),
    "2: or it is full": (situation("prompt", used(100, resets_in=45)), {}, "switch", "b"),
    "3: the user need not cool down": (situation("request", switched_at=NOW), {}, "switch", "b"),
    "9: an outage leaves time to read": (situation("outage", down()), {}, "wait", "b"),
    "9: or none": (situation("outage", down()), {"outage_seconds": 0}, "switch", "b"),
    "9: or never moves": (situation("outage", down()), {"outage_seconds": None}, "warn", None),
    "9: headless, it is retried": (situation("outage", down(10, 15), headless=True), {}, "wait", "a"),
    "9: until it has lasted": (situation("outage", down(110, 15), headless=True), {}, "switch", "b"),
    "9: or its tries run out": (situation("outage", down(10, 15, 6), headless=True), {}, "switch", "b"),
    "9: with no other, the same": (situation("outage", down(), refused(), MISSING), {}, "wait", "a"),
    "9: a model that is down is passed": (situation("refusal", refused(), down()), {}, "switch", "c"),
    "9: and holds off the return": (situation("prompt", down(), **AWAY), {}, "stay", None),
    "9: until its pause ends": (situation("prompt", down(pause=0), **AWAY), {}, "switch", "a"),
    "3: background work delays": (situation("prompt", used(95), background_tasks=1), {}, "stay", "b"),
    "3: the cooldown delays": (situation("prompt", used(95), switched_at=NOW - 299), {}, "stay", "b"),
    "3: the cooldown ends": (situation("prompt", used(95), switched_at=NOW - 300), {}, "switch", "b"),
    "3: a clock set back ends it": (situation("prompt", used(95), switched_at=NOW + 9), {}, "switch", "b"),
    "3: nothing delays a refusal": (
        situation("refusal", switched_at=NOW, background_tasks=1),
        {},
        "switch",
        "b",
    ),
    "3: a noted task delays a return": (situation("prompt", **AWAY, task_in_progress=True), {}, "stay", "a"),
    "3: but not a threshold": (situation("prompt", used(95), task_in_progress=True), {}, "switch", "b"),
    "3: the tenth heartbeat tells": (
        situation("prompt", **AWAY, background_tasks=1, heartbeats=9),
        {},
        "warn",
        "a",
    ),
    "3: force overrides": (situation("request", background_tasks=1, force=True), {}, "switch", "b"),
    "3: so does the config": (
        situation("request", background_tasks=1),
        {"wait_if_busy": False},
        "switch",
        "b",
    ),
    "4: an expired reading is dropped": (situation("prompt", used(100, resets_in=0)), {}, "stay", None),
    "4: a refusal holds off the return": (situation("prompt", refused(1), **AWAY), {}, "stay", None),
    "4: the clock drives the return": (situation("prompt", refused(0), **AWAY), {}, "switch", "a"),
    "4: half empty is not recovered": (situation("prompt", used(50), **AWAY), {}, "stay", None),
    "4: a half-used week is no obstacle": (
        situation("prompt", used(70, length=WEEK), **AWAY),
        {},
        "switch",
        "a",
    ),
    "4: a full week is": (situation("prompt", used(96, length=WEEK), **AWAY), {}, "stay", None),
    "5: a missing model is passed": (situation("refusal", None, MISSING), {}, "switch", "c"),
    "5: a spent model is passed": (situation("refusal", None, used(100)), {}, "switch", "c"),
    "5: a threshold needs room": (situation("prompt", used(95), used(96), MISSING), {}, "warn", None),
    "5: a refusal takes any quota": (situation("refusal", None, used(96), MISSING), {}, "switch", "b"),
    "5: nowhere to go waits": (situation("refusal", refused(90), refused(30), refused(60)), {}, "wait", "b"),
    "5: a start skips the spent": (situation("start", refused(), used(97), current=None), {}, "switch", "c"),
    "5: the user cannot pick the spent": (
        situation("request", None, refused(), wanted="b"),
        {},
        "stay",
        None,
    ),
    "6: the user's switch stands": (situation("prompt", current="b"), {}, "stay", None),
    "7: a full context only advises": (situation("prompt", band="BLACK"), {}, "stay", None),
    "7: unless fresh_at is set": (situation("prompt", band="RED"), {"fresh_at": "red"}, "switch", "a"),
    "7: and reached": (situation("prompt", band="RED"), {"fresh_at": "black"}, "stay", None),
}


@pytest.mark.parametrize(("case", "rules", "action", "target"), CASES.values(), ids=CASES)
def test_rules(case, rules, action, target):
    decision = decide(case, replace(RULES, **rules), NOW)
    assert (decision.action, decision.target) == (action, target)


@pytest.mark.parametrize(
    ("case", "left"),
    [
        (situation("prompt", used(96)), {"a": ["five_hour"]}),
        (situation("start", refused(), current=None), {"a": []}),
        (situation("refusal", refused(), **AWAY), {"a": ["five_hour"], "b": []}),
        (situation("prompt", current="c", left={"a": [], "b": []}), {}),
        (situation("prompt", refused(), current="c", left={"a": [], "b": []}), {"a": []}),
        (situation("request", refused(), **AWAY, wanted="c"), {}),
        (situation("request", refused(), **AWAY, fresh=True), {"a": ["five_hour"]}),
    ],
)
def test_only_models_left_for_a_limit_are_returned_to(case, left):
    assert left_after(case, decide(case, RULES, NOW), RULES, NOW) == left


@pytest.mark.parametrize(
    ("band", "fresh", "is_resumed"),
    [
        (None, False, True),
        ("ORANGE", False, True),
        ("RED", False, False),
        ("BLACK", False, False),
        (None, True, False),
    ],
)
def test_a_session_is_resumed_unless_it_was_left_red_or_a_fresh_one_is_wanted(band, fresh, is_resumed):
    session = Session(agent="claude", id="1", path="")
    task = Task(
        id="t", legs=[Leg(model="a", started_at=0, session=session, band=band), Leg(model="b", started_at=1)]
    )
    back = Decision(action="switch", target="a", reason="", fresh=fresh)
    assert policy.carriers(task, back, ())[0].session == (session if is_resumed else None)


def random_model(random):
    """Most models are usable and many are near a threshold, which is where the rules differ."""
    percents = [0, 49, 50, 80, 95, 96, 99, 100]
    windows = [
        window(random.choice(percents), random.choice([0, 1, 3600, 3600]), length)
        for length in (FIVE_HOURS, WEEK)
        if random.random() < 0.6
    ]
    refused_until = random.choice([None] * 6 + [NOW, NOW + 1])
    return {"available": random.random() < 0.85, "windows": windows, "refused_until": refused_until}


def random_case(random):
    moment = random.choice(["start", "refusal", "tool", "turn_end", "request"] + ["prompt"] * 5)
    case = situation(
        moment,
        *(random_model(random) for _ in "abc"),
        can_hold=moment == "prompt" and random.random() < 0.9,
        left={name: ["five_hour"] for name in "bc" if random.random() < 0.4},
        switched_at=random.choice([None, None, NOW - 600, NOW - 300, NOW - 299]),
        background_tasks=int(random.random() < 0.15),
        task_in_progress=random.random() < 0.15,
        band=random.choice([None, "GREEN", "RED", "BLACK"]),
        wanted=random.choice([None, "a", "b"]),
    )
    return case, replace(
        RULES, fresh_at=random.choice([None, "red", "red"]), ask_first=random.random() < 0.15
    )


def check_invariants(case, decision):
    current, *others = case.chain
    if case.moment == "refusal" and any(m.available and not m.exhausted_until(NOW) for m in others):
        assert decision.action == "switch"
    if decision.action != "switch":
        return
    target = next(model for model in case.chain if model.name == decision.target)
    is_spent = bool(current.at_or_over(100, NOW))
    if decision.cause != "context":
        assert target.available
        assert target.exhausted_until(NOW) is None
    if decision.cause == "threshold":
        assert current.at_or_over(95, NOW)
        assert is_spent or not target.at_or_over(95, NOW)
    if decision.cause == "context":
        assert case.band in ("RED", "BLACK")
    if decision.cause == "return":
        assert target.name in case.left
        assert not case.task_in_progress
    if decision.cause in ("threshold", "return", "context"):
        assert case.can_hold or (is_spent and case.moment == "tool")
    if decision.cause not in ("refusal", "start"):
        assert not case.background_tasks
        assert decision.cause == "user" or case.switched_at is None or NOW - case.switched_at >= 300


OUTCOMES = [
    *(("switch", cause) for cause in ("start", "refusal", "threshold", "return", "context", "user")),
    *(("delayed", cause) for cause in ("threshold", "return", "context", "user")),
    *(("wait", "start"), ("wait", "refusal"), ("ask", "threshold")),
    *(("warn", "threshold"), ("warn", "near_limit"), ("stay", "user"), ("stay", None)),
]


def test_every_rule_is_reached_often_and_keeps_the_invariants():
    random, reached = Random(1), Counter()
    for _ in range(10_000):
        case, rules = random_case(random)
        decision = decide(case, rules, NOW)
        check_invariants(case, decision)
        reached["delayed" if decision.delayed else decision.action, decision.cause] += 1

    assert {outcome: reached[outcome] for outcome in OUTCOMES if reached[outcome] < 20} == {}
    assert min(reached["switch", cause] for cause in ("threshold", "return", "context")) >= 300, reached


@pytest.mark.parametrize(
    ("case", "may_wait", "outcome"),
    [
        (situation("start", refused(), MISSING), False, ("switch", "c")),
        (situation("start", refused(), MISSING, used(96)), False, ("switch", "c")),
        (situation("start", used(96), MISSING, used(96)), False, ("switch", "a")),
        (situation("start", refused(), MISSING, MISSING), False, ("switch", "a")),
        (situation("start", refused(), MISSING, MISSING), True, ("wait", "a")),
        (situation("start", MISSING, MISSING, MISSING), True, None),
    ],
)
def test_a_failed_launch_goes_to_the_next_model_and_last_to_the_one_that_was_left(case, may_wait, outcome):
    failed = Decision(action="switch", cause="refusal", target="b", reason="b did not start")
    instead = policy.after_failed_launch(case, failed, RULES, NOW, may_wait=may_wait)
    assert (instead and (instead.action, instead.target)) == outcome


@pytest.mark.parametrize(("first", "cause"), [(used(80), "user"), (used(95), "start"), (refused(), "start")])
def test_a_model_that_is_declined_at_the_start_is_returned_to_only_if_it_was_over_a_limit(first, cause):
    declined = policy.question_at_start(situation("start", first, current=None), RULES, NOW).if_declined
    assert (declined.target, declined.cause) == ("b", cause)


def test_nothing_is_asked_at_the_start_of_a_model_with_room():
    assert policy.question_at_start(situation("start", used(79), current=None), RULES, NOW) is None
