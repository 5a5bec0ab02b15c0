from base64 import b64encode
from random import Random

import pytest

from changeover.redaction.known_secrets import learn_secrets
from changeover.redaction.secrets import REDACTED, redact
from changeover.redaction.sources import labelled, may_disclose
from tests.redaction.fakes import fill

# A command or a path, and its output. `§` is the secret, and `‡` is the secret in base64.
OUTPUTS = [
    ("source .venv/bin/activate && printenv", "LANG=C\nDB_PASSWORD=§\n"),
    ("set | sort", "PGPASSWORD='§'\nPPID=1\n"),
    ("bash -c 'export -p'", 'declare -x API_TOKEN="§"\n'),
    ("Get-ChildItem Env:", "Name           Value\n----           -----\nDB_PASSWORD    §\n"),
    ("echo $DATABASE_URL", "postgres://app:§@db/shop\n"),
    ("echo $API_KEY", "§\n"),
    ("docker inspect db", '"Env": [\n  "POSTGRES_PASSWORD=§",\n  "LANG=C"\n]'),
    ("kubectl get secret db -o yaml", "apiVersion: v1\ndata:\n  a: YQ==\n  db: ‡\nkind: Secret\n"),
    ("kubectl get deploy web -o yaml", "a: b\n" * 9000 + "- name: DB_PASSWORD\n  value: §\n"),
    ("cat config/database.yml", "production:\r\n  password: §\r\n"),
    ("cat ~/.pgpass", "db:5432:shop:app:§\n"),
    ("cat ~/.pgpass", "db:6432:shop:app:§\n"),
    ("/home/a/.netrc", "     1→machine a.example\n     2→  login bob\n     3→  password §\n"),
    (r"C:\Users\a\.npmrc", "//registry.example.com/:_authToken=§\n"),
    ("gh auth token", "§"),
    ("git remote -v", "origin\thttps://bob:§@example.com/a.git (fetch)\n"),
    ("/shop/config/master.key", "     1→§\n     2→\n"),
    ("psql -c 'select name, password from users'", " name | password\n------+---\n bob  | §\n"),
]


@pytest.mark.parametrize(("source", "output"), OUTPUTS, ids=[source for source, _ in OUTPUTS])
@pytest.mark.parametrize("shape", ["Tr0ub4dor-xk39", "«h32»"])
def test_a_secret_that_the_agent_saw_goes_when_it_is_repeated(source, output, shape):
    secret = fill(shape, Random(0))
    reply = f"The server rejects {secret} for this user."
    assert redact(reply) == reply
    assert may_disclose(source)
    learn_secrets([output.replace("§", secret).replace("‡", b64encode(secret.encode()).decode())])
    assert redact(reply) == reply.replace(secret, REDACTED)


@pytest.mark.parametrize(
    "source",
    [
        "source .venv/bin/activate && pytest",
        "set -e; make",
        "export CI=1 && make",
        "src/auth/token.py",
        "git commit -m 'Fix the token refresh'",
    ],
)
def test_everyday_work_is_not_searched_for_secrets(source):
    assert not may_disclose(source)


@pytest.mark.parametrize(
    "shape", ["production", "/home/a/shop2", "«h40»", "SHOP-4412", "python3.12", "shop_test2"]
)
def test_a_lone_name_or_commit_is_not_learnt(shape):
    value = fill(shape, Random(0))
    learn_secrets([value + "\n"])
    assert redact(f"It is {value}.") == f"It is {value}."


@pytest.mark.parametrize("shape", ["«h40»", "«h8»-«h4»-«h4»-«h4»-«h12»"])
@pytest.mark.parametrize(
    ("source", "is_secret"),
    [
        ("cat token", True),
        ('echo "$API_KEY"', True),
        ("heroku auth:token", True),
        ("git rev-parse fix-token", False),
        ("cat public_key", False),
        ("docker inspect -f '{{.Id}}' db", False),
    ],
)
def test_a_lone_hash_or_uuid_is_learnt_if_the_command_names_a_secret(source, is_secret, shape):
    value = fill(shape, Random(0))
    learn_secrets([labelled(source, value + "\n")])
    assert (value not in redact(f"It is {value}.")) == is_secret


def test_a_key_that_fits_base58_stays_only_where_the_text_is_about_a_blockchain():
    value = fill("«B44»", Random(0))
    assert redact(f"Try {value} instead.") == f"Try {REDACTED} instead."
    assert value in redact(f"Send 2 SOL to {value} on devnet.")
