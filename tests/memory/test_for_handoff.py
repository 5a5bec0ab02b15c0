import subprocess
import sys

from changeover.core.tasks import Leg, Task
from changeover.memory.for_handoff import Passage, relevant_passages
from changeover.memory.index import update_index

QUERY = "Add VAT to the cart and round the total."


def relevant(project, *sessions, budget_tokens=1000):
    task = Task(id="t", legs=[Leg(model="opus", started_at=0, session=session) for session in sessions])
    return relevant_passages(project.workspace, task, QUERY, budget_tokens)


def test_the_best_passages_of_the_memory_files_come_first_and_fit_the_budget(project):
    token = "ghp_" + "aB3x" * 9
    project.write("MEMORY.md", f"- Deploy on Fridays.\n- The cart needs {token}\n- Round VAT per line.\n")
    best = Passage("MEMORY.md:3", "- Round VAT per line.")
    assert relevant(project) == [best, Passage("MEMORY.md:2", "- The cart needs [REDACTED]")]
    assert relevant(project, budget_tokens=20) == [best]
    assert not project.index.parent.exists()


def test_other_tasks_are_searched_as_far_as_they_are_indexed_and_nothing_is_written(project):
    own = project.talk("own", *((f"{QUERY} {number}", "Yes.") for number in range(600)))
    other = project.talk("other", ("How do we round VAT?", "Add a logo."), seconds_ago=600)
    project.talk("unindexed", ("Round the VAT down.", "Yes."))
    update_index(project.workspace, [own, other])
    before = {path: path.stat().st_mtime_ns for path in [project.index.parent, project.index]}

    (passage,) = relevant(project, own)

    assert passage.text == "How do we round VAT?"
    assert passage.source.startswith("user to claude")
    assert {path: path.stat().st_mtime_ns for path in before} == before


def test_a_damaged_index_is_passed_over(project):
    project.write(project.index, "not a database")
    assert relevant(project) == []
    assert project.index.read_bytes() == b"not a database"


def test_with_nothing_to_search_it_does_not_import_sqlite(project):
    code = """
import sys
from changeover.memory.for_handoff import relevant_passages, Task, Workspace
print(relevant_passages(Workspace(), Task(id="t"), "cart", 1000), "sqlite3" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[] False"
