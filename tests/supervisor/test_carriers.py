"""Which carrier the work gets, and what that leaves in the agents' folders."""

import json
import os
from pathlib import Path

import pytest
from msgspec.structs import replace

from changeover.agents.claude.layers import project_name
from changeover.agents.engine.copying import copy_files
from changeover.agents.engine.enforcing import Seat
from changeover.agents.engine.launching import LAUNCH_LINE
from changeover.agents.engine.writing import append_records, marked
from changeover.agents.registry import agent_named
from changeover.core import policy
from changeover.core.decisions import Decision
from changeover.core.gauge import Gauge
from changeover.core.limits import Limits, Reading, Refusal
from changeover.core.models import Model
from changeover.core.tasks import Leg, Session, Task
from changeover.core.windows import FIVE_HOURS, Window
from changeover.handoff.history import read_history
from changeover.memory.sources import entries_of
from changeover.state.layout import RunLayout
from changeover.supervisor.carriers import remove_unused_session
from changeover.system.files import save_document

EXCHANGES = [("What are my options?", "Half-even."), ("And VAT?", "Twenty percent.")]
LAST_RESORTS = [("written_session", None), ("handoff", None)]
each_writer = pytest.mark.parametrize("name", ["claude", "codex"])


def leg(model, session_id, band=None):
    return Leg(model=model, started_at=0, session=Session(agent="x", id=session_id, path=model), band=band)


@pytest.mark.parametrize(
    ("legs", "resumed"),
    [
        ([leg("twin", "1")], [("conversation", "twin")]),
        ([leg("twin", "1", "RED")], []),
        ([leg("other", "1")], []),
        ([leg("twin", "1"), leg("other", "2")], [("conversation", "twin")]),
        ([leg("target", "1"), leg("twin", "1")], [("conversation", "twin")]),
        ([leg("target", "1"), leg("twin", "1", "RED")], []),
        ([leg("target", "1"), leg("twin", "2")], [("conversation", "twin"), ("own_session", "target")]),
        ([leg("twin", "1"), leg("target", "1"), leg("other", "2")], [("own_session", "target")]),
    ],
)
def test_the_latest_conversation_that_the_target_may_have_comes_first(legs, resumed):
    task, switch = Task(id="t", legs=legs), Decision(action="switch", target="target", reason="")

    carriers = policy.carriers(task, switch, {"twin"})

    assert [(carrier.kind, carrier.owner) for carrier in carriers] == [*resumed, *LAST_RESORTS]
    assert [each.kind for each in policy.carriers(task, replace(switch, fresh=True), {"twin"})] == ["handoff"]


@pytest.mark.parametrize(
    ("changes", "are_twins"),
    [({"account": "b"}, True), ({"provider": "api.z.ai"}, False), ({"agent": "opencode"}, False)],
)
def test_a_conversation_stays_with_its_agent_and_vendor(changes, are_twins):
    model = Model(name="a", agent="claude", account="a", provider="anthropic")
    assert policy.are_twins(model, replace(model, **changes)) == are_twins


def test_models_of_an_unknown_provider_share_nothing():
    model = Model(name="a", agent="opencode", account="a")
    assert not policy.are_twins(model, model)


@pytest.mark.parametrize(
    ("model_id", "fits"), [("sonnet", True), ("haiku", False), ("claude-opus-4-5", False)]
)
def test_a_conversation_must_fit_the_smaller_model(model_id, fits):
    capacity = agent_named("claude").writer.capacity_tokens(Seat({}, (), "/"), model_id)
    assert policy.fits(Gauge(fill=180_000, compacts_at=367_000), capacity) == fits


def test_what_a_copied_session_shows_is_not_the_new_accounts():
    full = Window(length_seconds=FIVE_HOURS, used_percent=100, seen_at=1000, resets_at=5000)
    limits = Limits(foreign_until=1000)

    after = limits.after(Reading(windows=[full], refusal=Refusal(at=1000)), 50, 1001)

    assert not (after.windows or after.refusals)
    assert limits.after(Reading(refusal=Refusal(at=1001)), 50, 1001).refusals


@pytest.fixture
def homes(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/1.jsonl").write_bytes(b"one\n")
    return tmp_path / "a", tmp_path / "b"


def copy(source, target):
    return copy_files([str(source / "1.jsonl")], str(source), str(target))


def test_a_session_that_comes_back_only_adds_to_the_original_and_that_can_be_undone(homes):
    first, second = homes
    copy(first, second)
    (second / "1.jsonl").write_bytes(b"one\ntwo\n")

    (addition,) = copy(second, first)

    assert (first / "1.jsonl").read_bytes() == b"one\ntwo\n"
    addition.undo()
    assert (first / "1.jsonl").read_bytes() == b"one\n"


def test_an_original_that_went_another_way_is_left_alone(homes):
    first, second = homes
    copy(first, second)
    (second / "1.jsonl").write_bytes(b"one\ntwo\n")
    (first / "1.jsonl").write_bytes(b"one\nmine\n")

    assert copy(second, first) is None
    assert (first / "1.jsonl").read_bytes() == b"one\nmine\n"


def test_words_typed_into_the_copy_that_was_left_are_still_told(tmp_path):
    def prompt(text, second):
        message = {"role": "user", "content": text}
        return {"type": "user", "message": message, "timestamp": f"1970-01-01T00:00:{second}Z"}

    legs = []
    for account, later, start in (("a", prompt("Mine.", 50), 10), ("b", prompt("At work.", 30), 20)):
        session = Session(agent="claude", id="1", path=str(tmp_path / account / "1.jsonl"))
        append_records(session.path, [prompt("First.", 11), later])
        legs.append(Leg(model=account, started_at=start, ended_at=start + 10, session=session))

    turns = read_history(Task(id="t", legs=legs)).turns

    assert [turn.prompt for turn in turns] == ["First.", "At work.", "Mine."]


def write_session(name):
    return agent_named(name).writer.write_session(Seat(os.environ, (), os.getcwd()), marked(EXCHANGES))


@each_writer
def test_a_written_session_has_no_reply_no_floor_and_nothing_to_recall(name):
    agent, session = agent_named(name), write_session(name)

    seen = agent.live.observe(session)

    assert agent.transcripts.session_by_id(agent.home(), session.id) == session
    assert (seen.reading.replied_at, seen.gauge.floor) == (None, None)
    assert entries_of(agent.transcripts.read_events(session)) == []


@pytest.mark.parametrize(("name", "key"), [("claude", "aiTitle"), ("codex", "thread_name")])
def test_a_written_session_is_named_after_the_first_prompt(name, key):
    path = Path(write_session(name).path)
    names = path if name == "claude" else Path(agent_named(name).home(), "session_index.jsonl")

    assert json.loads(names.read_bytes().splitlines()[0])[key] == EXCHANGES[0][0]


@each_writer
@pytest.mark.parametrize("was_used", [False, True])
def test_a_written_session_is_deleted_unless_a_prompt_reached_it(tmp_path, name, was_used):
    session, run_files = write_session(name), RunLayout(folder=str(tmp_path / "run"))
    save_document(run_files.written_session_file, session)
    if was_used:
        append_records(session.path, [{"type": "user", "message": {"content": LAUNCH_LINE}}])

    remove_unused_session(run_files)

    assert Path(session.path).exists() == was_used


def test_an_emoji_is_two_dashes_in_claude_codes_name_for_a_project():
    assert project_name("/my shop/\N{SHOPPING TROLLEY}") == "-my-shop---"
