import tomllib

import pytest

from changeover.agents.engine.installation import SettingsFile
from changeover.core.errors import UserError
from changeover.install.document import Document

TOML_FILES = [
    "",
    'model = "x"',
    '\ufeff# mine\r\nmodel = "x" # why\r\n',
    "[[hooks.Stop]]\na = 1\n[other]\nb = nan\n[[hooks.Stop]]\na = 2\n\n\n",
    'text = """\n[hooks.state]\n"\\""""\nlist = [\n  "]", # [\n]\nraw = \'\'\'\n# \'\'\'\'\n',
    '[hooks.state."theirs"]\nhash = "a"\n\n[ "z.z" . y ]\nwhen = 2027-01-02 10:00:00',
    'hooks.state.theirs.hash = "a"\n',
    '[hooks]\nstate = { theirs = { hash = "a" } } # inline\n',
]


@pytest.mark.parametrize("text", TOML_FILES)
def test_toml_table_is_added_and_removed_without_a_trace(text):
    document = Document(SettingsFile("config.toml"), text)
    keys = ("hooks", "state", "C:\\é.json:stop:0:0")

    document.put((*keys, "hash"), "b")

    assert tomllib.loads(document.text.lstrip("\ufeff"))["hooks"]["state"][keys[-1]] == {"hash": "b"}
    assert document.text.count("\r\n") in (0, document.text.count("\n"))
    document.delete(keys)
    assert document.text == text


def test_toml_key_joins_its_table_and_a_value_keeps_its_comment():
    document = Document(SettingsFile("config.toml"), "[ui]\na = 1  # one\n\n[b]\n")
    document.put(("ui", "a"), 2)
    document.put(("ui", "c"), ["x"])
    assert document.text == '[ui]\na = 2  # one\nc = ["x"]\n\n[b]\n'


def test_emptied_parent_stays_if_it_holds_a_comment():
    document = Document(SettingsFile("a.json", allows_comments=True), '{"hooks": { /* mine */ "Stop": [1]}}')
    document.delete(("hooks", "Stop", 0))
    assert document.text == '{"hooks": { /* mine */}}'


@pytest.mark.parametrize("text", ['{"a": 1,}', '{"a": [,]}', "{} /* open", '{"a": NaN}'])
def test_comments_being_allowed_lets_nothing_else_through(text):
    with pytest.raises(UserError, match="not valid JSON"):
        Document(SettingsFile("a.json", allows_comments=True), text)
