"""Knows the files that hold only secrets, and keeps their contents out of diffs."""

import re

from changeover.redaction.secrets import redact

LEFT_OUT = "[contents left out: this file holds secrets]\n"

SECRET_NAMES = (
    *(".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", "pgpass.conf", ".my.cnf", ".mylogin.cnf"),
    *(".git-credentials", ".htpasswd", ".vault-token", ".vault_pass", ".s3cfg", ".boto", ".dockercfg"),
    *(".envrc", ".flaskenv", ".dev.vars", ".secrets", "kubeconfig", "credentials", "auth.json"),
    *("oauth_creds.json", "token.json", ".kube/config", ".docker/config.json", "gh/hosts.yml"),
)
_SECRET_ENDINGS = tuple(f"/{name}" for name in SECRET_NAMES)
SECRET_SUFFIXES = (
    *(".env", ".pem", ".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".kdbx", ".keytab"),
    *(".ovpn", ".secret", ".tfvars", ".tfvars.json", ".tfstate", ".tfstate.backup"),
)
SECRET_PREFIXES = (".env.", ".env-", ".env_", ".dev.vars.", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519")
DATA_SUFFIXES = (".json", ".yaml", ".yml", ".toml", ".ini", ".txt", ".csv", ".properties")
DATA_WORDS = ("secret", "credentials", "service-account", "service_account", "serviceaccountkey")
PUBLIC_WORDS = {"example", "sample", "template", "tmpl", "dist", "schema", "pub", "ts", "js", "py", "md"}


def is_secret_file(path: str) -> bool:
    """Whether a file of this name exists to hold keys or passwords."""
    path = "/" + path.replace("\\", "/").lower().removesuffix("~").removesuffix(".bak")
    name = path.rpartition("/")[2]
    if PUBLIC_WORDS.intersection(name.replace("-", ".").replace("_", ".").split(".")):
        return False
    return (
        path.endswith(_SECRET_ENDINGS)
        or name.endswith(SECRET_SUFFIXES)
        or name.startswith(SECRET_PREFIXES)
        or (name.endswith(DATA_SUFFIXES) and any(word in name for word in DATA_WORDS))
    )


def redact_diff(diff: str) -> str:
    """Redact a unified diff, and leave out the hunks of secret files."""
    file_start = (
        r"(?m)^(?=diff )" if diff.startswith("diff ") or "\ndiff " in diff else r"(?m)^(?=--- .*\n\+\+\+ )"
    )
    return "".join(redact(_without_secret_hunks(section)) for section in re.split(file_start, diff))


def _without_secret_hunks(section: str) -> str:
    header, *hunks = re.split(r"(?m)^(?:@@|GIT binary patch)", section, maxsplit=1)
    if hunks and any(map(is_secret_file, _paths(header))):
        return header + LEFT_OUT
    return section


def _paths(header: str) -> list[str]:
    """Both names count, so a secret file that was renamed stays hidden."""
    names = re.findall(r"(?m)^(?:---|\+\+\+|diff .* (?=\S++$)) ?([^\t\r\n]+)", header)
    return [name.strip('"') for name in names]
