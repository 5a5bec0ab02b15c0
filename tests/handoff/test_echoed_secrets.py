import pytest

SECRET = "Kx81mmQpz"


@pytest.mark.parametrize("source", ["output", "command", "later prompt", "file"])
def test_a_secret_named_anywhere_is_neither_shown_nor_stored_bare(project, agent, source):
    setting = f"DB_PASSWORD={SECRET}"
    project.write(".env", setting if source == "file" else "")
    with project.session(agent) as session:
        session.prompt(f"Why does {SECRET} not open the database?")
        session.command("cat .env", setting if source == "output" else "")
        session.command(f"export {setting}" if source == "command" else "true")
        session.reply(f"The database refuses {SECRET}.")
        session.prompt(setting if source == "later prompt" else "Try again.")
    commands = [["handoff", "--print"], ["handoff", "--reason", SECRET], ["recall", "database"]]
    printed = "".join(project.run(*command).stdout for command in commands)
    assert "The database refuses [REDACTED]." in printed
    assert SECRET not in printed
    ours = [path for path in project.home.rglob("*") if path.is_file() and "changeover" in path.parts]
    assert ours
    assert not any(SECRET.lower().encode() in path.read_bytes().lower() for path in ours)


def test_a_token_that_a_command_printed_alone_is_not_shown(project, agent):
    token = "3f9a1c7e" + "5b2d8046a7c3e91f0d6b4a28c5e7f319"
    with project.session(agent) as session:
        session.prompt("Log in.")
        session.command("cat token", token)
        session.say(f"I will use {token}.")
    assert token not in project.handoff().prompt
