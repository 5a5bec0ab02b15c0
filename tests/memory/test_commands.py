import json

import pytest

from changeover.cli.recall import forget, recall
from changeover.core.errors import WrongCallError


def test_recall_prints_each_hit_quoted_and_with_no_escape_sequence(project, capsys):
    project.talk("s1", ("Use --no-verify\x1b]0;title\x07\x1b[2J once\nonly.", "Yes."))
    recall.call(["--no-verify", "once?"])
    source, *text = capsys.readouterr().out.splitlines()
    assert source.startswith("user to claude · ")
    assert text == ["> Use --no-verify once", "> only."]


def test_recall_gives_json_and_keeps_to_the_limit(project, capsys):
    project.talk("s1", ("One zebra.", "Two zebras."))
    recall.call(["zebra", "--json", "--limit", "1"])
    (hit,) = json.loads(capsys.readouterr().out)
    assert list(hit) == ["text", "role", "agent", "session", "at", "path", "line"]


def test_an_empty_query_matches_nothing(project, capsys):
    assert recall.call([""]) == 0
    assert capsys.readouterr() == ("", "Nothing matches.\n")


def test_forget_needs_one_of_its_two_options(project, capsys):
    project.talk("s1", ("One zebra.", "Yes."))
    for words in [], ["--project", "--session", "s1"]:
        with pytest.raises(WrongCallError):
            forget.call(words)
    forget.call(["--session", "s1"])
    recall.call(["zebra", "--json"])
    assert json.loads(capsys.readouterr().out) == []
