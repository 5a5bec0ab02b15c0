import asyncio
import json
import subprocess
import sys

import pytest
from mcp import Client, StdioServerParameters

from benchmarks.sessions import generate, path_in
from changeover.demo.script import Call, Run, Say

REGISTER = {
    "claude": "claude mcp add --scope user changeover -- changeover mcp",
    "codex": "codex mcp add changeover -- changeover mcp",
}
# Otherwise Codex starts its first turn before the server is up, and a script is quicker than a model.
CODEX_WAITS = ("-c", "mcp_servers.changeover.required=true")


def call_tools(rehearsal, *calls):
    """The tools' names, and whether each call failed, with its text."""
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "changeover", "mcp"], env=rehearsal.env, cwd=rehearsal.project
    )

    async def converse():
        async with Client(server) as client:
            names = [tool.name for tool in (await client.list_tools()).tools]
            results = [await client.call_tool(name, arguments) for name, arguments in calls]
            return names, [(result.is_error, result.content[0].text) for result in results]

    return asyncio.run(converse())


def from_claude(tool, **arguments):
    return Call(f"mcp__changeover__{tool}", arguments)


def from_codex(tool, **arguments):
    return Call("exec", f"text(await tools.mcp__changeover__{tool}({json.dumps(arguments)}));")


def register(rehearsal, agent):
    assert rehearsal.run(*REGISTER[agent].split()).returncode == 0
    (rehearsal.project / "memory").mkdir()
    (rehearsal.project / "memory/zoo.md").write_text("Zebras are striped.", encoding="utf-8")
    return rehearsal.models[agent]


def test_the_sdks_client_notes_recalls_and_hands_off(rehearsal):
    project = str(rehearsal.project)
    generate("claude", path_in(rehearsal.root / ".claude", "claude", project), 1000, project)

    names, (noted, recalled, status, handed_off) = call_tools(
        rehearsal,
        ("note", {"decision": "VAT is rounded down.", "remember": True}),
        ("recall", {"query": "what about VAT?"}),
        ("status", {}),
        ("handoff", {"reason": "Lunch"}),
    )

    assert names == ["recall", "note", "status", "handoff", "switch"]
    assert noted == (False, "Noted.")
    assert all(part in recalled[1] for part in ("MEMORY.md:3", "user to claude", "> Add VAT to the cart."))
    assert json.loads(status[1]).keys() == json.loads(rehearsal.changeover("status", "--json").stdout).keys()
    (prompt,) = rehearsal.root.glob(".local/state/changeover/projects/*/handoff-prompt.md")
    assert str(prompt.parent) in handed_off[1]
    assert all(part in prompt.read_text("utf-8") for part in ("Lunch", "Never rename TOTAL", "rounded down"))


def test_a_failure_is_explained_and_the_server_goes_on(rehearsal):
    _, results = call_tools(
        rehearsal, ("note", {}), ("handoff", {}), ("switch", {}), ("recall", {"query": ""})
    )
    causes = ("The note is empty", "There is no session", "No `changeover run`", "Nothing matches")
    assert [failed for failed, _ in results] == [True, True, True, False]
    assert all(cause in text for cause, (_, text) in zip(causes, results, strict=True))


def test_claude_code_recalls_and_switches_its_run(rehearsal):
    claude, codex = register(rehearsal, "claude"), rehearsal.models["codex"]
    claude.script(from_claude("recall", query="zebra"), from_claude("switch", model="codex"), Say("Leaving."))
    codex.script(Say("Here."))

    run = ("run", "--headless", "--chain", "claude,codex", "Add VAT.")
    result = rehearsal.changeover(*run, "--", "--allowedTools", "mcp__changeover")

    assert result.returncode == 0, result.stderr
    assert "memory/zoo.md:1\n> Zebras are striped." in claude.wait_for_request(2).text
    assert "Add VAT." in codex.wait_for_request(1).text


def test_codex_notes_from_its_sandbox_into_the_users_own_state_folder(rehearsal):
    codex, state = register(rehearsal, "codex"), rehearsal.root / "moved"
    codex.script(
        from_codex("note", decision="Yaks are shaggy."),
        from_codex("recall", query="zebra"),
        Run(f"touch {state}/written; changeover recall yak"),
        Say("Done."),
    )

    rehearsal.run("codex", "exec", *CODEX_WAITS, "Hello.", env={"XDG_STATE_HOME": str(state)})

    assert "Zebras are striped." in codex.wait_for_request(3).text
    assert "> Decision: Yaks are shaggy." in codex.wait_for_request(4).text
    assert list(state.glob("changeover/projects/*/notes.jsonl"))
    assert not (state / "written").exists()


@pytest.mark.parametrize("approved", [False, True])
def test_codex_switches_only_with_the_users_approval(rehearsal, approved):
    codex, claude = register(rehearsal, "codex"), rehearsal.models["claude"]
    codex.script(from_codex("switch"), Say("Leaving."))
    claude.script(Say("Here."))
    approval = ("-c", "mcp_servers.changeover.tools.switch.approval_mode=approve") if approved else ()

    run = ("run", "--headless", "--chain", "codex,claude", "Add VAT.")
    result = rehearsal.changeover(*run, "--", *CODEX_WAITS, *approval)

    assert result.returncode == 0, result.stderr
    assert len(claude.requests()) == approved
    assert approved or "approval" in str(codex.wait_for_request(2).body["input"][-1])


def test_a_missing_extra_is_one_clear_line():
    code = "import sys; sys.modules['mcp'] = None; from changeover.__main__ import main; main()"
    result = subprocess.run([sys.executable, "-c", code, "mcp"], capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr == "changeover: The MCP server needs the `mcp` extra. Install `changeover[mcp]`.\n"
