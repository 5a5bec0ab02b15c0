"""How words become a command's arguments, and how questions are answered."""

import pytest

from changeover.cli.asking import ask_number, confirm
from changeover.cli.command import Argument, command, flag
from changeover.core.errors import WrongCallError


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
