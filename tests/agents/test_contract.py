"""What each part of an agent must do. A test runs for the agents that have the part that it is about.

Transcripts are read from `tests/fixtures/<name>/`.
"""

import contextlib
import inspect
import json
import os
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from changeover.agents import protocols
from changeover.agents.engine.accounts import AccountPart
from changeover.agents.engine.hook_events import Answer
from changeover.agents.engine.installation import Hooks, StatusLine
from changeover.agents.engine.launching import Launch
from changeover.agents.engine.readiness import Readiness
from changeover.agents.registry import AGENT_NAMES, agent_named, all_agents
from changeover.core.errors import UserError
from changeover.core.events import Call, Edit, Event, Prompt, Reply, TurnEnd
from changeover.core.models import Model
from changeover.state.layout import RunLayout
from tests.support.transcripts import FIXTURES

PROTOCOLS = {
    "sessions": protocols.Transcripts,
    "installation": protocols.Installation,
    "rules": protocols.OwnRules,
    "guard": protocols.Guard,
    "billing": AccountPart,
    "readiness": Readiness,
    "sample": protocols.Sample,
    "autoresume": protocols.Autoresume,
    "host": protocols.Host,
}
GARBAGE = {
    "empty": b"",
    "binary": bytes(range(256)) * 40,
    "prose": b"You've hit your usage limit.\n",
    "other JSON": b'{}\n[]\nnull\n{"type": 7, "role": [], "message": "x", "info": 1, "payload": []}\n',
    "deep": b'{"a":' * 5000,
}
WRONG_VALUES = [None, True, -1, 1e300, "", "x", [], [None], [{}], {}, {"a": []}]
HALF_AN_EMOJI = "\ud83d"


def each_agent(has_part=lambda agent: True):
    agents = [agent for agent in all_agents() if has_part(agent)]
    assert agents
    return pytest.mark.parametrize("agent", agents, ids=lambda agent: agent.name)


def installed(agent, kind):
    edits = agent.installation.edits(agent.home(), None) if agent.installation else []
    return [edit for edit in edits if isinstance(edit, kind)]


def has_hooks(agent):
    return bool(installed(agent, Hooks))


each_reader = each_agent(lambda agent: agent.sessions)


def session_in(agent, path):
    """None also for a file that the agent's adapter refuses with a reason, such as a subagent's."""
    with contextlib.suppress(UserError):
        return agent.transcripts.session_at(str(path))


def sessions_of(agent):
    files = sorted(path for path in (FIXTURES / agent.name).rglob("*") if path.is_file())
    sessions = [session for path in files if (session := session_in(agent, path))]
    assert sessions, f"{agent.name} needs a session in {FIXTURES / agent.name}"
    return sessions


def rewritten(session, folder, content):
    path = folder / Path(session.path).name
    path.write_bytes(content)
    return replace(session, path=str(path))


def read_everything(agent, session):
    """Returns the events and the observation. Only a `UserError`, which names its cause, may come."""
    session_in(agent, session.path)
    agent.transcripts.modified_at(session)
    agent.launcher.was_read_only(session)
    events = []
    with contextlib.suppress(UserError):
        events += agent.transcripts.read_events(session)
    return events, agent.live.observe(session)


def sample_payloads(agent, folder):
    events = [event for hooks in installed(agent, Hooks) for event in hooks.table]
    return [agent.installation.sample_payload(event, folder) for event in events]


