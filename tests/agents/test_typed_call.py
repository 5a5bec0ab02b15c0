"""A command line is read as the agent that it was typed for would read it."""

import shlex

import pytest

from changeover.agents.engine.formats import Ending
from changeover.agents.engine.launcher import Launcher
from changeover.agents.engine.typed_call import read_call
from changeover.agents.registry import AGENT_NAMES, agent_named

OURS = "--chain --permissions", "--headless --wait --no-wait"


def launcher(agent) -> Launcher:
    return agent_named(agent).launcher


def read(typed):
    agent, *words = shlex.split(typed)
    return read_call(launcher(agent).command_line, words, *OURS)


@pytest.mark.parametrize(
    ("typed", "prompt", "args", "is_print_mode"),
    [
        ("claude", None, "", False),
        ("claude Go --model opus", "Go", "--model opus", False),
        ("claude -p --model=opus Go", "Go", "--model=opus", True),
        ("claude -cp Go", "Go", "-c", True),
        ("claude --dangerously-skip-permissions Go", "Go", "--dangerously-skip-permissions", False),
        ("claude --allowedTools Read Edit -p Go", "Go", "--allowedTools Read Edit", True),
        ("claude -p --allowedTools Read Edit -- Go", "Go", "--allowedTools Read Edit", True),
        ("claude -p --allowedTools Read Go", None, "--allowedTools Read Go", True),
        ("claude -p -- '- a list item'", "- a list item", "", True),
        ("claude -p -- '--help is broken'", "--help is broken", "", True),
        ("claude -p -- update", "update", "", True),
        ("claude Go -- --model opus", "Go", "--model opus", False),
        ("claude -w feature Go", "Go", "-w feature", False),
        ("claude --later-option 5 Go", "Go", "--later-option 5", False),
        ("claude Go --later-flag", "Go", "--later-flag", False),
        ("claude -p --input-format text Go", "Go", "--input-format text", True),
        ("codex -c a=b -p work Go", "Go", "-c a=b -p work", False),
        ("codex -s read-only e Go -o out", "Go", "-s read-only", True),
        ("codex exec update", "update", "", True),
        ("codex exec resume --last Go", "Go", "resume --last", True),
        ("codex exec resume -m big ID Go", "Go", "resume ID -m big", True),
        ("codex -- resume --last", None, "resume --last", False),
        ("gemini -p Go -y", "Go", "-y", True),
        ("gemini -i Go", "Go", "", False),
        ("gemini fix the cart", "fix the cart", "", False),
        ("grok --single=Go", "Go", "", True),
        ("opencode run -p secret fix it", "fix it", "-p secret", True),
        ("copilot -sp Go --allow-all-tools", "Go", "-s --allow-all-tools", True),
        ("pi -nt -p @cart.py Go", "Go", "-nt @cart.py", True),
        ("agy --print Go", "Go", "", True),
    ],
)
def test_the_prompt_is_told_from_the_arguments(typed, prompt, args, is_print_mode):
    call = read(typed)

    assert (call.starts_session, call.obstacle) == (True, None)
    assert (call.prompt, call.args, call.is_print_mode) == (prompt, shlex.split(args), is_print_mode)


@pytest.mark.parametrize(
    ("typed", "own", "words"),
    [
        ("claude -p Go --chain a,b --wait", "--chain a,b --wait", "-p Go"),
        ("claude --add-dir a --permissions=edit Go", "--permissions=edit", "Go --add-dir a"),
        ("claude --system-prompt --wait", "", "--system-prompt --wait"),
        ("claude Go -- --wait", "", "Go --wait"),
        ("claude --chain a mcp add x --headless -- npx -y", "--chain a", "mcp add x --headless -- npx -y"),
    ],
)
def test_our_options_are_taken_out_unless_they_are_the_agents(typed, own, words):
    call = read(typed)

    assert (call.own, call.words) == (shlex.split(own), shlex.split(words))


def test_one_of_our_options_ends_a_list_of_values():
    assert read("claude --add-dir a --headless Go").prompt == "Go"


@pytest.mark.parametrize("agent", AGENT_NAMES)
def test_no_agent_has_an_option_of_ours(agent):
    assert not any(map(launcher(agent).command_line.knows, " ".join(OURS).split()))


@pytest.mark.parametrize(
    "typed",
    [
        "claude mcp list",
        "claude mcp --help",
        "claude -v",
        "claude rc",
        "codex -c a=b login",
        "codex exec help",
        "gemini -l",
    ],
)
def test_subcommands_and_questions_start_no_session(typed):
    call = read(typed)

    assert (call.starts_session, call.wants_help, call.words) == (False, False, shlex.split(typed)[1:])


@pytest.mark.parametrize(
    ("typed", "named"),
    [
        ("claude -p --input-format=stream-json", "--input-format"),
        ("claude --bg Go", "--bg"),
        ("claude -p Go --json-schema={}", "--json-schema"),
        ("claude -p Go --output-format yaml", "yaml"),
        ("claude --later-option Go", "--later-option"),
        ("claude fix it", "several words"),
        ("codex review --uncommitted", "review"),
        ("codex exec review", "review"),
        ("codex exec --ephemeral Go", "--ephemeral"),
        ("pi --mode rpc", "rpc"),
    ],
)
def test_a_form_that_cannot_move_is_named_and_kept_whole(typed, named):
    call = read(typed)

    assert named in call.obstacle
    assert call.words == shlex.split(typed)[1:]


@pytest.mark.parametrize(
    ("typed", "continues", "session_id", "chooses_opening"),
    [
        ("claude Go", False, None, False),
        ("claude --continue", True, None, False),
        ("claude -r", False, None, True),
        ("claude --resume ID Go", False, "ID", True),
        ("claude -c --fork-session", False, None, True),
        ("claude --worktree", False, None, True),
        ("codex -c a=b", False, None, False),
        ("codex resume --last", True, None, False),
        ("codex resume", False, None, True),
        ("codex fork --last", False, None, True),
        ("gemini --resume", True, None, False),
        ("gemini -r latest -p Go", True, None, False),
        ("opencode run -c Go", True, None, False),
    ],
)
def test_the_session_that_is_asked_for(typed, continues, session_id, chooses_opening):
    call = read(typed)

    assert (call.continues, call.session_id, call.chooses_opening) == (continues, session_id, chooses_opening)


def test_opencode_takes_a_folder_for_a_folder():
    assert (read("opencode ..").folder, read("opencode ..").prompt) == ("..", None)


@pytest.mark.parametrize("agent", AGENT_NAMES)
@pytest.mark.parametrize("error", [None, "It broke."])
def test_every_json_format_can_tell_how_another_agent_ended(agent, error):
    ending = Ending(answer="Done.", error=error, session_id="s", seconds=1, args=(), has_begun=False)

    for written in launcher(agent).command_line.formats.values():
        assert written.kind == "text" or (error or "Done.") in repr(written.render(ending))
