"""What every adapter must do. Each is tried on the files in `tests/fixtures/<name>/`."""

import ast
import contextlib
import inspect
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

import changeover
from changeover.agents import protocols
from changeover.agents.engine.installation import Hooks
from changeover.agents.engine.launching import Launch
from changeover.agents.engine.signals import Answer
from changeover.agents.registry import AGENT_NAMES, agent_named, all_agents
from changeover.core.errors import UserError
from changeover.core.events import Call, Edit, Event, Prompt, Reply, TurnEnd
from changeover.core.models import Model
from changeover.state.layout import RunLayout
from tests.hooks.test_cost import ALLOWED_MODULES
from tests.support.transcripts import (
    FIXTURES,
)

SOURCE = Path(changeover.__file__).parent
PROTOCOLS = {
    "live": protocols.Live,
    "transcripts": protocols.Transcripts,
    "launcher": protocols.Launcher,
    "setup": protocols.Setup,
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

each_agent = pytest.mark.parametrize("agent", all_agents(), ids=AGENT_NAMES)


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
    tables = (edit.table for edit in agent.setup.edits(agent.home(), None) if isinstance(edit, Hooks))
    return [agent.setup.sample_payload(event, folder) for table in tables for event in table]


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
    launch = Launch(
        model=Model(name=agent.name, agent=agent.name, account=agent.account()),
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


@each_agent
@pytest.mark.parametrize("module", PROTOCOLS)
def test_module_has_its_protocols_functions(agent, module):
    for name, wanted in inspect.getmembers(PROTOCOLS[module], inspect.isfunction):
        if not name.startswith("_"):
            found = inspect.signature(getattr(getattr(agent, module), name))
            found.bind(*list(inspect.signature(wanted).parameters)[1:])


@pytest.mark.parametrize("name", AGENT_NAMES)
def test_it_has_its_name_and_mypy_checks_it(name):
    assert agent_named(name).name == name
    assert ": Adapter = " in (SOURCE / "agents" / name / "__init__.py").read_text("utf-8")


@each_agent
def test_only_the_owner_recognises_a_session(agent):
    for session in sessions_of(agent):
        assert (session.agent, bool(session.id)) == (agent.name, True)
        assert [other.name for other in all_agents() if session_in(other, session.path)] == [agent.name]


@each_agent
def test_prompts_replies_edits_and_failures_are_read(agent):
    events = [event for session in sessions_of(agent) for event in agent.transcripts.read_events(session)]

    assert all(isinstance(event, Event) for event in events)
    assert {Prompt, Reply, Call, Edit} <= {type(event) for event in events}
    commands = [event for event in events if isinstance(event, Call) and event.kind == "command"]
    assert commands
    assert all(call.subject and isinstance(call.output, str) for call in commands)
    assert all(event.text.strip() for event in events if isinstance(event, Prompt | Reply))
    assert any(
        (isinstance(event, Call) and event.outcome == "failed")
        or (isinstance(event, TurnEnd) and event.error)
        for event in events
    )


@each_agent
def test_bom_and_crlf_change_nothing(agent, tmp_path):
    for session in sessions_of(agent):
        content = Path(session.path).read_bytes().replace(b"\r\n", b"\n")
        clean, _ = read_everything(agent, rewritten(session, tmp_path, content))
        saved = rewritten(session, tmp_path, b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n"))

        assert session_in(agent, saved.path)
        assert read_everything(agent, saved)[0] == clean


@each_agent
@pytest.mark.parametrize("kind", GARBAGE)
def test_garbage_gives_no_conversation_no_gauge_and_no_refusal(agent, kind, tmp_path):
    events, seen = read_everything(agent, rewritten(sessions_of(agent)[0], tmp_path, GARBAGE[kind]))

    assert not any(isinstance(event, Prompt | Reply | Edit) for event in events)
    assert (seen.gauge.working, seen.reading.refusal) == (None, None)


@each_agent
def test_session_that_is_gone_has_no_time_and_no_gauge(agent, tmp_path):
    gone = replace(sessions_of(agent)[0], path=str(tmp_path / "gone.jsonl"))

    assert agent.transcripts.modified_at(gone) is None
    assert read_everything(agent, gone)[1].gauge.working is None
    if not agent.only_on_request:  # such an agent's sessions are behind a server
        assert list(agent.transcripts.find_sessions(str(tmp_path / "no home"), None)) == []


@each_agent
def test_file_cut_short_invents_no_prompt_and_no_fill(agent, tmp_path):
    for session in sessions_of(agent):
        content = Path(session.path).read_bytes()
        for size in (1, 30, *range(len(content) // 7, len(content), len(content) // 7)):
            events, seen = read_everything(agent, rewritten(session, tmp_path, content[:size]))

            assert seen.gauge.fill != 0
            if size <= 30:
                assert seen.gauge.working is None
                assert not any(isinstance(event, Prompt) for event in events)


@each_agent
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


@each_agent
def test_each_installed_hook_understands_its_event(agent, tmp_path):
    for payload in sample_payloads(agent, str(tmp_path)):
        event = agent.live.parse_hook(payload)

        assert event.session.agent == agent.name
        assert isinstance(agent.live.render_answer(event, Answer(context="Note.", block="No.")), dict)


@pytest.mark.parametrize("guest", ["grok", "cursor"])
def test_event_of_an_agent_that_runs_claudes_hooks_is_not_claudes(guest, tmp_path):
    payloads = sample_payloads(agent_named(guest), str(tmp_path))

    assert {agent_named("claude").live.parse_hook(payload) for payload in payloads} == {None}


@each_agent
@settings(max_examples=30)
@given(data=st.data())
def test_payloads_with_wrong_values_never_raise_or_give_a_gauge(agent, data):
    status = agent.setup.sample_payload(None, os.getcwd())
    payload = data.draw(st.sampled_from([{}, status, *sample_payloads(agent, os.getcwd())]))
    spoil(payload, data, WRONG_VALUES)

    agent.live.parse_hook(payload)
    agent.launcher.parse_output(json.dumps(payload), 0)
    shown = agent.live.parse_status(payload, 0)

    assert shown is None or shown.observation.gauge.working is None


@each_agent
@pytest.mark.parametrize("kind", ["empty", "binary", "deep"])
def test_garbage_on_stdout_is_no_answer_and_no_refusal(agent, kind):
    output = agent.launcher.parse_output(GARBAGE[kind].decode("utf-8", "replace"), 0)

    assert output is None or not (output.answer or (output.reading and output.reading.refusal))


@each_agent
def test_live_module_imports_only_what_the_hook_path_allows(agent):
    code = f"import sys; had = set(sys.modules); import {agent.live.__name__}; print(*set(sys.modules) - had)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout

    assert {name for name in loaded.split() if not name.startswith("changeover")} <= ALLOWED_MODULES


@each_agent
@pytest.mark.parametrize("resumed", [False, True], ids=["new", "resumed"])
@pytest.mark.parametrize("headless", [False, True], ids=["terminal", "headless"])
def test_handoff_is_delivered_but_never_in_the_arguments(agent, tmp_path, isolated_home, headless, resumed):
    resume = sessions_of(agent)[0] if resumed and agent.resumes else None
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


def names_tested_in(tree):
    """The line of each comparison, match, prefix test or table that singles an agent out by its name."""
    for node in ast.walk(tree):
        match node:
            case ast.Compare(left=left, comparators=others):
                operands = [left, *others]
            case ast.MatchValue(value=value):
                operands = [value]
            case ast.Dict(keys=keys):
                operands = keys
            case ast.Call(func=ast.Attribute(attr="startswith" | "endswith"), args=args):
                operands = args
            case _:
                continue
        values = (value for operand in operands for value in getattr(operand, "elts", [operand]))
        if any(isinstance(value, ast.Constant) and value.value in AGENT_NAMES for value in values):
            yield node.lineno


@pytest.mark.parametrize("code", ["a == 'codex'", "a in ('x', 'grok')", "{'claude': 1}[a]"])
def test_the_search_for_names_finds_them(code):
    assert list(names_tested_in(ast.parse(code))) == [1]


def test_nothing_outside_the_adapters_branches_on_an_agents_name():
    exempt = (*(f"agents/{name}/" for name in AGENT_NAMES), "rehearsal/agents/")
    files = {path.relative_to(SOURCE).as_posix(): path for path in SOURCE.rglob("*.py")}
    trees = {
        name: ast.parse(path.read_bytes()) for name, path in files.items() if not name.startswith(exempt)
    }

    assert [f"{name}:{line}" for name, tree in trees.items() for line in names_tested_in(tree)] == []


@each_agent
def test_kept_transcript_with_a_damaged_heading_has_no_gauge(agent, tmp_path):
    path = tmp_path / "kept.jsonl"
    path.write_text(json.dumps({"kept_for": agent.name, "gauge": {"other": 1}}) + "\n", encoding="utf-8")

    assert agent.transcripts.session_at(str(path)) is None
    assert agent.live.observe(replace(sessions_of(agent)[0], path=str(path))).gauge.fill is None
