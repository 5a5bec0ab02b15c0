import json

from click.testing import CliRunner

from changeover.cli.recall import forget, recall


def test_recall_prints_each_hit_quoted_and_with_no_escape_sequence(project):
    project.talk("s1", ("Use --no-verify\x1b]0;title\x07\x1b[2J once\nonly.", "Yes."))
    source, *text = CliRunner().invoke(recall, ["--no-verify", "once?"], color=True).stdout.splitlines()
    assert source.startswith("user to claude · ")
    assert text == ["> Use --no-verify once", "> only."]


def test_recall_gives_json_and_keeps_to_the_limit(project):
    project.talk("s1", ("One zebra.", "Two zebras."))
    (hit,) = json.loads(CliRunner().invoke(recall, ["zebra", "--json", "--limit", "1"]).stdout)
    assert list(hit) == ["text", "role", "agent", "session", "at", "path", "line"]


def test_an_empty_query_matches_nothing(project):
    result = CliRunner().invoke(recall, [""])
    assert (result.exit_code, result.stdout, result.stderr) == (0, "", "Nothing matches.\n")


def test_forget_needs_one_of_its_two_options(project):
    project.talk("s1", ("One zebra.", "Yes."))
    calls = [], ["--project", "--session", "s1"], ["--session", "s1"]
    assert [CliRunner().invoke(forget, call).exit_code for call in calls] == [2, 2, 0]
    assert json.loads(CliRunner().invoke(recall, ["zebra", "--json"]).stdout) == []
