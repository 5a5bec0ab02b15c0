import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from changeover.config.edit import set_values
from changeover.config.parse import read_tree
from changeover.core.errors import UserError

CHAT = ("notifications", "telegram", "chat_id")
CHANNEL = ("notifications", "channel")
CHAIN = {"primary": "claude", "secondary": {"cli": "codex", "args": ["-c", "a: b"]}}
CHAIN_LINES = "  primary: claude\n  secondary:\n    cli: codex\n    args:\n      - -c\n      - 'a: b'\n"
CHAT_LINES = 'notifications:\n  telegram:\n    chat_id: "7"\n'


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("bom", ["", "\ufeff"])
@pytest.mark.parametrize(
    ("before", "keys", "value", "after"),
    [
        ("# mine 🟡\n", CHAT, "7", "# mine 🟡\n" + CHAT_LINES),
        ("---\n", CHAT, "7", "---\n" + CHAT_LINES),
        ("#\nlimits: {}", CHAT, "7", "#\nlimits: {}\n" + CHAT_LINES),
        ("notifications:\n# end\n", CHAT, "7", CHAT_LINES + "# end\n"),
        ("notifications: ~\n", CHAT, "7", CHAT_LINES),
        ("notifications:\n  telegram:\n    chat_id:\n", CHAT, "7", CHAT_LINES),
        ("notifications:\n  telegram:\n    chat_id: >\n      1\n\n", CHAT, "7", CHAT_LINES),
        (
            "Notifications:  # a\n    enabled: on # b\n\n# c\nlimits:\n",
            CHAT,
            "7",
            'Notifications:  # a\n    enabled: on # b\n    telegram:\n        chat_id: "7"\n\n# c\nlimits:\n',
        ),
        (
            "notifications:\n  telegram: {}\n",
            CHAT,
            "7",
            CHAT_LINES,
        ),
        (
            "notifications: {enabled: true,} # a\n",
            CHAT,
            "7",
            'notifications: {enabled: true, telegram: {chat_id: "7"}} # a\n',
        ),
        (
            "notifications: {enabled: }\n",
            CHANNEL,
            "slack",
            "notifications: {enabled: null, channel: slack}\n",
        ),
        (
            "notifications:\n  channel:   # a\n  enabled: on\n",
            CHANNEL,
            "slack",
            "notifications:\n  channel: slack # a\n  enabled: on\n",
        ),
        (
            "notifications:\n  channel:\n  - desktop # a\n  # b\n",
            CHANNEL,
            ["desktop", "slack"],
            "notifications:\n  channel:\n  - desktop # a\n  # b\n  - slack\n",
        ),
        (
            "notifications:\n  channel: # a\n    - none # b\n",
            CHANNEL,
            ["slack"],
            "notifications:\n  channel: # a\n    - slack # b\n",
        ),
        (
            "notifications:\n  channel: [desktop]  # a\n",
            CHANNEL,
            ["desktop", "slack"],
            "notifications:\n  channel: [desktop, slack] # a\n",
        ),
        ("models: {} # a\nlimits:\n", ("models",), CHAIN, f"models:    # a\n{CHAIN_LINES}limits:\n"),
        ("models:\n  x: 'y'\n# a\n", ("models", "z"), "opus", "models:\n  x: 'y'\n  z: opus\n# a\n"),
        ("# a\n---\nlimits: {}\n", CHAT, "7", "# a\n---\nlimits: {}\n" + CHAT_LINES),
    ],
)
def test_only_the_value_changes(user_file, before, keys, value, after, newline, bom):
    user_file.write_bytes((bom + before).replace("\n", newline).encode())
    set_values({keys: value})
    assert user_file.read_bytes().decode() == (bom + after).replace("\n", newline)


@pytest.mark.parametrize("value", ["null", "a: b # c", "'\"\\", "*x", "line\nbreak", "007", "é🟡", " "])
def test_any_text_reads_back_as_given(user_file, value):
    set_values({CHAT: value})
    assert read_tree(str(user_file)) == {"notifications": {"telegram": {"chat_id": value}}}


@pytest.mark.parametrize("shop_is_there", [False, True])
def test_names_that_the_user_chose_differ_by_letter_case(user_file, shop_is_there):
    other = "  /code/Shop:\n    models: {primary: claude}\n"
    shop = "  /code/shop:\n    Models: {Primary: pi, Work: pi}\n" if shop_is_there else ""
    user_file.write_text(f"projects:\n{other}{shop}")
    set_values({("projects", "/code/shop", "models", key): "codex" for key in ("primary", "work")})
    kept = {"Work": "pi"} if shop_is_there else {}
    assert read_tree(str(user_file))["projects"] == {
        "/code/Shop": {"models": {"primary": "claude"}},
        "/code/shop": {"models": {"primary": "codex", "work": "codex", **kept}},
    }


def test_context_bus_config_changes_in_one_line(user_file):
    before = Path(__file__).with_name("context-bus.yaml").read_bytes()
    user_file.write_bytes(before)
    set_values({CHAT: "-100"})
    assert user_file.read_bytes() == before.replace(b'chat_id: ""    ', b'chat_id: "-100"')


@pytest.mark.parametrize(
    ("before", "changes", "said"),
    [
        ("limits: [", {CHAT: "7"}, "not valid YAML"),
        ("limits: {}", {CHAT: "7", CHANNEL: "pigeon"}, "`notifications.channel` is wrong"),
        ("advanced: &a {enabled: true}\nnotifications: *a", {CHAT: "7"}, "alias"),
        ("notifications:\n  channel: [\n    desktop, # a\n  ]\n", {CHAT: "7"}, "comment"),
    ],
)
def test_change_that_cannot_be_made_leaves_the_file_alone(user_file, before, changes, said):
    user_file.write_text(before)
    with pytest.raises(UserError, match=said):
        set_values(changes)
    assert user_file.read_text() == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes and links")
def test_symlink_stays_and_its_target_becomes_private(user_file, tmp_path):
    target = tmp_path / "dotfiles.yaml"
    target.write_text("# mine\n")
    target.chmod(0o644)
    user_file.symlink_to(target)
    set_values({CHAT: "7"})
    assert user_file.is_symlink()
    assert target.read_text() == "# mine\n" + CHAT_LINES
    assert target.stat().st_mode & 0o777 == 0o600


def test_changes_made_at_once_are_all_kept(user_file):
    names = ["a", "b", "c", "d"]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: set_values({("models", name): "codex"}), names))
    assert sorted(read_tree(str(user_file))["models"]) == names
