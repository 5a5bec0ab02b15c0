"""No bundle file holds the text or the name of a file that the user denied."""

import json
import os
from pathlib import Path

import pytest

from changeover.handoff.bundle import write_bundle
from changeover.state.layout import BUNDLE_FILES

PAY = "name,pay\nquillfeather,91000\n"
RAISED = PAY.replace("91000", "97000")


def deny(folder, *rules):
    path = folder / ".claude/settings.local.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"permissions": {"deny": rules}}), encoding="utf-8")


def bundle(project):
    folder = Path(write_bundle(project.workspace.layout, project.handoff()))
    return "".join((folder / name).read_text(encoding="utf-8") for name in BUNDLE_FILES)


@pytest.fixture
def shop(project):
    project.commit(cart="old\n", **{"payroll/q3.csv": PAY, ".gitignore": ".claude/\n"})
    project.write("cart", "new\n")
    deny(project.root, "Read(./payroll/**)")
    with project.session() as session:
        session.prompt("Tidy the pay files.")
    return project


def modified(shop):
    shop.write("payroll/q3.csv", RAISED)


def deleted(shop):
    os.remove("payroll/q3.csv")


def added(shop):
    shop.write("payroll/q3-quillfeather.csv", RAISED)
    shop.git("add", "payroll")
    shop.write("payroll/quillfeather.txt", "")


def renamed_and_rewritten(shop):
    shop.git("mv", "payroll/q3.csv", "open.csv")
    shop.write("open.csv", "other\n")


def copied_and_changed(shop):
    shop.write("open.csv", RAISED)
    shop.git("add", "open.csv")


def linked(shop):
    os.symlink("payroll/q3.csv", "open.csv")
    shop.git("add", "open.csv")


@pytest.mark.parametrize(
    "change",
    [
        modified,
        deleted,
        added,
        renamed_and_rewritten,
        copied_and_changed,
        pytest.param(linked, marks=pytest.mark.posix),
    ],
)
def test_a_denied_file_is_left_out_however_it_changed(shop, change):
    change(shop)
    text = bundle(shop)
    assert "quillfeather" not in text
    assert "q3" not in text
    assert "+new" in text


def test_the_reader_is_told_how_many_files_are_not_named(shop):
    modified(shop)
    assert "denied to you by the user:\n```git\n1 not named\n" in shop.handoff().prompt


def test_a_denied_folder_that_replaced_a_file_is_left_out(shop):
    deny(shop.root, "Read(./cart/*.csv)")
    os.remove("cart")
    shop.write("cart/q4.csv", "thistlewood\n")
    shop.git("add", "--all")
    assert "thistlewood" not in bundle(shop)


def test_what_an_agent_without_the_rule_saw_does_not_reach_one_that_has_it(shop):
    shop.legs.clear()
    with shop.session("codex") as session:
        session.prompt("Check the totals.")
        session.edit("payroll/q4.csv")
        session.command("cat payroll/q3.csv && make check", f"error: {PAY}", exit_code=1)
        session.cut_off(f"cat > payroll/q3.csv <<END\n{RAISED}END")
    text = bundle(shop)
    assert "make check" in text
    assert "quillfeather" not in text
    assert "q4" not in text


def test_a_denied_memory_file_gives_no_passage(shop):
    shop.write("memory/private.md", "The pay files name quillfeather.")
    shop.write("memory/open.md", "The pay files are quarterly.")
    deny(shop.root, "Read(./memory/private.md)")
    text = bundle(shop)
    assert "quarterly" in text
    assert "quillfeather" not in text


def test_git_and_memory_are_read_where_the_session_works_and_the_rules_hold_there(shop):
    tree = shop.root / ".claude/worktrees/vat"
    shop.git("worktree", "add", "-b", "vat", str(tree))
    for name, text in {"cart": "taxed\n", "payroll/q3.csv": RAISED, "MEMORY.md": "VAT is a fifth."}.items():
        shop.write(tree / name, text)
    with shop.session(cwd=tree) as session:
        session.prompt("Add VAT.")
        session.edit("cart")
    text = bundle(shop)
    for expected in (f"folder `{tree}`", "On branch vat", "+taxed", "edited cart", "a fifth"):
        assert expected in text
    assert "+new" not in text
    assert "quillfeather" not in text


def test_reads_searches_and_successful_output_show_nothing_of_a_denied_file(shop):
    shop.legs.clear()
    with shop.session() as session:
        session.prompt("Check the totals.")
        session.read("payroll/quillfeather.csv", PAY)
        session.command("head payroll/q3.csv", PAY)
        session.command("grep -rn 91000 .", "./payroll/q3.csv:2:quillfeather,91000")
        session.command("git log -p", "--- a/payroll/q3.csv\n+++ b/payroll/q3.csv\n+quillfeather,97000")
        session.result(session.call("Grep", pattern="9", path="payroll/q3.csv"), PAY)
        session.command("cat cart", "thistlewood")
    text = bundle(shop)
    assert "quillfeather" not in text
    assert "thistlewood" in text
