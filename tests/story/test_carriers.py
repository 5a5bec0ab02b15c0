"""The conversation goes on in the real agents: resumed, written as a session, or as the handoff."""

import base64
import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from changeover.demo.script import Call, Fail, Run, Say, Write
from tests.support.story import NO_COOLDOWN, TASK, both_ways, each_agent, legs, state_folder
from tests.support.waiting import wait_until

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
# A handoff would cut the middle from the output of these.
LONG_FIRST = "seq 3000; echo FIRST_$((40 + 2)); seq 1000"
LONG_SECOND = "seq 3000; echo SECOND_$((40 + 3)); seq 1000"


def add_second_account(rehearsal, agent):
    work = {"cli": agent, "env": rehearsal.home.add_account(agent, "work")}
    rehearsal.write_config({"models": {"primary": agent, "work": work}, **NO_COOLDOWN})


def path_of(rehearsal, leg):
    return rehearsal.root / legs(rehearsal)[leg]["session"]["path"]


def has_image(request):
    body = json.dumps(request.body)
    return any(mark in body for mark in ("data:image", '"image/png"', '"image/jpeg"'))


@each_agent
def test_a_second_account_resumes_the_conversation_and_gives_it_back(rehearsal, terminal, agent):
    add_second_account(rehearsal, agent)
    home, work = rehearsal.models[agent], rehearsal.models["work"]
    home.script(Run(LONG_FIRST), Fail("usage_limit"), Say("Home again."))
    work.script(Run(LONG_SECOND), Say("Done at work."))

    terminal.run("changeover", "run", TASK)
    terminal.wait_for_answer("Done at work.")

    original = path_of(rehearsal, 0).read_bytes()
    assert "FIRST_42" in work.wait_for_request(1).text
    assert b"Done at work." not in original
    assert "changeover switch --back" in " ".join(terminal.screen().split())
    limits = (json.loads(file.read_bytes()) for file in state_folder(rehearsal).glob("limits/*.json"))
    assert sum(bool(account["refusals"]) for account in limits) == 1

    assert rehearsal.changeover("switch", "--back", "--force").returncode == 0

    assert home.wait_for_request(3).text.count("SECOND_43") == 1
    terminal.wait_for_answer("Home again.")
    assert path_of(rehearsal, 0).read_bytes().startswith(original)
    assert rehearsal.changeover("handoff", "--print").stdout.count(TASK) == 1
    assert rehearsal.changeover("recall", "rename TOTAL").stdout.count("Add VAT") == 1


@each_agent
def test_the_first_accounts_permissions_do_not_follow_its_conversation(rehearsal, agent):
    add_second_account(rehearsal, agent)
    for settings in rehearsal.root.glob("accounts/work/**/settings.json"):
        settings.write_text("{}", encoding="utf-8")
    for config in rehearsal.root.glob("accounts/work/**/config.toml"):
        lines = [line for line in config.read_text("utf-8").splitlines() if "sandbox_mode" not in line]
        config.write_text("\n".join(lines), encoding="utf-8")
    rehearsal.models[agent].script(Run(LONG_FIRST), Fail("usage_limit"))
    rehearsal.models["work"].script(Write("vat.py", "RATE = 20\n"), Say("I may not write."))
    allow_all = {"claude": "--permission-mode=acceptEdits", "codex": "--sandbox=danger-full-access"}

    result = rehearsal.changeover("run", "--headless", TASK, "--", allow_all[agent])

    assert "FIRST_42" in rehearsal.models["work"].wait_for_request(2).text, result.stderr
    assert not (rehearsal.project / "vat.py").exists()


def test_a_conversation_comes_back_from_opus_to_the_default_model(rehearsal, terminal):
    claude = rehearsal.models["claude"]
    claude.script(Run(LONG_FIRST), Say("One."), Say("Two."), Say("Three."))
    terminal.run("changeover", "run", "--chain", "claude,opus", TASK)
    for answer, switch in (("One.", "opus"), ("Two.", "--back")):
        terminal.wait_for_answer(answer)
        rehearsal.changeover("switch", switch)

    last = claude.wait_for_request(4)

    first, _, second = (request.body["model"] for request in claude.requests()[:3])
    assert first == last.body["model"] != second
    assert "FIRST_42" in last.text


