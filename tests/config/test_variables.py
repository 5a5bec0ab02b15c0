import pytest

from changeover.config.schema import ModelEntry
from changeover.core.errors import UserError
from changeover.project.chain import configured_models

pytestmark = pytest.mark.posix


@pytest.fixture(autouse=True)
def variables(monkeypatch):
    monkeypatch.setenv("PLACE", "/srv/me")
    monkeypatch.setenv("WORD", "work")


def given_to_agent(name, value):
    (model,) = configured_models({"work": ModelEntry(cli="claude", env={name: value})})
    return model.env[name]


@pytest.mark.parametrize(
    ("name", "written", "expanded"),
    [
        ("CLAUDE_CONFIG_DIR", "$PLACE/.claude-work", "/srv/me/.claude-work"),
        ("CODEX_HOME", "/srv/${WORD}", "/srv/work"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "${PLACE}/key.json", "/srv/me/key.json"),
        ("PATH", "/opt/bin:$PLACE/bin", "/opt/bin:/srv/me/bin"),
    ],
)
def test_variables_in_a_path_are_expanded(name, written, expanded):
    assert given_to_agent(name, written) == expanded


def test_a_tilde_and_a_variable_go_together():
    assert given_to_agent("CODEX_HOME", "~/.codex-$WORD") == given_to_agent("CODEX_HOME", "~/.codex-work")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ANTHROPIC_API_KEY", "$PLACE/x9"),
        ("db_password", "/a$WORD"),
        ("LOGIN", "pa$$WORD"),
        ("LOGIN", "$WORD/x9"),
        ("LOGIN", "/k$UNSET/$WORD"),
        ("HTTPS_PROXY", "http://me:$WORD@proxy"),
    ],
)
def test_a_key_or_password_keeps_its_dollar_signs(name, value):
    assert given_to_agent(name, value) == value


def test_an_agents_folder_is_not_named_after_a_variable_with_no_value():
    with pytest.raises(UserError, match=r"`models.work.env.CLAUDE_CONFIG_DIR` uses `\$UNSET`"):
        given_to_agent("CLAUDE_CONFIG_DIR", "$UNSET/.claude")
