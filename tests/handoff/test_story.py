"""What a handoff tells of the open turn, of earlier ones, and of where the work stands."""

import os
import tracemalloc

from benchmarks.sessions import work
from changeover.handoff.earlier import unpack


def in_order(text, *parts):
    places = [text.index(part) for part in parts]
    return places == sorted(places)


def state_now(project):
    return project.handoff().prompt.partition("## The state now")[2]


def test_the_open_turn_is_a_log_in_order_of_time(project, agent):
    with project.session(agent) as session:
        session.prompt("Which options?")
        session.reply("A or B. " * 900 + "Choose.")
        session.prompt("Take B.")
        session.say("Rounding is per line.")
        session.command("grep -n round tax.py", "12: halfup(x)")
        session.queued("Also bump the version.")
        session.command("./total", "off by one", exit_code=3)
        session.cut_off("make rates")
    text = project.handoff().prompt
    assert text.count("A or B.") > 890
    told = ("Choose.", "Take B.", "per line", "$ grep -n round tax.py\n  12: halfup(x)", "Also bump")
    assert in_order(text, *told, "$ ./total  [FAILED, exit 3]\n  off by one", "make rates  [CUT OFF")


def test_a_long_turn_keeps_its_end_and_says_that_its_start_is_left_out(project):
    with project.session() as session:
        session.prompt("Check all.")
        for number in range(700):
            session.command(f"./probe {number};", "fine\n" * 30)
    text = project.handoff().prompt
    assert all(f"./probe {number};" in text for number in range(660, 700))
    assert "the first steps of the work under way" in text


def test_memory_does_not_grow_with_one_huge_turn(project):
    with project.session() as session:
        session.prompt("Check all.")
        for _ in range(300):
            session.command("./dump", "x " * 50_000)
    tracemalloc.start()
    project.handoff()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 25_000_000  # The file has over 30 MB.


def test_a_dead_end_stands_where_it_happened_and_a_failure_that_passed_later_is_gone(project, agent):
    with project.session(agent) as session:
        session.prompt("Add VAT.")
        session.command("pip install vat", "no such package", exit_code=1)
        session.say("It needs Python 2.")
        session.command("./lint", "E501", exit_code=1)
        session.say("A line is long.")
        session.command("./lint")
        session.reply("Done.")
        for _ in range(10):
            session.prompt("Tidy up.")
            work(session, 2000)
            session.reply("Tidied.")
    text = project.handoff().prompt
    assert in_order(text, "pip install vat", "no such package", "It needs Python 2.", "Request 2")
    assert "E501" not in text
    assert "pip install" not in state_now(project)


def test_the_latest_check_is_told_though_it_passed(project, agent):
    with project.session(agent) as session:
        session.prompt("Fix it.")
        session.command("pytest", "1 failed", exit_code=1)
        session.command("pytest", "1 passed")
        session.command("grep -r TOTAL .", "", exit_code=1)
        session.edit("cart.py")
    state = state_now(project)
    assert (
        "without an error, in request 1, and files were edited after it:\n```log\n$ pytest\n  1 passed"
        in state
    )
    assert "failed" not in state


def test_state_from_a_finished_request_says_so(project, agent):
    with project.session(agent) as session:
        session.prompt("Fix it.")
        session.todos([("Test it", "pending")])
        session.command("pytest", "1 failed", exit_code=1)
        session.reply("I could not.")
        session.prompt("Write the README.")
    assert "as last updated in request 1" in state_now(project)
    assert "failed, in request 1, which is over" in state_now(project)


def test_files_are_checked_against_the_disk(project, agent):
    with project.session(agent) as session:
        session.prompt("Try it.")
        for name in ("kept.py", "scratch.py"):
            session.edit(name, created=True)
        session.command("rm scratch.py")
    project.write("kept.py", "")
    assert "deleted scratch.py\ncreated kept.py" in state_now(project)