def test_a_conversation_that_the_server_rejects_gives_way_to_the_handoff(rehearsal):
    add_second_account(rehearsal, "codex")
    rehearsal.models["codex"].script(Run(LONG_FIRST), Fail("usage_limit"))
    rehearsal.models["work"].script(Fail("context_overflow"), Say("VAT is added."))

    result = rehearsal.changeover("run", "--headless", TASK)

    assert (result.returncode, result.stdout) == (0, "VAT is added.\n"), result.stderr
    assert [(leg["model"], leg["cause"]) for leg in legs(rehearsal)] == [
        ("codex", "refusal"),
        ("work", "exit"),
    ]
    assert list(rehearsal.root.glob("accounts/work/**/rollout-*")) == [path_of(rehearsal, 1)]
    assert path_of(rehearsal, 1).name != path_of(rehearsal, 0).name


@both_ways
def test_another_agent_shows_the_earlier_turns_and_gets_the_image(rehearsal, terminal, first, second):
    rehearsal.models[first].script(Say("Half-even is the safest."), Run("true"), Fail("usage_limit"))
    rehearsal.models[second].script(Say("It now looks like that."))
    (rehearsal.root / "mockup.png").write_bytes(PIXEL)
    terminal.run("changeover", "run", "--chain", f"{first},{second}", "What are my options?")
    terminal.wait_for_answer("Half-even is the safest.")
    terminal.paste(str(rehearsal.root / "mockup.png"))
    terminal.wait_for("[Image")
    terminal.submit(" Make the cart look like this.")

    terminal.wait_for_answer("It now looks like that.")

    screen, request = " ".join(terminal.screen().split()), rehearsal.models[second].wait_for_request(1)
    for shown in ("What are my options?", "Half-even is the safest.", "look like this", "(resets ", "--back"):
        assert shown in screen
    assert "End of handoff" not in screen
    assert has_image(request)
    assert request.text.count("Half-even is the safest.") == 1
    wait_until(lambda: not list(state_folder(rehearsal).rglob("*.png")), "the image to be deleted")
    assert rehearsal.changeover("handoff", "--print").stdout.count("What are my options?") == 1
    assert rehearsal.changeover("recall", "safest").stdout.count("Half-even") == 1


@pytest.mark.parametrize("agent", ["claude", "grok", "opencode", "pi", "copilot"])
def test_an_image_reaches_a_headless_agent(rehearsal, agent):
    (rehearsal.root / "mockup.png").write_bytes(PIXEL)
    rehearsal.models["codex"].script(Run("true"), Fail("usage_limit"))
    rehearsal.models[agent].script(Say("Done."))
    image = f"--image={rehearsal.root / 'mockup.png'}"

    result = rehearsal.changeover("run", "--headless", "--chain", f"codex,{agent}", TASK, "--", image)

    assert result.stdout == "Done.\n", result.stderr
    assert has_image(rehearsal.models[agent].wait_for_request(1))
    assert not list(rehearsal.root.rglob("image-1.png"))


def test_gemini_is_told_of_an_image_in_a_folder_that_it_may_read(rehearsal):
    (rehearsal.root / "mockup.png").write_bytes(PIXEL)
    rehearsal.models["codex"].script(Run("true"), Fail("usage_limit"))
    gemini, image = rehearsal.models["gemini"], f"--image={rehearsal.root / 'mockup.png'}"
    gemini.script(Run("sleep 1"), Say("Done."))

    with ThreadPoolExecutor() as pool:
        pool.submit(rehearsal.changeover, "run", "--headless", "--chain", "codex,gemini", TASK, "--", image)
        path = re.search(r"`([^`]+image-1\.png)`", gemini.wait_for_request(1).text)[1]
        gemini.script(Call("read_file", {"file_path": path}), Say("Done."))

    assert has_image(gemini.wait_for_request(3))
    assert not list(rehearsal.root.rglob("image-1.png"))
