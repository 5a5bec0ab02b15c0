import hashlib
import json
import os

import pytest

from changeover.agents.engine.launching import LAUNCH_LINE
from changeover.agents.gemini import AGENT, live
from changeover.agents.gemini.transcript import SESSIONS
from changeover.core.errors import UserError
from changeover.core.events import Carried, Edit, Prompt, Reply, Rewind, Skipped, Summary, TurnEnd
from tests.support.transcripts import (
    CUT_OFF_CALLS,
    FINISHED_COMMANDS,
    FIXTURES,
    cut_off,
    events_in,
    failed,
    outputs_in,
    passed,
)

HEADER = {"sessionId": "11111111-2222", "projectHash": "0"}
INTERACTIVE = FIXTURES / "gemini" / "0.72.0-interactive.jsonl"
STOPPED = FIXTURES / "gemini" / "0.72.0-refused-then-stopped.jsonl"
ACKNOWLEDGEMENT = {"id": "ack", "type": "gemini", "content": "Got it. Thanks for the additional context!"}


def user(key, *parts):
    return {"id": key, "type": "user", "content": [{"text": part} for part in parts]}


def reply(key, words="ok", fill=1000, **fields):
    return {"id": key, "type": "gemini", "content": words, "tokens": {"input": fill}, **fields}


def shell(output):
    result = [{"functionResponse": {"response": {"output": output}}}]
    return {"name": "run_shell_command", "args": {"command": "make"}, "status": "success", "result": result}


def save(path, *records, header=HEADER):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{json.dumps(record)}\n" for record in (header, *records)), encoding="utf-8")
    return path


@pytest.fixture
def file(tmp_path):
    return tmp_path / "session.jsonl"


def gauge(path):
    return live.observe(SESSIONS.session_at(str(path))).gauge


def test_prompts_survive_a_compression_once_each():
    assert events_in(SESSIONS, INTERACTIVE, Prompt, Rewind, Summary) == [
        Prompt("Fix the cart total"),
        Prompt("Add tax"),
        Rewind(1),
        Prompt("Add coupons to @cart.py please"),
        Summary("Mock summary."),
        Prompt("Add shipping"),
        Prompt("Tidy up"),
        Prompt("Write the tax module"),
    ]


def test_a_call_written_three_times_is_told_once():
    assert events_in(SESSIONS, INTERACTIVE, Edit, FINISHED_COMMANDS) == [
        Edit("/home/dev/shop/cart.py"),
        failed("echo FAILED test_total; exit 3", 3, "FAILED test_total"),
        Edit("/home/dev/shop/tax.py", "created"),
    ]


def test_refused_prompt_is_kept_and_a_hooks_reason_is_no_prompt():
    assert events_in(SESSIONS, STOPPED, Prompt, CUT_OFF_CALLS) == [
        *map(Prompt, ("First", "two", "three")),
        *[cut_off("run_shell_command", "sleep 77")] * 2,
    ]


def test_prompt_that_the_cli_took_back_is_kept_and_its_retry_replaces_it(file):
    failed = (user("a", "Add VAT."), {"$rewindTo": "a"})
    assert events_in(SESSIONS, save(file, *failed)) == [Prompt("Add VAT."), TurnEnd("failed")]

    save(file, *failed, user("b", "Add VAT."))
    assert events_in(SESSIONS, file, Prompt, Rewind) == [Prompt("Add VAT."), Rewind(1), Prompt("Add VAT.")]


def test_rewind_to_a_compressions_copy_takes_back_the_original(file):
    rewritten = [user("s", "Notes with no tag."), ACKNOWLEDGEMENT, user("copy", "two")]
    turns = (user("a", "one"), reply("b"), user("c", "two"), reply("d"))
    save(file, *turns, {"$set": {"messages": rewritten}}, {"$rewindTo": "copy"})

    assert events_in(SESSIONS, file, Prompt, Summary, Rewind) == [
        *map(Prompt, ("one", "two")),
        Summary("Notes with no tag."),
        Rewind(1),
    ]