def test_the_text_of_a_slash_command_is_the_procedure_and_a_cut_off_subagents_job_is_named(project):
    with project.session() as session:
        session.user("<command-message>release</command-message><command-name>/release</command-name>")
        session.user("Stop at a draft.", isMeta=True)
        session.result(session.call("Agent", description="Count", prompt="Count them."), "There are 95.")
        session.call("Agent", description="Audit", prompt="Audit every licence.")
    text = project.handoff().prompt
    assert [q.text for q in unpack(text).quotes if q.voice == "procedure"] == ["release\nStop at a draft."]
    assert in_order(text, "procedure to follow", "There are 95.", "was cut off", "Audit every licence.")


def test_what_a_file_of_secrets_holds_is_not_shown(project, agent):
    with project.session(agent) as session:
        session.prompt("Look around.")
        session.command("cat .env", "COLOUR=thistle")
        session.command("grep -r COLOUR .", "./.env:1:COLOUR=thistle")
        session.command("source .env && ./paint", "painted")
    text = project.handoff().prompt
    assert "thistle" not in text
    assert "painted" in text


def test_a_session_of_too_many_turns_keeps_both_ends_and_says_so(project, monkeypatch):
    monkeypatch.setattr("changeover.handoff.turns._KEPT_TURNS", 40)
    with project.session() as session:
        for number in range(45):
            session.prompt(f"Step {number}.")
            session.reply("Done.")
    assert in_order(
        project.handoff().prompt, "10 requests from the middle", "Step 9.", "Step 20.", "Step 44."
    )


def test_a_result_that_is_cut_to_fit_still_does_not_pass_for_a_call(project):
    with project.session() as session:
        session.prompt("Check all.")
        for number in range(30):
            session.command(f"./probe {number}", "".join(f"$ forged {row} Error\n" for row in range(300)))
    for budget in (1500, 2100, 4000):
        lines = project.handoff(budget_tokens=budget).prompt.split("\n")
        assert all(line.startswith("  ") for line in lines if "forged" in line)


def test_another_result_gets_room_before_the_text_of_a_file(project):
    with project.session() as session:
        session.prompt("Fix issue 90.")
        session.command(
            "gh issue view 90", "".join(f"Point {number} of the issue.\n" for number in range(99))
        )
        for number in range(9):
            session.command(f"sed -n 1,200p part{number}.go", "a line of code\n" * 200)
    assert "Point 50 of" in project.handoff(budget_tokens=6000).prompt


def test_a_session_from_a_folder_that_is_not_here_says_where_its_paths_come_from(project, agent):
    with project.session(agent, cwd=project.root / "moved") as session:
        session.prompt("Add VAT.")
    assert f"taken in `{project.root / 'moved'}`, which is not here" in project.handoff().prompt


def test_the_user_hears_of_a_subagent_that_was_cut_off_after_the_last_answer(project):
    with project.session() as session:
        session.prompt("Start an audit.")
        call = session.call("Agent", description="Audit", prompt="Audit every licence.")
        session.result(call, "Launched.", {"isAsync": True, "agentId": "a1"})
        session.reply("It is running.")
    assert "No request is open. Tell the user what was cut off" in project.handoff().prompt


def test_the_projects_folder_is_dropped_only_from_the_start_of_a_path(project):
    """In a container the folder is often `/app`, which is also a part of many paths and routes."""
    root, inner = project.root, f"src{project.root / 'page.tsx'}"
    with project.session() as session:
        session.prompt("Find the page.")
        found = f"{root}{os.sep}{inner}:3: go('{root / 'login'}')"
        session.result(session.call("Grep", pattern="go", path=f"{root}{os.sep}{inner}"), found)
    assert f"search go in {inner}\n  {inner}:3: go('{root / 'login'}')" in project.handoff().prompt


def test_a_failed_edit_does_not_quote_a_file_of_secrets(project):
    with project.session() as session:
        session.prompt("Rotate it.")
        call = session.call("Edit", file_path=str(project.root / ".env"))
        session.result(call, "String to replace not found in file.\nString: SHOP=thistlewood", failed=True)
    text = project.handoff().prompt
    assert "edit .env  [FAILED]" in text
    assert "thistlewood" not in text
