"""A file that the user denied is neither sent as memory nor found by `recall`."""

import json

import pytest

from benchmarks.sessions import path_in, write_session
from changeover.agents.registry import agent_named
from changeover.cli import mcp_server
from changeover.core.errors import UserError
from changeover.core.tasks import Task
from changeover.memory.briefing import briefing
from changeover.memory.denied_files import DeniedFiles
from changeover.memory.search import as_text, recall
from changeover.project.guardrails import note_launch


def deny(project, *rules):
    project.write(".claude/settings.json", json.dumps({"permissions": {"deny": rules}}))


def brief(project, task=None):
    return briefing(str(project.root), ["MEMORY.md", "memory/*.md"], agent_named("codex"), 3000, task)


def found(project, query):
    return as_text(recall(project.workspace, query))


@pytest.fixture(autouse=True)
def memories(project):
    project.write("memory/private.md", "The pay of quillfeather is 91000.")
    project.write("memory/open.md", "The pay day is Friday.")


def test_a_denied_memory_file_is_neither_quoted_nor_named(project):
    deny(project, "Read(./memory/private.md)")
    text = brief(project)
    assert "Friday" in text
    assert "quillfeather" not in text
    assert "private" not in text
    deny(project, "Read(./memory/**)")
    assert brief(project) is None


def test_a_rule_against_editing_hides_nothing(project):
    deny(project, "Edit(./memory/**)")
    assert "quillfeather" in brief(project)


@pytest.mark.posix
def test_a_link_to_a_denied_file_is_not_followed(project):
    project.write("payroll/q3.md", "The pay of thistlewood is 5.")
    (project.root / "MEMORY.md").symlink_to("payroll/q3.md")
    deny(project, "Read(./payroll/**)")
    assert "thistlewood" not in brief(project) + found(project, "pay")


def test_a_rule_that_was_typed_for_the_task_holds(project):
    workspace, arguments = project.workspace, ["--disallowedTools", "Read(./memory/private.md)"]
    note_launch(workspace, "t", workspace.model_named("claude"), arguments, workspace.folder)
    assert "quillfeather" not in brief(project, Task(id="t"))


def test_a_file_that_was_indexed_before_it_was_denied_is_found_only_when_the_rule_is_lifted(project):
    assert "quillfeather" in found(project, "pay")
    deny(project, "Read(./memory/private.md)")
    assert found(project, "pay") == "memory/open.md:1\n> The pay day is Friday."
    deny(project)
    assert "quillfeather" in found(project, "pay")


def test_no_part_of_the_output_of_a_command_that_names_a_denied_file_is_found(project):
    root = str(project.root)
    with write_session("claude", path_in(project.home / ".claude", "claude", root, 1), root, 1) as session:
        session.prompt("Check it.")
        session.command("cat payroll/q3.csv && false", "a row\n" * 400 + "thistlewood,5", exit_code=1)
        session.command("make report", "thistlewood is missing from payroll/q3.csv", exit_code=1)
    assert "thistlewood,5" in found(project, "thistlewood")
    deny(project, "Read(./payroll/**)")
    assert [hit.text.partition("\n")[0] for hit in recall(project.workspace, "thistlewood")] == [
        "$ make report"
    ]


def test_a_denied_file_is_seen_in_a_script_that_is_longer_than_a_passage(project):
    root, steps = str(project.root), f"echo {'step ' * 158}\n"
    with write_session("claude", path_in(project.home / ".claude", "claude", root, 1), root, 1) as session:
        session.prompt("Check it.")
        session.command(f"{steps}cat payroll/q3.csv\nfalse", "thistlewood,5", exit_code=1)
        session.command(f"cat {'a.csv ' * 132}payroll/q3.csv", "thistlewood,6", exit_code=1)
        session.command("grep '(Failed)' payroll/q3.csv absent", "thistlewood,7", exit_code=2)
    assert len(recall(project.workspace, "thistlewood")) == 3
    deny(project, "Read(./payroll/**)")
    assert found(project, "thistlewood") == ""


def test_a_rule_against_editing_holds_for_the_memory_file_in_another_letter_case(project):
    path = project.write("memory.md", "- Old\n")
    deny(project, "Edit(./memory.md)")
    with pytest.raises(UserError, match="deny changes"):
        mcp_server.note(decision="Pay on Monday.", remember=True)
    assert path.read_bytes() == b"- Old\n"


def test_the_mcp_tools_keep_the_rules_too(project):
    deny(project, "Read(./memory/private.md)", "Edit(./MEMORY.md)")
    assert mcp_server.recall("quillfeather") == "Nothing matches."
    with pytest.raises(UserError, match="deny changes"):
        mcp_server.note(decision="Pay on Monday.", remember=True)
    assert not (project.root / "MEMORY.md").exists()


@pytest.mark.posix
@pytest.mark.parametrize(
    ("pattern", "path"),
    [
        ("./**/*.pem", "a/b/host.pem"),
        ("./data/q[0-9].csv", "data/q3.csv"),
        ("./data/*", "data/q3.csv"),
        ("./data/**", "payroll/q3.csv"),
        ("./payroll/q3.csv", "data/q3.csv"),
        ("./data/q3.csv", "latest.csv"),
    ],
)
def test_a_path_is_hidden_under_each_of_its_names(project, pattern, path):
    project.write("data/q3.csv", "")
    (project.root / "payroll").symlink_to("data")
    (project.root / "latest.csv").symlink_to("data/q3.csv")
    deny(project, f"Read({pattern})")
    denied = DeniedFiles(project.workspace)
    assert denied.hides(path)
    assert not denied.hides("cart.py")


LONG_LINE = f"echo {'step ' * 158}\n"


@pytest.mark.parametrize(
    "command",
    [
        f"{LONG_LINE}cat {'a.csv ' * 132}payroll/q3.csv",
        f"cat {'./' * 395}payroll/q3.csv",
        f"{LONG_LINE * 12}cat {'a.csv ' * 132}payroll/q3.csv",
        "cat <<END\n(Failed)\nEND\ncat payroll/q3.csv",
        "true\n" * 157 + "cat a.csv\\\n  payroll/q3.csv",
    ],
    ids=["at a line break and a space", "in a word", "many times", "at our own mark", "at a continued line"],
)
def test_a_denied_file_is_seen_wherever_its_command_was_cut(project, command):
    root = str(project.root)
    with write_session("claude", path_in(project.home / ".claude", "claude", root, 1), root, 1) as session:
        session.prompt("Check it.")
        session.command(command, "thistlewood,5", exit_code=1)
        session.command("make one report\n" * 900 + LONG_LINE * 2, "thistlewood is open", exit_code=1)
    assert "thistlewood,5" in found(project, "thistlewood")
    deny(project, "Read(./payroll/**)")
    assert "thistlewood,5" not in found(project, "thistlewood")
    assert "thistlewood is open" in found(project, "thistlewood")
