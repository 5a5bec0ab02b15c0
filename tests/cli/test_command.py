"""How words become a command's arguments, and how questions are answered."""

import os
import subprocess
import sys
from unittest.mock import Mock

import pytest

from changeover.cli.asking import ask_number, ask_secret, confirm
from changeover.cli.command import Argument, command, flag
from changeover.core.errors import WrongCallError

COMMAND = [sys.executable, "-m", "changeover"]


def parsed(*words, **settings):
    given = {}

    @command(Argument("text", nargs="*"), Argument("--reason"), flag("-y", "--yes"), example="", **settings)
    def sample(**arguments):
        given.update(arguments)

    sample.call(words)
    return given


@pytest.mark.parametrize("value", ["-f", "--yes", "--help", "- a list", "a=b", "", "%s", "@file"])
def test_the_word_after_an_option_is_its_value_whatever_it_looks_like(value):
    assert parsed("--reason", value) == {"text": [], "reason": value, "yes": False}


def test_options_may_stand_anywhere_before_two_dashes():
    assert parsed("a", "-y", "-", "--reason=x", "- b", "--", "--yes") == {
        "text": ["a", "-", "- b", "--yes"],
        "reason": "x",
        "yes": True,
    }


def test_an_unknown_option_is_text_only_for_a_command_that_takes_any():
    assert parsed("--no-verify", "-hard", takes_any_text=True)["text"] == ["--no-verify", "-hard"]
    with pytest.raises(WrongCallError, match=r"no option `--reas`\. Did you mean `--reason`"):
        parsed("--reas", "x")


@pytest.mark.parametrize("words", [["--reason"], ["--reason", "--"], ["--yes=no"]])
def test_a_wrong_call_names_the_option_and_the_help(words):
    with pytest.raises(WrongCallError, match=f"{words[0][:5]}.*See `changeover sample --help`"):
        parsed(*words)


@pytest.mark.parametrize(
    ("typed", "default", "meant"),
    [([" YES "], False, True), (["maybe", "n"], True, False), ([""], True, True)],
)
def test_a_question_is_put_until_it_is_answered(monkeypatch, typed, default, meant):
    monkeypatch.setattr("builtins.input", iter(typed).__next__)
    assert confirm("Go on?", default=default) is meant


def test_only_a_number_that_is_offered_is_taken(monkeypatch):
    monkeypatch.setattr("builtins.input", iter(["0", "4", "two", "3"]).__next__)
    assert ask_number("Which?", 3) == 3


@pytest.mark.parametrize("word", ["--reason x", "-y --reason=x"])
def test_an_option_that_was_quoted_with_its_value_is_not_taken_for_text(word):
    with pytest.raises(WrongCallError, match="has no option"):
        parsed(word)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--", "summary", "now"], "`now` is one argument too many"),
        (["history", "--limit", "0"], "`0` is not a whole number above 0"),
        (["recall", "--limit", "all", "VAT"], "`all` is not a whole number above 0"),
        (["recall", "--limit", "10001", "VAT"], "10001 is more than 10000"),
    ],
)
def test_a_wrong_call_is_told_in_the_words_that_were_typed(desk, words, said):
    result = desk.call(*words)
    assert result.returncode == 2
    assert said in result.stderr


def test_a_secret_is_asked_for_again_after_enter_and_given_up_at_ctrl_d(monkeypatch):
    monkeypatch.setattr("changeover.cli.asking.getpass", Mock(side_effect=["", "token", EOFError]))
    assert ask_secret("Token") == "token"
    with pytest.raises(KeyboardInterrupt):
        ask_secret("Token")


@pytest.mark.posix
@pytest.mark.parametrize(
    ("call", "status"),
    [("note --task VAT 2>&-", 0), ("bogus 2>&-", 2), ("status >&-", 0), ("config --slack-webhook - <&-", 2)],
)
def test_a_closed_stream_counts_as_the_null_device(call, status):
    result = subprocess.run(["sh", "-c", f'"$@" {call}', "sh", *COMMAND], capture_output=True)
    assert (result.returncode, result.stdout) == (status, b"")


@pytest.mark.posix
def test_help_ends_quietly_when_its_reader_has_gone():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        result = subprocess.run([*COMMAND, "note", "--help"], stdout=pipe, stderr=subprocess.PIPE)
    assert (result.returncode, result.stderr) == (0, b"")
