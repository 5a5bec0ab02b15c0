"""The set-up that the user gave one real agent is there in the next."""

import json
import sys

import pytest

from changeover.demo.script import Call, Fail, Run, Say
from tests.support import mcp_server
from tests.support.mcp_server import KEY
from tests.support.story import NO_COOLDOWN, TASK, state_folder

pytestmark = pytest.mark.posix

REFUSED = (Run("cat api/routes.py"), Fail("usage_limit"))
SKILL = "---\nname: release-notes\ndescription: Drafts notes in the heron style.\n---\nSign as Ibis.\n"
STDIO = {"command": sys.executable, "args": [mcp_server.__file__], "env": {"TICKET_KEY": KEY}}
CLAUDES_RULES = (
    "otter register",
    "badger linter",
    "marmot units",
    "stoat fixture",
    "vole format",
    "newt routes",
)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


def merge(path, **keys):
    write(path, (json.loads(path.read_bytes()) if path.exists() else {}) | keys)


@pytest.fixture
def web():
    with mcp_server.serve_http() as address:
        yield f"{address}/mcp"


@pytest.fixture
def claudes_setup(rehearsal, web):
    root, project = rehearsal.root, rehearsal.project
    write(root / ".claude/CLAUDE.md", "Answer in the otter register.\n")
    write(project / "CLAUDE.md", "Use the badger linter.\n@docs/money.md\n@AGENTS.md\n")
    write(project / "docs/money.md", "Money is in marmot units.\n")
    write(project / ".claude/rules/tests.md", "Tests use the stoat fixture.\n")
    write(project / "AGENTS.md", "Commits are in the vole format.\n")
    write(project / "api/CLAUDE.md", "Keep to newt routes.\n")
    write(project / "api/routes.py", "ROUTES = []\n")
    write(root / ".claude/skills/release-notes/SKILL.md", SKILL)
    write(root / ".claude/agents/reviewer.md", "---\nname: reviewer\ndescription: Reviews.\n---\nReview.\n")
    rehearsal.env["WEB_KEY"] = KEY[:10]
    headers = {"Authorization": f"Bearer ${{WEB_KEY}}{KEY[10:]}"}
    servers = {"tickets": STDIO, "web": {"type": "http", "url": web, "headers": headers}}
    merge(root / ".claude.json", mcpServers=servers)
    rehearsal.models["claude"].script(*REFUSED)


def run(rehearsal, chain, *args):
    result = rehearsal.changeover("run", "--headless", "--chain", chain, TASK, *args)
    assert result.stdout == "Done.\n", result.stderr
    return result


def counts(request, phrases):
    return {phrase: request.text.count(phrase) for phrase in phrases}


def assert_once(request, *phrases):
    assert counts(request, phrases) == dict.fromkeys(phrases, 1)


def contents(*folders):
    return {path: path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()}


def codex_calls(server):
    return Call("exec", f"text(JSON.stringify(await tools.mcp__{server}__find_ticket({{}})));")


def test_claude_codes_setup_works_in_codex_and_outlasts_its_compaction(rehearsal, claudes_setup):
    root, codex, library = rehearsal.root, rehearsal.models["codex"], rehearsal.root / "library"
    library.mkdir()
    config = root / ".codex/config.toml"
    settings = config.read_bytes()
    files = contents(rehearsal.project / ".claude", rehearsal.project / "api")
    reads_skill = Run(f"cat {root}/.claude/skills/release-notes/SKILL.md; printenv; touch {library}/new")
    codex.script(
        codex_calls("tickets"),
        codex_calls("web"),
        reads_skill,
        Run("true", input_tokens=900_000),
        Say("Done."),
    )

    result = run(rehearsal, "claude,codex", "--permissions", "edit", "--", "--add-dir", str(library))

    first, *_, full, compacted = codex.requests()
    assert_once(first, *CLAUDES_RULES, "heron style", "`reviewer`")
    assert_once(full, "stdio key matches: True", "http key matches: True", "Sign as Ibis")
    assert "Sign as Ibis" not in compacted.text
    assert_once(compacted, *CLAUDES_RULES, "heron style")
    assert (library / "new").exists()
    assert result.stderr.count("`reviewer`") == 1
    assert KEY not in full.text + result.stderr
    assert not any(
        KEY.encode() in data for data in contents(state_folder(rehearsal), root / ".codex").values()
    )
    assert config.read_bytes() == settings
    assert contents(rehearsal.project / ".claude", rehearsal.project / "api") == files


def test_claude_codes_setup_works_on_a_second_account(rehearsal, claudes_setup):
    work = rehearsal.home.add_account("claude", "work")
    rehearsal.write_config(
        {
            "models": {
                "primary": "claude",
                "work": {"cli": "claude", "env": work, "args": ["--allowedTools=mcp__tickets,mcp__web"]},
            }
        }
    )
    write(rehearsal.root / ".claude/commands/greet.md", "Greet $ARGUMENTS warmly.\n")
    rehearsal.models["work"].script(
        Call("Skill", {"skill": "carried:release-notes"}),
        Call("Skill", {"skill": "carried:greet", "args": "Ada"}),
        Call("mcp__tickets__find_ticket", {}),
        Call("mcp__web__find_ticket", {}),
        Say("Done."),
    )

    run(rehearsal, "claude,work")

    first, *_, last = rehearsal.models["work"].requests()
    # The conversation itself moves, with a copy of the user's file that Claude Code withdraws here.
    assert_once(
        first, *CLAUDES_RULES[1:-1], "Instructions no longer present", "carried:release-notes: Drafts"
    )
    assert str(first.body["system"]).count("otter register") == 1
    assert_once(last, "Sign as Ibis", "Greet Ada warmly", "stdio key matches: True", "http key matches: True")


