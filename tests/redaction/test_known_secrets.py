import pytest

from changeover.redaction.known_secrets import env_files, learn_secrets
from changeover.redaction.secrets import REDACTED, redact


@pytest.mark.parametrize("secret", ["swordfish", "Kx81mmQp", "0123456789abcdef" * 2])
def test_a_secret_that_was_named_once_goes_where_it_stands_bare(secret):
    assert secret in redact(f"I typed {secret}.")
    learn_secrets([f"PORT=80\nDB_PASSWORD={secret}\n"])
    assert redact(f"I typed {secret}.") == f"I typed {REDACTED}."


def test_a_password_that_is_also_a_name_does_not_take_the_name_with_it():
    learn_secrets(["DB_PASSWORD=postgres", "DB_USER=bookshop\nDB_PASSWORD=bookshop", "PASSWORD=marigold"])
    text = "Start postgres for bookshop, in src/marigold/app.py or marigold.py"
    assert redact(text) == text


def test_env_files_are_read_but_not_their_examples(tmp_path):
    (tmp_path / ".env").write_text("A=1", encoding="utf-8-sig")
    (tmp_path / ".env.example").write_text("B=2", encoding="utf-8")
    assert list(env_files(str(tmp_path))) == ["A=1"]


def test_a_secret_is_learnt_from_coloured_output():
    learn_secrets(["\x1b[01;31mDB_PASSWORD\x1b[m=\x1b[32mdamson-trellis\x1b[m\n"])

    assert redact("Try damson-trellis next.") == f"Try {REDACTED} next."
