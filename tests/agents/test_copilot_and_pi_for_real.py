"""Copilot CLI and pi, as sources and targets, on the real programs."""

import json
import os

import pytest

from changeover.demo.script import Call, Fail, Run, Say, Write
from tests.support.story import NO_COOLDOWN, TASK, assert_knows_the_work, legs, running, work_then_refuse

# The arguments with which each has the tools that these tests call, and uses them without asking.
UNASKED = {"copilot": ["--allow-all-tools"], "pi": ["--tools", "+grep"]}
READ_TOOL = {"copilot": "view", "pi": "read"}
HELD = "@cart.py is wrong. Round each price Zx9k."

each_agent = pytest.mark.parametrize("agent", UNASKED)
both_ways = pytest.mark.parametrize(("first", "second"), [("copilot", "pi"), ("pi", "copilot")])


def configure(rehearsal, *chain):
    models = [{"name": agent, "cli": agent, "args": UNASKED.get(agent, [])} for agent in chain]
    rehearsal.write_config(
        {**NO_COOLDOWN, "models": dict(zip(("primary", "secondary"), models, strict=False))}
    )


def command_lines(rehearsal, agent):
    """Copilot's process is named after a thread, so an agent is known by its program."""
    return [line for line in running(rehearsal, "") if line and os.path.basename(line[0]) == agent]


@both_ways
def test_a_refusal_moves_headless_work_and_a_return_resumes(rehearsal, first, second):
    configure(rehearsal, first, second)
    one, two = rehearsal.models[first], rehearsal.models[second]
    one.script(*work_then_refuse())
    two.script(
        Write("rates.py", "UK = 20\n", text="The rates were missing."), Say("Done.", input_tokens=9000)
    )

    result = rehearsal.changeover("run", "--headless", TASK)

    assert (result.returncode, result.stdout) == (0, "Done.\n"), result.stderr
    assert_knows_the_work(two.wait_for_request(1))
    gauge = json.loads(rehearsal.changeover("gauge", "--json").stdout)
    assert (gauge["fill"], gauge["floor"]) == (9000, 1000)

    one.script(Say("Back."))
    rehearsal.changeover("usage", "--set", "0", "--from", first)
    result = rehearsal.changeover("pickup", "--to", first, "--headless")

    assert result.stdout == "Back.\n", result.stderr
    returned = one.requests()[-1]
    assert "The rates were missing." in returned.text
    assert any(message["role"] == "tool" for message in returned.body["messages"])
    assert legs(rehearsal)[0]["session"] == legs(rehearsal)[2]["session"]


@both_ways
def test_in_a_terminal_the_work_moves_and_the_next_prompt_brings_it_back(rehearsal, terminal, first, second):
    configure(rehearsal, first, second)
    one, two = rehearsal.models[first], rehearsal.models[second]
    one.script(*work_then_refuse())
    two.script(Say("The rates were missing."))

    terminal.run("changeover", "run", TASK)

    assert_knows_the_work(two.wait_for_request(1))
    terminal.wait_for("The rates were missing.")
    assert not command_lines(rehearsal, first)

    one.script(Say("Prices are rounded."))
    assert rehearsal.changeover("usage", "--set", "0", "--from", first).returncode == 0
    terminal.submit(HELD)
    terminal.wait_for("Prices are rounded.")

    returned = one.requests()[-1]
    assert HELD in returned.text
    assert "The rates were missing." in returned.text
    assert len(two.requests()) == 1
    assert command_lines(rehearsal, first)
    assert not any("Zx9k" in word for command in running(rehearsal, "") for word in command)
    assert legs(rehearsal)[0]["session"] == legs(rehearsal)[2]["session"]


@each_agent
def test_it_keeps_the_rules_of_claude_code(rehearsal, agent):
    configure(rehearsal, "claude", agent)
    secret = rehearsal.project / "secret.txt"
    secret.write_text("Qx7 is the password.", encoding="utf-8")
    rules = {"permissions": {"deny": ["Bash(touch *)", "Read(secret.txt)", "Edit(cart.py)"]}}
    (rehearsal.root / ".claude" / "settings.json").write_text(json.dumps(rules), encoding="utf-8")
    rehearsal.models["claude"].script(Fail("usage_limit"))
    model = rehearsal.models[agent]
    denied = (
        Run("true && touch pushed"),
        Call(READ_TOOL[agent], {"path": str(secret)}),
        Write("cart.py", ""),
    )
    denied += (Call("grep", {"pattern": "password", "output_mode": "content"}),)
    model.script(*denied, Run("mkdir allowed"), Say("Done."))

    result = rehearsal.changeover("run", "--headless", TASK)

    assert result.stdout == "Done.\n", result.stderr
    assert model.requests()[-1].text.count("the user has a rule not to") == len(denied)
    assert "Qx7" not in model.requests()[-1].text
    assert sorted(path.name for path in rehearsal.project.glob("[!.]*")) == [
        "allowed",
        "cart.py",
        "secret.txt",
    ]


@pytest.mark.parametrize(
    ("first", "denial", "second"),
    [("copilot", ["--deny-tool", "shell(touch)"], "pi"), ("pi", ["-xt", "bash"], "copilot")],
)
def test_its_own_denials_follow_the_task(rehearsal, first, denial, second):
    configure(rehearsal, first, second)
    rehearsal.models[first].script(Fail("usage_limit"))
    rehearsal.models[second].script(Run("touch pushed"), Write("vat.py", "RATE = 20\n"), Say("Done."))

    result = rehearsal.changeover("run", "--headless", TASK, "--", *denial)

    assert (rehearsal.project / "vat.py").exists(), result.stderr
    assert not (rehearsal.project / "pushed").exists()


@both_ways
def test_it_is_held_to_each_level_of_permissions(rehearsal, first, second):
    configure(rehearsal, first, second)
    changes = (Write("vat.py", "RATE = 20\n"), Run("python3 -c \"open('made', 'w')\""))
    rehearsal.models[first].script(*changes, Fail("usage_limit"))
    rehearsal.models[second].script(*changes, Say("Done."))

    result = rehearsal.changeover("run", "--headless", "--permissions", "read-only", TASK)

    assert result.stdout == "Done.\n", result.stderr
    assert not rehearsal.run("git", "status", "--porcelain").stdout

    rehearsal.models[first].script(*changes, Say("Done."))
    rehearsal.changeover("usage", "--set", "0", "--from", first)
    result = rehearsal.changeover("pickup", "--to", first, "--headless", "--permissions", "edit")

    assert rehearsal.run("git", "status", "--porcelain").stdout == "?? vat.py\n", result.stderr


def test_permissions_give_pi_no_tool_that_the_user_took_from_it(rehearsal):
    rehearsal.models["pi"].script(Write("vat.py", "RATE = 20\n"), Say("Done."))

    result = rehearsal.changeover(
        "run", "--chain", "pi", "--permissions", "edit", TASK, "--", "--tools", "read"
    )

    assert result.stdout == "Done.\n", result.stderr
    assert not (rehearsal.project / "vat.py").exists()