def places_in(value):
    """Each container in a JSON value, with each of its keys."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places_in(value[key])


def spoil(value, data, wrong_values):
    places = list(places_in(value))
    for _ in range(min(len(places), 2 + len(places) // 100)):
        container, key = places[data.draw(st.integers(0, len(places) - 1))]
        container[key] = data.draw(st.sampled_from(wrong_values))


def invocation_of(agent, folder, **fields):
    fields.setdefault("model", Model(name=agent.name, agent=agent.name, account=agent.account()))
    launch = Launch(
        executable=sys.executable,
        folder=os.getcwd(),
        env=dict(os.environ),
        files=RunLayout(folder=str(folder)),
        **fields,
    )
    try:
        return agent.launcher.invocation(launch)
    except UserError as error:
        assert not launch.headless, error
        pytest.skip(str(error))


@pytest.mark.parametrize(
    ("name", "part"),
    [(agent.name, part) for agent in all_agents() for part in PROTOCOLS if getattr(agent, part)],
)
def test_part_has_its_protocols_functions(name, part):
    for function, wanted in inspect.getmembers(PROTOCOLS[part], inspect.isfunction):
        if not function.startswith("_"):
            found = inspect.signature(getattr(getattr(agent_named(name), part), function))
            _, *parameters = inspect.signature(wanted).parameters.values()
            keywords = {each.name: None for each in parameters if each.kind is each.KEYWORD_ONLY}
            found.bind(*(None for each in parameters if each.name not in keywords), **keywords)


@pytest.mark.parametrize("name", AGENT_NAMES)
def test_agent_is_registered_under_its_own_name(name):
    assert agent_named(name).name == name


@each_reader
def test_only_the_owner_recognises_a_session(agent):
    for session in sessions_of(agent):
        assert (session.agent, bool(session.id)) == (agent.name, True)
        assert [other.name for other in all_agents() if session_in(other, session.path)] == [agent.name]


@each_reader
def test_prompts_replies_edits_and_failures_are_read(agent):
    events = [event for session in sessions_of(agent) for event in agent.transcripts.read_events(session)]

    assert all(isinstance(event, Event) for event in events)
    missing = {Prompt, Reply, Call, Edit} - {type(event) for event in events}
    assert not missing, f"No session in {FIXTURES / agent.name} gives these events"
    commands = [event for event in events if isinstance(event, Call) and event.kind == "command"]
    assert commands, f"No session in {FIXTURES / agent.name} runs a command"
    assert all(call.subject and isinstance(call.output, str) for call in commands)
    assert all(event.text.strip() for event in events if isinstance(event, Prompt | Reply))
    assert any(
        (isinstance(event, Call) and event.outcome == "failed")
        or (isinstance(event, TurnEnd) and event.error)
        for event in events
    )


@each_reader
def test_bom_and_crlf_change_nothing(agent, tmp_path):
    for session in sessions_of(agent):
        content = Path(session.path).read_bytes().replace(b"\r\n", b"\n")
        clean, _ = read_everything(agent, rewritten(session, tmp_path, content))
        saved = rewritten(session, tmp_path, b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n"))

        assert session_in(agent, saved.path)
        assert read_everything(agent, saved)[0] == clean


@each_reader
@pytest.mark.parametrize("kind", GARBAGE)
def test_garbage_gives_no_conversation_no_gauge_and_no_refusal(agent, kind, tmp_path):
    events, seen = read_everything(agent, rewritten(sessions_of(agent)[0], tmp_path, GARBAGE[kind]))

    assert not any(isinstance(event, Prompt | Reply | Edit) for event in events)
    assert (seen.gauge.working, seen.reading.refusal) == (None, None)


@each_reader
def test_session_that_is_gone_has_no_time_and_no_gauge(agent, tmp_path):
    gone = replace(sessions_of(agent)[0], path=str(tmp_path / "gone.jsonl"))

    assert agent.transcripts.modified_at(gone) is None
    assert read_everything(agent, gone)[1].gauge.working is None
    if not agent.only_on_request:  # such an agent's sessions are behind a server
        assert list(agent.transcripts.find_sessions(str(tmp_path / "no home"), None)) == []


@each_reader
def test_file_cut_short_invents_no_prompt_and_no_fill(agent, tmp_path):
    for session in sessions_of(agent):
        content = Path(session.path).read_bytes()
        for size in (1, 30, *range(len(content) // 7, len(content), len(content) // 7)):
            events, seen = read_everything(agent, rewritten(session, tmp_path, content[:size]))

            assert seen.gauge.fill != 0
            if size <= 30:
                assert seen.gauge.working is None
                assert not any(isinstance(event, Prompt) for event in events)


@each_reader
@settings(max_examples=20)
@given(data=st.data())
def test_records_with_wrong_values_never_raise(agent, tmp_path_factory, data):
    session = data.draw(st.sampled_from(sessions_of(agent)))
    content = Path(session.path).read_bytes()
    try:
        records = [json.loads(content)]
    except ValueError:
        records = [json.loads(line) for line in content.splitlines()]
    spoil(records, data, [*WRONG_VALUES, HALF_AN_EMOJI])
    spoilt = "".join(f"{json.dumps(record)}\n" for record in records).encode()

    events, _ = read_everything(agent, rewritten(session, tmp_path_factory.mktemp("spoilt"), spoilt))

    assert all(isinstance(event, Event) for event in events)


@each_agent(has_hooks)
def test_each_installed_hook_understands_its_event(agent, tmp_path):
    for payload in sample_payloads(agent, str(tmp_path)):
        event = agent.live.parse_hook(payload)

        assert event.session.agent == agent.name
        assert isinstance(agent.live.render_answer(event, Answer(context="Note.", block="No.")), dict)


@pytest.mark.parametrize("guest", ["grok", "cursor"])
def test_event_of_an_agent_that_runs_claudes_hooks_is_not_claudes(guest, tmp_path):
    payloads = sample_payloads(agent_named(guest), str(tmp_path))

    assert {agent_named("claude").live.parse_hook(payload) for payload in payloads} == {None}


@each_agent(has_hooks)
@settings(max_examples=20)
@given(data=st.data())
def test_hook_payload_with_wrong_values_gives_its_own_event_or_none(agent, data):
    payload = data.draw(st.sampled_from([{}, *sample_payloads(agent, os.getcwd())]))
    spoil(payload, data, WRONG_VALUES)

    event = agent.live.parse_hook(payload)

    assert event is None or event.session.agent == agent.name


@each_agent(lambda agent: installed(agent, StatusLine))
@settings(max_examples=20)
@given(data=st.data())
def test_status_payload_with_wrong_values_gives_no_gauge(agent, data):
    payload = agent.installation.sample_payload(None, os.getcwd())
    spoil(payload, data, WRONG_VALUES)

    shown = agent.live.parse_status(payload, 0)

    assert shown is None or shown.observation.gauge.working is None


@each_agent(lambda agent: agent.launcher.parse_output)
@pytest.mark.parametrize("kind", ["empty", "binary", "deep"])
def test_garbage_on_stdout_is_no_answer_and_no_refusal(agent, kind):
    output = agent.launcher.parse_output(GARBAGE[kind].decode("utf-8", "replace"), 0)

    assert output is None or not (output.answer or (output.reading and output.reading.refusal))


@each_agent()
@pytest.mark.parametrize("resumed", [False, True], ids=["new", "resumed"])
@pytest.mark.parametrize("headless", [False, True], ids=["terminal", "headless"])
def test_handoff_is_delivered_but_never_in_the_arguments(agent, tmp_path, isolated_home, headless, resumed):
    resume = sessions_of(agent)[0] if resumed and agent.resumes and agent.sessions else None
    handoff, request = "What was tried.", "Go on."

    started = invocation_of(
        agent, tmp_path, headless=headless, resume=resume, handoff=handoff, held_prompt=request
    )

    files = (path for top in (tmp_path, isolated_home) for path in top.rglob("*") if path.is_file())
    sent = [started.stdin or "", started.hook_context or "", *started.argv]
    sent += [path.read_text("utf-8") for path in files]
    assert not any(handoff in word for word in (*started.argv, *started.env.values()))
    assert all(any(text in part for part in sent) for text in (handoff, request))
    assert os.listdir() == []


@each_agent()
def test_configured_model_is_passed_on(agent, tmp_path):
    model = Model(name=agent.name, agent=agent.name, account=agent.account(), model_id="big-1")

    argv = invocation_of(agent, tmp_path, headless=True, held_prompt="Go on.", model=model).argv

    assert sum("big-1" in word for word in argv) == 1


@each_reader
def test_kept_transcript_with_a_damaged_heading_has_no_gauge(agent, tmp_path):
    path = tmp_path / "kept.jsonl"
    path.write_text(json.dumps({"kept_for": agent.name, "gauge": {"other": 1}}) + "\n", encoding="utf-8")

    assert agent.transcripts.session_at(str(path)) is None
    assert agent.live.observe(replace(sessions_of(agent)[0], path=str(path))).gauge.fill is None