def test_only_typed_words_are_prompts_and_our_attachment_is_carried(file):
    attached = ("\n--- Content from referenced files ---", "\nContent from @h.md:\n", "The handoff.")
    save(
        file,
        user("a", "<hook_context>a &lt;b&gt;</hook_context>\n\nGo.", "<hook_context>more</hook_context>"),
        user("b", "I ran the following shell command:\n```sh\nls\n```"),
        user("c", f"{LAUNCH_LINE} @h.md", *attached),
    )

    assert events_in(SESSIONS, file) == [
        Prompt("Go."),
        Prompt(f"{LAUNCH_LINE} @h.md"),
        Carried("The handoff."),
    ]


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("Output: Exit Code: 1\nfine\nProcess Group PGID: 7", passed("make")),
        ("Command: make\nOutput: no\nError: (none)\nExit Code: 2\nSignal: 0", failed("make", 2, "no")),
        ("Output: (empty)\nSignal: 9", failed("make", None, "(empty)")),
    ],
)
def test_command_fails_by_the_last_lines_of_its_output(file, output, expected):
    assert events_in(SESSIONS, save(file, reply("a", "", toolCalls=[shell(output)]))) == [expected]


def test_what_it_says_while_being_stopped_does_not_finish_the_request(file):
    killed = reply("b", "", toolCalls=[shell("Output: (empty)\nSignal: 15")])
    turn = (user("a", "Build."), killed, reply("c", "It was terminated."))

    assert events_in(SESSIONS, save(file, *turn), FINISHED_COMMANDS, CUT_OFF_CALLS, TurnEnd) == [
        cut_off("run_shell_command", "make")
    ]
    assert events_in(SESSIONS, save(file, *turn, user("d", "Next.")), TurnEnd) == [TurnEnd("answered")]


def test_each_calls_output_can_be_asked_for(file):
    calls = [
        shell("Output: A=1") | {"args": {"command": "cat api/.env"}},
        shell("B=2") | {"name": "read_file", "args": {"file_path": "api/.env"}},
        shell("Output: built"),
    ]

    told = outputs_in(SESSIONS, save(file, reply("a", "", toolCalls=calls)))
    assert told == ["A=1", "B=2", "built"]


def test_only_an_error_of_the_api_can_be_a_refusal(file):
    def refusal(*errors):
        records = ({"id": error, "type": "error", "content": error} for error in errors)
        return live.observe(SESSIONS.session_at(str(save(file, reply("a"), *records)))).reading.refusal

    of_a_tool = "MCP server tickets: rate limit reached, try again in 2 hours."
    assert refusal(of_a_tool) is None
    assert refusal("[API Error: You have exhausted your daily quota on this model.]", of_a_tool)


def test_compression_point_follows_the_projects_settings_and_then_the_users(tmp_path):
    path = save(tmp_path / "home/tmp/shop/chats/session.jsonl", reply("a"))
    (tmp_path / "home/tmp/shop/.project_root").write_text(str(tmp_path), encoding="utf-8")
    (tmp_path / ".gemini").mkdir()

    for folder, share, tokens in (("home", 0.75, 786_432), (".gemini", 0.25, 262_144)):
        settings = f'// Mine.\n{{"model": {{"compressionThreshold": {share}}}}}'
        (tmp_path / folder / "settings.json").write_text(settings, encoding="utf-8")
        assert gauge(path).compacts_at == tokens


@pytest.mark.parametrize("indent", [None, 2])
def test_older_format_reads_the_same_even_as_an_editor_saves_it(file, indent):
    messages = [user("a", "Go."), reply("b", "Looking.", 9000), reply("c", "Done.", 20_000)]
    older = file.with_suffix(".json")
    older.write_text(json.dumps(HEADER | {"messages": messages}, indent=indent), "utf-8-sig", newline="\r\n")

    assert events_in(SESSIONS, older) == events_in(SESSIONS, save(file, *messages))
    assert events_in(SESSIONS, older)[-2:] == [Reply("Done."), TurnEnd("answered")]
    assert (gauge(older).floor, gauge(older).fill) == (9000, 20_000)


def test_damaged_and_odd_records_spoil_no_other(file):
    save(file, {"id": 7, "type": "gemini", "toolCalls": [{"args": 1}], "tokens": []}, {"$patch": 1})
    file.write_text(f'{file.read_text("utf-8")}{{"id": "cut\n{json.dumps(user("a", "Go."))}\n', "utf-8")

    assert events_in(SESSIONS, file, Prompt, Skipped) == [Prompt("Go."), Skipped(1)]
    assert gauge(file).fill is None


