import pytest


def completions(desk, line):
    words = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
    lines = desk.text(_CHANGEOVER_COMPLETE="bash_complete", **words).split()
    return [line.removeprefix("plain,") for line in lines]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("changeover hist", ["history"]),
        ("changeover status --w", ["--watch"]),
        ("changeover switch wo", ["work"]),
        ("changeover usage --from cod", ["codex"]),
        ("changeover run --chain claude,wo", ["claude,work"]),
    ],
)
def test_commands_flags_and_enabled_models_complete(desk, line, expected):
    worn = {"name": "worn", "cli": "codex", "enabled": False}
    desk.configure(models={"primary": {"name": "work", "cli": "claude"}, "secondary": worn})
    assert completions(desk, line) == expected


def test_broken_config_still_completes_the_agents(desk, isolated_home):
    desk.configure(models={"primary": "opus"})
    (isolated_home / ".config/changeover/config.yaml").write_text("models: [", encoding="utf-8")
    assert completions(desk, "changeover switch cl") == ["claude"]


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_other_shells_get_a_script(desk, shell):
    assert f"_CHANGEOVER_COMPLETE={shell}_complete" in desk.text("completion", shell)


def test_tab_completes_a_model_in_a_real_bash(rehearsal, terminal):
    rehearsal.write_config({"models": {"primary": {"name": "workhorse", "cli": "claude"}}})
    terminal.run("eval", 'eval "$(changeover completion bash)"')
    assert terminal.exit_status() == 0
    terminal.type("changeover swi\t--force wo\t")
    terminal.wait_for("changeover switch --force workhorse")
