"""Which models a name, or no name, may send work to."""

from pathlib import Path

import pytest

from changeover.cli.starting import choose_chain, names_still_valid, split_names
from changeover.core.errors import UserError, WrongCallError
from changeover.project.workspace import Workspace
from changeover.supervisor.manual_switch import ask_to_switch
from tests.support.hooks import ClaudeSession

WORK = {"name": "claude-work", "cli": "claude", "env": {"CLAUDE_CONFIG_DIR": "~/.claude-work"}}
OFF = {"enabled": False}


@pytest.fixture(autouse=True)
def agents(desk):
    desk.install("claude")
    desk.install("codex")


def chain(*names, first=None):
    workspace = Workspace()
    return choose_chain(workspace, names, first=first and workspace.model_named(first))


@pytest.mark.parametrize("entry", [{"name": "claude"}, {"name": "nobody"}])
def test_with_every_model_disabled_no_other_is_found(desk, entry):
    desk.configure(models={"primary": entry | OFF})

    with pytest.raises(UserError, match="Every model in the config is disabled"):
        chain()
    assert [model.name for model in chain(first="codex")] == ["codex"]


@pytest.mark.parametrize("entry", [{"name": "claude"}, {"name": "sonnet"}, WORK])
@pytest.mark.parametrize("name", ["claude", "Opus", "opus-4.5"])
def test_no_name_reaches_a_disabled_account(desk, entry, name):
    desk.configure(models={"primary": entry | OFF, "secondary": "codex"})

    for attempt in (lambda: chain(name), lambda: chain(first=name)):
        with pytest.raises(UserError, match="is disabled"):
            attempt()
    assert [model.name for model in chain(name, "codex")] == ["codex"]
    with desk.live_run() as run, pytest.raises(UserError, match="is disabled"):
        ask_to_switch(Workspace(), run, name)


def test_a_disabled_entry_that_is_incomplete_is_not_taken_for_a_well_known_name(desk):
    desk.configure(models={"local": {"name": "gpt-oss:20b", "endpoint": "file:///x"} | OFF})

    with pytest.raises(UserError, match="is disabled"):
        chain("gpt-oss:20b")


def test_an_agents_name_prefers_an_enabled_model(desk):
    desk.configure(models={"primary": {"name": "opus"} | OFF, "secondary": WORK})

    assert [model.name for model in chain("claude")] == ["claude-work"]


@pytest.mark.parametrize("name", ["claude", "opus", "opus-4.5"])
def test_the_default_account_gets_no_work_if_only_another_is_named(desk, name):
    desk.configure(models={"primary": WORK})

    (model,) = chain(name)

    assert (model.account, model.env) == (chain()[0].account, chain()[0].env)


@pytest.mark.parametrize(
    ("configured", "typed"),
    [
        ("claude-work", "claude-wrok"),
        ("claude-work", "claude_work"),
        ("claude2", "claude22"),
        ("work", "wrk"),
    ],
)
def test_a_misspelt_name_is_an_error_that_suggests_the_right_one(desk, configured, typed):
    desk.configure(models={"primary": WORK | {"name": configured}, "secondary": "claude"})

    with pytest.raises(WrongCallError, match=f"Did you mean `{configured}`"):
        chain(typed, "codex")


def test_a_label_means_nothing_outside_the_config(desk):
    with pytest.raises(WrongCallError, match="no model called `claude-work`"):
        chain("claude-work")
    desk.configure(models={"primary": "claude-work"})
    assert chain("claude-work")[0].agent == "claude"


@pytest.mark.parametrize(
    "name", ["opus-4.5", "gpt5", "gpt-5-codex", "claude-opus-4-5", "gemini-pro", "opus[1m]"]
)
def test_well_known_names_need_no_config(name):
    assert Workspace().model_named(name).name == name


@pytest.mark.parametrize("names", ["", " ", ","])
def test_an_empty_chain_is_an_error(names):
    with pytest.raises(WrongCallError, match="chain is empty"):
        split_names(names)


@pytest.mark.parametrize("name", ["claude-work", "opus"])
def test_an_earlier_chain_does_not_fall_back_on_the_default_account(desk, name, capsys):
    desk.configure(models={"primary": WORK | {"name": name}, "secondary": "codex"})
    earlier = chain()
    desk.configure(models={"primary": "codex"})

    assert names_still_valid(Workspace(), earlier) == ["codex"]
    assert f"`{name}` is no longer" in capsys.readouterr().err


@pytest.mark.slow
def test_a_typo_in_a_projects_file_is_told_at_the_start_and_stops_no_hook(capsys):
    Path(".changeover").mkdir()
    Path(".changeover/config.yaml").write_text("thresholds: {warn: 50, swich_back: 1}", encoding="utf-8")
    session = ClaudeSession()
    session.reply(20_000)

    assert chain("claude")
    assert capsys.readouterr().err.count("Did you mean `switch_back`") == 1
    assert "5h 60%" in session.status_line(60)
    assert "60%" in session.hook("UserPromptSubmit", prompt="Go on.")["systemMessage"]


def test_the_first_run_tells_what_an_agent_no_longer_serves(desk, capsys):
    desk.install("gemini")

    chain(first="gemini")

    assert "no longer serves personal Google plans" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("answer", "names"),
    [("Yes", ["codex", "claude"]), ("no", ["codex"]), ("codex claude", ["codex", "claude"])],
)
def test_the_first_question_takes_yes_and_no_as_well_as_names(monkeypatch, answer, names):
    monkeypatch.setattr("changeover.cli.starting.has_terminal", lambda: True)
    monkeypatch.setattr("builtins.input", lambda: answer)

    chain(first="codex")

    assert [model.name for model in Workspace().models] == names
