"""What is carried of a set-up, and what is not, with no agent started."""

import json
import os
import re
import subprocess
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from changeover.agents.engine.launching import Launch, remove_launch_files
from changeover.core.tasks import Leg, Session, Task
from changeover.guardrails.rules import Guardrails, Rule
from changeover.handoff.setup import selection
from changeover.handoff.setup.carrying import Carrying
from changeover.project.workspace import Workspace
from changeover.state.layout import RunLayout, config_file
from tests.support.mcp_server import KEY

SKILL = "---\nname: {}\ndescription: >\n  Drafts notes:\n  heron style.\n---\nBody.\n"


class Scene:
    """A project whose task began in `home`. `carry` leaves what one launch was given in the attributes."""

    def __init__(self):
        self.user = Path.home().resolve()
        self.project = self.user / "shop"
        subprocess.run(["git", "init", "-q", self.project], check=True)
        self.task, self.told = Task(id="1"), []

    def write(self, name, content):
        path = self.user / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        return path

    def claude_state(self, servers=None, **project):
        state = {"mcpServers": servers or {}, "projects": {self.project.as_posix(): project}}
        self.write(".claude.json", state)

    def carry(self, target="codex", home="claude", typed=(), **fields):
        workspace = Workspace(str(self.project))
        self.files = RunLayout(folder=str(self.user / "run"))
        remove_launch_files(self.files)
        model = workspace.model_named(target)
        common = {"executable": "", "folder": workspace.folder, "env": os.environ, "headless": True}
        launch = Launch(model=model, files=self.files, handoff="The handoff.", **common, **fields)
        carrying = Carrying(workspace, workspace.model_named(home), typed)
        self.launch = carrying.equip(launch, self.task, self.told.append)
        page = Path(self.files.setup_folder, "instructions.md")
        self.text = page.read_text("utf-8") if page.exists() else ""
        self.servers = re.findall(r"mcp_servers\.([\w-]+)=", " ".join(self.launch.args))
        return self.text

    def server(self, name):
        return json.loads(next(Path(self.files.setup_folder).glob(f"{name}-*.json")).read_bytes())


@pytest.fixture
def scene():
    return Scene()


def test_imports_go_as_far_as_claude_code_follows_them(scene):
    scene.write("shop/CLAUDE.md", "\ufeffSee @1.md#top `@code.md` @~/out.md\r\n<!-- hush @code.md -->\r\n")
    for hop in range(1, 6):
        scene.write(f"shop/{hop}.md", f"hop{hop} @{hop + 1}.md. @CLAUDE.md")
    scene.write("shop/code.md", "example")
    scene.write("out.md", "external")

    words = re.findall(r"hop\d|example|external|hush", scene.carry())
    scene.claude_state(hasClaudeMdExternalIncludesApproved=True)

    assert words == ["hop1", "hop2", "hop3", "hop4"]
    assert "external" in scene.carry()


def test_claude_codes_memory_local_file_and_appended_prompt_follow(scene):
    slug = re.sub(r"[^A-Za-z0-9]", "-", str(scene.project))
    scene.write(f".claude/projects/{slug}/memory/MEMORY.md", "remembered")
    scene.write("shop/CLAUDE.local.md", "local")
    scene.write(".claude/rules/deep/style.md", "rule")

    text = scene.carry(typed=["--append-system-prompt", "appended"])

    assert {"remembered", "local", "rule", "appended"} <= set(text.splitlines())


def test_what_the_target_loads_is_not_sent_under_another_name(scene):
    scene.write("shop/CLAUDE.md", "Prices are in pence.")
    scene.write("shop/AGENTS.md", "Prices are in pence.\n")
    scene.write(".claude/skills/notes/SKILL.md", SKILL.format("notes"))
    scene.write(".agents/skills/notes/SKILL.md", SKILL.format("notes"))

    assert scene.carry() == ""