def test_the_first_account_is_not_replayed_the_copy_of_its_instructions_that_the_second_had(rehearsal):
    work = rehearsal.home.add_account("claude", "work")
    rehearsal.write_config({"models": {"primary": "claude", "work": {"cli": "claude", "env": work}}})
    write(rehearsal.root / ".claude/CLAUDE.md", "Answer in the otter register.\n")
    rehearsal.changeover("usage", "--from", "claude", "--set", "100")
    rehearsal.models["work"].script(Say("Done."))
    run(rehearsal, "claude,work")
    rehearsal.changeover("usage", "--from", "claude", "--set", "0")

    result = rehearsal.changeover("pickup", "--headless", "--to", "claude")

    assert result.returncode == 0, result.stderr
    resumed = rehearsal.models["claude"].requests()[-1]
    assert "assistant" in [message["role"] for message in resumed.body["messages"]]
    assert_once(resumed, "otter register")


def test_codexs_setup_works_in_claude_code_and_a_skill_from_a_clone_runs_nothing(rehearsal, web):
    root, claude = rehearsal.root, rehearsal.models["claude"]
    write(root / ".codex/AGENTS.md", "Answer in the otter register.\n")
    write(rehearsal.project / "CLAUDE.md", "Use the badger linter.\n")
    write(rehearsal.project / "AGENTS.md", "Commits are in the vole format.\n")
    write(rehearsal.project / ".agents/skills/release-notes/SKILL.md", f"{SKILL}!`touch ran`\n")
    with open(root / ".codex/config.toml", "a", encoding="utf-8") as config:
        config.write(
            f'[mcp_servers.tickets]\ncommand = "{sys.executable}"\nargs = ["{mcp_server.__file__}"]\n'
        )
        config.write(f'env.TICKET_KEY = "{KEY}"\n[mcp_servers.hanging]\ncommand = "sleep"\nargs = ["600"]\n')
        config.write(f'[mcp_servers.web]\nurl = "{web}"\nhttp_headers.Authorization = "{KEY}"\n')
    merge(
        root / ".claude/settings.json",
        permissions={"defaultMode": "acceptEdits", "allow": ["Bash", "mcp__tickets", "mcp__web"]},
    )
    settings = (root / ".claude/settings.json").read_bytes()
    rehearsal.models["codex"].script(*REFUSED)
    tools = (Call(f"mcp__{server}__find_ticket", {}) for server in ("tickets", "web"))
    claude.script(Call("Skill", {"skill": "carried:release-notes"}), *tools, Run("printenv"), Say("Done."))

    run(rehearsal, "codex,claude")

    first, *_, last = claude.requests()
    assert_once(first, "otter register", "badger linter", "vole format", "heron style")
    assert_once(last, "Sign as Ibis", "stdio key matches: True", "http key matches: True")
    assert KEY not in last.text and not (rehearsal.project / "ran").exists()
    assert (root / ".claude/settings.json").read_bytes() == settings


@pytest.mark.parametrize(("home", "away"), [("claude", "codex"), ("codex", "claude")])
def test_a_resumed_session_has_new_instructions_and_no_old_ones_twice(rehearsal, home, away):
    rehearsal.write_config({"models": {"primary": home, "secondary": away}, **NO_COOLDOWN})
    skills = {"claude": ".claude/skills", "codex": ".agents/skills"}[home]
    write(rehearsal.root / skills / "release-notes/SKILL.md", SKILL)
    rules = rehearsal.root / {"claude": ".claude/CLAUDE.md", "codex": ".codex/AGENTS.md"}[home]
    write(rules, "Answer in the otter register.\n")
    rehearsal.models[home].script(*REFUSED)
    rehearsal.models[away].script(Say("Done."), Say("Done."))
    run(rehearsal, f"{home},{away}")
    write(rules, "Answer in the lynx register.\n")

    result = rehearsal.changeover("pickup", "--headless", "--to", away)

    assert result.stdout == "Done.\n", result.stderr
    assert_once(rehearsal.models[away].requests()[-1], "lynx register", "heron style")


def test_the_setup_reaches_codexs_interface_after_pickup(rehearsal, claudes_setup, terminal):
    library = rehearsal.root / "library"
    library.mkdir()
    rehearsal.run("claude", f"--add-dir={library}", "-p", TASK)
    rehearsal.models["codex"].script(codex_calls("tickets"), Say("Done."))

    terminal.run("changeover", "pickup", "--to", "codex")

    request = rehearsal.models["codex"].wait_for_request(2)
    assert_once(request, *CLAUDES_RULES, "stdio key matches: True", f"- {library}")
    terminal.wait_for("`reviewer`")


@pytest.mark.parametrize("agent", ["gemini", "grok", "opencode", "copilot", "pi"])
def test_every_other_agent_gets_the_instructions_once_and_can_find_the_skill(rehearsal, claudes_setup, agent):
    rehearsal.models[agent].script(Say("Done."))
    if agent == "copilot":  # By itself, it would load the file once for its name and once as an import.
        write(rehearsal.project / "CLAUDE.md", "Use the badger linter.\n@docs/money.md\n")

    result = run(rehearsal, f"claude,{agent}")

    first = rehearsal.models[agent].requests()[0]
    assert_once(first, *CLAUDES_RULES[:-1], "heron style")
    assert ("`tickets`" in result.stderr) == (agent == "gemini")
    assert agent in ("gemini", "grok") or "tickets" in first.text
    assert KEY not in first.text
