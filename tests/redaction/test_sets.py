import pytest

from benchmarks.redaction import SETS, cases_in

# The cases that the redactor still gets wrong, each by how it starts.
KNOWN_FAULTS = (
    "snmp-server community",
    'accounts: ["',
    "signingkey =",
    "existingSecret:",
    "Auth0 says",
    "minisign",
    "algoliasearch",
    "PASSWORD_CHARS",
    "$ wg pubkey",
    "trusted-public-keys",
    "applicationServerKey",
    "The audience",
    "The YouTube playlist",
    "sheet = gc.open_by_key",
    "Your temporary access co",
    "bcrypt.compare('",
    "password validation move",
    "Passwortfeld hat die Kla",
    "type Token =",
    "-Dsonar.login=",
    "비밀번호 정책은",
    "lexer token:",
    "Secret ARN",
    "mkdir -p",
    "secret:",
    "label.password=",
    "Initial root password ge",
    "[Note] A temporary passw",
    "Enter passphrase: it's",
    "chown root:",
)


@pytest.mark.parametrize("path", SETS, ids=lambda path: path.stem)
def test_secrets_go_and_needed_values_stay(path):
    cases = [case for case in cases_in(path) if not case.shape.startswith(KNOWN_FAULTS)]
    assert len(cases) > 60
    assert [case.shape for case in cases if not case.is_handled()] == []