@pytest.mark.posix
def test_nothing_private_is_sent_and_each_such_file_is_named(scene):
    scene.write("private/diary.md", "leak")
    scene.write("private/plans/SKILL.md", "leak")
    scene.write("shop/.env", "leak")
    scene.write("shop/payroll.md", "leak")
    scene.write("shop/CLAUDE.md", f"@.env @payroll.md @.git/config\nDB_PASSWORD={KEY}")
    scene.write(".claude/settings.json", {"permissions": {"deny": ["Read(./payroll.md)"]}})
    scene.write("shop/.claude/rules/real.md", "kept")
    (scene.project / "CLAUDE.local.md").symlink_to(scene.user / "private/diary.md")
    (scene.project / ".claude/skills").symlink_to(scene.user / "private")
    (scene.project / ".claude/rules/out").symlink_to(scene.user / "private")
    (scene.project / ".claude/rules/circle").symlink_to(".")

    text = scene.carry()

    assert text.count("kept") == 1
    assert not re.search(f"leak|{KEY}|diary|plans|repositoryformat", text)
    assert scene.told[0].count("links out of the project") == 4


def test_only_subfolders_that_the_work_reached_bring_their_instructions(scene):
    scene.write("shop/api/CLAUDE.md", "reached")
    scene.write("shop/web/CLAUDE.md", "unvisited")
    read = {
        "type": "tool_use",
        "id": "1",
        "name": "Read",
        "input": {"file_path": str(scene.project / "api/v1/a.py")},
    }
    record = {
        "type": "assistant",
        "uuid": "1",
        "parentUuid": None,
        "message": {"role": "assistant", "content": [read]},
    }
    path = scene.write(".claude/projects/shop/1.jsonl", json.dumps(record, separators=(",", ":")) + "\n")
    session = Session(agent="claude", id="1", path=str(path))
    scene.task = Task(id="1", legs=[Leg(model="claude", started_at=0, session=session)])

    assert re.findall("reached|unvisited", scene.carry()) == ["reached"]


def test_skills_and_commands_are_listed_unless_they_are_denied(scene):
    for name in ("notes", "deploy"):
        scene.write(f".claude/skills/{name}/SKILL.md", SKILL.format(name))
    scene.write("shop/.claude/commands/git/tidy.md", "# Tidy the branch\n")
    scene.write(".claude/settings.json", {"permissions": {"deny": ["Skill(deploy *)"]}})

    listed = re.findall(r"^- (.*) \(", scene.carry(), re.MULTILINE)

    assert listed == ["notes: Drafts notes: heron style.", "/git:tidy: Tidy the branch"]


@pytest.mark.parametrize(
    ("file", "settings", "is_trusted", "started"),
    [
        ("shop/.claude/settings.local.json", {}, True, []),
        ("shop/.claude/settings.local.json", {"enabledMcpjsonServers": ["a"]}, True, ["a"]),
        ("shop/.claude/settings.local.json", {"enableAllProjectMcpServers": True}, False, []),
        ("shop/.claude/settings.json", {"enableAllProjectMcpServers": True}, True, []),
        (".claude/settings.json", {"enabledMcpjsonServers": ["a"]}, False, []),
        (
            ".claude/settings.json",
            {"enableAllProjectMcpServers": True, "disabledMcpjsonServers": ["a"]},
            True,
            ["b"],
        ),
    ],
)
def test_a_projects_server_starts_only_if_the_user_approved_it(scene, file, settings, is_trusted, started):
    scene.write("shop/.mcp.json", {"mcpServers": {name: {"command": "x"} for name in "ab"}})
    scene.write(file, settings)
    scene.claude_state(hasTrustDialogAccepted=is_trusted)

    scene.carry()

    assert scene.servers == started