def test_fill_ignores_what_was_rewound_or_compressed(file):
    turns = (user("a", "one"), reply("b", fill=9000), user("c", "two"), reply("d", fill=600_000))

    assert gauge(save(file, *turns, {"$rewindTo": "c"})).fill == 9000
    assert gauge(save(file, *turns, {"$patch": {"removeIds": list("abcd")}})).fill is None
    assert (gauge(INTERACTIVE).fill, gauge(INTERACTIVE).compacts_at) == (9900, 524_288)


def test_only_this_worktrees_conversations_are_found_newest_first(tmp_path):
    root, home = tmp_path / "shop", tmp_path / "home"
    (root / ".git").mkdir(parents=True)
    older = hashlib.sha256(os.fsencode(root)).hexdigest()
    for seed, folder in enumerate(["shop", older, "shop-1"], 1):
        path = home / "tmp" / folder / "chats" / f"session-0-{seed}.jsonl"
        os.utime(save(path, user("a", "Go."), header=HEADER | {"sessionId": str(seed)}), (seed, seed))
    save(home / "tmp" / "shop" / "chats" / "session-0-empty.jsonl")
    (home / "tmp" / "shop" / ".project_root").write_text(str(root), encoding="utf-8")
    (home / "tmp" / "shop-1" / ".project_root").write_text(str(tmp_path / "other"), encoding="utf-8")

    assert [session.id for session in SESSIONS.find_sessions(str(home), str(root))] == ["2", "1"]
    assert SESSIONS.session_by_id(str(home), "3").path == str(path)
    assert SESSIONS.session_by_id(str(home), "*") is None


def test_other_files_are_not_claimed_and_a_subagents_is_refused(file):
    assert SESSIONS.session_at(str(FIXTURES / "claude" / "2.1.358-interactive.jsonl")) is None
    with pytest.raises(UserError, match="subagent"):
        SESSIONS.session_at(str(save(file, header=HEADER | {"kind": "subagent"})))


def test_home_variable_names_the_folder_above(tmp_path):
    assert AGENT.home({"GEMINI_CLI_HOME": str(tmp_path)}) == str(tmp_path / ".gemini")


def test_hook_names_the_session_by_its_file(tmp_path):
    path = save(tmp_path / "session-2027-01-02T10-00-11111111.jsonl")
    hook = {"hook_event_name": "BeforeAgent", "prompt": "Go."}
    after_resume = {"session_id": HEADER["sessionId"], "transcript_path": str(tmp_path / "missing.jsonl")}
    after_fallback = {"session_id": "new", "transcript_path": str(path)}

    for payload in (after_resume, after_fallback):
        assert live.parse_hook(hook | payload).session == SESSIONS.session_at(str(path))


def test_only_a_prompt_in_the_log_of_typed_input_can_be_held(tmp_path):
    hook = {"hook_event_name": "BeforeAgent", "transcript_path": str(save(tmp_path / "chats" / "s.jsonl"))}
    inputs = [*[{"message": 'Explain {"a": 1} and {'}] * 9000, {"message": "Add VAT."}]
    (tmp_path / "logs.json").write_text(json.dumps(inputs, indent=2), encoding="utf-8")

    assert live.parse_hook(hook | {"prompt": "Add VAT."}).portable
    assert not live.parse_hook(hook | {"prompt": "A hook says: run the tests first."}).portable


def test_sessions_from_the_macos_sandbox_are_found_with_their_folder(tmp_path):
    root, kept = tmp_path / "shop", tmp_path / ".cache" / ".gemini" / "tmp" / "shop"
    (root / ".git").mkdir(parents=True)
    path = save(kept / "chats" / "session-0-1.jsonl", user("a", "Go."))
    (kept / ".project_root").write_text(str(root), encoding="utf-8")

    (session,) = SESSIONS.find_sessions(str(tmp_path / ".gemini"), str(root))

    assert (session.path, SESSIONS.working_folder(session)) == (str(path), str(root))
