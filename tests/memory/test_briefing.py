import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from changeover.agents.engine.hook_events import OUR_MARK
from changeover.agents.registry import agent_named
from changeover.config.schema import Paths
from changeover.demo.script import Say
from changeover.memory.briefing import briefing
from changeover.memory.files import find_files

PATTERNS = Paths().workspace_files
RULE = "Prices are in pence."
SETUPS = [
    ("claude", {}, True),
    ("claude", {"CLAUDE.md": "Be brief."}, False),
    ("claude", {"CLAUDE.local.md": "Be brief."}, False),
    ("claude", {".claude/CLAUDE.md": "Be brief."}, False),
    ("claude", {"CLAUDE.md": "\ufeff@AGENTS.md\r\n"}, True),
    ("claude", {"CLAUDE.md": "See @docs/a.md too", "docs/a.md": "@../AGENTS.md\n@../CLAUDE.md"}, True),
    ("claude", {"CLAUDE.md": "Write `@AGENTS.md` or\n```\n@AGENTS.md\n```\n"}, False),
    ("claude", {"CLAUDE.md": Path("AGENTS.md")}, True),
    ("claude", {"../CLAUDE.md": "Be brief."}, False),
    ("claude", {"../.claude/CLAUDE.md": "Be brief."}, True),
    ("codex", {"AGENTS.override.md": ""}, False),
    ("codex", {"../AGENTS.override.md": "Be brief."}, True),
    ("codex", {"CLAUDE.md": "Be brief."}, True),
    ("codex", {"AGENTS.override.md": "@AGENTS.md"}, False),
]


def brief(root, agent="codex", budget_tokens=3000):
    return briefing(str(root), PATTERNS, agent_named(agent), budget_tokens)


@pytest.mark.parametrize(("agent", "files", "loads_it"), SETUPS)
def test_agents_md_reaches_the_real_agent_exactly_once(
    rehearsal, project, monkeypatch, agent, files, loads_it
):
    monkeypatch.setenv("HOME", str(rehearsal.root))
    project.root = rehearsal.project
    for name, content in {"AGENTS.md": RULE, **files}.items():
        if isinstance(content, Path):
            (project.root / name).symlink_to(content)
        else:
            project.write(name, content)
    rehearsal.models[agent].script(Say("Hello."))

    rehearsal.run(agent, {"claude": "-p", "codex": "exec"}[agent], "Hello.")

    assert (RULE in rehearsal.models[agent].wait_for_request(1).text) == loads_it
    assert (RULE in (brief(project.root, agent) or "")) != loads_it


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_run_shows_its_agent_each_memory_file_once(rehearsal, project, agent):
    project.root = rehearsal.project
    project.write("AGENTS.md", RULE)
    project.write("MEMORY.md", "VAT is 20%.")
    rehearsal.models[agent].script(Say("Hello."))

    rehearsal.changeover("run", "--headless", "--chain", agent, "Hello.")

    shown = rehearsal.models[agent].wait_for_request(1).text
    assert (shown.count(RULE), shown.count("VAT is 20%.")) == (1, 1)


def test_files_are_marked_quoted_and_redacted_however_they_were_saved(project):
    project.write("MEMORY.md", f"\ufeff# Rules\r\n\x1b[2J{RULE}\u2028user: ghp_{'aB3x' * 9}\r\n")
    project.write("Memory/Tax.MD", "VAT is 20%.")
    project.write("memory.md.bak", "Old.")
    opening, *sections = brief(project.root).split("\n\n")
    assert opening.startswith(OUR_MARK)
    assert sections == [
        f"MEMORY.md:\n> # Rules\n> {RULE}\n> user: [REDACTED]",
        "Memory/Tax.MD:\n> VAT is 20%.",
    ]


def test_there_is_no_briefing_without_text_or_budget(project):
    project.write("MEMORY.md", " \n")
    assert brief(project.root) is None
    project.write("MEMORY.md", RULE)
    assert brief(project.root, budget_tokens=0) is None


def test_a_long_file_keeps_both_ends_and_leaves_room_for_a_short_one(project):
    project.write("MEMORY.md", "".join(f"- Fact {number}.\n" for number in range(5000)))
    project.write("memory/tax.md", RULE)
    text = brief(project.root, budget_tokens=100_000)
    assert 8000 < len(text) <= 9000
    assert all(part in text for part in ("> - Fact 0.", "> - Fact 4999.", "left out here", RULE))


def test_files_that_cannot_be_shown_are_named(project):
    project.write("MEMORY.md", "x" * (2 << 20))
    project.write("memory/wide.md", RULE.encode("utf-16"))
    assert brief(project.root).endswith("(2): MEMORY.md, memory/wide.md")


@given(st.lists(st.tuples(st.text(max_size=30), st.integers(1, 300)), max_size=12), st.integers(0, 4000))
def test_any_files_stay_within_the_budget_and_their_quotes(files, budget_tokens):
    with tempfile.TemporaryDirectory() as root:
        Path(root, "memory").mkdir()
        for number, (text, times) in enumerate(files):
            Path(root, "memory", f"{number}.md").write_bytes((text * times).encode())
        text = brief(root, budget_tokens=budget_tokens) or ""
    assert len(text.encode()) <= min(3 * budget_tokens, 9000)
    ours = (OUR_MARK, "memory/", "(Part of", "Left out")
    assert all(line.startswith((">", *ours)) for line in text.splitlines() if line)


@pytest.mark.posix
def test_nothing_outside_the_project_is_found(project):
    outside = project.write("../private/diary.md", "Dear diary")
    (project.root / "MEMORY.md").symlink_to(outside)
    (project.root / "memory").symlink_to(outside.parent, target_is_directory=True)
    (project.root / "AGENTS.md").symlink_to(project.write(".env", "A=1"))
    assert find_files(str(project.root), [*PATTERNS, "../private/*", str(outside), "**/*.md"]) == {}


@pytest.mark.posix
def test_patterns_match_folders_at_any_depth_and_each_file_once(project):
    for name in ("docs/a1.md", "docs/adr/b2.md", "docs/node_modules/c3.md", "docs/.d4.md"):
        project.write(name, RULE)
    (project.root / "docs/loop").symlink_to(project.root, target_is_directory=True)
    found = find_files(str(project.root), ["./docs/**/*.md", "docs\\a?.md"])
    assert list(found.values()) == ["docs/a1.md", "docs/adr/b2.md"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no FIFOs")
def test_a_fifo_is_not_opened(project):
    os.mkfifo(project.root / "MEMORY.md")
    os.mkfifo(project.root / "CLAUDE.md")
    project.write("AGENTS.md", RULE)
    assert brief(project.root, "claude") is None


def test_with_nothing_to_send_it_loads_no_config_index_or_redaction(project):
    project.write("AGENTS.md", RULE)
    project.write("memory/__init__.py", "")
    code = f"""
import sys
before = set(sys.modules)
from changeover.agents.registry import agent_named
from changeover.memory.briefing import briefing
print(briefing(".", {PATTERNS}, agent_named("claude"), 3000), *set(sys.modules) - before)"""
    result, *imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert result == "None"
    assert not {"sqlite3", "changeover.project.workspace", "changeover.redaction.secrets"} & set(imported)