def test_a_servers_keys_are_expanded_into_a_file_that_goes_with_the_launch(scene, monkeypatch):
    monkeypatch.setenv("TICKET_KEY", KEY)
    stdio = {"command": "x", "args": ["--key=${TICKET_KEY}", "${UNSET:-usual}"]}
    scene.claude_state(
        {"my.tickets": stdio, "web": {"type": "http", "url": "http://127.0.0.1/?k=${TICKET_KEY}"}}
    )

    scene.carry()

    assert scene.server("my-tickets")["argv"] == ["x", f"--key={KEY}", "usual"]
    assert scene.server("web")["url"].endswith(KEY)
    assert KEY not in f"{scene.launch.args} {scene.launch.handoff} {scene.text}"
    remove_launch_files(scene.files)
    assert not os.path.exists(scene.files.setup_folder)


def test_the_targets_server_wins_and_one_that_is_off_or_denied_stays(scene):
    names = ("shared", "theirs_off", "off", "denied", "limited", "plain")
    scene.claude_state({name: {"command": "x"} for name in names}, disabledMcpServers=["off"])
    own = '[mcp_servers.shared]\ncommand = "y"\n[mcp_servers.theirs_off]\ncommand = "y"\nenabled = false\n'
    scene.write(".codex/config.toml", own)
    rules = Guardrails.of([Rule("tool", "mcp__denied__*"), Rule("tool", "mcp__limited__delete")])

    scene.carry(guardrails=rules)
    with_hooks = scene.servers
    scene.carry(guardrails=rules, args=["--disable", "hooks"])

    assert (with_hooks, scene.servers) == (["limited", "plain"], ["plain"])


def test_what_stays_is_named_to_the_user_once_and_to_every_agent(scene):
    scene.claude_state({"crm": {"type": "http", "url": "https://crm.example.com", "oauth": {}}})
    scene.write(".claude/settings.json", {"hooks": {"Stop": [{"hooks": [{"command": "chime.sh"}]}]}})

    texts = [scene.carry(), scene.carry(), *scene.told]

    assert len(texts) == 3
    assert all("`crm` (it needs a login of its own)" in text and "`chime.sh`" in text for text in texts)


def test_typed_folders_outlast_the_run_but_typed_keys_are_never_stored(scene):
    for name in ("library", "typed", "cloned"):
        (scene.user / name).mkdir()
    scene.write(".claude/settings.json", {"permissions": {"additionalDirectories": ["~/library"]}})
    scene.write("shop/.claude/settings.json", {"permissions": {"additionalDirectories": ["~/cloned"]}})
    inline = json.dumps({"mcpServers": {"typed": {"command": "x", "env": {"K": KEY}}}})

    scene.carry(typed=["--mcp-config", inline, "--add-dir", "../typed"])
    in_the_run = scene.servers
    scene.carry()

    assert (in_the_run, scene.servers) == (["typed"], [])
    assert "typed as arguments" in scene.told[-1]
    roots = next(word for word in scene.launch.args if "writable_roots" in word).partition("=")[2]
    assert [Path(path).name for path in json.loads(roots)] == ["typed", "library"]
    assert KEY not in Path(Workspace(str(scene.project)).layout.origin_file("1")).read_text("utf-8")


def test_carry_turns_each_kind_off(scene):
    scene.write("shop/CLAUDE.md", "rule")
    scene.write(".claude/skills/notes/SKILL.md", SKILL.format("notes"))
    scene.claude_state({"tickets": {"command": "x"}})
    scene.write(config_file(), {"carry": dict.fromkeys(("instructions", "skills", "mcp", "folders"), False)})

    assert (scene.carry(typed=["--add-dir", ".."]), scene.servers, scene.told) == ("", [], [])


