"""Which commands and files are likely to show secrets."""


def may_disclose(command_or_path: str) -> bool:
    text = command_or_path
    return ("env" in text and "venv" not in text) or "secret" in text or "credential" in text