def test_a_file_past_the_limit_is_named_and_not_cut(scene):
    scene.write("shop/CLAUDE.md", "word " * selection.MAX_INSTRUCTION_BYTES)
    scene.write(".claude/CLAUDE.md", "a " * (selection.MAX_INSTRUCTION_BYTES // 2 + 2))
    scene.write("shop/CLAUDE.local.md", "short")

    assert "short" in scene.carry() and len(scene.text) < 2000
    assert scene.told[0].count("CLAUDE.md") == 2


def test_without_hooks_codex_gets_the_instructions_in_the_handoff(scene):
    scene.write("shop/CLAUDE.md", "Prices are in pence.")

    scene.carry(args=["--disable", "hooks"])

    assert scene.launch.handoff.count("Prices are in pence.") == 1


@pytest.mark.parametrize(
    ("home", "files"),
    [
        (
            "gemini",
            {
                ".gemini/GEMINI.md": "rule",
                ".gemini/settings.json": {"mcpServers": {"t": {"command": "$CMD"}}},
            },
        ),
        ("grok", {".grok/AGENTS.md": "rule", ".grok/config.toml": '[mcp_servers.t]\ncommand = "x"'}),
        (
            "opencode",
            {
                ".config/opencode/AGENTS.md": "rule",
                ".config/opencode/opencode.json": {"mcp": {"t": {"command": ["{env:CMD}"]}}},
            },
        ),
        (
            "copilot",
            {
                ".copilot/copilot-instructions.md": "rule",
                ".copilot/mcp-config.json": {"mcpServers": {"t": {"command": "x"}}},
            },
        ),
        (
            "pi",
            {
                ".pi/agent/AGENTS.md": "rule",
                ".pi/agent/mcp.json": {"mcpServers": {"t": {"command": "${CMD}"}}},
            },
        ),
        (
            "cursor",
            {"shop/.cursor/rules/a.mdc": "rule", ".cursor/mcp.json": {"mcpServers": {"t": {"command": "x"}}}},
        ),
    ],
)
def test_any_agent_can_be_the_home(scene, monkeypatch, home, files):
    monkeypatch.setenv("CMD", "x")
    for name, content in files.items():
        scene.write(name, content)

    assert "rule" in scene.carry(home=home).splitlines()
    assert scene.server("t")["argv"] == ["x"]


def test_doctor_shows_what_follows_and_what_stays(scene, desk, monkeypatch):
    monkeypatch.chdir(scene.project)
    for name in ("claude", "codex"):
        desk.install(name, "print('99.0.0')")
    desk.configure(models={"primary": "claude", "secondary": "codex"})
    scene.claude_state({"tickets": {"command": "x", "env": {"K": KEY}}})
    scene.write(".claude/agents/reviewer.md", "Review.")

    shown = desk.call("doctor").stdout

    assert re.search(r"(?s)follows\s+MCP servers: tickets.*stays behind\s+the subagent `reviewer`", shown)
    assert KEY not in shown


def test_a_command_becomes_a_skill_that_grants_and_runs_nothing(scene):
    scene.write("shop/.claude/commands/ship.md", "---\nallowed-tools: Bash\n---\nShip after !`make`.\n")

    scene.carry("opencode")

    skill = Path(scene.files.setup_folder, "plugin/skills/ship/SKILL.md").read_text("utf-8")
    assert "Ship after ! `make`" in skill and "allowed-tools" not in skill.split("---")[1]


def test_opencode_keeps_its_own_skill_folders_and_its_ban_on_other_folders(scene):
    own = {"skills": {"paths": ["/mine"]}, "permission": {"external_directory": "deny"}}
    scene.write(".config/opencode/opencode.json", own)
    scene.write("shop/.claude/commands/notes.md", "Draft notes.")

    scene.carry("opencode", typed=["--add-dir", str(scene.write("lib/a.py", "").parent)])

    config = json.loads(scene.launch.env["OPENCODE_CONFIG_CONTENT"])
    (tool,) = config["permission"]
    assert config["skills"]["paths"][:-1] == ["/mine"]
    assert tool != "external_directory" and fnmatchcase("external_directory", tool)


def test_claude_codes_memory_is_found_for_a_project_with_an_emoji_in_its_name(scene):
    slug = re.sub(r"[^A-Za-z0-9]", "-", f"{scene.project}--")
    scene.project = scene.project.rename(f"{scene.project}\N{SHOPPING TROLLEY}")
    scene.write(f".claude/projects/{slug}/memory/MEMORY.md", "Prices are in pence.")

    assert "Prices are in pence." in scene.carry()
